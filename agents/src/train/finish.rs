//! The end of a run: its policies are tested, drawn and summarised.

use std::panic::resume_unwind;

use anyhow::Result;

use super::Clock;
use super::checkpoint::{Best, build_name};
use super::rollout::Rollout;
use crate::config::FORMAT_VERSION;
use crate::evaluate::{Detail, Evaluator};
use crate::run::{CHECKPOINT, Run, SUMMARY, StoredPolicy, Summary, learning_curve, trajectory};
use crate::seeds::{Purpose, env_seeds};

pub fn finish(
    run: &Run,
    tester: &Evaluator,
    rollout: &Rollout,
    best: &Best,
    train_s: f64,
    clock: &Clock,
) -> Result<Summary> {
    run.write(&StoredPolicy::Best.file_name(), &best.policy)?;
    run.write(&StoredPolicy::Last.file_name(), &rollout.learner.policy().to_bytes())?;

    // Every run is tested on the episodes that `eval` uses by default, so that runs can be compared.
    let seeds = env_seeds(0, Purpose::Test, run.config.test_episodes);
    let test = |which| tester.means(&mut run.policy(which)?, &seeds);
    let draw = || -> Result<()> {
        let mut episodes = tester.episodes(&mut run.policy(StoredPolicy::Best)?, &seeds[..1], Detail::Flight)?;
        run.write("trajectory.png", &auv_draw::png(&trajectory(run, episodes.remove(0).flight))?)?;
        run.write("learning-curve.png", &auv_draw::png(&learning_curve(run)?)?)
    };
    let [eval, eval_last] = std::thread::scope(|scope| {
        let tests = [StoredPolicy::Best, StoredPolicy::Last].map(|which| scope.spawn(move || test(which)));
        draw().map(|()| tests.map(|test| test.join().unwrap_or_else(|panic| resume_unwind(panic))))
    })?;

    let summary = Summary {
        format: FORMAT_VERSION,
        env_id: run.config.env_id.clone(),
        seed: run.config.seed,
        env_steps: rollout.counts.env_steps,
        updates: rollout.learner.updates(),
        episodes: rollout.counts.episodes,
        wall_s: clock.seconds(),
        train_s,
        best_env_steps: best.env_steps,
        eval: eval?,
        eval_last: eval_last?,
        env_config: tester.spec().resolved_config(),
        build: build_name(),
    };
    run.write(SUMMARY, (serde_json::to_string_pretty(&summary)? + "\n").as_bytes())?;
    // Nothing reads it again, and it is by far the largest file.
    _ = std::fs::remove_file(run.path(CHECKPOINT));
    Ok(summary)
}
