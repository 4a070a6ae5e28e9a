//! The range of an axis, and its ticks.

use plotters::coord::{ranged1d::Ranged, types::RangedCoordf64};

use crate::text::{TEXT_SIZE, fit, width};

const MOST_TICKS: usize = 9;
/// The least room between two labels side by side.
const LABEL_GAP: f64 = 14.0;
/// The least distance between two labels one above the other.
const LABEL_PITCH: f64 = 18.0;
/// Longer names lose their middles.
const WIDEST_UPRIGHT_NAME: f64 = 380.0;
const WIDEST_LEVEL_NAME: f64 = 90.0;

/// How an axis of a chart holds its values.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scale {
    /// Just all of them.
    #[default]
    Fit,
    /// All of them, in at least this span, so that rounding does not pass for movement.
    AtLeast(f64),
    /// Whatever lies outside is cut off.
    Between(f64, f64),
    /// Powers of ten are evenly spaced. Only values above 0 are drawn.
    Logarithmic,
    /// The values 0, 1, 2 and so on stand for these.
    Names(Vec<String>),
}

/// A range, and the values on it that are labelled.
pub struct Axis {
    pub range: Range,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Where a value lies in the axis's range.
    pub(crate) fn place(&self, value: f64) -> f64 {
        if *self == Self::Logarithmic { value.log10() } else { value }
    }

    /// A range that is fitted to the values grows by the factor `slack`, to keep them off the frame.
    pub(crate) fn range(&self, values: impl Iterator<Item = f64> + Clone, slack: f64) -> Range {
        let places = values.map(|value| self.place(value));
        match self {
            Self::Fit => Range::around(places).scaled(slack),
            Self::AtLeast(span) => Range::holding(places, *span).scaled(slack),
            Self::Between(from, to) => Range::around([*from, *to]),
            Self::Logarithmic => Range::around(places.flat_map(|place| [place.floor(), place.ceil()])).scaled(1.02),
            Self::Names(names) => Range::around([-0.6, names.len() as f64 - 0.4]),
        }
    }

    /// An x axis of `length` pixels, with as many labels as stay apart.
    pub(crate) fn level_axis(&self, range: Range, length: f64) -> Axis {
        let pixels = |from: f64, to: f64| (range.fraction(to) - range.fraction(from)).abs() * length;
        if let Self::Names(names) = self {
            let widest = names.iter().map(|name| width(name, TEXT_SIZE)).fold(0.0, f64::max);
            let stride = ((widest.min(WIDEST_LEVEL_NAME) + LABEL_GAP) / pixels(0.0, 1.0)).ceil().max(1.0);
            // The first name must not run over the picture's edge either.
            let room = (stride * pixels(0.0, 1.0) - LABEL_GAP).min(2.0 * (pixels(range.from, 0.0) + 20.0));
            return Axis { range, ticks: named_ticks(names, room).step_by(stride as usize).collect() };
        }
        let are_apart = |[(left, first), (right, second)]: &[(f64, String); 2]| {
            pixels(*left, *right) >= (width(first, TEXT_SIZE) + width(second, TEXT_SIZE)) / 2.0 + LABEL_GAP
        };
        let mut choices = (1..=MOST_TICKS).rev().map(|most| self.ticks(range, most));
        Axis { range, ticks: choices.find(|ticks| ticks.array_windows().all(are_apart)).unwrap_or_default() }
    }

    /// A y axis of `length` pixels.
    pub(crate) fn upright_axis(&self, range: Range, length: f64) -> Axis {
        let ticks = match self {
            Self::Names(names) => named_ticks(names, WIDEST_UPRIGHT_NAME).collect(),
            _ => self.ticks(range, ((length / LABEL_PITCH) as usize).clamp(1, MOST_TICKS)),
        };
        Axis { range, ticks }
    }

    fn ticks(&self, range: Range, most: usize) -> Vec<(f64, String)> {
        let ticks = range.ticks(most);
        if *self != Self::Logarithmic {
            return ticks;
        }
        let whole = ticks.into_iter().map(|(power, _)| power).filter(|power| (power - power.round()).abs() < 1e-6);
        let tick = |power: f64| {
            let value = 10f64.powf(power.round());
            (power, label(value, value, value))
        };
        whole.map(tick).collect()
    }
}

fn named_ticks(names: &[String], room: f64) -> impl Iterator<Item = (f64, String)> {
    names.iter().enumerate().map(move |(index, name)| (index as f64, fit(name, TEXT_SIZE, room)))
}

/// From the left or bottom of a plot to its right or top. `from` may be the larger.
#[derive(Clone, Copy)]
pub struct Range {
    pub from: f64,
    pub to: f64,
}

impl Range {
    /// Holds every finite value, and is never empty.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (from, to) = finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        if from > to {
            return Self { from: 0.0, to: 1.0 };
        }
        if to - from > (1e-9 * from.abs()).max(1e-14) {
            return Self { from, to };
        }
        let half = (0.1 * from.abs()).max(1.0);
        Self { from: from - half, to: to + half }
    }

    /// Like `around`, but grown about its middle to a span of at least `least`.
    pub fn holding(values: impl Iterator<Item = f64> + Clone, least: f64) -> Self {
        let Self { from, to } = Self::around(values.clone());
        let middle = (from + to) / 2.0;
        Self::around(values.chain([middle - least / 2.0, middle + least / 2.0]))
    }

    pub fn span(self) -> f64 {
        self.to - self.from
    }

    /// Grown about its middle.
    pub fn scaled(self, factor: f64) -> Self {
        let margin = self.span() * (factor - 1.0) / 2.0;
        Self { from: self.from - margin, to: self.to + margin }
    }

    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }

    /// 0 at `from` and 1 at `to`.
    pub fn fraction(self, value: f64) -> f64 {
        (value - self.from) / self.span()
    }

    /// At most `most` round values, with their labels.
    fn ticks(self, most: usize) -> Vec<(f64, String)> {
        if !self.span().is_finite() {
            return Vec::new();
        }
        let values = RangedCoordf64::from(self.from..self.to).key_points(most);
        let step = if let [first, second, ..] = values[..] { second - first } else { self.span().abs() };
        let largest = self.from.abs().max(self.to.abs());
        values.into_iter().map(|value| (value, label(value, step, largest))).collect()
    }
}

/// With just enough digits to tell it from its neighbours.
fn label(value: f64, step: f64, largest: f64) -> String {
    let decimals = |unit: f64| (-(step / unit).log10() - 1e-3).ceil().max(0.0) as usize;
    let text = if value.abs() < step / 1e3 {
        "0".to_owned()
    } else if !(1e-3..1e9).contains(&largest) {
        format!("{value:.*e}", decimals(10f64.powf(largest.log10().floor())))
    } else if largest >= 1e6 && step >= 1e4 {
        format!("{:.*}M", decimals(1e6), value / 1e6)
    } else if largest >= 1e4 && step >= 1e3 {
        format!("{:.0}k", value / 1e3)
    } else {
        format!("{value:.*}", decimals(1.0))
    };
    text.replace('-', "−")
}
