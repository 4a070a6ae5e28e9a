//! The sea trial.

mod controls;
mod random_log;
mod rig;
mod speed;
mod steering;
mod trim;

use anyhow::Result;
use auv_client::v1::Role;
use serde::Serialize;

use crate::state::{PITCH, ROLL, U, V, W};
use controls::{Controls, is_idle};
pub use random_log::write_random_log;
pub use rig::Rig;
use speed::{Stopping, TopSpeed};
use steering::{HandsOff, TurningCircle, Zigzag};
use trim::{Stability, Trim};

/// A part is None where the vehicle cannot do it.
#[derive(Serialize)]
pub struct SeaTrial {
    pub vehicle: String,
    pub trim: Option<TrimFigures>,
    /// At the trim.
    pub stability: Vec<Stability>,
    pub hands_off: HandsOff,
    pub top_speeds: Vec<TopSpeed>,
    pub approach_speed_m_s: f64,
    pub turning_circle: Option<TurningCircle>,
    pub zigzag: Option<Zigzag>,
    pub stopping: Option<Stopping>,
}

#[derive(Serialize)]
pub struct TrimFigures {
    /// Zero in a hover.
    pub speed_m_s: f64,
    pub roll_deg: f64,
    pub pitch_deg: f64,
    pub actuators: Vec<ActuatorSetting>,
}

#[derive(Serialize)]
pub struct ActuatorSetting {
    pub name: String,
    pub command: f64,
    pub output: f64,
    pub unit: &'static str,
}

impl SeaTrial {
    pub fn run(rig: &Rig) -> Result<Self> {
        let controls = Controls::find(rig)?;
        let speed = speed::approach_speed(rig, &controls)?;
        let trim = trim::trim(rig, &controls, speed)?;
        let drives = !is_idle(&controls.ahead);
        let steers = drives && !is_idle(&controls.helm);
        Ok(Self {
            vehicle: rig.vehicle.name().into(),
            stability: trim.as_ref().map_or(Ok(Vec::new()), |trim| trim::stability(rig, trim))?,
            hands_off: steering::hands_off(rig, &controls, trim.as_ref())?,
            trim: trim.map(|trim| TrimFigures::new(rig, &trim)),
            top_speeds: speed::top_speeds(rig)?,
            approach_speed_m_s: speed,
            turning_circle: if steers { steering::turning_circle(rig, &controls, speed)? } else { None },
            zigzag: if steers { steering::zigzag(rig, &controls, speed)? } else { None },
            stopping: if drives { speed::stopping(rig, &controls, speed)? } else { None },
        })
    }
}

impl TrimFigures {
    fn new(rig: &Rig, Trim { state, commands, outputs }: &Trim) -> Self {
        let settings = rig.vehicle.actuators.iter().zip(commands).zip(outputs);
        let settings = settings.filter_map(|((actuator, &command), &output)| {
            let (output, unit) =
                if actuator.role == Role::Fin { (output?.to_degrees(), "deg") } else { (output?, "N") };
            Some(ActuatorSetting { name: actuator.name.clone(), command, output, unit })
        });
        Self {
            speed_m_s: state[U].hypot(state[V]).hypot(state[W]),
            roll_deg: state[ROLL].to_degrees(),
            pitch_deg: state[PITCH].to_degrees(),
            actuators: settings.collect(),
        }
    }
}
