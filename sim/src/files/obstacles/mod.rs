//! An obstacle map.

mod plausible;
mod rows;

use serde::{Deserialize, Serialize};

use super::Source;
use crate::config::{Keys, invalid, parse_value, within_count};
use crate::{EXTENT, Error};

/// A polygon counts once for each corner.
pub const MAX_OBSTACLES: usize = 100_000;
const KEY: &str = "obstacles";

/// What a task can take.
#[derive(Clone, Copy, PartialEq)]
pub enum Shapes {
    Circles,
    /// Circles that may move, and polygons.
    Upright,
    Spheres,
}

/// Where the vehicle can be.
#[derive(Clone, Copy)]
pub struct Arena {
    /// The bounds of both x and y.
    pub sides: [f64; 2],
    /// None on a level map.
    pub floor_depth: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = r#"expected [x, y, radius], {"polygon": [[x, y], ...]}, or a table of x, y, radius and either depth or to_x, to_y and speed"#
)]
pub enum Obstacle {
    Circle([f64; 3]),
    Ball(Ball),
    Polygon { polygon: Vec<[f64; 2]> },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ball {
    pub x: f64,
    pub y: f64,
    pub radius: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_x: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_y: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speed: Option<f64>,
}

/// Every obstacle has one of the `shapes`. None asks for random maps.
pub fn read(keys: &mut Keys, shapes: Shapes, arena: Arena) -> Result<Option<Vec<Obstacle>>, Error> {
    let mut map: Vec<Obstacle> = Vec::new();
    match Source::of(keys, KEY)? {
        None => return Ok(None),
        Some(Source::Data(data)) => {
            within_count(KEY, data.as_array().map_or(0, Vec::len), 0..=MAX_OBSTACLES)?;
            for (index, obstacle) in parse_value::<Vec<Obstacle>>(KEY, data)?.into_iter().enumerate() {
                map.push(obstacle.checked(shapes).map_err(|problem| invalid(format!("{KEY}[{index}]"), problem))?);
            }
        }
        Some(Source::File(file)) => {
            for (line, obstacle) in rows::read(&file.text).map_err(|problem| file.error_at(problem))? {
                map.push(obstacle.checked(shapes).map_err(|problem| file.error(Some(line), problem))?);
            }
            plausible::check_map(&map, arena).map_err(|problem| file.error(None, problem))?;
        }
    }
    let sizes = map.iter().map(|obstacle| if let Obstacle::Polygon { polygon } = obstacle { polygon.len() } else { 1 });
    within_count(KEY, sizes.sum(), 0..=MAX_OBSTACLES)?;
    keys.resolve(KEY, &map);
    Ok(Some(map))
}

impl Obstacle {
    /// Refuses what the task cannot take, and gives the rest in its plainest form.
    fn checked(self, shapes: Shapes) -> Result<Self, String> {
        let too_far = |numbers: &[f64]| numbers.iter().any(|number| number.abs() > EXTENT);
        let ball = match self {
            Self::Circle([x, y, radius]) => Ball { x, y, radius, depth: None, to_x: None, to_y: None, speed: None },
            Self::Ball(ball) => ball,
            Self::Polygon { .. } if shapes != Shapes::Upright => {
                return Err("is a polygon, which only AuvSonarSea-v0 takes".into());
            }
            Self::Polygon { ref polygon } if polygon.len() < 3 || too_far(polygon.as_flattened()) => {
                return Err(format!("a polygon needs at least 3 corners, and no number beyond {EXTENT}"));
            }
            Self::Polygon { .. } => return Ok(self),
        };
        let Ball { x, y, radius, depth, to_x, to_y, speed } = ball;
        if radius <= 0.0 {
            return Err(format!("[{x}, {y}, {radius}] needs a positive radius"));
        }
        if too_far(&[x, y, radius]) || too_far(&[depth, to_x, to_y].map(Option::unwrap_or_default)) {
            return Err(format!("[{x}, {y}, {radius}] has a number beyond {EXTENT}: subtract a local origin"));
        }
        let is_moving = to_x.is_some() || to_y.is_some() || speed.is_some_and(|speed| speed != 0.0);
        match (shapes, depth) {
            (Shapes::Spheres, None) => Err("needs a \"depth\", because this task's obstacles are spheres".into()),
            (Shapes::Circles | Shapes::Upright, Some(_)) => {
                Err("has a \"depth\", which only AuvNavigate3d-v0 takes".into())
            }
            (Shapes::Circles | Shapes::Spheres, _) if is_moving => {
                Err("moves, which only AuvSonarSea-v0 allows".into())
            }
            _ if is_moving
                && !(to_x.is_some() && to_y.is_some() && speed.is_some_and(|speed| (0.0..=10.0).contains(&speed))) =>
            {
                Err("a moving obstacle needs \"to_x\", \"to_y\" and a \"speed\" from 0 to 10".into())
            }
            (Shapes::Spheres, Some(depth)) if depth + radius < 0.0 => {
                Err(format!("a depth of {depth} is in the air: depths are positive downwards"))
            }
            _ if is_moving || depth.is_some() => Ok(Self::Ball(ball)),
            _ => Ok(Self::Circle([x, y, radius])),
        }
    }
}
