//! Fourth-order Runge-Kutta, with as many substeps as each lane's own state needs.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Mask, Row, exp, splat, sum};

/// The product of a substep and the fastest rate of the motion, up to which Runge-Kutta is accurate.
pub const ACCURATE_REACH: f64 = 1.5;
/// The same product, a little below the 2.78 at which it becomes unstable.
const STABLE_REACH: f64 = 2.5;
/// A state that needs more than this is far outside the model's validity, and counts as diverged.
pub const MAX_SUBSTEPS: f64 = 4096.0;
/// So does a faster one, whose rate could overflow.
const MAX_VELOCITY: f64 = 1e6;
/// A step in which the velocities grow by more than this factor may have outrun the substeps that its start called for.
const SUSPECT_GROWTH: f64 = 1.5;

/// One actuator's numbers, for each lane's vehicle.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Servo {
    /// One over its lag.
    pub rate: Row,
    pub rate_limit: Row,
    /// What a command of 1 stands for: a fin's limit, and otherwise 1.
    pub command_unit: Row,
    /// How many radians or newtons its state stands for.
    pub gain: Row,
}

/// Actuators that follow their targets with a first-order lag, no faster than a limit. Each slice has an entry for each.
pub struct Servos<'a> {
    pub states: &'a mut [Row],
    pub targets: &'a mut [Row],
    pub parameters: &'a [Servo],
    /// Room for the states at the start, in case the step must be taken again.
    pub initial_states: &'a mut [Row],
    /// Room for the share of the way to its target that each has left after half a substep.
    pub decays: &'a mut [Row],
}

impl Servos<'_> {
    /// How far one actuator has to go.
    #[inline(always)]
    pub fn travel<S: Simd>(&self, simd: S, index: usize) -> Lanes<S> {
        (self.targets[index].load(simd) - self.states[index].load(simd)).abs()
    }

    #[inline(always)]
    fn prepare<S: Simd>(&mut self, seconds: Lanes<S>) {
        for (decay, servo) in self.decays.iter_mut().zip(self.parameters) {
            decay.store(exp(-seconds * servo.rate));
        }
    }

    /// Moves the `moving` lanes on by the seconds that `prepare` was given.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, seconds: Lanes<S>, moving: Mask<S>) {
        let simd = seconds.simd;
        let each = self.states.iter_mut().zip(&*self.targets).zip(&*self.decays).zip(self.parameters);
        for (((row, target), decay), servo) in each {
            let state = row.load(simd);
            let unlimited = target.load(simd) + (state - target.load(simd)) * *decay;
            let reach = seconds * servo.rate_limit;
            row.store(moving.select(unlimited.max(state - reach).min(state + reach), state));
        }
    }
}

/// Equations of motion with N states.
pub trait Dynamics<const N: usize> {
    /// The states from this one on are velocities.
    const FIRST_VELOCITY: usize;

    fn derivative<S: Simd>(&self, motion: &[Lanes<S>; N], actuators: &[Row]) -> [Lanes<S>; N];

    /// A bound on the fastest rate that the motion can reach while the actuators go to their targets.
    fn fastest_rate<S: Simd>(&self, motion: &[Lanes<S>; N], slope: &[Lanes<S>; N], servos: &Servos) -> Lanes<S>;

    /// What that bound is at least, whatever the state.
    fn least_rate(&self) -> Row;
}

/// Advances each lane by its own `seconds`. Returns the lanes that diverged, whose motion stays as it was.
#[inline(always)]
pub fn advance<S: Simd, const N: usize, D: Dynamics<N>>(
    dynamics: &D,
    seconds: Lanes<S>,
    motion: &mut [Lanes<S>; N],
    servos: &mut Servos,
) -> Mask<S> {
    let simd = seconds.simd;
    let initial = *motion;
    for (saved, state) in servos.initial_states.iter_mut().zip(&*servos.states) {
        *saved = *state;
    }
    let fewest = substeps_for(dynamics.least_rate().load(simd), seconds);
    let mut refinement = splat(simd, 1.0);
    loop {
        let slope = dynamics.derivative(motion, servos.states);
        let rate = dynamics.fastest_rate(motion, &slope, servos);
        let needed = substeps_for(rate, seconds) * refinement;
        let is_feasible = needed.simd_le(MAX_SUBSTEPS);
        // The usual case is a branch, so that the processor can go on before it has worked out the rate.
        let substeps = if (needed.simd_eq(fewest) & is_feasible).all_true() {
            fewest
        } else {
            std::hint::cold_path();
            is_feasible.select(needed, splat(simd, 1.0))
        };
        runge_kutta(dynamics, seconds / substeps, substeps, motion, slope, servos);

        // A hull that leaves the water, for one, gathers speed that nothing at the start of the step foretold.
        let final_size = size(&motion[D::FIRST_VELOCITY..]);
        let is_bounded = sum(*motion).is_finite() & final_size.simd_le(MAX_VELOCITY);
        let is_suspect = !(is_bounded & final_size.simd_le(size(&initial[D::FIRST_VELOCITY..]) * SUSPECT_GROWTH));
        if !(is_suspect | !is_feasible).any_true() {
            return !is_feasible;
        }
        let final_rate = dynamics.fastest_rate(motion, &[splat(simd, 0.0); N], servos);
        let was_stable = is_bounded & (final_rate * seconds).simd_le(substeps * STABLE_REACH);
        let needs_refining = is_feasible & is_suspect & !was_stable;
        if !needs_refining.any_true() {
            for (value, initial) in motion.iter_mut().zip(initial) {
                *value = is_feasible.select(*value, initial);
            }
            return !is_feasible;
        }
        // The other lanes take the step again too, and get the same bits.
        refinement = needs_refining.select(refinement * 2.0, refinement);
        *motion = initial;
        servos.states.copy_from_slice(servos.initial_states);
    }
}

#[inline(always)]
fn substeps_for<S: Simd>(rate: Lanes<S>, seconds: Lanes<S>) -> Lanes<S> {
    (rate * seconds * ACCURATE_REACH.recip()).ceil().max(1.0)
}

/// The sum of the absolute values.
#[inline(always)]
fn size<S: Simd>(values: &[Lanes<S>]) -> Lanes<S> {
    let mut total = values[0].abs();
    for value in &values[1..] {
        total += value.abs();
    }
    total
}

/// Takes `substeps` of length `h`, from a motion whose `slope` is known.
#[inline(always)]
fn runge_kutta<S: Simd, const N: usize>(
    dynamics: &impl Dynamics<N>,
    h: Lanes<S>,
    mut substeps: Lanes<S>,
    motion: &mut [Lanes<S>; N],
    mut slope: [Lanes<S>; N],
    servos: &mut Servos,
) {
    servos.prepare(h * 0.5);
    loop {
        // A lane that has taken its own substeps stands still while its neighbours finish.
        let moving = substeps.simd_gt(0.0);
        let mut weighted_slopes = slope;
        // Each later stage: how far it looks, its weight, and whether it is half a substep later than the one before.
        for (reach, weight, is_later) in [(0.5, 2.0, true), (0.5, 2.0, false), (1.0, 1.0, true)] {
            if is_later {
                servos.advance(h * 0.5, moving);
            }
            let mut probe = *motion;
            for i in 0..N {
                probe[i] = slope[i].mul_add(h * reach, motion[i]);
            }
            slope = dynamics.derivative(&probe, servos.states);
            for i in 0..N {
                weighted_slopes[i] = slope[i].mul_add(weight, weighted_slopes[i]);
            }
        }
        for i in 0..N {
            motion[i] = moving.select(motion[i] + weighted_slopes[i] * (h * (1.0 / 6.0)), motion[i]);
        }
        substeps -= 1.0;
        if !substeps.simd_gt(0.0).any_true() {
            return;
        }
        slope = dynamics.derivative(motion, servos.states);
    }
}
