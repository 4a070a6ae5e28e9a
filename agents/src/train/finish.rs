//! The end of a run: its policies are tested and drawn.

use std::panic::resume_unwind;

use anyhow::Result;
use auv_control::environment::Environment;
use auv_control::evaluate::{Detail, Evaluator, Metrics};
use auv_control::run_folder::StoredPolicy;
use auv_control::seeds::{Purpose, env_seeds};

use super::training::Training;
use crate::run::{Run, write_pictures};

pub struct FinalTest {
    pub evaluator: Evaluator,
    pub seeds: Vec<u64>,
}

/// The means of a run's final tests.
pub struct TestResults {
    pub best: Metrics,
    pub last: Metrics,
    pub wide: Option<Metrics>,
}

impl FinalTest {
    /// Every run is tested on the episodes that `eval` uses by default, so that runs can be compared.
    pub fn new(training: &Training, environment: &Environment, episodes: usize) -> Result<Self> {
        Ok(Self { evaluator: training.evaluator(environment)?, seeds: env_seeds(0, Purpose::Test, episodes) })
    }

    pub fn check_starts(&self) -> Result<()> {
        self.evaluator.check_starts(&self.seeds)
    }

    fn measure(&self, run: &Run, which: StoredPolicy) -> Result<Metrics> {
        self.evaluator.means(&mut run.folder.policy(which)?.controller(), &self.seeds)
    }

    fn draw(&self, run: &Run) -> Result<()> {
        let mut policy = run.folder.policy(StoredPolicy::Best)?.controller();
        let episode = self.evaluator.episodes(&mut policy, &self.seeds[..1], Detail::Flight)?.remove(0);
        write_pictures(run, self.evaluator.spec(), &episode)
    }
}

/// Tests the policies that the run has stored, and draws its pictures, all side by side.
pub fn test_and_draw(run: &Run, test: &FinalTest, wide_test: Option<&FinalTest>) -> Result<TestResults> {
    std::thread::scope(|scope| {
        let best = scope.spawn(|| test.measure(run, StoredPolicy::Best));
        let last = scope.spawn(|| test.measure(run, StoredPolicy::Last));
        let wide = wide_test.map(|test| scope.spawn(|| test.measure(run, StoredPolicy::Best)));
        test.draw(run)?;
        let join = |thread: std::thread::ScopedJoinHandle<Result<Metrics>>| {
            thread.join().unwrap_or_else(|panic| resume_unwind(panic))
        };
        Ok(TestResults { best: join(best)?, last: join(last)?, wide: wide.map(join).transpose()? })
    })
}
