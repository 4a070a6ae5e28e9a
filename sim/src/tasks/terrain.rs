//! Hold an altitude over an unknown seabed, with an altimeter and a fan of beams that looks ahead.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{MAX_BEAMS, REWARD_WEIGHTS};
use crate::config::{Drawn, Keys, invalid, within, within_count};
use crate::lanes::{Lanes, Mask, Row, sin_cos, splat};
use crate::layout::{Layout, Slot, Span, named_rows, spans_mut};
use crate::random::{EpisodeClock, EpisodeKey, uniform};
use crate::readout::Readout;
use crate::scene::{AltitudeTarget, Beam, Scene};
use crate::task::{Cost, Outcome, ResetContext, Task, TaskSpec, reward_terms};
use crate::vehicle::{VerticalFlight, VerticalStart};
use crate::world::EXTENT;
use crate::world::seabed::{Seabed, Window, cast, height_in};
use crate::world::water::Exposure;
use crate::{ActionSpace, Component, Error, InfoKey, Role};

const MAX_ALTITUDE: f64 = 1000.0;
/// Every beam is tested against each point of the seabed that is within the sonar's range.
const MAX_POINTS_IN_RANGE: usize = 10_000;

#[derive(Serialize, Deserialize)]
struct TerrainConfig {
    target_altitude: Drawn,
    observe_target: bool,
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
            observe_target: false,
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

named_rows! {
    struct State {
        target_altitude: Row,
        altitude: Row,
        steps_in_band: Row,
        is_success: Row,
        collision: Row,
    }
}

reward_terms!(altitude, ending);

pub struct Terrain {
    config: TerrainConfig,
    flight: VerticalFlight,
    seabed: Seabed,
    /// The sine and cosine of each beam's angle.
    directions: Vec<(f64, f64)>,
    points_in_range: usize,
    state: Slot<State>,
    distances: Span,
    seabed_rows: Span,
}

impl Terrain {
    pub fn new(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let config = keys.read(TerrainConfig::default())?;
        config.check()?;
        let flight = VerticalFlight::new(keys, layout, Exposure::OverFloor, config.step_seconds)?;
        let seabed = Seabed::new(keys, flight.vehicle().body.length)?;
        // From this altitude on, the hull clears level ground at any pitch.
        let hull = &flight.vehicle().body;
        config.target_altitude.check("target_altitude", (hull.length + hull.height) / 2.0..=MAX_ALTITUDE)?;
        let highest = config.target_altitude.interval()[1] + config.start_altitude_spread;
        let least_depth = seabed.least_depth();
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
        Ok(Self {
            directions: config.beam_angles_deg.iter().map(|angle| angle.to_radians().sin_cos()).collect(),
            state: layout.slot("terrain"),
            distances: layout.section("sonar.distances", config.beam_angles_deg.len()),
            seabed_rows: layout.map("seabed", seabed.rows()),
            config,
            flight,
            seabed,
            points_in_range,
        })
    }

    /// Measures the altitude and every beam. Returns the lanes whose keel touched the seabed on its way `from` a point.
    #[inline(always)]
    fn sound<S: Simd>(&self, block: &mut [Row], from: [Lanes<S>; 2]) -> Mask<S> {
        let simd = from[0].simd;
        let range = self.config.sonar_range;
        let [x, y, theta, ..] = self.flight.motion(simd, block);
        let [distances, seabed] = spans_mut(block, [self.distances, self.seabed_rows]);
        let (sin, cos) = sin_cos(theta);
        let [mut behind, mut ahead] = [splat(simd, 0.0); 2];
        for &(beam_sin, beam_cos) in &self.directions {
            let reach = (cos * beam_cos - sin * beam_sin) * range;
            behind = behind.min(reach);
            ahead = ahead.max(reach);
        }
        // The window depends on the pose alone, so that measuring again gives the same bits.
        let mut window = Window::new();
        self.seabed.window(seabed, x + behind, x + ahead, &mut window);
        let floor = height_in(&window, x);
        for (row, &(beam_sin, beam_cos)) in distances.iter_mut().zip(&self.directions) {
            row.store(cast(&window, [x, y], [cos * beam_cos - sin * beam_sin, sin * beam_cos + cos * beam_sin], range));
        }

        let altitude = y - floor;
        let keel = y - self.keel_drop(sin);
        let clearance = altitude - self.keel_drop(sin);
        let touched = clearance.simd_le(0.0) | self.seabed.strikes_a_peak(seabed, from, [x, keel], clearance);
        self.state.get_mut(block).altitude.store(altitude);
        self.flight.water.set_depth(block, -floor);
        touched
    }

    /// How far the hull's lower end is below its centre.
    #[inline(always)]
    fn keel_drop<S: Simd>(&self, sin_pitch: Lanes<S>) -> Lanes<S> {
        let hull = &self.flight.vehicle().body;
        sin_pitch.abs() * (hull.length / 2.0) + hull.height / 2.0
    }

    /// The vehicle's x, and the z of its lower end.
    #[inline(always)]
    fn keel<S: Simd>(&self, simd: S, block: &[Row]) -> [Lanes<S>; 2] {
        let [x, y, pitch, ..] = self.flight.motion(simd, block);
        [x, y - self.keel_drop(sin_cos(pitch).0)]
    }

    /// It is positive above the target.
    #[inline(always)]
    fn altitude_error<S: Simd>(&self, simd: S, block: &[Row]) -> Lanes<S> {
        let state = self.state.get(block);
        state.altitude.load(simd) - state.target_altitude.load(simd)
    }

    fn usual_altitude(&self) -> f64 {
        self.config.target_altitude.interval()[1]
    }

    fn beam_component(&self, index: usize) -> Component {
        let angle = self.config.beam_angles_deg[index].to_radians();
        let over_level_ground = (self.usual_altitude() / angle.sin().abs() / self.config.sonar_range).min(1.0);
        Component::beam(index, [0.0, angle], self.config.sonar_range, over_level_ground)
    }
}

impl Task for Terrain {
    const REWARD_TERMS: &[&str] = REWARD_NAMES;

    fn spec(&self) -> TaskSpec {
        let place = vec![
            Component::symmetric("x", "m", EXTENT, 100.0),
            Component::new("altitude", "m", [0.0, MAX_ALTITUDE], self.usual_altitude()),
        ];
        let flying = self.flight.cost();
        let sounding = 20 + self.points_in_range * (4 + self.directions.len()) / 3;
        TaskSpec {
            actions: ActionSpace::Box(self.flight.actions()),
            idle_action: vec![0.0; self.flight.actuators.len()],
            start: [place, self.flight.start_space()].concat(),
            step_seconds: self.config.step_seconds,
            cost: Cost { step: flying.step + sounding, reset: flying.reset + sounding + 400 },
        }
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, rng, key, start }: ResetContext,
    ) -> Result<(), &'static str> {
        self.seabed.reset(&mut block[self.seabed_rows], lane, rng);
        let target_altitude = self.config.target_altitude.draw(rng);
        self.state.clear(block, lane);
        self.state.get_mut(block).target_altitude.0[lane] = target_altitude;
        let usual = VerticalStart {
            x: self.seabed.west_end(),
            y: target_altitude + uniform(rng, [0.0, self.config.start_altitude_spread]),
            vx: self.flight.draw_vehicle(block, lane, key, None),
            ..VerticalStart::default()
        };
        // So far its y is an altitude.
        let mut start = VerticalStart::given(start).unwrap_or(usual);
        start.y += self.seabed.height(&block[self.seabed_rows], lane, start.x);
        self.flight.start(block, lane, key, &start);
        Ok(())
    }

    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        self.flight.restore(block, lane, key);
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], _: &EpisodeClock) {
        self.sound(block, self.keel(simd, block));
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &EpisodeClock,
        actions: &[Row],
        terms: &mut [Row],
    ) -> Outcome<S> {
        let config = &self.config;
        let zero = splat(simd, 0.0);
        let from = self.keel(simd, block);
        self.flight.command_fins(simd, block, actions);
        let diverged = self.flight.fly(simd, block, clock);
        let touched = self.sound(block, from);

        let error = self.altitude_error(simd, block).abs();
        let state = self.state.get_mut(block);
        let steps_in_band = state.steps_in_band.load(simd) + error.simd_le(config.band).select(zero + 1.0, zero);
        let was_mostly_in_band = steps_in_band.simd_ge(clock.steps.load(simd) * config.success_share);
        state.steps_in_band.store(steps_in_band);
        state.is_success = Row::of_flags(simd, !touched & was_mostly_in_band);
        state.collision = Row::of_flags(simd, touched);
        let reward = Reward {
            altitude: touched.select(zero, config.error_scale / (error + config.error_scale)),
            ending: touched.select(zero + config.collision_reward, zero),
        };
        Outcome { reward: reward.total(terms), terminated: touched, diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        out.put(self.altitude_error(simd, block), || {
            Component::symmetric("altitude_error", "m", MAX_ALTITUDE, 0.5)
                .with_role(Role::TrackedError)
                .with_meaning("the height above the seabed less the target, so positive when too high")
        });
        self.flight.observe(simd, block, true, out);
        for (index, distance) in block[self.distances].iter().enumerate() {
            out.put(distance.load(simd) / self.config.sonar_range, || self.beam_component(index));
        }
        if self.config.observe_target {
            out.put_row(self.state.get(block).target_altitude, || {
                Component::new("target_altitude", "m", [0.0, MAX_ALTITUDE], self.usual_altitude())
                    .with_role(Role::SetPoint)
                    .with_meaning("the height above the seabed to hold")
            });
        }
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let state = self.state.get(block);
        out.flag("is_success", state.is_success);
        out.flag("collision", state.collision);
        out.put(self.altitude_error(simd, block), || {
            InfoKey::value("altitude_error", "m").with_role(Role::TrackedError)
        });
        out.value("energy_j", "J", self.flight.energy(block));
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        self.flight.report_true_state(simd, block, out);
    }

    fn scene(&self, block: &[Row], _: &EpisodeClock, lane: usize) -> Scene {
        let scene = self.flight.scene(block, lane);
        let beam = |(angle, row): (&f64, &Row)| {
            let distance = row.0[lane];
            Beam { angle: angle.to_radians(), distance, echo: distance < self.config.sonar_range, ..Beam::default() }
        };
        let altitude = self.state.get(block).target_altitude.0[lane];
        Scene {
            beams: self.config.beam_angles_deg.iter().zip(&block[self.distances]).map(beam).collect(),
            seabed: self.seabed.around(&block[self.seabed_rows], lane, scene.position[0]),
            altitude_target: Some(AltitudeTarget { altitude, band: self.config.band }),
            ..scene
        }
    }
}
