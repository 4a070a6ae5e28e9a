//! What a picture needs to know of an episode's past.

use auv_proto::v1::{Pose, Purpose, Scene};

/// One moment of an episode. The server keeps no history, so whoever draws a trail collects these.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TrailPoint {
    pub time: f64,
    pub pose: Pose,
    /// The set point during the step that led here, in a task that holds a depth, or else the depth of the marker to reach.
    pub target_depth: Option<f64>,
}

impl TrailPoint {
    pub fn of(scene: &Scene) -> Self {
        let marker = scene.markers.iter().find(|marker| marker.purpose() == Purpose::ToReach);
        Self {
            time: scene.time,
            pose: scene.pose.unwrap_or_default(),
            target_depth: scene.target.map(|target| target.depth).or(marker.and_then(|marker| Some(-marker.pose?.z))),
        }
    }
}

impl From<Pose> for TrailPoint {
    fn from(pose: Pose) -> Self {
        Self { pose, ..Self::default() }
    }
}
