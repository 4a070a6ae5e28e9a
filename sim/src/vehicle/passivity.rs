//! Still water can only take energy from a vehicle. Derivatives that were measured together keep to that, but ones that
//! are drawn far apart may not: a strong fin with no drag of its own can drive a tumbling hull ever faster.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Row, splat};

/// Keeps the divisions finite along a held axis, and at rest.
const TINY: f64 = 1e-100;

/// Where the water's forces would feed the motion with some `power`, adds the drag that takes just that out again.
/// It slows each axis in proportion to its momentum.
#[inline(always)]
pub fn cancel_gain<S: Simd, const N: usize>(
    forces: &mut [Lanes<S>; N],
    power: Lanes<S>,
    velocities: [Lanes<S>; N],
    inverse_masses: [&Row; N],
) {
    if !power.simd_gt(0.0).any_true() {
        return;
    }
    let mut momenta = velocities;
    let mut twice_the_energy = splat(power.simd, TINY);
    for axis in 0..N {
        momenta[axis] /= inverse_masses[axis].load(power.simd).max(TINY);
        twice_the_energy += momenta[axis] * velocities[axis];
    }
    let rate = power.max(0.0) / twice_the_energy;
    for axis in 0..N {
        forces[axis] -= momenta[axis] * rate;
    }
}
