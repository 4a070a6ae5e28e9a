//! `dp` on a path or before a dock: it holds a pose that moves along the line, and that waits while the vehicle is not
//! lined up.

use anyhow::Result;
use nalgebra::{Rotation3, Vector3, Vector6};

use super::{LineSensors, Navigator, Standing};
use crate::baselines::design::{ControlLaw, Design};
use crate::baselines::gains::gains;
use crate::baselines::hover_model::{HoverModel, joined};
use crate::baselines::pose_law::{self, MotionSensors, PoseLaw, SetPoint};
use crate::baselines::task_info::TaskInfo;

/// How fast it backs away from a dock at most, as a share of its speed ahead.
const BACKING_SHARE: f64 = 0.5;

gains! {
    /// The wanted speed, as a share of the usual one on a path and of the limit at a dock's mouth.
    speed_share: 0.3..1.5,
    /// It rises by this share for each metre from a dock, up to `far_speed_m_s`.
    speed_per_m: 0.1..10.0,
    far_speed_m_s: 0.2..1.0,
    /// The most that the moving pose leads or trails the vehicle along the line.
    leash_m: 0.003..0.5,
    /// It stops at this offset or angle. Each widens by its share for each metre from a dock.
    gate_m: 0.03..3.0,
    gate_rad: 0.05..3.0,
    gate_per_m: 0.1..20.0,
    /// The share of the speed through the water, as against that over the ground, that it holds far from a dock.
    current_share: 0.0..1.0,
    /// The share of the angle to the flow by which it turns the nose, far from a dock.
    weathervane_share: -0.5..1.0,
    /// The distance from a dock within which those two fade.
    final_m: 0.2..4.0,
}

#[derive(Clone)]
struct LineKeeping {
    gains: Gains,
    line: LineSensors,
    motion: MotionSensors,
    navigator: Navigator,
    law: PoseLaw,
    /// How far the moving pose is ahead.
    lag: f64,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let line = LineSensors::of(task)?;
    let motion = MotionSensors::of(task)?;
    let model = HoverModel::of(task)?;
    Ok(Design::new(&[pose_law::GAINS, Gains::ALL, line.gains()].concat(), move |values| {
        let (of_law, rest) = values.split_at(pose_law::GAINS.len());
        let (own, of_navigator) = rest.split_at(Gains::ALL.len());
        LineKeeping {
            gains: Gains::new(own),
            navigator: line.navigator(of_navigator),
            line: line.clone(),
            motion,
            law: PoseLaw::new(model.clone(), of_law),
            lag: 0.0,
        }
    }))
}

impl LineKeeping {
    fn speed(&self, standing: &Standing) -> f64 {
        let gains = self.gains;
        let to_go = standing.to_go.unwrap_or(0.0).max(0.0);
        let at_mouth = gains.speed_share * self.line.speed;
        let free = (at_mouth * (1.0 + gains.speed_per_m * to_go)).min(gains.far_speed_m_s.max(at_mouth));
        let widening = 1.0 + gains.gate_per_m * to_go;
        let offset = standing.offset[0].hypot(standing.offset[1]) / (gains.gate_m * widening).max(1e-9);
        let angle = standing.attitude.matrix()[(0, 0)].min(1.0).acos() / (gains.gate_rad * widening).max(1e-9);
        // Only a dock is worth backing away from.
        let least = if self.line.is_dock() { -BACKING_SHARE } else { 0.0 };
        free * (1.0 - offset.max(angle).powi(2)).max(least)
    }

    fn set_point(&mut self, standing: &Standing) -> SetPoint {
        let gains = self.gains;
        let [along, down] = standing.along_and_down();
        let [turn, climb] = standing.lead.angles;
        let direction = Rotation3::from_euler_angles(0.0, standing.climb + climb, turn) * Vector3::x();
        let far = standing.to_go.map_or(1.0, |to_go| (to_go / gains.final_m.max(1e-9) - 0.5).clamp(0.0, 1.0));
        let current = standing.attitude * self.law.current();
        let speed = self.speed(standing) + far * gains.current_share * current.dot(&direction);
        let flow = direction * speed.abs() - current;
        let heading = turn + far * gains.weathervane_share * (flow.y.atan2(flow.x.abs()) - turn);

        self.lag += (direction * speed - standing.velocity).dot(&along) * self.line.dt;
        self.lag = self.lag.clamp(-gains.leash_m, gains.leash_m);
        let way = along * self.lag - Vector3::y() * standing.offset[0] - down * standing.offset[1];
        let in_body = standing.attitude.inverse();
        let wanted_attitude = Rotation3::from_euler_angles(0.0, 0.0, heading);
        SetPoint {
            error: joined([in_body * way, (in_body * wanted_attitude).scaled_axis()]),
            velocity: joined([in_body * direction * speed, in_body * Vector3::z() * standing.lead.rates[0]]),
            acceleration: Vector6::zeros(),
        }
    }
}

impl ControlLaw for LineKeeping {
    fn act(&mut self, observation: &[f32], action: &mut [f64]) {
        let motion = self.motion.read(observation);
        let standing = self.line.read(&mut self.navigator, observation, &motion);
        let set_point = self.set_point(&standing);
        self.law.act(&set_point, &motion, action);
    }
}
