//! One episode, as one or more controllers flew it.

use auv_client::v1::EnvironmentSpec;
use auv_draw::{Chart, Scale, Series, Style, panels_svg, paths_svg};

use super::figure::Figure;
use super::route::Route;
use super::signals::{self, Signal};
use crate::evaluate::Episode;
use crate::files::run_files::{ACTUATORS, DEPTH_PROFILE, TIME_HISTORY};

/// More panels than this stand in two columns, and the actuators then get a figure of their own.
const MOST_PANELS_DOWN: usize = 6;
/// In metres, degrees or newtons, and below what any vehicle's sensors resolve.
const LEAST_SPAN: f64 = 0.01;
/// A level route is not drawn as if its ripples were hills.
const LEAST_PROFILE_SPAN_M: f64 = 1.0;

/// A controller's name, and the episode with its flight.
pub type Flown<'a> = (&'a str, &'a Episode);

/// The paths on the task's map. There is at least one flight.
pub fn paths(name: &str, title: &str, flights: &[Flown]) -> Figure {
    let trails: Vec<_> = flights.iter().map(|&(label, episode)| (label.into(), episode.flight.trail.clone())).collect();
    Figure::new(
        name,
        "True paths. A dot marks where each ended.",
        paths_svg(title, &longest(flights).flight.scene, &trails),
    )
}

/// The figures against time, and the depth profile of a route. There is at least one flight.
pub fn of_episode(title: &str, spec: &EnvironmentSpec, flights: &[Flown]) -> Vec<Figure> {
    let mut motion = panels(flights, |episode| signals::motion(spec, episode), Signal::moves);
    let mut actuators = panels(flights, signals::actuators, |_| true);
    if motion.len() + actuators.len() <= MOST_PANELS_DOWN {
        motion.append(&mut actuators);
    }
    let caption = "True values against time. Pitch is positive nose up, roll is positive starboard down, and the \
                   heading is counter-clockwise from east. An actuator shows what it reached, and not its command.";
    let figure = |(name, panels): (&str, Vec<Chart>)| {
        let columns = if panels.len() > MOST_PANELS_DOWN { 2 } else { 1 };
        (!panels.is_empty()).then(|| Figure::new(name, caption, panels_svg(title, &panels, columns)))
    };
    let against_time = [(TIME_HISTORY, motion), (ACTUATORS, actuators)].into_iter().filter_map(figure);
    against_time.chain(depth_profile(title, flights)).collect()
}

/// Its set points and its scene reach furthest in time.
fn longest<'a>(flights: &[Flown<'a>]) -> &'a Episode {
    flights
        .iter()
        .rev()
        .map(|flown| flown.1)
        .max_by_key(|episode| episode.flight.trail.len())
        .expect("there is a flight")
}

/// A panel for each signal that `is_shown` in any of the flights.
fn panels(flights: &[Flown], signals: impl Fn(&Episode) -> Vec<Signal>, is_shown: fn(&Signal) -> bool) -> Vec<Chart> {
    let longest = longest(flights);
    let times = || longest.flight.trail.iter().map(|point| point.time);
    let of_each: Vec<_> = flights.iter().map(|(label, episode)| (label, signals(episode))).collect();
    let panel = |Signal { label, set_points, is_depth, .. }: Signal| {
        let alike = || {
            of_each
                .iter()
                .filter_map(|(name, signals)| Some((name, signals.iter().find(|other| other.label == label)?)))
        };
        let line =
            |(name, signal): (&&&str, &Signal)| Series::new(name, Style::Thin, times().zip(signal.values.clone()));
        let mut series: Vec<_> = alike().map(line).collect();
        if !set_points.is_empty() {
            series.push(Series::new("set point", Style::Reference, times().zip(set_points)));
        }
        alike().any(|(_, signal)| is_shown(signal)).then(|| Chart {
            x_label: "time (s)".into(),
            y_label: label.clone(),
            series,
            y_scale: Scale::AtLeast(LEAST_SPAN),
            y_down: is_depth,
            ..Chart::default()
        })
    };
    signals(longest).into_iter().filter_map(panel).collect()
}

/// Only where there is a route, and the vehicle can change its depth.
fn depth_profile(title: &str, flights: &[Flown]) -> Option<Figure> {
    let route = Route::of(&longest(flights).flight)?;
    let line = |&(label, episode): &Flown| Series::new(label, Style::Line, route.profile_of(&episode.flight));
    let mut series: Vec<_> = flights.iter().map(line).collect();
    let is_level = series.iter().all(|line| line.points.iter().all(|point| point.1 == line.points[0].1));
    series.push(Series::new("route", Style::Reference, route.profile()));
    let chart = Chart {
        title: title.into(),
        x_label: "distance along the route (m)".into(),
        y_label: "depth (m)".into(),
        series,
        y_scale: Scale::AtLeast(LEAST_PROFILE_SPAN_M),
        y_down: true,
        ..Chart::default()
    };
    (!is_level).then(|| Figure::new(DEPTH_PROFILE, "The true depth, at the nearest point of the route.", chart.svg()))
}
