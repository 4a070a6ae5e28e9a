//! What is kept of an episode.

use anyhow::Result;
use auv_client::Pool;
use auv_client::v1::marker::Shape;
use auv_client::v1::{Marker, Polyline, Pose, Purpose, Scene, Vector};
use auv_draw::TrailPoint;

use super::metrics::Metrics;

/// What to keep of an episode besides its metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Metrics,
    /// Every action, observation and info.
    Trace,
    /// The trace and the true path, which costs a further round trip for each step of each episode.
    Flight,
}

#[derive(Clone, Debug, Default)]
pub struct Episode {
    pub env_seed: u64,
    pub metrics: Metrics,
    /// A row of `trace_columns` for the reset and for each step. The reset's row has NaN for its action and reward.
    pub trace: Vec<f64>,
    pub flight: Flight,
}

/// The true path of an episode, and its last scene.
#[derive(Clone, Debug, Default)]
pub struct Flight {
    pub scene: Scene,
    pub trail: Vec<TrailPoint>,
    /// One for each point of the trail.
    pub moments: Vec<Moment>,
}

/// What a scene showed besides the vehicle's pose.
#[derive(Clone, Debug)]
pub struct Moment {
    /// Where the vehicle is to be, such as a pose to hold, a dock, or the nearest point of a path.
    pub target: Option<Pose>,
    /// Where the line to follow begins. It moves if scenes show only the nearest stretch of a long one.
    pub route_start: Option<Vector>,
    pub target_altitude: Option<f64>,
    /// What each of the scene's actuators had reached.
    pub actuators: Vec<f64>,
}

impl Moment {
    fn of(scene: &Scene) -> Self {
        Self {
            target: target_marker(scene).and_then(|marker| marker.pose),
            route_start: route_line(scene).and_then(|line| line.points.first().copied()),
            target_altitude: scene.altitude_target.map(|target| target.altitude),
            actuators: scene.actuators.iter().map(|actuator| actuator.actual).collect(),
        }
    }
}

fn target_marker(scene: &Scene) -> Option<&Marker> {
    scene.markers.iter().find(|marker| marker.purpose() == Purpose::ToReach)
}

fn route_line(scene: &Scene) -> Option<&Polyline> {
    scene.polylines.iter().find(|line| line.purpose() == Purpose::ToReach)
}

impl Flight {
    /// Whether the target has an attitude, and not only a position.
    pub fn has_target_attitude(&self) -> bool {
        target_marker(&self.scene).is_some_and(|marker| marker.shape() == Shape::Vehicle)
    }

    /// The line to follow, as far as the last scene shows it.
    pub fn route_line(&self) -> Option<&Polyline> {
        route_line(&self.scene)
    }

    pub(super) fn extend(&mut self, pool: &mut Pool, env: usize) -> Result<()> {
        self.scene = pool.render_state(env as u32)?;
        self.trail.push(TrailPoint::of(&self.scene));
        self.moments.push(Moment::of(&self.scene));
        Ok(())
    }
}
