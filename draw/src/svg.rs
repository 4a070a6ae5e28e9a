//! Writes SVG elements, in pixels.

use std::fmt::{self, Display, Write};

pub type Point = (f64, f64);

pub const INK: &str = "#24313d";

/// An open `<svg>` element. Every `style` argument is a list of attributes of our own, never a user's text.
pub struct Svg(String);

impl Svg {
    pub fn new(width: f64, height: f64) -> Self {
        let mut svg = Self(String::new());
        svg.push(format_args!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Verdana, sans-serif" font-size="12" fill="{INK}" stroke-linejoin="round">"#
        ));
        svg
    }

    pub fn push(&mut self, markup: fmt::Arguments) {
        self.0.write_fmt(markup).expect("a String accepts any text");
    }

    pub fn path(&mut self, path: &Path, style: impl Display) {
        if !path.0.is_empty() {
            self.push(format_args!(r#"<path d="{}" {style}/>"#, path.0));
        }
    }

    pub fn rectangle(&mut self, corner: Point, opposite: Point, style: impl Display) {
        self.path(Path::default().rectangle(corner, opposite), style);
    }

    pub fn text(&mut self, (x, y): Point, text: &str, style: impl Display) {
        if text.is_empty() {
            return;
        }
        self.push(format_args!(r#"<text x="{x:.1}" y="{y:.1}" {style}>"#));
        for character in text.chars() {
            match character {
                '<' => self.0.push_str("&lt;"),
                '>' => self.0.push_str("&gt;"),
                '&' => self.0.push_str("&amp;"),
                // XML has no way to write these.
                '\0'..' ' | '\u{fffe}' | '\u{ffff}' => self.0.push(' '),
                other => self.0.push(other),
            }
        }
        self.0.push_str("</text>");
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>"
    }
}

/// Many shapes of one style as one element, which is far quicker to parse and to paint than an element for each.
#[derive(Default)]
pub struct Path(String);

impl Path {
    fn push(&mut self, commands: fmt::Arguments) -> &mut Self {
        self.0.write_fmt(commands).expect("a String accepts any text");
        self
    }

    /// A point that is not finite leaves a gap.
    pub fn line(&mut self, points: impl IntoIterator<Item = Point>) -> &mut Self {
        let mut command = 'M';
        for (x, y) in points {
            if x.is_finite() && y.is_finite() {
                self.push(format_args!("{command}{x:.1} {y:.1}"));
                command = 'L';
            } else {
                command = 'M';
            }
        }
        self
    }

    pub fn rectangle(&mut self, (x0, y0): Point, (x1, y1): Point) -> &mut Self {
        self.push(format_args!("M{x0:.1} {y0:.1}H{x1:.1}V{y1:.1}H{x0:.1}z"))
    }

    pub fn circle(&mut self, (x, y): Point, radius: f64) -> &mut Self {
        if radius < 1.5 {
            // At this size a square of the same area looks the same, and costs a fraction.
            let half = (0.886 * radius).max(0.4);
            return self.rectangle((x - half, y - half), (x + half, y + half));
        }
        let left = x - radius;
        let right = x + radius;
        let arc = format_args!("A{radius:.1} {radius:.1} 0 0 0");
        self.push(format_args!("M{left:.1} {y:.1}{arc} {right:.1} {y:.1}{arc} {left:.1} {y:.1}z"))
    }
}
