//! Figures of measured results.

use auv_draw::{Chart, Scale, Series, Style};

use super::figure::Figure;
use super::learning::sorted;
use crate::variation::Variant;

/// Numbers that lie closer than this share of their range are spaced evenly instead, as 0.001, 0.01 and 0.1 must be.
const CLOSEST_VALUES: f64 = 0.03;
/// The share of the gap between two values over which the controllers' error bars are spread, so that none hides another.
const DODGE: f64 = 0.2;

/// A mean and the ends of its interval.
#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    pub ends: [f64; 2],
}

/// A row for each controller, with its name, its mean and each of its seeds' means.
pub fn intervals(metric: &str, x_label: &str, rows: &[(String, Spread, Vec<f64>)]) -> Figure {
    let mut seeds = Series::new("", Style::FaintPoints, []);
    let mut bars = Series::new("", Style::Bars, []);
    let mut means = Series::new("", Style::Points, []);
    for (row, (_, spread, seed_means)) in rows.iter().enumerate() {
        let y = row as f64;
        seeds.points.extend(seed_means.iter().map(|&mean| (mean, y + 0.3)));
        bars.points.extend(spread.ends.map(|end| (end, y)));
        means.points.push((spread.mean, y));
    }
    let chart = Chart {
        title: "Means, with 95% intervals".into(),
        x_label: x_label.into(),
        series: vec![seeds, bars, means],
        y_scale: Scale::Names(rows.iter().map(|(name, ..)| name.clone()).collect()),
        y_down: true,
        ..Chart::default()
    };
    Figure::new(&format!("mean-{metric}"), "Where seeds are grouped, a pale dot marks the mean of each.", chart.svg())
}

/// Takes each controller's name, and the returns of all its episodes.
pub fn distribution(returns: impl Iterator<Item = (String, Vec<f64>)>) -> Figure {
    let line = |(label, returns): (String, Vec<f64>)| {
        let count = returns.len() as f64;
        let percents = (0..).map(|rank| 100.0 * (f64::from(rank) + 0.5) / count);
        Series::new(&label, Style::Line, percents.zip(sorted(returns.into_iter())))
    };
    let chart = Chart {
        title: "Every episode's return, from worst to best".into(),
        x_label: "episodes with a lower return (%)".into(),
        y_label: "return of an episode".into(),
        series: returns.map(line).collect(),
        ..Chart::default()
    };
    Figure::new("return-distribution", "Failures, which a mean hides, are on the left.", chart.svg())
}

/// A metric against the values of a key. Each curve has a name, and a result for each of `variants` if there is one.
pub fn robustness(
    metric: &str,
    y_label: &str,
    variants: &[&Variant],
    curves: &[(String, Vec<Option<Spread>>)],
) -> Figure {
    let numbers = variants.iter().map(|variant| variant.setting.value.as_f64()).collect::<Option<Vec<_>>>();
    let numbers = numbers.filter(|numbers| numbers.len() > 2 && closest_gap(numbers) >= CLOSEST_VALUES * span(numbers));
    let x_scale = match numbers {
        Some(_) => Scale::Fit,
        None => Scale::Names(variants.iter().map(|variant| variant.text.clone()).collect()),
    };
    // A line would suggest that there are values between two vehicles, or two maps.
    let is_joined =
        variants.iter().all(|variant| variant.setting.value.is_number() || variant.setting.value.is_array());
    let places = numbers.unwrap_or_else(|| (0..variants.len()).map(|index| index as f64).collect());
    let dodge = DODGE * closest_gap(&places).min(1.0f64.max(span(&places))) / curves.len().max(4) as f64;

    let mut series = Vec::new();
    for (index, (label, spreads)) in curves.iter().enumerate() {
        let shift = dodge * (index as f64 - (curves.len() - 1) as f64 / 2.0);
        let mut points: Vec<_> =
            places.iter().zip(spreads).filter_map(|(x, spread)| Some((x + shift, (*spread)?))).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let means = || points.iter().map(|&(x, spread)| (x, spread.mean));
        series.push(Series::new(
            "",
            Style::Bars,
            points.iter().flat_map(|&(x, spread)| spread.ends.map(|end| (x, end))),
        ));
        series.extend(is_joined.then(|| Series::new(label, Style::Line, means())));
        series.push(Series::new(label, Style::Points, means()));
    }
    let chart = Chart {
        x_label: variants[0].setting.key.clone(),
        y_label: y_label.into(),
        series,
        x_scale,
        ..Chart::default()
    };
    let caption =
        "Means with 95% intervals. At each value the controllers stand a little apart, so that all can be seen.";
    Figure::new(&format!("robustness-{metric}"), caption, chart.svg())
}

/// Infinite for one number.
fn closest_gap(numbers: &[f64]) -> f64 {
    sorted(numbers.iter().copied()).array_windows().map(|[low, high]| high - low).fold(f64::INFINITY, f64::min)
}

fn span(numbers: &[f64]) -> f64 {
    let numbers = sorted(numbers.iter().copied());
    numbers[numbers.len() - 1] - numbers[0]
}
