//! Learning curves.

use auv_draw::{Chart, Scale, Series, Style, panels_svg};
use statrs::statistics::Statistics;

use super::figure::Figure;
use crate::files::run_files::LEARNING_CURVE;

type Curve = Vec<(f64, f64)>;

/// With fewer points on every line, the second half gets no panel.
const LEAST_POINTS_ENLARGED: usize = 3;
const EPISODES_IN_A_STRETCH: usize = 10;
const FEWEST_STRETCHES: usize = 20;
const MOST_STRETCHES: usize = 100;

/// The whole of training, and below it the second half on a scale of its own, since the first returns dwarf the last gains.
/// `backdrop` is only in the whole, behind the series.
pub fn learning_curve(title: &str, y_label: &str, backdrop: &[Series], series: Vec<Series>) -> Figure {
    let enlarged = second_half(&series);
    let panel = |y_label: String, series, y_scale| Chart {
        x_label: "environment steps".into(),
        y_label,
        series,
        y_scale,
        ..Chart::default()
    };
    let mut panels = vec![panel(y_label.into(), [backdrop, &series].concat(), Scale::Fit)];
    panels.extend(enlarged.map(|(series, scale)| panel(format!("{y_label}, enlarged"), series, scale)));
    let caption = "The mean return in each run's own validation. With several seeds, the line is their mean, and the \
                   band holds them all but for the best and the worst tenth, rounded down.";
    Figure::new(LEARNING_CURVE, caption, panels_svg(title, &panels, 1))
}

/// The scale leaves out the deepest dips, which the whole curve shows, but never the end of a line.
fn second_half(series: &[Series]) -> Option<(Vec<Series>, Scale)> {
    // A setting that trained for a shorter time has a half of its own.
    let cut = |series: &Series| {
        let middle = series.points.iter().map(|point| point.0).fold(0.0, f64::max) / 2.0;
        Series::new(&series.label, series.style, series.points.iter().copied().filter(|point| point.0 >= middle))
    };
    let halves: Vec<_> = series.iter().map(cut).collect();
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
pub fn over_seeds(label: &str, curves: &[Curve]) -> [Series; 2] {
    let curves: Vec<_> = curves.iter().filter(|curve| !curve.is_empty()).collect();
    let end = |curve: &Curve| curve[curve.len() - 1].0;
    let shortest = curves.iter().copied().min_by(|a, b| end(a).total_cmp(&end(b)));
    let values_at = |&(steps, _): &(f64, f64)| (steps, curves.iter().map(|curve| value_at(curve, steps)).collect());
    band_and_mean(label, shortest.into_iter().flatten().map(values_at))
}

/// The mean of the training episodes in each stretch of steps, after a band of their spread. Takes each episode's
/// last step, in order, and its return. A moving mean would zigzag, since many environments end theirs at one step.
pub fn over_episodes(label: &str, episodes: &[(f64, f64)]) -> [Series; 2] {
    let stretches = (episodes.len() / EPISODES_IN_A_STRETCH).clamp(FEWEST_STRETCHES, MOST_STRETCHES);
    let length = episodes.last().map_or(1.0, |last| last.0 / stretches as f64);
    let summary = |stretch: &[(f64, f64)]| {
        let (steps, returns): (Vec<_>, Vec<_>) = stretch.iter().copied().unzip();
        (steps.mean(), returns)
    };
    band_and_mean(label, episodes.chunk_by(|a, b| (a.0 / length).ceil() == (b.0 / length).ceil()).map(summary))
}

/// The band leaves out the highest and the lowest tenth of the values at each x.
fn band_and_mean(label: &str, samples: impl Iterator<Item = (f64, Vec<f64>)>) -> [Series; 2] {
    let mut means = Vec::new();
    let mut spans = Vec::new();
    for (x, values) in samples {
        let values = sorted(values.into_iter());
        let left_out = values.len() / 10;
        spans.push((x, [values[left_out], values[values.len() - 1 - left_out]]));
        means.push((x, values.mean()));
    }
    [Series::band(&spans), Series::new(label, Style::Line, means)]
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
    fn episodes_that_end_together_make_one_point() {
        let [_, line] = over_episodes("a", &[(100.0, 1.0), (100.0, 3.0), (200.0, 5.0), (200.0, 9.0)]);
        assert_eq!(line.points, [(100.0, 2.0), (200.0, 7.0)]);
    }

    #[test]
    fn neither_the_start_nor_one_dip_flattens_the_end() {
        let value = |step: i32| if step < 5 || step == 30 { -5000.0 } else { 100.0 + f64::from(step) };
        let line = Series::new("a", Style::Line, (1..=40).map(|step| (step.into(), value(step))));
        let Some((_, Scale::Between(low, high))) = second_half(&[line]) else { panic!("it has no second half") };
        assert!((100.0..120.0).contains(&low) && (140.0..145.0).contains(&high), "{low} to {high}");
    }
}
