//! The operators and functions of an expression, on eight lanes. They treat infinities and NaN as NumPy does.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Mask, Row, exp, ln, sin_cos, splat, wrap};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Negate,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Abs,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,
    Wrap,
    Min,
    Max,
    Clip,
    Where,
}

/// Each one's name, and how many arguments it takes.
pub const FUNCTIONS: [(&str, Operation, usize); 12] = [
    ("abs", Operation::Abs, 1),
    ("sqrt", Operation::Sqrt, 1),
    ("exp", Operation::Exp, 1),
    ("log", Operation::Log, 1),
    ("sin", Operation::Sin, 1),
    ("cos", Operation::Cos, 1),
    ("tanh", Operation::Tanh, 1),
    ("wrap", Operation::Wrap, 1),
    ("min", Operation::Min, 2),
    ("max", Operation::Max, 2),
    ("clip", Operation::Clip, 3),
    ("where", Operation::Where, 3),
];

/// The lanes' own `exp` holds up to this size of argument, and their `sin_cos` keeps ten digits up to the second.
const LARGEST_EXPONENT: f64 = 700.0;
const LARGEST_ANGLE: f64 = 1e5;

impl Operation {
    /// It ignores the arguments that it does not take. Few take the third, which is therefore loaded only on demand.
    #[inline(always)]
    pub fn apply<S: Simd>(self, [a, b]: [Lanes<S>; 2], third: impl Fn() -> Row) -> Lanes<S> {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Negate => -a,
            Self::Less => flag(a.simd, a.simd_lt(b)),
            Self::AtMost => flag(a.simd, a.simd_le(b)),
            Self::Greater => flag(a.simd, a.simd_gt(b)),
            Self::AtLeast => flag(a.simd, a.simd_ge(b)),
            Self::Equal => flag(a.simd, a.simd_eq(b)),
            Self::Unequal => flag(a.simd, !a.simd_eq(b)),
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::Wrap => wrap(a),
            Self::Min => min(a, b),
            Self::Max => max(a, b),
            Self::Clip => min(max(a, b), third().load(a.simd)),
            Self::Where => a.simd_eq(0.0).select(third().load(a.simd), b),
            Self::Exp => mended(exp(a), a.abs().simd_le(LARGEST_EXPONENT), [a, b], |a, _| a.exp()),
            Self::Log => mended(ln(a), has_logarithm(a), [a, b], |a, _| a.ln()),
            Self::Sin => mended(sin_cos(a).0, a.abs().simd_le(LARGEST_ANGLE), [a, b], |a, _| a.sin()),
            Self::Cos => mended(sin_cos(a).1, a.abs().simd_le(LARGEST_ANGLE), [a, b], |a, _| a.cos()),
            Self::Tanh => {
                let decay = exp(a.abs() * -2.0);
                mended(((1.0 - decay) / (1.0 + decay)).copysign(a), a.simd_eq(a), [a, b], |a, _| a)
            }
            Self::Power => {
                let exponent = ln(a) * b;
                mended(exp(exponent), has_logarithm(a) & exponent.abs().simd_le(LARGEST_EXPONENT), [a, b], f64::powf)
            }
        }
    }
}

#[inline(always)]
fn flag<S: Simd>(simd: S, is_true: Mask<S>) -> Lanes<S> {
    is_true.select(splat(simd, 1.0), splat(simd, 0.0))
}

/// Unlike the processor's own, these two never hide a NaN.
#[inline(always)]
fn min<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
    (a.simd_le(b) | !a.simd_eq(a)).select(a, b)
}

#[inline(always)]
fn max<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
    (a.simd_ge(b) | !a.simd_eq(a)).select(a, b)
}

#[inline(always)]
fn has_logarithm<S: Simd>(x: Lanes<S>) -> Mask<S> {
    x.simd_ge(f64::MIN_POSITIVE) & x.simd_le(1e308)
}

/// The `quick` result in the lanes where it `holds`, and the standard library's in the others.
#[inline(always)]
fn mended<S: Simd>(quick: Lanes<S>, holds: Mask<S>, [a, b]: [Lanes<S>; 2], exact: fn(f64, f64) -> f64) -> Lanes<S> {
    if holds.all_true() {
        return quick;
    }
    holds.select(quick, in_each_lane(Row::of(a), Row::of(b), exact).load(quick.simd))
}

#[inline(never)]
fn in_each_lane(a: Row, b: Row, function: fn(f64, f64) -> f64) -> Row {
    Row(std::array::from_fn(|lane| function(a.0[lane], b.0[lane])))
}
