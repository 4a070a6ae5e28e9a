//! The end of a run: its policies are tested, drawn and summarised.

use std::panic::resume_unwind;

use anyhow::Result;
use auv_control::evaluate::{Detail, Evaluator};
use auv_control::files::run_files::{CHECKPOINT, SUMMARY};
use auv_control::run_folder::{FORMAT_VERSION, StoredPolicy};
use auv_control::seeds::{Purpose, env_seeds};

use super::WallTime;
use super::checkpoint::{Best, build_name};
use super::rollout::Rollout;
use crate::run::{Run, Summary, learning_curve, trajectory};

pub fn finish(
    run: &Run,
    tester: &Evaluator,
    wide_tester: Option<&Evaluator>,
    rollout: &Rollout,
    best: &Best,
    train_s: f64,
    clock: &WallTime,
) -> Result<Summary> {
    run.write(&StoredPolicy::Best.file_name(), &best.policy)?;
    run.write(&StoredPolicy::Last.file_name(), &rollout.learner.policy().to_bytes())?;

    // Every run is tested on the episodes that `eval` uses by default, so that runs can be compared.
    let seeds = env_seeds(0, Purpose::Test, run.config.test_episodes);
    let test = |which| tester.means(&mut run.folder.policy(which)?, &seeds);
    let draw = || -> Result<()> {
        let mut episodes = tester.episodes(&mut run.folder.policy(StoredPolicy::Best)?, &seeds[..1], Detail::Flight)?;
        run.write("trajectory.png", &auv_draw::png(&trajectory(run, episodes.remove(0).flight))?)?;
        run.write("learning-curve.png", &auv_draw::png(&learning_curve(run)?)?)
    };
    let [eval, eval_last] = std::thread::scope(|scope| {
        let tests = [StoredPolicy::Best, StoredPolicy::Last].map(|which| scope.spawn(move || test(which)));
        draw().map(|()| tests.map(|test| test.join().unwrap_or_else(|panic| resume_unwind(panic))))
    })?;

    let wide_test = wide_tester.zip(run.config.wide_test.as_ref()).map(|(tester, test)| {
        tester.means(&mut run.folder.policy(StoredPolicy::Best)?, &env_seeds(0, Purpose::Test, test.episodes))
    });
    let eval_wide = wide_test.transpose()?;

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
        eval_wide,
        env_config: tester.spec().resolved_config(),
        build: build_name(),
    };
    run.write(SUMMARY, (serde_json::to_string_pretty(&summary)? + "\n").as_bytes())?;
    // Nothing reads it again, and it is by far the largest file.
    _ = std::fs::remove_file(run.folder.file(CHECKPOINT));
    Ok(summary)
}
