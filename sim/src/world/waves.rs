//! Linear theory for one regular wave, in deep water or over a level floor.

use fearless_simd::{Level, prelude::*};

use crate::GRAVITY;
use crate::lanes::{Lanes, Row, dispatch, exp};

pub fn deep_wavenumber(frequency: f64) -> f64 {
    frequency * frequency / GRAVITY
}

/// Solves the dispersion relation, k tanh(k depth) = `deep`, where that is the wavenumber in deep water.
#[inline(never)]
pub fn wavenumber_over_floor(level: Level, deep: Row, depth: Row) -> Row {
    dispatch!(level, simd => {
        let target = deep.load(simd) * depth;
        // Eckart's approximation is within 5%, and each step of Newton's method squares the error.
        let mut kh = target / tanh(target).sqrt();
        for _ in 0..3 {
            let slope = tanh(kh);
            kh -= (kh * slope - target) / (slope + kh * (1.0 - slope * slope));
        }
        Row::of(kh / depth.load(simd))
    })
}

/// For arguments that are not negative.
#[inline(always)]
fn tanh<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let decay = exp(x * -2.0);
    (1.0 - decay) / (1.0 + decay)
}

/// The horizontal and vertical radii of the water's orbit at the height `z`, as fractions of the wave's amplitude.
/// Over a floor they are cosh(k (z + depth)) and sinh(k (z + depth)), each divided by sinh(k depth).
#[inline(always)]
pub fn orbit<S: Simd>(k: Lanes<S>, z: Lanes<S>, depth: Option<&Row>) -> [Lanes<S>; 2] {
    let Some(depth) = depth else { return [exp(k * z); 2] };
    let depth = depth.load(k.simd);
    let z = z.max(-depth);
    let direct = exp(k * z);
    let reflected = exp(-k * (z + depth * 2.0));
    let scale = (1.0 - exp(k * depth * -2.0)).recip();
    [(direct + reflected) * scale, (direct - reflected) * scale]
}
