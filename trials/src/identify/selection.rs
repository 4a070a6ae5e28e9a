//! Chooses among the terms that the base lacks.
//!
//! With all of them in, many would stand in for each other: at one speed, `Zw` is `Zuw`. So each has to earn its place.

use anyhow::Result;

use super::fit::Fit;
use super::parameters::Inclusion;

/// What a term must gain of the loss. Noise alone gives one term in two thousand that much.
const PRICE: f64 = 12.0;
/// The quadratic is trusted for only so many changes.
const MAX_CHANGES: usize = 16;

/// Adds and removes terms, the most worthwhile change first, and steps to that vehicle. Returns whether any changed.
pub fn revise_terms(fit: &mut Fit) -> Result<bool> {
    let parameters = fit.parameters;
    let optional: Vec<_> = (0..parameters.len()).filter(|&at| parameters[at].inclusion != Inclusion::Always).collect();
    let linearization = fit.linearize((0..parameters.len()).collect())?;
    let best_with = |is_included: Vec<bool>| {
        let step = linearization.whole.minimum(&fit.limits(&linearization, &is_included), 0.0);
        let terms = optional.iter().filter(|&&index| is_included[index]).count();
        Choice {
            cost: linearization.whole.change(&step) + PRICE * terms as f64,
            coordinates: fit.moved(&linearization, &step),
            is_included,
        }
    };

    let before = fit.candidate.is_included.clone();
    let mut chosen = best_with(before.clone());
    for _ in 0..MAX_CHANGES {
        let toggled = optional.iter().map(|&index| {
            let mut is_included = chosen.is_included.clone();
            is_included[index] ^= true;
            if is_included[index] {
                let is_needed = |&&other: &&usize| parameters[index].needs.contains(&parameters[other].name);
                optional.iter().filter(is_needed).for_each(|&other| is_included[other] = true);
            }
            best_with(is_included)
        });
        let mut better: Vec<_> = toggled.filter(|choice| choice.cost < chosen.cost).collect();
        better.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        match better.into_iter().find(|choice| fit.is_passive(&choice.coordinates)) {
            Some(choice) => chosen = choice,
            None => break,
        }
    }
    fit.step(&linearization, chosen.is_included)?;
    Ok(fit.candidate.is_included != before)
}

struct Choice {
    is_included: Vec<bool>,
    coordinates: Vec<f64>,
    cost: f64,
}
