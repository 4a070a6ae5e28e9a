//! Depth against time, below the map of a task in open water.

use auv_proto::v1::{Purpose, Scene};

use super::trail::TrailPoint;
use super::{PANEL_AREA, WATER, side};
use crate::axis::Range;
use crate::plot::{Key, Plot};
use crate::svg::Point;

pub const AXES: [&str; 2] = ["time (s)", "depth (m)"];
/// In metres and in seconds, so that a vehicle at rest does not fill the picture with its rounding.
const LEAST_SPAN: f64 = 1.0;

pub fn project(point: &TrailPoint) -> Point {
    (point.time, 0.0 - point.pose.z)
}

/// Holds the points, and a dashed line at the depth of each marker that is to be reached.
pub fn plot<'a>(scene: &Scene, points: impl Iterator<Item = &'a TrailPoint> + Clone, legend: &[Key]) -> Plot {
    let targets = scene.markers.iter().filter(|marker| marker.purpose() == Purpose::ToReach);
    let target_depths = targets.filter_map(|marker| marker.pose).map(|pose| -pose.z);
    let times = points.clone().map(|point| point.time);
    let times = Range::around(times.clone().chain(times.take(1).map(|first| first + LEAST_SPAN))).scaled(1.03);
    let depths = Range::holding(points.map(|point| -point.pose.z).chain(target_depths.clone()), LEAST_SPAN).scaled(1.2);
    let mut plot = Plot::new(PANEL_AREA, times, depths.reversed(), legend);
    plot.background(WATER);
    if depths.from < 0.0 {
        plot.rectangle((times.from, depths.from), (times.to, 0.0), r##"fill="#fbfdff" stroke="#3d8fc4""##);
    }
    plot.grid();
    for depth in target_depths {
        plot.line([(times.from, depth), (times.to, depth)], side::SET_POINT);
    }
    plot
}
