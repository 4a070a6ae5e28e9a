//! Adam (Kingma and Ba, 2015) on a flat tensor of parameters.

use auv_control::nn::kernel::AdamStep;
use burn::backend::Dispatch;
use burn::tensor::{Device, Tensor};

use super::backend::{values, vector};
use super::ops::MlpOps;

pub const BETA_1: f32 = 0.9;
pub const BETA_2: f32 = 0.999;
pub const EPSILON: f32 = 1e-8;

pub struct Adam {
    /// The first moments, then the second. A step takes them out, so that it can change them in place.
    moments: Option<Tensor<1>>,
    steps: u64,
    finite: bool,
}

impl Adam {
    pub fn new(moments: Vec<f32>, steps: u64, device: &Device) -> Self {
        Self { moments: Some(vector(moments, device)), steps, finite: true }
    }

    pub fn moments(&self) -> Vec<f32> {
        values(self.moments.clone().expect("a step puts the moments back"))
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// False once a step has left a number that is not finite.
    pub fn is_finite(&self) -> bool {
        self.finite
    }

    /// Returns the parameters, which are changed in place unless they are shared.
    pub fn step(&mut self, parameters: Tensor<1>, gradient: Tensor<1>, rate: f32) -> Tensor<1> {
        self.steps += 1;
        // The bias corrections reach 1 long before the cap on the steps, which keeps the powers from turning subnormal.
        let correction = |beta: f32| 1.0 - f64::from(beta).powi(self.steps.min((30.0 / (1.0 - beta)) as u64) as i32);
        let root = correction(BETA_2).sqrt();
        let step = AdamStep {
            rate: rate * (root / correction(BETA_1)) as f32,
            epsilon: EPSILON * root as f32,
            beta_1: BETA_1,
            beta_2: BETA_2,
        };
        let moments = self.moments.take().expect("a step puts the moments back");
        let [parameters, moments, gradient] = [parameters, moments, gradient].map(Tensor::into_dispatch);
        let (parameters, moments) = Dispatch::adam_step(parameters, moments, gradient, step, &mut self.finite);
        self.moments = Some(Tensor::from_dispatch(moments));
        Tensor::from_dispatch(parameters)
    }
}
