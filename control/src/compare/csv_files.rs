//! Comparisons as CSV. A series of them, flown at several values of a key, has that key as its first column.

use std::io::Write;

use anyhow::Result;

use super::comparison::Comparison;
use super::intervals::Estimate;

const TABLE_COLUMNS: [&str; 10] = [
    "controller",
    "seeds",
    "metric",
    "episodes",
    "mean",
    "low",
    "high",
    "difference",
    "difference_low",
    "difference_high",
];
/// The metrics follow these.
const EPISODE_COLUMNS: [&str; 5] = ["controller", "run", "training_seed", "episode", "env_seed"];

/// A row for each group and metric.
pub fn table_csv(comparisons: &[Comparison]) -> Result<Vec<u8>> {
    let mut file = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    file.serialize((key_cell(comparisons), TABLE_COLUMNS))?;
    let cells = |estimate: Option<&Estimate>| {
        let end = |index: usize| Some(estimate?.interval?[index]);
        [estimate.map(|estimate| estimate.mean), end(0), end(1)]
    };
    for comparison in comparisons {
        for group in &comparison.groups {
            for &metric in &comparison.metric_names {
                let mean = group.metrics.get(metric);
                let difference = group.differences.as_ref().and_then(|differences| differences.get(metric));
                let episodes = mean.map_or(0, |mean| mean.count);
                let labels = (value_cell(comparison), as_text(&group.name), group.subjects.len(), metric);
                file.serialize((labels, episodes, cells(mean), cells(difference)))?;
            }
        }
    }
    Ok(file.into_inner()?)
}

/// A row for each episode of each subject.
pub fn episodes_csv(comparisons: &[Comparison], file: impl Write) -> Result<()> {
    let metrics = Comparison::metrics_of_any(comparisons);
    let mut file = csv::WriterBuilder::new().has_headers(false).from_writer(file);
    file.serialize((key_cell(comparisons), EPISODE_COLUMNS, &metrics))?;
    for comparison in comparisons {
        for group in &comparison.groups {
            for subject in group.subjects.iter().map(|&index| &comparison.subjects[index]) {
                let seed = subject.training.as_ref().map(|training| training.seed);
                let labels = (value_cell(comparison), as_text(&group.name), as_text(&subject.name), seed);
                let columns: Vec<_> = metrics.iter().map(|metric| subject.columns.get(metric)).collect();
                for (episode, env_seed) in comparison.env_seeds.iter().enumerate() {
                    let value = |column: &Option<&Vec<f64>>| Some((*column)?[episode]).filter(|value| !value.is_nan());
                    file.serialize((&labels, episode, env_seed, columns.iter().map(value).collect::<Vec<_>>()))?;
                }
            }
        }
    }
    Ok(file.flush()?)
}

/// One cell, or none if nothing was varied.
fn key_cell(comparisons: &[Comparison]) -> Vec<String> {
    comparisons.iter().take(1).flat_map(|first| &first.variant).map(|variant| as_text(&variant.setting.key)).collect()
}

/// One cell, or none if nothing was varied.
fn value_cell(comparison: &Comparison) -> Vec<String> {
    let cells = comparison.variant.iter().map(|variant| match &variant.setting.value {
        serde_json::Value::Number(number) => number.to_string(),
        _ => as_text(&variant.text),
    });
    cells.collect()
}

/// A spreadsheet would run text that begins like a formula, unless an apostrophe stands before it.
fn as_text(text: &str) -> String {
    let is_like_a_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_like_a_formula { format!("'{text}") } else { text.into() }
}
