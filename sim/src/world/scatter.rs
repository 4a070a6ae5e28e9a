//! Things spread over the plane, and which of them are near a vehicle, in a time that hardly grows with their number.

use fearless_simd::prelude::*;
use static_aabb2d_index::{StaticAABB2DIndex, StaticAABB2DIndexBuilder};

use crate::lanes::{LANES, Lanes, Row, set_lane};

/// Up to this many, testing them all is quicker than an index.
const SCANNED: usize = 64;
/// A spare place in a list holds a thing this far to the east, with every other number 1.
const FAR: f64 = 1e12;

/// A thing is N numbers. The first three are x, y and the radius of a circle that holds it.
pub enum Scatter<const N: usize> {
    /// The same in every episode.
    Fixed { things: Vec<[f64; N]>, index: StaticAABB2DIndex<f64> },
    /// Each lane's own, in N rows each. Many are kept sorted, by strips from south to north and then by x.
    Drawn { count: usize, largest_radius: f64, strip: f64 },
}

/// The places within `reach` of a point, and no more than `behind` from it against the direction `ahead`.
#[derive(Clone, Copy)]
pub struct Neighbourhood<S: Simd> {
    pub centre: [Lanes<S>; 2],
    pub reach: Lanes<S>,
    /// No longer than 1.
    pub ahead: [Lanes<S>; 2],
    pub behind: Lanes<S>,
}

impl<const N: usize> Scatter<N> {
    pub fn fixed(things: Vec<[f64; N]>) -> Self {
        let mut index = StaticAABB2DIndexBuilder::new(things.len());
        for thing in &things {
            index.add(thing[0] - thing[2], thing[1] - thing[2], thing[0] + thing[2], thing[1] + thing[2]);
        }
        Self::Fixed { things, index: index.build().expect("every thing was added, and is finite") }
    }

    pub fn drawn(count: usize, largest_radius: f64, usual_reach: f64) -> Self {
        Self::Drawn { count, largest_radius, strip: 2.0 * (usual_reach + largest_radius) }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        match self {
            Self::Fixed { things, .. } => things.len(),
            Self::Drawn { count, .. } => *count,
        }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        if let Self::Drawn { count, .. } = self { N * count } else { 0 }
    }

    /// A bound on how many are within `reach` of any one point. Drawn ones have centres at least `spacing` apart.
    pub fn most_near(&self, reach: f64, spacing: f64) -> usize {
        match self {
            Self::Drawn { count, largest_radius, .. } => {
                (*count).min((2.0 * (reach + largest_radius) / spacing + 1.0).powi(2) as usize)
            }
            // A sample is enough for an estimate of work.
            Self::Fixed { things, index } => {
                let around =
                    |t: &[f64; N]| index.query_iter(t[0] - reach, t[1] - reach, t[0] + reach, t[1] + reach).count();
                things.iter().step_by(things.len() / 64 + 1).map(around).max().unwrap_or(0)
            }
        }
    }

    /// Gives one lane of a drawn scatter its things.
    pub fn place(&self, rows: &mut [Row], lane: usize, things: &mut [[f64; N]]) {
        if let &Self::Drawn { count, strip, .. } = self {
            if count > SCANNED {
                things.sort_unstable_by(|a, b| {
                    strip_of(a[1], strip).cmp(&strip_of(b[1], strip)).then(a[0].total_cmp(&b[0]))
                });
            }
            set_lane(rows, lane, things.as_flattened().iter().copied());
        }
    }

    #[inline(always)]
    pub fn get(&self, rows: &[Row], lane: usize, index: usize) -> [f64; N] {
        match self {
            Self::Fixed { things, .. } => things[index],
            Self::Drawn { .. } => rows.as_chunks::<N>().0[index].each_ref().map(|row| row.0[lane]),
        }
    }

    pub fn all<'a>(&'a self, rows: &'a [Row], lane: usize) -> impl Iterator<Item = [f64; N]> + 'a {
        (0..self.count()).map(move |index| self.get(rows, lane, index))
    }

    /// The circle around the thing that each lane has at `index`.
    #[inline(always)]
    pub fn circle<S: Simd>(&self, simd: S, rows: &[Row], index: usize) -> [Lanes<S>; 3] {
        match self {
            Self::Fixed { things, .. } => {
                let thing = &things[index];
                [Lanes::splat(simd, thing[0]), Lanes::splat(simd, thing[1]), Lanes::splat(simd, thing[2])]
            }
            Self::Drawn { .. } => {
                [rows[N * index].load(simd), rows[N * index + 1].load(simd), rows[N * index + 2].load(simd)]
            }
        }
    }

    /// Each lane's things that may touch its neighbourhood, in no order.
    #[inline(always)]
    pub fn near<S: Simd>(&self, rows: &[Row], around: Neighbourhood<S>) -> Vec<[Row; N]> {
        let Neighbourhood { centre, reach, ahead, behind } = around;
        let mut lists = Lists { places: Vec::with_capacity(self.count().min(16)), lengths: [0; LANES] };
        if self.count() > SCANNED {
            let [xs, ys, reaches, easts, norths, behinds] =
                [centre[0], centre[1], reach, ahead[0], ahead[1], behind].map(Lanes::to_array);
            for lane in 0..LANES {
                self.visit_square(rows, lane, [xs[lane], ys[lane]], reaches[lane], |thing| {
                    let (east, north) = (thing[0] - xs[lane], thing[1] - ys[lane]);
                    let is_ahead = east * easts[lane] + north * norths[lane] + thing[2] + behinds[lane] >= 0.0;
                    if is_ahead && east * east + north * north <= (reaches[lane] + thing[2]).powi(2) {
                        lists.push(lane, thing);
                    }
                });
            }
            return lists.places;
        }
        for index in 0..self.count() {
            let [x, y, radius] = self.circle(reach.simd, rows, index);
            let (east, north) = (x - centre[0], y - centre[1]);
            let is_ahead = (east * ahead[0] + north * ahead[1] + radius + behind).simd_ge(0.0);
            let mut lanes =
                (is_ahead & (east * east + north * north).simd_le((reach + radius) * (reach + radius))).to_bitmask();
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % LANES;
                lists.push(lane, self.get(rows, lane, index));
                lanes &= lanes - 1;
            }
        }
        lists.places
    }

    /// Visits at least the things that touch a square. The scatter must be fixed, or large enough to be sorted.
    pub fn visit_square(
        &self,
        rows: &[Row],
        lane: usize,
        [x, y]: [f64; 2],
        reach: f64,
        mut visit: impl FnMut([f64; N]),
    ) {
        match self {
            Self::Fixed { things, index } => {
                index.visit_query(x - reach, y - reach, x + reach, y + reach, &mut |found: usize| visit(things[found]));
            }
            &Self::Drawn { largest_radius, strip, .. } => {
                let (reach, mut things) = (reach + largest_radius, rows[..self.rows()].as_chunks::<N>().0);
                let place = |thing: &[Row; N]| (strip_of(thing[1].0[lane], strip), thing[0].0[lane]);
                let (mut next_strip, last_strip) = (strip_of(y - reach, strip), strip_of(y + reach, strip));
                while next_strip <= last_strip {
                    things = &things[things.partition_point(|thing| place(thing) < (next_strip, x - reach))..];
                    for thing in things.iter().take_while(|thing| place(thing) <= (next_strip, x + reach)) {
                        visit(thing.each_ref().map(|row| row.0[lane]));
                    }
                    let Some(first) = things.first() else { break };
                    next_strip = place(first).0.max(next_strip + 1);
                }
            }
        }
    }
}

fn strip_of(y: f64, strip: f64) -> i64 {
    // Counting from far to the south lets a cast do the rounding.
    i64::from((y / strip + 1e9) as u32)
}

/// A list for each lane, side by side.
struct Lists<const N: usize> {
    places: Vec<[Row; N]>,
    lengths: [usize; LANES],
}

impl<const N: usize> Lists<N> {
    #[inline(always)]
    fn push(&mut self, lane: usize, thing: [f64; N]) {
        if self.lengths[lane] == self.places.len() {
            self.places.push(std::array::from_fn(|field| Row::splat(if field == 0 { FAR } else { 1.0 })));
        }
        set_lane(&mut self.places[self.lengths[lane]], lane, thing);
        self.lengths[lane] += 1;
    }
}
