//! DDPG's noise, in half ranges of the action.

use auv_control::tensors::{FormatError, Tensors};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::config::{DdpgConfig, NoiseKind};

/// `x <- (1 - theta) x + sigma N(0, 1)` for each component of each environment. Gaussian noise has theta 1.
pub struct Noise {
    kept: f32,
    sigma: f32,
    action_size: usize,
    values: Vec<f32>,
}

impl Noise {
    pub fn new(config: &DdpgConfig, num_envs: usize, action_size: usize) -> Self {
        let kept = match config.noise {
            NoiseKind::Ou => 1.0 - config.noise_theta as f32,
            NoiseKind::Gaussian => 0.0,
        };
        Self { kept, sigma: config.noise_sigma as f32, action_size, values: vec![0.0; num_envs * action_size] }
    }

    /// Advances every environment's noise, and gives it a row each.
    pub fn step(&mut self, rng: &mut impl Rng) -> &[f32] {
        for value in &mut self.values {
            *value = self.kept * *value + self.sigma * rng.sample::<f32, _>(StandardNormal);
        }
        &self.values
    }

    pub fn clear(&mut self, env: usize) {
        self.values[env * self.action_size..][..self.action_size].fill(0.0);
    }

    pub fn save(&self, state: &mut Tensors) {
        state.insert("learner.noise", self.values.clone());
    }

    pub fn load(&mut self, state: &Tensors) -> Result<(), FormatError> {
        self.values = state.get_finite("learner.noise", self.values.len())?.to_vec();
        Ok(())
    }
}

/// TD3's target noise: `count` independent, clipped draws.
pub fn target_noise(config: &DdpgConfig, count: usize, rng: &mut impl Rng) -> Vec<f32> {
    let sigma = config.target_noise as f32;
    let clip = config.target_noise_clip as f32;
    (0..count).map(|_| (sigma * rng.sample::<f32, _>(StandardNormal)).clamp(-clip, clip)).collect()
}
