//! The SIMD arithmetic, on slices.
//!
//! Each element of a product is one chain of multiply-adds in a fixed order, so its bits depend on neither its lane,
//! its tile nor the alignment of memory.

use fearless_simd::{Level, dispatch, prelude::*};

/// The lanes of the widest vector. Rows are padded to a multiple of it.
pub const PAD: usize = 16;

/// A row-major matrix whose rows start `stride` apart.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub stride: usize,
}

/// `[rows, depth] x [depth, columns]`. The right factor and the result are padded to whole vectors.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub left: Rows<'a>,
    pub right: Rows<'a>,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
}

/// What is added to a product and done to it before it is stored.
#[derive(Clone, Copy)]
pub enum Finish<'a> {
    Nothing,
    /// One bias for each row.
    Bias(&'a [f32]),
    BiasRelu(&'a [f32]),
    /// Zero wherever these activations, laid out like the result, are not positive.
    ReluGradient(&'a [f32]),
}

/// Writes the product to `out`. With `TRANSPOSED`, the left factor is stored as `[depth, rows]`.
pub fn multiply<const TRANSPOSED: bool>(
    level: Level,
    product: Product,
    finish: Finish,
    out: &mut [f32],
    stride: usize,
) {
    dispatch!(level, simd => panels::<_, TRANSPOSED>(simd, product, finish, out, stride));
}

#[inline(always)]
fn panels<S: Simd, const TRANSPOSED: bool>(simd: S, product: Product, finish: Finish, out: &mut [f32], stride: usize) {
    let lanes = S::f32s::LEN;
    let mut column = 0;
    while column + lanes < product.columns {
        panel::<S, TRANSPOSED, 2>(simd, product, finish, column, out, stride);
        column += 2 * lanes;
    }
    if column < product.columns {
        panel::<S, TRANSPOSED, 1>(simd, product, finish, column, out, stride);
    }
}

/// All rows of `VECTORS` vectors of columns, so that this part of the right factor stays in the first-level cache.
#[inline(always)]
fn panel<S: Simd, const TRANSPOSED: bool, const VECTORS: usize>(
    simd: S,
    product: Product,
    finish: Finish,
    column: usize,
    out: &mut [f32],
    stride: usize,
) {
    // Eight rows of two sums need the 32 registers of AVX-512 or Neon.
    let tall = VECTORS == 1 || S::f32s::LEN == 16 || cfg!(target_arch = "aarch64");
    let mut row = 0;
    while tall && row + 8 <= product.rows {
        tile::<S, TRANSPOSED, 8, VECTORS>(simd, product, finish, (row, column), out, stride);
        row += 8;
    }
    // Six rows fill the 16 of AVX2. Eight that are left go as two fours.
    while !tall && row + 6 <= product.rows && row + 8 != product.rows {
        tile::<S, TRANSPOSED, 6, VECTORS>(simd, product, finish, (row, column), out, stride);
        row += 6;
    }
    while row + 4 <= product.rows {
        tile::<S, TRANSPOSED, 4, VECTORS>(simd, product, finish, (row, column), out, stride);
        row += 4;
    }
    while row < product.rows {
        tile::<S, TRANSPOSED, 1, VECTORS>(simd, product, finish, (row, column), out, stride);
        row += 1;
    }
}

/// A block of the result that is summed in registers.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // Counted loops over constants are what the compiler unrolls.
fn tile<S: Simd, const TRANSPOSED: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    Product { left, right, depth, .. }: Product,
    finish: Finish,
    (row, column): (usize, usize),
    out: &mut [f32],
    stride: usize,
) {
    let lanes = S::f32s::LEN;
    let zero = S::f32s::splat(simd, 0.0);
    let mut sums = [[zero; VECTORS]; ROWS];
    if let Finish::Bias(biases) | Finish::BiasRelu(biases) = finish {
        let biases = &biases[row..][..ROWS];
        for r in 0..ROWS {
            sums[r] = [S::f32s::splat(simd, biases[r]); VECTORS];
        }
    }

    let mut left_rows: [&[f32]; ROWS] = [&[]; ROWS];
    if !TRANSPOSED {
        for r in 0..ROWS {
            left_rows[r] = &left.values[(row + r) * left.stride..][..depth];
        }
    }
    // Checked here, so that the loop needs no checks.
    assert!(column < right.stride && VECTORS * lanes <= right.stride - column);
    let mut right_rows = right.values.chunks_exact(right.stride);
    for k in 0..depth {
        let right_row = &right_rows.next().expect("the right factor has whole rows")[column..][..VECTORS * lanes];
        let mut vectors = [zero; VECTORS];
        for v in 0..VECTORS {
            vectors[v] = S::f32s::from_slice(simd, &right_row[v * lanes..][..lanes]);
        }
        let left_column = if TRANSPOSED { &left.values[k * left.stride + row..][..ROWS] } else { &[] };
        for r in 0..ROWS {
            let factor = S::f32s::splat(simd, if TRANSPOSED { left_column[r] } else { left_rows[r][k] });
            for v in 0..VECTORS {
                sums[r][v] = factor.mul_add(vectors[v], sums[r][v]);
            }
        }
    }

    match finish {
        Finish::Nothing | Finish::Bias(_) => {}
        Finish::BiasRelu(_) => {
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    // Unlike `max`, this passes NaN on, so that divergence shows in the output.
                    sums[r][v] = sums[r][v].simd_lt(zero).select(zero, sums[r][v]);
                }
            }
        }
        Finish::ReluGradient(activations) => {
            for r in 0..ROWS {
                let activations = &activations[(row + r) * stride + column..][..VECTORS * lanes];
                for v in 0..VECTORS {
                    let active = S::f32s::from_slice(simd, &activations[v * lanes..][..lanes]).simd_gt(zero);
                    sums[r][v] = active.select(sums[r][v], zero);
                }
            }
        }
    }
    for r in 0..ROWS {
        let out = &mut out[(row + r) * stride + column..][..VECTORS * lanes];
        for v in 0..VECTORS {
            sums[r][v].store_slice(&mut out[v * lanes..][..lanes]);
        }
    }
}

/// Writes the transpose of a `[rows, columns]` matrix to `out`. Both are padded to whole vectors.
pub fn transpose(level: Level, source: Rows, rows: usize, columns: usize, out: &mut [f32], stride: usize) {
    dispatch!(level, simd => transpose_blocks(simd, source, rows, columns, out, stride));
}

#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn transpose_blocks<S: Simd>(simd: S, source: Rows, rows: usize, columns: usize, out: &mut [f32], stride: usize) {
    let lanes = S::f32s::LEN;
    for row in (0..rows).step_by(lanes) {
        for column in (0..columns).step_by(lanes) {
            let mut block = [S::f32s::splat(simd, 0.0); PAD];
            for r in 0..lanes {
                // Rows past the end repeat the last, and land in the padding.
                let start = (row + r).min(rows - 1) * source.stride + column;
                block[r] = S::f32s::from_slice(simd, &source.values[start..][..lanes]);
            }
            // log2(lanes) perfect shuffles transpose a square.
            block = shuffle::<S>(shuffle::<S>(block));
            if lanes >= 8 {
                block = shuffle::<S>(block);
            }
            if lanes >= 16 {
                block = shuffle::<S>(block);
            }
            for c in 0..lanes {
                block[c].store_slice(&mut out[(column + c) * stride + row..][..lanes]);
            }
        }
    }
}

#[inline(always)]
fn shuffle<S: Simd>(block: [S::f32s; PAD]) -> [S::f32s; PAD] {
    let half = S::f32s::LEN / 2;
    let mut shuffled = block;
    for i in 0..half {
        (shuffled[2 * i], shuffled[2 * i + 1]) = block[i].interleave(block[i + half]);
    }
    shuffled
}

/// Sums each row of a matrix whose padding is zero.
pub fn row_sums(level: Level, source: Rows, columns: usize, out: &mut [f32]) {
    dispatch!(level, simd => sum_rows(simd, source, columns, out));
}

#[inline(always)]
fn sum_rows<S: Simd>(simd: S, source: Rows, columns: usize, out: &mut [f32]) {
    let lanes = S::f32s::LEN;
    for (row, out) in out.iter_mut().enumerate() {
        let mut sum = S::f32s::splat(simd, 0.0);
        for chunk in source.values[row * source.stride..][..columns.next_multiple_of(lanes)].chunks_exact(lanes) {
            sum += S::f32s::from_slice(simd, chunk);
        }
        *out = sum.reduce_sum();
    }
}

/// The coefficients of one Adam step, with the bias corrections folded into `rate` and `epsilon`.
#[derive(Clone, Copy)]
pub struct AdamStep {
    pub rate: f32,
    pub epsilon: f32,
    pub beta_1: f32,
    pub beta_2: f32,
}

/// Takes one Adam step, and tells whether all is still finite. `moments` holds the first moments, then the second.
pub fn adam(level: Level, step: AdamStep, parameters: &mut [f32], moments: &mut [f32], gradient: &[f32]) -> bool {
    let (first, second) = moments.split_at_mut(parameters.len());
    dispatch!(level, _ => adam_loop(step, parameters, first, second, gradient))
}

#[inline(always)]
fn adam_loop(step: AdamStep, parameters: &mut [f32], first: &mut [f32], second: &mut [f32], gradient: &[f32]) -> bool {
    // A dead unit's moments decay for ever. They are cut off before they turn subnormal, which is slow on many CPUs.
    let flush = |value: f32, least: f32| if value.abs() < least { 0.0 } else { value };
    let mut broken = 0;
    for (((parameter, first), second), &gradient) in parameters.iter_mut().zip(first).zip(second).zip(gradient) {
        let gradient = flush(gradient, 1e-16);
        *first = flush(step.beta_1 * *first + (1.0 - step.beta_1) * gradient, 1e-20);
        *second = flush(step.beta_2 * *second + (1.0 - step.beta_2) * gradient * gradient, 1e-36);
        *parameter -= step.rate * *first / (second.sqrt() + step.epsilon);
        broken |= u32::from(!(*parameter + *second).is_finite());
    }
    broken == 0
}

/// Moves `target` the share `tau` of the way to `online`. With 1 it is an exact copy.
pub fn blend(level: Level, target: &mut [f32], online: &[f32], tau: f32) {
    dispatch!(level, _ => blend_loop(target, online, tau));
}

#[inline(always)]
fn blend_loop(target: &mut [f32], online: &[f32], tau: f32) {
    for (target, online) in target.iter_mut().zip(online) {
        *target = (1.0 - tau) * *target + tau * online;
    }
}

/// Replaces each value by its tanh. The C library's, a call for each value, would be a twentieth of a DDPG update.
pub fn tanh(level: Level, values: &mut [f32]) {
    dispatch!(level, _ => tanh_loop(values));
}

#[inline(always)]
fn tanh_loop(values: &mut [f32]) {
    for value in values {
        // Lambert's continued fraction x / (1 + x^2 / (3 + x^2 / (5 + ...))). From 9.1 on, tanh rounds to 1.
        let x = f64::from(value.clamp(-9.1, 9.1));
        let mut above = 31.0;
        let mut below = 1.0;
        for term in (0..15).rev() {
            (above, below) = (f64::from(2 * term + 1) * above + x * x * below, above);
        }
        *value = (x * below / above) as f32;
    }
}

/// Replaces each value by its asinh, to a few units in the last place. The C library's would be half of PPO's time.
pub fn asinh(level: Level, values: &mut [f32]) {
    dispatch!(level, _ => asinh_loop(values));
}

#[inline(always)]
fn asinh_loop(values: &mut [f32]) {
    const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    for value in values {
        // asinh x = ln(1 + t). The limit keeps the square finite, and lets NaN through.
        let x = value.abs().clamp(0.0, 1e18);
        let t = x + x * x / (1.0 + (1.0 + x * x).sqrt());
        // 1 + t = 2^exponent m, with m between the square roots of a half and of 2.
        let bits = (1.0 + t).to_bits();
        let exponent = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS;
        let m = f32::from_bits(bits.wrapping_sub(exponent << MANTISSA_BITS));
        // A small t has digits that 1 + t has lost.
        let excess = if exponent == 0 || t.is_nan() { t } else { m - 1.0 };
        // ln m = 2 atanh s, whose series is short because s is small.
        let s = excess / (2.0 + excess);
        let series = [7.0, 5.0, 3.0, 1.0].into_iter().fold(1.0 / 9.0, |sum, odd| 1.0 / odd + s * s * sum);
        *value = (exponent as i32 as f32 * std::f32::consts::LN_2 + 2.0 * s * series).copysign(*value);
    }
}
