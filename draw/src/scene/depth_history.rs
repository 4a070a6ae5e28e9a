//! Depth against time, below the map of a task in open water.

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

/// Has room for the points, and for the depth that was wanted at each.
pub fn plot<'a>(points: impl Iterator<Item = &'a TrailPoint> + Clone, legend: &[Key]) -> Plot {
    let target_depths = points.clone().filter_map(|point| point.target_depth);
    let times = points.clone().map(|point| point.time);
    let times = Range::around(times.clone().chain(times.take(1).map(|first| first + LEAST_SPAN))).scaled(1.03);
    let depths = Range::holding(points.map(|point| -point.pose.z).chain(target_depths), LEAST_SPAN).scaled(1.2);
    let mut plot = Plot::new(PANEL_AREA, times, depths.reversed(), legend);
    plot.background(WATER);
    if depths.from < 0.0 {
        plot.rectangle((times.from, depths.from), (times.to, 0.0), r##"fill="#fbfdff" stroke="#3d8fc4""##);
    }
    plot.grid();
    plot
}

pub fn draw_wanted<'a>(plot: &mut Plot, trail: impl Iterator<Item = &'a TrailPoint>) {
    plot.line(trail.filter_map(|point| Some((point.time, point.target_depth?))), side::SET_POINT);
}
