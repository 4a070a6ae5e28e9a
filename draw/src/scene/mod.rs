//! Pictures of a render state.

mod close_ups;
mod depth_history;
mod hull;
mod marks;
mod section;
mod side;
mod top;
mod trail;

use auv_proto::v1::{Beam, Pose, Scene, View};

use crate::chart::{Style, colours_and_legend, draw_series};
use crate::plot::{Picture, Plot};
use crate::svg::{Path, Point};
pub use trail::TrailPoint;

const TRAIL: &str = r##"stroke="#d55e00" stroke-width="1.6""##;
const HULL: &str = r##"fill="#ffd21f" stroke="#24313d""##;
const OBSTACLE: &str = r##"fill="#66737f""##;
const GOAL: &str = r##"fill="#009e73" fill-opacity="0.3" stroke="#007a59""##;
const WATER: &str = "#dcedf7";
/// The size inside the axes of the panel below a map.
const PANEL_AREA: Point = (504.0, 160.0);

/// One frame of a video: 800 by 400 pixels from the side, and 600 by 588 from the top, or 600 by 832 with the panel that
/// shows the depth in a three-dimensional task. In open water, close-ups of the vehicle make that 880 by 832. `trail`
/// holds the episode's earlier moments, oldest first.
pub fn scene_svg(scene: &Scene, trail: &[TrailPoint]) -> String {
    let time = format!("t = {:.1} s", scene.time);
    if scene.view() == View::Side {
        let mut plot = side::frame(scene, trail);
        marks::draw(&mut plot, scene, side::project);
        return plot.finish(&time, &side::readings(scene), side::AXES, &[]).markup;
    }
    let map = top::frame(scene, trail).finish(&time, &top::readings(scene), top::AXES, &[]);
    let with_panel = |map: Picture, panel: Plot, axes| map.above(panel.finish("", &side::readings(scene), axes, &[]));
    if let Some(floor_depth) = scene.floor_depth {
        return with_panel(map, section::frame(scene, floor_depth), section::AXES).markup;
    }
    if scene.arena.is_some() {
        return map.markup;
    }
    let now = TrailPoint::of(scene);
    let mut depths = depth_history::plot(thinned(trail).chain([&now]), &[]);
    depth_history::draw_wanted(&mut depths, thinned(trail).chain([&now]));
    depths.line(thinned(trail).chain([&now]).map(depth_history::project), TRAIL);
    let dot = depths.pixel(depth_history::project(&now));
    depths.svg.path(Path::default().circle(dot, 4.0), HULL);
    with_panel(map, depths, depth_history::AXES).beside(close_ups::column(scene)).markup
}

/// Whole episodes over the scene's map or target. Paths take their colours as a chart's [`crate::Series`] do.
pub fn paths_svg(title: &str, scene: &Scene, paths: &[(String, Vec<TrailPoint>)]) -> String {
    let (colours, legend) = colours_and_legend(paths.iter().map(|(label, _)| (label.as_str(), Style::Line)));
    let trails: Vec<_> = paths.iter().map(|(_, trail)| trail.as_slice()).collect();
    let points = trails.iter().copied().flatten();
    let with_paths = |mut plot: Plot, project: fn(&TrailPoint) -> Point| {
        for (trail, colour) in trails.iter().zip(&colours) {
            let line: Vec<_> = trail.iter().map(project).collect();
            draw_series(&mut plot, &line, Style::Line, colour);
            draw_series(&mut plot, line.last().copied().as_slice(), Style::Points, colour);
        }
        plot
    };
    if scene.view() == View::Side {
        let mut plot = side::overview(scene, &trails, &legend);
        marks::draw(&mut plot, scene, side::project);
        return with_paths(plot, |point| side::project(&point.pose)).finish(title, "", side::AXES, &legend).markup;
    }
    let map = |legend| {
        with_paths(top::map(scene, points.clone(), legend), |point| top::project(&point.pose)).finish(
            title,
            "",
            top::AXES,
            legend,
        )
    };
    if scene.arena.is_some() {
        return map(&legend).markup;
    }
    let mut depths = depth_history::plot(points.clone(), &legend);
    trails.iter().for_each(|trail| depth_history::draw_wanted(&mut depths, thinned(trail)));
    let depths = with_paths(depths, depth_history::project);
    map(&[]).above(depths.finish("", "", depth_history::AXES, &legend)).markup
}

/// At most 2,048 of the points. The stride is a power of two, so that the same ones are kept from frame to frame.
fn thinned(trail: &[TrailPoint]) -> impl Iterator<Item = &TrailPoint> + Clone {
    trail.iter().step_by(trail.len().div_ceil(2048).next_power_of_two())
}

fn draw_trail(plot: &mut Plot, trail: &[TrailPoint], now: &Pose, project: fn(&Pose) -> Point) {
    plot.line(thinned(trail).map(|point| &point.pose).chain([now]).map(project), TRAIL);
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

/// Draws a hull `length` pixels long, turned counter-clockwise by `angle`. Its `shapes` are 100 units long, nose to +x.
fn draw_vehicle(plot: &mut Plot, at: Point, angle: f64, length: f64, shapes: &str) {
    let (x, y) = plot.pixel(at);
    let degrees = -angle.to_degrees();
    let scale = length / 100.0;
    plot.svg.push(format_args!(
        r#"<g transform="translate({x:.2} {y:.2}) rotate({degrees:.2}) scale({scale:.3})" stroke-width="{:.2}" {HULL}>{shapes}</g>"#,
        1.0 / scale
    ));
}
