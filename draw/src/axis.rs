//! The range of an axis, and its ticks.

use plotters::coord::{ranged1d::Ranged, types::RangedCoordf64};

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
    pub fn ticks(self, most: usize) -> Vec<(f64, String)> {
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
