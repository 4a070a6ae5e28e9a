//! The horizontal plane: the whole arena, with one scale on both axes.

use auv_proto::v1::{Pose, Rectangle, Scene};

use super::{WATER, draw_trail, draw_vehicle};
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

pub fn frame(scene: &Scene, trail: &[Pose]) -> Plot {
    let pose = scene.pose.unwrap_or_default();
    let mut plot = map(scene, &[]);
    let [mut silent, mut echoing, mut echoes] = <[Path; 3]>::default();
    for beam in &scene.beams {
        let (sin, cos) = (pose.heading + beam.angle).sin_cos();
        let end = plot.pixel((pose.x + beam.distance * cos, pose.y + beam.distance * sin));
        let beams = if beam.echo { &mut echoing } else { &mut silent };
        beams.line([plot.pixel(project(&pose)), end]);
        if beam.echo {
            echoes.circle(end, 2.5);
        }
    }
    plot.svg.path(&silent, r##"fill="none" stroke="#0072b2" stroke-opacity="0.45""##);
    plot.svg.path(&echoing, r##"fill="none" stroke="#c1121f""##);
    plot.svg.path(&echoes, r##"fill="#c1121f""##);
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
    let Pose { x, y, .. } = scene.pose.unwrap_or_default();
    let arena = scene.arena.unwrap_or(Rectangle { min_x: x - 50.0, min_y: y - 50.0, max_x: x + 50.0, max_y: y + 50.0 });
    let (east, north) = (Range::around([arena.min_x, arena.max_x]), Range::around([arena.min_y, arena.max_y]));
    let side = 1.04 * east.span().max(north.span());
    let mut plot = Plot::new((SIDE, SIDE), east.scaled(side / east.span()), north.scaled(side / north.span()), legend);

    plot.background("#eef1f4");
    let edge = format!(r##"fill="{WATER}" stroke="#3d8fc4""##);
    plot.rectangle((arena.min_x, arena.min_y), (arena.max_x, arena.max_y), &edge);
    plot.grid();
    if let Some(goal) = scene.goal {
        let style = r##"fill="#009e73" fill-opacity="0.3" stroke="#007a59""##;
        plot.rectangle((goal.min_x, goal.min_y), (goal.max_x, goal.max_y), style);
        let (x, y) = plot.pixel(((goal.min_x + goal.max_x) / 2.0, goal.max_y));
        plot.svg.text((x, y - 5.0), "goal", r##"text-anchor="middle" fill="#007a59""##);
    }
    let mut obstacles = Path::default();
    for obstacle in &scene.obstacles {
        obstacles.circle(plot.pixel((obstacle.x, obstacle.y)), obstacle.radius * plot.scale());
    }
    plot.svg.path(&obstacles, r##"fill="#66737f""##);
    plot
}
