//! Eight environments side by side, and the functions of angles that the SIMD library lacks.
//!
//! Everything here is inlined into the caller, which is compiled once for each instruction set.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2, TAU};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

pub const LANES: usize = 8;

/// One quantity of eight environments, in registers.
pub type Lanes<S> = fearless_simd::f64x8<S>;
pub type Mask<S> = fearless_simd::mask64x8<S>;

/// One quantity of eight environments, in memory.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f64; LANES]);

impl Row {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Lanes<S> {
        Lanes::load_array(simd, self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, lanes: Lanes<S>) {
        self.0 = lanes.to_array();
    }

    /// Stores 1 where the mask is set, and 0 elsewhere.
    #[inline(always)]
    pub fn store_flags<S: Simd>(&mut self, simd: S, mask: Mask<S>) {
        self.store(mask.select(splat(simd, 1.0), splat(simd, 0.0)));
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Lanes<S> {
    Lanes::splat(simd, value)
}

/// The same angle within -pi to pi.
#[inline(always)]
pub fn wrap<S: Simd>(angle: Lanes<S>) -> Lanes<S> {
    angle - (angle * (1.0 / TAU)).round_ties_even() * TAU
}

/// The Taylor coefficients (-1)^k / (2k + first)!.
const fn alternating_factorials<const N: usize>(first: usize) -> [f64; N] {
    let mut series = [1.0; N];
    let mut k = 1;
    while k < N {
        let power = (2 * k + first) as f64;
        series[k] = -series[k - 1] / (power * (power - 1.0));
        k += 1;
    }
    series
}

const SINE: [f64; 10] = alternating_factorials(1);
const COSINE: [f64; 10] = alternating_factorials(0);
const ARCTANGENT: [f64; 14] = {
    let mut series = [0.0; 14];
    let mut k = 0;
    while k < series.len() {
        series[k] = (if k % 2 == 0 { 1.0 } else { -1.0 }) / (2 * k + 1) as f64;
        k += 1;
    }
    series
};

/// Sums the even and the odd terms apart, which halves the chain of dependent operations. N must be even.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Lanes<S>, coefficients: &[f64; N]) -> Lanes<S> {
    let square = x * x;
    let (mut even, mut odd) = (splat(x.simd, coefficients[N - 2]), splat(x.simd, coefficients[N - 1]));
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, coefficients[2 * pair]);
        odd = odd.mul_add(square, coefficients[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

#[inline(always)]
pub fn sin_cos<S: Simd>(angle: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let half_turns = (angle * FRAC_1_PI).round_ties_even();
    let rest = half_turns.mul_add(-PI, angle);
    let sign = (half_turns * 0.5).fract().abs().mul_add(-4.0, 1.0);
    let square = rest * rest;
    (polynomial(square, &SINE) * (rest * sign), polynomial(square, &COSINE) * sign)
}

/// The angle of the point (x, y), and 0 at the origin.
#[inline(always)]
pub fn atan2<S: Simd>(y: Lanes<S>, x: Lanes<S>) -> Lanes<S> {
    let (short, long) = (y.abs().min(x.abs()), y.abs().max(x.abs()).max(f64::MIN_POSITIVE));
    // Past 22.5 degrees, measure from the diagonal, where the series converges as quickly.
    let near_diagonal = short.simd_gt(long * (SQRT_2 - 1.0));
    let ratio = near_diagonal.select(short - long, short) / near_diagonal.select(short + long, long);
    let base = near_diagonal.select(splat(x.simd, FRAC_PI_4), splat(x.simd, 0.0));
    let octant = polynomial(ratio * ratio, &ARCTANGENT).mul_add(ratio, base);
    let quadrant = y.abs().simd_gt(x.abs()).select(FRAC_PI_2 - octant, octant);
    x.simd_lt(0.0).select(PI - quadrant, quadrant).copysign(y)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_functions_of_angles_match_the_standard_library() {
        for level in [Level::new(), Level::baseline()] {
            for angle in (-20_000..20_000).map(|step| f64::from(step) * 0.001) {
                let (y, x) = (3.0 * angle.sin(), 3.0 * angle.cos());
                let [sin, cos, back, wrapped] = dispatch!(level, simd => {
                    let (sin, cos) = sin_cos(splat(simd, angle));
                    [sin[0], cos[0], atan2(splat(simd, y), splat(simd, x))[0], wrap(splat(simd, angle))[0]]
                });
                assert!((sin - angle.sin()).abs() < 1e-14 && (cos - angle.cos()).abs() < 1e-14, "{angle}");
                assert!((back - y.atan2(x)).abs() < 1e-12 && (wrapped - y.atan2(x)).abs() < 1e-12, "{angle}");
            }
            assert_eq!(dispatch!(level, simd => atan2(splat(simd, 0.0), splat(simd, 0.0))[0]), 0.0);
        }
    }
}
