//! A pool's whole state as plain columns under their names, independent of how blocks are laid out.

use super::{Episode, Observed, Pool};
use crate::Error;
use crate::lanes::{LANES, set_lane};
use crate::layout::Span;
use crate::random::Rng;

/// No state that a simulation reaches comes near this, and no task's arithmetic overflows below it.
const LARGEST_VALUE: f64 = 1e15;

/// Consecutive numbers of one environment's state.
#[derive(Debug, Clone, PartialEq)]
pub struct Section {
    /// A section with no name is skipped.
    pub name: String,
    pub size: usize,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PoolState {
    /// What each environment's `values` are, in order.
    pub layout: Vec<Section>,
    pub values: Vec<f64>,
    pub random_states: Vec<u128>,
    pub steps: Vec<u64>,
    pub ended: Vec<bool>,
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("snapshot: {problem}"))
}

impl Pool {
    pub fn snapshot(&self) -> Result<PoolState, Error> {
        self.check_started("take a snapshot")?;
        let stored = self.environment.simulator.layout().stored();
        let mut values = Vec::with_capacity(self.num_envs() * stored.iter().map(|(_, span)| span.len()).sum::<usize>());
        for env in 0..self.num_envs() {
            for &(_, span) in stored {
                values.extend(self.block_of(env)[span].iter().map(|row| row.0[env % LANES]));
            }
        }
        Ok(PoolState {
            layout: stored.iter().map(|(name, span)| Section { name: name.clone(), size: span.len() }).collect(),
            values,
            random_states: self.episodes.iter().map(|episode| episode.rng.state()).collect(),
            steps: self.episodes.iter().map(|episode| episode.steps).collect(),
            ended: self.episodes.iter().map(|episode| episode.ended).collect(),
        })
    }

    /// The state must come from a pool of the same id and config.
    pub fn restore(&mut self, state: &PoolState) -> Result<Observed, Error> {
        let num_envs = self.num_envs();
        if state.steps.len() != num_envs {
            return Err(refusal(format!("holds {} environments, not {num_envs}", state.steps.len())));
        }
        let size = state.layout.iter().fold(0, |total: usize, section| total.saturating_add(section.size));
        let is_complete = Some(state.values.len()) == size.checked_mul(num_envs)
            && state.random_states.len() == num_envs
            && state.ended.len() == num_envs;
        let is_sound = state.values.iter().all(|value| value.abs() <= LARGEST_VALUE)
            && state.steps.iter().all(|&steps| steps as f64 <= LARGEST_VALUE);
        if !(is_complete && is_sound) {
            return Err(refusal("is damaged"));
        }
        let offsets = self.find_sections(&state.layout)?;

        let stored = self.environment.simulator.layout().stored();
        let block_rows = self.environment.spec().state_size;
        for (env, values) in state.values.chunks(size).enumerate() {
            let block = &mut self.blocks[env / LANES * block_rows..];
            for (&(_, span), &offset) in stored.iter().zip(&offsets) {
                set_lane(&mut block[span], env % LANES, values[offset..].iter().copied());
            }
            let rng = Rng::new(state.random_states[env]);
            self.episodes[env] = Episode { rng, steps: state.steps[env], ended: state.ended[env] };
        }
        Ok(self.in_chunks(0, || None, |chunk| chunk.restore())?.observed)
    }

    /// Where each of this pool's sections begins in a snapshot's layout, which must have those and no others.
    fn find_sections(&self, layout: &[Section]) -> Result<Vec<usize>, Error> {
        let stored = self.environment.simulator.layout().stored();
        let find = |(name, span): &(String, Span)| {
            let index = layout.iter().position(|section| section.name == *name && section.size == span.len());
            let index = index.ok_or_else(|| refusal(format!("lacks the {} numbers of {name}", span.len())))?;
            Ok(layout[..index].iter().map(|section| section.size).sum())
        };
        let offsets = stored.iter().map(find).collect::<Result<_, _>>()?;
        if layout.iter().filter(|section| !section.name.is_empty()).count() != stored.len() {
            return Err(refusal("holds state that this pool does not have"));
        }
        Ok(offsets)
    }
}
