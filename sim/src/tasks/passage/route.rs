//! The places that a passage must reach, in order.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::config::{PassageConfig, SpatialConfig};
use crate::Error;
use crate::config::{Drawn, Keys, in_arena, interval_within, invalid, within, within_count};
use crate::random::{Rng, uniform};
use crate::world::EXTENT;

const MAX_WAYPOINTS: usize = 256;
const TRIES_FOR_A_WAYPOINT: usize = 400;

#[derive(Serialize, Deserialize)]
pub struct RouteConfig {
    /// x, y, depth. With none, the other keys draw new ones at each reset.
    waypoints: Option<Vec<[f64; 3]>>,
    waypoint_count: usize,
    leg_length: Drawn,
    leg_slope: f64,
}

pub enum Route {
    /// x, y, z.
    Fixed(Vec<[f64; 3]>),
    Random {
        config: RouteConfig,
        area: [f64; 2],
        depths: [f64; 2],
    },
}

impl Route {
    pub fn new(keys: &mut Keys, passage: &PassageConfig, spatial: &SpatialConfig) -> Result<Self, Error> {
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
            interval_within("obstacle_area", passage.obstacle_area, passage.arena[0]..=passage.arena[1])?;
            return Ok(Self::Random { config, area: passage.obstacle_area, depths: spatial.depths });
        };
        within_count("waypoints", waypoints.len(), 1..=MAX_WAYPOINTS)?;
        for (index, &[x, y, depth]) in waypoints.iter().enumerate() {
            let key = format!("waypoints[{index}]");
            in_arena(&key, [x, y], passage.arena)?;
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
            Self::Random { config, .. } => config.waypoint_count,
        }
    }

    pub fn draw(&self, rng: &mut Rng, start: [f64; 3], is_clear: impl Fn([f64; 3]) -> bool) -> Option<Vec<[f64; 3]>> {
        let (config, &[west, east], &[shallowest, deepest]) = match self {
            Self::Fixed(waypoints) => return Some(waypoints.clone()),
            Self::Random { config, area, depths } => (config, area, depths),
        };
        let next = |rng: &mut Rng, [x, y, z]: [f64; 3], attempt: usize| {
            let (length, (sin, cos)) = (config.leg_length.draw(rng), uniform(rng, [0.0, TAU]).sin_cos());
            let reachable = [z - config.leg_slope * length, z + config.leg_slope * length];
            let z = uniform(rng, reachable.map(|z| z.clamp(-deepest, -shallowest)));
            let free = [x + length * cos, y + length * sin];
            let [x, y] = free.map(|coordinate| coordinate.clamp(west, east));
            // If no leg of a full length fits in the area, a shorter one will do.
            ((free == [x, y] || attempt > TRIES_FOR_A_WAYPOINT / 2) && is_clear([x, y, z])).then_some([x, y, z])
        };
        let mut last = start;
        let waypoint = |_| {
            last = (0..TRIES_FOR_A_WAYPOINT).find_map(|attempt| next(rng, last, attempt))?;
            Some(last)
        };
        (0..config.waypoint_count).map(waypoint).collect()
    }
}
