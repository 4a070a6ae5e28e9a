//! Learns in two stages, the second on whitened inputs.
//!
//! Close tracking keeps the observations in a thin, slanted cloud, across which gradient descent is slow. A short first
//! stage learns to fly and so finds that cloud. A new learner then sees it stretched to a ball.

use auv_control::policy::{Inputs, Layer, Policy};
use auv_control::tensors::{Tensors, damaged};

use crate::learn::covariance::Covariance;
use crate::learn::error::LearnError;
use crate::learn::learner::Transition;
use crate::learn::off_policy::OffPolicy;
use crate::learn::problem::Problem;
use crate::learn::state::load_count;

/// Makes one stage's learner from a seed.
type Build = dyn Fn(&Problem, u64) -> Result<Box<dyn OffPolicy>, LearnError> + Send;

pub struct Whitening {
    stages: [Box<dyn OffPolicy>; 2],
    /// Loading builds the second stage anew, because until that stage begins only its seed is saved.
    build: Box<Build>,
    second_problem: Problem,
    seed: u64,
    inputs: Inputs,
    num_envs: u64,
    first_steps: u64,
    steps: u64,
    first_updates: u64,
    /// Over the last quarter of the first stage.
    covariance: Covariance,
    /// The whitening map, which exists from the second stage on.
    map: Option<Layer>,
}

impl Whitening {
    pub fn new(problem: &Problem, first_steps: u64, seed: u64, build: Box<Build>) -> Result<Self, LearnError> {
        let size = problem.observation_size;
        let num_envs = problem.num_envs as u64;
        Covariance::check_size(size, "whiten_after_steps")?;
        let first = Problem { total_steps: first_steps, ..problem.clone() };
        let total_steps = problem.total_steps.saturating_sub(first_steps);
        let second_problem = Problem { total_steps, input_scales: None, ..problem.clone() };
        Ok(Self {
            stages: [build(&first, seed)?, build(&second_problem, seed)?],
            build,
            second_problem,
            seed,
            inputs: problem.inputs(),
            num_envs,
            first_steps,
            steps: 0,
            first_updates: 0,
            covariance: Covariance::new(size),
            map: None,
        })
    }

    fn stage(&self) -> usize {
        self.map.is_some().into()
    }

    /// The stages change between rounds, so that a step is remembered by the learner that chose it.
    fn change_stage_if_due(&mut self) {
        if self.map.is_none() && self.steps / self.num_envs > (self.first_steps - 1) / self.num_envs {
            self.map = Some(self.covariance.whitening_map());
        }
    }

    fn whitened(&self, map: &Layer, observations: &[f32]) -> Vec<f32> {
        let mut scaled = Vec::with_capacity(map.inputs);
        let mut whitened = Vec::with_capacity(observations.len());
        for observation in observations.chunks_exact(map.inputs) {
            scaled.clear();
            self.inputs.encode(observation, &mut scaled);
            let rows = map.weight.chunks_exact(map.inputs).zip(&map.bias).enumerate();
            whitened.extend(rows.map(|(row, (weights, bias))| bias + dot(&weights[..=row], scaled.iter().copied())));
        }
        whitened
    }
}

impl OffPolicy for Whitening {
    fn explore(&mut self, observations: &[f32], actions: &mut [f64]) {
        match self.map.as_ref().map(|map| self.whitened(map, observations)) {
            Some(whitened) => self.stages[1].explore(&whitened, actions),
            None => self.stages[0].explore(observations, actions),
        }
    }

    fn remember(&mut self, env: usize, transition: Transition<'_>) {
        if let Some(map) = &self.map {
            let [now, next] = [transition.observation, transition.next_observation].map(|raw| self.whitened(map, raw));
            return self.stages[1]
                .remember(env, Transition { observation: &now, next_observation: &next, ..transition });
        }
        self.stages[0].remember(env, transition);
        self.steps += 1;
        if self.steps >= self.first_steps - self.first_steps / 4 {
            let mut inputs = Vec::new();
            self.inputs.encode(transition.observation, &mut inputs);
            self.covariance.add(&inputs);
        }
        self.first_updates = self.stages[0].updates();
        self.change_stage_if_due();
    }

    fn update(&mut self) -> Result<(), LearnError> {
        self.stages[self.stage()].update()
    }

    fn updates(&self) -> u64 {
        self.stages[self.stage()].updates() + if self.map.is_some() { self.first_updates } else { 0 }
    }

    fn shareable_work(&self) -> usize {
        self.stages[self.stage()].shareable_work()
    }

    fn take_metrics(&mut self) -> Vec<(&'static str, f64)> {
        self.stages[self.stage()].take_metrics()
    }

    /// The map is folded into the first layer, so the policy takes raw observations like any other.
    fn policy(&self) -> Policy {
        let policy = self.stages[self.stage()].policy();
        let Some(map) = &self.map else { return policy };
        let mut layers = policy.layers();
        let first = &mut layers[0];
        for (weights, bias) in first.weight.chunks_exact_mut(map.inputs).zip(&mut first.bias) {
            *bias += dot(weights, map.bias.iter().copied());
            let column = |index: usize| dot(weights, map.weight[index..].iter().copied().step_by(map.inputs));
            let folded: Vec<_> = (0..map.inputs).map(column).collect();
            weights.copy_from_slice(&folded);
        }
        policy.rebuilt(self.inputs.clone(), &layers)
    }

    fn save(&self) -> Tensors {
        let mut state = self.stages[self.stage()].save();
        state.insert("learner.whitening.seed", vec![self.seed]);
        state.insert("learner.whitening.steps", vec![self.steps]);
        state.insert("learner.whitening.first_updates", vec![self.first_updates]);
        state.insert("learner.whitening.moments", self.covariance.moments.clone());
        state
    }

    fn load(&mut self, state: &Tensors) -> Result<(), LearnError> {
        self.seed = state.scalar("learner.whitening.seed")?;
        self.stages[1] = (self.build)(&self.second_problem, self.seed)?;
        self.steps = load_count(state, "learner.whitening.steps")?;
        self.first_updates = load_count(state, "learner.whitening.first_updates")?;
        self.covariance.moments = state.get_exact("learner.whitening.moments", self.covariance.moments.len())?.to_vec();
        if !self.covariance.moments.iter().all(|sum| sum.is_finite()) {
            return Err(damaged("learner.whitening.moments", "is not finite").into());
        }
        self.map = None;
        self.change_stage_if_due();
        self.stages[self.stage()].load(state)
    }
}

fn dot(a: &[f32], b: impl Iterator<Item = f32>) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Options;
    use crate::learn::ddpg::DdpgConfig;
    use auv_control::policy::Actions;

    #[test]
    fn a_slanted_cloud_becomes_a_ball_and_the_policy_acts_as_the_learner_does() {
        let cloud: Vec<_> =
            (0..400).map(|step| step as f32).map(|t| [5.0 + t.sin(), 2.0 * t.sin() + (0.3 * t).cos()]).collect();
        let actions = Actions::Box { low: vec![-1.0], high: vec![1.0] };
        let input_scales = Some(vec![1.0, 2.0]);
        let problem =
            Problem { observation_size: 2, privileged_size: 0, input_scales, actions, num_envs: 1, total_steps: 800 };
        let config = DdpgConfig { noise_sigma: 0.0, ..DdpgConfig::default() };
        let stage = move |problem: &Problem, seed: u64| config.off_policy(problem, Options::new(seed));
        let mut learner = Whitening::new(&problem, 400, 1, Box::new(stage)).unwrap();
        for observation in &cloud {
            let action = &[0.0];
            let next_observation = observation;
            learner.remember(0, Transition { observation, action, next_observation, ..Transition::default() });
        }

        let ball = learner.whitened(learner.map.as_ref().unwrap(), cloud[300..].as_flattened());
        let average = |of: fn(&[f32]) -> f32| ball.chunks(2).map(of).sum::<f32>() / 100.0;
        let found = [average(|x| x[0]), average(|x| x[0] * x[1]), average(|x| x[0] * x[0]), average(|x| x[1] * x[1])];
        assert!(found.iter().zip([0.0, 0.0, 1.0, 1.0]).all(|(found, ideal)| (found - ideal).abs() < 0.25), "{found:?}");

        for observation in &cloud[..20] {
            let mut explored = [0.0];
            let mut greedy = [1.0];
            learner.explore(observation, &mut explored);
            learner.policy().act(observation, &mut [], &mut greedy);
            assert!((explored[0] - greedy[0]).abs() < 1e-7, "{explored:?} {greedy:?}");
        }
    }
}
