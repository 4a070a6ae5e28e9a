//! Comparisons as a report.

use anyhow::Result;

use super::comparison::Comparison;
use super::pictures::figures;
use crate::figures::Figure;
use crate::load::ControllerUnderTest;
use crate::report::Page;

const ABOUT_INTERVALS: &str = "A rate has the Clopper-Pearson interval, a difference of rates has Bonett and Price's for \
    pairs, and all else has Student's t. A value that never varied has none. No interval is widened for the number of \
    comparisons.";
const ABOUT_SEEDS: &str = "Runs that differ only in their training seed are grouped. A group's interval adds in squares \
    the margin over its episodes and Student's margin over its seeds. A single run's covers only the choice of episodes.";
const ABOUT_SINGLE_RUNS: &str = "The intervals cover the choice of episodes, and not of the training seed.";

/// The report of one comparison, with its figures. It flies the first episodes again, to draw them.
pub fn report(
    comparison: &Comparison,
    subjects: &mut [ControllerUnderTest],
    seeds: &[u64],
    command: &str,
) -> Result<Page> {
    let figures = figures(comparison, subjects, seeds)?;
    Ok(page(std::slice::from_ref(comparison), &figures, &[], command))
}

/// The report of one comparison, or of a series at several values of a key. `warnings` go above the subjects' caveats.
pub fn page(comparisons: &[Comparison], figures: &[Figure], warnings: &[String], command: &str) -> Page {
    let first = &comparisons[0];
    let mut page = Page::new(&match (&first.variant, &first.environment) {
        (Some(variant), _) => format!("Comparison on {} over {}", first.env_id, variant.setting.key),
        (None, Some(_)) => format!("Comparison on {}", first.env_id),
        (None, None) => "Comparison of runs in their own environments".into(),
    });
    for warning in warnings.iter().map(String::as_str).chain(Comparison::caveats_of_any(comparisons)) {
        page.warning(warning);
    }
    match first.variant {
        None => first.add_tables(&mut page),
        Some(_) => _ = page.paragraph(&Comparison::introduction_to_all(comparisons)),
    }

    page.heading("Figures");
    for alike in figures.chunk_by(|a, b| a.caption == b.caption) {
        page.figure(alike.iter().map(|figure| figure.svg.clone()), &alike[0].caption);
    }
    for comparison in comparisons {
        if let Some(variant) = &comparison.variant {
            comparison.add_tables(page.heading(&variant.label()));
        }
    }

    let coverage = if first.has_seeds() { ABOUT_SEEDS } else { ABOUT_SINGLE_RUNS };
    page.heading("Method").paragraph(&format!("{ABOUT_INTERVALS} {coverage}")).listing("Command", command);
    if first.environment.is_some() {
        let at = first.variant.as_ref().map_or(String::new(), |variant| format!(" at {}", variant.label()));
        let config = serde_json::Value::from(first.env_config.clone());
        page.listing(&format!("The environment's config{at}"), &format!("{config:#}"));
    }
    page
}
