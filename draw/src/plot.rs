//! A picture with axes, which scenes and charts both draw on.

use crate::axis::{Axis, Range, Scale};
pub use crate::legend::Key;
use crate::legend::Legend;
use crate::svg::{Path, Point, Svg};
use crate::text::{TEXT_SIZE, fit, width, wrap};

pub const TITLE_SIZE: f64 = 15.0;
const LINE_HEIGHT: f64 = 15.0;
/// Between a tick's label and the frame, and between that label and the axis's.
const LABEL_GAP: f64 = 7.0;
/// How far a y label may reach beyond the ends of its axis, in all.
const LABEL_OVERHANG: f64 = 18.0;

/// The room around the area inside the axes.
#[derive(Clone, Copy)]
pub struct Margins {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

impl Margins {
    /// Fixed, so that all the frames of a video have one size.
    pub const USUAL: Self = Self { left: 72.0, right: 24.0, top: 36.0, bottom: 48.0 };

    /// The left margin that holds the ticks and the label of a y axis, which is `height` pixels long.
    pub fn left_for(axis: &Axis, label: &str, height: f64) -> f64 {
        let widest = axis.ticks.iter().map(|(_, tick)| width(tick, TEXT_SIZE)).fold(0.0, f64::max);
        (LINE_HEIGHT * wrap(label, height + LABEL_OVERHANG).len() as f64 + widest + 3.0 * LABEL_GAP).ceil()
    }
}

/// A finished `<svg>` element.
pub struct Picture {
    pub markup: String,
    size: Point,
}

impl Picture {
    pub fn new(svg: Svg, size: Point) -> Self {
        Self { markup: svg.finish(), size }
    }

    pub fn above(self, lower: Self) -> Self {
        let corner = (0.0, self.size.1);
        self.joined(lower, corner)
    }

    pub fn beside(self, right: Self) -> Self {
        let corner = (self.size.0, 0.0);
        self.joined(right, corner)
    }

    /// Puts another picture's upper left corner at a pixel of this one.
    fn joined(self, other: Self, (x, y): Point) -> Self {
        let size = (self.size.0.max(x + other.size.0), self.size.1.max(y + other.size.1));
        let mut both = Svg::new(size.0, size.1);
        both.push(format_args!(r#"{}<g transform="translate({x} {y})">{}</g>"#, self.markup, other.markup));
        Self::new(both, size)
    }
}

pub struct Plot {
    pub svg: Svg,
    /// The whole picture's width and height.
    size: Point,
    margins: Margins,
    /// The lower right corner of the area inside the axes.
    corner: Point,
    x: Axis,
    y: Axis,
}

impl Plot {
    /// `area` is the size inside the axes.
    pub fn new(area: Point, x: Range, y: Range, legend: &[Key]) -> Self {
        Self::within(Margins::USUAL, area, Scale::Fit.level_axis(x, area.0), Scale::Fit.upright_axis(y, area.1), legend)
    }

    pub fn within(margins: Margins, area: Point, x: Axis, y: Axis, legend: &[Key]) -> Self {
        let corner = (margins.left + area.0, margins.top + area.1);
        let size = (corner.0 + margins.right, corner.1 + margins.bottom + Legend::new(legend, area.0).height());
        Self { svg: Svg::new(size.0, size.1), size, margins, corner, x, y }
    }

    pub fn pixel(&self, (x, y): Point) -> Point {
        let (left, top) = self.upper_left();
        let (right, bottom) = self.corner;
        (left + self.x.range.fraction(x) * (right - left), bottom - self.y.range.fraction(y) * (bottom - top))
    }

    /// Pixels to one unit of x.
    pub fn scale(&self) -> f64 {
        (self.corner.0 - self.margins.left) / self.x.range.span()
    }

    pub fn background(&mut self, fill: &str) {
        self.svg.rectangle(
            self.upper_left(),
            self.corner,
            format_args!(r#"fill="{fill}" shape-rendering="crispEdges""#),
        );
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = Point>, style: &str) {
        let mut path = Path::default();
        path.line(points.into_iter().map(|point| self.pixel(point)));
        self.svg.path(&path, format_args!(r#"fill="none" {style}"#));
    }

    pub fn shape(&mut self, corners: impl IntoIterator<Item = Point>, style: &str) {
        let mut path = Path::default();
        path.line(corners.into_iter().map(|corner| self.pixel(corner)));
        self.svg.path(&path, style);
    }

    /// The pixel at the upper left corner of the area inside the axes.
    pub fn upper_left(&self) -> Point {
        (self.margins.left, self.margins.top)
    }

    pub fn rectangle(&mut self, corner: Point, opposite: Point, style: &str) {
        self.svg.rectangle(self.pixel(corner), self.pixel(opposite), style);
    }

    /// The ticks of each axis, in pixels along it.
    fn ticks(&self) -> [Vec<(f64, String)>; 2] {
        let x = self.x.ticks.iter().cloned().map(|(x, label)| (self.pixel((x, 0.0)).0, label));
        let y = self.y.ticks.iter().cloned().map(|(y, label)| (self.pixel((0.0, y)).1, label));
        [x.collect(), y.collect()]
    }

    pub fn grid(&mut self) {
        let [x_ticks, y_ticks] = self.ticks();
        let (left, top) = self.upper_left();
        let (right, bottom) = self.corner;
        let mut grid = Path::default();
        for (x, _) in x_ticks {
            grid.line([(x, top), (x, bottom)]);
        }
        for (y, _) in y_ticks {
            grid.line([(left, y), (right, y)]);
        }
        self.svg.path(&grid, r##"fill="none" stroke="#24313d" stroke-opacity="0.12""##);
    }

    /// `note` goes in the upper right corner.
    pub fn finish(mut self, title: &str, note: &str, [x_label, y_label]: [&str; 2], legend: &[Key]) -> Picture {
        let [x_ticks, y_ticks] = self.ticks();
        let (left, top) = self.upper_left();
        let (right, bottom) = self.corner;
        let (width, height) = self.size;
        let svg = &mut self.svg;
        // Painting the margins last hides what strayed outside the axes. A clip path would need an id, and is slower.
        svg.rectangle((0.0, 0.0), (width, top), MARGIN);
        svg.rectangle((0.0, bottom), (width, height), MARGIN);
        svg.rectangle((0.0, 0.0), (left, height), MARGIN);
        svg.rectangle((right, 0.0), (width, height), MARGIN);
        svg.rectangle((left - 0.5, top - 0.5), (right + 0.5, bottom + 0.5), r##"fill="none" stroke="#8795a1""##);
        for (x, label) in x_ticks {
            svg.text((x, bottom + 17.0), &label, r#"text-anchor="middle""#);
        }
        for (y, label) in y_ticks {
            svg.text((left - LABEL_GAP, y + 4.0), &label, r#"text-anchor="end""#);
        }
        svg.text(
            ((left + right) / 2.0, bottom + 37.0),
            &fit(x_label, TEXT_SIZE, right - left),
            r#"text-anchor="middle""#,
        );
        for (line, text) in wrap(y_label, bottom - top + LABEL_OVERHANG).iter().enumerate() {
            let place = (-(top + bottom) / 2.0, 17.0 + LINE_HEIGHT * line as f64);
            svg.text(place, text, r#"text-anchor="middle" transform="rotate(-90)""#);
        }
        let title = fit(title, TITLE_SIZE, right - left);
        svg.text((left, top - 12.0), &title, format_args!(r#"font-size="{TITLE_SIZE}""#));
        svg.text((right, top - 12.0), note, r#"text-anchor="end""#);
        Legend::new(legend, right - left).draw(svg, (left, bottom + self.margins.bottom));
        Picture { markup: self.svg.finish(), size: self.size }
    }
}

const MARGIN: &str = r##"fill="#fff" shape-rendering="crispEdges""##;
