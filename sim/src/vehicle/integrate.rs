//! Fourth-order Runge-Kutta, with as many substeps as each lane's own state needs.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Mask, Row, exp, splat};

/// The largest product of a substep and the fastest rate of the motion. RK4 is stable to 2.78, and accurate to here.
pub const REACH: f64 = 1.5;
/// A state that needs more than this is far outside the model's validity, and counts as diverged.
pub const MAX_SUBSTEPS: f64 = 512.0;

/// An actuator that follows its command with a first-order lag, no faster than a limit.
#[derive(Debug, Clone, Copy)]
pub struct Servo {
    pub lag: f64,
    pub rate_limit: f64,
}

impl Servo {
    /// What the motion has to resolve. The lag itself is solved exactly, so a very short one need not be.
    pub fn rate(lag: f64) -> f64 {
        lag.recip().min(30.0)
    }
}

/// The sizes of the accelerations along one axis.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Damping {
    /// For the square of its own velocity.
    pub quadratic: Row,
    /// For its own velocity times the speed.
    pub linear: Row,
    /// For the fin angle times the square of the speed.
    pub fin: Row,
}

impl Damping {
    /// A bound on this axis' rate within a step, from its velocity and acceleration, the speed and the fin's travel.
    #[inline(always)]
    pub fn rate<S: Simd>(
        &self,
        velocity: Lanes<S>,
        acceleration: Lanes<S>,
        speed: Lanes<S>,
        fin_travel: Lanes<S>,
    ) -> Lanes<S> {
        let push = acceleration.abs() + speed * speed * fin_travel * self.fin;
        // Quadratic drag stiffens until it balances the push, so count that velocity as well as the present one.
        ((velocity * velocity * self.quadratic + push) * self.quadratic).sqrt() * 2.0 + speed * self.linear
    }

    /// Lane 0's rate from steady flight.
    pub fn usual_rate(&self, speed: f64, fin_travel: f64) -> f64 {
        speed * (2.0 * (fin_travel * self.fin.0[0] * self.quadratic.0[0]).sqrt() + self.linear.0[0])
    }
}

/// Equations with N states and A actuators.
pub trait Dynamics<const N: usize, const A: usize> {
    fn derivative<S: Simd>(&self, motion: &[Lanes<S>; N], actuators: [Lanes<S>; A]) -> [Lanes<S>; N];

    /// A bound on the fastest rate that the motion can reach while each actuator goes its `travel`.
    fn fastest_rate<S: Simd>(&self, motion: &[Lanes<S>; N], slope: &[Lanes<S>; N], travel: [Lanes<S>; A]) -> Lanes<S>;
}

/// Advances by `dt`. Returns the lanes that diverged.
#[inline(always)]
pub fn advance<S: Simd, const N: usize, const A: usize>(
    model: &impl Dynamics<N, A>,
    dt: f64,
    motion: &mut [Lanes<S>; N],
    actuators: &mut [Lanes<S>; A],
    commands: [Lanes<S>; A],
    servos: [Servo; A],
) -> Mask<S> {
    let simd = commands[0].simd;
    let mut slope = model.derivative(motion, *actuators);
    let mut travel = commands;
    for i in 0..A {
        travel[i] = (commands[i] - actuators[i]).abs();
    }
    let needed = (model.fastest_rate(motion, &slope, travel) * (dt / REACH)).ceil();
    let feasible = needed.simd_le(MAX_SUBSTEPS);
    let mut left = feasible.select(needed.max(1.0), splat(simd, 1.0));
    let h = dt / left;
    let mut decays = commands;
    for i in 0..A {
        decays[i] = exp(h * (-0.5 / servos[i].lag));
    }
    loop {
        let (mut sum, mut moved) = (slope, *actuators);
        // Each later stage: how far it looks, its weight, and whether the actuators go on half a substep before it.
        for (reach, weight, is_later) in [(0.5, 2.0, true), (0.5, 2.0, false), (1.0, 1.0, true)] {
            for i in 0..if is_later { A } else { 0 } {
                let (free, most) =
                    (commands[i] + (moved[i] - commands[i]) * decays[i], h * (0.5 * servos[i].rate_limit));
                moved[i] = free.max(moved[i] - most).min(moved[i] + most);
            }
            let mut probe = *motion;
            for i in 0..N {
                probe[i] = slope[i].mul_add(h * reach, motion[i]);
            }
            slope = model.derivative(&probe, moved);
            for i in 0..N {
                sum[i] = slope[i].mul_add(weight, sum[i]);
            }
        }
        // A lane that has taken its own substeps stands still while its neighbours finish.
        let moving = left.simd_gt(0.0);
        for i in 0..N {
            motion[i] = moving.select(motion[i] + sum[i] * (h * (1.0 / 6.0)), motion[i]);
        }
        for i in 0..A {
            actuators[i] = moving.select(moved[i], actuators[i]);
        }
        left -= 1.0;
        if !left.simd_gt(0.0).any_true() {
            break;
        }
        slope = model.derivative(motion, *actuators);
    }
    let mut total = motion[0];
    for value in &motion[1..] {
        total += *value;
    }
    !(feasible & total.is_finite())
}
