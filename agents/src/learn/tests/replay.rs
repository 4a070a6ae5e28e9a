//! The structures behind surprise and proportional replay.

use super::*;
use crate::learn::replay::{Strata, SumTree};

#[test]
fn strata_are_always_the_equal_parts_of_the_sorted_memory() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    for count in [1, 2, 4, 7] {
        let mut strata = Strata::new(count);
        let mut errors = Vec::<u8>::new();
        for _ in 0..1500 {
            let slot = rng.random_range(0..50).min(errors.len());
            let error = rng.random_range(0..20);
            errors.resize(errors.len().max(slot + 1), 0);
            errors[slot] = error;
            strata.set(slot, error.into());

            let mut sorted: Vec<usize> = (0..errors.len()).collect();
            sorted.sort_by_key(|&slot| errors[slot]);
            for index in 0..count.min(errors.len()) {
                let part: Vec<usize> = sorted.drain(..sorted.len().div_ceil(count - index)).collect();
                assert!((0..8).all(|turn| part.contains(&strata.draw(index + turn * count, &mut rng))));
            }
        }
        let mut hits = [0; 50];
        (0..70_000).for_each(|index| hits[strata.draw(index, &mut rng)] += 1);
        assert!(hits.iter().all(|hits| (1100..1650).contains(hits)), "each slot is about as likely: {hits:?}");
    }
}

#[test]
fn the_sum_tree_neither_drifts_nor_finds_an_empty_slot() {
    let mut tree = SumTree::new(1000);
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    for _ in 0..100_000 {
        tree.set(rng.random_range(0..37), 10f64.powf(rng.random_range(-12.0..12.0)));
        assert!(tree.find([0.0, tree.total() * 1.000_001].into_iter()).all(|slot| slot < 37));
    }
    (0..37).for_each(|slot| tree.set(slot, slot as f64));
    assert_eq!(tree.total(), 666.0);
    let mut hits = [0; 37];
    tree.find((0..666).map(f64::from)).for_each(|slot| hits[slot] += 1);
    assert!(hits.into_iter().eq(0..37));
}

#[test]
fn a_full_memory_stops_growing() {
    for algorithm in variants() {
        let mut learner = learner(&algorithm, 1);
        // Episodes end in a pattern of 77 rounds.
        let [early, late] = [0..77, 77..308].map(|rounds| {
            drive(learner.as_mut(), &algorithm, rounds);
            learner.save().to_bytes().len()
        });
        assert_eq!(early, late);
    }
}
