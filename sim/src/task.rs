//! What a task implements. Autoreset, seeding, validation and time limits are the pool's business, and delays, sensor
//! errors and history are the kernel's.

use fearless_simd::Simd;

use crate::lanes::{Lanes, Mask, Row};
use crate::random::{Clock, EpisodeKey, Rng};
use crate::scene::Scene;
use crate::{InfoKey, Spec};

pub struct Outcome<S: Simd> {
    pub reward: Lanes<S>,
    pub terminated: Mask<S>,
    pub diverged: Mask<S>,
}

/// One lane's new episode.
pub struct Beginning<'a> {
    pub lane: usize,
    pub rng: &'a mut Rng,
    pub key: EpisodeKey,
    /// Within `Spec::start`.
    pub start: Option<&'a [f64]>,
}

/// What the kernel needs to know of a task, beyond its [`Spec`].
pub struct Details {
    /// The parts of the reward, which add up to it.
    pub reward_terms: Vec<&'static str>,
    pub true_state: Vec<InfoKey>,
    /// Each component of the action that does nothing.
    pub idle_action: f64,
}

/// A task works on one block: `Spec::state_size` rows that hold all the state of eight environments.
/// Mark the generic methods `#[inline(always)]`, or they are not compiled for the wide instruction sets.
pub trait Task: Send + Sync + 'static {
    fn spec(&self) -> Spec;

    fn details(&self) -> Details;

    /// Fails with what could not be done.
    fn reset(&self, block: &mut [Row], episode: Beginning) -> Result<(), &'static str>;

    /// Recomputes what the block holds only as a cache. Follows resets, and must not change lanes that were not reset.
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], clock: &Clock);

    /// Actions are within `Spec::actions`. `terms` is empty, or takes the reward's terms.
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &Clock,
        actions: &[Row],
        terms: &mut [Row],
    ) -> Outcome<S>;

    /// Fills one row for each observation component, as perfect sensors would read it.
    fn observe<S: Simd>(&self, simd: S, block: &[Row], observations: &mut [Row]);

    /// Fills one row for each info key. `true_state` is empty, or takes the state.
    fn report<S: Simd>(&self, simd: S, block: &[Row], infos: &mut [Row], true_state: &mut [Row]);

    /// The pool fills in the step and the time.
    fn scene(&self, block: &[Row], clock: &Clock, lane: usize) -> Scene;
}
