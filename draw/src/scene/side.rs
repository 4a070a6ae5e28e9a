//! The vertical plane: distance against depth.

use auv_proto::v1::{Pose, Scene};

use super::{WATER, draw_trail, draw_vehicle};
use crate::axis::Range;
use crate::plot::{Key, Plot};
use crate::svg::Point;

pub const AXES: [&str; 2] = ["distance (m)", "depth (m)"];
const AREA: Point = (704.0, 316.0);
/// A hull that would be shorter than this many pixels is drawn larger than life.
const SHORTEST_HULL: f64 = 36.0;

pub fn project(pose: &Pose) -> Point {
    (pose.x, 0.0 - pose.z)
}

/// Both axes have one scale, so the pitch is true. The camera waits for the vehicle to cross most of the picture and
/// then follows it, and it zooms out only when the vehicle goes deeper or higher than it has been.
pub fn frame(scene: &Scene, trail: &[Pose]) -> Plot {
    let pose = scene.pose.unwrap_or_default();
    let room = scene.target.map_or(0.0, |target| 1.4 * (target.depth + target.band)).max(3.0 * scene.vehicle_length);
    let depths = Range::around(trail.iter().chain([&pose]).map(|pose| -pose.z).chain([-0.05 * room, room]));
    let depths = depths.scaled(1.2);
    let width = depths.span() * AREA.0 / AREA.1;
    let start = trail.first().unwrap_or(&pose).x;
    let left = (start - 0.1 * width).max(pose.x - 0.75 * width).min(pose.x - 0.1 * width);
    let distances = Range { from: left, to: left + width };

    let mut plot = sea(scene, distances, depths, &[]);
    let first_in_view = trail.iter().position(|pose| pose.x >= left).unwrap_or(trail.len());
    draw_trail(&mut plot, &trail[first_in_view.saturating_sub(1)..], &pose, project);

    // A positive stern plane has its trailing edge down, which lifts the tail.
    let fin = -scene.actuators.first().map_or(0.0, |fin| fin.actual.to_degrees());
    let shapes = format!(
        r##"<path d="M-30 0L-38-14H-46V14H-38z"/><path d="M-50-2L-26-7H36C55-7 55 7 36 7H-26L-50 2z"/><path d="M4 0H-20" transform="translate(-38) rotate({fin:.1})" stroke="#c1121f" stroke-width="4"/>"##
    );
    let length = (scene.vehicle_length * plot.scale()).max(SHORTEST_HULL);
    draw_vehicle(&mut plot, project(&pose), pose.pitch, length, &shapes);
    plot
}

pub fn readings(scene: &Scene) -> String {
    let pose = scene.pose.unwrap_or_default();
    let target = scene.target.map_or(String::new(), |target| format!("target {:.2} m,  ", target.depth));
    format!("{target}depth {:.2} m,  pitch {:+.1}°", project(&pose).1, pose.pitch.to_degrees())
}

/// Stretched to hold all of the lines.
pub fn overview(scene: &Scene, lines: &[Vec<Point>], legend: &[Key]) -> Plot {
    let target = scene.target.iter().flat_map(|target| [target.depth - target.band, target.depth + target.band]);
    let distances = Range::around(lines.iter().flatten().map(|point| point.0));
    let depths = Range::around(lines.iter().flatten().map(|point| point.1).chain(target).chain([0.0]));
    sea(scene, distances.scaled(1.02), depths.scaled(1.16), legend)
}

fn sea(scene: &Scene, distances: Range, depths: Range, legend: &[Key]) -> Plot {
    let mut plot = Plot::new(AREA, distances, depths.reversed(), legend);
    let Range { from: left, to: right } = distances;
    plot.background(WATER);
    plot.rectangle((left, depths.from), (right, 0.0), r##"fill="#fbfdff""##);
    plot.grid();
    plot.line([(left, 0.0), (right, 0.0)], r##"stroke="#3d8fc4" stroke-width="1.5""##);
    if let Some(target) = scene.target {
        let (top, bottom) = (target.depth - target.band, target.depth + target.band);
        plot.rectangle((left, top), (right, bottom), r##"fill="#009e73" fill-opacity="0.25""##);
        plot.line([(left, target.depth), (right, target.depth)], r##"stroke="#007a59" stroke-dasharray="6 4""##);
    }
    plot
}
