//! Evaluates a vehicle's terms in six degrees of freedom. This is the simulator's innermost loop.

use fearless_simd::prelude::*;

use super::description::{Factor, HEAVE, PITCH, ROLL, SURGE, SWAY, Term, Vehicle, YAW};
use super::polynomial::{Factors, MOST_FACTORS, Polynomial, Terms, VELOCITY_FACTORS};
use crate::lanes::{Lanes, Row, splat};

/// Defines the list `USUAL_TERMS`, and `add_usual_terms`, which evaluates them as straight-line code.
macro_rules! usual_terms {
    ($($axis:ident: $($first:ident $second:tt),+;)+) => {
        const USUAL_TERMS: &[Term] =
            &[$($(Term { axis: $axis, factors: [factor!($first), factor!($second)] },)+)+];

        #[inline(always)]
        fn add_usual_terms<S: Simd>(forces: &mut [Lanes<S>; 6], coefficients: &UsualRows, velocities: [Lanes<S>; 6]) {
            let mut coefficients = coefficients.iter();
            $($(
                let product = value(factor!($first), velocities) * value(factor!($second), velocities);
                let coefficient = coefficients.next().expect("each term has a row").load(product.simd);
                forces[$axis] = product.mul_add(coefficient, forces[$axis]);
            )+)+
        }
    };
}

#[rustfmt::skip]
macro_rules! factor {
    (u) => { Factor::Velocity(SURGE) };
    (v) => { Factor::Velocity(SWAY) };
    (w) => { Factor::Velocity(HEAVE) };
    (p) => { Factor::Velocity(ROLL) };
    (q) => { Factor::Velocity(PITCH) };
    (r) => { Factor::Velocity(YAW) };
    ((abs $velocity:ident)) => { factor!($velocity).magnitude() };
}

// The products that a torpedo has, each in the order u, v, w, p, q, r. Listing them changes no result: any term that is
// not here is evaluated too, but takes four times as long.
usual_terms! {
    SURGE: u (abs u), w q, q q, v r, r r, p r;
    SWAY: v (abs v), r (abs r), u v, w p, u r, q r, p q;
    HEAVE: w (abs w), q (abs q), u w, u q, v p, p p, q q, p r;
    ROLL: p (abs p), q r, u r, w p;
    PITCH: w (abs w), q (abs q), p r, v r, w q, u q, u w, v p;
    YAW: v (abs v), r (abs r), u v, p q, w p, u r;
}

type UsualRows = [Row; USUAL_TERMS.len()];

#[inline(always)]
fn value<S: Simd>(factor: Factor, velocities: [Lanes<S>; 6]) -> Lanes<S> {
    match factor {
        Factor::Velocity(axis) => velocities[axis],
        Factor::Magnitude(axis) => velocities[axis].abs(),
        Factor::One | Factor::Actuator(_) => unreachable!("the usual terms are products of velocities"),
    }
}

/// Each axis has a lift for each velocity but u.
const LIFT_ROWS: usize = 6 * 5;

fn lift_terms() -> impl Iterator<Item = Term> {
    (0..6).flat_map(|axis| (SWAY..6).map(move |velocity| Term::lift(axis, velocity)))
}

/// Going ahead, |u| is u, so a lift joins the term with u, and only going astern needs a correction.
fn ahead(term: Term) -> Term {
    term.velocity_of_lift().map_or(term, |velocity| Term::with_surge(term.axis, velocity))
}

/// Its rows are the coefficients of the usual terms, of the lifts, of each actuator's six forces and of the further terms.
pub struct Forces {
    is_fin: Vec<bool>,
    actuator_terms: Vec<Term>,
    further: Polynomial,
}

impl Forces {
    /// `terms` are all that any vehicle of the pool has.
    pub fn new(vehicle: &Vehicle, terms: impl Iterator<Item = Term>) -> Self {
        let actuators: Vec<usize> = (0..vehicle.actuators.len()).collect();
        let of_actuator = |&index: &usize| (0..6).map(move |axis| vehicle.actuators[index].term(axis, index));
        let actuator_terms: Vec<Term> = actuators.iter().flat_map(of_actuator).collect();
        let further = terms.map(ahead).filter(|term| !USUAL_TERMS.contains(term) && !actuator_terms.contains(term));
        Self {
            further: Polynomial::new(further, &actuators),
            is_fin: vehicle.actuators.iter().map(|actuator| actuator.is_fin()).collect(),
            actuator_terms,
        }
    }

    /// Adds one vehicle's rows to `out`.
    pub fn add_coefficients(&self, terms: &Terms, out: &mut Vec<f64>) {
        let going_ahead: Terms = terms.iter().map(|(term, coefficient)| (ahead(term), coefficient)).collect();
        out.extend(USUAL_TERMS.iter().map(|&term| going_ahead.coefficient(term)));
        out.extend(lift_terms().chain(self.actuator_terms.iter().copied()).map(|term| terms.coefficient(term)));
        out.extend(self.further.coefficients(&going_ahead));
    }

    /// The rate at which the propellers and thrusters do work on the hull.
    #[inline(always)]
    pub fn thrust_power<S: Simd>(&self, rows: &[Row], velocities: [Lanes<S>; 6], actuators: &[Row]) -> Lanes<S> {
        let effects = rows[USUAL_TERMS.len() + LIFT_ROWS..].as_chunks::<6>().0;
        let mut power = splat(velocities[0].simd, 0.0);
        for ((effect, state), _) in effects.iter().zip(actuators).zip(&self.is_fin).filter(|(_, is_fin)| !**is_fin) {
            for axis in 0..6 {
                power += velocities[axis] * effect[axis] * *state;
            }
        }
        power
    }

    #[inline(always)]
    pub fn add_to<S: Simd>(
        &self,
        forces: &mut [Lanes<S>; 6],
        rows: &[Row],
        velocities: [Lanes<S>; 6],
        actuators: &[Row],
    ) {
        let simd = forces[0].simd;
        let (usual, rest) = rows.split_first_chunk().expect("the rows begin with the usual terms");
        let (lifts, rest) = rest.split_at(LIFT_ROWS);
        let (effects, further) = rest.split_at(self.actuator_terms.len());
        add_usual_terms(forces, usual, velocities);

        let u = velocities[SURGE];
        if u.simd_lt(0.0).any_true() {
            std::hint::cold_path();
            let correction = u.abs() - u;
            for (force, of_axis) in forces.iter_mut().zip(lifts.as_chunks::<5>().0) {
                for (velocity, lift) in velocities[SWAY..].iter().zip(of_axis) {
                    *force += correction * *velocity * *lift;
                }
            }
        }

        let flow = u * u.abs();
        for ((effect, state), &is_fin) in effects.as_chunks::<6>().0.iter().zip(actuators).zip(&self.is_fin) {
            let drive = if is_fin { flow * *state } else { state.load(simd) };
            for axis in 0..6 {
                forces[axis] = drive.mul_add(effect[axis].load(simd), forces[axis]);
            }
        }

        // These are marked as rare to keep the registers for the default vehicle, which has no further terms.
        if self.further.has_actuators() {
            std::hint::cold_path();
            self.further.add_to(forces, further, &Factors::<MOST_FACTORS>::new(velocities, actuators, &self.is_fin));
        } else if !self.further.is_empty() {
            std::hint::cold_path();
            self.further.add_to(forces, further, &Factors::<VELOCITY_FACTORS>::new(velocities, &[], &[]));
        }
    }
}
