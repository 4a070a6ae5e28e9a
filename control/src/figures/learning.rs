//! Learning curves.

use auv_draw::{Chart, Scale, Series, Style, panels_svg};

use super::figure::Figure;
use crate::files::run_files::LEARNING_CURVE;

type Curve = Vec<(f64, f64)>;

/// With fewer points on every line, the second half gets no panel.
const LEAST_POINTS_ENLARGED: usize = 3;

/// The whole of training, and below it the second half on a scale of its own, since the first returns dwarf the last gains.
pub fn learning_curve(title: &str, y_label: &str, series: Vec<Series>) -> Figure {
    let enlarged = second_half(&series);
    let panel = |y_label: String, series, y_scale| Chart {
        x_label: "environment steps".into(),
        y_label,
        series,
        y_scale,
        ..Chart::default()
    };
    let mut panels = vec![panel(y_label.into(), series, Scale::Fit)];
    panels.extend(enlarged.map(|(series, scale)| panel(format!("{y_label}, enlarged"), series, scale)));
    let caption = "The mean return in each run's own validation. With several seeds, the line is their mean, and the \
                   band holds them all but for the best and the worst tenth, rounded down.";
    Figure::new(LEARNING_CURVE, caption, panels_svg(title, &panels, 1))
}

/// The scale leaves out the deepest dips, which the whole curve shows, but never the end of a line.
fn second_half(series: &[Series]) -> Option<(Vec<Series>, Scale)> {
    let ends = series.iter().filter_map(|series| series.points.iter().map(|point| point.0).reduce(f64::max));
    let middle = ends.reduce(f64::min)? / 2.0;
    let cut = |series: &Series| {
        Series::new(&series.label, series.style, series.points.iter().copied().filter(|point| point.0 >= middle))
    };
    let halves: Vec<_> = series.iter().filter(|series| series.style != Style::Faint).map(cut).collect();
    let lines = || halves.iter().filter(|series| series.style == Style::Line);
    let usual_low = |line: &Series| {
        let values = sorted(line.points.iter().map(|point| point.1));
        Some(line.points.last()?.1.min(values[values.len() / 8]))
    };
    let usual_low = lines().filter_map(usual_low).reduce(f64::min)?;
    let values = || halves.iter().flat_map(|series| &series.points).map(|point| point.1);
    let high = values().reduce(f64::max)?;
    let low = values().reduce(f64::min)?.max(usual_low - 0.5 * (high - usual_low));
    let slack = 0.05 * (high - low);
    let has_points = lines().any(|line| line.points.len() >= LEAST_POINTS_ENLARGED);
    has_points.then_some((halves, Scale::Between(low - slack, high + slack)))
}

/// The mean of the seeds' curves, after a band of their spread. They end where the shortest does.
pub fn over_seeds(label: &str, curves: &[Curve]) -> Vec<Series> {
    let curves: Vec<_> = curves.iter().filter(|curve| !curve.is_empty()).collect();
    let end = |curve: &Curve| curve[curve.len() - 1].0;
    let Some(shortest) = curves.iter().min_by(|a, b| end(a).total_cmp(&end(b))) else { return Vec::new() };
    let mut means = Vec::new();
    let mut spans = Vec::new();
    for &(steps, _) in shortest.iter() {
        let values = sorted(curves.iter().map(|curve| value_at(curve, steps)));
        let left_out = values.len() / 10;
        means.push((steps, values.iter().sum::<f64>() / values.len() as f64));
        spans.push((steps, [values[left_out], values[values.len() - 1 - left_out]]));
    }
    vec![Series::band(&spans), Series::new(label, Style::Line, means)]
}

/// Runs that count episodes are validated at different steps, so a curve is read between its points.
fn value_at(curve: &Curve, steps: f64) -> f64 {
    let next = curve.partition_point(|point| point.0 < steps).min(curve.len() - 1);
    let (to_steps, to) = curve[next];
    let (from_steps, from) = curve[next.saturating_sub(1)];
    if to_steps <= steps || next == 0 {
        to
    } else {
        from + (to - from) * (steps - from_steps) / (to_steps - from_steps)
    }
}

pub(super) fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_are_averaged_at_the_same_steps() {
        let series = over_seeds("a", &[vec![(10.0, 0.0), (30.0, 8.0)], vec![(10.0, 2.0), (20.0, 6.0)], Vec::new()]);
        assert_eq!(series[0].points, [(10.0, 0.0), (20.0, 4.0), (20.0, 6.0), (10.0, 2.0)]);
        assert_eq!(series[1].points, [(10.0, 1.0), (20.0, 5.0)]);
    }

    #[test]
    fn neither_the_start_nor_one_dip_flattens_the_end() {
        let value = |step: i32| if step < 5 || step == 30 { -5000.0 } else { 100.0 + f64::from(step) };
        let line = Series::new("a", Style::Line, (1..=40).map(|step| (step.into(), value(step))));
        let Some((_, Scale::Between(low, high))) = second_half(&[line]) else { panic!("it has no second half") };
        assert!((100.0..120.0).contains(&low) && (140.0..145.0).contains(&high), "{low} to {high}");
    }
}
