//! The mean and covariance of a network's inputs, and the map that whitens them.

use auv_control::policy::Layer;
use nalgebra::DMatrix;

use super::error::LearnError;

/// No direction is stretched by more than the inverse of this.
const LEAST_SPREAD: f64 = 0.03;
const MAX_INPUTS: usize = 1024;

pub struct Covariance {
    size: usize,
    /// Sums of the products of every two of `[1, inputs]`.
    pub moments: Vec<f64>,
}

impl Covariance {
    /// Refuses so many inputs that the work, which grows with their cube, would stall a run. `key` asked for it.
    pub fn check_size(size: usize, key: &str) -> Result<(), LearnError> {
        if size > MAX_INPUTS {
            return Err(LearnError::Problem(format!("{key} takes up to {MAX_INPUTS} observations, not {size}")));
        }
        Ok(())
    }

    pub fn new(size: usize) -> Self {
        Self { size, moments: vec![0.0; (size + 1) * (size + 1)] }
    }

    pub fn add(&mut self, inputs: &[f32]) {
        let terms: Vec<f64> = [1.0].iter().chain(inputs).map(|&term| term.into()).collect();
        for (sums, a) in self.moments.chunks_exact_mut(terms.len()).zip(&terms) {
            sums.iter_mut().zip(&terms).for_each(|(sum, b)| *sum += a * b);
        }
    }

    /// `x -> L^-1 (x - mean)`, where `L L'` is the covariance. Its weights are lower triangular.
    pub fn whitening_map(&self) -> Layer {
        let size = self.size;
        let averages = DMatrix::from_row_slice(size + 1, size + 1, &self.moments) / self.moments[0].max(1.0);
        let mean = averages.view((1, 0), (size, 1));
        let identity = DMatrix::identity(size, size);
        let floor = LEAST_SPREAD.powi(2) * &identity;
        let covariance = averages.view((1, 1), (size, size)) - mean * mean.transpose() + floor;
        // Only numbers too large for their rounding make it indefinite. The learner then reports that it diverged.
        let inverse = covariance.cholesky().and_then(|cholesky| cholesky.l().solve_lower_triangular(&identity));
        let weight = inverse.unwrap_or_else(|| DMatrix::repeat(size, size, f64::NAN));
        Layer {
            inputs: size,
            outputs: size,
            // nalgebra stores columns, and a layer rows.
            weight: weight.transpose().iter().map(|&weight| weight as f32).collect(),
            bias: (weight * mean).iter().map(|&shift| -shift as f32).collect(),
        }
    }
}
