//! Signs that a map's file, though well formed, cannot be what its author meant.

use super::{Arena, Ball, Obstacle};

/// No map in metres fits in a square of this side, and one in degrees does unless it is over 10 km across.
const LEAST_SPREAD: f64 = 0.1;
/// Up to this spread, circles whose centres all lie within a tenth of the least radius are in degrees too.
const WIDEST_DEGREES: f64 = 1.0;
/// Every pair of sides is tested. A polygon with more corners was not typed by hand.
const MAX_TESTED_CORNERS: usize = 1000;

pub fn check_map(map: &[Obstacle], arena: Arena) -> Result<(), String> {
    if map.is_empty() {
        return Err("has no rows below its header".into());
    }
    let [[west, east], [south, north]] = bounds(map.iter().flat_map(points));
    let place = format!("x is from {west} to {east} and y from {south} to {north}");
    let spread = f64::max(east - west, north - south);
    let least_radius = map.iter().map(|obstacle| radius_and_depth(obstacle).0).fold(f64::MAX, f64::min);
    if spread > 0.0 && spread < (least_radius / 10.0).clamp(LEAST_SPREAD, WIDEST_DEGREES) {
        return Err(format!("{place}, which looks like degrees. Give metres from a local origin"));
    }
    if !map.iter().any(|obstacle| reaches_into(obstacle, arena)) {
        let floor = arena.floor_depth.map_or(String::new(), |depth| format!(", above the \"floor_depth\" of {depth}"));
        return Err(format!(
            "no obstacle is in the \"arena\", {:?}{floor}: {place}. Give metres from a local origin, or move the arena",
            arena.sides
        ));
    }
    Ok(())
}

/// A polygon's corners, a circle's centre, or the two ends of a patrol.
fn points(obstacle: &Obstacle) -> Vec<[f64; 2]> {
    match *obstacle {
        Obstacle::Circle([x, y, _]) => vec![[x, y]],
        Obstacle::Ball(Ball { x, y, to_x, to_y, .. }) => vec![[x, y], [to_x.unwrap_or(x), to_y.unwrap_or(y)]],
        Obstacle::Polygon { ref polygon } => polygon.clone(),
    }
}

/// The least and the greatest x, and then y.
fn bounds(points: impl IntoIterator<Item = [f64; 2]>) -> [[f64; 2]; 2] {
    points.into_iter().fold([[f64::MAX, f64::MIN]; 2], |bounds, point| {
        [0, 1].map(|axis| [bounds[axis][0].min(point[axis]), bounds[axis][1].max(point[axis])])
    })
}

fn radius_and_depth(obstacle: &Obstacle) -> (f64, Option<f64>) {
    match *obstacle {
        Obstacle::Circle([.., radius]) => (radius, None),
        Obstacle::Ball(ball) => (ball.radius, ball.depth),
        Obstacle::Polygon { .. } => (0.0, None),
    }
}

fn reaches_into(obstacle: &Obstacle, arena: Arena) -> bool {
    let (radius, depth) = radius_and_depth(obstacle);
    let overlaps = |&[low, high]: &[f64; 2]| low - radius <= arena.sides[1] && high + radius >= arena.sides[0];
    let is_buried = depth.zip(arena.floor_depth).is_some_and(|(depth, floor)| depth - radius > floor);
    bounds(points(obstacle)).iter().all(overlaps) && !is_buried
}

/// The first corners of two sides that cross. Sides that only touch do not.
pub fn crossing_sides(corners: &[[f64; 2]]) -> Option<[usize; 2]> {
    if corners.len() > MAX_TESTED_CORNERS {
        return None;
    }
    let side = |first: usize| [corners[first], corners[(first + 1) % corners.len()]];
    let splits = |[a, b]: [[f64; 2]; 2], other: [[f64; 2]; 2]| {
        let [start, end] = other.map(|point| (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0]));
        // The margin is for a corner that lies on the side, but for rounding.
        start.min(end) < -1e-6 && start.max(end) > 1e-6
    };
    let mut pairs = (0..corners.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
    pairs.find(|&[first, second]| splits(side(first), side(second)) && splits(side(second), side(first)))
}
