//! How a flight in six degrees of freedom starts, and how it looks in the world's frame.

use fearless_simd::{Level, prelude::*};
use nalgebra::{Quaternion, UnitQuaternion, Vector3};

use super::description::{Actuator, ActuatorKind};
use super::flight::Flight;
use super::population::Population;
use super::spatial::{SpatialModel, rotation};
use crate::Error;
use crate::config::Keys;
use crate::lanes::{Row, dispatch};
use crate::layout::Layout;
use crate::pose::Pose;
use crate::random::EpisodeKey;
use crate::scene::{self, Polyline, Purpose, Scene, View};
use crate::world::water::Exposure;

/// In the model's own frame.
pub struct SpatialStart {
    /// North, east and down.
    pub position: [f64; 3],
    /// Roll, pitch and yaw, as ZYX Euler angles.
    pub attitude: [f64; 3],
    /// u, v, w, p, q and r.
    pub velocities: [f64; 6],
    /// The command at which each actuator has settled, from -1 to 1.
    pub commands: Vec<f64>,
}

impl Flight<SpatialModel, 13> {
    /// The axes that are not `free` keep a velocity of zero, as under a perfect autopilot or in a test rig.
    pub fn new(
        keys: &mut Keys,
        layout: &mut Layout,
        population: Population,
        free: [bool; 6],
        exposure: Exposure,
        step_seconds: f64,
    ) -> Result<Self, Error> {
        let model = SpatialModel::new(&population, free);
        Self::with_model(keys, layout, model, population, exposure, step_seconds)
    }

    /// The commands that leave a cruising vehicle as it is.
    pub fn cruise_commands(&self) -> Vec<f64> {
        self.actuators.iter().map(|actuator| actuator.cruise_command()).collect()
    }

    /// Begins an episode after `draw_vehicle`.
    pub fn start(&self, block: &mut [Row], lane: usize, key: EpisodeKey, start: SpatialStart) {
        let [north, east, down] = start.position;
        let [roll, pitch, yaw] = start.attitude;
        let attitude = UnitQuaternion::from_euler_angles(roll, pitch, yaw);
        let [u, v, w, p, q, r] = std::array::from_fn(|i| if self.model.free[i] { start.velocities[i] } else { 0.0 });
        let motion = [north, east, down, attitude.w, attitude.i, attitude.j, attitude.k, u, v, w, p, q, r];
        let mut commands = start.commands;
        for (command, servo) in commands.iter_mut().zip(self.servos(block)) {
            *command *= servo.command_unit.0[lane];
        }
        self.launch(block, lane, key, motion, [east, north, -down], &commands);
    }

    #[inline(always)]
    pub fn pose<S: Simd>(&self, simd: S, block: &[Row]) -> Pose<S> {
        let [x_north, x_east, depth, a, b, c, d, u, v, w, p, q, r] = self.motion(simd, block);
        let [north, east, down] = rotation([a, b, c, d]);
        Pose {
            position: [x_east, x_north, -depth],
            axes: [[east[0], north[0], -down[0]], [-east[1], -north[1], down[1]], [-east[2], -north[2], down[2]]],
            velocity: [u, -v, -w],
            rates: [p, q, -r],
        }
    }

    /// A line from each thruster along its force, which at full thrust is as long as the vehicle.
    fn thrust_lines(&self, block: &[Row], lane: usize, shown: &[scene::Actuator]) -> Vec<Polyline> {
        let motion = dispatch!(Level::new(), simd => self.motion(simd, block).map(|lanes| lanes[lane]));
        let [north, east, down, a, b, c, d, ..] = motion;
        let attitude = UnitQuaternion::new_unchecked(Quaternion::new(a, b, c, d));
        let in_world = |in_body: Vector3<f64>| {
            let offset = attitude * in_body;
            [east + offset.y, north + offset.x, -down - offset.z]
        };
        let line = |(actuator, shown): (&Actuator, &scene::Actuator)| {
            let ActuatorKind::Thruster { position, direction, .. } = actuator.kind else { return None };
            let length = self.vehicle().body.length * shown.actual / shown.limit.max(f64::MIN_POSITIVE);
            let points = vec![in_world(position), in_world(position + direction * length)];
            Some(Polyline { label: String::new(), purpose: Some(Purpose::Force), points })
        };
        self.actuators.iter().zip(shown).filter_map(line).collect()
    }

    pub fn scene(&self, block: &[Row], lane: usize) -> Scene {
        // Adding zero turns -0 into 0.
        let [position, attitude, velocity, rates] = dispatch!(Level::new(), simd => {
            let pose = self.pose(simd, block);
            [pose.position, pose.attitude(), pose.velocity, pose.rates].map(|vector| vector.map(|lanes| lanes[lane] + 0.0))
        });
        let actuators = self.actuators_in_scene(block, lane);
        Scene {
            view: View::Top,
            position,
            attitude,
            velocity,
            rates,
            vehicle_length: self.vehicle().body.length,
            polylines: self.thrust_lines(block, lane, &actuators),
            actuators,
            water_velocity: self.water.lane_velocity(block, lane),
            ..Scene::default()
        }
    }
}
