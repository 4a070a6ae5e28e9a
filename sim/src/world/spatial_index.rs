//! Finds which items on the plane are near a vehicle, in a time that hardly grows with their number.

use fearless_simd::prelude::*;
use smallvec::SmallVec;
use static_aabb2d_index::{StaticAABB2DIndex, StaticAABB2DIndexBuilder};

use crate::lanes::{LANES, Lanes, Row, set_lane};

/// Up to this many, testing them all is quicker than an index.
const MAX_SCANNED: usize = 64;
/// A lane with fewer near items than others gets dummies that are this far to the east, with every other number 1.
const FAR: f64 = 1e12;

/// Room for what `near` finds. The usual few fit on the stack, because allocating aligned memory is slow.
pub type NearItems<const N: usize> = SmallVec<[[Row; N]; 16]>;

/// An item is N numbers. The first three are x, y and the radius of a circle that holds it.
pub enum SpatialIndex<const N: usize> {
    /// The same in every episode.
    Fixed { items: Vec<[f64; N]>, index: StaticAABB2DIndex<f64> },
    /// Each lane's own, in N rows each. Many are kept sorted, by strips from south to north and then by x.
    Drawn { count: usize, largest_radius: f64, strip_width: f64 },
}

/// The places within `reach` of a point, and no more than `behind` from it against the direction `ahead`.
#[derive(Clone, Copy)]
pub struct SearchArea<S: Simd> {
    pub centre: [Lanes<S>; 2],
    pub reach: Lanes<S>,
    /// The vehicle's forward axis seen from above, which is shorter than 1 when it pitches.
    pub ahead: [Lanes<S>; 2],
    pub behind: Lanes<S>,
}

impl<const N: usize> SpatialIndex<N> {
    pub fn fixed(items: Vec<[f64; N]>) -> Self {
        let mut index = StaticAABB2DIndexBuilder::new(items.len());
        for item in &items {
            index.add(item[0] - item[2], item[1] - item[2], item[0] + item[2], item[1] + item[2]);
        }
        Self::Fixed { items, index: index.build().expect("every item was added, and is finite") }
    }

    pub fn drawn(count: usize, largest_radius: f64, usual_reach: f64) -> Self {
        Self::Drawn { count, largest_radius, strip_width: 2.0 * (usual_reach + largest_radius) }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        match self {
            Self::Fixed { items, .. } => items.len(),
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
            Self::Fixed { items, index } => {
                let around = |item: &[f64; N]| {
                    index.query_iter(item[0] - reach, item[1] - reach, item[0] + reach, item[1] + reach).count()
                };
                items.iter().step_by(items.len() / 64 + 1).map(around).max().unwrap_or(0)
            }
        }
    }

    /// Gives one lane of a drawn index its items.
    pub fn place(&self, rows: &mut [Row], lane: usize, items: &mut [[f64; N]]) {
        if let &Self::Drawn { count, strip_width, .. } = self {
            if count > MAX_SCANNED {
                items.sort_unstable_by(|a, b| {
                    strip_of(a[1], strip_width).cmp(&strip_of(b[1], strip_width)).then(a[0].total_cmp(&b[0]))
                });
            }
            set_lane(rows, lane, items.as_flattened().iter().copied());
        }
    }

    #[inline(always)]
    pub fn get(&self, rows: &[Row], lane: usize, index: usize) -> [f64; N] {
        match self {
            Self::Fixed { items, .. } => items[index],
            Self::Drawn { .. } => rows.as_chunks::<N>().0[index].each_ref().map(|row| row.0[lane]),
        }
    }

    pub fn all<'a>(&'a self, rows: &'a [Row], lane: usize) -> impl Iterator<Item = [f64; N]> + 'a {
        (0..self.count()).map(move |index| self.get(rows, lane, index))
    }

    /// The circle around the item that each lane has at `index`.
    #[inline(always)]
    pub fn circle<S: Simd>(&self, simd: S, rows: &[Row], index: usize) -> [Lanes<S>; 3] {
        match self {
            Self::Fixed { items, .. } => {
                let item = &items[index];
                [Lanes::splat(simd, item[0]), Lanes::splat(simd, item[1]), Lanes::splat(simd, item[2])]
            }
            Self::Drawn { .. } => {
                [rows[N * index].load(simd), rows[N * index + 1].load(simd), rows[N * index + 2].load(simd)]
            }
        }
    }

    /// Each lane's items that may touch its search area, in no order.
    #[inline(always)]
    pub fn near<'a, S: Simd>(&self, rows: &[Row], area: SearchArea<S>, room: &'a mut NearItems<N>) -> &'a [[Row; N]] {
        let SearchArea { centre, reach, ahead, behind } = area;
        let mut lists = LaneLists { items: room, lengths: [0; LANES] };
        if self.count() > MAX_SCANNED {
            let [xs, ys, reaches, easts, norths, behinds] =
                [centre[0], centre[1], reach, ahead[0], ahead[1], behind].map(Lanes::to_array);
            for lane in 0..LANES {
                self.visit_square(rows, lane, [xs[lane], ys[lane]], reaches[lane], |item| {
                    let east = item[0] - xs[lane];
                    let north = item[1] - ys[lane];
                    let is_ahead = east * easts[lane] + north * norths[lane] + item[2] + behinds[lane] >= 0.0;
                    if is_ahead && east * east + north * north <= (reaches[lane] + item[2]).powi(2) {
                        lists.push(lane, item);
                    }
                });
            }
            return lists.items;
        }
        for index in 0..self.count() {
            let [x, y, radius] = self.circle(reach.simd, rows, index);
            let east = x - centre[0];
            let north = y - centre[1];
            let is_ahead = (east * ahead[0] + north * ahead[1] + radius + behind).simd_ge(0.0);
            let mut lanes =
                (is_ahead & (east * east + north * north).simd_le((reach + radius) * (reach + radius))).to_bitmask();
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % LANES;
                lists.push(lane, self.get(rows, lane, index));
                lanes &= lanes - 1;
            }
        }
        lists.items
    }

    /// Visits at least the items that touch a square. The index must be fixed, or large enough to be sorted.
    pub fn visit_square(
        &self,
        rows: &[Row],
        lane: usize,
        [x, y]: [f64; 2],
        reach: f64,
        mut visit: impl FnMut([f64; N]),
    ) {
        match self {
            Self::Fixed { items, index } => {
                index.visit_query(x - reach, y - reach, x + reach, y + reach, &mut |found: usize| visit(items[found]));
            }
            &Self::Drawn { largest_radius, strip_width, .. } => {
                let reach = reach + largest_radius;
                let mut items = rows[..self.rows()].as_chunks::<N>().0;
                let sort_key = |item: &[Row; N]| (strip_of(item[1].0[lane], strip_width), item[0].0[lane]);
                let mut next_strip = strip_of(y - reach, strip_width);
                let last_strip = strip_of(y + reach, strip_width);
                while next_strip <= last_strip {
                    items = &items[items.partition_point(|item| sort_key(item) < (next_strip, x - reach))..];
                    for item in items.iter().take_while(|item| sort_key(item) <= (next_strip, x + reach)) {
                        visit(item.each_ref().map(|row| row.0[lane]));
                    }
                    let Some(first) = items.first() else { break };
                    next_strip = sort_key(first).0.max(next_strip + 1);
                }
            }
        }
    }
}

fn strip_of(y: f64, strip_width: f64) -> i64 {
    // Counting from far to the south lets a cast do the rounding.
    i64::from((y / strip_width + 1e9) as u32)
}

/// A list for each lane, side by side.
struct LaneLists<'a, const N: usize> {
    items: &'a mut NearItems<N>,
    lengths: [usize; LANES],
}

impl<const N: usize> LaneLists<'_, N> {
    #[inline(always)]
    fn push(&mut self, lane: usize, item: [f64; N]) {
        if self.lengths[lane] == self.items.len() {
            self.items.push(std::array::from_fn(|field| Row::splat(if field == 0 { FAR } else { 1.0 })));
        }
        set_lane(&mut self.items[self.lengths[lane]], lane, item);
        self.lengths[lane] += 1;
    }
}
