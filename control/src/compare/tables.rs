//! A comparison's tables, for the terminal and for a page.

use super::comparison::{Comparison, Estimates};
use super::groups::Group;
use super::intervals::Estimate;
use crate::report::{Cell, Page, environment_label, metric_label};
use crate::table::render;

/// More columns than this go into a further block of lines, so that a terminal does not wrap them.
const COLUMNS_ACROSS: usize = 4;

type Rows = Vec<Vec<Cell>>;

impl Comparison {
    pub fn text(&self) -> String {
        let mark = if self.has_intervals() { " * marks an interval that leaves out 0." } else { "" };
        let mut output = format!("{}\n\n{}", self.introduction(), as_text(&self.means(str::to_owned)));
        if let [reference, _, ..] = &self.groups[..] {
            let table = as_text(&self.differences(str::to_owned));
            output += &format!("\nDifferences from {}, episode by episode.{mark}\n\n{table}", reference.name);
        }
        if self.has_seeds() && self.variant.is_none() {
            output += &format!("\n{}\n\n{}", self.about_single_runs(), as_text(&self.single_runs(str::to_owned)));
        }
        output
    }

    /// The tables alone, as a part of a page or a notebook.
    pub fn html_tables(&self) -> String {
        let mut page = Page::new("");
        self.add_tables(&mut page);
        page.blocks_html()
    }

    pub(super) fn add_tables(&self, page: &mut Page) {
        page.paragraph(&self.introduction()).table(&self.means(metric_label));
        if let [reference, _, ..] = &self.groups[..] {
            let mark = if self.has_intervals() { " A shaded one has an interval that leaves out 0." } else { "" };
            page.paragraph(&format!("Differences from {}, episode by episode.{mark}", reference.name));
            page.table(&self.differences(metric_label));
        }
        if self.has_seeds() {
            page.folded_table(&self.about_single_runs(), &self.single_runs(metric_label));
        }
    }

    /// Says what one comparison, or a series of them, has measured.
    pub(super) fn introduction_to_all(comparisons: &[Self]) -> String {
        let first = &comparisons[0];
        let Some(variant) = &first.variant else { return first.introduction() };
        format!(
            "Means of the same {} test episodes of {} at each value of {}, with 95% intervals{}.",
            first.episodes,
            first.env_id,
            variant.setting.key,
            if first.has_seeds() { " that cover the training seeds too" } else { "" }
        )
    }

    fn introduction(&self) -> String {
        let environment = self.environment.as_ref().map_or("each run's own environment".into(), environment_label);
        let episodes = match (self.episodes, self.identical_episodes) {
            (1, _) => format!("One test episode of {environment}"),
            (count, true) => format!("All {count} test episodes of {environment} went alike"),
            (count, false) => format!("Means of the same {count} test episodes of {environment}"),
        };
        let intervals = match (self.identical_episodes, self.has_seeds()) {
            (true, false) => "so there are no intervals",
            (true, true) => "so the 95% intervals cover only the training seeds",
            (false, false) => "with 95% intervals",
            (false, true) => "with 95% intervals that cover the training seeds too",
        };
        format!("{episodes}, {intervals}.")
    }

    fn about_single_runs(&self) -> String {
        format!("Each run by itself. Differences from {} are taken episode by episode.", self.subjects[0].name)
    }

    fn means(&self, label: fn(&str) -> String) -> Rows {
        self.rows(label, |group| Some(&group.metrics), Estimate::cell)
    }

    fn differences(&self, label: fn(&str) -> String) -> Rows {
        self.rows(label, |group| group.differences.as_ref(), Estimate::difference_cell)
    }

    fn rows(
        &self,
        label: fn(&str) -> String,
        estimates: fn(&Group) -> Option<&Estimates>,
        cell: fn(&Estimate) -> Cell,
    ) -> Rows {
        let columns = || self.groups.iter().filter_map(|group| Some((group, estimates(group)?)));
        let heading = ["metric".into()].into_iter().chain(columns().map(|(group, _)| group.label().into())).collect();
        let row = |&metric: &&str| {
            let cells = columns().map(|(_, estimates)| estimates.get(metric).map_or("-".into(), cell));
            [label(metric).into()].into_iter().chain(cells).collect()
        };
        [heading].into_iter().chain(self.metric_names.iter().map(row)).collect()
    }

    fn single_runs(&self, label: fn(&str) -> String) -> Rows {
        let mut rows = vec![vec![Cell::from("run")]];
        rows.extend(self.subjects.iter().map(|subject| vec![subject.name.as_str().into()]));
        for metric in self.headline_metrics() {
            rows[0].extend([label(metric).into(), "difference".into()]);
            for (row, subject) in rows[1..].iter_mut().zip(&self.subjects) {
                let difference = subject.differences.as_ref().and_then(|differences| differences.get(metric));
                row.push(subject.metrics.get(metric).map_or("-".into(), Estimate::cell));
                row.push(difference.map_or("-".into(), Estimate::difference_cell));
            }
        }
        rows
    }
}

fn as_text(rows: &Rows) -> String {
    let text = |cell: &Cell| {
        format!("{}{} {}", if cell.is_marked { "*" } else { "" }, cell.text, cell.detail).trim_end().to_owned()
    };
    let block = |first: usize| {
        let line =
            |row: &Vec<Cell>| row[..1].iter().chain(row[first..].iter().take(COLUMNS_ACROSS)).map(text).collect();
        render(&rows.iter().map(line).collect::<Vec<_>>())
    };
    (1..rows[0].len()).step_by(COLUMNS_ACROSS).map(block).collect::<Vec<_>>().join("\n")
}
