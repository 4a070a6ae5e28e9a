//! The paths that an episode can draw: a lawn-mower survey, or random waypoints. Each sets off east from the origin.

use std::f64::consts::PI;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::line::{Point, Vertex, vertices_through};
use crate::Error;
use crate::config::{Drawn, Keys, within};
use crate::random::{Rng, uniform};
use crate::tasks::transit::Transit;
use crate::world::MAX_DEPTH;

/// The first is the default, and takes either of the others.
pub const SHAPES: [&str; 3] = ["mixed", "survey", "waypoints"];
/// A survey's half circle is this many straight segments.
const SEGMENTS_IN_A_TURN: usize = 18;
/// The default sizes, in seconds at the usual speed.
const LEG_SECONDS: [f64; 2] = [20.0, 35.0];
const SPACING_SECONDS: [f64; 2] = [13.0, 20.0];
/// A vehicle that hovers takes shorter steps, and gets paths of this share of those sizes.
const HOVERING_SIZE: f64 = 0.4;

#[derive(Serialize, Deserialize)]
pub struct Shapes {
    start_depth: f64,
    leg_length: Drawn,
    leg_slope: f64,
    survey_lines: usize,
    line_spacing: Drawn,
    waypoint_count: usize,
    turn_deg: f64,
}

impl Shapes {
    pub fn new(keys: &mut Keys, transit: &Transit) -> Result<Self, Error> {
        let size = if transit.cruises() { 1.0 } else { HOVERING_SIZE };
        let travelled = |seconds: [f64; 2]| Drawn::Between(seconds.map(|seconds| seconds * size * transit.usual_speed));
        let config = keys.read(Self {
            start_depth: 20.0,
            leg_length: travelled(LEG_SECONDS),
            leg_slope: 0.15,
            survey_lines: 3,
            line_spacing: travelled(SPACING_SECONDS),
            waypoint_count: 5,
            turn_deg: 90.0,
        })?;
        within("start_depth", config.start_depth, 0.0..=MAX_DEPTH / 2.0)?;
        config.leg_length.check("leg_length", 0.1..=1e4)?;
        within("leg_slope", config.leg_slope, 0.0..=10.0)?;
        within("survey_lines", config.survey_lines, 1..=64)?;
        config.line_spacing.check("line_spacing", 0.1..=1e4)?;
        within("waypoint_count", config.waypoint_count, 1..=256)?;
        within("turn_deg", config.turn_deg, 0.0..=180.0)?;
        Ok(config)
    }

    /// No path of this shape has more.
    pub fn most_vertices(&self, shape: &str) -> usize {
        let of_survey = 2 + (self.survey_lines - 1) * (SEGMENTS_IN_A_TURN + 1);
        let of_waypoints = 1 + self.waypoint_count;
        match shape {
            "survey" => of_survey,
            "waypoints" => of_waypoints,
            _ => of_survey.max(of_waypoints),
        }
    }

    pub fn draw(&self, shape: &str, rng: &mut Rng) -> Vec<Vertex> {
        let is_survey = rng.random::<bool>() && shape == "mixed" || shape == "survey";
        let start = Point::new(0.0, 0.0, -self.start_depth);
        vertices_through(if is_survey { self.survey(start, rng) } else { self.waypoints(start, rng) })
    }

    /// Parallel lines that each have a slope of their own, joined by level half circles.
    fn survey(&self, start: Point, rng: &mut Rng) -> Vec<Point> {
        let length = self.leg_length.draw(rng);
        let radius = self.line_spacing.draw(rng) / 2.0;
        let northward = if rng.random() { 1.0 } else { -1.0 };
        let mut points = vec![start];
        for line in 0..self.survey_lines {
            let eastward = if line % 2 == 0 { 1.0 } else { -1.0 };
            let end = self.leg(points[points.len() - 1], [eastward, 0.0], length, rng);
            points.push(end);
            if line + 1 < self.survey_lines {
                points.extend((1..=SEGMENTS_IN_A_TURN).map(|segment| {
                    let (sin, cos) = (PI * segment as f64 / SEGMENTS_IN_A_TURN as f64).sin_cos();
                    end + Point::new(eastward * sin, northward * (1.0 - cos), 0.0) * radius
                }));
            }
        }
        points
    }

    /// Straight legs with sharp corners.
    fn waypoints(&self, start: Point, rng: &mut Rng) -> Vec<Point> {
        let most_turn = self.turn_deg.to_radians();
        let mut heading = 0f64;
        let mut points = vec![start];
        for leg in 0..self.waypoint_count {
            let length = self.leg_length.draw(rng);
            points.push(self.leg(points[leg], [heading.cos(), heading.sin()], length, rng));
            heading += uniform(rng, [-most_turn, most_turn]);
        }
        points
    }

    /// The end of a leg of this level length. It stays within half of the start's depth, either way.
    fn leg(&self, from: Point, [east, north]: [f64; 2], length: f64, rng: &mut Rng) -> Point {
        let Self { start_depth, leg_slope, .. } = *self;
        let lowest = (from.z - leg_slope * length).max(-1.5 * start_depth);
        let highest = (from.z + leg_slope * length).min(-0.5 * start_depth);
        Point::new(from.x + east * length, from.y + north * length, uniform(rng, [lowest, highest]))
    }
}
