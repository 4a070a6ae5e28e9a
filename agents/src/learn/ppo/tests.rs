//! PPO on made-up environments: its usual mistakes, its agreement with autodiff, and what it must be able to learn.

use std::ops::Range;

use anyhow::Result;
use auv_control::nn::Sequences;
use auv_control::policy::Actions;
use auv_control::tensors::Tensors;

use super::PpoConfig;
use super::gradients::{Fused, Gradients};
use super::learner::Ppo;
use crate::learn::tests::{assert_close, backends, random_values};
use crate::learn::{Environments, Learner, Options, Problem, Settings, Transition};

/// What a made-up environment answers to a step.
#[derive(Clone, Copy, Default)]
struct Outcome {
    reward: f64,
    terminated: bool,
    truncated: bool,
    set_point_moved: bool,
}

/// Takes the round, the environment and its action.
type Rule = fn(u64, usize, &[f64]) -> Outcome;

/// Environments whose observations and privileged infos follow from the round alone.
struct Scripted {
    num_envs: usize,
    rule: Rule,
    observe: fn(u64, usize) -> Vec<f32>,
    round: u64,
    observations: Vec<f32>,
    privileged: Vec<f32>,
    /// The actions of each round.
    sent: Vec<Vec<f64>>,
}

const OBSERVATIONS: usize = 2;
const FINAL_OBSERVATION: [f32; OBSERVATIONS] = [7.0, -5.0];
const FINAL_PRIVILEGED: f32 = 3.0;

impl Scripted {
    fn new(num_envs: usize, rule: Rule) -> Self {
        Self::observing(num_envs, rule, |round, num_envs| random_values(OBSERVATIONS * num_envs, round))
    }

    fn observing(num_envs: usize, rule: Rule, observe: fn(u64, usize) -> Vec<f32>) -> Self {
        let privileged = random_values(num_envs, 1 << 40);
        Self { num_envs, rule, observe, round: 0, observations: observe(0, num_envs), privileged, sent: Vec::new() }
    }

    fn drive(&mut self, learner: &mut dyn Learner, rounds: usize) {
        (0..rounds).for_each(|_| learner.round(self).unwrap());
    }
}

impl Environments for Scripted {
    fn observations(&self) -> &[f32] {
        &self.observations
    }

    fn privileged(&self) -> &[f32] {
        &self.privileged
    }

    fn steps(&self) -> Range<u64> {
        self.round * self.num_envs as u64..(self.round + 1) * self.num_envs as u64
    }

    fn start_step(&mut self, actions: Vec<f64>) -> Result<()> {
        self.sent.push(actions);
        Ok(())
    }

    fn finish_step(&mut self, take: &mut dyn FnMut(usize, Transition<'_>)) -> Result<()> {
        let next = (self.observe)(self.round + 1, self.num_envs);
        let actions = self.sent.last().unwrap();
        for (env, action) in actions.chunks(actions.len() / self.num_envs).enumerate() {
            let Outcome { reward, terminated, truncated, set_point_moved } = (self.rule)(self.round, env, action);
            let ended = terminated || truncated;
            let transition = Transition {
                observation: &self.observations[OBSERVATIONS * env..][..OBSERVATIONS],
                next_observation: if ended { &FINAL_OBSERVATION } else { &next[OBSERVATIONS * env..][..OBSERVATIONS] },
                final_privileged: if ended { &[FINAL_PRIVILEGED] } else { &[] },
                action,
                reward,
                terminated,
                truncated,
                set_point_moved,
            };
            take(env, transition);
        }
        self.round += 1;
        self.observations = next;
        self.privileged = random_values(self.num_envs, self.round + (1 << 40));
        Ok(())
    }
}

fn continuous() -> Actions {
    Actions::Box { low: vec![1.0, -3.0], high: vec![5.0, -2.0] }
}

fn problem(actions: Actions, num_envs: usize, rounds: u64) -> Problem {
    let total_steps = rounds * num_envs as u64;
    Problem { observation_size: OBSERVATIONS, privileged_size: 1, input_scales: None, actions, num_envs, total_steps }
}

fn small() -> PpoConfig {
    PpoConfig {
        actor_hidden: vec![13, 7],
        critic_hidden: vec![17],
        memory_size: 5,
        sequence_steps: 4,
        rollout_steps: 8,
        minibatch_size: 20,
        reward_scale: 1.0,
        gamma: 0.5,
        lambda: 0.5,
        ..PpoConfig::default()
    }
}

fn ppo(config: &PpoConfig, actions: Actions, num_envs: usize) -> Ppo<Fused> {
    config.validate().unwrap();
    Ppo::new(config, &problem(actions, num_envs, 100), Options::new(1)).unwrap()
}

/// Every kind of step, with a reward that depends on the action.
fn eventful(round: u64, env: usize, action: &[f64]) -> Outcome {
    let phase = round + env as u64;
    Outcome {
        reward: action[0] * (phase % 3) as f64,
        terminated: phase % 11 == 10,
        truncated: phase % 7 == 6,
        set_point_moved: phase % 13 == 5,
    }
}

/// Between them, these use every switch.
fn variants() -> [(PpoConfig, Actions); 4] {
    let with_memory = PpoConfig { memory: true, ..small() };
    [
        (PpoConfig { rate: 0.02, ..small() }, continuous()),
        (PpoConfig { whiten: false, loss: crate::learn::loss::Loss::Squared, ..small() }, Actions::Discrete(5)),
        (with_memory.clone(), continuous()),
        (PpoConfig { actor_hidden: vec![], entropy_weight: 0.3, ..with_memory }, Actions::Discrete(3)),
    ]
}

#[test]
fn only_a_time_limit_is_bootstrapped_and_from_the_episodes_own_last_observation() {
    let mut learner = ppo(&small(), continuous(), 4);
    let rule: Rule =
        |_, env, _| Outcome { reward: 1.0, terminated: env % 2 == 1, truncated: env >= 2, ..Outcome::default() };
    Scripted::new(4, rule).drive(&mut learner, 1);

    let input = [FINAL_OBSERVATION[0], FINAL_OBSERVATION[1], FINAL_PRIVILEGED.asinh()];
    let last_value = learner.critic.forward(input.to_vec(), &mut Sequences::default())[0];
    assert!(last_value.abs() > 1e-3);
    let batch = &learner.collecting;
    assert_close("rewards", batch.row(0, batch.rows.reward), &[1.0, 1.0, 1.0 + 0.5 * last_value, 1.0], 1e-6);
    assert_eq!(batch.row(0, batch.rows.continues), [1.0, 0.0, 0.0, 0.0]);
}

#[test]
fn no_return_reaches_across_an_episodes_end_or_a_jump_of_the_set_point() {
    // The third step ends the first environment's episode and moves the second's set point. The third's always moves.
    let rule: Rule = |round, env, _| Outcome {
        reward: if round < 2 { 1.0 } else { 1000.0 * (round - 1) as f64 },
        terminated: (env, round) == (0, 2),
        set_point_moved: (env, round) == (1, 2) || env == 2,
        truncated: false,
    };
    let mut learner = ppo(&PpoConfig { rollout_steps: 4, lambda: 1.0, ..small() }, continuous(), 3);
    Scripted::new(3, rule).drive(&mut learner, 4);

    // The untrained critic's values are all within 0.02 of zero.
    let batch = &learner.learning;
    let expected = [1.0 + 0.5 * 1000.0, 1.0, 1.0 + 0.5 * 1000.0 + 0.25 * 2000.0];
    assert_close("targets", batch.row(1, batch.rows.target), &expected, 2e-5);
}

#[test]
fn a_batch_holds_the_unclipped_draws_that_were_sent_with_their_probabilities_at_that_moment() {
    let sigma = 2.0;
    let config = PpoConfig { noise_sigma: sigma, final_noise_fraction: 1.0, rate: 0.05, ..small() };
    let mut learner = ppo(&config, Actions::Box { low: vec![1.0], high: vec![5.0] }, 5);
    let mut environments = Scripted::new(5, eventful);
    let mut clipped = 0;
    // The policy changes from step to step in the second rollout.
    for round in 0..15 {
        let observations = environments.observations.clone();
        let mut means = [0.0; 5];
        learner.policy().act(&observations, &mut [], &mut means);
        environments.drive(&mut learner, 1);

        let batch = if round == 7 { &learner.learning } else { &learner.collecting };
        let stored = |row: usize, env: usize| f64::from(batch.row(round % 8, row)[env]);
        for env in 0..5 {
            let draw = stored(batch.rows.draw.start, env);
            assert_eq!(stored(0, env), f64::from(observations[OBSERVATIONS * env]));
            assert!((environments.sent[round][env] - (3.0 + 2.0 * draw.clamp(-1.0, 1.0))).abs() < 1e-6);
            let deviations = (draw - (means[env] - 3.0) / 2.0) / sigma;
            assert!((stored(batch.rows.log_probability, env) + 0.5 * deviations * deviations).abs() < 1e-5);
            clipped += usize::from(draw.abs() > 1.0);
        }
    }
    assert!(clipped > 20 && learner.updates() == 4);
}

#[test]
fn the_memory_is_cleared_at_each_start_both_in_acting_and_in_training() {
    for actions in [continuous(), Actions::Discrete(3)] {
        let config = PpoConfig { memory: true, noise_sigma: 0.01, ..small() };
        let mut learner = ppo(&config, actions, 6);
        // Large weights make the outputs depend on the state.
        let weights = random_values(learner.actor.shape.parameter_count(), 1).iter().map(|w| w / 4.0).collect();
        learner.actor.parameters = crate::nn::vector(weights, &learner.actor.parameters.device());
        Scripted::new(6, eventful).drive(&mut learner, 8);

        let batch = &learner.learning;
        for (step, env) in (1..8).flat_map(|step| (0..6).map(move |env| (step, env))) {
            let is_clear = batch.rows.state.clone().all(|row| batch.row(step, row)[env] == 0.0);
            assert_eq!(is_clear, batch.row(step - 1, batch.rows.continues)[env] == 0.0);
        }
        // Before the first update, training must find exactly the probabilities that acting did.
        let policy = learner.distribution(batch);
        for index in 0..learner.minibatches.count() {
            let (_, log_ratios) =
                Fused::of_actor(&mut learner.actor, learner.minibatches.get(batch, index), policy, 0.2);
            assert!(log_ratios.iter().all(|&log_ratio| log_ratio == 0.0), "{log_ratios:?}");
        }
    }
}

#[test]
fn each_epoch_takes_each_step_once_at_any_size() {
    for (num_envs, minibatch_size, memory) in
        [(1, 2048, false), (7, 5, false), (48, 100, false), (5, 4, true), (64, 300, true)]
    {
        let mut learner = ppo(&PpoConfig { minibatch_size, memory, ..small() }, continuous(), num_envs);
        Scripted::new(num_envs, eventful).drive(&mut learner, 8);
        let batch = &learner.learning;
        let minibatches = (0..learner.minibatches.count()).map(|index| learner.minibatches.get(batch, index));
        let mut taken: Vec<f32> =
            minibatches.flat_map(|all| all.chunks(memory)).flat_map(|chunk| chunk.row(0)).collect();
        let mut expected = batch.all(0).repeat(2);
        taken.sort_by(f32::total_cmp);
        expected.sort_by(f32::total_cmp);
        assert_eq!(taken, expected);
    }
}

#[cfg(feature = "plain")]
#[test]
fn whole_updates_agree_with_autodiff() {
    use crate::learn::Networks;
    for backend in backends() {
        for ((config, actions), num_envs) in variants().into_iter().zip([5, 3, 7, 32]) {
            let config = PpoConfig { minibatch_size: 4 * num_envs, ..config };
            let [fused, plain] = [Networks::Fused, Networks::Plain].map(|networks| {
                let options = Options { backend, networks, ..Options::new(3) };
                let mut learner = config.build(&problem(actions.clone(), num_envs, 40), options).unwrap();
                Scripted::new(num_envs, eventful).drive(&mut *learner, 23);
                assert_eq!(learner.updates(), 8);
                learner.save()
            });
            for name in fused.names().filter(|name| fused.get::<f32>(name).is_ok_and(|values| !values.is_empty())) {
                let label = format!("{backend:?} {config:?} {name}");
                assert_close(&label, fused.get(name).unwrap(), plain.get(name).unwrap(), 1e-3);
            }
        }
    }
}

#[test]
fn a_learner_that_is_saved_at_any_step_goes_on_to_the_same_bits() {
    for (config, actions) in variants() {
        let build = |seed| config.build(&problem(actions.clone(), 5, 40), Options::new(seed)).unwrap();
        let mut whole = build(1);
        Scripted::new(5, eventful).drive(&mut *whole, 30);
        for stop in [0, 3, 8, 13, 24] {
            let mut environments = Scripted::new(5, eventful);
            let mut first = build(1);
            environments.drive(&mut *first, stop);
            let mut second = build(2);
            second.load(&Tensors::from_bytes(&first.save().to_bytes()).unwrap()).unwrap();
            environments.drive(&mut *second, 30 - stop);
            assert!(second.save() == whole.save(), "{config:?} at {stop}");
        }
    }
}

/// A sign is shown in an episode's first step, and the action of its fourth and last is paid for recalling it.
fn recall(memory: bool, actions: Actions, rule: Rule) -> f64 {
    let observe = |round: u64, num_envs| {
        let shown = |env| if round.is_multiple_of(4) { sign_of(round, env) as f32 } else { 0.0 };
        (0..num_envs).flat_map(|env| [shown(env), (round % 4) as f32]).collect()
    };
    let config = PpoConfig { memory, memory_size: 8, rate: 0.01, minibatch_size: 128, gamma: 0.9, ..small() };
    let mut learner = config.build(&problem(actions, 64, 800), Options::new(1)).unwrap();
    Scripted::observing(64, rule, observe).drive(&mut *learner, 800);

    let policy = auv_control::policy::Policy::from_bytes(&learner.policy().to_bytes()).unwrap();
    let mut state = vec![0.0; 64 * policy.memory_size()];
    let mut chosen = [0.0; 64];
    (0..4).for_each(|round| policy.act(&observe(round, 64), &mut state, &mut chosen));
    chosen.iter().enumerate().map(|(env, &action)| rule(3, env, &[action]).reward).sum::<f64>() / 64.0
}

fn sign_of(round: u64, env: usize) -> f64 {
    if (env as u64 + round / 4).is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn pays_for_the_sign(round: u64, env: usize, answer: f64) -> Outcome {
    let terminated = round % 4 == 3;
    Outcome { reward: f64::from(terminated) * answer * sign_of(round, env), terminated, ..Outcome::default() }
}

#[test]
fn it_recalls_a_sign_with_memory_and_cannot_without() {
    let continuous: Rule = |round, env, action| pays_for_the_sign(round, env, action[0]);
    let discrete: Rule = |round, env, action| pays_for_the_sign(round, env, 2.0 * action[0] - 1.0);
    for (actions, rule) in
        [(Actions::Box { low: vec![-1.0], high: vec![1.0] }, continuous), (Actions::Discrete(2), discrete)]
    {
        assert!(recall(true, actions.clone(), rule) > 0.9);
        assert!(recall(false, actions, rule).abs() < 1e-6);
    }
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    let message =
        PpoConfig { memory: true, sequence_steps: 3, gamma: 2.0, ..small() }.validate().unwrap_err().to_string();
    assert!(message.contains("ppo.sequence_steps must divide") && message.contains("ppo.gamma"), "{message}");
    let refusal = |config: PpoConfig, num_envs, options| {
        config.build(&problem(continuous(), num_envs, 1), options).err().unwrap().to_string()
    };
    assert!(refusal(PpoConfig { rollout_steps: 100_000, ..small() }, 1 << 20, Options::new(1)).contains("GiB"));
    assert!(refusal(small(), 1, Options { steps_per_update: 4, ..Options::new(1) }).contains("steps_per_update"));
}
