//! The horizontal plane: the whole arena, with one scale on both axes.

use auv_proto::v1::{Pose, Rectangle, Scene};

use super::trail::TrailPoint;
use super::{GOAL, OBSTACLE, WATER, draw_beams, draw_trail, draw_vehicle};
use crate::axis::Range;
use crate::plot::{Key, Plot};
use crate::svg::{Path, Point};

pub const AXES: [&str; 2] = ["east (m)", "north (m)"];
const SIDE: f64 = 504.0;
/// A point mass has no length, so it is drawn this many pixels long.
const SHORTEST_HULL: f64 = 18.0;

pub fn project(pose: &Pose) -> Point {
    (pose.x, pose.y)
}

pub fn frame(scene: &Scene, trail: &[TrailPoint]) -> Plot {
    let pose = scene.pose.unwrap_or_default();
    let mut plot = map(scene, &[]);
    draw_beams(&mut plot, project(&pose), &scene.beams, |beam| {
        let ((sin, cos), level) = ((pose.heading + beam.angle).sin_cos(), beam.distance * beam.elevation.cos());
        (pose.x + level * cos, pose.y + level * sin)
    });
    draw_current(&mut plot, scene);
    draw_trail(&mut plot, trail, &pose, project);
    let length = (scene.vehicle_length * plot.scale()).max(SHORTEST_HULL);
    draw_vehicle(&mut plot, project(&pose), pose.heading, length, r#"<path d="M55 0L-45-32L-25 0L-45 32z"/>"#);
    plot
}

pub fn readings(scene: &Scene) -> String {
    let echoes = scene.beams.iter().filter(|beam| beam.echo).map(|beam| beam.distance);
    echoes.reduce(f64::min).map_or("no echo".to_owned(), |nearest| format!("nearest echo {nearest:.1} m"))
}

pub fn map(scene: &Scene, legend: &[Key]) -> Plot {
    let Pose { x, y, z, .. } = scene.pose.unwrap_or_default();
    let arena = scene.arena.unwrap_or(Rectangle { min_x: x - 50.0, min_y: y - 50.0, max_x: x + 50.0, max_y: y + 50.0 });
    let (east, north) = (Range::around([arena.min_x, arena.max_x]), Range::around([arena.min_y, arena.max_y]));
    let side = 1.04 * east.span().max(north.span());
    let mut plot = Plot::new((SIDE, SIDE), east.scaled(side / east.span()), north.scaled(side / north.span()), legend);

    plot.background("#eef1f4");
    let edge = format!(r##"fill="{WATER}" stroke="#3d8fc4""##);
    plot.rectangle((arena.min_x, arena.min_y), (arena.max_x, arena.max_y), &edge);
    plot.grid();
    if let Some(goal) = scene.goal {
        plot.rectangle((goal.min_x, goal.min_y), (goal.max_x, goal.max_y), GOAL);
        let (x, y) = plot.pixel(((goal.min_x + goal.max_x) / 2.0, goal.max_y));
        plot.svg.text((x, y - 5.0), "goal", r##"text-anchor="middle" fill="#007a59""##);
    }
    let mut obstacles = Path::default();
    for obstacle in &scene.obstacles {
        obstacles.circle(plot.pixel((obstacle.x, obstacle.y)), obstacle.radius * plot.scale());
    }
    let ([mut polygons, mut patrols], mut spheres) = (<[Path; 2]>::default(), Path::default());
    for polygon in &scene.polygons {
        polygons.line(polygon.corners.iter().map(|corner| plot.pixel((corner.x, corner.y))));
    }
    for patrol in &scene.patrols {
        patrols.line([patrol.start, patrol.end].into_iter().flatten().map(|end| plot.pixel((end.x, end.y))));
    }
    // A sphere is pale, and its cut at the vehicle's depth is solid.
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
    draw_waypoints(&mut plot, scene);
    plot
}

fn draw_waypoints(plot: &mut Plot, scene: &Scene) {
    for (index, waypoint) in scene.waypoints.iter().enumerate() {
        let ((x, y), radius) = (plot.pixel((waypoint.x, waypoint.y)), waypoint.radius * plot.scale());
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

/// An arrow in the arena's upper left corner.
fn draw_current(plot: &mut Plot, scene: &Scene) {
    let (Some(water), Some(arena)) = (scene.water_velocity, scene.arena) else { return };
    let speed = water.x.hypot(water.y);
    if speed > 0.0 {
        let ((x, y), degrees) = (plot.pixel((arena.min_x, arena.max_y)), -water.y.atan2(water.x).to_degrees());
        plot.svg.push(format_args!(
            r##"<path d="M-12 0H12M6-5L12 0L6 5" transform="translate({:.1} {:.1}) rotate({degrees:.1})" fill="none" stroke="#0072b2" stroke-width="2"/>"##,
            x + 20.0,
            y + 20.0
        ));
        plot.svg.text((x + 38.0, y + 24.0), &format!("current {speed:.2} m/s"), r##"fill="#0072b2""##);
    }
}
