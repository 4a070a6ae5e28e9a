//! A page, its blocks, and the labels that they share.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::environment::Environment;
use crate::settings::abridged;

pub struct Page {
    title: String,
    blocks: Vec<Markup>,
}

/// A table's cell, with small print below its text.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    pub detail: String,
    pub is_marked: bool,
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Page {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    /// Adds a block that `maud` has escaped.
    pub fn push(&mut self, block: Markup) -> &mut Self {
        self.blocks.push(block);
        self
    }

    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.push(html! { h2 { (text) } })
    }

    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.push(html! { p { (text) } })
    }

    pub fn warning(&mut self, text: &str) -> &mut Self {
        self.push(html! { p.warning { (text) } })
    }

    /// Preformatted text, which is hidden until the reader opens it.
    pub fn listing(&mut self, title: &str, text: &str) -> &mut Self {
        self.push(html! { details { summary { (title) } pre { (text) } } })
    }

    /// The first row and the first column are headings.
    pub fn table(&mut self, rows: &[Vec<Cell>]) -> &mut Self {
        self.push(table(rows))
    }

    /// A table that is hidden until the reader opens it.
    pub fn folded_table(&mut self, title: &str, rows: &[Vec<Cell>]) -> &mut Self {
        self.push(html! { details { summary { (title) } (table(rows)) } })
    }

    /// Takes the SVG of `auv_draw`, which has escaped its own text. Pictures stand side by side where they fit.
    pub fn figure(&mut self, pictures: impl IntoIterator<Item = String>, caption: &str) -> &mut Self {
        self.push(html! {
            figure {
                .pictures { @for svg in pictures { .wide { (PreEscaped(svg)) } } }
                figcaption { (caption) }
            }
        })
    }

    /// The blocks alone, to stand in another page.
    pub fn blocks_html(&self) -> String {
        html! { @for block in &self.blocks { (block) "\n" } }.into_string()
    }

    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    (PreEscaped(self.blocks_html()))
                    footer { "Written by auv-agent " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        page.into_string()
    }
}

fn table(rows: &[Vec<Cell>]) -> Markup {
    html! {
        .wide { table.numbers {
            @for (row, cells) in rows.iter().enumerate() { tr {
                @for (column, cell) in cells.iter().enumerate() {
                    @let content = html! { (cell.text) @if !cell.detail.is_empty() { small { (cell.detail) } } };
                    @if row == 0 || column == 0 { th { (content) } }
                    @else { td.marked[cell.is_marked] { (content) } }
                }
            } }
        } }
    }
}

/// A metric's name with its unit, as a reader would say it.
pub fn metric_label(name: &str) -> String {
    let words = |stem: &str| stem.replace('_', " ").replace("rms", "RMS");
    match name.rsplit_once('_') {
        Some((stem, "s")) if stem.ends_with("_m") => format!("{} (m/s)", words(stem.trim_end_matches("_m"))),
        Some((stem, unit @ ("m" | "s" | "rad"))) => format!("{} ({unit})", words(stem)),
        Some((stem, "j")) => format!("{} (J)", words(stem)),
        Some((_, "travel")) => format!("{} (limits/step)", words(name)),
        _ => words(name),
    }
}

/// The id, and the keys that were changed.
pub fn environment_label(Environment { id, config }: &Environment) -> String {
    let changes: Vec<_> = config.iter().map(|(key, value)| format!("{key}={}", abridged(value))).collect();
    if changes.is_empty() { id.clone() } else { format!("{id} with {}", changes.join(", ")) }
}
