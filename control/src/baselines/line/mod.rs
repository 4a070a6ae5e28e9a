//! Following a line, which is a path or a dock's axis: `los` does it with fins, and `dp` with thrusters.

mod dock;
pub mod fins;
mod path;
pub mod thrusters;

use anyhow::{Context, Result};
use nalgebra::{Rotation3, Vector3};

use super::gains::Gain;
use super::pose_law::Motion;
use super::task_info::{Reading, TaskInfo};

/// How the vehicle lies to the line. Vectors are in the line's level frame: along its course, to starboard and down.
struct Standing {
    /// Turns the body's axes into that frame.
    attitude: Rotation3<f64>,
    yaw: f64,
    /// Over the ground.
    velocity: Vector3<f64>,
    /// Metres to starboard of the line, and below it.
    offset: [f64; 2],
    /// The line's angle above the horizontal.
    climb: f64,
    lead: Lead,
    /// Metres to a dock's mouth.
    to_go: Option<f64>,
}

/// What to feed forward for the bends ahead. Each is to starboard, and then up.
#[derive(Default)]
struct Lead {
    angles: [f64; 2],
    rates: [f64; 2],
}

impl Standing {
    /// As for a straight and level line, on which the vehicle lies.
    fn of(motion: &Motion, yaw: f64) -> Self {
        let attitude = Rotation3::from_euler_angles(motion.roll, motion.pitch, yaw);
        let velocity = attitude * motion.velocity.xyz();
        Self { attitude, yaw, velocity, offset: [0.0; 2], climb: 0.0, lead: Lead::default(), to_go: None }
    }

    /// Unit vectors along the line, and square to it downwards.
    fn along_and_down(&self) -> [Vector3<f64>; 2] {
        let (sin, cos) = self.climb.sin_cos();
        [Vector3::new(cos, 0.0, -sin), Vector3::new(sin, 0.0, cos)]
    }
}

/// What a task observes of its line.
#[derive(Clone)]
struct LineSensors {
    /// The offsets to starboard and down, and the yaw.
    place: [Reading; 3],
    kind: Kind,
    /// The speed by which to set one's own: the usual one on a path, and the limit at a dock.
    speed: f64,
    dt: f64,
}

#[derive(Clone)]
enum Kind {
    Path(path::Sensors),
    Dock(dock::Sensors),
}

/// Turns the readings of one episode into standings.
#[derive(Clone)]
enum Navigator {
    Path(path::Navigator),
    Dock(dock::Navigator),
}

/// Whether the task has a line to follow.
pub fn is_in(task: &TaskInfo) -> bool {
    task.reading("offset_starboard").is_ok()
}

impl LineSensors {
    fn of(task: &TaskInfo) -> Result<Self> {
        let place = task.readings(["offset_starboard", "offset_down", "yaw"]).context("it follows a path or docks")?;
        let (kind, speed) = match task.reading("to_go") {
            Ok(_) => (Kind::Dock(dock::Sensors::of(task)?), task.key("max_speed")?),
            Err(_) => (Kind::Path(path::Sensors::of(task)?), task.key("usual_speed")?),
        };
        Ok(Self { place, kind, speed, dt: task.spec.step_seconds })
    }

    fn gains(&self) -> &'static [Gain] {
        match self.kind {
            Kind::Path(_) => path::GAINS,
            Kind::Dock(_) => dock::GAINS,
        }
    }

    fn is_dock(&self) -> bool {
        matches!(self.kind, Kind::Dock(_))
    }

    /// Takes a value for each of [`Self::gains`].
    fn navigator(&self, gains: &[f64]) -> Navigator {
        match &self.kind {
            Kind::Path(sensors) => Navigator::Path(path::Navigator::new(sensors.clone(), gains)),
            Kind::Dock(sensors) => Navigator::Dock(dock::Navigator::new(*sensors, gains)),
        }
    }

    fn read(&self, navigator: &mut Navigator, observation: &[f32], motion: &Motion) -> Standing {
        let [starboard, down, yaw] = self.place.map(|reading| reading.of(observation));
        let measured = Standing { offset: [starboard, down], ..Standing::of(motion, yaw) };
        match navigator {
            Navigator::Path(navigator) => navigator.refine(measured, observation, self.dt),
            Navigator::Dock(navigator) => navigator.refine(measured, observation, motion, self.dt),
        }
    }
}

/// One step of a first-order filter.
fn low_pass(old: f64, new: f64, seconds: f64, dt: f64) -> f64 {
    old + (new - old) * dt / (seconds + dt)
}
