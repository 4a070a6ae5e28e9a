//! Each fitted number, with its uncertainty.

use anyhow::{Context, Result};
use nalgebra::DVector;
use serde::Serialize;

use super::fit::{Fit, Linearization};
use super::parameters::{PRIOR_DEVIATION, Parameter};

/// A normal variable is within this many standard deviations 95% of the time.
const Z_95: f64 = 1.96;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Three standard deviations are within 5% of the value.
    Determined,
    Rough,
    /// The logs neither halved the uncertainty that there was before them, nor ruled out the base's value.
    Undetermined,
}

#[derive(Serialize)]
pub struct Estimate {
    pub name: String,
    pub base: f64,
    pub value: f64,
    /// The ends of the 95% interval.
    pub low: f64,
    pub high: f64,
    pub verdict: Verdict,
}

pub fn estimates(fit: &Fit, linearization: &Linearization) -> Result<Vec<Estimate>> {
    let variances = variances(linearization).context("the logs are too far from the base to fit")?;
    let each = linearization.varied.iter().zip(&variances);
    Ok(each
        .map(|(&at, variance)| estimate(&fit.parameters[at], fit.candidate.coordinates[at], variance.sqrt()))
        .collect())
}

/// The larger of two estimates. The curvature of the loss is right if the residuals are noise. The jackknife, which
/// asks how far the answer moves when each block of the logs is left out, also holds if the model is wrong.
fn variances(linearization: &Linearization) -> Option<DVector<f64>> {
    let whole = &linearization.whole.information;
    let covariance = whole.clone().cholesky()?.inverse();
    // What the prior holds in place does not move with the logs, but is no more certain for that.
    let mut jackknife = (&covariance * &covariance).diagonal() / PRIOR_DEVIATION.powi(2);
    for block in &linearization.blocks {
        let shift = (whole - &block.information).cholesky()?.solve(&block.gradient);
        jackknife += shift.component_mul(&shift);
    }
    Some(covariance.diagonal().sup(&jackknife))
}

fn estimate(parameter: &Parameter, coordinate: f64, deviation: f64) -> Estimate {
    let value = parameter.value(coordinate);
    let ends = |deviations: f64| [-deviations, deviations].map(|side| parameter.value(coordinate + side * deviation));
    let verdict = if deviation > PRIOR_DEVIATION / 2.0 && coordinate.abs() < 3.0 * deviation {
        Verdict::Undetermined
    } else if ends(3.0).iter().all(|end| (end - value).abs() < 0.05 * (value - parameter.neutral).abs()) {
        Verdict::Determined
    } else {
        Verdict::Rough
    };
    let [one, other] = ends(Z_95);
    Estimate {
        name: parameter.name.clone(),
        base: parameter.base,
        value,
        low: one.min(other),
        high: one.max(other),
        verdict,
    }
}
