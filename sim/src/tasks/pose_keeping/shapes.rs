//! The built-in trajectories. Each is a sum of sine waves in every coordinate, so one formula serves them all.

use std::f64::consts::{PI, SQRT_2, TAU};

use fearless_simd::prelude::*;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Drawn, Keys, invalid, within};
use crate::lanes::{Lanes, Row, atan2, load, set_lane, sin_cos, splat};
use crate::layout::{Layout, Slot, named_rows};
use crate::random::{Rng, uniform};
use crate::world::MAX_DEPTH;

/// The first draws one of the others for each episode.
pub const NAMES: [&str; 5] = ["any", "random", "circle", "helix", "lemniscate"];
const HARMONICS: usize = 3;
/// A random trajectory draws one frequency from each of these, as a multiple of the speed over the radius.
const RANDOM_BANDS: [[f64; 2]; HARMONICS] = [[0.5, 1.0], [1.0, 2.0], [2.0, 3.0]];
/// Its vertical speed is this share of that along each horizontal axis, which keeps it within a radius of its depth.
const VERTICAL_SHARE: f64 = 0.5;

#[derive(Serialize, Deserialize)]
pub struct ShapeConfig {
    trajectory_depth: Drawn,
    trajectory_radius: Drawn,
    trajectory_speed: Drawn,
    trajectory_tilt_deg: f64,
    helix_descent_deg: Drawn,
}

named_rows! {
    /// The six coordinates are north, east, down, roll, pitch and yaw.
    struct Waves {
        centre: [Row; 6],
        frequencies: [Row; HARMONICS],
        cosines: [[Row; 6]; HARMONICS],
        sines: [[Row; 6]; HARMONICS],
        descent_rate: Row,
        /// 1 where the course is added to the yaw, and otherwise 0.
        faces_its_course: Row,
    }
}

pub struct Shapes {
    name: &'static str,
    config: ShapeConfig,
    waves: Slot<Waves>,
}

impl ShapeConfig {
    pub fn read(keys: &mut Keys) -> Result<Self, Error> {
        let config = keys.read(Self {
            trajectory_depth: Drawn::Fixed(5.0),
            trajectory_radius: Drawn::Between([1.0, 2.0]),
            trajectory_speed: Drawn::Between([0.15, 0.35]),
            trajectory_tilt_deg: 20.0,
            helix_descent_deg: Drawn::Between([5.0, 20.0]),
        })?;
        config.trajectory_depth.check("trajectory_depth", 0.0..=MAX_DEPTH)?;
        config.trajectory_radius.check("trajectory_radius", 0.01..=1000.0)?;
        config.trajectory_speed.check("trajectory_speed", 0.001..=10.0)?;
        within("trajectory_tilt_deg", config.trajectory_tilt_deg, 0.0..=80.0)?;
        config.helix_descent_deg.check("helix_descent_deg", 0.0..=90.0)?;
        Ok(config)
    }
}

impl Shapes {
    /// `name` is one of [`NAMES`].
    pub fn new(config: ShapeConfig, layout: &mut Layout, name: &'static str) -> Result<Self, Error> {
        let [_, widest] = config.trajectory_radius.interval();
        if matches!(name, "any" | "random") && config.trajectory_depth.interval()[0] < widest {
            let problem = format!("a random trajectory rises by up to its radius, {widest} m, and must stay submerged");
            return Err(invalid("trajectory_depth", problem));
        }
        Ok(Self { name, config, waves: layout.slot("trajectory") })
    }

    pub fn top_speed(&self) -> f64 {
        self.config.trajectory_speed.interval()[1]
    }

    pub fn draw(&self, block: &mut [Row], lane: usize, rng: &mut Rng) {
        let config = &self.config;
        let any = NAMES[rng.random_range(1..NAMES.len())];
        let name = if self.name == NAMES[0] { any } else { self.name };
        let depth = config.trajectory_depth.draw(rng);
        let radius = config.trajectory_radius.draw(rng);
        let speed = config.trajectory_speed.draw(rng);
        let descent = config.helix_descent_deg.draw(rng).to_radians();
        let bearing = uniform(rng, [-PI, PI]);
        let side = if rng.random() { 1.0 } else { -1.0 };
        let (east, north) = bearing.sin_cos();
        let along = |length: f64| [length * north, length * east];
        let across = |length: f64| [-length * side * east, length * side * north];

        self.waves.clear(block, lane);
        let waves = self.waves.get_mut(block);
        waves.centre[2].0[lane] = depth;
        waves.faces_its_course.0[lane] = f64::from(name != "random");
        match name {
            "random" => {
                waves.centre[5].0[lane] = bearing;
                self.draw_random_waves(waves, lane, rng, radius, speed);
            }
            // Gerono's figure of eight, which is fastest where it crosses itself.
            "lemniscate" => {
                let frequency = speed / (2.0 * SQRT_2 * radius);
                set_lane(&mut waves.frequencies, lane, [frequency, 2.0 * frequency]);
                set_lane(&mut waves.sines[0], lane, along(2.0 * radius));
                set_lane(&mut waves.sines[1], lane, across(radius));
            }
            _ => {
                let (downwards, level) = if name == "helix" { descent.sin_cos() } else { (0.0, 1.0) };
                waves.descent_rate.0[lane] = speed * downwards;
                waves.frequencies[0].0[lane] = speed * level / radius;
                set_lane(&mut waves.cosines[0], lane, along(radius));
                set_lane(&mut waves.sines[0], lane, across(radius));
            }
        }
    }

    /// The waves share the speed equally, so that `speed` is its root mean square.
    fn draw_random_waves(&self, waves: &mut Waves, lane: usize, rng: &mut Rng, radius: f64, speed: f64) {
        let wave_speed = speed * (2.0 / (HARMONICS as f64 * (2.0 + VERTICAL_SHARE.powi(2)))).sqrt();
        let tilt = self.config.trajectory_tilt_deg.to_radians() / HARMONICS as f64;
        for (harmonic, band) in RANDOM_BANDS.into_iter().enumerate() {
            let frequency = uniform(rng, band) * speed / radius;
            let reach = wave_speed / frequency;
            waves.frequencies[harmonic].0[lane] = frequency;
            let amplitudes = [reach, reach, VERTICAL_SHARE * reach, tilt, tilt, reach / radius];
            for (coordinate, amplitude) in amplitudes.into_iter().enumerate() {
                let (sin, cos) = uniform(rng, [0.0, TAU]).sin_cos();
                waves.cosines[harmonic][coordinate].0[lane] = amplitude * cos;
                waves.sines[harmonic][coordinate].0[lane] = amplitude * sin;
            }
        }
    }

    /// North, east, down, roll, pitch and yaw.
    #[inline(always)]
    pub fn at<S: Simd>(&self, block: &[Row], time: Lanes<S>) -> [Lanes<S>; 6] {
        let simd = time.simd;
        let waves = self.waves.get(block);
        let mut coordinates = load(simd, &waves.centre);
        let mut level_velocity = [splat(simd, 0.0); 2];
        for ((&frequency, cosines), sines) in waves.frequencies.iter().zip(&waves.cosines).zip(&waves.sines) {
            let (sin, cos) = sin_cos(time * frequency);
            for (i, coordinate) in coordinates.iter_mut().enumerate() {
                *coordinate += cos * cosines[i] + sin * sines[i];
            }
            for (i, velocity) in level_velocity.iter_mut().enumerate() {
                *velocity += (cos * sines[i] - sin * cosines[i]) * frequency;
            }
        }
        coordinates[2] += time * waves.descent_rate;
        coordinates[5] += atan2(level_velocity[1], level_velocity[0]) * waves.faces_its_course;
        coordinates
    }
}
