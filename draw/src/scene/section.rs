//! A spatial task, cut by the vertical plane along the vehicle's heading.

use auv_proto::v1::{Scene, Sphere};

use super::{GOAL, OBSTACLE, PANEL_AREA, draw_beams, marks, side};
use crate::axis::Range;
use crate::plot::Plot;
use crate::svg::Path;

pub const AXES: [&str; 2] = ["ahead (m)", "depth (m)"];

pub fn frame(scene: &Scene, floor_depth: f64) -> Plot {
    let pose = scene.pose.unwrap_or_default();
    let depths = Range::around([0.0, floor_depth]).scaled(1.12);
    let width = depths.span() * PANEL_AREA.0 / PANEL_AREA.1;
    let distances = Range { from: -0.25 * width, to: 0.75 * width };
    let mut plot = side::sea(PANEL_AREA, scene, distances, depths, &[]);
    plot.rectangle((distances.from, floor_depth), (distances.to, depths.to), r##"fill="#eef1f4" stroke="#3d8fc4""##);

    let (sin, cos) = pose.heading.sin_cos();
    let ahead = |x: f64, y: f64| (x - pose.x) * cos + (y - pose.y) * sin;
    let cut = |plot: &Plot, spheres: &[Sphere]| {
        let mut path = Path::default();
        for sphere in spheres {
            let port = (sphere.y - pose.y) * cos - (sphere.x - pose.x) * sin;
            if port.abs() < sphere.radius {
                path.circle(
                    plot.pixel((ahead(sphere.x, sphere.y), -sphere.z)),
                    (sphere.radius.powi(2) - port * port).sqrt() * plot.scale(),
                );
            }
        }
        path
    };
    for (spheres, style) in [(&scene.spheres, OBSTACLE), (&scene.waypoints, GOAL)] {
        let path = cut(&plot, spheres);
        plot.svg.path(&path, style);
    }
    marks::draw(&mut plot, scene, |place| (ahead(place.x, place.y), -place.z));
    if let Some(next) = scene.waypoints.get(scene.waypoints_reached as usize) {
        plot.line([(distances.from, -next.z), (distances.to, -next.z)], side::SET_POINT);
    }
    let straightest = scene.beams.iter().map(|beam| beam.angle.abs()).fold(f64::MAX, f64::min);
    draw_beams(&mut plot, (0.0, -pose.z), scene.beams.iter().filter(|beam| beam.angle.abs() == straightest), |beam| {
        let (sin, cos) = (pose.pitch + beam.elevation).sin_cos();
        (beam.distance * cos, -pose.z - beam.distance * sin)
    });
    side::draw_hull(&mut plot, scene, (0.0, -pose.z));
    plot
}
