//! All that PPO remembers between rounds, as the arrays of a checkpoint.

use auv_control::policy::Actions;
use auv_control::tensors::{FormatError, Tensors, damaged};

use super::batch::Batch;
use super::learner::Ppo;
use crate::learn::state::{load_count, load_rng, save_rng};
use crate::nn::{Adam, OnPolicyNetwork, matrix, values, vector};

impl<G> Ppo<G> {
    pub(super) fn to_tensors(&self) -> Tensors {
        let mut saved = Tensors::default();
        save_network(&mut saved, "learner.actor", &self.actor);
        save_network(&mut saved, "learner.critic", &self.critic);
        save_batch(&mut saved, "learner.collecting", &self.collecting);
        save_batch(&mut saved, "learner.learning", &self.learning);
        saved.insert("learner.state", self.state.clone());
        saved.insert("learner.set_point_was_moving", self.set_point_was_moving.clone());
        saved.insert("learner.shuffle_seed", vec![self.minibatches.seed]);
        save_rng(&mut saved, "learner.rng", &self.rng);
        self.metrics.save(&mut saved);
        saved
    }

    pub(super) fn restore(&mut self, saved: &Tensors) -> Result<(), FormatError> {
        let rollout_steps = self.config.rollout_steps;
        load_network(saved, "learner.actor", &mut self.actor)?;
        load_network(saved, "learner.critic", &mut self.critic)?;
        load_batch(saved, "learner.collecting", &mut self.collecting, &self.actions, |steps| steps < rollout_steps)?;
        let is_whole_or_empty = |steps| steps == rollout_steps || steps == 0;
        load_batch(saved, "learner.learning", &mut self.learning, &self.actions, is_whole_or_empty)?;
        self.state = saved.get_finite("learner.state", self.state.len())?.to_vec();
        self.set_point_was_moving = saved.get_exact("learner.set_point_was_moving", self.collecting.num_envs)?.to_vec();
        self.minibatches.shuffle(saved.scalar("learner.shuffle_seed")?);
        self.rng = load_rng(saved, "learner.rng")?;
        self.metrics.load(saved)
    }
}

fn save_network(saved: &mut Tensors, name: &str, network: &OnPolicyNetwork) {
    saved.insert(&format!("{name}.parameters"), values(network.parameters.clone()));
    saved.insert(&format!("{name}.moments"), network.adam.moments());
    saved.insert(&format!("{name}.adam_steps"), vec![network.adam.steps()]);
    if let Some(whitening) = &network.whitening {
        saved.insert(&format!("{name}.whitening"), values(whitening.clone()));
    }
}

fn load_network(saved: &Tensors, name: &str, network: &mut OnPolicyNetwork) -> Result<(), FormatError> {
    let device = network.parameters.device();
    let count = network.shape.parameter_count();
    network.parameters = vector(saved.get_finite(&format!("{name}.parameters"), count)?.to_vec(), &device);
    let moments = saved.get_finite(&format!("{name}.moments"), 2 * count)?.to_vec();
    network.adam = Adam::new(moments, load_count(saved, &format!("{name}.adam_steps"))?, &device);

    let name = format!("{name}.whitening");
    let side = network.shape.dense.inputs() + 1;
    let whitening = saved.shape(&name).map(|_| saved.get_finite(&name, side * side)).transpose()?;
    network.whitening = whitening.map(|square| matrix(square.to_vec(), side, &device));
    Ok(())
}

fn save_batch(saved: &mut Tensors, name: &str, batch: &Batch) {
    saved.insert(name, batch.values.clone());
    saved.insert(&format!("{name}.progress"), vec![batch.progress]);
}

fn load_batch(
    saved: &Tensors,
    name: &str,
    batch: &mut Batch,
    actions: &Actions,
    may_have_steps: impl Fn(usize) -> bool,
) -> Result<(), FormatError> {
    let steps = saved.get::<f32>(name)?.len() / batch.step_size();
    batch.values = saved.get_finite(name, steps * batch.step_size())?.to_vec();
    batch.progress = saved.scalar(&format!("{name}.progress"))?;
    let has_known_choices = match actions {
        Actions::Box { .. } => true,
        Actions::Discrete(count) => batch.all(batch.rows.draw.start).iter().all(|&choice| (choice as usize) < *count),
    };
    let is_sound = may_have_steps(steps) && has_known_choices && (0.0..=1.0).contains(&batch.progress);
    if is_sound { Ok(()) } else { Err(damaged(name, "is not a rollout of this config")) }
}
