//! Changes to a vehicle that leave it one that could be built. Where there are six factors, each belongs to an axis.

use nalgebra::{Matrix6, Vector6};

use super::description::{ADDED_MASS_DRAW, ActuatorKind, Derivative, Factor, SURGE, Term, Vehicle};
use super::description::{added_mass_power_of_length, is_rotation};
use super::kirchhoff::coriolis_terms;

impl Vehicle {
    /// Multiplies the added mass and each derivative by a random factor. One factor for all of the added mass keeps the
    /// mass matrix positive definite.
    pub fn scale_hydrodynamics(&mut self, mut factor: impl FnMut() -> f64) {
        let last = self.derivatives.iter().map(|derivative| derivative.draw).max().unwrap_or(0);
        let factors: Vec<f64> = (0..=last).map(|_| factor()).collect();
        self.added_mass *= factors[ADDED_MASS_DRAW];
        for derivative in &mut self.derivatives {
            derivative.value *= factors[derivative.draw];
        }
    }

    pub fn scale_thrust(&mut self, factor: f64) {
        self.scale_propellers(factor);
        for actuator in &mut self.actuators {
            if let ActuatorKind::Thruster { scale, .. } = &mut actuator.kind {
                *scale *= factor;
            }
        }
    }

    fn scale_propellers(&mut self, factor: f64) {
        for actuator in &mut self.actuators {
            if let ActuatorKind::Propeller { thrust, torque, .. } = &mut actuator.kind {
                *thrust *= factor;
                *torque *= factor;
            }
        }
    }

    /// Gives the propellers the thrust that balances the drag at this speed.
    pub fn set_cruise_speed(&mut self, speed: f64) {
        let linear = -self.derivative(Term::linear(SURGE, SURGE));
        let quadratic = -self.derivative(Term::quadratic(SURGE, SURGE));
        self.scale_propellers((linear + quadratic * speed) * speed / self.propeller_thrust());
    }

    fn scale_derivatives(&mut self, factor: impl Fn(Term) -> Option<f64>) {
        for derivative in &mut self.derivatives {
            derivative.value *= factor(derivative.term).unwrap_or(1.0);
        }
    }

    /// A coupling takes the root of both its axes' factors, which keeps the matrix positive semidefinite. The Coriolis
    /// terms and Munk moments follow.
    pub fn scale_added_mass(&mut self, factors: [f64; 6]) {
        if factors == [1.0; 6] {
            return;
        }
        let roots = Vector6::from(factors.map(f64::sqrt));
        let scaled = self.added_mass.component_mul(&(roots * roots.transpose()));
        for mass in [-self.added_mass, scaled] {
            let derivative = |(term, value)| Derivative { term, value, draw: ADDED_MASS_DRAW };
            self.derivatives.extend(coriolis_terms(&mass).iter().map(derivative));
        }
        self.added_mass = scaled;
    }

    /// The force and the moment that one velocity causes change together, so their centre of pressure stays put.
    pub fn scale_drag(&mut self, factors: [f64; 6]) {
        if factors != [1.0; 6] {
            self.scale_derivatives(|term| term.velocity_of_drag().map(|velocity| factors[velocity]));
        }
    }

    /// As `scale_drag`.
    pub fn scale_lift(&mut self, factors: [f64; 6]) {
        if factors != [1.0; 6] {
            self.scale_derivatives(|term| term.velocity_of_lift().map(|velocity| factors[velocity]));
        }
    }

    /// Adds to each axis a linear drag that equals its quadratic drag at this speed, which for a rotation is the nose's.
    pub fn add_linear_drag(&mut self, speeds: [f64; 6]) {
        for axis in (0..6).filter(|&axis| speeds[axis] > 0.0) {
            let velocity = if is_rotation(axis) { speeds[axis] / (self.body.length / 2.0) } else { speeds[axis] };
            let value = self.derivative(Term::quadratic(axis, axis)) * velocity;
            self.derivatives.push(Derivative { term: Term::linear(axis, axis), value, draw: ADDED_MASS_DRAW });
        }
    }

    /// Multiplies every force that a fin's angle causes.
    pub fn scale_fins(&mut self, factor: f64) {
        if factor != 1.0 {
            self.scale_derivatives(|term| matches!(term.factors[1], Factor::Actuator(_)).then_some(factor));
        }
    }

    /// How far the centre of buoyancy lies above the centre of gravity: the naval architect's BG.
    pub fn centre_distance(&self) -> f64 {
        self.body.centre_of_gravity.z - self.body.centre_of_buoyancy.z
    }

    /// Moves the centre of buoyancy, which leaves the mass matrix as it is.
    pub fn scale_stability(&mut self, factor: f64) {
        self.body.centre_of_buoyancy.z -= self.centre_distance() * (factor - 1.0);
    }

    /// Moves the centre of buoyancy forward, until a vehicle that hung level at rest hangs nose up by this angle.
    pub fn add_trim(&mut self, pitch: f64) {
        self.body.centre_of_buoyancy.x += self.centre_distance() * pitch.tan();
    }

    pub fn lower_thrusters(&mut self, distance: f64) {
        for actuator in &mut self.actuators {
            if let ActuatorKind::Thruster { position, .. } = &mut actuator.kind {
                position.z += distance;
            }
        }
    }

    /// Makes a vehicle of the same shape, density and speed, with each length multiplied by `factor`.
    pub fn scale_size(&mut self, factor: f64) {
        if factor == 1.0 {
            return;
        }
        let powers: [f64; 6] = std::array::from_fn(|power| factor.powi(power as i32));
        let [_, _, area, volume, _, inertia] = powers;
        let body = &mut self.body;
        body.mass *= volume;
        body.weight *= volume;
        body.buoyancy *= volume;
        body.length *= factor;
        body.height *= factor;
        body.frontal_area *= area;
        body.centre_of_gravity *= factor;
        body.centre_of_buoyancy *= factor;
        body.inertia *= inertia;
        self.added_mass.component_mul_assign(&Matrix6::from_fn(|i, j| powers[added_mass_power_of_length(i, j)]));
        self.scale_derivatives(|term| Some(powers[term.power_of_length()]));

        self.scale_thrust(area);
        self.power_scale *= area;
        for actuator in &mut self.actuators {
            match &mut actuator.kind {
                ActuatorKind::Fin { .. } => {}
                ActuatorKind::Propeller { position, torque, .. } => {
                    *position *= factor;
                    *torque *= factor;
                }
                ActuatorKind::Thruster { position, .. } => *position *= factor,
            }
        }
    }
}
