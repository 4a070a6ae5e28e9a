//! The depth paper's claims, and our test of each.

use auv_control::evaluate::Episode;
use auv_control::report::{Claim, Finding, Outcome};
use auv_control::table::number;

use super::results::Depth;
use crate::reproduce::study::{POLICIES, estimate};

const BLOCKS: usize = 20;
/// A tenth of what an episode inside the band would return.
const TOLERANCE: f64 = 500.0;

pub fn test(depth: &Depth) -> Vec<Claim> {
    let of_policies = |test: &dyn Fn(&Episode) -> Outcome| {
        let finding =
            |(policy, &(_, name))| Finding::new(name, depth.seeds.iter().map(|seed| test(&seed.dives[policy])));
        POLICIES.iter().enumerate().map(finding).collect()
    };
    let more_precise = |baseline: usize, kind: &str| {
        let limit = depth.baselines[baseline].metrics["steady_rms_m"];
        Claim {
            claim: format!("DDPG is more precise than PID ({kind})"),
            test: format!(
                "The RMS depth error over the episode's second half is below the {} m of the baseline {}.",
                number(limit),
                super::results::BASELINES[baseline]
            ),
            findings: of_policies(&|dive| {
                let error = dive.metrics["steady_rms_m"];
                Outcome { holds: error < limit, measured: format!("{} m", number(error)) }
            }),
        }
    };
    let returns = depth.seeds.iter().map(|seed| seed.training.iter().map(|row| row.total_reward).collect::<Vec<_>>());
    vec![
        Claim {
            claim: "The mean reward has converged after 1,000 of 2,000 episodes".into(),
            test: format!(
                "Cut training into {BLOCKS} equal blocks. In the second half, each block's mean return is within \
                 {TOLERANCE} of that half's mean, which is more than {TOLERANCE} above the first block's. Shown: that \
                 mean ± the furthest block."
            ),
            findings: vec![Finding::new("training", returns.map(|returns| converges(&returns)))],
        },
        Claim {
            claim: "The vehicle reaches the target depth and holds it".into(),
            test: "It stays within the band (0.1 m) for the whole second half of the episode.".into(),
            findings: of_policies(&|dive| holds_depth(dive, depth.step_seconds)),
        },
        more_precise(0, "one loop on depth"),
        more_precise(1, "depth over pitch"),
    ]
}

fn converges(returns: &[f64]) -> Outcome {
    let block = |index: usize| &returns[index * returns.len() / BLOCKS..(index + 1) * returns.len() / BLOCKS];
    if returns.len() < BLOCKS {
        return Outcome { holds: false, measured: "too short".into() };
    }
    let means: Vec<_> = (0..BLOCKS).map(|index| estimate(block(index).iter().copied()).mean).collect();
    let late = &means[BLOCKS / 2..];
    let level = estimate(late.iter().copied()).mean;
    let stray = late.iter().map(|mean| (mean - level).abs()).fold(0.0, f64::max);
    Outcome { holds: stray <= TOLERANCE && level > means[0] + TOLERANCE, measured: format!("{level:.0} ± {stray:.0}") }
}

fn holds_depth(dive: &Episode, step_seconds: f64) -> Outcome {
    let settling = dive.metrics["settling_s"];
    let duration = dive.metrics["steps"] * step_seconds;
    let measured = if settling < duration { format!("from {settling:.1} s") } else { "never".into() };
    Outcome { holds: settling <= duration / 2.0, measured }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_converges_if_it_rises_and_then_stays_level() {
        let holds = |curve: fn(f64) -> f64| converges(&Vec::from_iter((0..2000).map(f64::from).map(curve))).holds;
        assert!(holds(|episode| 4.0 * episode.min(900.0) + 2000.0 * episode.sin()));
        assert!(!holds(|episode| 2.0 * episode), "still rising");
        assert!(!holds(|_| -9000.0), "never learnt");
        assert!(!holds(|episode| if (200.0..1900.0).contains(&episode) { 3800.0 } else { 0.0 }), "collapsed");
    }

    #[test]
    fn depth_is_held_only_from_the_first_half_on() {
        let outcome = |settling| {
            let metrics = [("settling_s".into(), settling), ("steps".into(), 1000.0)].into();
            let Outcome { holds, measured } = holds_depth(&Episode { metrics, ..Episode::default() }, 0.1);
            format!("{holds}, {measured}")
        };
        assert_eq!([10.4, 85.0, 100.0].map(outcome), ["true, from 10.4 s", "false, from 85.0 s", "false, never"]);
    }
}
