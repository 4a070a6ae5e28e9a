//! Random numbers. A task's own draws come from its environment's generator. Each effect has a stream of its own, which
//! is a pure function of the episode's key, so switching one effect on changes no other draw.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use rand::{RngExt, SeedableRng};

use crate::lanes::{Bits, Lanes, Row, ln, sin_cos};
use crate::layout::named_rows;

/// Named, because the library's default generator may change between versions.
pub type Rng = rand_pcg::Pcg64Mcg;

/// Draws once even from an empty interval, so that a config does not shift the draws that follow.
pub fn uniform(rng: &mut Rng, [low, high]: [f64; 2]) -> f64 {
    low + (high - low) * rng.random::<f64>()
}

/// Results depend on these numbers, so add new streams at the end.
#[derive(Clone, Copy)]
pub enum Stream {
    Vehicle = 1,
    Current,
    Gusts,
    Waves,
    Delay,
    Noise,
    Bias,
    Dropout,
    Echoes,
    SetPoints,
    Member,
    Design,
    Failure,
    Battery,
    SensorPhases,
}

/// SplitMix64's increment and multipliers.
const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
const MIXERS: [u64; 2] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];

/// Names one episode. It has 48 bits, so that a row holds it exactly.
#[derive(Clone, Copy)]
pub struct EpisodeKey(u64);

impl EpisodeKey {
    /// Leaves the generator as it is.
    pub fn of(rng: &Rng) -> Self {
        let state = rng.state();
        Self(Rng::seed_from_u64((state >> 64) as u64 ^ state as u64).random::<u64>() >> 16)
    }

    /// For draws that stand for any episode's, while an environment is built.
    pub fn example(number: u32) -> Self {
        Self(number.into())
    }

    /// For an effect's draws at a reset.
    pub fn rng(self, stream: Stream) -> Rng {
        Rng::seed_from_u64(self.0 | (stream as u64) << 48)
    }
}

named_rows! {
    /// Which episode each lane is in, and at which step of it.
    pub struct EpisodeClock {
        key: Row,
        /// During a step, this counts the step.
        pub steps: Row,
    }
}

impl EpisodeClock {
    pub fn start(&mut self, lane: usize, key: EpisodeKey) {
        self.key.0[lane] = key.0 as f64;
        self.steps.0[lane] = 0.0;
    }

    pub fn key(&self, lane: usize) -> EpisodeKey {
        EpisodeKey(self.key.0[lane] as u64)
    }

    /// For an effect's draws in this step.
    #[inline(always)]
    pub fn draws<S: Simd>(&self, simd: S, stream: Stream) -> Draws<S> {
        Draws(mix(self.episode_draws(simd, stream).0 ^ self.steps.load(simd).to_bits()))
    }

    /// For draws that are the same in every step of an episode.
    #[inline(always)]
    pub fn episode_draws<S: Simd>(&self, simd: S, stream: Stream) -> Draws<S> {
        Draws(mix(self.key.load(simd).to_bits() + GAMMA.wrapping_mul(stream as u64)))
    }
}

/// Any number of independent draws, each found by its index.
#[derive(Clone, Copy)]
pub struct Draws<S: Simd>(Bits<S>);

impl<S: Simd> Draws<S> {
    /// Two numbers from 0 up to 1, of 32 bits each.
    #[inline(always)]
    pub fn uniform(self, index: usize) -> [Lanes<S>; 2] {
        let bits = mix(self.0 + GAMMA.wrapping_mul(index as u64));
        let one = 1f64.to_bits();
        [Lanes::from_bits((bits >> 32) << 20 | one) - 1.0, Lanes::from_bits((bits << 32) >> 12 | one) - 1.0]
    }

    /// A standard normal number, by Box and Muller's method.
    #[inline(always)]
    pub fn normal(self, index: usize) -> Lanes<S> {
        let [size, turn] = self.uniform(index);
        (ln(1.0 - size) * -2.0).sqrt() * sin_cos(turn * TAU).1
    }
}

#[inline(always)]
fn mix<S: Simd>(bits: Bits<S>) -> Bits<S> {
    let bits = (bits ^ (bits >> 30)) * MIXERS[0];
    let bits = (bits ^ (bits >> 27)) * MIXERS[1];
    bits ^ (bits >> 31)
}
