//! The forces of the six-degree-of-freedom model that depend on velocities and actuators, as a list of terms.
//!
//! ```text
//! M nu' = -C(nu) nu - D(nu) nu - g(eta) + tau        M = rigid body + added mass
//! ```
//!
//! Every Coriolis term and Munk moment follows from M alone, by Kirchhoff's equations. The added mass's join a
//! vehicle's derivatives when its file is read. The other derivatives give D, and the actuators tau.
//! The model adds g, the weight and the buoyancy, as it flies.

use nalgebra::{Matrix3, Matrix6, Vector6};

use super::description::{Body, Factor, Term, Vehicle};
use super::polynomial::Terms;

pub fn rigid_body_mass(body: &Body) -> Matrix6<f64> {
    let first_moment = (body.centre_of_gravity * body.mass).cross_matrix();
    let mut mass = Matrix6::zeros();
    mass.fixed_view_mut::<3, 3>(0, 0).copy_from(&(Matrix3::identity() * body.mass));
    mass.fixed_view_mut::<3, 3>(0, 3).copy_from(&-first_moment);
    mass.fixed_view_mut::<3, 3>(3, 0).copy_from(&first_moment);
    mass.fixed_view_mut::<3, 3>(3, 3).copy_from(&body.inertia);
    mass
}

/// The inverse of a mass matrix, for a body that can move only along the `free` axes.
pub fn constrained_inverse(mass: &Matrix6<f64>, free: [bool; 6]) -> Matrix6<f64> {
    let is_free = |row: usize, column: usize| free[row] && free[column];
    let decoupled = mass.map_with_location(|i, j, entry| if is_free(i, j) { entry } else { f64::from(i == j) });
    // Reading a vehicle has checked its mass matrix. Should rounding spoil that, the NaN ends as a divergence.
    let inverse = decoupled.cholesky().map_or(Matrix6::repeat(f64::NAN), |factors| factors.inverse());
    inverse.map_with_location(|i, j, entry| if is_free(i, j) { entry } else { 0.0 })
}

/// Kirchhoff's equations: -C(nu) nu, for the velocity nu = (v, w) and the momentum (P, H) = M nu.
#[allow(non_snake_case)]
fn coriolis(velocity: &Vector6<f64>, momentum: &Vector6<f64>) -> Vector6<f64> {
    let [v, w] = [0, 3].map(|first| velocity.fixed_rows::<3>(first).into_owned());
    let [P, H] = [0, 3].map(|first| momentum.fixed_rows::<3>(first).into_owned());
    let force = -w.cross(&P);
    let moment = -v.cross(&P) - w.cross(&H);
    Vector6::new(force.x, force.y, force.z, moment.x, moment.y, moment.z)
}

/// Those equations multiplied out, with a term for each product of two velocities.
pub fn coriolis_terms(mass: &Matrix6<f64>) -> Terms {
    let mut terms = Vec::new();
    for first in 0..6 {
        for second in 0..6 {
            let forces = coriolis(&Vector6::ith(first, 1.0), &mass.column(second).into_owned());
            let term = |axis| Term::new(axis, Factor::Velocity(first), Factor::Velocity(second));
            terms.extend((0..6).filter(|&axis| forces[axis] != 0.0).map(|axis| (term(axis), forces[axis])));
        }
    }
    terms.into_iter().collect()
}

/// The water's forces.
pub fn hydrodynamic_terms(vehicle: &Vehicle) -> Terms {
    vehicle.derivatives.iter().map(|derivative| (derivative.term, derivative.value)).collect()
}

/// Everything on the right-hand side but the weight and the buoyancy.
pub fn all_terms(vehicle: &Vehicle) -> Terms {
    let thrust = vehicle.actuators.iter().enumerate().flat_map(|(index, actuator)| {
        let wrench = actuator.wrench();
        (0..6).map(move |axis| (Term::thrust(axis, index), wrench[axis]))
    });
    let rigid_body = coriolis_terms(&rigid_body_mass(&vehicle.body));
    rigid_body.iter().chain(hydrodynamic_terms(vehicle).iter()).chain(thrust).collect()
}

/// A derivative such as `Zuq` going ahead: its lift, and its part from the mass matrix.
pub fn total_lift(coefficient: &dyn Fn(Term) -> f64, axis: usize, velocity: usize) -> f64 {
    coefficient(Term::with_surge(axis, velocity)) + coefficient(Term::lift(axis, velocity))
}
