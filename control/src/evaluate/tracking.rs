//! How well an episode held a depth or an altitude, and what that cost the fin.

use std::ops::Range;

use auv_client::v1::EnvironmentSpec;

const WHOLE_EPISODE: [&str; 3] = ["mean_error_m", "rms_error_m", "whole_fin_travel"];
/// These describe the answer to a step, so a task that follows a seabed has none of them.
const STEP_RESPONSE: [&str; 4] = ["settling_s", "overshoot_m", "steady_rms_m", "fin_travel"];

/// The error after a step, and that step's fin command.
pub type Sample = (f64, f64);

pub struct Tracking {
    pub error_column: usize,
    set_points: Option<SetPoints>,
}

struct SetPoints {
    band: f64,
    step_seconds: f64,
    changes: Changes,
}

/// The steps, counted from 0, that are the first under a new set point.
enum Changes {
    At(Vec<usize>),
    Every(usize),
}

impl Tracking {
    pub fn of(spec: &EnvironmentSpec) -> Option<Self> {
        let column = |info: &str| spec.info_keys.iter().position(|key| key.name == info);
        match column("depth_error") {
            Some(error_column) => Some(Self { error_column, set_points: SetPoints::of(spec) }),
            None => Some(Self { error_column: column("altitude_error")?, set_points: None }),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.set_points.iter().flat_map(|_| STEP_RESPONSE).chain(WHOLE_EPISODE)
    }

    /// In the order of [`Self::names`]. An episode that ended early is measured over the steps that it flew.
    pub fn measure(&self, start_error: f64, samples: &[Sample]) -> Vec<f64> {
        let whole = std::iter::once(0..samples.len());
        let response = self.set_points.iter().flat_map(|set_points| set_points.response(start_error, samples));
        let mean_error = mean(samples.iter().map(|(error, _)| error.abs()));
        response.chain([mean_error, rms_error(samples, whole.clone()), fin_travel(samples, whole)]).collect()
    }
}

impl SetPoints {
    fn of(spec: &EnvironmentSpec) -> Option<Self> {
        let (config, step_seconds) = (spec.resolved_config(), spec.step_seconds);
        let number = |key: &str| config.get(key)?.as_f64();
        let schedule = config.get("target_schedule").and_then(|schedule| schedule.as_array());
        let changes = match (schedule, number("target_change_seconds")) {
            (None, Some(period)) if period > 0.0 => Changes::Every((period / step_seconds).round().max(1.0) as usize),
            (schedule, _) => {
                let times = schedule.into_iter().flatten().filter_map(|entry| entry[0].as_f64());
                Changes::At(times.map(|seconds| (seconds / step_seconds - 1e-6).ceil() as usize).collect())
            }
        };
        Some(Self { band: number("band")?, step_seconds, changes })
    }

    /// The stretches of an episode that each have one set point.
    fn legs(&self, steps: usize) -> Vec<Range<usize>> {
        let mut edges = vec![0];
        match &self.changes {
            Changes::At(changes) => edges.extend(changes.iter().take_while(|&&step| step < steps)),
            Changes::Every(period) => edges.extend((0..steps).step_by(*period)),
        }
        edges.push(steps);
        edges.dedup();
        edges.array_windows().map(|&[from, to]| from..to).collect()
    }

    /// In the order of [`STEP_RESPONSE`].
    fn response(&self, start_error: f64, samples: &[Sample]) -> [f64; 4] {
        let legs = self.legs(samples.len());
        let errors = |leg: &Range<usize>| samples[leg.clone()].iter().map(|(error, _)| *error);
        let settling = |leg| errors(leg).rposition(|error| error.abs() > self.band).map_or(0, |last| last + 1) as f64;
        let overshoot = |leg: &Range<usize>| {
            let side = if leg.start == 0 { start_error } else { samples[leg.start].0 }.signum();
            errors(leg).map(|error| -error * side).fold(0.0, f64::max)
        };
        let second_halves = legs.iter().map(|leg| leg.start + leg.len() / 2..leg.end);
        [
            mean(legs.iter().map(settling)) * self.step_seconds,
            mean(legs.iter().map(overshoot)),
            rms_error(samples, second_halves.clone()),
            fin_travel(samples, second_halves),
        ]
    }
}

fn rms_error(samples: &[Sample], stretches: impl Iterator<Item = Range<usize>>) -> f64 {
    mean(stretches.flatten().map(|step| samples[step].0 * samples[step].0)).sqrt()
}

fn fin_travel(samples: &[Sample], stretches: impl Iterator<Item = Range<usize>>) -> f64 {
    mean(stretches.flatten().filter(|&step| step > 0).map(|step| (samples[step].1 - samples[step - 1].1).abs()))
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measure(changes: Changes, start_error: f64, samples: &[Sample]) -> Vec<f64> {
        let set_points = Some(SetPoints { band: 0.1, step_seconds: 0.5, changes });
        Tracking { error_column: 0, set_points }.measure(start_error, samples)
    }

    #[test]
    fn a_dive_is_measured_as_the_docs_define_it() {
        let samples = [(3.0, 1.0), (0.05, 1.0), (-0.4, -1.0), (0.0, -0.5), (0.06, 0.0), (-0.08, 0.2)];
        let expected = [1.5, 0.4, (0.01f64 / 3.0).sqrt(), 1.2 / 3.0, 3.59 / 6.0, (9.1725f64 / 6.0).sqrt(), 3.2 / 5.0];
        for (measured, expected) in measure(Changes::At(Vec::new()), 5.0, &samples).into_iter().zip(expected) {
            assert!((measured - expected).abs() < 1e-12, "{measured} is not {expected}");
        }
    }

    #[test]
    fn a_climb_overshoots_upwards_and_one_that_never_settles_takes_the_whole_episode() {
        assert_eq!(measure(Changes::At(Vec::new()), -2.0, &[(-1.0, 0.0), (0.3, 0.0), (-0.2, 0.0)])[..2], [1.5, 0.3]);
    }

    #[test]
    fn a_new_set_point_is_neither_overshoot_nor_steady_error() {
        let samples = [1.0, 0.0, 0.0, 0.0, -4.0, 0.5, 0.0, 0.0].map(|error| (error, 0.0));
        for changes in [Changes::Every(4), Changes::At(vec![0, 4, 8, 20])] {
            assert_eq!(measure(changes, 1.0, &samples)[..3], [0.75, 0.25, 0.0]);
        }
    }
}
