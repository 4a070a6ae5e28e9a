//! How far each measurement is trusted, as judged from the residuals themselves.

use crate::state::{PITCH, ROLL, STATE_SIZE, State, YAW, difference};

/// Beyond this many standard deviations, a residual counts by its size and not by its square.
const OUTLIER: f64 = 3.0;
/// No measurement is trusted more than the simulator's own integration, in SI units.
const LEAST_DEVIATION: f64 = 1e-3;
/// What a flight that diverged is taken to miss each measurement by.
const DIVERGED_RESIDUAL: f64 = 10.0;

/// One measured value of a stretch.
#[derive(Clone, Copy)]
pub struct Measurement {
    pub row: usize,
    pub column: usize,
    value: f64,
    /// Near the vertical, a small turn changes roll and yaw greatly. This shrinks them to the size of the turn.
    pub shrinkage: f64,
}

impl Measurement {
    pub fn all_of(measured: &[State]) -> impl Iterator<Item = Self> {
        measured.iter().enumerate().flat_map(|(row, state)| {
            let levelness = if state[PITCH].is_nan() { 1.0 } else { state[PITCH].cos().abs() };
            (0..STATE_SIZE).filter(|&column| !state[column].is_nan()).map(move |column| Self {
                row,
                column,
                value: state[column],
                shrinkage: if column == ROLL || column == YAW { levelness } else { 1.0 },
            })
        })
    }

    pub fn residual(&self, predicted: &State) -> f64 {
        self.shrinkage * difference(self.column, predicted[self.column], self.value)
    }
}

/// Sums over residuals, for each column.
#[derive(Clone, Default)]
pub struct Residuals {
    counts: State,
    squares: State,
    /// Of the changes from each residual to the next in its stretch.
    changes: State,
    change_squares: State,
}

impl Residuals {
    pub fn of(residuals: impl Iterator<Item = (usize, f64)>) -> Self {
        let mut sums = Self::default();
        let mut previous = [None; STATE_SIZE];
        for (column, residual) in residuals.filter(|(_, residual)| !residual.is_nan()) {
            sums.counts[column] += 1.0;
            sums.squares[column] += residual * residual;
            if let Some(previous) = previous[column].replace(residual) {
                sums.changes[column] += 1.0;
                sums.change_squares[column] += (residual - previous).powi(2);
            }
        }
        sums
    }

    pub fn add(&mut self, other: &Self) {
        for column in 0..STATE_SIZE {
            self.counts[column] += other.counts[column];
            self.squares[column] += other.squares[column];
            self.changes[column] += other.changes[column];
            self.change_squares[column] += other.change_squares[column];
        }
    }
}

pub struct Noise {
    variances: State,
    /// How many residuals in a row tell as much as one independent one would.
    redundancies: State,
    /// For a stretch's first row, which the model's errors have not reached. The more the residuals follow each other,
    /// the less it is, so that a fitted start cannot hide them. Its form is the one that predicted real logs best.
    start_variances: State,
}

impl Default for Noise {
    fn default() -> Self {
        Self { variances: [1.0; STATE_SIZE], redundancies: [1.0; STATE_SIZE], start_variances: [1.0; STATE_SIZE] }
    }
}

impl Noise {
    pub fn of(residuals: &Residuals) -> Self {
        let mut noise = Self::default();
        for column in (0..STATE_SIZE).filter(|&column| residuals.changes[column] > 0.0) {
            // Each stretch's fitted start uses up about one of its residuals, and there is one fewer of the changes.
            let floor = LEAST_DEVIATION.powi(2);
            let variance = residuals.squares[column] / residuals.changes[column] + floor;
            let change_variance = residuals.change_squares[column] / residuals.changes[column] + 2.0 * floor;
            let correlation = (1.0 - change_variance / (2.0 * variance)).max(0.0);
            noise.variances[column] = variance;
            noise.start_variances[column] = variance * (1.0 - correlation).powi(2);
            // This is a first-order autoregression's, but each stretch starts afresh, and so tells something new.
            let rows_in_a_stretch = residuals.counts[column] / (residuals.counts[column] - residuals.changes[column]);
            noise.redundancies[column] = ((1.0 + correlation) / (1.0 - correlation)).min(2.0 * rows_in_a_stretch);
        }
        noise
    }

    /// Whether what is left over is the sensors' noise, rather than something that the model lacks.
    pub fn is_white(&self) -> bool {
        self.redundancies.iter().all(|&redundancy| redundancy < 2.0)
    }

    /// A residual's part of the loss, which for small ones is chi-squared.
    pub fn loss(&self, measurement: &Measurement, residual: f64) -> f64 {
        let residual = if residual.is_nan() { DIVERGED_RESIDUAL } else { residual };
        2.0 * OUTLIER * OUTLIER * (self.softening(measurement, residual) - 1.0) / self.redundancy(measurement)
    }

    /// The weight of a residual's square that gives the same slope as the loss.
    pub fn weight(&self, measurement: &Measurement, residual: f64) -> f64 {
        (self.variances[measurement.column] * self.softening(measurement, residual) * self.redundancy(measurement))
            .recip()
    }

    fn softening(&self, measurement: &Measurement, residual: f64) -> f64 {
        (1.0 + residual * residual / (OUTLIER * OUTLIER * self.variances[measurement.column])).sqrt()
    }

    fn redundancy(&self, measurement: &Measurement) -> f64 {
        let column = measurement.column;
        if measurement.row == 0 {
            self.start_variances[column] / self.variances[column]
        } else {
            self.redundancies[column]
        }
    }
}
