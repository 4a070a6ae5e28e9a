//! Turns one user's seed into environment seeds that no other seed or purpose shares.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// The most episodes in one evaluation.
pub const MAX_EPISODES: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Training,
    Validation,
    Test,
    Tuning,
}

/// A run of consecutive numbers from a random 64-bit start. A longer list begins with the shorter one.
pub fn env_seeds(seed: u64, purpose: Purpose, count: usize) -> Vec<u64> {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    rng.advance(purpose as u128);
    let first = rng.next_u64();
    (0..count as u64).map(|index| first.wrapping_add(index)).collect()
}

#[cfg(test)]
mod tests {
    use super::{Purpose::*, *};

    #[test]
    fn no_two_seeds_or_purposes_share_an_environment_seed() {
        let lists = (0..20).flat_map(|seed| [Training, Validation, Test, Tuning].map(|to| env_seeds(seed, to, 2000)));
        assert_eq!(lists.flatten().collect::<std::collections::HashSet<_>>().len(), 20 * 4 * 2000);
    }
}
