//! Shares wanted forces and moments among thrusters that have limits, by the redistributed pseudo-inverse.

use nalgebra::{Matrix6, Vector6};

use super::hover_model::joined;

/// Where the thrusters cannot drive every axis by itself, the earlier of these keep their control.
const PRECEDENCE: [usize; 6] = [0, 1, 2, 5, 3, 4];
/// An axis counts as driven if this share of a thruster's push is left for it beside the earlier ones.
const LEAST_AUTHORITY: f64 = 0.05;
/// Turns the inverse into weighted least squares once too few thrusters are free.
const DAMPING: f64 = 1e-6;

/// A thruster, as the allocation sees it.
pub struct Effector {
    pub position: nalgebra::Vector3<f64>,
    pub direction: nalgebra::Vector3<f64>,
    /// In newtons.
    pub limits: [f64; 2],
}

pub struct Allocation {
    /// The forces and moments of a newton from each thruster.
    wrenches: Vec<Vector6<f64>>,
    limits: Vec<[f64; 2]>,
    /// How much a shortfall in each axis counts. It is 0 for one that is not driven.
    weights: Vector6<f64>,
    /// The sum of the weighted wrenches' outer products, with the damping.
    gram: Matrix6<f64>,
    inverse_gram: Matrix6<f64>,
}

impl Allocation {
    /// A moment counts `moment_priority` times as much as the force that gives it on an arm of half the `length`.
    pub fn new(effectors: &[Effector], length: f64, moment_priority: f64) -> Self {
        let wrenches: Vec<_> =
            effectors.iter().map(|it| joined([it.direction, it.position.cross(&it.direction)])).collect();
        let gram_under = |weights: &Vector6<f64>| -> Matrix6<f64> {
            let weighted = wrenches.iter().map(|wrench| wrench.component_mul(weights));
            weighted.map(|wrench| wrench * wrench.transpose()).sum()
        };
        let mut weights = Vector6::from_fn(|axis, _| if axis < 3 { 1.0 } else { 2.0 / length });
        // Gaussian elimination leaves on the diagonal what each axis has that the earlier ones do not.
        let mut remainder = gram_under(&weights);
        for axis in PRECEDENCE {
            if remainder[(axis, axis)] < LEAST_AUTHORITY.powi(2) {
                weights[axis] = 0.0;
            } else {
                remainder -= remainder.column(axis) * remainder.row(axis) / remainder[(axis, axis)];
                weights[axis] *= if axis < 3 { 1.0 } else { moment_priority };
            }
        }
        let gram = gram_under(&weights) + Matrix6::identity() * DAMPING;
        let inverse_gram = gram.try_inverse().unwrap_or_default();
        Self { wrenches, limits: effectors.iter().map(|it| it.limits).collect(), weights, gram, inverse_gram }
    }

    pub fn drives(&self, axis: usize) -> bool {
        self.weights[axis] > 0.0
    }

    /// Finds the least thrusts that give the wanted wrench. While one passes its limit, the worst is held there and the
    /// others make up for it. Returns the wrench that they give.
    pub fn share(&self, wanted: &Vector6<f64>, thrusts: &mut [f64]) -> Vector6<f64> {
        let mut left = wanted.component_mul(&self.weights);
        let mut multipliers = self.inverse_gram * left;
        let mut gram = self.gram;
        // A vehicle has at most 32 actuators.
        let mut held = 0u64;
        loop {
            let per_wrench = multipliers.component_mul(&self.weights);
            let mut worst = None;
            let mut worst_excess = 0.0;
            for index in (0..thrusts.len()).filter(|index| held >> index & 1 == 0) {
                let [low, high] = self.limits[index];
                let thrust = self.wrenches[index].dot(&per_wrench);
                thrusts[index] = thrust.clamp(low, high);
                if (thrust - thrusts[index]).abs() > worst_excess {
                    worst_excess = (thrust - thrusts[index]).abs();
                    worst = Some(index);
                }
            }
            let Some(index) = worst else { break };
            let weighted = self.wrenches[index].component_mul(&self.weights);
            held |= 1 << index;
            left -= weighted * thrusts[index];
            gram -= weighted * weighted.transpose();
            let Some(factors) = gram.cholesky() else { break };
            multipliers = factors.solve(&left);
        }
        self.wrenches.iter().zip(thrusts).map(|(wrench, thrust)| wrench * *thrust).sum()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Four level thrusters in a diamond below the centre, and a vertical one at each of `uprights`.
    fn rov(uprights: &[[f64; 2]], moment_priority: f64) -> Allocation {
        let effector = |position: [f64; 3], direction: [f64; 3]| Effector {
            position: position.into(),
            direction: nalgebra::Vector3::from(direction).normalize(),
            limits: [-40.0, 50.0],
        };
        let corners = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]];
        let level = corners.map(|[x, y]| effector([0.16 * x, 0.11 * y, 0.08], [-x, y, 0.0]));
        let upright = uprights.iter().map(|&[x, y]| effector([x, y, 0.0], [0.0, 0.0, 1.0]));
        Allocation::new(&level.into_iter().chain(upright).collect::<Vec<_>>(), 0.46, moment_priority)
    }

    const FOUR: [[f64; 2]; 4] = [[0.12, 0.22], [0.12, -0.22], [-0.12, 0.22], [-0.12, -0.22]];

    #[test]
    fn nearly_all_that_the_thrusters_can_give_is_found_within_their_limits() {
        let allocation = rov(&FOUR, 1.0);
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut thrusts = [0.0; 8];
        for _ in 0..2000 {
            let possible: Vector6<f64> = allocation.wrenches.iter().map(|it| it * rng.random_range(-40.0..50.0)).sum();
            assert!((allocation.share(&possible, &mut thrusts) - possible).norm() < 0.01, "{possible}");
            allocation.share(&(possible * 10.0), &mut thrusts);
            assert!(thrusts.iter().all(|thrust| (-40.0..=50.0).contains(thrust)));
        }
    }

    #[test]
    fn under_too_much_demand_the_moments_come_first() {
        let given = rov(&FOUR, 30.0).share(&Vector6::new(200.0, 0.0, 0.0, 0.0, 0.0, 5.0), &mut [0.0; 8]);
        assert!(given[0] > 90.0 && given[4].abs() < 0.1 && (given[5] - 5.0).abs() < 0.1, "{given}");
    }

    #[test]
    fn an_axis_that_only_follows_another_is_given_up() {
        let allocation = rov(&[[0.0, 0.11], [0.0, -0.11]], 3.0);
        assert_eq!([0, 1, 2, 3, 4, 5].map(|axis| allocation.drives(axis)), [true, true, true, true, false, true]);
        assert!((allocation.share(&Vector6::new(20.0, 0.0, 0.0, 0.0, 0.0, 0.0), &mut [0.0; 6])[0] - 20.0).abs() < 0.01);
    }
}
