//! Hold an altitude over an unknown seabed, with an altimeter and a fan of beams that looks ahead.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{MAX_BEAMS, REWARD_WEIGHTS};
use crate::config::{Drawn, Keys, invalid, within, within_count};
use crate::lanes::{Lanes, Mask, Row, clear_lane, load, rows_in, sin_cos, splat, split, split_mut, store};
use crate::random::{Clock, uniform};
use crate::scene::{AltitudeTarget, Beam, Scene};
use crate::task::{Beginning, Details, Outcome, Task};
use crate::vehicle::vertical_flight::{self, VerticalFlight};
use crate::world::EXTENT;
use crate::world::seabed::{Seabed, cast, height_in};
use crate::{Component, Error, InfoKey, Role, Spec};

const MAX_ALTITUDE: f64 = 1000.0;
/// Of the seabed within the sonar's range. Every beam is tested against each.
const MAX_POINTS_IN_RANGE: usize = 10_000;

#[derive(Serialize, Deserialize)]
struct TerrainConfig {
    target_altitude: Drawn,
    step_seconds: f64,
    band: f64,
    success_share: f64,
    error_scale: f64,
    collision_reward: f64,
    start_altitude_spread: f64,
    beam_angles_deg: Vec<f64>,
    sonar_range: f64,
}

impl Default for TerrainConfig {
    fn default() -> Self {
        Self {
            target_altitude: Drawn::Fixed(3.0),
            step_seconds: 0.2,
            band: 0.5,
            success_share: 0.8,
            error_scale: 1.0,
            collision_reward: -100.0,
            start_altitude_spread: 0.5,
            beam_angles_deg: vec![-60.0, -40.0, -28.0, -20.0, -14.0, -8.0],
            sonar_range: 30.0,
        }
    }
}

impl TerrainConfig {
    fn check(&self) -> Result<(), Error> {
        within("step_seconds", self.step_seconds, 0.001..=1.0)?;
        within("band", self.band, 0.0..=MAX_ALTITUDE)?;
        within("success_share", self.success_share, 0.0..=1.0)?;
        within("error_scale", self.error_scale, 0.001..=MAX_ALTITUDE)?;
        within("collision_reward", self.collision_reward, REWARD_WEIGHTS)?;
        within("start_altitude_spread", self.start_altitude_spread, 0.0..=MAX_ALTITUDE)?;
        within_count("beam_angles_deg", self.beam_angles_deg.len(), 1..=MAX_BEAMS)?;
        self.beam_angles_deg.iter().try_for_each(|&angle| within("beam_angles_deg", angle, -180.0..=180.0))?;
        within("sonar_range", self.sonar_range, 0.1..=1000.0)
    }
}

/// A block is the flight's rows, these, each beam's distance, and the seabed's rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    target_altitude: Row,
    altitude: Row,
    steps_in_band: Row,
    is_success: Row,
    collision: Row,
}

pub struct Terrain {
    config: TerrainConfig,
    flight: VerticalFlight,
    seabed: Seabed,
    /// The sine and cosine of each beam's angle.
    directions: Vec<(f64, f64)>,
    points_in_range: usize,
}

impl Terrain {
    pub fn new(keys: &mut Keys) -> Result<Self, Error> {
        let config = keys.read(TerrainConfig::default())?;
        config.check()?;
        let flight = VerticalFlight::new(keys, config.step_seconds)?;
        let seabed = Seabed::new(keys, flight.vehicle().body.length)?;
        config.target_altitude.check("target_altitude", flight.vehicle().body.length..=MAX_ALTITUDE)?;
        let (highest, least_depth) =
            (config.target_altitude.interval()[1] + config.start_altitude_spread, seabed.least_depth());
        if highest > least_depth {
            let problem = format!(
                "with \"start_altitude_spread\" it reaches {highest} m, but the seabed can rise to a depth of {least_depth:.2} m"
            );
            return Err(invalid("target_altitude", problem));
        }
        let points_in_range = seabed.most_points(config.sonar_range);
        if points_in_range > MAX_POINTS_IN_RANGE {
            let problem =
                format!("covers {points_in_range} points of the seabed, and the limit is {MAX_POINTS_IN_RANGE}");
            return Err(invalid("sonar_range", problem));
        }
        let directions = config.beam_angles_deg.iter().map(|angle| angle.to_radians().sin_cos()).collect();
        Ok(Self { config, flight, seabed, directions, points_in_range })
    }

    #[inline(always)]
    fn split<'a>(&self, block: &'a [Row]) -> (&'a State, &'a [Row], &'a [Row]) {
        let (state, rest) = split(&block[self.flight.rows()..]);
        let (distances, seabed) = rest.split_at(self.directions.len());
        (state, distances, seabed)
    }

    /// Measures the altitude and every beam. Returns the lanes whose keel touched the seabed on its way `from` a point.
    #[inline(always)]
    fn sound<S: Simd>(&self, block: &mut [Row], from: [Lanes<S>; 2]) -> Mask<S> {
        let simd = from[0].simd;
        let range = self.config.sonar_range;
        let [x, y, theta, ..] = load(simd, &split::<vertical_flight::State>(block).0.motion);
        let (state, rest) = split_mut::<State>(&mut block[self.flight.rows()..]);
        let (distances, seabed) = rest.split_at_mut(self.directions.len());
        let (sin, cos) = sin_cos(theta);
        let (mut behind, mut ahead) = (splat(simd, 0.0), splat(simd, 0.0));
        for &(beam_sin, beam_cos) in &self.directions {
            let reach = (cos * beam_cos - sin * beam_sin) * range;
            (behind, ahead) = (behind.min(reach), ahead.max(reach));
        }
        // The window depends on the pose alone, so that measuring again gives the same bits.
        let window = self.seabed.window(seabed, x + behind, x + ahead);
        let altitude = y - height_in(&window, x);
        state.altitude.store(altitude);
        for (row, &(beam_sin, beam_cos)) in distances.iter_mut().zip(&self.directions) {
            row.store(cast(&window, [x, y], [cos * beam_cos - sin * beam_sin, sin * beam_cos + cos * beam_sin], range));
        }

        let keel = y - self.keel_drop(sin);
        let clearance = altitude - self.keel_drop(sin);
        clearance.simd_le(0.0) | self.seabed.strikes_a_peak(seabed, from, [x, keel], clearance)
    }

    /// How far the hull's lower end is below its centre.
    #[inline(always)]
    fn keel_drop<S: Simd>(&self, sin_pitch: Lanes<S>) -> Lanes<S> {
        let hull = &self.flight.vehicle().body;
        sin_pitch.abs() * (hull.length / 2.0) + hull.diameter / 2.0
    }

    /// The vehicle's x, and the z of its lower end.
    #[inline(always)]
    fn keel<S: Simd>(&self, simd: S, block: &[Row]) -> [Lanes<S>; 2] {
        let [x, y, pitch, ..] = load(simd, &split::<vertical_flight::State>(block).0.motion);
        [x, y - self.keel_drop(sin_cos(pitch).0)]
    }
}

impl Task for Terrain {
    fn spec(&self) -> Spec {
        let (config, (step_cost, reset_cost)) = (&self.config, self.flight.costs());
        let usual_altitude = config.target_altitude.interval()[1];
        let beam = |(index, &(sin, _)): (usize, &(f64, f64))| {
            let over_level_ground = (usual_altitude / sin.abs() / config.sonar_range).min(1.0);
            Component::beam(index, [0.0, config.beam_angles_deg[index].to_radians()], over_level_ground)
        };
        let mut observations =
            vec![Component::symmetric("altitude_error", "m", MAX_ALTITUDE, 0.5).with_role(Role::TrackedError)];
        observations.extend(self.flight.observations());
        observations.extend(self.directions.iter().enumerate().map(beam));
        let place = vec![
            Component::symmetric("x", "m", EXTENT, 100.0),
            Component::new("altitude", "m", [0.0, MAX_ALTITUDE], usual_altitude),
        ];
        let sounding_cost = 20 + self.points_in_range * (4 + self.directions.len()) / 3;
        Spec {
            observations,
            actions: VerticalFlight::actions(),
            start: [place, self.flight.start()].concat(),
            infos: vec![
                InfoKey::flag("is_success"),
                InfoKey::flag("collision"),
                InfoKey::value("altitude_error", "m").with_role(Role::TrackedError),
                InfoKey::value("energy_j", "J"),
            ],
            step_seconds: config.step_seconds,
            state_size: self.flight.rows() + rows_in::<State>() + self.directions.len() + self.seabed.rows(),
            step_cost: step_cost + sounding_cost,
            reset_cost: reset_cost + sounding_cost + 400,
        }
    }

    fn details(&self) -> Details {
        Details {
            reward_terms: vec!["reward_altitude", "reward_ending"],
            true_state: VerticalFlight::true_state(),
            idle_action: 0.0,
        }
    }

    fn reset(&self, block: &mut [Row], Beginning { lane, rng, key, start }: Beginning) -> Result<(), &'static str> {
        let (flight, own) = block.split_at_mut(self.flight.rows());
        clear_lane(own, lane);
        let (state, rest) = split_mut::<State>(own);
        let seabed = &mut rest[self.directions.len()..];
        self.seabed.reset(seabed, lane, rng);
        state.target_altitude.0[lane] = self.config.target_altitude.draw(rng);
        let altitude = state.target_altitude.0[lane] + uniform(rng, [0.0, self.config.start_altitude_spread]);
        self.flight.reset(flight, lane, key, |cruise_speed| {
            let usual = [self.seabed.west_end(), altitude, 0.0, cruise_speed, 0.0, 0.0, 0.0];
            let mut start = start.and_then(<[f64]>::first_chunk).copied().unwrap_or(usual);
            start[1] += self.seabed.height(seabed, lane, start[0]);
            start
        });
        Ok(())
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], _: &Clock) {
        self.flight.refresh(simd, block);
        self.sound(block, self.keel(simd, block));
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &Clock,
        actions: &[Row],
        terms: &mut [Row],
    ) -> Outcome<S> {
        let (config, zero, from) = (&self.config, splat(simd, 0.0), self.keel(simd, block));
        let diverged = self.flight.fly(block, clock, actions[0].load(simd));
        let touched = self.sound(block, from);

        let state = split_mut::<State>(&mut block[self.flight.rows()..]).0;
        let error = (state.altitude.load(simd) - state.target_altitude.load(simd)).abs();
        let steps_in_band = state.steps_in_band.load(simd) + error.simd_le(config.band).select(zero + 1.0, zero);
        state.steps_in_band.store(steps_in_band);
        state
            .is_success
            .store_flags(simd, !touched & steps_in_band.simd_ge(clock.steps.load(simd) * config.success_share));
        state.collision.store_flags(simd, touched);
        let tracking = touched.select(zero, config.error_scale / (error + config.error_scale));
        let ending = touched.select(zero + config.collision_reward, zero);
        store(terms, [tracking, ending]);
        Outcome { reward: tracking + ending, terminated: touched, diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], observations: &mut [Row]) {
        let (state, distances, _) = self.split(block);
        observations[0].store(state.altitude.load(simd) - state.target_altitude.load(simd));
        self.flight.observe(simd, block, &mut observations[1..7]);
        for (observation, distance) in observations[7..].iter_mut().zip(distances) {
            observation.store(distance.load(simd) / self.config.sonar_range);
        }
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, block: &[Row], infos: &mut [Row], true_state: &mut [Row]) {
        let state = self.split(block).0;
        (infos[0], infos[1]) = (state.is_success, state.collision);
        infos[2].store(state.altitude.load(simd) - state.target_altitude.load(simd));
        infos[3] = split::<vertical_flight::State>(block).0.energy;
        self.flight.report(simd, block, true_state);
    }

    fn scene(&self, block: &[Row], _: &Clock, lane: usize) -> Scene {
        let ((state, distances, seabed), scene) = (self.split(block), self.flight.scene(block, lane));
        let beam = |(angle, row): (&f64, &Row)| {
            let distance = row.0[lane];
            Beam { angle: angle.to_radians(), distance, echo: distance < self.config.sonar_range, ..Beam::default() }
        };
        Scene {
            beams: self.config.beam_angles_deg.iter().zip(distances).map(beam).collect(),
            seabed: self.seabed.around(seabed, lane, scene.position[0]),
            altitude_target: Some(AltitudeTarget { altitude: state.target_altitude.0[lane], band: self.config.band }),
            ..scene
        }
    }
}
