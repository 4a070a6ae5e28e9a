//! Finds a design's gains by flying many candidates side by side, on episodes that no test uses.

use anyhow::{Result, ensure};
use auv_client::Config;

use super::design::Design;
use super::search::Search;
use crate::evaluate::{Detail, Evaluator, Metrics, Score, means};
use crate::seeds::{Purpose, env_seeds};

/// The final round has this many times the episodes of a generation.
const FINAL_ROUND: usize = 16;
/// The centres of this many of each search's last generations enter the final round.
const FINAL_CENTRES: usize = 4;

#[derive(Clone, Debug, clap::Args)]
pub struct Effort {
    /// Independent searches, of which the best is kept
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=100))]
    pub searches: u32,
    /// Rounds of each search
    #[arg(long, value_name = "N", default_value_t = 80, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub generations: u32,
    /// Sets of gains in a generation
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(4..=1024))]
    pub candidates: u32,
    /// Episodes that each candidate flies. A task whose episodes are all alike gets one
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..=1024))]
    pub episodes: u32,
    /// Decides every random draw of the search
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

/// Returns the best gains, and their means in the final round. `progress` hears each generation's best score.
pub fn tune(
    design: &Design,
    evaluator: &Evaluator,
    score: &Score,
    effort: &Effort,
    mut progress: impl FnMut(f64),
) -> Result<(Config, Metrics)> {
    ensure!(design.has_gains(), "this baseline has no gains to tune");
    let gains_at = |point: &[f64]| design.gains.iter().zip(point).map(|(gain, &share)| gain.at(share)).collect();
    let fly = |points: &[Vec<f64>], seeds: &[u64]| -> Result<Vec<Metrics>> {
        let candidates: Vec<Vec<f64>> = points.iter().map(|point| gains_at(point)).collect();
        let mut controller = design.side_by_side(&candidates, seeds.len());
        let episodes = evaluator.episodes(&mut controller, &seeds.repeat(points.len()), Detail::Metrics)?;
        Ok(episodes.chunks(seeds.len()).map(|own| means(own.iter().map(|episode| &episode.metrics))).collect())
    };
    let best = |results: &[Metrics]| {
        (0..results.len()).max_by(|&a, &b| score.of(&results[a]).total_cmp(&score.of(&results[b]))).unwrap_or(0)
    };

    let generations = effort.generations as usize;
    let episodes = effort.episodes as usize;
    let seeds = env_seeds(effort.seed, Purpose::Tuning, (FINAL_ROUND + generations) * episodes);
    let (final_seeds, search_seeds) = seeds.split_at(FINAL_ROUND * episodes);
    // Where one controller flies every episode alike, one episode says all.
    let mut mid_range = design.side_by_side(&[gains_at(&vec![0.5; design.gains.len()])], usize::MAX);
    let trial = evaluator.episodes(&mut mid_range, final_seeds, Detail::Metrics)?;
    let are_alike = trial.iter().all(|episode| episode.metrics == trial[0].metrics);
    let needed = |seeds: &[u64]| if are_alike { 1 } else { seeds.len() };

    let mut finalists = Vec::new();
    for search_seed in env_seeds(effort.seed, Purpose::Tuning, effort.searches as usize) {
        let mut search = Search::new(design.gains.len(), search_seed);
        let mut best_score = f64::NEG_INFINITY;
        let mut best_point = search.centre();
        // New episodes in each generation keep the gains from fitting a few of them.
        for (generation, seeds) in search_seeds.chunks(episodes).enumerate() {
            let points = search.ask(effort.candidates as usize);
            let results = fly(&points, &seeds[..needed(seeds)])?;
            let scores: Vec<_> = results.iter().map(|means| score.of(means)).collect();
            let winner = best(&results);
            search.tell(&scores);
            progress(scores[winner]);
            if scores[winner] > best_score {
                best_score = scores[winner];
                best_point = points[winner].clone();
            }
            finalists.extend((generation + FINAL_CENTRES >= generations).then(|| search.centre()));
        }
        finalists.push(best_point);
    }
    let mut results = fly(&finalists, &final_seeds[..needed(final_seeds)])?;
    let winner = best(&results);
    let named = design.gains.iter().zip(&finalists[winner]).map(|(gain, &at)| (gain.name.into(), gain.at(at).into()));
    Ok((named.collect(), results.swap_remove(winner)))
}
