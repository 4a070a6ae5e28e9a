//! The numbers that describe a vehicle, in SI units and body axes: x forward, y starboard and z down.

use std::sync::Arc;

use nalgebra::{Matrix3, Matrix6, Vector3, Vector6};

use super::thrust_curve::ThrustCurve;
use crate::Role;

/// Each axis has a force or moment (X, Y, Z, K, M, N) and a velocity (u, v, w, p, q, r).
pub const AXIS_NAMES: [&str; 6] = ["surge", "sway", "heave", "roll", "pitch", "yaw"];
pub const SURGE: usize = 0;
pub const SWAY: usize = 1;
pub const HEAVE: usize = 2;
pub const ROLL: usize = 3;
pub const PITCH: usize = 4;
pub const YAW: usize = 5;

pub const STERN_PLANE: &str = "stern_plane";
pub const RUDDER: &str = "rudder";
/// The `draw` of the added mass, and of every derivative that follows from it.
pub const ADDED_MASS_DRAW: usize = 0;
pub const MAX_ACTUATORS: usize = 32;

pub fn is_rotation(axis: usize) -> bool {
    axis >= ROLL
}

/// Among vehicles of one shape, an entry of the added mass grows with this power of the length.
pub fn added_mass_power_of_length(row: usize, column: usize) -> usize {
    3 + usize::from(is_rotation(row)) + usize::from(is_rotation(column))
}

#[derive(Debug, Clone)]
pub struct Vehicle {
    pub body: Body,
    /// Symmetric, with a diagonal of -Xudot to -Nrdot.
    pub added_mass: Matrix6<f64>,
    /// All the water's forces, with those that follow from the added mass.
    pub derivatives: Vec<Derivative>,
    pub actuators: Vec<Actuator>,
    /// Seconds from a command to the actuators' first response.
    pub delay: f64,
    /// Multiplies the power on its thrusters' curves.
    pub power_scale: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Body {
    pub mass: f64,
    pub weight: f64,
    /// When submerged.
    pub buoyancy: f64,
    pub length: f64,
    /// A hull's diameter, or a frame's height. Buoyancy fades over this distance as the body leaves the water.
    pub height: f64,
    pub frontal_area: f64,
    /// Of the water.
    pub density: f64,
    pub centre_of_gravity: Vector3<f64>,
    pub centre_of_buoyancy: Vector3<f64>,
    /// About the origin.
    pub inertia: Matrix3<f64>,
}

/// What a derivative multiplies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Factor {
    One,
    Velocity(usize),
    /// The absolute value of a velocity.
    Magnitude(usize),
    /// The state of a propeller or thruster, or a fin's angle times |u|.
    Actuator(usize),
}

impl Factor {
    /// The absolute value of a velocity.
    pub const fn magnitude(self) -> Self {
        if let Self::Velocity(axis) = self { Self::Magnitude(axis) } else { self }
    }
}

/// A force or moment that is proportional to the product of two factors, as `Zuw` is to u w.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    pub axis: usize,
    pub factors: [Factor; 2],
}

impl Term {
    pub fn new(axis: usize, first: Factor, second: Factor) -> Self {
        Self { axis, factors: [first.min(second), first.max(second)] }
    }

    /// Linear damping, as `Zq`.
    pub fn linear(axis: usize, velocity: usize) -> Self {
        Self::new(axis, Factor::One, Factor::Velocity(velocity))
    }

    /// Quadratic damping, as `Zqq` of q |q|.
    pub fn quadratic(axis: usize, velocity: usize) -> Self {
        Self::new(axis, Factor::Velocity(velocity), Factor::Magnitude(velocity))
    }

    /// The product of u and another velocity, as in a Coriolis force or a Munk moment.
    pub fn with_surge(axis: usize, velocity: usize) -> Self {
        Self::new(axis, Factor::Velocity(SURGE), Factor::Velocity(velocity))
    }

    /// Lift, as `Zuq`. It takes |u|, so that it still damps the motion when the hull goes astern.
    pub fn lift(axis: usize, velocity: usize) -> Self {
        Self::new(axis, Factor::Magnitude(SURGE), Factor::Velocity(velocity))
    }

    /// The velocity besides u, if this is the product of u and another one.
    pub fn velocity_with_surge(self) -> Option<usize> {
        match self.factors {
            [Factor::Velocity(SURGE), Factor::Velocity(velocity)] if velocity != SURGE => Some(velocity),
            _ => None,
        }
    }

    /// The velocity that it resists, if this is linear or quadratic damping.
    pub fn velocity_of_drag(self) -> Option<usize> {
        match self.factors {
            [Factor::One, Factor::Velocity(velocity)] => Some(velocity),
            [Factor::Velocity(velocity), Factor::Magnitude(same)] if same == velocity => Some(velocity),
            _ => None,
        }
    }

    /// The velocity besides |u|, if this is lift.
    pub fn velocity_of_lift(self) -> Option<usize> {
        match self.factors {
            [Factor::Velocity(velocity), Factor::Magnitude(SURGE)] if velocity != SURGE => Some(velocity),
            _ => None,
        }
    }

    /// Among vehicles of one shape and speed, its derivative grows with this power of the length.
    pub fn power_of_length(self) -> usize {
        let turns = |factor: &&Factor| matches!(factor, Factor::Velocity(i) | Factor::Magnitude(i) if is_rotation(*i));
        2 + usize::from(is_rotation(self.axis)) + self.factors.iter().filter(turns).count()
    }

    /// A fin's force, as `Zuuds`. It turns round when the hull goes astern.
    pub fn fin(axis: usize, actuator: usize) -> Self {
        Self::new(axis, Factor::Velocity(SURGE), Factor::Actuator(actuator))
    }

    /// The force of a propeller or thruster.
    pub fn thrust(axis: usize, actuator: usize) -> Self {
        Self::new(axis, Factor::One, Factor::Actuator(actuator))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Derivative {
    pub term: Term,
    pub value: f64,
    /// Which random factor `hydrodynamic_spread` gives it. Derivatives may share one.
    pub draw: usize,
}

#[derive(Debug, Clone)]
pub struct Actuator {
    pub name: Arc<str>,
    /// The time constant with which it follows its command, in seconds.
    pub lag: f64,
    /// The most that its state changes in a second. For no limit it is the largest number, and not infinity, so that no
    /// time at all allows no travel.
    pub rate_limit: f64,
    pub kind: ActuatorKind,
}

#[derive(Debug, Clone)]
pub enum ActuatorKind {
    /// Its state is its angle, and its forces are among the derivatives.
    Fin { limit: f64 },
    /// It pushes forward. Its state is a multiple of `thrust` and `torque`.
    Propeller { position: Vector3<f64>, thrust: f64, torque: f64 },
    /// Its state is a thrust on its curve, of which it delivers `scale` times.
    Thruster {
        position: Vector3<f64>,
        direction: Vector3<f64>,
        curve: Arc<ThrustCurve>,
        scale: f64,
        /// Its share of each axis' command.
        mix: Option<[f64; 6]>,
    },
}

impl Actuator {
    pub fn role(&self) -> Role {
        match self.kind {
            ActuatorKind::Fin { .. } => Role::Fin,
            ActuatorKind::Propeller { .. } => Role::Propeller,
            ActuatorKind::Thruster { .. } => Role::Thruster,
        }
    }

    pub fn is_fin(&self) -> bool {
        self.role() == Role::Fin
    }

    /// The term of its force along one axis, where it is the vehicle's actuator number `index`.
    pub fn term(&self, axis: usize, index: usize) -> Term {
        if self.is_fin() { Term::fin(axis, index) } else { Term::thrust(axis, index) }
    }

    /// The unit in which users read its state.
    pub fn unit(&self) -> &'static str {
        if self.is_fin() { "rad" } else { "N" }
    }

    /// How many of that unit its state stands for.
    pub fn gain(&self) -> f64 {
        match self.kind {
            ActuatorKind::Fin { .. } => 1.0,
            ActuatorKind::Propeller { thrust, .. } => thrust,
            ActuatorKind::Thruster { scale, .. } => scale,
        }
    }

    /// The state at which a command from -1 to 1 leaves it.
    pub fn settled_state(&self, command: f64) -> f64 {
        match &self.kind {
            ActuatorKind::Fin { limit } => command * limit,
            ActuatorKind::Propeller { .. } => command,
            ActuatorKind::Thruster { curve, .. } => curve.at(command).thrust,
        }
    }

    /// The size of its state under the strongest command.
    pub fn largest_state(&self) -> f64 {
        self.settled_state(1.0).abs().max(self.settled_state(-1.0).abs())
    }

    /// The command that leaves a cruising vehicle as it is.
    pub fn cruise_command(&self) -> f64 {
        if self.role() == Role::Propeller { 1.0 } else { 0.0 }
    }

    /// The forces and moments of a propeller or thruster, for each unit of its state.
    pub fn wrench(&self) -> Vector6<f64> {
        let (position, force, torque) = match self.kind {
            ActuatorKind::Fin { .. } => return Vector6::zeros(),
            ActuatorKind::Propeller { position, thrust, torque } => (position, Vector3::x() * thrust, torque),
            ActuatorKind::Thruster { position, direction, scale, .. } => (position, direction * scale, 0.0),
        };
        let moment = position.cross(&force) + Vector3::x() * torque;
        Vector6::new(force.x, force.y, force.z, moment.x, moment.y, moment.z)
    }
}

impl Vehicle {
    /// The sum of the derivatives of one term.
    pub fn derivative(&self, term: Term) -> f64 {
        self.derivatives.iter().filter(|derivative| derivative.term == term).map(|derivative| derivative.value).sum()
    }

    /// Whether one of its actuators pushes along an axis.
    pub fn acts_on(&self, actuator: usize, axis: usize) -> bool {
        self.derivative(Term::fin(axis, actuator)) != 0.0 || self.actuators[actuator].wrench()[axis] != 0.0
    }

    pub fn actuator_named(&self, name: &str) -> Option<usize> {
        self.actuators.iter().position(|actuator| &*actuator.name == name)
    }

    /// What all its propellers give together, in newtons.
    pub fn propeller_thrust(&self) -> f64 {
        self.actuators.iter().filter(|actuator| actuator.role() == Role::Propeller).map(Actuator::gain).sum()
    }

    /// What all its thrusters draw together at a command of 1, in watts.
    pub fn full_thruster_power(&self) -> f64 {
        let power = |actuator: &Actuator| match &actuator.kind {
            ActuatorKind::Thruster { curve, .. } => curve.at(1.0).power,
            _ => 0.0,
        };
        self.actuators.iter().map(power).sum()
    }

    /// Where the propellers' thrust and the drag balance in level flight. It is 0 if either is missing.
    pub fn cruise_speed(&self) -> f64 {
        let thrust = self.propeller_thrust();
        let linear = -self.derivative(Term::linear(SURGE, SURGE));
        let quadratic = -self.derivative(Term::quadratic(SURGE, SURGE));
        if quadratic > 0.0 {
            let offset = linear / (2.0 * quadratic);
            (thrust / quadratic + offset * offset).sqrt() - offset
        } else if linear > 0.0 {
            thrust / linear
        } else {
            0.0
        }
    }

    /// The speed by which observations are scaled: the cruise speed, or a small ROV's for a vehicle that has none.
    pub fn usual_speed(&self) -> f64 {
        Some(self.cruise_speed()).filter(|&cruise| cruise > 0.0).unwrap_or(0.5)
    }
}
