//! Fits a vehicle to logs.

mod estimates;
mod fit;
mod noise;
mod parameters;
mod passivity;
mod quadratic;
mod selection;

use anyhow::{Context, Result, ensure};
use auv_client::Client;
use serde_json::Value;

use crate::flights::Simulator;
use crate::replay::DEFAULT_HORIZON;
use crate::stretch::{Stretch, cut, usual_spacing};
use crate::vehicle::{Table, Vehicle};
pub use estimates::{Estimate, Verdict};
use fit::{Candidate, Fit, Linearization};
use parameters::Parameter;
use selection::revise_terms;

/// The simulator's step at the end of a fit, if it cannot step from row to row.
const FINE_STEP: f64 = 0.02;
/// Over so short a stretch even a poor base stays near the log, so the first fit has no false minimum to fall into.
const SHORT_SECONDS: f64 = 0.5;
const MAX_SHORT_STRETCHES: usize = 300;
/// Long enough for drag to show, and short enough that what the model lacks does not swamp it.
const LONG_SECONDS: f64 = 2.5;
const LONGEST_SECONDS: f64 = 7.5;
/// What the actuators did before a log began is not known, so its first moments are not fitted.
const LEAD_IN_SECONDS: f64 = 0.5;
const LEAST_SECONDS: f64 = 10.0;
/// With no logs for testing, one stretch in this many is kept back.
const KEPT_BACK: usize = 5;
const MAX_REVISIONS: usize = 4;
/// The gains of chi-squared at which the stages stop. A gain of 1 moves no number by more than a standard deviation,
/// and that last step is taken too.
const FIRST_TOLERANCE: f64 = 300.0;
const ROUGH_TOLERANCE: f64 = 100.0;
const FINAL_TOLERANCE: f64 = 5.0;
const FINE_TOLERANCE: f64 = 1.0;

pub struct Identified {
    pub table: Table,
    pub estimates: Vec<Estimate>,
    /// The terms that the base lacks, and that the logs did not call for.
    pub left_out: Vec<String>,
    /// Whether the residuals look like the sensors' noise alone.
    pub explains_the_logs: bool,
}

pub struct Identification<'a> {
    client: &'a Client,
    base: &'a Vehicle,
    parameters: Vec<Parameter>,
    /// The best vehicle so far.
    candidate: Option<Candidate>,
    /// Is told of each step, with the stage that it belongs to.
    progress: &'a dyn Fn(&str),
}

impl<'a> Identification<'a> {
    /// `also` and `held` name numbers to fit beyond the usual ones, and usual ones to leave alone.
    pub fn new(
        client: &'a Client,
        base: &'a Vehicle,
        also: &[String],
        held: &[String],
        progress: &'a dyn Fn(&str),
    ) -> Result<Self> {
        let parameters = parameters::choose(base, also, held)?;
        let simulator = Simulator::new(client, base, &[], FINE_STEP);
        for parameter in parameters.iter().filter(|parameter| also.contains(&parameter.name)) {
            let mut table = base.table.clone();
            parameter.apply(-1e-3, &base.table, &mut table);
            simulator.check(&table).with_context(|| format!("cannot fit {}", parameter.name))?;
        }
        Ok(Self { client, base, parameters, candidate: None, progress })
    }

    /// A vehicle that is good enough to score, and to `finish` from.
    pub fn draft(&mut self, stretches: &[Stretch]) -> Result<Table> {
        let long = long_pieces(stretches);
        let mut fit = Fit::new(self.simulator(stretches), &self.parameters, &long, self.first_fit(stretches)?)?;
        choose_terms(&mut fit, &mut || (self.progress)("choosing terms"))?;
        let table = fit.table(&fit.candidate.coordinates);
        self.candidate = Some(fit.candidate);
        Ok(table)
    }

    /// It steps from row to row, unless they are very close or far apart.
    fn simulator(&self, stretches: &[Stretch]) -> Simulator<'a> {
        Simulator::new(self.client, self.base, stretches, usual_spacing(stretches).clamp(0.05, 0.1))
    }

    fn first_fit(&self, stretches: &[Stretch]) -> Result<Candidate> {
        let short = pieces(stretches, SHORT_SECONDS.max(4.0 * usual_spacing(stretches)));
        let short: Vec<_> = short.iter().step_by(short.len().div_ceil(MAX_SHORT_STRETCHES).max(1)).cloned().collect();
        let base = Candidate::base(&self.parameters);
        let mut fit = Fit::new(self.simulator(stretches), &self.parameters, &short, base)?;
        fit.descend(FIRST_TOLERANCE, &mut || (self.progress)("a first fit, to short stretches"))?;
        Ok(fit.candidate)
    }

    /// The best vehicle for these stretches, starting from the draft if there is one.
    pub fn finish(&self, stretches: &[Stretch]) -> Result<Identified> {
        let parameters = &self.parameters;
        let long = long_pieces(stretches);
        let start = self.candidate.clone().map_or_else(|| self.first_fit(stretches), Ok)?;
        let mut fit = Fit::new(self.simulator(stretches), parameters, &long, start)?;
        let on_step = &mut || (self.progress)("fitting all of the logs");
        choose_terms(&mut fit, on_step)?;
        // Only where the model explains the logs are the steps' own error and the last digits worth the time.
        let explains_the_logs = fit.noise.is_white();
        if explains_the_logs && !fit.simulator.lands_on_rows(&long) {
            fit.simulator = Simulator::new(self.client, self.base, stretches, FINE_STEP);
        }
        fit.nudges_both_ways = explains_the_logs;
        let tolerance = if explains_the_logs { FINE_TOLERANCE } else { FINAL_TOLERANCE };
        let linearization = fit.descend(tolerance, on_step)?;

        let identified = self.conclude(&fit, &linearization)?;

        // A model that is right learns more from longer stretches, as a small error of rate adds up in them.
        let determined = identified.estimates.iter().filter(|estimate| estimate.verdict == Verdict::Determined).count();
        if explains_the_logs && 2 * determined < identified.estimates.len() {
            let longest = pieces(stretches, LONGEST_SECONDS.max(8.0 * usual_spacing(stretches)));
            let mut fit = Fit::new(fit.simulator, parameters, &longest, fit.candidate)?;
            fit.nudges_both_ways = true;
            fit.descend(ROUGH_TOLERANCE, on_step)?;
            let linearization = fit.descend(FINE_TOLERANCE, on_step)?;
            if fit.noise.is_white() && fit.promise(&linearization) < FINAL_TOLERANCE {
                return self.conclude(&fit, &linearization);
            }
        }
        Ok(identified)
    }

    fn conclude(&self, fit: &Fit, linearization: &Linearization) -> Result<Identified> {
        let mut table = fit.table(&fit.candidate.coordinates);
        round_changes(&mut table.0, &self.base.table.0);
        fit.simulator.check(&table).context("the fit gave no physical vehicle")?;
        let left_out = self.parameters.iter().zip(&fit.candidate.is_included).filter(|(_, is_included)| !**is_included);
        Ok(Identified {
            table,
            estimates: estimates::estimates(fit, linearization)?,
            left_out: left_out.map(|(parameter, _)| parameter.name.clone()).collect(),
            explains_the_logs: fit.noise.is_white(),
        })
    }
}

fn choose_terms(fit: &mut Fit, on_step: &mut dyn FnMut()) -> Result<()> {
    for _ in 0..MAX_REVISIONS {
        fit.descend(ROUGH_TOLERANCE, on_step)?;
        if !revise_terms(fit)? {
            break;
        }
    }
    Ok(())
}

/// The parts of the logs that can be fitted.
pub fn usable<'a>(whole: &[Stretch<'a>]) -> Result<Vec<Stretch<'a>>> {
    let mut stretches = whole.to_vec();
    stretches.iter_mut().for_each(|stretch| stretch.rows.start += stretch.row_after(LEAD_IN_SECONDS));
    stretches.retain(|stretch| stretch.rows.len() > 2);
    let seconds: f64 = stretches.iter().map(Stretch::seconds).sum();
    ensure!(seconds >= LEAST_SECONDS, "the logs have {seconds:.1} s to fit, and a fit needs {LEAST_SECONDS} s or more");
    Ok(stretches)
}

/// Parts stretches into those to fit, and those to score the fit on.
pub fn keep_some_back<'a>(stretches: &[Stretch<'a>]) -> (Vec<Stretch<'a>>, Vec<Stretch<'a>>) {
    let all = cut(stretches, DEFAULT_HORIZON);
    let first_kept = (KEPT_BACK / 2).min(all.len() - 1);
    let mut fitted: Vec<Stretch> = Vec::new();
    let mut kept_back = Vec::new();
    for (index, stretch) in all.into_iter().enumerate() {
        match fitted.last_mut() {
            _ if index % KEPT_BACK == first_kept => kept_back.push(stretch),
            Some(earlier) if stretch.follows(earlier) => earlier.rows.end = stretch.rows.end,
            _ => fitted.push(stretch),
        }
    }
    (fitted, kept_back)
}

fn long_pieces<'a>(stretches: &[Stretch<'a>]) -> Vec<Stretch<'a>> {
    pieces(stretches, LONG_SECONDS.max(8.0 * usual_spacing(stretches)))
}

/// Pieces that share no row, so that no measurement counts twice.
fn pieces<'a>(stretches: &[Stretch<'a>], seconds: f64) -> Vec<Stretch<'a>> {
    let mut pieces = cut(stretches, seconds);
    pieces.iter_mut().for_each(|piece| piece.rows.end -= 1);
    pieces.retain(|piece| piece.rows.len() > 1);
    pieces
}

/// Six digits are more than any log determines, and leave the file readable.
fn round_changes(fitted: &mut Value, base: &Value) {
    match fitted {
        _ if fitted == base => {}
        Value::Object(entries) => entries.iter_mut().for_each(|(key, value)| round_changes(value, &base[key])),
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, item)| round_changes(item, &base[at])),
        _ => {
            if let Some(rounded) = fitted.as_f64().and_then(|number| format!("{number:.5e}").parse::<f64>().ok()) {
                *fitted = rounded.into();
            }
        }
    }
}
