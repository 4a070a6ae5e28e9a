//! Charts, alone or as the panels of one figure.

use crate::axis::{Axis, Range, Scale};
use crate::legend::Legend;
use crate::plot::{Margins, Plot, TITLE_SIZE};
use crate::series::{Series, is_finite};
pub(crate) use crate::series::{Style, colours_and_legend, draw_series};
use crate::svg::Svg;
use crate::text::fit;

const WIDTH: f64 = 720.0;
/// The height inside the axes of a chart that stands alone.
const HEIGHT: f64 = 300.0;
/// The height of a chart whose y axis has names, for each name.
const NAMED_ROW: f64 = 24.0;
/// The panels of a figure share about this height, as far as each keeps the least.
const PANELS_HEIGHT: f64 = 400.0;
const LEAST_PANEL_HEIGHT: f64 = 112.0;
const TITLE_HEIGHT: f64 = 26.0;
const ABOVE_PANEL: f64 = 10.0;
const RIGHT: f64 = 24.0;
const TICKS_HEIGHT: f64 = 22.0;
const LABEL_HEIGHT: f64 = 24.0;

#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    pub series: Vec<Series>,
    pub x_scale: Scale,
    pub y_scale: Scale,
    /// Larger values are lower, as depths are.
    pub y_down: bool,
}

impl Chart {
    /// Points that are not finite are left out.
    pub fn svg(&self) -> String {
        let height = match &self.y_scale {
            Scale::Names(names) => NAMED_ROW * (names.len() + 1) as f64,
            _ => HEIGHT,
        };
        draw(&self.title, std::slice::from_ref(self), 1, height)
    }

    /// With one scale on both axes, so that a circle is round.
    pub fn map_svg(&self) -> String {
        let [x, y] = self.ranges();
        let with_y = |y: Range| Self { y_scale: Scale::Between(y.from, y.to), ..self.clone() };
        let width_at = |y| WIDTH - RIGHT - with_y(y).left_margin(HEIGHT);
        let y = y.scaled(((x.span() / width_at(y)) / (y.span() / HEIGHT)).max(1.0));
        let x = x.scaled((y.span() / HEIGHT) / (x.span() / width_at(y)));
        Self { x_scale: Scale::Between(x.from, x.to), ..with_y(y) }.svg()
    }

    fn ranges(&self) -> [Range; 2] {
        let points = || self.series.iter().flat_map(|series| &series.points).filter(|point| is_finite(point));
        [
            self.x_scale.range(points().map(|point| point.0), 1.03),
            self.y_scale.range(points().map(|point| point.1), 1.1),
        ]
    }

    fn y_axis(&self, height: f64) -> Axis {
        let [_, y] = self.ranges();
        self.y_scale.upright_axis(if self.y_down { y.reversed() } else { y }, height)
    }

    fn left_margin(&self, height: f64) -> f64 {
        Margins::left_for(&self.y_axis(height), &self.y_label, height)
    }
}

/// Charts as panels in rows of `columns`, with one legend. A label has one colour in all of them. The panels' own
/// titles are not shown, and an x label is left out where the panel below has the same.
pub fn panels_svg(title: &str, panels: &[Chart], columns: usize) -> String {
    let rows = panels.len().div_ceil(columns).max(1);
    draw(title, panels, columns, (PANELS_HEIGHT / rows as f64).clamp(LEAST_PANEL_HEIGHT, HEIGHT).round())
}

fn draw(title: &str, panels: &[Chart], columns: usize, height: f64) -> String {
    let all_series = panels.iter().flat_map(|panel| &panel.series);
    let (pens, keys) = colours_and_legend(all_series.map(|series| (&*series.label, series.style)));
    let mut pens = pens.iter();
    // One margin for all keeps their axes in line.
    let left = panels.iter().map(|panel| panel.left_margin(height)).fold(0.0, f64::max);
    let panel_width = (WIDTH / columns as f64).floor();
    let area = (panel_width - left - RIGHT, height);

    let mut placed = String::new();
    let mut top = if title.is_empty() { 0.0 } else { TITLE_HEIGHT };
    let mut row_height: f64 = 0.0;
    for (index, panel) in panels.iter().enumerate() {
        if index % columns == 0 {
            top += std::mem::take(&mut row_height);
        }
        let is_repeated = panels.get(index + columns).is_some_and(|below| below.x_label == panel.x_label);
        let x_label = if is_repeated { "" } else { &panel.x_label };
        let bottom = TICKS_HEIGHT + if is_repeated { 0.0 } else { LABEL_HEIGHT };
        let margins = Margins { left, right: RIGHT, top: ABOVE_PANEL, bottom };
        let [x, _] = panel.ranges();
        let mut plot = Plot::within(margins, area, panel.x_scale.level_axis(x, area.0), panel.y_axis(height), &[]);
        plot.background("#fff");
        plot.grid();
        for (series, pen) in panel.series.iter().zip(&mut pens) {
            let points: Vec<_> =
                series.points.iter().map(|&(x, y)| (panel.x_scale.place(x), panel.y_scale.place(y))).collect();
            draw_series(&mut plot, &points, series.style, pen);
        }
        let markup = plot.finish("", "", [x_label, &panel.y_label], &[]).markup;
        placed +=
            &format!(r#"<g transform="translate({} {top})">{markup}</g>"#, (index % columns) as f64 * panel_width);
        row_height = row_height.max(ABOVE_PANEL + height + bottom);
    }

    let top = top + row_height;
    let indent = left.min(Margins::USUAL.left);
    let room = WIDTH - indent - RIGHT;
    let legend = Legend::new(&keys, room);
    let size = (WIDTH, (top + legend.height()).max(1.0));
    let mut svg = Svg::new(size.0, size.1);
    svg.rectangle((0.0, 0.0), size, r##"fill="#fff""##);
    svg.push(format_args!("{placed}"));
    svg.text((indent, TITLE_HEIGHT - 4.0), &fit(title, TITLE_SIZE, room), format_args!(r#"font-size="{TITLE_SIZE}""#));
    legend.draw(&mut svg, (indent, top));
    svg.finish()
}
