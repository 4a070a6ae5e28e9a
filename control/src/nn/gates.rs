//! The gates of one step of a GRU (Cho et al., 2014), in the form that PyTorch uses.

use fearless_simd::{Level, dispatch, prelude::*};

/// The rows of one step. Each slice starts at the step's first column, and holds a row for each unit, or one for each
/// unit of the reset gate, the update gate and the candidate in turn.
pub struct Step<'a> {
    pub units: usize,
    /// A whole number of vectors.
    pub columns: usize,
    pub stride: usize,
    pub previous: &'a [f32],
    /// The input's share of the gates. Going forward leaves the gates here, and going backward this share's gradient.
    pub gates: &'a mut [f32],
    /// The previous state's share of the gates. Going backward leaves its gradient here.
    pub recurrent: &'a mut [f32],
}

/// Writes the new state.
pub fn forward(level: Level, step: Step, state: &mut [f32]) {
    dispatch!(level, simd => forward_vectors(simd, step, state));
}

/// Replaces the new state's gradient by the part of the previous state's gradient that passes no weight.
pub fn backward(level: Level, step: Step, state_gradient: &mut [f32]) {
    dispatch!(level, simd => backward_vectors(simd, step, state_gradient));
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], start: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[start..][..S::f32s::LEN])
}

#[inline(always)]
fn store<S: Simd>(vector: S::f32s, values: &mut [f32], start: usize) {
    vector.store_slice(&mut values[start..][..S::f32s::LEN]);
}

#[inline(always)]
fn forward_vectors<S: Simd>(simd: S, step: Step, state: &mut [f32]) {
    let Step { units, columns, stride, previous, gates, recurrent } = step;
    for unit in 0..units {
        for column in (0..columns).step_by(S::f32s::LEN) {
            let [r, z, n] = [unit, units + unit, 2 * units + unit].map(|row| row * stride + column);
            let reset = sigmoid(simd, load(simd, gates, r) + load(simd, recurrent, r));
            let update = sigmoid(simd, load(simd, gates, z) + load(simd, recurrent, z));
            let candidate = tanh(simd, load(simd, gates, n) + reset * load(simd, recurrent, n));
            store::<S>(candidate + update * (load(simd, previous, r) - candidate), state, r);
            store::<S>(reset, gates, r);
            store::<S>(update, gates, z);
            store::<S>(candidate, gates, n);
        }
    }
}

#[inline(always)]
fn backward_vectors<S: Simd>(simd: S, step: Step, state_gradient: &mut [f32]) {
    let Step { units, columns, stride, previous, gates, recurrent } = step;
    let one = S::f32s::splat(simd, 1.0);
    for unit in 0..units {
        for column in (0..columns).step_by(S::f32s::LEN) {
            let [r, z, n] = [unit, units + unit, 2 * units + unit].map(|row| row * stride + column);
            let reset = load(simd, gates, r);
            let update = load(simd, gates, z);
            let candidate = load(simd, gates, n);
            let of_state = load(simd, state_gradient, r);
            let of_candidate = of_state * (one - update) * (one - candidate * candidate);
            let of_update = of_state * (load(simd, previous, r) - candidate) * update * (one - update);
            let of_reset = of_candidate * load(simd, recurrent, n) * reset * (one - reset);
            store::<S>(of_reset, gates, r);
            store::<S>(of_update, gates, z);
            store::<S>(of_candidate, gates, n);
            store::<S>(of_reset, recurrent, r);
            store::<S>(of_update, recurrent, z);
            store::<S>(of_candidate * reset, recurrent, n);
            store::<S>(of_state * update, state_gradient, r);
        }
    }
}

const TERMS: usize = 7;

/// tanh x is about x P(x^2) / Q(x^2). These are P and Q, the lowest power first, multiplied out from Lambert's
/// continued fraction x / (1 + x^2 / (3 + x^2 / (5 + ...))).
const TANH_FRACTION: [[f32; TERMS]; 2] = {
    let mut above = [0.0f64; TERMS];
    let mut below = [0.0f64; TERMS];
    above[0] = 1.0;
    let mut term = 2 * TERMS - 1;
    while term > 0 {
        term -= 1;
        let earlier = above;
        let mut power = 0;
        while power < TERMS {
            above[power] = (2 * term + 1) as f64 * earlier[power] + if power > 0 { below[power - 1] } else { 0.0 };
            power += 1;
        }
        below = earlier;
    }
    let mut fraction = [[0.0; TERMS]; 2];
    let mut power = 0;
    while power < TERMS {
        fraction[0][power] = (below[power] / above[0]) as f32;
        fraction[1][power] = (above[power] / above[0]) as f32;
        power += 1;
    }
    fraction
};

/// Right to 4e-7. The kernel's own tanh is right to the last bit, but takes five times as long.
#[inline(always)]
fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Beyond this, tanh is 1 to that precision. Unlike `min` and `max`, the selections pass NaN on.
    let limit = S::f32s::splat(simd, 8.0);
    let x = x.simd_gt(limit).select(limit, x.simd_lt(-limit).select(-limit, x));
    let square = x * x;
    let mut numerator = S::f32s::splat(simd, TANH_FRACTION[0][TERMS - 1]);
    let mut denominator = S::f32s::splat(simd, TANH_FRACTION[1][TERMS - 1]);
    for power in (0..TERMS - 1).rev() {
        numerator = numerator.mul_add(square, TANH_FRACTION[0][power]);
        denominator = denominator.mul_add(square, TANH_FRACTION[1][power]);
    }
    x * numerator / denominator
}

#[inline(always)]
fn sigmoid<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    tanh(simd, x * 0.5) * 0.5 + 0.5
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gates_tanh_is_as_precise_as_it_says() {
        for x in (-12_000..12_000).map(|x| x as f32 / 1000.0).chain([1e30, -1e30]) {
            let found = dispatch!(Level::new(), simd => first_lane_of_tanh(simd, x));
            assert!((f64::from(found) - f64::from(x).tanh()).abs() < 4e-7, "{x}: {found}");
        }
        assert!(dispatch!(Level::new(), simd => first_lane_of_tanh(simd, f32::NAN)).is_nan());
    }

    fn first_lane_of_tanh<S: Simd>(simd: S, x: f32) -> f32 {
        tanh(simd, S::f32s::splat(simd, x)).as_slice()[0]
    }
}
