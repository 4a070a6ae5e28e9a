//! The depth paper's three figures, and the numbers behind them.

use auv_control::evaluate::Episode;
use auv_control::report::Page;
use auv_draw::{Chart, Scale, Series, Style, TrailPoint};

use super::results::{BASELINES, Depth, Seed};
use crate::reproduce::study::{POLICIES, estimate, metrics_table, moving_mean, seed_label, seeds_svg};

const EPISODES_AVERAGED: usize = 20;
const STEPS_AVERAGED: usize = 50;
/// An error below a micrometre is drawn as one, which keeps the logarithm finite.
const SMALLEST_ERROR_M: f64 = 1e-6;

type Points = Vec<(f64, f64)>;

pub fn add(depth: &Depth, page: &mut Page) {
    let training = |seed: &Seed| {
        let returns: Points = seed.training.iter().map(|row| (row.episode as f64, row.total_reward)).collect();
        moving_mean(&returns, EPISODES_AVERAGED)
    };
    page.heading("Learning (the paper's figure 6)").figure(
        [
            depth.by_seed(&format!("Training, mean of {EPISODES_AVERAGED} episodes"), "training episodes", training),
            depth.by_seed("Validation", "training steps", |seed| seed.validation.clone()),
        ],
        "Training episodes have exploration noise, and validation episodes have none.",
    );

    let dives = POLICIES.iter().enumerate().map(|(policy, (_, name))| {
        seeds_svg(&format!("The {name} of each seed"), depth.seeds.iter().map(|seed| &seed.dives[policy]))
    });
    page.heading("The dive (figure 7)").figure(dives, "The dashed line is the target, inside its green band.");

    let depths = |dive: &Episode| depth.over_time(dive, |point| -point.pose.z);
    let errors = |dive: &Episode| {
        let squares = depth.over_time(dive, |point| (-point.pose.z - point.target_depth.unwrap_or_default()).powi(2));
        let rms = |window: &[(f64, f64)]| {
            let [time, square] = [estimate(window.iter().map(|at| at.0)), estimate(window.iter().map(|at| at.1))];
            (time.mean, square.mean.sqrt().max(SMALLEST_ERROR_M))
        };
        squares[1..].chunks(STEPS_AVERAGED).map(rms).collect()
    };
    page.heading("DDPG against PID (figure 8)").figure(
        [
            Chart { y_down: true, ..depth.against_baselines("Depth", "depth (m)", depths) }.svg(),
            Chart {
                y_scale: Scale::Logarithmic,
                ..depth.against_baselines("Precision", "RMS depth error (m)", errors)
            }
            .svg(),
        ],
        &format!("DDPG has a line for each seed. An RMS spans {STEPS_AVERAGED} steps. A micrometre is the floor."),
    );

    let baselines = BASELINES.iter().zip(&depth.baselines).map(|(&name, dive)| (name.to_owned(), &dive.metrics));
    let policies = POLICIES.iter().enumerate().flat_map(|(policy, (_, name))| {
        let seeds = depth.seeds.iter().enumerate();
        seeds.map(move |(index, seed)| (format!("{name}, {}", seed_label(index)), &seed.dives[policy].metrics))
    });
    let columns = ["return", "settling_s", "overshoot_m", "steady_rms_m", "fin_travel"];
    page.table(&metrics_table(&columns, baselines.chain(policies))).paragraph(
        "A dive that never settles counts as the whole episode. Fin travel is the command's mean change over the \
         second half, where 2 is from stop to stop at every step.",
    );
}

impl Depth {
    fn by_seed(&self, title: &str, x_label: &str, points: impl Fn(&Seed) -> Points) -> String {
        let line = |(index, seed)| Series { label: seed_label(index), points: points(seed), style: Style::Line };
        let series = self.seeds.iter().enumerate().map(line).collect();
        let y_label = "return of an episode".into();
        Chart { title: title.into(), x_label: x_label.into(), y_label, series, ..Chart::default() }.svg()
    }

    fn against_baselines(&self, title: &str, y_label: &str, points: impl Fn(&Episode) -> Points) -> Chart {
        let line = |label: &str, dive, style| Series { label: label.into(), points: points(dive), style };
        let mut series = Vec::new();
        for (policy, (_, name)) in POLICIES.iter().enumerate() {
            series
                .extend(self.seeds.iter().map(|seed| line(&format!("DDPG, {name}"), &seed.dives[policy], Style::Line)));
        }
        series.extend(BASELINES.iter().zip(&self.baselines).map(|(name, dive)| line(name, dive, Style::Dashed)));
        Chart { title: title.into(), x_label: "time (s)".into(), y_label: y_label.into(), series, ..Chart::default() }
    }

    fn over_time(&self, dive: &Episode, value: impl Fn(&TrailPoint) -> f64) -> Points {
        let points = dive.flight.trail.iter().enumerate();
        points.map(|(step, point)| (step as f64 * self.step_seconds, value(point))).collect()
    }
}
