//! What a task implements. Autoreset, seeding, validation and time limits are the pool's business, and delays, sensor
//! errors and history are the simulator's.

use fearless_simd::Simd;

use crate::lanes::{Lanes, Mask, Row};
use crate::random::{EpisodeClock, EpisodeKey, Rng};
use crate::readout::Readout;
use crate::scene::Scene;
use crate::{ActionSpace, Component, InfoKey};

pub struct Outcome<S: Simd> {
    pub reward: Lanes<S>,
    pub terminated: Mask<S>,
    pub diverged: Mask<S>,
}

/// What a task needs to begin a new episode in one lane.
pub struct ResetContext<'a> {
    pub lane: usize,
    pub rng: &'a mut Rng,
    pub key: EpisodeKey,
    /// The start state that the client asked for, within `TaskSpec::start`.
    pub start: Option<&'a [f64]>,
}

/// Roughly how many nanoseconds some work takes for one environment, for deciding where to run it.
#[derive(Clone, Copy)]
pub struct Cost {
    pub step: usize,
    pub reset: usize,
}

/// What a task takes in. What it puts out describes itself, through a [`Readout`].
pub struct TaskSpec {
    pub actions: ActionSpace,
    /// The action that disturbs the vehicle least.
    pub idle_action: Vec<f64>,
    pub start: Vec<Component>,
    pub step_seconds: f64,
    pub cost: Cost,
}

/// A task works on one block: the rows of its `Layout`, which hold all the state of eight environments.
/// Mark the generic methods `#[inline(always)]`, or they are not compiled for the wide instruction sets.
pub trait Task: Send + Sync + 'static {
    /// The `REWARD_NAMES` that [`reward_terms`] defines.
    const REWARD_TERMS: &[&str];

    fn spec(&self) -> TaskSpec;

    /// Fails with what could not be done.
    fn reset(&self, block: &mut [Row], episode: ResetContext) -> Result<(), &'static str>;

    /// Draws again what a snapshot leaves out because it follows from the episode's key.
    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey);

    /// Measures again whatever follows from the state. It runs after resets, and must not change the other lanes.
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], clock: &EpisodeClock);

    /// Actions are within their bounds. `terms` is empty, or takes the reward's terms.
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &EpisodeClock,
        actions: &[Row],
        terms: &mut [Row],
    ) -> Outcome<S>;

    /// Puts out the observation as perfect sensors would read it. Its components must depend on the config alone.
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>);

    /// Puts out the infos that every reply has.
    fn report<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>);

    /// Puts out the infos that `info_true_state` adds.
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>);

    /// The pool fills in the step and the time.
    fn scene(&self, block: &[Row], clock: &EpisodeClock, lane: usize) -> Scene;
}

/// Defines a struct `Reward` with a field for each term, so that a task names each term where it computes it.
macro_rules! reward_terms {
    ($($term:ident),+) => {
        struct Reward<S: fearless_simd::Simd> {
            $($term: $crate::lanes::Lanes<S>,)+
        }

        const REWARD_NAMES: &[&str] = &[$(concat!("reward_", stringify!($term)),)+];

        impl<S: fearless_simd::Simd> Reward<S> {
            /// Adds the terms up, and stores them in `terms` unless that is empty.
            #[inline(always)]
            fn total(self, terms: &mut [$crate::lanes::Row]) -> $crate::lanes::Lanes<S> {
                let values = [$(self.$term,)+];
                $crate::lanes::store(terms, values);
                $crate::lanes::sum(values)
            }
        }
    };
}
pub(crate) use reward_terms;
