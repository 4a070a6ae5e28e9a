//! Moves rows between a table of a whole batch and one of only the episodes that are still running.
//!
//! `envs` is in rising order. Neighbours are copied together, because a row is often too short to be worth a call.

use std::ops::Range;

/// Fills `some` with the rows `envs` of `all`.
pub fn gather_rows<T: Copy>(all: &[T], envs: &[usize], some: &mut [T]) {
    for (in_all, in_some) in stretches(envs, some.len()) {
        some[in_some].copy_from_slice(&all[in_all]);
    }
}

/// Puts `some` into the rows `envs` of `all`.
pub fn scatter_rows<T: Copy>(some: &[T], envs: &[usize], all: &mut [T]) {
    for (in_all, in_some) in stretches(envs, some.len()) {
        all[in_all].copy_from_slice(&some[in_some]);
    }
}

/// Where each stretch of neighbouring rows lies in the whole table, and in the smaller one of `length` values.
fn stretches(envs: &[usize], length: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let width = length / envs.len().max(1);
    let mut end = 0;
    envs.chunk_by(|env, next| env + 1 == *next).map(move |neighbours| {
        let start = neighbours[0] * width;
        let size = neighbours.len() * width;
        end += size;
        (start..start + size, end - size..end)
    })
}
