//! Flies the subjects of a comparison, and keeps each episode's metrics.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};

use crate::evaluate::Detail;
use crate::load::ControllerUnderTest;

/// Each metric's value in each episode, or NaN where the episode has none.
pub type Columns = BTreeMap<&'static str, Vec<f64>>;

/// Trained runs, of which a sweep has many, fly side by side. All others fly first, on the caller's thread, since a
/// user's own controller may depend on that.
pub(super) fn fly_all(subjects: &mut [ControllerUnderTest], seeds: &[u64]) -> Result<Vec<Columns>> {
    let mut flown = vec![Columns::new(); subjects.len()];
    let (runs, others): (Vec<_>, Vec<_>) =
        subjects.iter_mut().zip(&mut flown).partition(|(subject, _)| subject.training.is_some());
    for (subject, columns) in others {
        *columns = fly(subject, seeds)?;
    }

    let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(runs.len());
    let waiting = Mutex::new(runs.into_iter());
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let take = || waiting().next();
    let work = || {
        while let Some((subject, columns)) = take() {
            // After a fault, the other threads find nothing left to take.
            *columns = fly(subject, seeds).inspect_err(|_| *waiting() = Vec::new().into_iter())?;
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        work()?;
        helpers
            .into_iter()
            .try_for_each(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(flown)
}

fn fly(subject: &mut ControllerUnderTest, seeds: &[u64]) -> Result<Columns> {
    let names = subject.evaluator.metric_names();
    let mut columns: Columns = names.into_iter().map(|name| (name, Vec::with_capacity(seeds.len()))).collect();
    let flown = subject.evaluator.for_each(&mut *subject.controller, seeds, Detail::Metrics, |episode| {
        for (&name, column) in &mut columns {
            column.push(episode.metrics.get(name).copied().unwrap_or(f64::NAN));
        }
        Ok(())
    });
    flown.map(|()| columns).with_context(|| format!("cannot fly {}", subject.name))
}
