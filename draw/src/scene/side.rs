//! The vertical plane: distance against depth.

use auv_proto::v1::{Pose, Scene, Vector};

use super::trail::TrailPoint;
use super::{WATER, draw_beams, draw_trail, draw_vehicle};
use crate::axis::Range;
use crate::plot::{Key, Plot};
use crate::svg::Point;

pub const AXES: [&str; 2] = ["distance (m)", "depth (m)"];
const SEABED: &str = r##"fill="#c9b48a" stroke="#8a744a""##;
const BAND: &str = r##"fill="#009e73" fill-opacity="0.25""##;
pub const SET_POINT: &str = r##"stroke="#007a59" stroke-dasharray="6 4""##;
const AREA: Point = (704.0, 316.0);
/// A hull that would be shorter than this many pixels is drawn larger than life.
const SHORTEST_HULL: f64 = 36.0;

pub fn project(pose: &Pose) -> Point {
    (pose.x, 0.0 - pose.z)
}

/// Both axes have one scale, so the pitch is true.
pub fn frame(scene: &Scene, trail: &[TrailPoint]) -> Plot {
    let pose = scene.pose.unwrap_or_default();
    let (distances, depths) =
        if scene.seabed.is_empty() { open_water_camera(scene, trail) } else { survey_camera(scene) };
    let mut plot = sea(AREA, scene, distances, depths, &[]);
    draw_set_points(
        &mut plot,
        scene,
        &[set_point_steps(trail.iter().copied().chain([TrailPoint::of(scene)]), distances)],
    );
    draw_beams(&mut plot, project(&pose), &scene.beams, |beam| {
        let (sin, cos) = (pose.pitch + beam.angle).sin_cos();
        (pose.x + beam.distance * cos, -pose.z - beam.distance * sin)
    });
    let first_in_view = trail.iter().position(|point| point.pose.x >= distances.from).unwrap_or(trail.len());
    draw_trail(&mut plot, &trail[first_in_view.saturating_sub(1)..], &pose, project);
    draw_hull(&mut plot, scene, project(&pose));
    plot
}

/// Waits for the vehicle to cross most of the picture and then follows it. It zooms out only when the vehicle goes
/// deeper or higher than it has been.
fn open_water_camera(scene: &Scene, trail: &[TrailPoint]) -> (Range, Range) {
    let pose = scene.pose.unwrap_or_default();
    let deepest_target = |now: f64| trail.iter().filter_map(|point| point.target_depth).fold(now, f64::max);
    let room = scene
        .target
        .map_or(0.0, |target| 1.4 * (deepest_target(target.depth) + target.band))
        .max(3.0 * scene.vehicle_length);
    let depths = Range::around(
        trail.iter().map(|point| &point.pose).chain([&pose]).map(|pose| -pose.z).chain([-0.05 * room, room]),
    );
    let depths = depths.scaled(1.2);
    let width = depths.span() * AREA.0 / AREA.1;
    let start = trail.first().map_or(pose.x, |point| point.pose.x);
    let left = (start - 0.1 * width).max(pose.x - 0.75 * width).min(pose.x - 0.1 * width);
    (Range { from: left, to: left + width }, depths)
}

/// Moves with the vehicle, and looks mostly ahead.
fn survey_camera(scene: &Scene) -> (Range, Range) {
    let (x, depth) = project(&scene.pose.unwrap_or_default());
    let height =
        scene.altitude_target.map_or(0.0, |target| 6.0 * target.altitude).max(15.0 * scene.vehicle_length).max(1.0);
    let width = height * AREA.0 / AREA.1;
    (
        Range { from: x - 0.35 * width, to: x + 0.65 * width },
        Range { from: depth - 0.4 * height, to: depth + 0.6 * height },
    )
}

pub fn draw_hull(plot: &mut Plot, scene: &Scene, at: Point) {
    // A positive stern plane has its trailing edge down, which lifts the tail.
    let fin = -scene.actuators.first().map_or(0.0, |fin| fin.actual.to_degrees());
    let shapes = format!(
        r##"<path d="M-30 0L-38-14H-46V14H-38z"/><path d="M-50-2L-26-7H36C55-7 55 7 36 7H-26L-50 2z"/><path d="M4 0H-20" transform="translate(-38) rotate({fin:.1})" stroke="#c1121f" stroke-width="4"/>"##
    );
    let length = (scene.vehicle_length * plot.scale()).max(SHORTEST_HULL);
    draw_vehicle(plot, at, scene.pose.unwrap_or_default().pitch, length, &shapes);
}

pub fn readings(scene: &Scene) -> String {
    let pose = scene.pose.unwrap_or_default();
    let target = scene.target.map_or(String::new(), |target| format!("target {:.2} m,  ", target.depth));
    let target = scene.altitude_target.map_or(target, |target| format!("target altitude {:.2} m,  ", target.altitude));
    format!("{target}depth {:.2} m,  pitch {:+.1}°", project(&pose).1, pose.pitch.to_degrees())
}

/// Stretched to hold all of the trails, and their set points.
pub fn overview(scene: &Scene, trails: &[&[TrailPoint]], legend: &[Key]) -> Plot {
    let points = || trails.iter().copied().flatten();
    let band = scene.target.map_or(0.0, |target| target.band);
    let targets = points().filter_map(|point| point.target_depth).flat_map(|depth| [depth - band, depth + band]);
    let distances = Range::around(points().map(|point| point.pose.x));
    let seabed = within(&scene.seabed, distances).iter().map(|point| -point.z);
    let surface = scene.seabed.is_empty().then_some(0.0);
    let depths =
        Range::around(points().map(|point| project(&point.pose).1).chain(targets).chain(seabed).chain(surface));
    let distances = distances.scaled(1.02);
    // The waves of one moment say nothing about whole episodes.
    let mut plot = sea(AREA, &Scene { surface: Vec::new(), ..scene.clone() }, distances, depths.scaled(1.16), legend);
    let mut set_points: Vec<_> = trails.iter().map(|trail| set_point_steps(trail.iter().copied(), distances)).collect();
    set_points.dedup();
    draw_set_points(&mut plot, scene, &set_points);
    plot
}

/// The set point along a trail, from one edge of the picture to the other. Each two corners are one level stretch.
fn set_point_steps(trail: impl Iterator<Item = TrailPoint>, distances: Range) -> Vec<Point> {
    let mut corners: Vec<Point> = Vec::new();
    let mut last_x = distances.from;
    for point in trail {
        match (corners.last().copied(), point.target_depth) {
            (None, Some(depth)) => corners.push((distances.from, depth)),
            (Some((_, before)), Some(depth)) if depth != before => corners.extend([(last_x, before), (last_x, depth)]),
            _ => {}
        }
        last_x = point.pose.x.max(distances.from);
    }
    corners.extend(corners.last().map(|&(_, depth)| (distances.to, depth)));
    corners
}

/// Vehicles meet a new set point at the same time but not the same place, so each has a line. The first has the band.
fn draw_set_points(plot: &mut Plot, scene: &Scene, lines: &[Vec<Point>]) {
    let Some((target, first)) = scene.target.zip(lines.first()) else { return };
    for &[(from, depth), (to, _)] in first.as_chunks().0 {
        plot.rectangle((from, depth - target.band), (to, depth + target.band), BAND);
    }
    for line in lines {
        plot.line(line.iter().copied(), SET_POINT);
    }
}

/// The points of a profile in view, and one more on each side.
fn within(profile: &[Vector], distances: Range) -> &[Vector] {
    let first = profile.partition_point(|point| point.x < distances.from).saturating_sub(1);
    let count = profile[first..].partition_point(|point| point.x <= distances.to) + 1;
    &profile[first..(first + count).min(profile.len())]
}

pub fn sea(area: Point, scene: &Scene, distances: Range, depths: Range, legend: &[Key]) -> Plot {
    let mut plot = Plot::new(area, distances, depths.reversed(), legend);
    let Range { from: left, to: right } = distances;
    let waves = within(&scene.surface, distances).iter().map(|point| (point.x, -point.z));
    let (west, east) =
        (waves.clone().next().map_or(left, |point| point.0), waves.clone().next_back().map_or(right, |point| point.0));
    let surface: Vec<Point> =
        [(left.min(west), 0.0)].into_iter().chain(waves).chain([(right.max(east), 0.0)]).collect();
    plot.background(WATER);
    let sky = depths.from.min(0.0) - depths.span();
    plot.shape(surface.iter().copied().chain([(right, sky), (left, sky)]), r##"fill="#fbfdff""##);
    plot.grid();
    plot.line(surface, r##"stroke="#3d8fc4" stroke-width="1.5""##);
    let seabed = within(&scene.seabed, distances);
    if let [first, .., last] = seabed {
        let raised = |height: f64| seabed.iter().map(move |point| (point.x, -point.z - height));
        let below = depths.to + depths.span();
        plot.shape(raised(0.0).chain([(last.x, below), (first.x, below)]), SEABED);
        if let Some(target) = scene.altitude_target {
            plot.shape(raised(target.altitude + target.band).chain(raised(target.altitude - target.band).rev()), BAND);
            plot.line(raised(target.altitude), SET_POINT);
        }
    }
    plot
}
