//! Charts, alone or as the panels of one figure.

use std::collections::HashSet;

use crate::axis::{Axis, Range, Scale};
use crate::legend::Legend;
use crate::plot::{Margins, Plot, TITLE_SIZE};
use crate::series::{Pen, Series, is_finite};
pub(crate) use crate::series::{Style, colours_and_legend, draw_series};
use crate::svg::{Point, Svg};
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

    /// Takes a pen for each series.
    fn plot<'a>(&self, margins: Margins, area: Point, pens: impl Iterator<Item = &'a Pen>) -> Plot {
        let [x, _] = self.ranges();
        let mut plot = Plot::within(margins, area, self.x_scale.level_axis(x, area.0), self.y_axis(area.1), &[]);
        plot.background("#fff");
        plot.grid();
        for (series, pen) in self.series.iter().zip(pens) {
            let points: Vec<_> =
                series.points.iter().map(|&(x, y)| (self.x_scale.place(x), self.y_scale.place(y))).collect();
            draw_series(&mut plot, &points, series.style, pen);
        }
        plot
    }

    fn left_margin(&self, height: f64) -> f64 {
        Margins::left_for(&self.y_axis(height), &self.y_label, height)
    }
}

/// Charts as panels that fill `columns` columns, each from the top, with one legend. A label has one colour in all of
/// them. The panels' own titles are not shown, and an x label is left out where the panel below has the same.
pub fn panels_svg(title: &str, panels: &[Chart], columns: usize) -> String {
    let rows = panels.len().div_ceil(columns).max(1);
    draw(title, panels, rows, (PANELS_HEIGHT / rows as f64).clamp(LEAST_PANEL_HEIGHT, HEIGHT).round())
}

fn draw(title: &str, panels: &[Chart], rows: usize, height: f64) -> String {
    let all_series = || panels.iter().flat_map(|panel| &panel.series);
    let (pens, mut keys) = colours_and_legend(all_series().map(|series| (&*series.label, series.style)));
    let drawn: HashSet<_> =
        all_series().filter(|series| !series.points.is_empty()).map(|series| &*series.label).collect();
    keys.retain(|key| drawn.contains(key.label));
    let mut pens = pens.iter();
    // One margin for all keeps their axes in line.
    let left = panels.iter().map(|panel| panel.left_margin(height)).fold(0.0, f64::max);
    let panel_width = (WIDTH / panels.len().div_ceil(rows) as f64).floor();
    let area = (panel_width - left - RIGHT, height);

    let mut placed = String::new();
    let mut legend_top: f64 = 1.0;
    for (place, column) in panels.chunks(rows).enumerate() {
        let mut top = if title.is_empty() { 0.0 } else { TITLE_HEIGHT };
        for (row, panel) in column.iter().enumerate() {
            let is_repeated = column.get(row + 1).is_some_and(|below| below.x_label == panel.x_label);
            let x_label = if is_repeated { "" } else { &panel.x_label };
            let bottom = TICKS_HEIGHT + if is_repeated { 0.0 } else { LABEL_HEIGHT };
            let margins = Margins { left, right: RIGHT, top: ABOVE_PANEL, bottom };
            let markup = panel.plot(margins, area, &mut pens).finish("", "", [x_label, &panel.y_label], &[]).markup;
            placed += &format!(r#"<g transform="translate({} {top})">{markup}</g>"#, place as f64 * panel_width);
            top += ABOVE_PANEL + height + bottom;
        }
        legend_top = legend_top.max(top);
    }

    let indent = left.min(Margins::USUAL.left);
    let room = WIDTH - indent - RIGHT;
    let legend = Legend::new(&keys, room);
    let size = (WIDTH, legend_top + legend.height());
    let mut svg = Svg::new(size.0, size.1);
    svg.rectangle((0.0, 0.0), size, r##"fill="#fff""##);
    svg.push(format_args!("{placed}"));
    svg.text((indent, TITLE_HEIGHT - 4.0), &fit(title, TITLE_SIZE, room), format_args!(r#"font-size="{TITLE_SIZE}""#));
    legend.draw(&mut svg, (indent, legend_top));
    svg.finish()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use resvg::usvg::{Group, Node, Rect};

    use super::*;

    fn collect_texts(group: &Group, texts: &mut Vec<(String, Rect)>) {
        for node in group.children() {
            match node {
                Node::Group(inner) => collect_texts(inner, texts),
                Node::Text(text) => texts.push((text.chunks()[0].text().into(), text.abs_bounding_box())),
                _ => {}
            }
        }
    }

    /// The renderer lays the text out by itself, so this does not trust our own measure.
    fn assert_labels_are_apart(svg: &str) {
        // A line's box is taller than its letters.
        const SLACK: f32 = 2.0;
        let tree = crate::raster::parse(svg).unwrap();
        let mut texts = Vec::new();
        collect_texts(tree.root(), &mut texts);
        assert!(texts.len() > 4);
        for (index, (text, place)) in texts.iter().enumerate() {
            let margins =
                [place.left(), place.top(), tree.size().width() - place.right(), tree.size().height() - place.bottom()];
            assert!(margins.iter().all(|&margin| margin > -SLACK), "{text} leaves the picture");
            for (other, other_place) in &texts[..index] {
                let shared = place.intersect(other_place).map_or(0.0, |shared| shared.width().min(shared.height()));
                assert!(shared < SLACK, "{text} lies on {other}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_label_lies_on_another_or_leaves_the_picture(
            names in prop::collection::vec("[a-zW][a-zWi/=. ]{0,120}", 1..30),
            offset in prop_oneof![Just(0.0), -1e5..1e5],
            power in -5..9,
        ) {
            let value = |step: usize| offset + 10f64.powi(power) * step as f64;
            let line = |name: &String| Series::new(name, Style::Line, [(value(0), value(0)), (value(3), value(1))]);
            let chart = Chart {
                title: names[0].clone(),
                x_label: names[0].clone(),
                y_label: names[names.len() - 1].clone(),
                series: names.iter().map(line).collect(),
                ..Chart::default()
            };
            assert_labels_are_apart(&chart.svg());
            assert_labels_are_apart(&Chart { x_scale: Scale::Names(names.clone()), ..chart.clone() }.svg());
            assert_labels_are_apart(&Chart { y_scale: Scale::Names(names.clone()), ..chart.clone() }.svg());
            assert_labels_are_apart(&panels_svg(&names[0], &vec![chart; 7], 2));
        }
    }

    #[test]
    fn thirty_lines_can_all_be_told_apart() {
        let names: Vec<_> = (0..30).map(|index| index.to_string()).collect();
        let (_, keys) = colours_and_legend(names.iter().map(|name| (name.as_str(), Style::Line)));
        assert_eq!(keys.iter().map(|key| &key.style).collect::<std::collections::HashSet<_>>().len(), 30);
    }

    #[test]
    fn an_empty_series_keeps_its_colour_from_the_others_and_has_no_key() {
        let series =
            vec![Series::new("absent", Style::Line, []), Series::new("drawn", Style::Line, [(0.0, 0.0), (1.0, 1.0)])];
        let svg = Chart { series, ..Chart::default() }.svg();
        assert!(svg.contains("#d55e00") && !svg.contains("#0072b2") && !svg.contains("absent"));
    }

    #[test]
    fn a_logarithmic_axis_is_labelled_with_its_values() {
        let series = vec![Series::new("", Style::Line, [(5.0, 0.002), (6.0, 0.0), (7.0, 30.0)])];
        let svg = Chart { series, y_scale: Scale::Logarithmic, ..Chart::default() }.svg();
        assert!([">0.001<", ">0.1<", ">1<", ">100<"].iter().all(|label| svg.contains(label)), "{svg}");
    }
}
