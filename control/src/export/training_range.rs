//! What a policy's sensors read where it was trained. Their bounds lie far outside that, and would mislead.

use std::ops::Range;

use anyhow::{Context, Result};
use auv_client::{Client, Pool};

use crate::controller::Controller;
use crate::evaluate::Evaluator;
use crate::policy::{Policy, Source};
use crate::run_folder::RunHeader;
use crate::seeds::{Purpose, env_seeds};

const EPISODES: usize = 256;
/// Training's episodes need have no time limit.
const MOST_STEPS: u64 = 5_000;

/// Each sensor's lowest and highest reading, as the policy flies its run's training environment.
pub fn measure(client: &Client, run: &RunHeader, policy: &Policy) -> Result<Vec<[f32; 2]>> {
    let interface = policy.interface().context("the policy does not name its sensors")?;
    let mut environment = run.training_env();
    let spec = environment.spec(client)?;
    interface.check_fits(&spec)?;
    let steps = spec.max_episode_steps().map_or(MOST_STEPS, |steps| steps.min(MOST_STEPS));
    environment.config.insert("max_episode_steps".into(), steps.into());

    let no_range = [f32::INFINITY, f32::NEG_INFINITY];
    let mut watched =
        Watched { controller: policy.clone().controller(), ranges: vec![no_range; interface.observation.len()] };
    Evaluator::new(client, &environment)?.means(&mut watched, &env_seeds(run.seed, Purpose::Training, EPISODES))?;

    let mut ranges = vec![no_range; interface.sensors.len()];
    for (feature, range) in interface.observation.iter().zip(watched.ranges) {
        if let Source::Reading { sensor, steps_ago: 0 } = feature.source {
            ranges[sensor] = range;
        }
    }
    Ok(ranges)
}

/// A controller, with the range of each component of the observations that it was given.
struct Watched<C> {
    controller: C,
    ranges: Vec<[f32; 2]>,
}

impl<C: Controller> Controller for Watched<C> {
    fn begin(&mut self, pool: &mut Pool, episodes: Range<usize>) -> Result<()> {
        self.controller.begin(pool, episodes)
    }

    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()> {
        for observation in observations.chunks_exact(self.ranges.len()) {
            for ([low, high], &value) in self.ranges.iter_mut().zip(observation) {
                *low = low.min(value);
                *high = high.max(value);
            }
        }
        self.controller.act(envs, observations, actions)
    }
}
