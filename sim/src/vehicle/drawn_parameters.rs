//! What `info_parameters` tells of an episode's vehicle: each number that its draw changes and its motion feels.

use super::description::{AXIS_NAMES, Actuator, ActuatorKind, SURGE, Term, Vehicle};
use super::description::{added_mass_power_of_length, is_rotation};
use super::file::Meaning;
use super::kirchhoff::total_lift;
use super::population::Population;
use crate::lanes::{Row, set_lane};
use crate::layout::{Layout, Span};
use crate::random::EpisodeKey;

/// Works a number out from a drawn vehicle and the one that it was drawn around.
type Measure = Box<dyn Fn(&Vehicle, &Vehicle) -> f64 + Send + Sync>;

struct Parameter {
    name: String,
    unit: &'static str,
    measure: Measure,
}

pub struct DrawnParameters {
    parameters: Vec<Parameter>,
    rows: Span,
}

impl DrawnParameters {
    /// The model moves these `actuators`, along the axes that are `free`.
    pub fn new(layout: &mut Layout, population: &Population, actuators: &[usize], free: [bool; 6]) -> Self {
        let mut parameters = Vec::new();
        if layout.offers_parameters() {
            let own = population.nominal();
            parameters = of_design(own, actuators);
            parameters.extend(of_hydrodynamics(own, actuators, free));
            let samples = [1, 2, 3].map(|number| population.draw(0, EpisodeKey::example(number)));
            parameters.retain(|parameter| {
                let [first, others @ ..] = samples.each_ref().map(|sample| (parameter.measure)(sample, own));
                others.iter().any(|other| (other - first).abs() > 1e-9)
            });
        }
        let rows = layout.cache(parameters.len());
        for (index, parameter) in parameters.iter().enumerate() {
            layout.offer(&parameter.name, parameter.unit, rows, index);
        }
        Self { parameters, rows }
    }

    pub fn record(&self, block: &mut [Row], lane: usize, drawn: &Vehicle, own: &Vehicle) {
        set_lane(&mut block[self.rows], lane, self.parameters.iter().map(|parameter| (parameter.measure)(drawn, own)));
    }
}

fn parameter(
    name: impl Into<String>,
    unit: &'static str,
    measure: impl Fn(&Vehicle, &Vehicle) -> f64 + Send + Sync + 'static,
) -> Parameter {
    Parameter { name: name.into(), unit, measure: Box::new(measure) }
}

/// A number as a multiple of what `own` would have at the drawn size. `of` gives it, and it grows with this power of the
/// length. It is 0 where `own` has none.
fn multiple(drawn: &Vehicle, own: &Vehicle, power: usize, of: impl Fn(&Vehicle) -> f64) -> f64 {
    let reference = of(own) * (drawn.body.length / own.body.length).powi(power as i32);
    if reference == 0.0 { 0.0 } else { of(drawn) / reference }
}

fn of_design(own: &Vehicle, actuators: &[usize]) -> Vec<Parameter> {
    let thrust = |vehicle: &Vehicle| vehicle.actuators.iter().filter(|one| !one.is_fin()).map(Actuator::gain).sum();
    let first = actuators[0];
    let mut parameters = vec![
        parameter("size_scale", "1", |drawn, own| drawn.body.length / own.body.length),
        parameter("cruise_speed", "m/s", |drawn, _| drawn.cruise_speed()),
        parameter("thrust_scale", "1", move |drawn, own| multiple(drawn, own, 2, thrust)),
        parameter("buoyancy_share", "1", |drawn, _| drawn.body.buoyancy / drawn.body.weight - 1.0),
        parameter("stability_scale", "1", |drawn, own| multiple(drawn, own, 1, Vehicle::centre_distance)),
        parameter("trim", "rad", |drawn, _| {
            (drawn.body.centre_of_buoyancy.x - drawn.body.centre_of_gravity.x).atan2(drawn.centre_distance())
        }),
        parameter("actuator_lag", "s", move |drawn, _| drawn.actuators[first].lag),
    ];
    if let Some(&fin) = actuators.iter().find(|&&index| own.actuators[index].is_fin()) {
        parameters.push(parameter("fin_limit", "rad", move |drawn, _| drawn.actuators[fin].largest_state()));
        parameters.push(parameter("fin_rate_limit", "rad/s", move |drawn, _| drawn.actuators[fin].rate_limit));
    }
    let thruster_depth = |vehicle: &Vehicle| match vehicle.actuators.last().map(|last| &last.kind) {
        Some(ActuatorKind::Thruster { position, .. }) => position.z / vehicle.body.length,
        _ => 0.0,
    };
    parameters.push(parameter("thruster_shift_z", "m", move |drawn, own| {
        (thruster_depth(drawn) - thruster_depth(own)) * own.body.length
    }));
    parameters
}

/// Each axis' own added mass and drag, the lifts, and the fins' forces.
fn of_hydrodynamics(own: &Vehicle, actuators: &[usize], free: [bool; 6]) -> Vec<Parameter> {
    let axes = || (0..6).filter(|&axis| free[axis]);
    let derivative = |name: String, term: Term| {
        let measure = move |drawn: &_, own: &_| multiple(drawn, own, term.power_of_length(), |of| of.derivative(term));
        parameter(name, "1", measure)
    };
    let name = |term| Meaning::Hull(term).name();
    let mut parameters = Vec::new();
    for axis in axes() {
        parameters.push(parameter(Meaning::AddedMass { axis, acceleration: axis }.name(), "1", move |drawn, own| {
            multiple(drawn, own, added_mass_power_of_length(axis, axis), |vehicle| vehicle.added_mass[(axis, axis)])
        }));
        let [linear, quadratic] = [Term::linear(axis, axis), Term::quadratic(axis, axis)];
        parameters.push(derivative(name(quadratic), quadratic));
        // A file may have no linear drag to be a multiple of, so this is the velocity at which both drags are equal.
        let unit = if is_rotation(axis) { "rad/s" } else { "m/s" };
        parameters.push(parameter(format!("{}_over_{}", name(linear), name(quadratic)), unit, move |drawn, _| {
            let quadratic = drawn.derivative(quadratic);
            if quadratic == 0.0 { 0.0 } else { drawn.derivative(linear) / quadratic }
        }));
        for velocity in
            axes().filter(|&velocity| velocity != SURGE && own.derivative(Term::lift(axis, velocity)) != 0.0)
        {
            let term = Term::with_surge(axis, velocity);
            let total = move |vehicle: &Vehicle| total_lift(&|part| vehicle.derivative(part), axis, velocity);
            parameters.push(parameter(name(term), "1", move |drawn, own| {
                multiple(drawn, own, term.power_of_length(), total)
            }));
        }
    }
    for &index in actuators.iter().filter(|&&index| own.actuators[index].is_fin()) {
        let fin = &own.actuators[index];
        let along = |axis| derivative(format!("{}_{}", fin.name, AXIS_NAMES[axis]), Term::fin(axis, index));
        parameters.extend(axes().map(along));
    }
    parameters
}
