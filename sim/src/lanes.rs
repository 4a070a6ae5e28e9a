//! Eight environments side by side, and the functions that the SIMD library lacks.
//!
//! Everything here is inlined into the caller, which is compiled once for each instruction set.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2, TAU};
use std::ops::Mul;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

pub const LANES: usize = 8;

/// Runs `$work` on the widest instructions of a `Level`. Unlike the library's own, it compiles no copy for SSE4.2, which
/// would be a quarter of this crate's build, for processors too old to have AVX2.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $work:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match ($level.as_avx512(), $level.as_avx2(), $level.as_sse2()) {
            (Some($simd), ..) => $simd.vectorize(#[inline(always)] || $work),
            (_, Some($simd), _) => $simd.vectorize(#[inline(always)] || $work),
            (.., Some($simd)) => $simd.vectorize(#[inline(always)] || $work),
            _ => unreachable!("every x86-64 processor has SSE2"),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!($level, $simd => $work);
        result
    }};
}
pub(crate) use dispatch;

/// One quantity of eight environments, in registers.
pub type Lanes<S> = fearless_simd::f64x8<S>;
pub type Vector<S> = [Lanes<S>; 3];
pub type Bits<S> = fearless_simd::u64x8<S>;
pub type Mask<S> = fearless_simd::mask64x8<S>;

/// One quantity of eight environments, in memory.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f64; LANES]);

impl Row {
    #[inline(always)]
    pub const fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn of<S: Simd>(lanes: Lanes<S>) -> Self {
        Self(lanes.to_array())
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Lanes<S> {
        Lanes::load_array(simd, self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, lanes: Lanes<S>) {
        self.0 = lanes.to_array();
    }

    /// It holds 1 where the mask is set, and 0 elsewhere.
    #[inline(always)]
    pub fn of_flags<S: Simd>(simd: S, mask: Mask<S>) -> Self {
        Self::of(mask.select(splat(simd, 1.0), splat(simd, 0.0)))
    }
}

impl<S: Simd> Mul<Row> for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, row: Row) -> Self {
        self * row.load(self.simd)
    }
}

#[inline(always)]
pub fn load<S: Simd, const N: usize>(simd: S, rows: &[Row; N]) -> [Lanes<S>; N] {
    let mut values = [splat(simd, 0.0); N];
    for i in 0..N {
        values[i] = rows[i].load(simd);
    }
    values
}

/// Stores as many values as there are rows.
#[inline(always)]
pub fn store<S: Simd, const N: usize>(rows: &mut [Row], values: [Lanes<S>; N]) {
    for (row, lanes) in rows.iter_mut().zip(values) {
        row.store(lanes);
    }
}

pub fn set_lane(rows: &mut [Row], lane: usize, values: impl IntoIterator<Item = f64>) {
    for (row, value) in rows.iter_mut().zip(values) {
        row.0[lane] = value;
    }
}

pub fn clear_lane(rows: &mut [Row], lane: usize) {
    set_lane(rows, lane, std::iter::repeat(0.0));
}

/// The numbers in lane 0 of a struct of rows.
pub fn first_lane<T: Pod>(rows: &T) -> impl Iterator<Item = f64> {
    bytemuck::cast_slice::<T, Row>(std::slice::from_ref(rows)).iter().map(|row| row.0[0])
}

/// How many rows a struct of rows takes.
pub const fn rows_in<T>() -> usize {
    size_of::<T>() / size_of::<Row>()
}

/// The first rows as a struct, and the rest.
#[inline(always)]
pub fn split<T: Pod>(rows: &[Row]) -> (&T, &[Row]) {
    let (first, rest) = rows.split_at(rows_in::<T>());
    (&bytemuck::cast_slice(first)[0], rest)
}

#[inline(always)]
pub fn split_mut<T: Pod>(rows: &mut [Row]) -> (&mut T, &mut [Row]) {
    let (first, rest) = rows.split_at_mut(rows_in::<T>());
    (&mut bytemuck::cast_slice_mut(first)[0], rest)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Lanes<S> {
    Lanes::splat(simd, value)
}

#[inline(always)]
pub fn dot<S: Simd>(a: Vector<S>, b: Vector<S>) -> Lanes<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

#[inline(always)]
pub fn cross<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    [a[1].mul_sub(b[2], a[2] * b[1]), a[2].mul_sub(b[0], a[0] * b[2]), a[0].mul_sub(b[1], a[1] * b[0])]
}

#[inline(always)]
pub fn sum<S: Simd, const N: usize>(values: [Lanes<S>; N]) -> Lanes<S> {
    let mut total = values[0];
    for value in &values[1..] {
        total += *value;
    }
    total
}

#[inline(always)]
pub fn minus<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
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

const EXPONENTIAL: [f64; 14] = {
    let mut series = [1.0; 14];
    let mut k = 1;
    while k < series.len() {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

/// Sums every fourth term in a chain of its own, which shortens the chain of dependent operations.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Lanes<S>, coefficients: &[f64; N]) -> Lanes<S> {
    let square = x * x;
    let fourth = square * square;
    let mut chains = [splat(x.simd, 0.0); 4];
    for power in (0..N).rev() {
        let coefficient = splat(x.simd, coefficients[power]);
        let chain = &mut chains[power % 4];
        *chain = if power + 4 < N { chain.mul_add(fourth, coefficient) } else { coefficient };
    }
    chains[3].mul_add(x, chains[2]).mul_add(square, chains[1].mul_add(x, chains[0]))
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
    let short = y.abs().min(x.abs());
    let long = y.abs().max(x.abs()).max(f64::MIN_POSITIVE);
    // Past 22.5 degrees, measure from the diagonal, where the series converges as quickly.
    let near_diagonal = short.simd_gt(long * (SQRT_2 - 1.0));
    let ratio = near_diagonal.select(short - long, short) / near_diagonal.select(short + long, long);
    let base = near_diagonal.select(splat(x.simd, FRAC_PI_4), splat(x.simd, 0.0));
    let octant = polynomial(ratio * ratio, &ARCTANGENT).mul_add(ratio, base);
    let quadrant = y.abs().simd_gt(x.abs()).select(FRAC_PI_2 - octant, octant);
    x.simd_lt(0.0).select(PI - quadrant, quadrant).copysign(y)
}

/// Adding this to a small whole number leaves the number in the lowest bits.
const TWO_TO_THE_52: f64 = (1u64 << 52) as f64;

/// For arguments up to 700. Below -700 it gives exp(-700).
#[inline(always)]
pub fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let x = x.max(-700.0);
    let doublings = (x * LOG2_E).round_ties_even();
    let power = Lanes::from_bits((doublings + (TWO_TO_THE_52 + 1023.0)).to_bits() << 52);
    polynomial(doublings.mul_add(-LN_2, x), &EXPONENTIAL) * power
}

/// For positive normal numbers.
#[inline(always)]
pub fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let biased_exponent = (x * SQRT_2).to_bits() >> 52;
    let near_one = Lanes::from_bits(x.to_bits() + 1f64.to_bits() - (biased_exponent << 52));
    let exponent = Lanes::from_bits(biased_exponent | TWO_TO_THE_52.to_bits()) - (TWO_TO_THE_52 + 1023.0);
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    // The series of the inverse hyperbolic tangent is the arctangent's, of minus the square.
    let series = polynomial(-(ratio * ratio), ARCTANGENT.first_chunk::<8>().expect("it has 14 terms"));
    exponent.mul_add(LN_2, series * ratio * 2.0)
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for level in [Level::new(), Level::baseline()] {
            for x in (-30_000..5000).map(|step| f64::from(step) * 0.001) {
                let [power, back] = dispatch!(level, simd => [exp(splat(simd, x))[0], ln(splat(simd, x.exp()))[0]]);
                assert!((power / x.exp() - 1.0).abs() < 1e-14 && (back - x).abs() < 1e-12, "{x}");
            }
        }
    }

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
