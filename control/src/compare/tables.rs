//! A comparison as text and as a report.

use anyhow::Result;
use auv_draw::{Chart, Series, Style, paths_svg};

use super::comparison::{Comparison, Estimates, Measured};
use super::intervals::Estimate;
use crate::evaluate::Detail;
use crate::load::ControllerUnderTest;
use crate::report::{Cell, Page, environment_label, metric_label};
use crate::table::render;

const EPISODES_DRAWN: usize = 4;

impl Comparison {
    pub fn text(&self) -> String {
        let text = |rows: Vec<Vec<Cell>>| {
            let cell = |cell: &Cell| format!("{}{} {}", if cell.is_marked { "*" } else { "" }, cell.text, cell.detail);
            let line = |row: &Vec<Cell>| row.iter().map(|part| cell(part).trim_end().to_owned()).collect();
            render(&rows.iter().map(line).collect::<Vec<_>>())
        };
        let mut output = format!("{}\n\n{}", self.introduction(), text(self.means(str::to_owned)));
        if let [reference, _, ..] = &self.subjects[..] {
            let mark = if self.identical_episodes { "" } else { " * marks an interval that leaves out 0." };
            let table = text(self.differences(str::to_owned));
            output += &format!("\nDifferences from {}, episode by episode.{mark}\n\n{table}", reference.name);
        }
        output
    }

    fn introduction(&self) -> String {
        let environment = environment_label(&self.environment);
        match (self.episodes, self.identical_episodes) {
            (1, _) => format!("One test episode of {environment}, which gives no intervals."),
            (count, true) => {
                format!("All {count} test episodes of {environment} went alike, so there are no intervals.")
            }
            (count, false) => format!("Means of the same {count} test episodes of {environment}, with 95% intervals."),
        }
    }

    fn means(&self, label: fn(&str) -> String) -> Vec<Vec<Cell>> {
        self.rows(label, |subject| Some(&subject.metrics), Estimate::cell)
    }

    fn differences(&self, label: fn(&str) -> String) -> Vec<Vec<Cell>> {
        self.rows(label, |subject| subject.differences.as_ref(), Estimate::difference_cell)
    }

    fn rows(
        &self,
        label: fn(&str) -> String,
        estimates: fn(&Measured) -> Option<&Estimates>,
        cell: fn(&Estimate) -> Cell,
    ) -> Vec<Vec<Cell>> {
        let columns = || self.subjects.iter().filter_map(|subject| Some((subject.name.as_str(), estimates(subject)?)));
        let heading = ["metric"].into_iter().chain(columns().map(|(name, _)| name)).map(Cell::from).collect();
        let row = |&metric: &&str| {
            let cells = columns().map(|(_, estimates)| estimates.get(metric).map_or("-".into(), cell));
            [label(metric).into()].into_iter().chain(cells).collect()
        };
        [heading].into_iter().chain(self.metric_names.iter().map(row)).collect()
    }

    fn returns_chart(&self) -> Chart {
        let series = self.subjects.iter().map(|subject| {
            let mut returns = subject.returns.clone();
            returns.sort_by(f64::total_cmp);
            let percent = |rank: usize| 100.0 * (rank as f64 + 0.5) / self.episodes as f64;
            let points = returns.into_iter().enumerate().map(|(rank, value)| (percent(rank), value)).collect();
            Series { label: subject.name.clone(), points, style: Style::Line }
        });
        Chart {
            title: "Every episode's return, from worst to best".into(),
            x_label: "episodes with a lower return (%)".into(),
            y_label: "return of an episode".into(),
            series: series.collect(),
            y_down: false,
        }
    }
}

/// Flies the first episodes again, to draw them.
pub fn report(
    comparison: &Comparison,
    subjects: &mut [ControllerUnderTest],
    seeds: &[u64],
    command: &str,
) -> Result<Page> {
    let mut page = Page::new(&format!("Comparison on {}", comparison.env_id));
    for caveat in comparison.subjects.iter().flat_map(|subject| &subject.caveats) {
        page.warning(caveat);
    }
    page.paragraph(&comparison.introduction()).table(&comparison.means(metric_label));
    if let [reference, _, ..] = &comparison.subjects[..] {
        page.heading(&format!("Differences from {}", reference.name));
        if !comparison.identical_episodes {
            page.paragraph("Taken episode by episode. A shaded difference has an interval that leaves out 0.");
        }
        page.table(&comparison.differences(metric_label));
    }

    page.heading("Episodes");
    if !comparison.identical_episodes {
        page.figure([comparison.returns_chart().svg()], "Failures, which a mean hides, are on the left.");
    }
    let drawn = &seeds[..if comparison.identical_episodes { 1 } else { EPISODES_DRAWN.min(seeds.len()) }];
    let fly =
        |subject: &mut ControllerUnderTest| subject.evaluator.episodes(&mut *subject.controller, drawn, Detail::Flight);
    let flown = subjects.iter_mut().map(fly).collect::<Result<Vec<_>>>()?;
    let picture = |episode: usize| {
        let paths =
            subjects.iter().zip(&flown).map(|(subject, all)| (subject.name.clone(), all[episode].flight.trail.clone()));
        paths_svg(&format!("Test episode {}", episode + 1), &flown[0][episode].flight.scene, &paths.collect::<Vec<_>>())
    };
    page.figure((0..drawn.len()).map(picture), "True paths. A dot marks where each ended.");

    page.heading("Method").paragraph(
        "A rate has the Clopper-Pearson interval, a difference of rates has Bonett and Price's for pairs, and all else \
         has Student's t. A value that never varied has none. The intervals cover the choice of episodes, not of the \
         training seed, and are not widened for the number of comparisons.",
    );
    page.listing("Command", command);
    page.listing("The environment's config", &serde_json::to_string_pretty(&comparison.env_config)?);
    Ok(page)
}
