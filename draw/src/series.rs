//! The lines, bands and dots of a chart, and their colours.

use std::collections::{HashMap, HashSet};

use crate::legend::Key;
use crate::plot::Plot;
use crate::svg::{INK, Path, Point};

/// The Okabe-Ito colours, which stay apart for colour-blind readers, less their yellow.
const PALETTE: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];
/// Each time that the colours run out, lines take the next of these.
const DASHES: [&str; 5] = ["none", "7 3", "2 2", "8 2 2 2", "3 6"];

/// Each labelled series takes the next colour, and one that repeats a label repeats its colour. A series with no label
/// stays out of the legend and has the colour of the next labelled one, as raw data behind its mean does. One with
/// no points has no key, but takes its colour, so that a name can keep one colour through several charts.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub label: String,
    pub points: Vec<(f64, f64)>,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Line,
    /// For a signal that moves fast.
    Thin,
    Faint,
    Dashed,
    /// What the others are held against, such as a set point. It is black, and takes no colour from them.
    Reference,
    Points,
    FaintPoints,
    /// The points are the outline of a shaded area.
    Band,
    /// Each two points are the ends of an error bar.
    Bars,
}

impl Series {
    pub fn new(label: &str, style: Style, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { label: label.into(), points: points.into_iter().collect(), style }
    }

    /// Shades from a low to a high value at each x. It has no label, so the line that it belongs to must follow it.
    pub fn band(spans: &[(f64, [f64; 2])]) -> Self {
        let lows = spans.iter().map(|&(x, [low, _])| (x, low));
        Self::new("", Style::Band, lows.chain(spans.iter().rev().map(|&(x, [_, high])| (x, high))))
    }
}

/// How one series is told from the others.
#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: &'static str,
    dashes: &'static str,
}

impl Pen {
    fn numbered(index: usize) -> Self {
        Self { colour: PALETTE[index % PALETTE.len()], dashes: DASHES[index / PALETTE.len() % DASHES.len()] }
    }

    fn attributes(self, style: Style) -> String {
        let Self { colour, dashes } = self;
        match style {
            Style::Line => format!(r#"stroke="{colour}" stroke-width="1.8" stroke-dasharray="{dashes}""#),
            Style::Thin => format!(r#"stroke="{colour}" stroke-width="1.2" stroke-dasharray="{dashes}""#),
            Style::Faint => format!(r#"stroke="{colour}" stroke-opacity="0.3""#),
            Style::Dashed => format!(r#"stroke="{colour}" stroke-width="1.4" stroke-dasharray="6 4""#),
            Style::Reference => format!(r#"stroke="{INK}" stroke-dasharray="5 3""#),
            Style::Points => format!(r#"fill="{colour}""#),
            Style::FaintPoints => format!(r#"fill="{colour}" fill-opacity="0.4""#),
            Style::Band => format!(r#"fill="{colour}" fill-opacity="0.18""#),
            Style::Bars => format!(r#"stroke="{colour}" stroke-width="1.4""#),
        }
    }
}

/// A pen for each series, by the rule on [`Series`], and a key for each label.
pub fn colours_and_legend<'a>(series: impl Iterator<Item = (&'a str, Style)>) -> (Vec<Pen>, Vec<Key<'a>>) {
    let mut pens = Vec::new();
    let mut legend = Vec::new();
    let mut by_label = HashMap::new();
    let mut colours_used = 0;
    let mut uncoloured = 0;
    for (label, style) in series {
        uncoloured += 1;
        if label.is_empty() {
            continue;
        }
        let pen = *by_label.entry((label, style == Style::Reference)).or_insert_with(|| {
            let pen = Pen::numbered(colours_used);
            colours_used += usize::from(style != Style::Reference);
            legend.push(Key { label, style: pen.attributes(style), is_dot: is_dotted(style) });
            pen
        });
        pens.extend(std::iter::repeat_n(pen, std::mem::take(&mut uncoloured)));
    }
    pens.extend(std::iter::repeat_n(Pen::numbered(colours_used), uncoloured));
    (pens, legend)
}

fn is_dotted(style: Style) -> bool {
    matches!(style, Style::Points | Style::FaintPoints)
}

pub fn draw_series(plot: &mut Plot, points: &[Point], style: Style, pen: &Pen) {
    const GAP: Point = (f64::NAN, f64::NAN);
    let attributes = pen.attributes(style);
    match style {
        Style::Band => plot.shape(outline(points), &attributes),
        Style::Bars => plot.line(points.as_chunks().0.iter().flat_map(|&[from, to]| [from, to, GAP]), &attributes),
        _ if is_dotted(style) => draw_dots(plot, points, &attributes),
        _ if points.len() == 1 => draw_dots(plot, points, &pen.attributes(Style::Points)),
        _ => plot.line(outline(points), &attributes),
    }
}

fn draw_dots(plot: &mut Plot, points: &[Point], attributes: &str) {
    let mut dots = Path::default();
    let mut taken = HashSet::new();
    for (x, y) in points.iter().filter(|point| is_finite(point)).map(|&point| plot.pixel(point)) {
        // Dots closer than their radius add nothing.
        if taken.insert(((x / 3.0) as i32, (y / 3.0) as i32)) {
            dots.circle((x, y), 3.0);
        }
    }
    plot.svg.path(&dots, attributes);
}

/// Thins a long line to the lowest and highest point of each stretch, so that no spike is lost.
fn outline(points: &[Point]) -> Vec<Point> {
    const STRETCHES: usize = 1000;
    if points.len() <= 2 * STRETCHES {
        return points.to_vec();
    }
    let mut kept = vec![points[0]];
    for stretch in points.chunks(points.len().div_ceil(STRETCHES)) {
        let finite = || (0..stretch.len()).filter(|&index| is_finite(&stretch[index]));
        let by_height = |a: &usize, b: &usize| stretch[*a].1.total_cmp(&stretch[*b].1);
        let low = finite().min_by(by_height).unwrap_or(0);
        let high = finite().max_by(by_height).unwrap_or(0);
        kept.extend([stretch[low.min(high)], stretch[low.max(high)]]);
    }
    kept.extend(points.last());
    kept
}

pub fn is_finite((x, y): &Point) -> bool {
    x.is_finite() && y.is_finite()
}
