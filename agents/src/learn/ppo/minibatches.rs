//! Cuts a batch into shuffled minibatches.
//!
//! What is shuffled is a *strip*: a few neighbouring environments, over one step or over one of a GRU's sequences.
//! Environments are independent, so that is as random as single steps are, and a strip is copied a vector at a time.

use std::ops::Range;

use auv_control::nn::Sequences;
use auv_control::nn::kernel::PAD;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::batch::Batch;
use super::config::PpoConfig;

/// A minibatch passes through a network in chunks of about this many columns, whose activations stay in the cache.
const CHUNK_COLUMNS: usize = 256;
/// A GRU's products need this many sequences side by side to run at full speed.
const CHUNK_SEQUENCES: usize = 2 * PAD;
/// Strips are made narrower until a minibatch has this many, so that each epoch mixes them anew.
const LEAST_STRIPS: usize = 4;

pub struct Minibatches {
    strip_envs: usize,
    strip_steps: usize,
    strips_in_an_epoch: usize,
    in_an_epoch: usize,
    epochs: usize,
    /// It decides the order.
    pub seed: u64,
    /// The strips of each epoch in turn.
    order: Vec<usize>,
}

impl Minibatches {
    pub fn new(config: &PpoConfig, num_envs: usize) -> Self {
        let strip_steps = config.steps_in_a_row();
        let widest = (config.minibatch_size / strip_steps / LEAST_STRIPS).clamp(1, PAD);
        let strip_envs = (1..=widest).rfind(|&width| num_envs.is_multiple_of(width)).unwrap_or(1);
        let steps = num_envs * config.rollout_steps;
        let strips_in_an_epoch = steps / (strip_envs * strip_steps);
        let in_an_epoch = steps.div_ceil(config.minibatch_size).min(strips_in_an_epoch);
        Self {
            strip_envs,
            strip_steps,
            strips_in_an_epoch,
            in_an_epoch,
            epochs: config.epochs,
            seed: 0,
            order: Vec::new(),
        }
    }

    /// Over all epochs.
    pub fn count(&self) -> usize {
        self.epochs * self.in_an_epoch
    }

    pub fn shuffle(&mut self, seed: u64) {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        self.seed = seed;
        self.order = (0..self.epochs).flat_map(|_| 0..self.strips_in_an_epoch).collect();
        self.order.chunks_mut(self.strips_in_an_epoch).for_each(|epoch| epoch.shuffle(&mut rng));
    }

    pub fn get<'a>(&'a self, batch: &'a Batch, index: usize) -> Samples<'a> {
        let [start, end] = [index, index + 1].map(|index| index * self.strips_in_an_epoch / self.in_an_epoch);
        Samples { batch, minibatches: self, strips: &self.order[start..end] }
    }
}

/// Some strips of a batch. Their columns hold the first step of each, then the second, and so on.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub batch: &'a Batch,
    minibatches: &'a Minibatches,
    strips: &'a [usize],
}

impl<'a> Samples<'a> {
    pub fn columns(&self) -> usize {
        self.strips.len() * self.minibatches.strip_envs * self.minibatches.strip_steps
    }

    pub fn chunks(self, has_memory: bool) -> impl Iterator<Item = Samples<'a>> {
        let Minibatches { strip_envs, strip_steps, .. } = self.minibatches;
        let least_sequences = if has_memory { CHUNK_SEQUENCES } else { 1 };
        let sequences = (CHUNK_COLUMNS / strip_steps).max(least_sequences);
        self.strips.chunks(sequences.div_ceil(*strip_envs)).map(move |strips| Samples { strips, ..self })
    }

    /// `[rows, columns]`.
    pub fn rows(&self, rows: &Range<usize>) -> Vec<f32> {
        self.gather(rows, self.minibatches.strip_steps)
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        self.rows(&(row..row + 1))
    }

    /// Each sequence starts from the state that the policy had when it acted.
    pub fn sequences(&self) -> Sequences {
        Sequences { state: self.gather(&self.batch.rows.state, 1), continues: self.row(self.batch.rows.continues) }
    }

    fn gather(&self, rows: &Range<usize>, steps: usize) -> Vec<f32> {
        let Minibatches { strip_envs, strip_steps, .. } = *self.minibatches;
        let batch = self.batch;
        let strips_abreast = batch.num_envs / strip_envs;
        let start_of = |strip: usize, step: usize| {
            (strip / strips_abreast * strip_steps + step) * batch.step_size() + strip % strips_abreast * strip_envs
        };
        let starts = (0..steps).flat_map(|step| self.strips.iter().map(move |&strip| start_of(strip, step)));
        let starts: Vec<usize> = starts.collect();
        let mut gathered = Vec::with_capacity(rows.len() * starts.len() * strip_envs);
        for row in rows.clone() {
            let values = &batch.values[row * batch.num_envs..];
            // A copy whose length is a constant needs no call.
            match strip_envs {
                PAD => starts.iter().for_each(|&start| gathered.extend_from_slice(&values[start..][..PAD])),
                _ => starts.iter().for_each(|&start| gathered.extend_from_slice(&values[start..][..strip_envs])),
            }
        }
        gathered
    }
}
