//! Drag must take energy out of every motion. The simulator checks each axis alone, but a fit can couple two axes so
//! strongly that together they feed on the water.

use nalgebra::{Matrix6, Vector6};

use super::parameters::{derivative_key, linear_drag, quadratic_drag};
use crate::vehicle::Table;

/// The motions that are tried are every mix of these on any three axes.
const SHARES: [f64; 5] = [0.0, 0.35, -0.35, 1.0, -1.0];

/// Whether the linear drag and the quadratic drag each dissipate, where the base's does.
pub fn stays_passive(base: &Table, table: &Table) -> bool {
    [1, 2].into_iter().all(|order| dissipates(table, order) || !dissipates(base, order))
}

fn dissipates(table: &Table, order: usize) -> bool {
    let drag = Matrix6::from_fn(|force, velocity| {
        let name = if order == 1 { linear_drag } else { quadratic_drag };
        -table.number(&derivative_key(&name(force, velocity)))
    });
    // Each axis is tried at the speed where its own drag takes one watt.
    let speeds = drag.diagonal().map(|own| own.max(1e-12).powf(-1.0 / (order + 1) as f64));
    let triples = (0..6).flat_map(|i| (0..i).flat_map(move |j| (0..j).map(move |k| [i, j, k])));
    let mixes = SHARES.map(|a| SHARES.map(|b| SHARES.map(|c| [a, b, c])));
    let mixes = mixes.as_flattened().as_flattened();
    triples.flat_map(|axes| mixes.iter().map(move |shares| (axes, shares))).all(|(axes, shares)| {
        let mut velocity = Vector6::zeros();
        axes.into_iter().zip(shares).for_each(|(axis, share)| velocity[axis] = share * speeds[axis]);
        let resisted = if order == 1 { velocity } else { velocity.component_mul(&velocity.abs()) };
        velocity.dot(&(drag * resisted)) >= -1e-9
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_coupling_may_not_outweigh_the_drag_of_its_two_axes() {
        let with = |name: &str, value: f64| {
            Table(json!({"derivatives": {"Yv": -4.0, "Nr": -1.0, "Yvv": -8.0, "Nrr": -1.0, name: value}}))
        };
        let base = with("Nv", 0.0);
        // The linear limit is 2 sqrt(Yv Nr) = 4, and the quadratic one (27/4 Yvv^2 Nrr)^(1/3) = 7.6.
        assert!(stays_passive(&base, &with("Nv", 3.9)));
        assert!(!stays_passive(&base, &with("Nv", 4.1)));
        assert!(stays_passive(&base, &with("Nvv", -7.5)));
        assert!(!stays_passive(&base, &with("Nvv", -8.1)));
        assert!(!stays_passive(&base, &with("Kv", 0.01)));
    }
}
