//! A picture with axes, which scenes and charts both draw on.

use crate::axis::Range;
use crate::svg::{Path, Point, Svg};

const LEFT: f64 = 72.0;
const RIGHT: f64 = 24.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = 48.0;
const LEGEND_ROW: f64 = 18.0;
/// A generous mean for the font, because nothing here measures text.
const CHARACTER_WIDTH: f64 = 7.0;

/// The Okabe-Ito colours, which stay apart for colour-blind readers, less their yellow.
const PALETTE: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];

pub fn colour(index: usize) -> &'static str {
    PALETTE[index % PALETTE.len()]
}

/// One entry of a legend: a sample, drawn in `style`, and its name.
pub struct Key<'a> {
    pub label: &'a str,
    pub style: String,
    pub is_dot: bool,
}

/// A finished `<svg>` element.
pub struct Picture {
    pub markup: String,
    size: Point,
}

impl Picture {
    pub fn above(self, lower: Self) -> String {
        let (width, height) = self.size;
        let mut both = Svg::new(width, height + lower.size.1);
        both.push(format_args!(r#"{}<g transform="translate(0 {height})">{}</g>"#, self.markup, lower.markup));
        both.finish()
    }
}

pub struct Plot {
    pub svg: Svg,
    /// The whole picture's width and height.
    size: Point,
    /// The lower right corner of the area inside the axes.
    corner: Point,
    x: Range,
    y: Range,
}

impl Plot {
    /// `area` is the size inside the axes. The legend goes below them, where it hides nothing.
    pub fn new(area: Point, x: Range, y: Range, legend: &[Key]) -> Self {
        let corner = (LEFT + area.0, TOP + area.1);
        let places = legend_places(legend, corner);
        let size = (corner.0 + RIGHT, places.last().map_or(corner.1 + BOTTOM, |&(_, y)| y + LEGEND_ROW));
        Self { svg: Svg::new(size.0, size.1), size, corner, x, y }
    }

    pub fn pixel(&self, (x, y): Point) -> Point {
        let (right, bottom) = self.corner;
        (LEFT + self.x.fraction(x) * (right - LEFT), bottom - self.y.fraction(y) * (bottom - TOP))
    }

    /// Pixels to one unit of x.
    pub fn scale(&self) -> f64 {
        (self.corner.0 - LEFT) / self.x.span()
    }

    pub fn background(&mut self, fill: &str) {
        self.svg.rectangle((LEFT, TOP), self.corner, format_args!(r#"fill="{fill}" shape-rendering="crispEdges""#));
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
        (LEFT, TOP)
    }

    pub fn rectangle(&mut self, corner: Point, opposite: Point, style: &str) {
        self.svg.rectangle(self.pixel(corner), self.pixel(opposite), style);
    }

    /// The ticks of each axis, in pixels along it.
    fn ticks(&self) -> [Vec<(f64, String)>; 2] {
        let x = self.x.ticks(9).into_iter().map(|(x, label)| (self.pixel((x, 0.0)).0, label));
        let y = self.y.ticks(9).into_iter().map(|(y, label)| (self.pixel((0.0, y)).1, label));
        [x.collect(), y.collect()]
    }

    pub fn grid(&mut self) {
        let [x_ticks, y_ticks] = self.ticks();
        let (right, bottom) = self.corner;
        let mut grid = Path::default();
        for (x, _) in x_ticks {
            grid.line([(x, TOP), (x, bottom)]);
        }
        for (y, _) in y_ticks {
            grid.line([(LEFT, y), (right, y)]);
        }
        self.svg.path(&grid, r##"fill="none" stroke="#24313d" stroke-opacity="0.12""##);
    }

    /// `note` goes in the upper right corner.
    pub fn finish(mut self, title: &str, note: &str, [x_label, y_label]: [&str; 2], legend: &[Key]) -> Picture {
        let [x_ticks, y_ticks] = self.ticks();
        let (right, bottom) = self.corner;
        let (width, height) = self.size;
        let svg = &mut self.svg;
        // Painting the margins last hides what strayed outside the axes. A clip path would need an id, and is slower.
        svg.rectangle((0.0, 0.0), (width, TOP), MARGIN);
        svg.rectangle((0.0, bottom), (width, height), MARGIN);
        svg.rectangle((0.0, 0.0), (LEFT, height), MARGIN);
        svg.rectangle((right, 0.0), (width, height), MARGIN);
        svg.rectangle((LEFT - 0.5, TOP - 0.5), (right + 0.5, bottom + 0.5), r##"fill="none" stroke="#8795a1""##);
        for (x, label) in x_ticks {
            svg.text((x, bottom + 17.0), &label, r#"text-anchor="middle""#);
        }
        for (y, label) in y_ticks {
            svg.text((LEFT - 7.0, y + 4.0), &label, r#"text-anchor="end""#);
        }
        svg.text(((LEFT + right) / 2.0, bottom + 37.0), x_label, r#"text-anchor="middle""#);
        svg.text((-(TOP + bottom) / 2.0, 18.0), y_label, r#"text-anchor="middle" transform="rotate(-90)""#);
        svg.text((LEFT, TOP - 12.0), title, r#"font-size="15""#);
        svg.text((right, TOP - 12.0), note, r#"text-anchor="end""#);
        for (key, (x, y)) in legend.iter().zip(legend_places(legend, self.corner)) {
            let mut sample = Path::default();
            match key.is_dot {
                true => sample.circle((x + 11.0, y), 3.0),
                false => sample.line([(x, y), (x + 22.0, y)]),
            };
            svg.path(&sample, &key.style);
            svg.text((x + 28.0, y + 4.0), key.label, "");
        }
        Picture { markup: self.svg.finish(), size: self.size }
    }
}

const MARGIN: &str = r##"fill="#fff" shape-rendering="crispEdges""##;

/// Where each key starts, in rows that wrap.
fn legend_places(legend: &[Key], (right, bottom): Point) -> Vec<Point> {
    let mut next = (LEFT, bottom + BOTTOM + 10.0);
    let place = |key: &Key| {
        let width = 28.0 + CHARACTER_WIDTH * key.label.chars().count() as f64;
        if next.0 > LEFT && next.0 + width > right {
            next = (LEFT, next.1 + LEGEND_ROW);
        }
        let place = next;
        next.0 += width + 24.0;
        place
    };
    legend.iter().map(place).collect()
}
