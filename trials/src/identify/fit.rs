//! Least squares by multiple shooting: the vehicle's numbers and each stretch's start are fitted together.
//!
//! A start that was simply taken from the log would carry that row's noise through its whole stretch, and bias the
//! numbers. Each start concerns one stretch alone, so it is eliminated there, and the work grows only as the logs do.

use anyhow::{Result, ensure};
use nalgebra::{DMatrix, DVector};

use super::noise::{Measurement, Noise, Residuals};
use super::parameters::{Inclusion, PRIOR_DEVIATION, Parameter, table_at};
use super::passivity::stays_passive;
use super::quadratic::Quadratic;
use crate::flights::{Flight, Simulator};
use crate::state::{STATE_SIZE, State, completed, difference};
use crate::stretch::Stretch;
use crate::vehicle::Table;

/// The change of a coordinate or a start by which slopes are measured. Less would drown in float32's rounding.
const NUDGE: f64 = 2e-3;
/// The most that a coordinate moves in one step.
const LONGEST_STEP: f64 = 1.5;
const MAX_STEPS: usize = 25;
/// Tolerances are meant for up to this many stretches.
const USUAL_STRETCHES: f64 = 300.0;
/// The steps that are tried side by side: Marquardt's damping, and the fraction that is taken.
const TRIALS: [(f64, f64); 7] =
    [(0.0, 1.0), (0.0, 0.5), (0.0, 0.2), (1e-4, 1.0), (0.01, 1.0), (1.0, 0.3), (10.0, 0.05)];
/// How far a start may be from what the log suggests. It matters only for what the log does not measure.
const START_DEVIATIONS: State = [1e3, 1e3, 1e3, 0.3, 0.3, 3.0, 0.5, 0.3, 0.3, 0.3, 0.3, 0.3];
/// The loss is kept apart for this many blocks of consecutive stretches, whose scatter measures the uncertainty.
const BLOCKS: usize = 40;
/// Stretches are linearized this many at a time, to bound the memory.
const STRETCHES_AT_ONCE: usize = 1024;

/// A vehicle, as a coordinate for each parameter.
#[derive(Clone)]
pub struct Candidate {
    pub coordinates: Vec<f64>,
    /// A parameter that is left out has the coordinate zero.
    pub is_included: Vec<bool>,
}

impl Candidate {
    pub fn base(parameters: &[Parameter]) -> Self {
        let is_included = parameters.iter().map(|parameter| parameter.inclusion != Inclusion::Unlikely).collect();
        Self { coordinates: vec![0.0; parameters.len()], is_included }
    }

    pub fn included(&self) -> Vec<usize> {
        (0..self.is_included.len()).filter(|&index| self.is_included[index]).collect()
    }
}

/// The loss near the present vehicle, with every start at its best.
pub struct Linearization {
    /// The parameters that the quadratics are in.
    pub varied: Vec<usize>,
    pub blocks: Vec<Quadratic>,
    /// The blocks and the prior together.
    pub whole: Quadratic,
    loss: f64,
    /// For each stretch, how its start should move: by minus this, times the parameters' step followed by a one.
    start_responses: Vec<DMatrix<f64>>,
}

pub struct Fit<'a> {
    pub simulator: Simulator<'a>,
    pub parameters: &'a [Parameter],
    stretches: &'a [Stretch<'a>],
    pub candidate: Candidate,
    pub noise: Noise,
    /// Central differences cost twice as much. Precise logs need them, because a one-sided difference's own error would
    /// pass for knowledge of what the logs leave open.
    pub nudges_both_ways: bool,
    logged_starts: Vec<State>,
    starts: Vec<State>,
}

impl<'a> Fit<'a> {
    pub fn new(
        simulator: Simulator<'a>,
        parameters: &'a [Parameter],
        stretches: &'a [Stretch<'a>],
        candidate: Candidate,
    ) -> Result<Self> {
        let starts: Vec<_> = stretches.iter().map(|it| completed(&it.start(), &simulator.base.usual_state)).collect();
        let mut fit = Self {
            simulator,
            parameters,
            stretches,
            candidate,
            noise: Noise::default(),
            nudges_both_ways: false,
            logged_starts: starts.clone(),
            starts,
        };
        let outcomes = fit.evaluate(&[fit.candidate.coordinates.clone()], |stretch, _| fit.starts[stretch])?;
        fit.noise = Noise::of(&outcomes[0].1);
        Ok(fit)
    }

    pub fn table(&self, coordinates: &[f64]) -> Table {
        table_at(&self.simulator.base.table, self.parameters, coordinates)
    }

    pub fn is_passive(&self, coordinates: &[f64]) -> bool {
        stays_passive(&self.simulator.base.table, &self.table(coordinates))
    }

    /// Takes steps until one promises less than `tolerance` of the loss. Returns the last step's linearization.
    pub fn descend(&mut self, tolerance: f64, on_step: &mut dyn FnMut()) -> Result<Linearization> {
        let mut steps = 0;
        loop {
            let linearization = self.linearize(self.candidate.included())?;
            let promised = self.promise(&linearization);
            let gain = self.step(&linearization, self.candidate.is_included.clone())?;
            steps += 1;
            on_step();
            // Along a curved valley each step gains little of what is promised. That is worth following only if the
            // promise is sound, as it is where the model explains the logs.
            // Where it does not, more logs make the answer no more exact, and must not call for more steps.
            let rough_tolerance = tolerance * (self.stretches.len() as f64 / USUAL_STRETCHES).max(1.0);
            let is_stuck = gain == 0.0 || gain.min(promised) < rough_tolerance && !self.noise.is_white();
            if promised < tolerance || is_stuck || steps == MAX_STEPS {
                return Ok(linearization);
            }
        }
    }

    /// What the best step would gain. The starts' own gain is left out, because they settle along the way.
    pub fn promise(&self, linearization: &Linearization) -> f64 {
        let best_step = linearization.whole.minimum(&self.limits(linearization, &self.candidate.is_included), 0.0);
        -linearization.whole.change(&best_step)
    }

    /// The least and the most by which each varied coordinate may change. One that is left out must go to zero.
    pub fn limits(&self, linearization: &Linearization, is_included: &[bool]) -> Vec<[f64; 2]> {
        let limits = |&index: &usize| {
            let now = self.candidate.coordinates[index];
            match is_included[index] {
                true => self.parameters[index].bounds().map(|bound| (bound - now).clamp(-LONGEST_STEP, LONGEST_STEP)),
                false => [-now; 2],
            }
        };
        linearization.varied.iter().map(limits).collect()
    }

    pub fn moved(&self, linearization: &Linearization, step: &DVector<f64>) -> Vec<f64> {
        let mut coordinates = self.candidate.coordinates.clone();
        linearization.varied.iter().zip(step).for_each(|(&index, change)| coordinates[index] += change);
        coordinates
    }

    /// Tries several steps towards the best vehicle that has these parameters, and takes the best. Returns its gain.
    pub fn step(&mut self, linearization: &Linearization, is_included: Vec<bool>) -> Result<f64> {
        let limits = self.limits(linearization, &is_included);
        let mut steps = Vec::new();
        let mut vehicles = Vec::new();
        for (damping, fraction) in TRIALS {
            let full = linearization.whole.minimum(&limits, damping);
            let step =
                full.map_with_location(|row, _, change| (fraction * change).clamp(limits[row][0], limits[row][1]));
            let coordinates = self.moved(linearization, &step);
            if self.is_passive(&coordinates) {
                vehicles.push(coordinates);
                steps.push(step.push(fraction));
            }
        }
        let start_of = |stretch: usize, trial: usize| -> State {
            let change = &linearization.start_responses[stretch] * &steps[trial];
            std::array::from_fn(|column| self.starts[stretch][column] - change[column])
        };
        let outcomes = if vehicles.is_empty() { Vec::new() } else { self.evaluate(&vehicles, start_of)? };
        let best = outcomes.iter().enumerate().min_by(|(_, a), (_, b)| a.0.total_cmp(&b.0));
        // Leaving a term out is worth a small loss.
        let allowance = if is_included == self.candidate.is_included { 0.0 } else { 0.02 * linearization.loss + 100.0 };
        let Some((trial, (loss, residuals))) = best.filter(|(_, (loss, _))| *loss < linearization.loss + allowance)
        else {
            return Ok(0.0);
        };
        self.starts = (0..self.starts.len()).map(|stretch| start_of(stretch, trial)).collect();
        self.candidate = Candidate { coordinates: vehicles.swap_remove(trial), is_included };
        self.noise = Noise::of(residuals);
        Ok(linearization.loss - loss)
    }

    /// The loss and the residuals of each vehicle.
    fn evaluate(
        &self,
        vehicles: &[Vec<f64>],
        start_of: impl Fn(usize, usize) -> State + Sync,
    ) -> Result<Vec<(f64, Residuals)>> {
        let count = vehicles.len();
        let tables: Vec<_> = vehicles.iter().map(|coordinates| self.table(coordinates)).collect();
        let flights =
            |stretch| (0..count).map(|vehicle| Flight { vehicle, start: start_of(stretch, vehicle) }).collect();
        let digest = |stretch: usize, predictions: &[State]| -> Vec<(f64, Residuals)> {
            let measurements: Vec<_> = Measurement::all_of(self.stretches[stretch].measured()).collect();
            let outcome = |vehicle: usize| {
                let residuals =
                    || measurements.iter().map(|it| (it, it.residual(&predictions[it.row * count + vehicle])));
                let loss: f64 = residuals().map(|(measurement, residual)| self.noise.loss(measurement, residual)).sum();
                let start_loss = self.start_offsets(stretch, &start_of(stretch, vehicle)).norm_squared();
                (loss + start_loss, Residuals::of(residuals().map(|(it, residual)| (it.column, residual))))
            };
            (0..count).map(outcome).collect()
        };
        let mut totals: Vec<_> = vehicles.iter().map(|vehicle| (prior_loss(vehicle), Residuals::default())).collect();
        for outcomes in self.simulator.fly(&tables, self.stretches, flights, digest)? {
            for (total, (loss, residuals)) in totals.iter_mut().zip(outcomes) {
                total.0 += loss;
                total.1.add(&residuals);
            }
        }
        Ok(totals)
    }

    /// How far a start is from the log's, in standard deviations.
    fn start_offsets(&self, stretch: usize, start: &State) -> DVector<f64> {
        let logged = &self.logged_starts[stretch];
        DVector::from_fn(STATE_SIZE, |at, _| difference(at, start[at], logged[at]) / START_DEVIATIONS[at])
    }

    /// Flies each stretch as it is, with each part of its start nudged, and with each of these parameters nudged.
    pub fn linearize(&self, varied: Vec<usize>) -> Result<Linearization> {
        let coordinates = &self.candidate.coordinates;
        let offsets: &[f64] = if self.nudges_both_ways { &[NUDGE / 2.0, -NUDGE / 2.0] } else { &[NUDGE] };
        let mut nudges = vec![NUDGE; STATE_SIZE];
        let mut tables = vec![self.table(coordinates)];
        for &index in &varied {
            let parameter = &self.parameters[index];
            let [low, high] = parameter.bounds();
            let now = coordinates[index];
            let direction = if now + NUDGE > high { -1.0 } else { 1.0 };
            let nudged: Vec<_> = offsets.iter().map(|offset| (now + direction * offset).clamp(low, high)).collect();
            for &coordinate in &nudged {
                let mut table = tables[0].clone();
                parameter.apply(coordinate, &self.simulator.base.table, &mut table);
                tables.push(table);
            }
            nudges.push(nudged[0] - nudged.get(1).unwrap_or(&now));
        }

        let mut blocks = vec![Quadratic::zero(varied.len()); BLOCKS.min(self.stretches.len())];
        let mut loss = prior_loss(coordinates);
        let mut start_responses = Vec::new();
        for stretches in self.stretches.chunks(STRETCHES_AT_ONCE) {
            let first = start_responses.len();
            let flights = |stretch: usize| {
                let start = self.starts[first + stretch];
                let mut flights = vec![Flight { vehicle: 0, start }];
                for (column, offset) in
                    (0..STATE_SIZE).flat_map(|column| offsets.iter().map(move |offset| (column, offset)))
                {
                    flights.push_mut(Flight { vehicle: 0, start }).start[column] += offset;
                }
                flights.extend((1..tables.len()).map(|vehicle| Flight { vehicle, start }));
                flights
            };
            let digest = |stretch, predictions: &[State]| self.linearize_stretch(first + stretch, predictions, &nudges);
            for (stretch_loss, quadratic, start_response) in self.simulator.fly(&tables, stretches, flights, digest)? {
                let block = start_responses.len() * blocks.len() / self.stretches.len();
                blocks[block].add(&quadratic);
                loss += stretch_loss;
                start_responses.push(start_response);
            }
        }

        let precision = PRIOR_DEVIATION.powi(-2);
        let mut whole = Quadratic {
            information: DMatrix::identity(varied.len(), varied.len()) * precision,
            gradient: DVector::from_iterator(varied.len(), varied.iter().map(|&index| coordinates[index] * precision)),
        };
        blocks.iter().for_each(|block| whole.add(block));
        ensure!(whole.information.iter().all(|entry| entry.is_finite()), "the logs are too far from the base to fit");
        Ok(Linearization { varied, blocks, whole, loss, start_responses })
    }

    /// One stretch's loss, its quadratic in the parameters alone, and its start's response to them.
    fn linearize_stretch(
        &self,
        stretch: usize,
        predictions: &[State],
        nudges: &[f64],
    ) -> (f64, Quadratic, DMatrix<f64>) {
        let offsets = self.start_offsets(stretch, &self.starts[stretch]);
        let mut loss = offsets.norm_squared();
        // For each measurement, its weighted slopes and then its weighted residual.
        let width = nudges.len() + 1;
        let ways = 1 + usize::from(self.nudges_both_ways);
        let flights = 1 + ways * nudges.len();
        let mut slopes = Vec::new();
        for measurement in Measurement::all_of(self.stretches[stretch].measured()) {
            let column = measurement.column;
            let (plain, nudged) = predictions[measurement.row * flights..][..flights].split_at(1);
            let residual = measurement.residual(&plain[0]);
            loss += self.noise.loss(&measurement, residual);
            let root_weight = self.noise.weight(&measurement, residual).sqrt();
            let factor = root_weight * measurement.shrinkage;
            let slope = |(states, nudge): (&[State], &f64)| {
                let other = states.get(1).unwrap_or(&plain[0]);
                factor * difference(column, states[0][column], other[column]) / nudge
            };
            slopes.extend(nudged.chunks(ways).zip(nudges).map(slope));
            slopes.push(root_weight * residual);
        }
        // A flight that diverged tells nothing of the slope.
        slopes.iter_mut().filter(|slope| slope.is_nan()).for_each(|slope| *slope = 0.0);
        let slopes = DMatrix::from_row_slice(slopes.len() / width, width, &slopes);
        let product =
            |row: usize, column: usize| if row < column { 0.0 } else { slopes.column(row).dot(&slopes.column(column)) };
        let mut products = DMatrix::from_fn(width, width, product);
        products.fill_upper_triangle_with_lower_triangle();
        for (column, deviation) in START_DEVIATIONS.into_iter().enumerate() {
            products[(column, column)] += deviation.powi(-2);
            products[(column, width - 1)] += offsets[column] / deviation;
        }

        // The Schur complement leaves what the parameters can gain beyond what the start can.
        let coupling = products.view_range(..STATE_SIZE, STATE_SIZE..);
        let size = nudges.len() - STATE_SIZE;
        let Some(start_factors) = products.view_range(..STATE_SIZE, ..STATE_SIZE).cholesky() else {
            return (loss, Quadratic::zero(size), DMatrix::zeros(STATE_SIZE, size + 1));
        };
        let start_response = start_factors.solve(&coupling);
        let reduced = products.view_range(STATE_SIZE.., STATE_SIZE..) - coupling.transpose() * &start_response;
        let quadratic = Quadratic {
            information: reduced.view_range(..size, ..size).into(),
            gradient: reduced.column(size).rows(0, size).into(),
        };
        (loss, quadratic, start_response)
    }
}

fn prior_loss(coordinates: &[f64]) -> f64 {
    coordinates.iter().map(|coordinate| (coordinate / PRIOR_DEVIATION).powi(2)).sum()
}
