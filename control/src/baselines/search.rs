//! The matrix-adaptation evolution strategy, a form of CMA-ES that needs no decomposition, in the unit cube.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

const FIRST_SPREAD: f64 = 0.25;

pub struct Search {
    rng: Pcg64Mcg,
    mean: Vec<f64>,
    spread: f64,
    /// Turns a standard normal draw into a step.
    shape: Vec<Vec<f64>>,
    /// A fading sum of the winning draws. It is long while they agree.
    path: Vec<f64>,
    draws: Vec<Vec<f64>>,
}

impl Search {
    pub fn new(dimensions: usize, seed: u64) -> Self {
        let axis = |row: usize| (0..dimensions).map(|column| f64::from(row == column)).collect();
        Self {
            rng: Pcg64Mcg::seed_from_u64(seed),
            mean: vec![0.5; dimensions],
            spread: FIRST_SPREAD,
            shape: (0..dimensions).map(axis).collect(),
            path: vec![0.0; dimensions],
            draws: Vec::new(),
        }
    }

    pub fn centre(&self) -> Vec<f64> {
        self.mean.iter().copied().map(fold_into_cube).collect()
    }

    pub fn ask(&mut self, count: usize) -> Vec<Vec<f64>> {
        let mut draw = |_| self.mean.iter().map(|_| self.rng.sample(StandardNormal)).collect();
        self.draws = (0..count).map(&mut draw).collect();
        self.draws.iter().map(|draw| self.stepped(draw).into_iter().map(fold_into_cube).collect()).collect()
    }

    /// Takes a score for each point of the latest `ask`. Higher is better.
    pub fn tell(&mut self, scores: &[f64]) {
        let mut ranking: Vec<_> = (0..scores.len()).collect();
        ranking.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let parents = scores.len() / 2;
        let merit = |rank: usize| ((parents as f64 + 0.5) / (rank as f64 + 1.0)).ln();
        let total: f64 = (0..parents).map(merit).sum();
        let winners: Vec<_> = (0..parents).map(|rank| (merit(rank) / total, &self.draws[ranking[rank]])).collect();
        let average = |of: &dyn Fn(&[f64]) -> f64| winners.iter().map(|(weight, draw)| weight * of(draw)).sum::<f64>();

        let size = self.mean.len();
        let n = self.mean.len() as f64;
        let effective = 1.0 / winners.iter().map(|(weight, _)| weight * weight).sum::<f64>();
        let path_rate = (effective + 2.0) / (effective + n + 5.0);
        let rank_one_rate = 2.0 / ((n + 1.3).powi(2) + effective);
        let rank_many_rate = 2.0 * (effective + 1.0 / effective - 2.0) / ((n + 2.0).powi(2) + effective);
        let rank_many_rate = rank_many_rate.min(1.0 - rank_one_rate);

        let winning_draw: Vec<_> = (0..size).map(|i| average(&|draw| draw[i])).collect();
        self.mean = self.stepped(&winning_draw);
        for (path, draw) in self.path.iter_mut().zip(winning_draw) {
            *path = (1.0 - path_rate) * *path + (effective * path_rate * (2.0 - path_rate)).sqrt() * draw;
        }
        let stretch = |i: usize, j: usize| {
            let kept = f64::from(i == j) * (2.0 - rank_one_rate - rank_many_rate);
            let seen =
                rank_one_rate * self.path[i] * self.path[j] + rank_many_rate * average(&|draw| draw[i] * draw[j]);
            (kept + seen) / 2.0
        };
        let stretch: Vec<Vec<_>> = (0..size).map(|i| (0..size).map(|j| stretch(i, j)).collect()).collect();
        for row in &mut self.shape {
            *row = stretch.iter().map(|column| dot(row, column)).collect();
        }
        let growth = (path_rate / 2.0 * (dot(&self.path, &self.path) / n - 1.0)).min(0.5).exp();
        self.spread = (self.spread * growth).min(2.0 * FIRST_SPREAD);
    }

    fn stepped(&self, draw: &[f64]) -> Vec<f64> {
        self.mean.iter().zip(&self.shape).map(|(mean, row)| mean + self.spread * dot(row, draw)).collect()
    }
}

/// Mirrors at the walls, which leaves no flat ground outside for the search to get lost on.
fn fold_into_cube(coordinate: f64) -> f64 {
    1.0 - (coordinate.rem_euclid(2.0) - 1.0).abs()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_narrow_slanted_valley_to_a_wall() {
        let score = |x: &Vec<f64>| -(1e4 * (x[0] - 2.0 * x[1]).powi(2) + (x[1] - 0.1).powi(2) + (1.0 - x[2]));
        for seed in 0..5 {
            let mut search = Search::new(3, seed);
            for _ in 0..150 {
                let scores: Vec<_> = search.ask(16).iter().map(score).collect();
                search.tell(&scores);
            }
            let found = search.centre();
            assert!(found.iter().zip([0.2, 0.1, 1.0]).all(|(found, best)| (found - best).abs() < 1e-3), "{found:?}");
        }
    }
}
