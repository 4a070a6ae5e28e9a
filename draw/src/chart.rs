//! Line and scatter charts.

use std::collections::HashSet;

use crate::axis::Range;
use crate::plot::{Key, Plot, colour};
use crate::svg::{Path, Point};

const AREA: Point = (624.0, 300.0);

/// Each labelled series takes the next colour, and one that repeats a label repeats its colour. A series with no label
/// stays out of the legend and has the colour of the next labelled one, as raw data behind its mean does.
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
    Faint,
    Dashed,
    Points,
}

#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    pub series: Vec<Series>,
    /// Larger values are lower, as depths are.
    pub y_down: bool,
}

impl Chart {
    /// Points that are not finite are left out.
    pub fn svg(&self) -> String {
        let (x, y) = self.ranges();
        self.draw(x, y)
    }

    /// With one scale on both axes, so that a circle is round.
    pub fn map_svg(&self) -> String {
        let (x, y) = self.ranges();
        let stretch = (x.span() / AREA.0) / (y.span() / AREA.1);
        self.draw(x.scaled(stretch.recip().max(1.0)), y.scaled(stretch.max(1.0)))
    }

    fn ranges(&self) -> (Range, Range) {
        let points = || self.series.iter().flat_map(|series| &series.points).filter(|point| is_finite(point));
        let x = Range::around(points().map(|point| point.0)).scaled(1.02);
        let y = Range::around(points().map(|point| point.1)).scaled(1.1);
        (x, y)
    }

    fn draw(&self, x: Range, y: Range) -> String {
        let (colours, legend) = colours_and_legend(self.series.iter().map(|series| (&*series.label, series.style)));
        let mut plot = Plot::new(AREA, x, if self.y_down { y.reversed() } else { y }, &legend);
        plot.background("#fff");
        plot.grid();
        for (series, colour) in self.series.iter().zip(colours) {
            draw_series(&mut plot, &series.points, series.style, colour);
        }
        plot.finish(&self.title, "", [&self.x_label, &self.y_label], &legend).markup
    }
}

/// A colour for each series, by the rule on [`Series`], and a key for each label.
pub(crate) fn colours_and_legend<'a>(
    series: impl Iterator<Item = (&'a str, Style)>,
) -> (Vec<&'static str>, Vec<Key<'a>>) {
    let mut colours = Vec::new();
    let mut legend: Vec<Key> = Vec::new();
    let mut uncoloured = 0;
    for (label, style) in series {
        uncoloured += 1;
        if label.is_empty() {
            continue;
        }
        let index = legend.iter().position(|key| key.label == label).unwrap_or(legend.len());
        if index == legend.len() {
            legend.push(Key { label, style: style.attributes(colour(index)), is_dot: style == Style::Points });
        }
        colours.extend(std::iter::repeat_n(colour(index), std::mem::take(&mut uncoloured)));
    }
    colours.extend(std::iter::repeat_n(colour(legend.len()), uncoloured));
    (colours, legend)
}

impl Style {
    fn attributes(self, colour: &str) -> String {
        match self {
            Self::Line => format!(r#"stroke="{colour}" stroke-width="1.8""#),
            Self::Faint => format!(r#"stroke="{colour}" stroke-opacity="0.3""#),
            Self::Dashed => format!(r#"stroke="{colour}" stroke-width="1.4" stroke-dasharray="6 4""#),
            Self::Points => format!(r#"fill="{colour}""#),
        }
    }
}

pub(crate) fn draw_series(plot: &mut Plot, points: &[Point], style: Style, colour: &str) {
    if style != Style::Points && points.len() > 1 {
        return plot.line(outline(points), &style.attributes(colour));
    }
    let mut dots = Path::default();
    let mut taken = HashSet::new();
    for (x, y) in points.iter().filter(|point| is_finite(point)).map(|&point| plot.pixel(point)) {
        // Dots closer than their radius add nothing.
        if taken.insert(((x / 3.0) as i32, (y / 3.0) as i32)) {
            dots.circle((x, y), 3.0);
        }
    }
    plot.svg.path(&dots, Style::Points.attributes(colour));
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

fn is_finite((x, y): &Point) -> bool {
    x.is_finite() && y.is_finite()
}
