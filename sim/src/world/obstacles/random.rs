//! Maps that are drawn anew at each reset.

use std::f64::consts::{FRAC_PI_2, TAU};

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::Map;
use super::shapes::{Circle, Sphere, Wall};
use crate::Error;
use crate::config::{Drawn, Keys, invalid, within};
use crate::files::obstacles::MAX_OBSTACLES;
use crate::random::{Rng, uniform};
use crate::world::EXTENT;
use crate::world::placement::{self, Placement};

pub const CORNERS: usize = 4;
const TRIES_FOR_A_PATROL: usize = 256;
const TRIES_FOR_A_MAP: usize = 32;
/// A config is tried on as many maps as hold this many movers.
const TRIAL_MOVERS: usize = 32;
const NO_PATROL: &str = "found no track for a moving obstacle (lower \"patrol_length\")";

#[derive(Serialize, Deserialize)]
pub struct RandomConfig {
    pub obstacle_count: usize,
    obstacle_radius: Drawn,
    obstacle_gap: f64,
}

/// The keys that only a level map has.
#[derive(Serialize, Deserialize)]
pub struct LevelConfig {
    pub polygon_count: usize,
    pub moving_count: usize,
    moving_speed: Drawn,
    pub patrol_length: f64,
}

pub fn read_keys(keys: &mut Keys, is_level: bool) -> Result<(RandomConfig, LevelConfig), Error> {
    let config = RandomConfig { obstacle_count: 4, obstacle_radius: Drawn::Between([3.0, 7.0]), obstacle_gap: 3.0 };
    let level = LevelConfig {
        polygon_count: 0,
        moving_count: 0,
        moving_speed: Drawn::Between([0.2, 0.5]),
        patrol_length: 20.0,
    };
    Ok((keys.read(config)?, if is_level { keys.read(level)? } else { level }))
}

pub struct RandomMaps {
    pub config: RandomConfig,
    pub level: LevelConfig,
    pub placement: Placement,
    pub largest_radius: f64,
    /// Of the spheres' centres, or none on a level map.
    depths: Option<[f64; 2]>,
}

impl RandomMaps {
    pub fn new(
        (config, level): (RandomConfig, LevelConfig),
        area: [f64; 2],
        depths: Option<[f64; 2]>,
        clearings: &[[f64; 3]],
    ) -> Result<Self, Error> {
        within("obstacle_count", config.obstacle_count, 0..=MAX_OBSTACLES)?;
        within("polygon_count", level.polygon_count, 0..=MAX_OBSTACLES)?;
        within("moving_count", level.moving_count, 0..=MAX_OBSTACLES)?;
        config.obstacle_radius.check("obstacle_radius", 0.001..=EXTENT)?;
        within("obstacle_gap", config.obstacle_gap, 0.0..=EXTENT)?;
        level.moving_speed.check("moving_speed", 0.0..=10.0)?;
        within("patrol_length", level.patrol_length, 0.001..=EXTENT)?;
        let count = config.obstacle_count + level.polygon_count + level.moving_count;
        let largest_radius = config.obstacle_radius.interval()[1];
        let placement = Placement::new(count, largest_radius + config.obstacle_gap / 2.0, area, clearings)?;
        let maps = Self { config, level, placement, largest_radius, depths };
        let trials = if maps.level.moving_count == 0 { 0 } else { TRIAL_MOVERS.div_ceil(count) };
        if (0..trials).any(|seed| maps.draw(&mut Rng::seed_from_u64(seed as u64), clearings).err() == Some(NO_PATROL)) {
            return Err(invalid("patrol_length", "no track of this length stays clear of both the start and the goal"));
        }
        Ok(maps)
    }

    pub fn draw(&self, rng: &mut Rng, clearings: &[[f64; 3]]) -> Result<Map, &'static str> {
        for _ in 0..TRIES_FOR_A_MAP {
            let centres = self.placement.draw(rng, clearings).ok_or(placement::JAMMED)?;
            if let Some(map) = self.shapes_at(centres, rng, clearings) {
                return Ok(map);
            }
        }
        Err(NO_PATROL)
    }

    /// None if a mover stands where it has no room for its track.
    fn shapes_at(&self, centres: Vec<[f64; 2]>, rng: &mut Rng, clearings: &[[f64; 3]]) -> Option<Map> {
        let level = &self.level;
        let mut map = Map::default();
        for (number, [x, y]) in centres.into_iter().enumerate() {
            let radius = self.config.obstacle_radius.draw(rng);
            if let Some(depths) = self.depths {
                map.spheres.push(Sphere { x, y, radius, z: -uniform(rng, depths) }.into_array());
            } else if number < level.polygon_count {
                let first = uniform(rng, [0.0, TAU]);
                let corners: [_; CORNERS] = std::array::from_fn(|corner| {
                    let angle = first + (corner as f64 + uniform(rng, [-0.3, 0.3])) * FRAC_PI_2;
                    [x + radius * angle.cos(), y + radius * angle.sin()]
                });
                map.walls.extend(Wall::around(&corners, number).map(Wall::into_array));
            } else {
                let is_moving = number < level.polygon_count + level.moving_count;
                let half = if is_moving { self.half_track([x, y], radius, rng, clearings)? } else { [0.0; 2] };
                let speed = level.moving_speed.draw(rng);
                let phase = uniform(rng, [0.0, 1.0]);
                map.circles.push(Circle::patrolling([x, y], radius, half, speed, phase).into_array());
            }
        }
        Some(map)
    }

    /// From the middle to one end of a track that stays out of the clearings.
    fn half_track(&self, middle: [f64; 2], radius: f64, rng: &mut Rng, clearings: &[[f64; 3]]) -> Option<[f64; 2]> {
        let directions = (0..TRIES_FOR_A_PATROL).map(|_| uniform(rng, [0.0, TAU]).sin_cos());
        directions.map(|(sin, cos)| [cos, sin].map(|part| part * self.level.patrol_length / 2.0)).find(|&half| {
            let circle = Circle::patrolling(middle, radius, half, 0.0, 0.0);
            clearings.iter().all(|&[x, y, room]| circle.clearance([x, y]) >= room)
        })
    }
}
