//! The horizontal plane: the whole arena, or the whole trail in open water, with one scale on both axes.

use auv_proto::v1::{Pose, Scene};

use super::trail::TrailPoint;
use super::{GOAL, OBSTACLE, WATER, draw_beams, draw_trail, draw_vehicle, hull, marks};
use crate::axis::Range;
use crate::plot::{Key, Plot};
use crate::svg::{Path, Point};

pub const AXES: [&str; 2] = ["east (m)", "north (m)"];
const SIDE: f64 = 504.0;
/// A point mass has no length, so it is drawn this many pixels long.
const SHORTEST_HULL: f64 = 18.0;
/// Across a picture of open water.
const FEWEST_HULL_LENGTHS: f64 = 8.0;

pub fn project(pose: &Pose) -> Point {
    (pose.x, pose.y)
}

pub fn frame(scene: &Scene, trail: &[TrailPoint]) -> Plot {
    let pose = scene.pose.unwrap_or_default();
    let mut plot = map(scene, trail.iter(), &[]);
    draw_beams(&mut plot, project(&pose), &scene.beams, |beam| {
        let (sin, cos) = (pose.heading + beam.angle).sin_cos();
        let level = beam.distance * beam.elevation.cos();
        (pose.x + level * cos, pose.y + level * sin)
    });
    draw_current(&mut plot, scene);
    draw_trail(&mut plot, trail, &pose, project);
    let length = (scene.vehicle_length * plot.scale()).max(SHORTEST_HULL);
    let outline = match hull::frame_size(scene) {
        Some(half) => format!("M35 {0:.0}H-50V-{0:.0}H35L50 0z", 50.0 * half.y / half.x),
        None => "M55 0L-45-32L-25 0L-45 32z".into(),
    };
    draw_vehicle(&mut plot, project(&pose), pose.heading, length, &format!(r#"<path d="{outline}"/>"#));
    plot
}

pub fn readings(scene: &Scene) -> String {
    if scene.beams.is_empty() {
        let velocity = scene.velocity.unwrap_or_default();
        let speed = velocity.forward.hypot(velocity.port).hypot(velocity.up);
        return format!("speed {speed:.2} m/s,  roll {:+.1}°", scene.pose.unwrap_or_default().roll.to_degrees());
    }
    let echoes = scene.beams.iter().filter(|beam| beam.echo).map(|beam| beam.distance);
    echoes.reduce(f64::min).map_or("no echo".to_owned(), |nearest| format!("nearest echo {nearest:.1} m"))
}

/// The ranges of east and north: the arena's, or in open water those of all that there is to show.
fn camera<'a>(scene: &Scene, trail: impl Iterator<Item = &'a TrailPoint>) -> [Range; 2] {
    let (ranges, margin) = if let Some(arena) = scene.arena {
        ([Range::around([arena.min_x, arena.max_x]), Range::around([arena.min_y, arena.max_y])], 1.04)
    } else {
        let places: Vec<_> = trail.map(|point| point.pose).chain(scene.pose).chain(marks::extent(scene)).collect();
        let least = (FEWEST_HULL_LENGTHS * scene.vehicle_length).max(1.0);
        (
            [
                Range::holding(places.iter().map(|place| place.x), least),
                Range::holding(places.iter().map(|place| place.y), least),
            ],
            1.2,
        )
    };
    let side = margin * ranges[0].span().max(ranges[1].span());
    ranges.map(|range| range.scaled(side / range.span()))
}

/// All but the vehicle, with room for the `trail`.
pub fn map<'a>(scene: &Scene, trail: impl Iterator<Item = &'a TrailPoint>, legend: &[Key]) -> Plot {
    let [east, north] = camera(scene, trail);
    let mut plot = Plot::new((SIDE, SIDE), east, north, legend);
    if let Some(arena) = scene.arena {
        plot.background("#eef1f4");
        let edge = format!(r##"fill="{WATER}" stroke="#3d8fc4""##);
        plot.rectangle((arena.min_x, arena.min_y), (arena.max_x, arena.max_y), &edge);
    } else {
        plot.background(WATER);
    }
    plot.grid();
    if let Some(goal) = scene.goal {
        plot.rectangle((goal.min_x, goal.min_y), (goal.max_x, goal.max_y), GOAL);
        let (x, y) = plot.pixel(((goal.min_x + goal.max_x) / 2.0, goal.max_y));
        plot.svg.text((x, y - 5.0), "goal", r##"text-anchor="middle" fill="#007a59""##);
    }
    draw_obstacles(&mut plot, scene);
    draw_waypoints(&mut plot, scene);
    marks::draw(&mut plot, scene, project);
    plot
}

fn draw_obstacles(plot: &mut Plot, scene: &Scene) {
    let mut obstacles = Path::default();
    for obstacle in &scene.obstacles {
        obstacles.circle(plot.pixel((obstacle.x, obstacle.y)), obstacle.radius * plot.scale());
    }
    let mut polygons = Path::default();
    for polygon in &scene.polygons {
        polygons.line(polygon.corners.iter().map(|corner| plot.pixel((corner.x, corner.y))));
    }
    let mut patrols = Path::default();
    for patrol in &scene.patrols {
        patrols.line([patrol.start, patrol.end].into_iter().flatten().map(|end| plot.pixel((end.x, end.y))));
    }
    // A sphere is pale, and its cut at the vehicle's depth is solid.
    let z = scene.pose.unwrap_or_default().z;
    let mut spheres = Path::default();
    for sphere in &scene.spheres {
        let centre = plot.pixel((sphere.x, sphere.y));
        spheres.circle(centre, sphere.radius * plot.scale());
        if (sphere.z - z).abs() < sphere.radius {
            obstacles.circle(centre, (sphere.radius.powi(2) - (sphere.z - z).powi(2)).sqrt() * plot.scale());
        }
    }
    plot.svg.path(&spheres, format_args!(r#"{OBSTACLE} fill-opacity="0.25""#));
    plot.svg.path(&patrols, r##"fill="none" stroke="#66737f" stroke-dasharray="4 3""##);
    plot.svg.path(&obstacles, OBSTACLE);
    plot.svg.path(&polygons, OBSTACLE);
}

fn draw_waypoints(plot: &mut Plot, scene: &Scene) {
    for (index, waypoint) in scene.waypoints.iter().enumerate() {
        let (x, y) = plot.pixel((waypoint.x, waypoint.y));
        let radius = waypoint.radius * plot.scale();
        let is_reached = index < scene.waypoints_reached as usize;
        plot.svg.path(
            Path::default().circle((x, y), radius),
            if is_reached { r##"fill="none" stroke="#007a59""## } else { GOAL },
        );
        let label = match scene.floor_depth {
            Some(_) => format!("{}: {:.0} m deep", index + 1, -waypoint.z),
            None => "goal".to_owned(),
        };
        plot.svg.text((x, y - radius - 5.0), &label, r##"text-anchor="middle" fill="#007a59""##);
    }
}

/// An arrow in the upper left corner.
fn draw_current(plot: &mut Plot, scene: &Scene) {
    let water = scene.water_velocity.unwrap_or_default();
    let speed = water.x.hypot(water.y);
    if speed > 0.0 {
        let (x, y) = scene.arena.map_or(plot.upper_left(), |arena| plot.pixel((arena.min_x, arena.max_y)));
        let degrees = -water.y.atan2(water.x).to_degrees();
        plot.svg.push(format_args!(
            r##"<path d="M-12 0H12M6-5L12 0L6 5" transform="translate({:.1} {:.1}) rotate({degrees:.1})" fill="none" stroke="#0072b2" stroke-width="2"/>"##,
            x + 20.0,
            y + 20.0
        ));
        plot.svg.text((x + 38.0, y + 24.0), &format!("current {speed:.2} m/s"), r##"fill="#0072b2""##);
    }
}
