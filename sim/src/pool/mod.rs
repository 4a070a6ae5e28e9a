//! N environments of one task and config. Autoreset, seeding, validation and time limits live here and nowhere else.

mod check;
mod chunk;
mod output;
mod state;
mod version_1;

use rand::SeedableRng;
use rayon::{ThreadPool, prelude::*};

use self::chunk::Chunk;
pub use self::output::{Observed, Stepped};
pub use self::state::{PoolState, Section};
use crate::lanes::{LANES, Row};
use crate::random::Rng;
use crate::scene::Scene;
use crate::{Environment, Error};

/// Waking other threads pays from this many nanoseconds of work.
const PARALLEL_COST: usize = 200_000;
/// Each thread takes about this much of it at a time.
const SHARE_COST: usize = 25_000;

/// What happens to an environment whose episode has ended, as in Gymnasium.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Autoreset {
    #[default]
    NextStep,
    SameStep,
    Disabled,
}

/// Each slice is either empty or covers the whole pool.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reset<'a> {
    /// Which environments to reset; empty for all.
    pub mask: &'a [bool],
    pub seeds: &'a [u64],
    /// Which seeds count; empty for all.
    pub seed_mask: &'a [bool],
    pub start_states: &'a [f64],
}

#[derive(Debug, Clone)]
struct Episode {
    rng: Rng,
    steps: u64,
    ended: bool,
}

pub struct Pool {
    environment: Environment,
    autoreset: Autoreset,
    /// One block of `Spec::state_size` rows for every eight environments.
    blocks: Vec<Row>,
    episodes: Vec<Episode>,
    /// False before the first reset, and after a failure.
    started: bool,
}

impl Pool {
    /// `entropy` starts the random streams of environments that are never given a seed.
    ///
    /// # Panics
    /// If `num_envs` is zero.
    pub fn new(environment: Environment, num_envs: usize, autoreset: Autoreset, entropy: u64) -> Self {
        assert!(num_envs > 0, "a pool needs an environment");
        let mut source = Rng::seed_from_u64(entropy);
        let episodes = (0..num_envs).map(|_| Episode { rng: Rng::from_rng(&mut source), steps: 0, ended: false });
        Self {
            blocks: vec![Row::default(); num_envs.div_ceil(LANES) * environment.spec().state_size],
            episodes: episodes.collect(),
            environment,
            autoreset,
            started: false,
        }
    }

    /// The memory that a pool's state would take.
    pub fn state_bytes(environment: &Environment, num_envs: usize) -> usize {
        num_envs.div_ceil(LANES) * environment.spec().state_size * size_of::<Row>() + num_envs * size_of::<Episode>()
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn num_envs(&self) -> usize {
        self.episodes.len()
    }

    /// `threads` is called only if the pool is large enough to gain from them. Results do not depend on it.
    pub fn reset<'t>(
        &mut self,
        request: Reset,
        threads: impl FnOnce() -> Option<&'t ThreadPool>,
    ) -> Result<Observed, Error> {
        self.check_reset(&request)?;
        let stepped = self.in_chunks(self.environment.spec().reset_cost, threads, |chunk| chunk.reset(&request))?;
        Ok(stepped.observed)
    }

    /// `threads` is as for [`Pool::reset`].
    pub fn step<'t>(
        &mut self,
        actions: &[f64],
        threads: impl FnOnce() -> Option<&'t ThreadPool>,
    ) -> Result<Stepped, Error> {
        self.check_step(actions)?;
        let autoreset = self.autoreset;
        self.in_chunks(self.environment.spec().step_cost, threads, |chunk| chunk.step(actions, autoreset))
    }

    pub fn scene(&self, env: usize) -> Result<Scene, Error> {
        if env >= self.num_envs() {
            return Err(Error::Invalid(format!("env: {env} is not in a pool of {}", self.num_envs())));
        }
        self.check_started("read its state")?;
        let step = self.episodes[env].steps;
        let scene = self.environment.simulator.scene(self.block_of(env), env % LANES);
        Ok(Scene { step, time: step as f64 * self.environment.spec().step_seconds, ..scene })
    }

    fn block_of(&self, env: usize) -> &[Row] {
        let rows = self.environment.spec().state_size;
        &self.blocks[env / LANES * rows..][..rows]
    }

    /// Does `work`, which takes about `cost` nanoseconds for each environment, over the whole pool.
    fn in_chunks<'t>(
        &mut self,
        cost: usize,
        threads: impl FnOnce() -> Option<&'t ThreadPool>,
        work: impl Fn(Chunk) -> Result<Stepped, Error> + Sync,
    ) -> Result<Stepped, Error> {
        let environment = &self.environment;
        let num_envs = self.episodes.len();
        let worth_sharing = num_envs > LANES && num_envs * cost >= PARALLEL_COST;
        let result = match worth_sharing.then(threads).flatten() {
            None => work(Chunk::new(environment, 0, &mut self.blocks, &mut self.episodes)),
            Some(threads) => {
                let blocks = SHARE_COST.div_ceil(cost * LANES);
                let shares = self.blocks.par_chunks_mut(blocks * environment.spec().state_size);
                let shares = shares.zip(self.episodes.par_chunks_mut(blocks * LANES)).enumerate();
                let run =
                    |(share, (rows, episodes))| work(Chunk::new(environment, share * blocks * LANES, rows, episodes));
                let parts: Vec<_> = threads.install(|| shares.map(run).collect());
                let mut whole = Stepped::with_capacity(environment.spec(), num_envs);
                parts.into_iter().try_for_each(|part| part.map(|part| whole.append(part))).map(|()| whole)
            }
        };
        self.started = result.is_ok();
        result
    }
}
