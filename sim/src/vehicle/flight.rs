//! The interface between a task and its vehicle: named actuators to command, and a step through moving water.
//!
//! [`Flight::fly`] chooses its own instruction set, so each model is compiled once, however many tasks fly it.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, prelude::*};

use super::delay::Delay;
use super::description::{Actuator, ActuatorKind, Vehicle};
use super::drawn_parameters::DrawnParameters;
use super::integrate::{ACCURATE_REACH, Dynamics, MAX_SUBSTEPS, Servo, Servos, advance};
use super::population::Population;
use super::wear::Wear;
use crate::config::{Keys, invalid};
use crate::lanes::{
    LANES, Lanes, Mask, Row, Vector, dispatch, first_lane, load, minus, rows_in, set_lane, splat, split, store,
};
use crate::layout::{Layout, Span, spans_mut};
use crate::random::{EpisodeClock, EpisodeKey};
use crate::task::Cost;
use crate::world::water::{Exposure, Water};
use crate::{Component, Error, Role, scene};

/// For a step of hard manoeuvring. The integrator allows far more, as room for drawn vehicles and for harder flight.
const MAX_USUAL_SUBSTEPS: f64 = 128.0;
/// In seconds. A lag of 0 is taken as this.
const SHORTEST_LAG: f64 = 1e-9;

/// Equations of motion with N states, for the vehicles of one pool.
pub trait Model<const N: usize>: Send + Sync + 'static {
    const STATE_NAMES: [&str; N];
    /// Roughly how many nanoseconds a substep takes for one environment.
    const SUBSTEP_COST: usize;

    type Equations<'a>: Dynamics<N>;

    /// Which of the vehicle's actuators it moves, in order. The others hold their cruise commands.
    fn actuators(&self) -> &[usize];

    /// The axes along which it moves.
    fn free_axes(&self) -> [bool; 6];

    /// Adds one vehicle's numbers to `out`, in the order of the rows that `equations` takes.
    fn add_coefficients(&self, vehicle: &Vehicle, out: &mut Vec<f64>);

    /// `steady_thrust` is that of the propellers that it does not move.
    fn equations<'a>(&'a self, coefficients: &'a [Row], steady_thrust: &'a Row) -> Self::Equations<'a>;

    /// East, north and up.
    fn position<S: Simd>(motion: &[Lanes<S>; N]) -> Vector<S>;

    fn shift<S: Simd>(&self, motion: &mut [Lanes<S>; N], by: Vector<S>);

    /// Keeps the attitude in its usual range.
    fn normalize<S: Simd>(motion: &mut [Lanes<S>; N]);
}

/// The first of an episode's [`Parameters`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Overview {
    cruise_speed: Row,
    delay: Row,
    /// The thrust of the propellers that the model does not move.
    steady_thrust: Row,
    power_scale: Row,
}

/// The numbers of each lane's vehicle, in the order of their rows.
struct Parameters<'a> {
    overview: &'a Overview,
    servos: &'a [Servo],
    coefficients: &'a [Row],
}

/// Where a flight keeps its state in a block.
struct Rows {
    wear: Span,
    motion: Span,
    /// Each actuator's state.
    states: Span,
    /// Each actuator's command: an angle for a fin, and otherwise a number from -1 to 1.
    commands: Span,
    energy: Span,
    /// Which member of the population each lane flies. It is empty unless there is a list.
    member: Span,
    delayed_commands: Span,
    /// Room for the servos' targets, initial states and decays.
    scratch: Span,
    /// Each lane's [`Parameters`]. It is empty if all share them.
    parameters: Span,
}

pub struct Flight<M, const N: usize> {
    pub model: M,
    pub population: Population,
    /// Those that a task can command, as the nominal vehicle has them.
    pub actuators: Vec<Actuator>,
    pub water: Water,
    delay: Option<Delay>,
    wear: Option<Wear>,
    drawn_parameters: DrawnParameters,
    /// The [`Parameters`] of every lane, or nothing if each episode draws its own.
    shared_parameters: Vec<Row>,
    /// Each listed member's [`Parameters`], if nothing is drawn around them.
    member_parameters: Vec<Vec<f64>>,
    rows: Rows,
    step_seconds: f64,
    usual_substeps: usize,
    level: Level,
}

impl<M: Model<N>, const N: usize> Flight<M, N> {
    pub(super) fn with_model(
        keys: &mut Keys,
        layout: &mut Layout,
        model: M,
        population: Population,
        exposure: Exposure,
        step_seconds: f64,
    ) -> Result<Self, Error> {
        let nominal = population.nominal();
        let actuators: Vec<_> = model.actuators().iter().map(|&index| nominal.actuators[index].clone()).collect();
        let longest_delay = population.members().iter().map(|member| member.delay).fold(0.0, f64::max);
        let delay = Delay::new(longest_delay, step_seconds);
        let shared_parameters =
            population.only_vehicle().map_or(Vec::new(), |only| in_every_lane(parameters_of(&model, &only)));
        let own_parameters = if shared_parameters.is_empty() { parameters_of(&model, nominal).len() } else { 0 };

        let are_fixed = population.is_listed() && population.variation.is_fixed();
        let fixed_members = population.samples().take_while(|_| are_fixed);
        let member_parameters = fixed_members.map(|member| parameters_of(&model, &member)).collect();

        let is_felt = |&index: &usize| (0..6).any(|axis| model.free_axes()[axis] && nominal.acts_on(index, axis));
        let felt: Vec<bool> = model.actuators().iter().map(is_felt).collect();

        let names = || actuators.iter().map(|actuator| &actuator.name);
        let (wear, wear_rows) = Wear::new(keys, layout, &actuators, &felt, step_seconds)?;
        let rows = Rows {
            motion: layout.list("vehicle", M::STATE_NAMES),
            states: layout.list("actuator", names()),
            commands: layout.list("command", names()),
            energy: layout.section("vehicle.energy", 1),
            member: layout.section("vehicle.member", population.is_listed().into()),
            delayed_commands: layout
                .section("vehicle.delayed_commands", delay.as_ref().map_or(0, |delay| delay.rows(actuators.len()))),
            scratch: layout.cache(3 * actuators.len()),
            parameters: layout.cache(own_parameters),
            wear: wear_rows,
        };
        let drawn_parameters = DrawnParameters::new(layout, &population, model.actuators(), model.free_axes());
        if population.is_listed() {
            layout.offer("vehicle", "1", rows.member, 0);
        }
        let water = Water::new(keys, layout, exposure, step_seconds)?;
        let level = Level::new();
        let mut flight = Self {
            model,
            population,
            actuators,
            water,
            delay,
            wear,
            drawn_parameters,
            shared_parameters,
            member_parameters,
            rows,
            step_seconds,
            usual_substeps: 0,
            level,
        };
        flight.usual_substeps = flight.check_substeps()?;
        Ok(flight)
    }

    /// Returns the most substeps that a vehicle usually needs. A list may hold stiffer ones than a single vehicle may be,
    /// so that a search among them is not stopped by one.
    fn check_substeps(&self) -> Result<usize, Error> {
        let variation = &self.population.variation;
        let stiffest = self.usual_substeps_of(&variation.stiffest(self.vehicle()));
        if stiffest > MAX_USUAL_SUBSTEPS && !self.population.is_listed() {
            let problem = format!(
                "this vehicle needs {stiffest} substeps in {} s, and the limit is {MAX_USUAL_SUBSTEPS}: shorten the step",
                self.step_seconds
            );
            return Err(invalid("step_seconds", problem));
        }
        let typical = self.population.members().iter().map(|member| self.usual_substeps_of(&variation.typical(member)));
        Ok(typical.fold(0.0, f64::max).min(MAX_SUBSTEPS) as usize)
    }

    /// The substeps of a full command at top speed.
    fn usual_substeps_of(&self, vehicle: &Vehicle) -> f64 {
        let parameters = in_every_lane(parameters_of(&self.model, vehicle));
        let largest_state = |&index: &usize| Row::splat(vehicle.actuators[index].largest_state());
        let mut full: Vec<_> = self.model.actuators().iter().map(largest_state).collect();
        let servos = Servos {
            states: &mut vec![Row::default(); full.len()],
            targets: &mut full,
            parameters: &[],
            initial_states: &mut [],
            decays: &mut [],
        };
        let Parameters { overview, coefficients, .. } = self.split(&parameters);
        let rate = dispatch!(self.level, simd => {
            let at_rest = [splat(simd, 0.0); N];
            let mut cruising = at_rest;
            cruising[<M::Equations<'_>>::FIRST_VELOCITY] = overview.cruise_speed.load(simd);
            self.model.equations(coefficients, &overview.steady_thrust).fastest_rate(&cruising, &at_rest, &servos)[0]
        });
        (rate * self.step_seconds / ACCURATE_REACH).ceil()
    }

    /// The nominal vehicle, which sets the task's spaces.
    pub fn vehicle(&self) -> &Vehicle {
        self.population.nominal()
    }

    pub fn cost(&self) -> Cost {
        let stretches = if self.delay.is_some() { 2 } else { 1 };
        let each_substep = M::SUBSTEP_COST + 2 * self.actuators.len().saturating_sub(3);
        let is_drawn = !self.rows.parameters.is_empty() && self.member_parameters.is_empty();
        let drawing = if is_drawn { 500 + 20 * self.rows.parameters.len() } else { self.rows.parameters.len() };
        Cost {
            step: each_substep * (self.usual_substeps + stretches) + 10 * self.actuators.len() + self.water.cost(),
            reset: 100 + drawing + 10 * self.water.cost() + self.rows.delayed_commands.len(),
        }
    }

    /// An action for each actuator.
    pub fn actions(&self) -> Vec<Component> {
        let action = |(actuator, &index): (&Actuator, &usize)| {
            Component::command(&*actuator.name, actuator.role()).with_meaning(self.vehicle().command_meaning(index))
        };
        self.actuators.iter().zip(self.model.actuators()).map(action).collect()
    }

    /// Describes the state of one actuator, under a name of the task's choosing.
    pub fn actuator_component(&self, index: usize, name: &str) -> Component {
        let actuator = &self.actuators[index];
        let usual = actuator.largest_state() * actuator.gain();
        let variation = &self.population.variation;
        let bound = if actuator.is_fin() {
            variation.widest_fin_limit().unwrap_or(usual)
        } else {
            let gain = |member: &Vehicle| member.actuators[self.model.actuators()[index]].gain();
            let gains = self.population.members().iter().map(|own| gain(own) * variation.most_thrust_factor(own));
            actuator.largest_state() * gains.fold(0.0, f64::max)
        };
        // A propeller that is switched off still needs a space to lie in.
        let [bound, usual] = [bound, usual].map(|size| if size > 0.0 { size } else { 1.0 });
        Component::symmetric(name, actuator.unit(), bound, usual)
            .with_role(actuator.role())
            .with_source(&*actuator.name)
            .with_meaning(self.vehicle().state_meaning(self.model.actuators()[index]))
    }

    #[inline(always)]
    fn split<'a>(&self, parameters: &'a [Row]) -> Parameters<'a> {
        let (overview, rest) = split(parameters);
        let (servos, coefficients) = rest.split_at(self.actuators.len() * rows_in::<Servo>());
        Parameters { overview, servos: bytemuck::cast_slice(servos), coefficients }
    }

    /// `own` is a block's rows of parameters.
    #[inline(always)]
    fn parameters<'a>(&'a self, own: &'a [Row]) -> Parameters<'a> {
        self.split(if own.is_empty() { &self.shared_parameters } else { own })
    }

    /// Gives a lane its vehicle for an episode: this member of the list, or one at random. Returns its cruise speed.
    pub fn draw_vehicle(&self, block: &mut [Row], lane: usize, key: EpisodeKey, member: Option<usize>) -> f64 {
        set_lane(&mut block[self.rows.member], lane, [member.unwrap_or_else(|| self.population.choose(key)) as f64]);
        self.restore(block, lane, key);
        self.parameters(&block[self.rows.parameters]).overview.cruise_speed.0[lane]
    }

    /// Works out the parameters of a lane's vehicle, which snapshots leave out.
    pub fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        if !self.rows.parameters.is_empty() {
            let member = block[self.rows.member].first().map_or(0, |row| row.0[lane] as usize);
            if let Some(parameters) = self.member_parameters.get(member) {
                return set_lane(&mut block[self.rows.parameters], lane, parameters.iter().copied());
            }
            let vehicle = self.population.draw(member, key);
            set_lane(&mut block[self.rows.parameters], lane, parameters_of(&self.model, &vehicle));
            self.drawn_parameters.record(block, lane, &vehicle, self.population.member(member));
        }
    }

    /// Begins an episode after `draw_vehicle`, with the actuators settled at `commands`, given as [`Rows`] holds them.
    pub(super) fn launch(
        &self,
        block: &mut [Row],
        lane: usize,
        key: EpisodeKey,
        motion: [f64; N],
        position: [f64; 3],
        commands: &[f64],
    ) {
        let state = |(actuator, &command): (&Actuator, &f64)| {
            if actuator.is_fin() { command } else { actuator.settled_state(command) }
        };
        set_lane(&mut block[self.rows.motion], lane, motion);
        set_lane(&mut block[self.rows.states], lane, self.actuators.iter().zip(commands).map(state));
        set_lane(&mut block[self.rows.commands], lane, commands.iter().copied());
        set_lane(&mut block[self.rows.energy], lane, [0.0]);
        Delay::reset(&mut block[self.rows.delayed_commands], lane, commands);
        if let Some(wear) = &self.wear {
            wear.reset(&mut block[self.rows.wear], lane, key, commands);
        }
        self.water.reset(block, lane, key, position);
    }

    #[inline(always)]
    pub(super) fn servos<'a>(&'a self, block: &'a [Row]) -> &'a [Servo] {
        self.parameters(&block[self.rows.parameters]).servos
    }

    /// Sets one actuator's command, which holds until it is set again. A fin's is a fraction of its limit, a
    /// propeller's a multiple of its thrust, and a thruster's a point on its curve.
    #[inline(always)]
    pub fn command<S: Simd>(&self, block: &mut [Row], actuator: usize, command: Lanes<S>) {
        let unit = self.servos(block)[actuator].command_unit;
        block[self.rows.commands][actuator].store(command * unit);
    }

    /// Takes one step under the present commands. Returns the lanes that diverged.
    #[inline(always)]
    pub fn fly<S: Simd>(&self, simd: S, block: &mut [Row], clock: &EpisodeClock) -> Mask<S> {
        Mask::from_bitmask(simd, self.fly_on_widest_instructions(block, clock))
    }

    #[inline(never)]
    fn fly_on_widest_instructions(&self, block: &mut [Row], clock: &EpisodeClock) -> u64 {
        dispatch!(self.level, simd => {
            let zero = splat(simd, 0.0);
            let mut motion = self.motion(simd, block);
            let from = M::position(&motion);
            // Buoyancy fades at the wave's surface, and not at the mean one.
            let elevation = self.water.elevation(simd, block);
            self.model.shift(&mut motion, [zero, zero, -elevation]);
            let diverged = self.swim(block, clock, &mut motion);
            self.model.shift(&mut motion, [zero, zero, elevation]);
            M::normalize(&mut motion);
            if self.water.is_on() {
                let to = M::position(&motion);
                let drift = self.water.carry(block, clock, minus(to, from), to[2]);
                self.model.shift(&mut motion, drift);
            }
            store(&mut block[self.rows.motion], motion);
            diverged.to_bitmask()
        })
    }

    /// Moves the vehicle through the water for one step, and counts the energy that it takes.
    #[inline(always)]
    fn swim<S: Simd>(&self, block: &mut [Row], clock: &EpisodeClock, motion: &mut [Lanes<S>; N]) -> Mask<S> {
        let simd = motion[0].simd;
        let Rows { wear, states, commands, energy, delayed_commands, scratch, parameters, .. } = self.rows;
        let [wear_rows, states, commands, energy, ring, scratch, parameters] =
            spans_mut(block, [wear, states, commands, energy, delayed_commands, scratch, parameters]);
        let parameters = self.parameters(parameters);
        let (targets, scratch) = scratch.split_at_mut(states.len());
        let (initial_states, decays) = scratch.split_at_mut(states.len());
        let mut servos = Servos { states, targets, parameters: parameters.servos, initial_states, decays };
        let mut steady_thrust = &parameters.overview.steady_thrust;
        let worn_thrust;
        if let Some(wear) = &self.wear {
            worn_thrust = wear.begin_step(wear_rows, steady_thrust);
            steady_thrust = &worn_thrust;
        }
        let equations = self.model.equations(parameters.coefficients, steady_thrust);

        let delayed = self.delay.as_ref().map(|delay| {
            delay.record(ring, clock.steps, commands);
            (delay, delay.stretches(parameters.overview.delay))
        });
        let mut diverged = Mask::splat(simd, false);
        for part in 0..delayed.as_ref().map_or(1, |(_, stretches)| stretches.len()) {
            let mut seconds = splat(simd, self.step_seconds);
            for (target, command) in servos.targets.iter_mut().zip(&*commands) {
                *target = *command;
            }
            if let Some((delay, stretches)) = &delayed {
                seconds = stretches[part].seconds.load(simd);
                delay.recall(ring, clock.steps, &stretches[part], servos.targets);
            }
            let power_on_curves = match &self.wear {
                None => self.look_up_thrust(servos.targets),
                Some(wear) => wear.deliver(wear_rows, servos.targets, &|targets| self.look_up_thrust(targets)),
            };
            let electrical_power = power_on_curves.load(simd) * parameters.overview.power_scale;
            let power_before = self.propeller_power(steady_thrust, motion, &servos);
            diverged |= advance(&equations, seconds, motion, &mut servos);
            let power_after = self.propeller_power(steady_thrust, motion, &servos);
            let power = (power_before + power_after).max(0.0) * 0.5 + electrical_power;
            energy[0].store(energy[0].load(simd) + power * seconds);
            if let Some(wear) = &self.wear {
                wear.drain(wear_rows, Row::of(power * seconds));
            }
        }
        diverged
    }

    /// Turns each thruster's command into the thrust on its curve. Returns the power that they draw together.
    #[inline(always)]
    fn look_up_thrust(&self, targets: &mut [Row]) -> Row {
        let mut power = Row::default();
        for (actuator, target) in self.actuators.iter().zip(targets) {
            if let ActuatorKind::Thruster { curve, .. } = &actuator.kind {
                for lane in 0..LANES {
                    let point = curve.at(target.0[lane]);
                    target.0[lane] = point.thrust;
                    power.0[lane] += point.power;
                }
            }
        }
        power
    }

    /// The rate at which the propellers do work on the hull.
    #[inline(always)]
    fn propeller_power<S: Simd>(&self, steady: &Row, motion: &[Lanes<S>; N], servos: &Servos) -> Lanes<S> {
        let forward_speed = motion[<M::Equations<'_>>::FIRST_VELOCITY];
        let mut thrust = steady.load(forward_speed.simd);
        for ((actuator, state), servo) in self.actuators.iter().zip(&*servos.states).zip(servos.parameters) {
            if actuator.role() == Role::Propeller {
                thrust += state.load(thrust.simd) * servo.gain;
            }
        }
        thrust * forward_speed
    }

    /// The model's own state.
    #[inline(always)]
    pub fn motion<S: Simd>(&self, simd: S, block: &[Row]) -> [Lanes<S>; N] {
        load(simd, block[self.rows.motion].first_chunk().expect("the layout has a row for each state"))
    }

    /// In the actuator's unit.
    #[inline(always)]
    pub fn actuator_state<S: Simd>(&self, simd: S, block: &[Row], actuator: usize) -> Lanes<S> {
        block[self.rows.states][actuator].load(simd) * self.servos(block)[actuator].gain
    }

    /// Joules so far in the episode.
    #[inline(always)]
    pub fn energy(&self, block: &[Row]) -> Row {
        block[self.rows.energy][0]
    }

    pub fn actuators_in_scene(&self, block: &[Row], lane: usize) -> Vec<scene::Actuator> {
        let servos = self.servos(block);
        let show = |(index, actuator): (usize, &Actuator)| {
            let gain = servos[index].gain.0[lane];
            let command = block[self.rows.commands][index].0[lane];
            scene::Actuator {
                name: actuator.name.to_string(),
                unit: actuator.unit(),
                commanded: if actuator.is_fin() { command } else { actuator.settled_state(command) * gain },
                actual: block[self.rows.states][index].0[lane] * gain,
                limit: if actuator.is_fin() {
                    servos[index].command_unit.0[lane]
                } else {
                    actuator.largest_state() * gain
                },
            }
        };
        self.actuators.iter().enumerate().map(show).collect()
    }
}

/// One vehicle's value for each row of [`Parameters`].
fn parameters_of<const N: usize>(model: &impl Model<N>, vehicle: &Vehicle) -> Vec<f64> {
    let moved = || model.actuators().iter().map(|&index| &vehicle.actuators[index]);
    let moved_thrust: f64 = moved().filter(|actuator| actuator.role() == Role::Propeller).map(Actuator::gain).sum();
    let overview = Overview {
        cruise_speed: Row::splat(vehicle.cruise_speed()),
        delay: Row::splat(vehicle.delay),
        steady_thrust: Row::splat(vehicle.propeller_thrust() - moved_thrust),
        power_scale: Row::splat(vehicle.power_scale),
    };
    let mut values = Vec::with_capacity(256);
    values.extend(first_lane(&overview));
    for actuator in moved() {
        let servo = Servo {
            rate: Row::splat(actuator.lag.max(SHORTEST_LAG).recip()),
            rate_limit: Row::splat(actuator.rate_limit),
            command_unit: Row::splat(if actuator.is_fin() { actuator.largest_state() } else { 1.0 }),
            gain: Row::splat(actuator.gain()),
        };
        values.extend(first_lane(&servo));
    }
    model.add_coefficients(vehicle, &mut values);
    values
}

fn in_every_lane(values: Vec<f64>) -> Vec<Row> {
    values.into_iter().map(Row::splat).collect()
}
