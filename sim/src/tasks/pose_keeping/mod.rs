//! Keep a vehicle with thrusters at a wanted position and attitude: a station that stands still, or a timed trajectory.

mod config;
mod placement;
mod reference;
mod shapes;
mod timetable;

use std::f64::consts::PI;

use fearless_simd::prelude::*;
use rand::RngExt;
use rand_distr::UnitSphere;
use serde_json::json;

use self::config::{LookAheadConfig, PoseConfig};
use self::placement::Placement;
use self::reference::Reference;
use super::instruments::{self, MAX_VELOCITY, POSITIVE};
use super::usual_draws;
use crate::config::{Keys, invalid};
use crate::lanes::{Lanes, Mask, Row, Vector, dot, ln, load, splat, store};
use crate::layout::{Layout, Slot, Span, named_rows};
use crate::pose::Pose;
use crate::random::{EpisodeClock, EpisodeKey, Rng, uniform};
use crate::readout::Readout;
use crate::scene::{Marker, Polyline, Purpose, Scene, Shape};
use crate::task::{Cost, Outcome, ResetContext, Task, TaskSpec, reward_terms};
use crate::vehicle::{AXIS_NAMES, Motions, Population, SpatialFlight};
use crate::world::EXTENT;
use crate::world::water::Exposure;
use crate::{ActionSpace, Component, Error, InfoKey, Role};

const VELOCITY_NAMES: [&str; 6] = ["u", "v", "w", "p", "q", "r"];
/// A scene shows the trajectory from this many seconds ago to this many ahead.
const SHOWN_SECONDS: [f64; 2] = [120.0, 10.0];
const SHOWN_POINTS_A_SECOND: f64 = 4.0;

named_rows! {
    struct State {
        /// The move and the turn from the vehicle to its reference, along and about the body's axes.
        error: [Row; 6],
        steps_in_band: Row,
        is_success: Row,
    }
}

reward_terms!(position, attitude, energy);

pub struct PoseKeeping {
    config: PoseConfig,
    flight: SpatialFlight,
    reference: Reference,
    /// The seconds after which a moving reference is previewed. The first is one step, and gives its velocity.
    preview_seconds: Vec<f64>,
    state: Slot<State>,
    /// Six rows for each of those: how the reference moves and turns until then, along and about the body's axes.
    previews: Span,
}

impl PoseKeeping {
    pub fn station(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let reference = Reference::station(keys, layout)?;
        Self::new(keys, layout, reference)
    }

    pub fn track(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let reference = Reference::trajectory(keys, layout)?;
        Self::new(keys, layout, reference)
    }

    fn new(keys: &mut Keys, layout: &mut Layout, reference: Reference) -> Result<Self, Error> {
        let config = keys.read(PoseConfig::default())?;
        config.check()?;
        let mut preview_seconds = Vec::new();
        if reference.moves() {
            let look_ahead = keys.read(LookAheadConfig { look_ahead_seconds: vec![1.0] })?;
            look_ahead.check()?;
            preview_seconds = [vec![config.step_seconds], look_ahead.look_ahead_seconds].concat();
        }
        if let Some(seconds) = reference.duration() {
            let steps = (seconds / config.step_seconds - 1e-6).ceil().max(1.0) as u64;
            keys.adapt_preset(json!({"max_episode_steps": steps}));
        }
        usual_draws::adapt_to_vehicle(keys);
        let population = Population::new(keys, Motions::All)?;
        if !population.nominal().actuators.iter().any(|actuator| actuator.role() == Role::Thruster) {
            let problem = "this task needs a vehicle with thrusters, such as bluerov2-heavy, because fins do nothing \
                           in a hover. AuvPath-v0 takes any vehicle";
            return Err(invalid("vehicle", problem));
        }
        Ok(Self {
            flight: SpatialFlight::new(keys, layout, population, [true; 6], Exposure::Full, config.step_seconds)?,
            state: layout.slot("pose"),
            previews: layout.section("pose.previews", 6 * preview_seconds.len()),
            config,
            reference,
            preview_seconds,
        })
    }

    /// A state of [`instruments::start_space`], at rest in the water near where the reference begins.
    fn draw_start(&self, block: &[Row], lane: usize, rng: &mut Rng) -> [f64; 12] {
        let config = &self.config;
        let [position, attitude] = self.reference.in_scene(block, lane, 0.0);
        let distance = config.start_distance.draw(rng);
        let direction: [f64; 3] = rng.sample(UnitSphere);
        let spreads = [config.start_tilt_deg, config.start_tilt_deg, config.start_heading_deg].map(f64::to_radians);
        let mut start = [0.0; 12];
        for axis in 0..3 {
            start[axis] = position[axis] + distance * direction[axis];
            start[3 + axis] = attitude[axis] + uniform(rng, [-spreads[axis], spreads[axis]]);
        }
        start[2] = (-start[2]).max(0.0);
        start
    }

    /// Works out the error and the previews.
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, block: &mut [Row], clock: &EpisodeClock) {
        let time = clock.steps.load(simd) * self.config.step_seconds;
        let pose = self.flight.pose(simd, block);
        let [placement @ .., _, _, _, _, _, _] = self.flight.motion(simd, block);
        let wanted = Placement::load(simd, &self.reference.at(block, Row::of(time)));
        store(&mut self.state.get_mut(block).error, in_body(&pose, Placement::new(placement).way_to(&wanted)));
        for (index, &seconds) in self.preview_seconds.iter().enumerate() {
            let later = Placement::load(simd, &self.reference.at(block, Row::of(time + seconds)));
            store(&mut block[self.previews][6 * index..], in_body(&pose, wanted.way_to(&later)));
        }
    }

    /// The distance and the angle from the reference.
    #[inline(always)]
    fn error_sizes<S: Simd>(&self, simd: S, block: &[Row]) -> [Lanes<S>; 2] {
        let [x, y, z, roll, pitch, yaw] = load(simd, &self.state.get(block).error);
        [dot([x, y, z], [x, y, z]).sqrt(), dot([roll, pitch, yaw], [roll, pitch, yaw]).sqrt()]
    }

    fn error_component(axis: usize) -> Component {
        let name = format!("{}_error", AXIS_NAMES[axis]);
        let component = match axis {
            0..3 => Component::symmetric(name, "m", EXTENT, 0.1).in_group("position"),
            _ => Component::symmetric(name, "rad", PI, 0.1),
        };
        let part = if axis < 3 { "move" } else { "rotation vector" };
        let meaning = format!("of the {part} from the vehicle to its target, positive {}", POSITIVE[axis]);
        component.with_role(Role::TrackedError).with_meaning(meaning)
    }

    fn preview_component(&self, preview: usize, axis: usize) -> Component {
        let speed = self.reference.usual_speed();
        let seconds = self.preview_seconds[preview];
        let rate_name = format!("reference_{}", VELOCITY_NAMES[axis]);
        let move_name = format!("ahead_{preview}_{}", AXIS_NAMES[axis]);
        let component = match (preview, axis) {
            (0, 0..3) => Component::symmetric(rate_name, "m/s", MAX_VELOCITY, speed),
            (0, _) => Component::symmetric(rate_name, "rad/s", MAX_VELOCITY, 0.2),
            (_, 0..3) => Component::symmetric(move_name, "m", EXTENT, speed * seconds),
            _ => Component::symmetric(move_name, "rad", PI, (0.2 * seconds).min(1.0)),
        };
        let what = if preview == 0 { "mean velocity" } else { "change of pose" };
        component.with_meaning(format!("the target's {what} over the next {seconds} s, positive {}", POSITIVE[axis]))
    }

    fn trajectory_in_scene(&self, block: &[Row], lane: usize, now: f64) -> Polyline {
        let [first, last] = [(now - SHOWN_SECONDS[0]).max(0.0), now + SHOWN_SECONDS[1]];
        let ticks = (first * SHOWN_POINTS_A_SECOND) as u64..=(last * SHOWN_POINTS_A_SECOND) as u64;
        let point = |tick| self.reference.in_scene(block, lane, tick as f64 / SHOWN_POINTS_A_SECOND)[0];
        Polyline { label: "trajectory".into(), purpose: Some(Purpose::ToReach), points: ticks.map(point).collect() }
    }
}

/// Takes a move and a turn in north, east and down.
#[inline(always)]
fn in_body<S: Simd>(pose: &Pose<S>, [way, turn]: [Vector<S>; 2]) -> [Lanes<S>; 6] {
    let [x, y, z] = instruments::in_body(pose, [way[1], way[0], -way[2]]);
    let [roll, pitch, yaw] = instruments::in_body(pose, [turn[1], turn[0], -turn[2]]);
    [x, y, z, roll, pitch, yaw]
}

impl Task for PoseKeeping {
    const REWARD_TERMS: &[&str] = REWARD_NAMES;

    fn spec(&self) -> TaskSpec {
        let flying = self.flight.cost();
        let measuring = 15 * (1 + self.preview_seconds.len());
        TaskSpec {
            actions: ActionSpace::Box(self.flight.actions()),
            idle_action: vec![0.0; self.flight.actuators.len()],
            start: instruments::start_space(),
            step_seconds: self.config.step_seconds,
            cost: Cost { step: flying.step + measuring, reset: flying.reset + measuring + 500 },
        }
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, rng, key, start }: ResetContext,
    ) -> Result<(), &'static str> {
        self.reference.draw(block, lane, rng);
        self.state.clear(block, lane);
        let drawn = self.draw_start(block, lane, rng);
        let state = start.and_then(<[f64]>::first_chunk).copied().unwrap_or(drawn);
        self.flight.draw_vehicle(block, lane, key, None);
        self.flight.start(block, lane, key, instruments::start_from(state, vec![0.0; self.flight.actuators.len()]));
        Ok(())
    }

    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        self.flight.restore(block, lane, key);
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], clock: &EpisodeClock) {
        self.flight.water.refresh(block);
        self.measure(simd, block, clock);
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
        let energy_before = self.flight.energy(block).load(simd);
        for (actuator, action) in actions.iter().enumerate() {
            self.flight.command(block, actuator, action.load(simd));
        }
        let diverged = self.flight.fly(simd, block, clock);
        self.measure(simd, block, clock);

        let [distance, angle] = self.error_sizes(simd, block);
        let is_in_band = distance.simd_le(config.band) & angle.simd_le(config.band_deg.to_radians());
        let state = self.state.get_mut(block);
        let steps_in_band = state.steps_in_band.load(simd) + is_in_band.select(splat(simd, 1.0), splat(simd, 0.0));
        state.steps_in_band.store(steps_in_band);
        state.is_success = Row::of_flags(simd, steps_in_band.simd_ge(clock.steps.load(simd) * config.success_share));
        // A logarithm pays alike for halving a large error and a small one, so it both guides from afar and asks for
        // precision. Nothing ends an episode early, so there is no way to escape these costs.
        let reward = Reward {
            position: -ln(distance * config.position_scale.recip() + 1.0),
            attitude: ln(angle * config.attitude_scale_deg.to_radians().recip() + 1.0) * -config.attitude_weight,
            energy: (energy_before - self.flight.energy(block).load(simd)) * config.energy_penalty,
        };
        Outcome { reward: reward.total(terms), terminated: Mask::splat(simd, false), diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        for (axis, &error) in self.state.get(block).error.iter().enumerate() {
            out.put_row(error, || Self::error_component(axis));
        }
        instruments::observe_motion(&self.flight, block, &self.flight.pose(simd, block), out);
        instruments::observe_fins(simd, &self.flight, block, out);
        for (preview, rows) in block[self.previews].chunks(6).enumerate() {
            let factor = if preview == 0 { self.config.step_seconds.recip() } else { 1.0 };
            for (axis, row) in rows.iter().enumerate() {
                out.put(row.load(simd) * factor, || self.preview_component(preview, axis));
            }
        }
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let [distance, angle] = self.error_sizes(simd, block);
        out.flag("is_success", self.state.get(block).is_success);
        out.value("position_error", "m", Row::of(distance));
        out.value("attitude_error", "rad", Row::of(angle));
        out.value("energy_j", "J", self.flight.energy(block));
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        for (axis, &error) in self.state.get(block).error.iter().enumerate() {
            out.put_row(error, || instruments::true_value_of(Self::error_component(axis)));
        }
        instruments::report_true_motion(&self.flight, block, &self.flight.pose(simd, block), out);
    }

    fn scene(&self, block: &[Row], clock: &EpisodeClock, lane: usize) -> Scene {
        let now = clock.steps.0[lane] * self.config.step_seconds;
        let [position, attitude] = self.reference.in_scene(block, lane, now);
        let mut scene = self.flight.scene(block, lane);
        scene.markers.push(Marker {
            label: "target".into(),
            purpose: Some(Purpose::ToReach),
            shape: Shape::Vehicle,
            position,
            attitude,
            size: scene.vehicle_length,
        });
        scene.polylines.extend(self.reference.moves().then(|| self.trajectory_in_scene(block, lane, now)));
        scene
    }
}
