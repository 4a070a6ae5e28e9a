//! The legend, which stands below the axes, where it hides nothing.

use crate::svg::{Path, Point, Svg};
use crate::text::{TEXT_SIZE, fit, width};

const ROW: f64 = 18.0;
const SAMPLE: f64 = 26.0;
/// From a key's start to its name.
const INDENT: f64 = SAMPLE + 6.0;
const GAP: f64 = 22.0;

/// One entry of a legend: a sample, drawn in `style`, and its name.
pub struct Key<'a> {
    pub label: &'a str,
    pub style: String,
    pub is_dot: bool,
}

/// Keys in rows that wrap.
pub struct Legend<'a> {
    /// Each key, with as much of its name as fits, and its place from the legend's upper left corner.
    entries: Vec<(&'a Key<'a>, String, Point)>,
}

impl<'a> Legend<'a> {
    pub fn new(keys: &'a [Key], room: f64) -> Self {
        let labels: Vec<_> = keys.iter().map(|key| fit(key.label, TEXT_SIZE, room - INDENT)).collect();
        let mut widths: Vec<_> = labels.iter().map(|label| INDENT + width(label, TEXT_SIZE) + GAP).collect();
        // Several rows are easier to read in columns. A name that is too long for one spans several.
        if widths.iter().sum::<f64>() - GAP > room {
            let column =
                widths.iter().copied().filter(|width| 2.0 * width - GAP <= room).reduce(f64::max).unwrap_or(room);
            widths.iter_mut().for_each(|width| *width = (*width / column).ceil() * column);
        }
        let mut next = (0.0, 10.0);
        let mut entries = Vec::new();
        for ((key, label), width) in keys.iter().zip(labels).zip(widths) {
            if next.0 > 0.0 && next.0 + width - GAP > room {
                next = (0.0, next.1 + ROW);
            }
            entries.push((key, label, next));
            next.0 += width;
        }
        Self { entries }
    }

    pub fn height(&self) -> f64 {
        self.entries.last().map_or(0.0, |(_, _, (_, y))| y + ROW)
    }

    pub fn draw(&self, svg: &mut Svg, (left, top): Point) {
        for (key, label, (x, y)) in &self.entries {
            let (x, y) = (left + x, top + y);
            let mut sample = Path::default();
            match key.is_dot {
                true => sample.circle((x + SAMPLE / 2.0, y), 3.0),
                false => sample.line([(x, y), (x + SAMPLE, y)]),
            };
            svg.path(&sample, &key.style);
            svg.text((x + INDENT, y + 4.0), label, "");
        }
    }
}
