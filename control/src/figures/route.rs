//! The route that a task lays out, and how far along it a vehicle has come.

use auv_client::v1::Purpose;
use nalgebra::Vector3;

use crate::evaluate::Flight;

type Place = Vector3<f64>;

pub struct Route {
    /// There are at least two.
    corners: Vec<Place>,
    /// From the first corner to each.
    distances: Vec<f64>,
}

impl Route {
    /// The scene's line to follow, or else the legs from the start through its waypoints.
    pub fn of(flight: &Flight) -> Option<Self> {
        let line = flight.scene.polylines.iter().find(|line| line.purpose() == Purpose::ToReach);
        let waypoints = flight.scene.waypoints.iter().map(|waypoint| Place::new(waypoint.x, waypoint.y, waypoint.z));
        Self::through(match line {
            Some(line) => line.points.iter().map(|point| Place::new(point.x, point.y, point.z)).collect(),
            None => places(flight).take(1).chain(waypoints).collect(),
        })
    }

    fn through(mut corners: Vec<Place>) -> Option<Self> {
        corners.dedup();
        let mut distances = vec![0.0];
        for [from, to] in corners.array_windows() {
            distances.push(distances[distances.len() - 1] + from.metric_distance(to));
        }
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
            while leg + 2 < self.corners.len() && miss(leg + 1) <= miss(leg) {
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

fn places(flight: &Flight) -> impl Iterator<Item = Place> {
    flight.trail.iter().map(|point| Place::new(point.pose.x, point.pose.y, point.pose.z))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_that_crosses_itself_is_followed_in_order() {
        let place = |(x, y): (f64, f64)| Place::new(x, y, -5.0);
        let route = Route::through([(0.0, 0.0), (8.0, 0.0), (8.0, 4.0), (4.0, 4.0), (4.0, -4.0)].map(place).into());
        let flown = [(4.0, 0.5), (8.5, 2.0), (6.0, 4.5), (4.0, 0.5)].map(place);
        assert_eq!(route.unwrap().follow(flown.into_iter()), [4.0, 10.0, 14.0, 19.5].map(|along| (along, 5.0)));
    }
}
