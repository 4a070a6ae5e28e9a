//! Pictures of a render state.

mod section;
mod side;
mod top;
mod trail;

use auv_proto::v1::{Beam, Pose, Scene, View};

use crate::chart::{Style, colours_and_legend, draw_series};
use crate::plot::Plot;
use crate::svg::{Path, Point, Svg};
pub use trail::TrailPoint;

const TRAIL: &str = r##"stroke="#d55e00" stroke-width="1.6""##;
const HULL: &str = r##"fill="#ffd21f" stroke="#24313d""##;
const OBSTACLE: &str = r##"fill="#66737f""##;
const GOAL: &str = r##"fill="#009e73" fill-opacity="0.3" stroke="#007a59""##;
const WATER: &str = "#dcedf7";

/// One frame of a video: 800 by 400 pixels from the side, 600 by 588 from the top, and 600 by 832 from the top with a
/// section below, for a spatial task. `trail` holds the episode's earlier moments, oldest first.
pub fn scene_svg(scene: &Scene, trail: &[TrailPoint]) -> String {
    let time = format!("t = {:.1} s", scene.time);
    match scene.view() {
        View::Side => side::frame(scene, trail).finish(&time, &side::readings(scene), side::AXES, &[]),
        View::Top => {
            let map = top::frame(scene, trail);
            let (size, map) = (map.size(), map.finish(&time, &top::readings(scene), top::AXES, &[]));
            let Some(floor_depth) = scene.floor_depth else { return map };
            let section = section::frame(scene, floor_depth);
            let mut both = Svg::new(size.0, size.1 + section.size().1);
            let section = section.finish("", &side::readings(scene), section::AXES, &[]);
            both.push(format_args!(r#"{map}<g transform="translate(0 {})">{section}</g>"#, size.1));
            both.finish()
        }
    }
}

/// Whole episodes over the scene's map or target. Paths take their colours as a chart's [`crate::Series`] do.
pub fn paths_svg(title: &str, scene: &Scene, paths: &[(String, Vec<TrailPoint>)]) -> String {
    let (colours, legend) = colours_and_legend(paths.iter().map(|(label, _)| (label.as_str(), Style::Line)));
    let project = match scene.view() {
        View::Side => side::project,
        View::Top => top::project,
    };
    let trails: Vec<_> = paths.iter().map(|(_, trail)| trail.as_slice()).collect();
    let lines: Vec<Vec<Point>> =
        trails.iter().map(|trail| trail.iter().map(|point| project(&point.pose)).collect()).collect();
    let (mut plot, axes) = match scene.view() {
        View::Side => (side::overview(scene, &trails, &legend), side::AXES),
        View::Top => (top::map(scene, &legend), top::AXES),
    };
    for (line, colour) in lines.iter().zip(colours) {
        draw_series(&mut plot, line, Style::Line, colour);
        draw_series(&mut plot, line.last().copied().as_slice(), Style::Points, colour);
    }
    plot.finish(title, "", axes, &legend)
}

/// Draws at most 2,048 of the poses. The stride is a power of two, so that the same ones are kept from frame to frame.
fn draw_trail(plot: &mut Plot, trail: &[TrailPoint], now: &Pose, project: fn(&Pose) -> Point) {
    let stride = trail.len().div_ceil(2048).next_power_of_two();
    plot.line(trail.iter().step_by(stride).map(|point| &point.pose).chain([now]).map(project), TRAIL);
}

/// `tip` gives the point at which a beam ends.
fn draw_beams<'a>(
    plot: &mut Plot,
    from: Point,
    beams: impl IntoIterator<Item = &'a Beam>,
    tip: impl Fn(&Beam) -> Point,
) {
    let [mut silent, mut echoing, mut echoes] = <[Path; 3]>::default();
    for beam in beams {
        let end = plot.pixel(tip(beam));
        let beams = if beam.echo { &mut echoing } else { &mut silent };
        beams.line([plot.pixel(from), end]);
        if beam.echo {
            echoes.circle(end, 2.5);
        }
    }
    plot.svg.path(&silent, r##"fill="none" stroke="#0072b2" stroke-opacity="0.45""##);
    plot.svg.path(&echoing, r##"fill="none" stroke="#c1121f""##);
    plot.svg.path(&echoes, r##"fill="#c1121f""##);
}

/// Draws `shapes`, whose nose points along +x, `length` pixels to their 100 units and turned counter-clockwise.
fn draw_vehicle(plot: &mut Plot, at: Point, angle: f64, length: f64, shapes: &str) {
    let ((x, y), degrees, scale) = (plot.pixel(at), -angle.to_degrees(), length / 100.0);
    plot.svg.push(format_args!(
        r#"<g transform="translate({x:.2} {y:.2}) rotate({degrees:.2}) scale({scale:.3})" stroke-width="{:.2}" {HULL}>{shapes}</g>"#,
        1.0 / scale
    ));
}
