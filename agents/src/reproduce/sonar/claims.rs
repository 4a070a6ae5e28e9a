//! The avoidance thesis's claims, and our test of each.

use std::f64::consts::{PI, TAU};

use auv_control::evaluate::Episode;
use auv_control::report::{Claim, Finding, Outcome};

use super::results::{Course, Seed, Sonar, Tested};
use crate::reproduce::study::POLICIES;

pub fn test(Sonar { single, ten, unseen_maps, .. }: &Sonar) -> Vec<Claim> {
    let claim = |claim: &str, test: &str, findings| Claim { claim: claim.into(), test: test.into(), findings };
    let on_own_map = |tested: &Tested| ends_with(&tested.own_map, reaches_goal);
    let on_other_maps = |tested: &Tested| {
        let solved = tested.other_maps.iter().filter(|path| reaches_goal(path)).count();
        let maps = tested.other_maps.len();
        Outcome { holds: solved == maps, measured: format!("{solved} of {maps}") }
    };
    let misses_goal = |seed: &Seed, stage: usize| ends_with(&seed.stages[stage], |path| !reaches_goal(path));
    vec![
        claim(
            "One obstacle: after 50 episodes the vehicle cannot yet avoid it",
            "The policy of that moment collides.",
            vec![single.at_stage(0, |seed, stage| ends_with(&seed.stages[stage], collides))],
        ),
        claim(
            "One obstacle: after 100 episodes it avoids it",
            "The policy of that moment reaches the goal.",
            vec![single.at_stage(1, |seed, stage| ends_with(&seed.stages[stage], reaches_goal))],
        ),
        claim(
            "One obstacle: the path grows smoother from 100 to 200 episodes",
            "Both policies reach the goal, and the later one turns through fewer degrees in all.",
            vec![single.at_stage(3, |seed, stage| grows_smoother(&seed.stages[1], &seed.stages[stage]))],
        ),
        claim(
            "One obstacle: 200 episodes solve the task",
            "The policy reaches the goal.",
            single.of_policies(on_own_map),
        ),
        claim(
            "That policy also avoids the obstacle at four other places",
            "It reaches the goal with the obstacle at each of (40, 40), (50, 50), (80, 80) and (90, 90).",
            single.of_policies(on_other_maps),
        ),
        claim(
            "Ten obstacles: 100 and 200 episodes are too few",
            "The policy of that moment does not reach the goal.",
            vec![ten.at_stage(0, misses_goal), ten.at_stage(1, misses_goal)],
        ),
        claim(
            "Ten obstacles: 400 episodes solve the task",
            "The policy reaches the goal.",
            ten.of_policies(on_own_map),
        ),
        claim(
            "That policy also solves two unseen maps",
            "It reaches the goal on both of the first two random test maps.",
            ten.of_policies(on_other_maps),
        ),
        claim(
            "Surprise replay shortens learning",
            "More of the training episodes reach the goal than with uniform replay and the same seed. Chance alone \
             passes half of the seeds.",
            [single, ten].map(|course| course.against_uniform(course.name, Seed::training_percent)).into(),
        ),
        claim(
            "Surprise replay generalises better",
            &format!(
                "Trained on ten obstacles, the policy solves more of {unseen_maps} unseen maps than with uniform \
                 replay and the same seed. Chance alone passes half of the seeds."
            ),
            (0..POLICIES.len()).map(|at| ten.against_uniform(POLICIES[at].1, |seed| seed.unseen_percent(at))).collect(),
        ),
    ]
}

impl Course {
    fn at_stage(&self, stage: usize, test: impl Fn(&Seed, usize) -> Outcome) -> Finding {
        Finding::new(
            &format!("after {} episodes", self.stages[stage]),
            self.seeds().iter().map(|seed| test(seed, stage)),
        )
    }

    fn of_policies(&self, test: impl Fn(&Tested) -> Outcome) -> Vec<Finding> {
        let finding =
            |(policy, &(_, name))| Finding::new(name, self.seeds().iter().map(|seed| test(&seed.policies[policy])));
        POLICIES.iter().enumerate().map(finding).collect()
    }

    fn against_uniform(&self, of: &str, percent: impl Fn(&Seed) -> f64) -> Finding {
        let outcomes = self.seeds().iter().zip(&self.replays[1]).map(|(surprise, uniform)| {
            let surprise = percent(surprise);
            let uniform = percent(uniform);
            Outcome { holds: surprise > uniform, measured: format!("{surprise:.1}% vs {uniform:.1}%") }
        });
        Finding::new(of, outcomes)
    }
}

fn reaches_goal(path: &Episode) -> bool {
    path.metrics["success_rate"] == 1.0
}

fn collides(path: &Episode) -> bool {
    path.metrics["collision_rate"] == 1.0
}

fn ending(path: &Episode) -> &'static str {
    let endings = [("success_rate", "goal"), ("collision_rate", "collision"), ("out_of_bounds_rate", "left the arena")];
    endings.into_iter().find(|(metric, _)| path.metrics[*metric] == 1.0).map_or("time ran out", |(_, ending)| ending)
}

fn ends_with(path: &Episode, test: fn(&Episode) -> bool) -> Outcome {
    Outcome { holds: test(path), measured: ending(path).into() }
}

fn grows_smoother(earlier: &Episode, later: &Episode) -> Outcome {
    let describe = |path| if reaches_goal(path) { format!("{}°", degrees_turned(path)) } else { ending(path).into() };
    Outcome {
        holds: reaches_goal(earlier) && reaches_goal(later) && degrees_turned(later) < degrees_turned(earlier),
        measured: format!("{} → {}", describe(earlier), describe(later)),
    }
}

/// The sum of all turns. It is rounded, so that paths with the same turns tie.
fn degrees_turned(path: &Episode) -> f64 {
    let turns = path
        .flight
        .trail
        .windows(2)
        .map(|pair| (pair[1].pose.heading - pair[0].pose.heading + PI).rem_euclid(TAU) - PI);
    turns.map(f64::abs).sum::<f64>().to_degrees().round()
}

#[cfg(test)]
mod tests {
    use auv_client::v1::Pose;

    use super::*;

    fn path(headings_deg: &[f64], collided: bool) -> Episode {
        let endings = [("success_rate", !collided), ("collision_rate", collided), ("out_of_bounds_rate", false)];
        let metrics = endings.map(|(name, flag)| (name.into(), flag.into())).into();
        let mut path = Episode { metrics, ..Episode::default() };
        let poses = headings_deg.iter().map(|deg| Pose { heading: deg.to_radians(), ..Pose::default() });
        path.flight.trail = poses.map(Into::into).collect();
        path
    }

    #[test]
    fn a_smoother_path_turns_less_and_still_arrives() {
        let weaving = path(&[45.0, 65.0, 45.0, 65.0], false);
        let outcome = |later| {
            let Outcome { holds, measured } = grows_smoother(&weaving, &later);
            format!("{holds}, {measured}")
        };
        assert_eq!(outcome(path(&[170.0, -170.0], false)), "true, 60° → 20°");
        assert_eq!(outcome(path(&[0.0, 20.0, 40.0, 60.0], false)), "false, 60° → 60°");
        assert_eq!(outcome(path(&[45.0, 45.0], true)), "false, 60° → collision");
    }
}
