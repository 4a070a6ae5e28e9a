//! Where the vehicle should be at each moment of an episode.

use std::f64::consts::FRAC_PI_2;

use fearless_simd::{Level, prelude::*};
use serde::{Deserialize, Serialize};

use super::placement::{PlacementRows, from_euler_angles};
use super::shapes::{self, ShapeConfig, Shapes};
use super::timetable::Timetable;
use crate::Error;
use crate::config::{Drawn, Keys};
use crate::files::waypoints::{Given, read_trajectory};
use crate::lanes::{LANES, Lanes, Row, dispatch, load, set_lane};
use crate::layout::{Layout, Span};
use crate::random::Rng;
use crate::world::MAX_DEPTH;

/// In metres a second, for scaling observations where the speed is not a setting.
const USUAL_SPEED: f64 = 0.3;

#[derive(Serialize, Deserialize)]
pub struct StationConfig {
    target_depth: Drawn,
    target_roll_deg: Drawn,
    target_pitch_deg: Drawn,
    target_heading_deg: Drawn,
}

#[derive(Serialize, Deserialize)]
struct TimetableConfig {
    trajectory_start_seconds: Drawn,
}

enum Source {
    /// Its rows are the pose.
    Station(StationConfig, Span),
    Shapes(Shapes),
    /// Its row is the table's time at the episode's start.
    Timetable(Timetable, Drawn, Span),
}

pub struct Reference {
    source: Source,
    level: Level,
}

impl Reference {
    pub fn station(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let config = keys.read(StationConfig {
            target_depth: Drawn::Fixed(5.0),
            target_roll_deg: Drawn::Fixed(0.0),
            target_pitch_deg: Drawn::Fixed(0.0),
            target_heading_deg: Drawn::Between([-180.0, 180.0]),
        })?;
        config.target_depth.check("target_depth", 0.0..=MAX_DEPTH)?;
        config.target_roll_deg.check("target_roll_deg", -180.0..=180.0)?;
        config.target_pitch_deg.check("target_pitch_deg", -90.0..=90.0)?;
        config.target_heading_deg.check("target_heading_deg", -360.0..=360.0)?;
        let rows = layout.list("target", ["north", "east", "down", "roll", "pitch", "yaw"]);
        Ok(Self { source: Source::Station(config, rows), level: Level::new() })
    }

    /// The keys of shapes and of tables are both read, so that one recipe can fly either.
    pub fn trajectory(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let given = read_trajectory(keys, &shapes::NAMES)?;
        let shape_config = ShapeConfig::read(keys)?;
        let start =
            keys.read(TimetableConfig { trajectory_start_seconds: Drawn::Fixed(0.0) })?.trajectory_start_seconds;
        let source = match given {
            Given::Shape(name) => {
                start.check("trajectory_start_seconds", 0.0..=0.0)?;
                Source::Shapes(Shapes::new(shape_config, layout, name)?)
            }
            Given::Points(rows) => {
                let table = Timetable::new(rows);
                start.check("trajectory_start_seconds", 0.0..=table.duration())?;
                Source::Timetable(table, start, layout.section("trajectory.start_seconds", 1))
            }
        };
        Ok(Self { source, level: Level::new() })
    }

    #[inline(always)]
    pub fn moves(&self) -> bool {
        !matches!(self.source, Source::Station(..))
    }

    /// The most seconds that an episode can have of a user's trajectory.
    pub fn duration(&self) -> Option<f64> {
        let Source::Timetable(table, start, _) = &self.source else { return None };
        Some(table.duration() - start.interval()[0])
    }

    pub fn usual_speed(&self) -> f64 {
        if let Source::Shapes(shapes) = &self.source { shapes.top_speed() } else { USUAL_SPEED }
    }

    pub fn draw(&self, block: &mut [Row], lane: usize, rng: &mut Rng) {
        match &self.source {
            Source::Station(config, rows) => {
                let depth = config.target_depth.draw(rng);
                let angles = [config.target_roll_deg, config.target_pitch_deg, config.target_heading_deg];
                let [roll, pitch, heading] = angles.map(|angle| angle.draw(rng).to_radians());
                set_lane(&mut block[*rows], lane, [0.0, 0.0, depth, roll, pitch, FRAC_PI_2 - heading]);
            }
            Source::Shapes(shapes) => shapes.draw(block, lane, rng),
            Source::Timetable(_, start, row) => set_lane(&mut block[*row], lane, [start.draw(rng)]),
        }
    }

    /// Takes the seconds since each lane's episode began.
    #[inline(never)]
    pub fn at(&self, block: &[Row], time: Row) -> PlacementRows {
        dispatch!(self.level, simd => from_euler_angles(self.coordinates(block, time.load(simd))))
    }

    /// One lane's pose as a scene has it: east, north and up, and then roll, pitch and heading.
    pub fn in_scene(&self, block: &[Row], lane: usize, time: f64) -> [[f64; 3]; 2] {
        let [north, east, down, roll, pitch, yaw] =
            dispatch!(self.level, simd => self.coordinates(block, Lanes::splat(simd, time)).map(|lanes| lanes[lane]));
        let (sin, cos) = (FRAC_PI_2 - yaw).sin_cos();
        [[east, north, -down], [roll, pitch, sin.atan2(cos)]]
    }

    /// North, east, down, roll, pitch and yaw.
    #[inline(always)]
    fn coordinates<S: Simd>(&self, block: &[Row], time: Lanes<S>) -> [Lanes<S>; 6] {
        match &self.source {
            Source::Station(_, rows) => load(time.simd, block[*rows].first_chunk().expect("it has six rows")),
            Source::Shapes(shapes) => shapes.at(block, time),
            Source::Timetable(table, _, start) => {
                let mut rows = [Row::default(); 6];
                for lane in 0..LANES {
                    set_lane(&mut rows, lane, table.at(block[*start][0].0[lane] + time[lane]));
                }
                load(time.simd, &rows)
            }
        }
    }
}
