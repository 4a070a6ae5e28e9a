//! Forces as sums of products. A vehicle has few of the terms that it could have, and only those are evaluated.

use fearless_simd::prelude::*;

use super::description::{Factor, MAX_ACTUATORS, Term};
use crate::lanes::{Lanes, Row};

/// One vehicle's coefficients, with no term twice and none zero.
pub struct Terms(Vec<Entry>);

#[derive(Clone, Copy)]
struct Entry {
    /// Entries are sorted by this, which is quicker to compare than the term.
    key: u32,
    term: Term,
    coefficient: f64,
}

fn key(term: Term) -> u32 {
    let [first, second] = term.factors.map(|factor| slot(factor, |index| index));
    u32::from_be_bytes([0, term.axis as u8, first, second])
}

/// Where a factor stands in [`Factors`]. `place` gives an actuator's place among those that move.
#[inline]
fn slot(factor: Factor, place: impl Fn(usize) -> usize) -> u8 {
    (match factor {
        Factor::One => 0,
        Factor::Velocity(axis) => FIRST_VELOCITY + axis,
        Factor::Magnitude(axis) => FIRST_MAGNITUDE + axis,
        Factor::Actuator(index) => FIRST_ACTUATOR + place(index),
    }) as u8
}

impl Terms {
    fn sum_of(mut parts: Vec<Entry>) -> Self {
        parts.sort_by_key(|part| part.key);
        parts.dedup_by(|later, earlier| {
            let is_same = later.key == earlier.key;
            if is_same {
                earlier.coefficient += later.coefficient;
            }
            is_same
        });
        parts.retain(|sum| sum.coefficient != 0.0);
        Self(parts)
    }

    /// It is 0 for a term that the vehicle lacks.
    #[inline]
    pub fn coefficient(&self, term: Term) -> f64 {
        self.0.binary_search_by_key(&key(term), |entry| entry.key).map_or(0.0, |index| self.0[index].coefficient)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Term, f64)> {
        self.0.iter().map(|entry| (entry.term, entry.coefficient))
    }

    pub fn into_terms(self) -> impl Iterator<Item = Term> {
        self.0.into_iter().map(|entry| entry.term)
    }
}

/// Adds up the coefficients of equal terms.
impl FromIterator<(Term, f64)> for Terms {
    fn from_iter<I: IntoIterator<Item = (Term, f64)>>(parts: I) -> Self {
        Self::sum_of(parts.into_iter().map(|(term, coefficient)| Entry { key: key(term), term, coefficient }).collect())
    }
}

const FIRST_VELOCITY: usize = 1;
const FIRST_MAGNITUDE: usize = 7;
const FIRST_ACTUATOR: usize = 13;
/// Room for the factors of the velocities alone.
pub const VELOCITY_FACTORS: usize = FIRST_ACTUATOR.next_power_of_two();
/// Room for the factors of any vehicle.
pub const MOST_FACTORS: usize = (FIRST_ACTUATOR + MAX_ACTUATORS).next_power_of_two();

/// The present value of every [`Factor`]. `SLOTS` is a power of two, so that looking one up needs no bounds check.
pub struct Factors<const SLOTS: usize>([Row; SLOTS]);

impl<const SLOTS: usize> Factors<SLOTS> {
    pub const MOST_ACTUATORS: usize = SLOTS - FIRST_ACTUATOR;

    #[inline(always)]
    pub fn new<S: Simd>(velocities: [Lanes<S>; 6], actuators: &[Row], is_fin: &[bool]) -> Self {
        let mut slots = [Row::splat(1.0); SLOTS];
        for (axis, velocity) in velocities.into_iter().enumerate() {
            slots[FIRST_VELOCITY + axis].store(velocity);
            slots[FIRST_MAGNITUDE + axis].store(velocity.abs());
        }
        for ((slot, &state), &is_fin) in slots[FIRST_ACTUATOR..].iter_mut().zip(actuators).zip(is_fin) {
            *slot = if is_fin { Row::of(velocities[0].abs() * state) } else { state };
        }
        Self(slots)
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
    has_actuators: bool,
}

impl Polynomial {
    /// `actuators` lists those of the vehicle's actuators that the model moves, in the order of their states.
    pub fn new(terms: impl IntoIterator<Item = Term>, actuators: &[usize]) -> Self {
        let terms: Vec<Term> = std::collections::BTreeSet::from_iter(terms).into_iter().collect();
        let slot = |factor| slot(factor, |index| actuators.partition_point(|&moved| moved < index));
        Self {
            slots: terms.iter().map(|term| term.factors.map(slot)).collect(),
            counts: std::array::from_fn(|axis| terms.iter().filter(|term| term.axis == axis).count()),
            has_actuators: terms
                .iter()
                .flat_map(|term| term.factors)
                .any(|factor| matches!(factor, Factor::Actuator(_))),
            terms,
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    #[inline(always)]
    pub fn has_actuators(&self) -> bool {
        self.has_actuators
    }

    /// One vehicle's coefficients, in the order that `add_to` takes them.
    pub fn coefficients(&self, terms: &Terms) -> impl Iterator<Item = f64> {
        self.terms.iter().map(|&term| terms.coefficient(term))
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
