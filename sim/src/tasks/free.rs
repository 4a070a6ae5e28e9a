//! Any vehicle in any water, with no task: its actuators are the action, and its state the observation.

use std::f64::consts::FRAC_PI_2;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::config::{Keys, invalid, unknown, within};
use crate::lanes::{Lanes, Mask, Row, load, splat, wrap};
use crate::layout::{Layout, Span};
use crate::random::{EpisodeClock, EpisodeKey};
use crate::readout::Readout;
use crate::scene::Scene;
use crate::task::{Outcome, ResetContext, Task, TaskSpec};
use crate::vehicle::{AXIS_EFFECTS, AXIS_NAMES, Mixer, Population, SpatialFlight, SpatialStart};
use crate::world::water::Exposure;
use crate::world::{EXTENT, MAX_DEPTH};
use crate::{ActionSpace, Component, Error, InfoKey, Role};

/// In metres and radians a second.
const MAX_VELOCITY: f64 = 100.0;
const MAX_START_VELOCITY: f64 = 20.0;
const MAX_START_HEIGHT: f64 = 10.0;

#[derive(Serialize, Deserialize)]
struct FreeConfig {
    step_seconds: f64,
    action: Action,
    start_depth: f64,
    /// The names of the axes that keep a velocity of zero.
    hold: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Actuators,
    Axes,
}

pub struct Free {
    config: FreeConfig,
    flight: SpatialFlight,
    /// With a mixer, the six axis commands come first in an action, in place of the thrusters' own.
    mixer: Option<Mixer>,
    /// How many actuators take their commands straight from the action. They are the vehicle's first.
    unmixed: usize,
    /// Room for the mixer's result.
    mixed: Span,
}

impl Free {
    pub fn new(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let defaults = FreeConfig { step_seconds: 0.1, action: Action::Actuators, start_depth: 10.0, hold: Vec::new() };
        let config = keys.read(defaults)?;
        within("step_seconds", config.step_seconds, 0.001..=1.0)?;
        within("start_depth", config.start_depth, 0.0..=MAX_DEPTH)?;
        if let Some(name) = config.hold.iter().find(|name| !AXIS_NAMES.contains(&name.as_str())) {
            return Err(invalid("hold", unknown("axis", name, AXIS_NAMES)));
        }
        let free = AXIS_NAMES.map(|axis| !config.hold.iter().any(|held| held == axis));

        let population = Population::listed_or_single(keys)?;
        let no_thrusters = || invalid("action", "\"axes\" are shared among thrusters, and this vehicle has none");
        let mixer = (config.action == Action::Axes).then(|| Mixer::new(population.nominal()).ok_or_else(no_thrusters));
        let mixer = mixer.transpose()?;
        if mixer.is_some() && population.members().iter().any(|member| Mixer::new(member) != mixer) {
            return Err(invalid("vehicles", "with \"axes\" all need one mixer: give each thruster a mix"));
        }
        let flight = SpatialFlight::new(keys, layout, population, free, Exposure::Full, config.step_seconds)?;
        let is_mixed = |role| mixer.is_some() && role == Role::Thruster;
        let unmixed = flight.actuators.iter().filter(|actuator| !is_mixed(actuator.role())).count();
        let mixed = layout.cache(if mixer.is_some() { flight.actuators.len() } else { 0 });
        Ok(Self { config, flight, mixer, unmixed, mixed })
    }

    fn axis_actions(&self) -> usize {
        if self.mixer.is_some() { AXIS_NAMES.len() } else { 0 }
    }

    fn actions(&self) -> Vec<Component> {
        let axes = (0..self.axis_actions()).map(|axis| {
            let meaning = format!("1 is the mixer's full command, which {}", AXIS_EFFECTS[axis][0]);
            Component::command(AXIS_NAMES[axis], Role::Axis).with_meaning(meaning)
        });
        axes.chain(self.flight.actions().into_iter().take(self.unmixed)).collect()
    }

    /// The pose and the velocities, in the order of `state`.
    fn state_space(&self, highest: f64, fastest: f64) -> Vec<Component> {
        let usual_speed = self.flight.vehicle().usual_speed();
        let speed = |name| Component::symmetric(name, "m/s", fastest, usual_speed);
        let rate = |name| Component::symmetric(name, "rad/s", fastest, 0.5);
        vec![
            Component::symmetric("x", "m", EXTENT, 10.0).with_meaning("north"),
            Component::symmetric("y", "m", EXTENT, 10.0).with_meaning("east"),
            Component::new("z", "m", [-highest, MAX_DEPTH], 10.0).with_meaning("down from the surface"),
            Component::circular("roll", 0.3).with_meaning("positive starboard down"),
            Component::symmetric("pitch", "rad", FRAC_PI_2, 0.3).with_meaning("positive nose up"),
            Component::circular("yaw", 1.0).with_meaning("clockwise from north"),
            speed("u").with_meaning("forward, through the water"),
            speed("v").with_meaning("to starboard, through the water"),
            speed("w").with_meaning("down from the hull, through the water"),
            rate("p").with_meaning("positive starboard down"),
            rate("q").with_meaning("positive nose up"),
            rate("r").with_meaning("positive to starboard"),
        ]
    }

    /// As in a log: north, east and down; ZYX Euler angles; and velocities along the axes forward, starboard and down.
    #[inline(always)]
    fn state<S: Simd>(&self, simd: S, block: &[Row]) -> [Lanes<S>; 12] {
        let [x, y, z, .., u, v, w, p, q, r] = self.flight.motion(simd, block);
        let [roll, pitch, heading] = self.flight.pose(simd, block).attitude();
        [x, y, z, roll, pitch, wrap(FRAC_PI_2 - heading), u, v, w, p, q, r]
    }

    /// Puts out the state, and then each actuator's. `convert` makes a description from that of an observation.
    #[inline(always)]
    fn read<S: Simd, D>(&self, simd: S, block: &[Row], out: &mut Readout<D>, convert: fn(Component) -> D) {
        for (index, value) in self.state(simd, block).into_iter().enumerate() {
            out.put(value, || convert(self.state_space(MAX_DEPTH, MAX_VELOCITY).swap_remove(index)));
        }
        for (index, actuator) in self.flight.actuators.iter().enumerate() {
            let describe = || convert(self.flight.actuator_component(index, &actuator.name));
            out.put(self.flight.actuator_state(simd, block, index), describe);
        }
    }

    /// Each actuator's command under one action.
    fn commands(&self, action: &[f64]) -> Vec<f64> {
        let (axes, unmixed) = action.split_at(self.axis_actions());
        let mut commands = unmixed.to_vec();
        if let (Some(mixer), Some(&axes)) = (&self.mixer, axes.first_chunk()) {
            commands.extend(mixer.mix_one(axes));
        }
        commands
    }
}

impl Task for Free {
    const REWARD_TERMS: &[&str] = &[];

    fn spec(&self) -> TaskSpec {
        let members = self.flight.population.members().len() as f64;
        let member = Component::new("vehicle", "1", [0.0, members - 1.0], members);
        let settled = |action: Component| match action.role {
            // Three axes have the names of angles.
            Some(Role::Axis) => Component { name: format!("cmd_{}", action.name), ..action },
            _ => action,
        };
        let mut start = self.state_space(MAX_START_HEIGHT, MAX_START_VELOCITY);
        start.extend(self.actions().into_iter().map(settled));
        start.extend(self.flight.population.is_listed().then_some(member));

        let mut idle_action = vec![0.0; self.axis_actions()];
        idle_action.extend(&self.flight.cruise_commands()[..self.unmixed]);
        TaskSpec {
            actions: ActionSpace::Box(self.actions()),
            idle_action,
            start,
            step_seconds: self.config.step_seconds,
            cost: self.flight.cost(),
        }
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, key, start, .. }: ResetContext,
    ) -> Result<(), &'static str> {
        let start = match start.and_then(<[f64]>::split_first_chunk) {
            Some((&[x, y, z, roll, pitch, yaw, u, v, w, p, q, r], rest)) => {
                let (action, member) = rest.split_at(self.axis_actions() + self.unmixed);
                self.flight.draw_vehicle(block, lane, key, member.first().map(|index| index.round() as usize));
                SpatialStart {
                    position: [x, y, z],
                    attitude: [roll, pitch, yaw],
                    velocities: [u, v, w, p, q, r],
                    commands: self.commands(action),
                }
            }
            None => SpatialStart {
                position: [0.0, 0.0, self.config.start_depth],
                attitude: [0.0; 3],
                velocities: [self.flight.draw_vehicle(block, lane, key, None), 0.0, 0.0, 0.0, 0.0, 0.0],
                commands: self.flight.cruise_commands(),
            },
        };
        self.flight.start(block, lane, key, start);
        Ok(())
    }

    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        self.flight.restore(block, lane, key);
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, _: S, block: &mut [Row], _: &EpisodeClock) {
        self.flight.water.refresh(block);
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &EpisodeClock,
        actions: &[Row],
        _: &mut [Row],
    ) -> Outcome<S> {
        let (axes, unmixed) = actions.split_at(self.axis_actions());
        for (actuator, action) in unmixed.iter().enumerate() {
            self.flight.command(block, actuator, action.load(simd));
        }
        if let (Some(mixer), Some(axes)) = (&self.mixer, axes.first_chunk()) {
            mixer.mix(load(simd, axes), &mut block[self.mixed][self.unmixed..]);
            for thruster in self.unmixed..self.mixed.len() {
                self.flight.command(block, thruster, block[self.mixed][thruster].load(simd));
            }
        }
        let diverged = self.flight.fly(simd, block, clock);
        Outcome { reward: splat(simd, 0.0), terminated: Mask::splat(simd, false), diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        self.read(simd, block, out, |component| component);
    }

    #[inline(always)]
    fn report<S: Simd>(&self, _: S, block: &[Row], out: &mut Readout<InfoKey>) {
        // There is nothing to succeed at, but programs read this flag on every id.
        out.flag("is_success", Row::default());
        out.value("energy_j", "J", self.flight.energy(block));
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        self.read(simd, block, out, super::instruments::true_value_of);
        let water = self.flight.water.velocity(simd, block);
        out.vector(["true_water_east", "true_water_north", "true_water_up"], "m/s", water);
    }

    fn scene(&self, block: &[Row], _: &EpisodeClock, lane: usize) -> Scene {
        self.flight.scene(block, lane)
    }
}
