//! Lets a task name each observation and info on the line that computes it.
//!
//! The same code runs in two ways. In flight it fills rows, and the descriptions cost nothing. Once, while the
//! environment is built, it runs with no rows to fill, and the descriptions become the spec.

use fearless_simd::Simd;

use crate::InfoKey;
use crate::lanes::{Lanes, Row};

pub struct Readout<'a, Description> {
    rows: std::slice::IterMut<'a, Row>,
    descriptions: Vec<Description>,
}

impl<'a, Description> Readout<'a, Description> {
    /// With no rows, it collects the descriptions.
    #[inline(always)]
    pub fn new(rows: &'a mut [Row]) -> Self {
        Self { rows: rows.iter_mut(), descriptions: Vec::new() }
    }

    #[inline(always)]
    pub fn into_descriptions(self) -> Vec<Description> {
        self.descriptions
    }

    #[inline(always)]
    pub fn put<S: Simd>(&mut self, value: Lanes<S>, describe: impl Fn() -> Description) {
        self.put_row(Row::of(value), describe);
    }

    #[inline(always)]
    pub fn put_row(&mut self, value: Row, describe: impl Fn() -> Description) {
        match self.rows.next() {
            Some(row) => *row = value,
            None => self.descriptions = record(std::mem::take(&mut self.descriptions), &describe),
        }
    }
}

/// It takes no reference to the readout, which can then stay in registers.
#[cold]
#[inline(never)]
fn record<Description>(mut descriptions: Vec<Description>, describe: &dyn Fn() -> Description) -> Vec<Description> {
    descriptions.push(describe());
    descriptions
}

impl Readout<'_, InfoKey> {
    #[inline(always)]
    pub fn flag(&mut self, name: &str, value: Row) {
        self.put_row(value, || InfoKey::flag(name));
    }

    #[inline(always)]
    pub fn value(&mut self, name: &str, unit: &'static str, value: Row) {
        self.put_row(value, || InfoKey::value(name, unit));
    }

    #[inline(always)]
    pub fn vector<S: Simd>(&mut self, names: [&str; 3], unit: &'static str, values: [Lanes<S>; 3]) {
        for (name, value) in names.into_iter().zip(values) {
            self.value(name, unit, Row::of(value));
        }
    }
}
