//! Forces as sums of products. A vehicle has few of the terms that it could have, and only those are evaluated.

use fearless_simd::prelude::*;

use super::description::{Factor, MAX_ACTUATORS, Term};
use crate::lanes::{Lanes, Row};

/// One vehicle's coefficients, sorted by term, with none twice and none zero.
#[derive(Clone)]
pub struct Terms(Vec<(Term, f64)>);

impl Terms {
    fn sum_of(mut parts: Vec<(Term, f64)>) -> Self {
        parts.sort_by_key(|&(term, _)| term);
        let sums = parts.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|part| part.1).sum()));
        Self(sums.filter(|&(_, sum)| sum != 0.0).collect())
    }

    /// It is 0 for a term that the vehicle lacks.
    pub fn coefficient(&self, term: Term) -> f64 {
        self.0.binary_search_by_key(&term, |&(term, _)| term).map_or(0.0, |index| self.0[index].1)
    }
}

/// Adds up the coefficients of equal terms.
impl FromIterator<(Term, f64)> for Terms {
    fn from_iter<I: IntoIterator<Item = (Term, f64)>>(parts: I) -> Self {
        Self::sum_of(parts.into_iter().collect())
    }
}

impl IntoIterator for Terms {
    type Item = (Term, f64);
    type IntoIter = std::vec::IntoIter<(Term, f64)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

const FIRST_VELOCITY: usize = 1;
const FIRST_MAGNITUDE: usize = 7;
const FIRST_ACTUATOR: usize = 13;
/// Room for the factors of any vehicle.
pub const MOST_FACTORS: usize = (FIRST_ACTUATOR + MAX_ACTUATORS).next_power_of_two();

/// The present value of every [`Factor`]. `SLOTS` is a power of two, so that looking one up needs no bounds check.
pub struct Factors<const SLOTS: usize>([Row; SLOTS]);

impl<const SLOTS: usize> Factors<SLOTS> {
    pub const MOST_ACTUATORS: usize = SLOTS - FIRST_ACTUATOR;

    #[inline(always)]
    pub fn new() -> Self {
        Self([Row::splat(1.0); SLOTS])
    }

    #[inline(always)]
    pub fn update<S: Simd>(&mut self, velocities: [Lanes<S>; 6], actuators: &[Row], is_fin: &[bool]) {
        for (axis, velocity) in velocities.into_iter().enumerate() {
            self.0[FIRST_VELOCITY + axis].store(velocity);
            self.0[FIRST_MAGNITUDE + axis].store(velocity.abs());
        }
        for ((slot, &state), &is_fin) in self.0[FIRST_ACTUATOR..].iter_mut().zip(actuators).zip(is_fin) {
            *slot = if is_fin { Row::of(velocities[0] * state) } else { state };
        }
    }

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, slot: u8) -> Lanes<S> {
        self.0[usize::from(slot) % SLOTS].load(simd)
    }
}

/// The terms that any vehicle of a pool has. Each lane brings its own coefficients for them.
pub struct Polynomial {
    terms: Vec<Term>,
    /// Where each term's two factors stand in [`Factors`].
    slots: Vec<[u8; 2]>,
    /// How many terms each axis has.
    counts: [usize; 6],
}

impl Polynomial {
    /// `actuators` lists those of the vehicle's actuators that the model moves, in the order of their states.
    pub fn new(terms: impl IntoIterator<Item = Term>, actuators: &[usize]) -> Self {
        let terms: Vec<Term> = std::collections::BTreeSet::from_iter(terms).into_iter().collect();
        let slot = |factor| match factor {
            Factor::One => 0,
            Factor::Velocity(axis) => FIRST_VELOCITY + axis,
            Factor::Magnitude(axis) => FIRST_MAGNITUDE + axis,
            Factor::Actuator(index) => FIRST_ACTUATOR + actuators.partition_point(|&moved| moved < index),
        } as u8;
        Self {
            slots: terms.iter().map(|term| term.factors.map(slot)).collect(),
            counts: std::array::from_fn(|axis| terms.iter().filter(|term| term.axis == axis).count()),
            terms,
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// One vehicle's coefficients, in the order that `add_to` takes them.
    pub fn coefficients(&self, terms: &Terms) -> impl Iterator<Item = Row> {
        self.terms.iter().map(|&term| Row::splat(terms.coefficient(term)))
    }

    #[inline(always)]
    pub fn add_to<S: Simd, const SLOTS: usize>(
        &self,
        forces: &mut [Lanes<S>; 6],
        coefficients: &[Row],
        factors: &Factors<SLOTS>,
    ) {
        let simd = forces[0].simd;
        let mut first = 0;
        for (force, count) in forces.iter_mut().zip(self.counts) {
            let own = first..first + count;
            for (&[a, b], coefficient) in self.slots[own.clone()].iter().zip(&coefficients[own]) {
                *force = (factors.get(simd, a) * *coefficient).mul_add(factors.get(simd, b), *force);
            }
            first += count;
        }
    }
}
