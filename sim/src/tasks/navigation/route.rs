//! The places that a vehicle must reach, in order.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::config::{NavigationConfig, SpatialConfig};
use crate::Error;
use crate::config::{Drawn, Keys, in_arena, interval_within, invalid, within, within_count};
use crate::lanes::{LANES, Lanes, Mask, Row, Vector, load, minus, set_lane, splat};
use crate::random::{Rng, uniform};
use crate::world::EXTENT;
use crate::world::stride::Stride;

const MAX_WAYPOINTS: usize = 256;
/// After this many tries, a waypoint counts as a dead end, and the one before it is drawn again.
const TRIES_AT_A_DEAD_END: usize = 400;
/// A config is refused if its trial routes need more tries than this for the mean leg.
const MEAN_TRIES_FOR_A_LEG: usize = 500;
const TRIAL_ROUTES: usize = 16;
/// So many more that a config which passed its trial never runs out.
const MOST_TRIES_FOR_A_LEG: usize = 400 * MEAN_TRIES_FOR_A_LEG;

#[derive(Serialize, Deserialize)]
struct RouteConfig {
    /// x, y, depth. With none, the other keys draw new ones at each reset.
    waypoints: Option<Vec<[f64; 3]>>,
    waypoint_count: usize,
    leg_length: Drawn,
    leg_slope: f64,
}

pub enum Route {
    /// x, y, z.
    Fixed(Vec<[f64; 3]>),
    Random(RandomRoute),
}

pub struct RandomRoute {
    config: RouteConfig,
    area: [f64; 2],
    depths: [f64; 2],
}

impl Route {
    pub fn new(keys: &mut Keys, common: &NavigationConfig, spatial: &SpatialConfig) -> Result<Self, Error> {
        let config = RouteConfig {
            waypoints: None,
            waypoint_count: 3,
            leg_length: Drawn::Between([40.0, 60.0]),
            leg_slope: 0.15,
        };
        let config = keys.read(config)?;
        let Some(waypoints) = &config.waypoints else {
            within("waypoint_count", config.waypoint_count, 1..=MAX_WAYPOINTS)?;
            config.leg_length.check("leg_length", 0.001..=EXTENT)?;
            within("leg_slope", config.leg_slope, 0.0..=10.0)?;
            interval_within("obstacle_area", common.obstacle_area, common.arena[0]..=common.arena[1])?;
            return Ok(Self::Random(RandomRoute { config, area: common.obstacle_area, depths: spatial.depths }));
        };
        within_count("waypoints", waypoints.len(), 1..=MAX_WAYPOINTS)?;
        for (index, &[x, y, depth]) in waypoints.iter().enumerate() {
            let key = format!("waypoints[{index}]");
            in_arena(&key, [x, y], common.arena)?;
            if !(0.0..=spatial.floor_depth).contains(&depth) {
                return Err(invalid(key, format!("a depth of {depth} is not between the surface and \"floor_depth\"")));
            }
        }
        Ok(Self::Fixed(waypoints.iter().map(|&[x, y, depth]| [x, y, -depth]).collect()))
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        match self {
            Self::Fixed(waypoints) => waypoints.len(),
            Self::Random(route) => route.config.waypoint_count,
        }
    }

    /// Refuses random legs that do not fit from `start`, or so seldom that a reset might fail.
    pub fn check_fits(&self, start: [f64; 3], is_clear: impl Fn([f64; 3]) -> bool) -> Result<(), Error> {
        let Self::Random(route) = self else { return Ok(()) };
        let mut rng = Rng::seed_from_u64(0);
        let mut tries_left = TRIAL_ROUTES * self.count() * MEAN_TRIES_FOR_A_LEG;
        if (0..TRIAL_ROUTES).all(|_| route.draw(&mut rng, start, &is_clear, &mut tries_left).is_some()) {
            return Ok(());
        }
        let RandomRoute { config, area, depths } = route;
        let [shortest, longest] = config.leg_length.interval();
        let problem = format!(
            "legs of {shortest} to {longest} m from the start find no room for waypoints. These must lie in the \
             \"obstacle_area\", {area:?}, clear of any \"obstacles\", and at \"depths\" of {depths:?} within a \
             \"leg_slope\" of {}. Change one of those, or set \"waypoints\"",
            config.leg_slope
        );
        Err(invalid("leg_length", problem))
    }

    pub fn draw(
        &self,
        rng: &mut Rng,
        start: [f64; 3],
        is_clear: impl Fn([f64; 3]) -> bool,
    ) -> Result<Vec<[f64; 3]>, &'static str> {
        match self {
            Self::Fixed(waypoints) => Ok(waypoints.clone()),
            Self::Random(route) => route
                .draw(rng, start, &is_clear, &mut (self.count() * MOST_TRIES_FOR_A_LEG))
                .ok_or("found no room for waypoints from its start (change \"leg_length\" or \"leg_slope\", or set \"waypoints\")"),
        }
    }
}

impl RandomRoute {
    fn draw(
        &self,
        rng: &mut Rng,
        start: [f64; 3],
        is_clear: &impl Fn([f64; 3]) -> bool,
        tries_left: &mut usize,
    ) -> Option<Vec<[f64; 3]>> {
        let mut waypoints = Vec::with_capacity(self.config.waypoint_count);
        let mut failures = 0;
        while waypoints.len() < self.config.waypoint_count {
            *tries_left = tries_left.checked_sub(1)?;
            if let Some(waypoint) = self.leg(rng, *waypoints.last().unwrap_or(&start)).filter(|&end| is_clear(end)) {
                waypoints.push(waypoint);
                failures = 0;
            } else if failures == TRIES_AT_A_DEAD_END {
                waypoints.pop();
                failures = 0;
            } else {
                failures += 1;
            }
        }
        Some(waypoints)
    }

    /// The end of one random leg, unless it is outside the area.
    fn leg(&self, rng: &mut Rng, [x, y, z]: [f64; 3]) -> Option<[f64; 3]> {
        let length = self.config.leg_length.draw(rng);
        let (sin, cos) = uniform(rng, [0.0, TAU]).sin_cos();
        let rise = self.config.leg_slope * length;
        // From a start outside the depths, the leg is as steep as it must be to reach them.
        let heights = [z - rise, z + rise].map(|z| z.clamp(-self.depths[1], -self.depths[0]));
        let end = [x + length * cos, y + length * sin, uniform(rng, heights)];
        let is_in_area = end[..2].iter().all(|coordinate| (self.area[0]..=self.area[1]).contains(coordinate));
        is_in_area.then_some(end)
    }
}

/// x, y and z of the first waypoint that each lane has not reached, or of its last.
pub fn next_waypoints(waypoints: &[Row], reached: Row) -> [Row; 3] {
    let mut next = [Row::default(); 3];
    for lane in 0..LANES {
        let index = (reached.0[lane] as usize).min(waypoints.len() / 3 - 1);
        set_lane(&mut next, lane, waypoints[3 * index..].iter().map(|row| row.0[lane]));
    }
    next
}

/// Counts the waypoints that a stride to `position` passes in turn, from `goal` on, and cuts it short at the route's last.
#[inline(always)]
pub fn count_passed<S: Simd>(
    waypoints: &[Row],
    reached: Lanes<S>,
    mut goal: Vector<S>,
    radius: f64,
    position: Vector<S>,
    stride: &mut Stride<S>,
) -> Lanes<S> {
    let simd = reached.simd;
    let mut passed = splat(simd, 0.0);
    let mut share = passed;
    let mut is_passing = Mask::splat(simd, true);
    loop {
        let entry = stride.entry(minus(goal, position), splat(simd, radius), share);
        is_passing &= entry.simd_lt(f64::INFINITY);
        if !is_passing.any_true() {
            return passed;
        }
        share = is_passing.select(entry, share);
        passed = is_passing.select(passed + 1.0, passed);
        let is_last = is_passing & (reached + passed).simd_ge((waypoints.len() / 3) as f64);
        stride.last_share = is_last.select(share, stride.last_share);
        is_passing &= !is_last;
        goal = load(simd, &next_waypoints(waypoints, Row((reached + passed).to_array())));
    }
}
