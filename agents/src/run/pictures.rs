//! The pictures of a run, as SVG.

use anyhow::Result;
use auv_control::evaluate::Flight;
use auv_draw::{Chart, Series, Style};

use super::folder::Run;

pub fn learning_curve(run: &Run) -> Result<String> {
    let episodes: Vec<_> = run.episode_log()?.iter().map(|row| (row.env_steps as f64, row.total_reward)).collect();
    let window = (episodes.len() / 25).clamp(1, 200);
    let validation = run.validation_returns()?;
    let label = format!("training, mean of {window}");
    let series = vec![
        Series { label: String::new(), points: episodes.clone(), style: Style::Faint },
        Series { label, points: moving_mean(&episodes, window), style: Style::Line },
        Series { label: "validation".into(), points: validation, style: Style::Line },
    ];
    let title = format!("Learning on {}, seed {}", run.config.env_id, run.config.seed);
    let x_label = "environment steps".into();
    let y_label = "return of an episode".into();
    Ok(Chart { title, x_label, y_label, series, y_down: false }.svg())
}

pub fn trajectory(run: &Run, flight: Flight) -> String {
    let title = format!("The best policy on a test episode of {}", run.config.env_id);
    auv_draw::paths_svg(&title, &flight.scene, &[(String::new(), flight.trail)])
}

/// Replaces each y by the mean of it and those before it, `window` at most.
pub fn moving_mean(points: &[(f64, f64)], window: usize) -> Vec<(f64, f64)> {
    let mut sum = 0.0;
    let smooth = |(index, &(x, y)): (usize, &(f64, f64))| {
        sum += y - index.checked_sub(window).map_or(0.0, |dropped| points[dropped].1);
        (x, sum / window.min(index + 1) as f64)
    };
    points.iter().enumerate().map(smooth).collect()
}
