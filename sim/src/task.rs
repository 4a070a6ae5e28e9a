//! What a task implements. Autoreset, seeding, validation and time limits are the pool's business.

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use rand::RngExt;

use crate::Spec;
use crate::lanes::{Lanes, Mask, Row};
use crate::scene::Scene;

/// Named, because the library's default generator may change between versions.
pub type Rng = rand_pcg::Pcg64Mcg;

/// Draws once even from an empty interval, so that a config does not shift the draws that follow.
pub fn uniform(rng: &mut Rng, [low, high]: [f64; 2]) -> f64 {
    low + (high - low) * rng.random::<f64>()
}

pub struct Outcome<S: Simd> {
    pub reward: Lanes<S>,
    pub terminated: Mask<S>,
    pub diverged: Mask<S>,
}

/// A task works on one block: `Spec::state_size` rows that hold all the state of eight environments.
/// Mark the generic methods `#[inline(always)]`, or they are not compiled for the wide instruction sets.
pub trait Task: Send + Sync + 'static {
    fn spec(&self) -> Spec;

    /// Starts one lane's episode. `start` is within `Spec::start`. Fails with what could not be done.
    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str>;

    /// Recomputes what the block holds only as a cache. Follows resets, and must not change lanes that were not reset.
    #[inline(always)]
    fn refresh<S: Simd>(&self, _simd: S, _block: &mut [Row]) {}

    /// Actions are within `Spec::actions`.
    fn step<S: Simd>(&self, simd: S, block: &mut [Row], actions: &[Row]) -> Outcome<S>;

    /// Fills one row for each observation component and info key.
    fn observe<S: Simd>(&self, simd: S, block: &[Row], observations: &mut [Row], infos: &mut [Row]);

    /// The pool fills in the step and the time.
    fn scene(&self, block: &[Row], lane: usize) -> Scene;
}

/// An [`Outcome`] outside SIMD code, with one bit for each lane.
#[derive(Default)]
pub struct BlockOutcome {
    pub reward: Row,
    pub terminated: u64,
    pub diverged: u64,
}

/// A [`Task`] behind a pointer, running on the widest instructions that this processor has.
pub trait Kernel: Send + Sync {
    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str>;
    fn refresh(&self, block: &mut [Row]);
    fn step(&self, block: &mut [Row], actions: &[Row]) -> BlockOutcome;
    /// Observations come out clipped to their bounds.
    fn observe(&self, block: &[Row], observations: &mut [Row], infos: &mut [Row]);
    fn scene(&self, block: &[Row], lane: usize) -> Scene;
    fn spec(&self) -> &Spec;
}

pub fn kernel<T: Task>(task: T) -> Box<dyn Kernel> {
    Box::new(Dispatched { spec: task.spec(), task, level: Level::new() })
}

struct Dispatched<T> {
    task: T,
    spec: Spec,
    level: Level,
}

impl<T: Task> Kernel for Dispatched<T> {
    fn reset(&self, block: &mut [Row], lane: usize, rng: &mut Rng, start: Option<&[f64]>) -> Result<(), &'static str> {
        self.task.reset(block, lane, rng, start)
    }

    fn refresh(&self, block: &mut [Row]) {
        dispatch!(self.level, simd => self.task.refresh(simd, block));
    }

    fn step(&self, block: &mut [Row], actions: &[Row]) -> BlockOutcome {
        dispatch!(self.level, simd => {
            let outcome = self.task.step(simd, block, actions);
            BlockOutcome {
                reward: Row(outcome.reward.to_array()),
                terminated: outcome.terminated.to_bitmask(),
                diverged: (outcome.diverged | !outcome.reward.is_finite()).to_bitmask(),
            }
        })
    }

    fn observe(&self, block: &[Row], observations: &mut [Row], infos: &mut [Row]) {
        dispatch!(self.level, simd => {
            self.task.observe(simd, block, observations, infos);
            for (row, component) in observations.iter_mut().zip(&self.spec.observations) {
                row.store(row.load(simd).max(component.low).min(component.high));
            }
        });
    }

    fn scene(&self, block: &[Row], lane: usize) -> Scene {
        self.task.scene(block, lane)
    }

    fn spec(&self) -> &Spec {
        &self.spec
    }
}
