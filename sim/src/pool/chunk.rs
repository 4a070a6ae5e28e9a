//! One thread's work on consecutive blocks of a pool.

use rand::SeedableRng;

use super::output::push_lanes;
use super::{Autoreset, Episode, Observed, Reset, Stepped};
use crate::lanes::{LANES, Row};
use crate::random::Rng;
use crate::simulator::Simulator;
use crate::{ActionSpace, Environment, Error};

/// The blocks that one thread takes at a time.
pub struct Chunk<'a> {
    environment: &'a Environment,
    first_env: usize,
    rows: &'a mut [Row],
    episodes: &'a mut [Episode],
}

/// Up to eight environments. Spare lanes shadow lane 0, so that they hold a sound state and add no work.
struct Block<'a> {
    simulator: &'a dyn Simulator,
    first_env: usize,
    rows: &'a mut [Row],
    episodes: &'a mut [Episode],
}

impl<'a> Chunk<'a> {
    pub fn new(
        environment: &'a Environment,
        first_env: usize,
        rows: &'a mut [Row],
        episodes: &'a mut [Episode],
    ) -> Self {
        Self { environment, first_env, rows, episodes }
    }

    /// Calls `work` on each block, with room for its actions and its sensors' rows, then observes the block.
    fn each_block(
        self,
        mut work: impl FnMut(&mut Block, &mut [Row], &mut [Row], &mut Stepped) -> Result<(), Error>,
    ) -> Result<Stepped, Error> {
        let simulator = &*self.environment.simulator;
        let spec = self.environment.spec();
        let mut out = Stepped::with_capacity(spec, self.episodes.len());
        let mut scratch = vec![Row::default(); spec.actions.size() + spec.observations.len() + spec.infos.len()];
        let (actions, sensed) = scratch.split_at_mut(spec.actions.size());
        let blocks = self.rows.chunks_mut(spec.state_size).zip(self.episodes.chunks_mut(LANES));
        for (index, (rows, episodes)) in blocks.enumerate() {
            let mut block = Block { simulator, first_env: self.first_env + index * LANES, rows, episodes };
            work(&mut block, actions, sensed, &mut out)?;
            let (observations, infos) = block.observe(sensed)?;
            out.observed.push(observations, infos, 0..block.episodes.len());
        }
        Ok(out)
    }

    pub fn reset(self, request: &Reset) -> Result<Stepped, Error> {
        self.each_block(|block, _, _, _| {
            let covered = (0..block.episodes.len()).filter(|lane| request.covers(block.first_env + lane));
            block.reset(covered.fold(0, |lanes, lane| lanes | 1 << lane), request)
        })
    }

    /// Completes and observes blocks whose stored rows came from a snapshot.
    pub fn restore(self) -> Result<Stepped, Error> {
        self.each_block(|block, _, _, _| {
            (0..block.episodes.len()).for_each(|lane| block.simulator.restore(block.rows, lane));
            block.refresh();
            Ok(())
        })
    }

    pub fn step(self, actions: &[f64], autoreset: Autoreset) -> Result<Stepped, Error> {
        let limit = self.environment.max_episode_steps.unwrap_or(u64::MAX);
        self.each_block(|block, action_rows, sensed, out| {
            block.gather(actions, action_rows);
            let outcome = block.simulator.step(block.rows, action_rows);
            // These three have a bit for each lane.
            let failed = outcome.diverged | outcome.unrewarded;
            let mut to_reset = 0;
            let mut ended = 0;
            let mut rewards = [0.0; LANES];
            let mut terminated = [false; LANES];
            let mut truncated = [false; LANES];
            for (lane, episode) in block.episodes.iter_mut().enumerate() {
                // It moved with its block, but the reset below discards that.
                if episode.ended {
                    to_reset |= 1 << lane;
                    continue;
                }
                if failed >> lane & 1 == 1 {
                    let has_diverged = outcome.diverged >> lane & 1 == 1;
                    let cause =
                        if has_diverged { "diverged".into() } else { block.simulator.explain_reward(block.rows, lane) };
                    return Err(Error::Failed { env: block.first_env + lane, cause });
                }
                episode.steps += 1;
                rewards[lane] = outcome.reward.0[lane];
                terminated[lane] = outcome.terminated >> lane & 1 == 1;
                truncated[lane] = episode.steps >= limit;
                episode.ended = terminated[lane] || truncated[lane];
                ended |= u8::from(episode.ended) << lane;
            }
            let used = 0..block.episodes.len();
            push_lanes(&mut out.rewards, &rewards, used.clone());
            push_lanes(&mut out.terminated, &terminated, used.clone());
            push_lanes(&mut out.truncated, &truncated, used);
            if autoreset == Autoreset::SameStep && ended != 0 {
                block.keep_last(ended, sensed, &mut out.last_observed)?;
                to_reset = ended;
            }
            block.reset(to_reset, &Reset::default())
        })
    }
}

fn lanes_in(bits: u8) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| bits >> lane & 1 == 1)
}

impl Block<'_> {
    /// Turns this block's part of the pool's actions into rows, within their bounds.
    fn gather(&self, actions: &[f64], rows: &mut [Row]) {
        let size = rows.len();
        let own = &actions[self.first_env * size..][..self.episodes.len() * size];
        for (component, row) in rows.iter_mut().enumerate() {
            row.0 = std::array::from_fn(|lane| *own.get(lane * size + component).unwrap_or(&own[component]));
        }
        if let ActionSpace::Box(components) = &self.simulator.spec().actions {
            for (row, component) in rows.iter_mut().zip(components) {
                for action in &mut row.0 {
                    *action = action.max(component.low).min(component.high);
                }
            }
        }
    }

    /// Splits `sensed` into the observations and the infos, and fills both.
    fn observe<'s>(&self, sensed: &'s mut [Row]) -> Result<(&'s [Row], &'s [Row]), Error> {
        let (observations, infos) = sensed.split_at_mut(self.simulator.spec().observations.len());
        let first_with_nan = self.simulator.observe(self.rows, observations, infos).trailing_zeros() as usize;
        if first_with_nan < self.episodes.len() {
            return Err(Error::Failed { env: self.first_env + first_with_nan, cause: "diverged to NaN".into() });
        }
        Ok((observations, infos))
    }

    /// Adds what these lanes observe to `last`, before a reset replaces it.
    fn keep_last(&self, lanes: u8, sensed: &mut [Row], last: &mut Observed) -> Result<(), Error> {
        let (observations, infos) = self.observe(sensed)?;
        lanes_in(lanes).for_each(|lane| last.push(observations, infos, lane..lane + 1));
        Ok(())
    }

    fn reset(&mut self, lanes: u8, request: &Reset) -> Result<(), Error> {
        if lanes == 0 {
            return Ok(());
        }
        for lane in lanes_in(lanes) {
            let env = self.first_env + lane;
            let episode = &mut self.episodes[lane];
            if let Some(seed) = request.seed(env) {
                episode.rng = Rng::seed_from_u64(seed);
            }
            episode.steps = 0;
            episode.ended = false;
            let start = request.start(env, self.simulator.spec().start.len());
            self.simulator
                .reset(self.rows, lane, &mut episode.rng, start)
                .map_err(|cause| Error::Failed { env, cause: cause.into() })?;
        }
        self.refresh();
        Ok(())
    }

    fn refresh(&mut self) {
        if self.episodes.len() < LANES {
            for Row(row) in self.rows.iter_mut() {
                let shadowed = row[0];
                row[self.episodes.len()..].fill(shadowed);
            }
        }
        self.simulator.refresh(self.rows);
    }
}
