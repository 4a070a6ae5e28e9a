//! A seabed in the vertical plane: straight pieces between points, either a user's or drawn at each reset.

use std::f64::consts::TAU;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::config::{Drawn, Keys, interval_within, within};
use crate::lanes::{LANES, Lanes, Mask, Row, load, rows_in, sin_cos, splat, split, split_mut};
use crate::random::{Rng, uniform};
use crate::{Error, files};

/// A random seabed is a sum of this many sine waves of equal slope.
const RIDGES: usize = 6;
const POINTS_IN_THE_SHORTEST_RIDGE: f64 = 8.0;
/// How far to either side of the vehicle a scene shows, and with how many points at most.
const SCENE_REACH: f64 = 400.0;
const SCENE_POINTS: usize = 2048;
/// More than any sonar spans. This bounds the memory that a state which has diverged can ask for.
const MAX_WINDOW_PIECES: f64 = 32_768.0;

/// x and z of consecutive points. A usual one fits on the stack, because allocating aligned memory is slow.
pub type Window = SmallVec<[[Row; 2]; 32]>;

#[derive(Serialize, Deserialize)]
pub struct RandomSeabed {
    seabed_depth: f64,
    seabed_slope: Drawn,
    seabed_wavelengths: [f64; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ridge {
    amplitude: Row,
    wavenumber: Row,
    phase: Row,
    /// Twice the cosine of the phase between two points.
    recurrence: Row,
}

pub enum Seabed {
    /// x and z, from west to east. It goes on level beyond both ends.
    Profile { points: Vec<[f64; 2]>, steepest_slope: f64 },
    Random {
        config: RandomSeabed,
        /// Metres between its points.
        spacing: f64,
    },
}

impl Seabed {
    pub fn new(keys: &mut Keys, hull_length: f64) -> Result<Self, Error> {
        let defaults = RandomSeabed {
            seabed_depth: 30.0,
            seabed_slope: Drawn::Between([0.1, 0.2]),
            seabed_wavelengths: [15.0, 100.0],
        };
        let config = keys.read(defaults)?;
        within("seabed_depth", config.seabed_depth, 1.0..=11_000.0)?;
        config.seabed_slope.check("seabed_slope", 0.0..=1.0)?;
        interval_within("seabed_wavelengths", config.seabed_wavelengths, 2.0..=10_000.0)?;
        Ok(match files::seabed::read(keys, hull_length)? {
            Some(points) => {
                let slopes = points.array_windows().map(|[west, east]| (east[1] - west[1]).abs() / (east[0] - west[0]));
                Self::Profile {
                    steepest_slope: slopes.fold(0.0, f64::max),
                    points: points.into_iter().map(|[x, depth]| [x, -depth]).collect(),
                }
            }
            None => Self::Random { spacing: config.seabed_wavelengths[0] / POINTS_IN_THE_SHORTEST_RIDGE, config },
        })
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        if matches!(self, Self::Random { .. }) { RIDGES * rows_in::<Ridge>() } else { 0 }
    }

    /// Where a survey begins.
    pub fn west_end(&self) -> f64 {
        if let Self::Profile { points, .. } = self { points[0][0] } else { 0.0 }
    }

    /// The depth of the shallowest point that there can be.
    pub fn least_depth(&self) -> f64 {
        match self {
            Self::Profile { points, .. } => points.iter().map(|point| -point[1]).fold(f64::MAX, f64::min),
            Self::Random { config, .. } => {
                let slope = config.seabed_slope.interval()[1];
                config.seabed_depth
                    - (0..RIDGES).map(|ridge| amplitude(slope, config.wavelength(ridge as f64 + 1.0))).sum::<f64>()
            }
        }
    }

    /// The most points that a stretch of this length holds.
    pub fn most_points(&self, length: f64) -> usize {
        3 + match self {
            Self::Random { spacing, .. } => (length / spacing) as usize,
            Self::Profile { points, .. } => {
                let from =
                    |first: usize| points[first..].partition_point(|point| point[0] <= points[first][0] + length);
                (0..points.len()).map(from).max().unwrap_or(0)
            }
        }
    }

    pub fn reset(&self, rows: &mut [Row], lane: usize, rng: &mut Rng) {
        let Self::Random { config, spacing } = self else { return };
        let slope = config.seabed_slope.draw(rng);
        for (index, ridge) in split_mut::<[Ridge; RIDGES]>(rows).0.iter_mut().enumerate() {
            let wavelength = config.wavelength(index as f64 + uniform(rng, [0.0, 1.0]));
            ridge.amplitude.0[lane] = amplitude(slope, wavelength);
            ridge.wavenumber.0[lane] = TAU / wavelength;
            ridge.phase.0[lane] = uniform(rng, [0.0, TAU]);
            ridge.recurrence.0[lane] = 2.0 * (TAU / wavelength * spacing).cos();
        }
    }

    /// Fills an empty window with points that span `west` to `east` in each lane. Lanes that need fewer have spare ones.
    #[inline(always)]
    pub fn window<S: Simd>(&self, rows: &[Row], west: Lanes<S>, east: Lanes<S>, window: &mut Window) {
        let simd = west.simd;
        match self {
            Self::Profile { points, .. } => profile_window(points, west.to_array(), east.to_array(), window),
            Self::Random { config, spacing } => {
                let first = (west / *spacing).floor();
                let pieces = ((east / *spacing).floor() - first).to_array().into_iter().fold(0.0, f64::max);
                let pieces = pieces.min(MAX_WINDOW_PIECES) as usize + 1;
                // On evenly spaced points, each value of a sine follows from the two before it.
                let ridges = split::<[Ridge; RIDGES]>(rows).0;
                let mut heights = [[splat(simd, 0.0); 2]; RIDGES];
                for (pair, ridge) in heights.iter_mut().zip(ridges) {
                    let turn = ridge.wavenumber.load(simd) * *spacing;
                    let phase = first * turn + ridge.phase.load(simd);
                    *pair = [sin_cos(phase).0 * ridge.amplitude, sin_cos(phase + turn).0 * ridge.amplitude];
                }
                for point in 0..=pieces {
                    let mut z = splat(simd, -config.seabed_depth);
                    for (pair, ridge) in heights.iter_mut().zip(ridges) {
                        z += pair[0];
                        *pair = [pair[1], pair[1] * ridge.recurrence - pair[0]];
                    }
                    window.push([Row(((first + point as f64) * *spacing).to_array()), Row(z.to_array())]);
                }
            }
        }
    }

    /// The lanes where a keel that moved in a straight line, between two points of x and z, met a peak on the way.
    /// `clearance` is its height above the seabed at the end.
    #[inline(always)]
    pub fn strikes_a_peak<S: Simd>(
        &self,
        rows: &[Row],
        from: [Lanes<S>; 2],
        to: [Lanes<S>; 2],
        clearance: Lanes<S>,
    ) -> Mask<S> {
        let steepest_slope = match self {
            Self::Profile { steepest_slope, .. } => *steepest_slope,
            Self::Random { config, .. } => config.seabed_slope.interval()[1] * (2.0 * RIDGES as f64).sqrt(),
        };
        let run = to[0] - from[0];
        let rise = to[1] - from[1];
        let is_low = clearance.simd_le(rise.abs() + run.abs() * steepest_slope);
        let mut struck = Mask::splat(run.simd, false);
        if is_low.any_true() {
            let mut window = Window::new();
            self.window(rows, from[0].min(to[0]), from[0].max(to[0]), &mut window);
            for point in &window {
                let [x, z] = load(run.simd, point);
                let share = (x - from[0]) / run;
                struck |= share.simd_ge(0.0) & share.simd_le(1.0) & z.simd_ge(from[1] + rise * share);
            }
        }
        struck & is_low
    }

    /// One lane's points from `west` to `east`, and one beyond each.
    fn stretch(&self, rows: &[Row], lane: usize, west: f64, east: f64) -> Vec<[f64; 2]> {
        match self {
            Self::Profile { points, .. } => {
                let (first, last) = span(points, west, east);
                let stride = (last - first).div_ceil(SCENE_POINTS);
                (first..last).step_by(stride).chain([last]).map(|index| padded(points, index)).collect()
            }
            Self::Random { config, spacing } => {
                let point = |index: i64| {
                    let x = index as f64 * spacing;
                    let height = |r: &Ridge| r.amplitude.0[lane] * (r.wavenumber.0[lane] * x + r.phase.0[lane]).sin();
                    [x, split::<[Ridge; RIDGES]>(rows).0.iter().map(height).sum::<f64>() - config.seabed_depth]
                };
                ((west / spacing).floor() as i64..=(east / spacing).floor() as i64 + 1).map(point).collect()
            }
        }
    }

    pub fn height(&self, rows: &[Row], lane: usize, x: f64) -> f64 {
        let points = self.stretch(rows, lane, x, x);
        let [x0, z0] = points[0];
        let [x1, z1] = points[1];
        z0 + (z1 - z0) * (x - x0) / (x1 - x0)
    }

    /// The points that a scene shows of one lane's seabed.
    pub fn around(&self, rows: &[Row], lane: usize, x: f64) -> Vec<[f64; 2]> {
        let west = x - SCENE_REACH;
        let east = x + SCENE_REACH;
        let mut points = self.stretch(rows, lane, west, east);
        let last = points.len() - 1;
        points[0] = [west, self.height(rows, lane, west)];
        points[last] = [east, self.height(rows, lane, east)];
        points
    }
}

impl RandomSeabed {
    /// Each ridge has its own equal share of the wavelengths, on a logarithmic scale.
    fn wavelength(&self, place: f64) -> f64 {
        let [shortest, longest] = self.seabed_wavelengths;
        shortest * (longest / shortest).powf(place / RIDGES as f64)
    }
}

/// One ridge's amplitude, when all together have this root-mean-square slope.
fn amplitude(slope: f64, wavelength: f64) -> f64 {
    slope * (2.0 / RIDGES as f64).sqrt() * wavelength / TAU
}

/// The profile with a far point added at each end, so that index 1 is its first.
fn padded(points: &[[f64; 2]], index: usize) -> [f64; 2] {
    const FAR: f64 = 1e16;
    match index {
        0 => [-FAR, points[0][1]],
        _ => points.get(index - 1).copied().unwrap_or([FAR, points[points.len() - 1][1]]),
    }
}

/// The padded indices of the points just outside `west` and `east`.
fn span(points: &[[f64; 2]], west: f64, east: f64) -> (usize, usize) {
    let first = points.partition_point(|point| point[0] <= west);
    (first, first + 1 + points[first..].partition_point(|point| point[0] <= east))
}

fn profile_window(points: &[[f64; 2]], west: [f64; LANES], east: [f64; LANES], window: &mut Window) {
    let spans: [_; LANES] = std::array::from_fn(|lane| span(points, west[lane], east[lane]));
    window.resize(spans.iter().map(|(first, last)| last - first + 1).max().unwrap_or(0), [Row::default(); 2]);
    for (lane, (first, last)) in spans.into_iter().enumerate() {
        for (offset, [xs, zs]) in window.iter_mut().enumerate() {
            let index = (first + offset).min(last);
            let [x, z] = padded(points, index);
            // The level ends stop just outside the window, where they cost no precision.
            let is_end = index == 0 || index > points.len();
            xs.0[lane] = if is_end { x.max(west[lane] - 1.0).min(east[lane] + 1.0) } else { x };
            zs.0[lane] = z;
        }
    }
}

/// The height of a window's seabed at `x`.
#[inline(always)]
pub fn height_in<S: Simd>(window: &[[Row; 2]], x: Lanes<S>) -> Lanes<S> {
    let mut from = load(x.simd, &window[0]);
    let mut to = load(x.simd, &window[1]);
    for pair in window[1..].windows(2) {
        let west = load(x.simd, &pair[0]);
        let east = load(x.simd, &pair[1]);
        let is_past = x.simd_ge(west[0]) & east[0].simd_gt(west[0]);
        for axis in 0..2 {
            from[axis] = is_past.select(west[axis], from[axis]);
            to[axis] = is_past.select(east[axis], to[axis]);
        }
    }
    from[1] + (to[1] - from[1]) * (x - from[0]) / (to[0] - from[0])
}

/// How far a ray from `origin` in the unit `direction` goes before it meets a window's seabed, up to `range`.
#[inline(always)]
pub fn cast<S: Simd>(window: &[[Row; 2]], origin: [Lanes<S>; 2], [cos, sin]: [Lanes<S>; 2], range: f64) -> Lanes<S> {
    let mut nearest = splat(cos.simd, range);
    let mut last_along = nearest;
    let mut last_above = nearest;
    for (index, point) in window.iter().enumerate() {
        let east = point[0].load(cos.simd) - origin[0];
        let up = point[1].load(cos.simd) - origin[1];
        let along = east * cos + up * sin;
        let above = up * cos - east * sin;
        if index > 0 {
            let distance = along + (last_along - along) * above / (above - last_above);
            let hit = (above.simd_gt(0.0) ^ last_above.simd_gt(0.0)) & distance.simd_ge(0.0);
            nearest = hit.select(nearest.min(distance), nearest);
        }
        last_along = along;
        last_above = above;
    }
    nearest
}
