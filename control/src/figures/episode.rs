//! One episode, as one or more controllers flew it.

use auv_client::v1::EnvironmentSpec;
use auv_draw::{Chart, Scale, Series, Style, TrailPoint, panels_svg, paths_svg};

use super::figure::Figure;
use super::route::{Route, distances_travelled};
use super::signals::{self, Signal};
use crate::evaluate::{Episode, Flight};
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
    let line = |label, style, values: &[f64]| {
        Series::new(label, style, longest.flight.trail.iter().map(|point| point.time).zip(values.iter().copied()))
    };
    let of_each: Vec<_> = flights.iter().map(|&(name, episode)| (name, signals(episode))).collect();
    let panel = |Signal { label, set_points, is_depth, .. }: Signal| {
        let alike = of_each.iter().flat_map(|(name, all)| all.iter().map(move |signal| (*name, signal)));
        let alike: Vec<_> = alike.filter(|(_, signal)| signal.label == label).collect();
        let mut series: Vec<_> = alike.iter().map(|(name, signal)| line(name, Style::Thin, &signal.values)).collect();
        // On a path, each vehicle has set points of its own, since they follow from how far it has come.
        let others = alike.iter().map(|(_, signal)| &signal.set_points).filter(|own| !set_points.starts_with(own));
        series.extend(others.chain([&set_points]).map(|values| line("set point", Style::Reference, values)));
        alike.iter().any(|(_, signal)| is_shown(signal)).then(|| Chart {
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
    let travelled = |flight: &Flight, depth: fn(&TrailPoint) -> f64| -> Vec<_> {
        distances_travelled(flight).into_iter().zip(flight.trail.iter().map(depth)).collect()
    };
    let longest = &longest(flights).flight;
    let route = Route::of(longest);
    let (x_label, wanted) = match &route {
        Some(route) => ("distance along the route (m)", route.profile()),
        None if longest.route_line().is_some() => {
            ("distance travelled (m)", travelled(longest, |point| point.target_depth.unwrap_or(f64::NAN)))
        }
        None => return None,
    };
    let line = |&(label, Episode { flight, .. }): &Flown| {
        let points =
            route.as_ref().map_or_else(|| travelled(flight, |point| -point.pose.z), |to| to.profile_of(flight));
        Series::new(label, Style::Line, points)
    };
    let mut series: Vec<_> = flights.iter().map(line).collect();
    let is_level = series.iter().all(|line| line.points.iter().all(|point| point.1 == line.points[0].1));
    series.push(Series::new("route", Style::Reference, wanted));
    let chart = Chart {
        title: title.into(),
        x_label: x_label.into(),
        y_label: "depth (m)".into(),
        series,
        y_scale: Scale::AtLeast(LEAST_PROFILE_SPAN_M),
        y_down: true,
        ..Chart::default()
    };
    (!is_level).then(|| Figure::new(DEPTH_PROFILE, "The true depth, and the route's.", chart.svg()))
}
