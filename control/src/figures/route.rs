//! The route that a task lays out, and how far along it a vehicle has come.

use nalgebra::Vector3;

use crate::evaluate::Flight;

type Place = Vector3<f64>;

const ROUNDING_M: f64 = 1e-6;

pub struct Route {
    /// There are at least two.
    corners: Vec<Place>,
    /// From the first corner to each.
    distances: Vec<f64>,
}

impl Route {
    /// The scene's line to follow, or else the legs from the start through its waypoints. There is none where the
    /// last scene no longer shows the line's start.
    pub fn of(flight: &Flight) -> Option<Self> {
        if flight.moments.iter().any(|moment| moment.route_start != flight.moments[0].route_start) {
            return None;
        }
        let waypoints = flight.scene.waypoints.iter().map(|waypoint| Place::new(waypoint.x, waypoint.y, waypoint.z));
        Self::through(match flight.route_line() {
            Some(line) => line.points.iter().map(|point| Place::new(point.x, point.y, point.z)).collect(),
            None => places(flight).take(1).chain(waypoints).collect(),
        })
    }

    fn through(mut corners: Vec<Place>) -> Option<Self> {
        corners.dedup();
        let distances = distances_along(&corners);
        (corners.len() > 1).then_some(Self { corners, distances })
    }

    /// Its own depth against the distance along it.
    pub fn profile(&self) -> Vec<(f64, f64)> {
        self.distances.iter().zip(&self.corners).map(|(&distance, corner)| (distance, -corner.z)).collect()
    }

    /// A flight's depth against the distance along the route.
    pub fn profile_of(&self, flight: &Flight) -> Vec<(f64, f64)> {
        self.follow(places(flight))
    }

    /// It only ever moves on to the next leg, so that a route may cross itself.
    fn follow(&self, places: impl Iterator<Item = Place>) -> Vec<(f64, f64)> {
        let mut leg = 0;
        let point = |place: Place| {
            let miss = |leg| self.nearest(leg, place).metric_distance(&place);
            // A leg that leads straight back is just as near, so being nearer must be clear.
            let is_past = |leg: usize| self.nearest(leg, place).metric_distance(&self.corners[leg + 1]) < ROUNDING_M;
            while leg + 2 < self.corners.len() && (is_past(leg) || miss(leg + 1) < miss(leg) - ROUNDING_M) {
                leg += 1;
            }
            (self.distances[leg] + self.nearest(leg, place).metric_distance(&self.corners[leg]), -place.z)
        };
        places.map(point).collect()
    }

    fn nearest(&self, leg: usize, place: Place) -> Place {
        let from = self.corners[leg];
        let along = self.corners[leg + 1] - from;
        from + along * ((place - from).dot(&along) / along.norm_squared()).clamp(0.0, 1.0)
    }
}

/// How far the vehicle had come at each point of its trail.
pub fn distances_travelled(flight: &Flight) -> Vec<f64> {
    distances_along(&places(flight).collect::<Vec<_>>())
}

fn distances_along(places: &[Place]) -> Vec<f64> {
    let mut distances = vec![0.0];
    for [from, to] in places.array_windows() {
        distances.push(distances[distances.len() - 1] + from.metric_distance(to));
    }
    distances
}

fn places(flight: &Flight) -> impl Iterator<Item = Place> {
    flight.trail.iter().map(|point| Place::new(point.pose.x, point.pose.y, point.pose.z))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_out_is_not_taken_for_the_way_back() {
        let place = |x: f64| Place::new(x, 0.0, -5.0);
        let route = Route::through([0.0, 8.0, 0.0].map(place).into()).unwrap();
        assert_eq!(route.follow([2.0, 9.0, 2.0].map(place).into_iter()), [2.0, 8.0, 14.0].map(|along| (along, 5.0)));
    }

    #[test]
    fn a_route_that_crosses_itself_is_followed_in_order() {
        let place = |(x, y): (f64, f64)| Place::new(x, y, -5.0);
        let route = Route::through([(0.0, 0.0), (8.0, 0.0), (8.0, 4.0), (4.0, 4.0), (4.0, -4.0)].map(place).into());
        let flown = [(4.0, 0.5), (8.5, 2.0), (6.0, 4.5), (4.0, 0.5)].map(place);
        assert_eq!(route.unwrap().follow(flown.into_iter()), [4.0, 10.0, 14.0, 19.5].map(|along| (along, 5.0)));
    }
}
