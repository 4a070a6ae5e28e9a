//! Follows obstacles from ping to ping, to tell how fast each echo moves over the ground.
//!
//! Each obstacle is taken for a circle, and has a Kalman filter of constant velocity. The filters work in a frame that
//! is fixed to the ground by dead reckoning. Callers use the vehicle's own: forward and port.

use nalgebra::{Matrix2, Rotation2, Vector2};

use super::gains::{Gain, gains};
use super::histogram::{Forecast, Vector};

/// How far an obstacle's centre may be from where its nearest echo puts it, along the beam.
const RANGE_ERROR_M: f64 = 0.4;
/// An obstacle is forgotten after this long with no echo.
const PATIENCE_S: f64 = 1.6;

// A file of gains from before the tracker has none of these, and flies with it off.
gains! {
    /// The shares of an obstacle's estimated velocity that its echoes are expected to keep: towards the vehicle, away
    /// from it, and across the line of sight. One that moves away may turn back, and a crossing speed is a rough guess.
    closing_share: 0.0..2.0 = 0.0,
    opening_share: -1.0..1.0 = 0.0,
    crossing_share: -0.3..1.3 = 0.0,
    /// The room to keep from an echo grows by the way that its obstacle goes in this time.
    margin_per_speed_s: -0.5..3.5 = 0.0,
    /// The radius that every obstacle is taken to have, and how far from that circle an echo of it may lie.
    obstacle_radius_m: 1.5..9.0 = 5.0,
    gate_m: 1.5..12.0 = 3.0,
    /// The filters' standard deviations: of a bearing, of a new obstacle's speed, and of its change in a second.
    bearing_error_rad: 0.02..0.5 = 0.1,
    speed_spread_m_s: 0.05..2.0 = 0.5,
    speed_change_m_s: 0.05..1.0 = 0.1,
}
pub const GAINS: &[Gain] = Gains::ALL;

#[derive(Clone, Copy)]
pub struct Echo {
    /// A unit vector, which is level wherever there is a tracker.
    pub direction: Vector,
    pub range: f64,
    /// Whether the last ping had one near it. No other echo begins a track.
    pub is_confirmed: bool,
    /// Over the ground. The tracker fills it in.
    pub velocity: Vector2<f64>,
}

#[derive(Clone)]
struct Track {
    /// From the vehicle.
    centre: Vector2<f64>,
    velocity: Vector2<f64>,
    /// The blocks of the covariance: of the centre, of the centre with the velocity, and of the velocity.
    centre_covariance: Matrix2<f64>,
    cross_covariance: Matrix2<f64>,
    velocity_covariance: Matrix2<f64>,
    unheard_s: f64,
    /// The sum of the directions of this ping's echoes, and the least of their ranges.
    heard: Option<(Vector2<f64>, f64)>,
}

#[derive(Clone)]
pub struct Tracker {
    gains: Gains,
    heading: Rotation2<f64>,
    tracks: Vec<Track>,
    /// The track of each echo of this ping.
    owners: Vec<Option<usize>>,
}

impl Tracker {
    /// None if the gains make no use of it.
    pub fn new(gains: &[f64]) -> Option<Self> {
        let gains = Gains::new(gains);
        let tracker = Self { gains, heading: Rotation2::identity(), tracks: Vec::new(), owners: Vec::new() };
        let uses = [gains.closing_share, gains.opening_share, gains.crossing_share, gains.margin_per_speed_s];
        (uses != [0.0; 4]).then_some(tracker)
    }

    /// The vehicle has moved by a stride, and turned to port by `turn`.
    pub fn advance(&mut self, [ahead, port, _]: Vector, turn: f64, seconds: f64) {
        let half_turn = Rotation2::new(turn / 2.0);
        let stride = self.heading * half_turn * Vector2::new(ahead, port);
        self.heading *= half_turn * half_turn;
        self.tracks.retain(|track| track.unheard_s < PATIENCE_S);
        for track in &mut self.tracks {
            track.predict(seconds, self.gains.speed_change_m_s);
            track.centre -= stride;
        }
    }

    /// Takes one ping's echoes, which it sorts, and gives each the velocity of the obstacle that it came from.
    pub fn listen(&mut self, echoes: &mut [Echo]) {
        let gains = self.gains;
        // A new obstacle's nearest echo is the one that points at its centre.
        echoes.sort_unstable_by(|a, b| a.range.total_cmp(&b.range));
        self.owners.clear();
        for echo in &*echoes {
            let direction = self.heading * Vector2::new(echo.direction[0], echo.direction[1]);
            let mut owner = self.track_at(direction * echo.range);
            if owner.is_none() && echo.is_confirmed {
                owner = Some(self.tracks.len());
                self.tracks.push(Track::new(direction * (echo.range + gains.obstacle_radius_m), &gains));
            }
            if let Some(owner) = owner {
                self.tracks[owner].heard.get_or_insert((Vector2::zeros(), echo.range)).0 += direction;
            }
            self.owners.push(owner);
        }
        for track in &mut self.tracks {
            if let Some((directions, nearest)) = track.heard.take() {
                let direction = directions.try_normalize(1e-9).unwrap_or(Vector2::x());
                track.correct(direction, nearest + gains.obstacle_radius_m, gains.bearing_error_rad);
            }
        }
        for (echo, owner) in echoes.iter_mut().zip(&self.owners) {
            if let &Some(owner) = owner {
                echo.velocity = self.heading.inverse() * self.tracks[owner].velocity;
            }
        }
    }

    /// What to expect of an echo that has been through `listen`.
    pub fn forecast(&self, echo: &Echo) -> Forecast {
        let gains = self.gains;
        let sight = Vector2::new(echo.direction[0], echo.direction[1]);
        let opening = echo.velocity.dot(&sight);
        let share = if opening > 0.0 { gains.opening_share } else { gains.closing_share };
        let velocity = sight * (opening * share) + (echo.velocity - sight * opening) * gains.crossing_share;
        Forecast { velocity: [velocity.x, velocity.y, 0.0], margin: gains.margin_per_speed_s * echo.velocity.norm() }
    }

    /// The track whose circle is nearest to a place, if that is within the gate.
    fn track_at(&self, place: Vector2<f64>) -> Option<usize> {
        let misses = self.tracks.iter().map(|track| (track.centre - place).norm() - self.gains.obstacle_radius_m);
        let nearest = misses.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        nearest.filter(|&(_, miss)| miss < self.gains.gate_m).map(|(index, _)| index)
    }
}

impl Track {
    fn new(centre: Vector2<f64>, gains: &Gains) -> Self {
        Self {
            centre,
            velocity: Vector2::zeros(),
            // So wide that the first correction decides the centre.
            centre_covariance: Matrix2::identity() * 1e4,
            cross_covariance: Matrix2::zeros(),
            velocity_covariance: Matrix2::identity() * gains.speed_spread_m_s.powi(2),
            unheard_s: 0.0,
            heard: None,
        }
    }

    fn predict(&mut self, seconds: f64, speed_change: f64) {
        self.centre += self.velocity * seconds;
        let cross = self.cross_covariance + self.velocity_covariance * seconds;
        self.centre_covariance += (cross + self.cross_covariance.transpose()) * seconds;
        self.cross_covariance = cross;
        self.velocity_covariance += Matrix2::identity() * speed_change.powi(2) * seconds;
        self.unheard_s += seconds;
    }

    /// A sonar knows an obstacle's distance far better than its direction, so closing speeds are learnt first.
    fn correct(&mut self, direction: Vector2<f64>, distance: f64, bearing_error: f64) {
        // Both errors are taken along and across the expected line of sight, which is steadier than the measured one.
        let expected = self.centre.norm().max(1e-9);
        let sight = self.centre / expected;
        let along = sight * sight.transpose();
        let across = Matrix2::identity() - along;
        let noise = along * RANGE_ERROR_M.powi(2) + across * (bearing_error * distance).powi(2);
        let Some(weight) = (self.centre_covariance + noise).try_inverse() else { return };
        let centre_gain = self.centre_covariance * weight;
        let velocity_gain = self.cross_covariance.transpose() * weight;
        let surprise = sight * (distance - expected) + across * direction * expected;
        self.centre += centre_gain * surprise;
        self.velocity += velocity_gain * surprise;
        self.velocity_covariance -= velocity_gain * self.cross_covariance;
        self.cross_covariance -= centre_gain * self.cross_covariance;
        self.centre_covariance -= centre_gain * self.centre_covariance;
        self.unheard_s = 0.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baselines::histogram::direction;

    /// A vehicle that turns as it goes, and a circle that it hears on the beam of 15 degrees that holds its centre.
    #[test]
    fn it_finds_an_obstacles_velocity_over_the_ground_from_coarse_beams() {
        let seconds = 0.5;
        let stride = Vector2::new(0.75, 0.0);
        let turn = 0.02;
        for truth in [[0.0, 0.0], [-1.0, 0.0], [0.0, -1.0], [0.7, 0.7]].map(Vector2::from) {
            let mut tracker = Tracker::new(&[1.0, 1.0, 1.0, 0.0, 5.0, 5.0, 0.08, 0.7, 0.03]).unwrap();
            let mut centre = Vector2::new(35.0, 20.0);
            let mut heading = 0.0;
            let mut found = Vector2::zeros();
            for _ in 0..24 {
                centre += truth * seconds - Rotation2::new(heading + turn / 2.0) * stride;
                heading += turn;
                tracker.advance([stride.x, stride.y, 0.0], turn, seconds);
                let beam = ((centre.y.atan2(centre.x) - heading).to_degrees() / 15.0).round() * 15.0;
                let direction = direction(beam.to_radians(), 0.0);
                let mut ping =
                    [Echo { direction, range: centre.norm() - 5.0, is_confirmed: true, velocity: Vector2::zeros() }];
                tracker.listen(&mut ping);
                found = Rotation2::new(heading) * ping[0].velocity;
            }
            // Ranges are exact. A beam is 9 m wide out here, which over 12 s leaves the speed across it far less sure.
            let error = found - truth;
            let line_of_sight = centre.normalize();
            assert!(error.dot(&line_of_sight).abs() < 0.3, "{found} does not close as {truth} does");
            assert!(error.perp(&line_of_sight).abs() < 0.45, "{found} does not cross as {truth} does");
        }
    }
}
