//! The loss near one vehicle, as a quadratic in the change of its coordinates.

use nalgebra::{DMatrix, DVector};

/// The loss changes by 2 g.x + x.H x, for the gradient g and the information H.
#[derive(Clone)]
pub struct Quadratic {
    pub information: DMatrix<f64>,
    pub gradient: DVector<f64>,
}

impl Quadratic {
    pub fn zero(size: usize) -> Self {
        Self { information: DMatrix::zeros(size, size), gradient: DVector::zeros(size) }
    }

    pub fn add(&mut self, other: &Self) {
        self.information += &other.information;
        self.gradient += &other.gradient;
    }

    pub fn change(&self, step: &DVector<f64>) -> f64 {
        step.dot(&(2.0 * &self.gradient + &self.information * step))
    }

    /// The best step within the limits, with Marquardt's damping. A coordinate that would pass a limit is put on it,
    /// and the others are solved again.
    pub fn minimum(&self, limits: &[[f64; 2]], damping: f64) -> DVector<f64> {
        let mut step = DVector::from_iterator(limits.len(), limits.iter().map(|&[low, high]| 0f64.clamp(low, high)));
        let mut free: Vec<usize> = (0..limits.len()).filter(|&index| limits[index][0] < limits[index][1]).collect();
        loop {
            free.iter().for_each(|&index| step[index] = 0.0);
            let pull = (&self.gradient + &self.information * &step).select_rows(&free);
            let mut information = self.information.select_rows(&free).select_columns(&free);
            information.set_diagonal(&(information.diagonal() * (1.0 + damping)));
            let Some(factors) = information.cholesky() else { return step };
            let solution = -factors.solve(&pull);
            let mut inside = Vec::new();
            for (&index, &wanted) in free.iter().zip(&solution) {
                step[index] = wanted.clamp(limits[index][0], limits[index][1]);
                inside.extend((step[index] == wanted).then_some(index));
            }
            if inside.len() == free.len() {
                return step;
            }
            free = inside;
        }
    }
}
