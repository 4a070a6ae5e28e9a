//! Comparisons as LaTeX tables, to `\input` into a paper.

use super::comparison::{Comparison, Estimates};
use super::groups::Group;
use super::intervals::Estimate;
use crate::report::{Cell, metric_label};

/// As many as fit across a page of the class `article`, beside the names.
const METRICS_ACROSS: usize = 3;
/// As many as fit down such a page.
const ROWS_DOWN: usize = 14;
/// The rules are those of `booktabs` where the paper loads it.
const RULES: &str =
    r"\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}%";

/// A row for each group, in `tabular`s that need no package: first the means, and then the differences from the first
/// group. Each interval stands below its value.
pub fn latex(comparisons: &[Comparison]) -> String {
    let Some(first) = comparisons.first() else { return String::new() };
    let mut text = format!("% {}\n{RULES}\n", escape(&Comparison::introduction_to_all(comparisons)));
    text += &tables(comparisons, "controller", |group| Some(&group.metrics), Estimate::cell);
    let heading = format!("difference from {}", first.groups[0].name);
    text + &tables(comparisons, &heading, |group| group.differences.as_ref(), Estimate::difference_cell)
}

fn tables(
    comparisons: &[Comparison],
    heading: &str,
    estimates: fn(&Group) -> Option<&Estimates>,
    cell: fn(&Estimate) -> Cell,
) -> String {
    let mut rows = Vec::new();
    for comparison in comparisons {
        let groups = comparison.groups.iter();
        rows.extend(groups.filter_map(|group| Some((name_cell(comparison, group), estimates(group)?))));
    }
    let mut text = String::new();
    for metrics in Comparison::metrics_of_any(comparisons).chunks(METRICS_ACROSS) {
        for rows in rows.chunks(ROWS_DOWN) {
            let columns = format!(r"@{{}}p{{0.3\linewidth}}{}@{{}}", r"@{\enspace}r".repeat(metrics.len()));
            text += &format!("\n\\noindent\\begin{{tabular}}{{{columns}}}\n\\toprule\n");
            text += &line(wrapped(heading), metrics.iter().map(|metric| heading_cell(&metric_label(metric))));
            text += "\\midrule\n";
            for (name, estimates) in rows {
                let cells = metrics.iter().map(|metric| estimates.get(metric).map(cell).map_or("--".into(), number));
                text += &line(name.clone(), cells);
            }
            text += "\\bottomrule\n\\end{tabular}\\medskip\n";
        }
    }
    text
}

/// The varied value and the number of seeds go below the name.
fn name_cell(comparison: &Comparison, group: &Group) -> String {
    let mut details: Vec<_> = comparison.variant.iter().map(|variant| breakable(&variant.label())).collect();
    details.extend((group.subjects.len() > 1).then(|| format!("{}~seeds", group.subjects.len())));
    match details.join(", ") {
        details if details.is_empty() => wrapped(&group.name),
        details => format!(r"{}\newline{{\scriptsize {details}}}", wrapped(&group.name)),
    }
}

fn line(first: String, cells: impl Iterator<Item = String>) -> String {
    [first].into_iter().chain(cells).collect::<Vec<_>>().join(" & ") + " \\tabularnewline\n"
}

fn two_lines(upper: &str, lower: &str) -> String {
    format!(r"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{upper}\\{{\scriptsize {lower}}}\end{{tabular}}")
}

/// The unit goes below the name.
fn heading_cell(label: &str) -> String {
    let (name, unit) = label.split_at(label.find(" (").unwrap_or(label.len()));
    two_lines(&escape(name), &escape(unit.trim_start()))
}

/// A difference whose interval leaves out 0 is bold.
fn number(Cell { text, detail, is_marked }: Cell) -> String {
    let value = if is_marked { format!(r"$\mathbf{{{text}}}$") } else { format!("${text}$") };
    if detail.is_empty() { value } else { two_lines(&value, &format!("${detail}$")) }
}

fn wrapped(text: &str) -> String {
    format!(r"\raggedright {}", breakable(text))
}

/// Lets a long path or key run on to another line.
fn breakable(text: &str) -> String {
    text.split_inclusive(['/', '_', '=', ',', '-']).map(escape).collect::<Vec<_>>().join(r"\allowbreak{}")
}

/// Text that LaTeX prints as it stands, in any of its usual font encodings.
fn escape(text: &str) -> String {
    let escape = |character: char| match character {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => r"\textbackslash{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '<' => r"\textless{}".into(),
        '>' => r"\textgreater{}".into(),
        '|' => r"\textbar{}".into(),
        '`' => r"\textasciigrave{}".into(),
        '\'' => r"\textquotesingle{}".into(),
        '"' => r"\texttt{\char34}".into(),
        // These would join a dash, or be read as an argument of the command before them.
        '-' | '[' | '*' => format!("{{{character}}}"),
        _ if character.is_control() => " ".into(),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}
