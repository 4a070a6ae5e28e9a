//! PPO's update: what the actor and the critic descend.

use auv_control::nn::Sequences;
use burn::tensor::Tensor;

use super::distribution::Distribution;
use super::minibatches::Samples;
use crate::learn::loss::Loss;
use crate::nn::OnPolicyNetwork;

/// The gradients of the two losses, each summed over the samples.
pub trait Gradients: Send + 'static {
    /// The loss is `-min(ratio A, clip(ratio) A)`, less the weighted entropy. Also returns each ratio's logarithm.
    fn of_actor(actor: &mut OnPolicyNetwork, samples: Samples, policy: Distribution, clip: f32) -> Descent;
    /// Also returns each error.
    fn of_critic(critic: &mut OnPolicyNetwork, samples: Samples, loss: Loss) -> Descent;
}

/// A gradient, and a number for each sample that tells how learning goes.
pub type Descent = (Tensor<1>, Vec<f32>);

/// The slopes of the losses are written out, and the fused backward pass carries them to the parameters.
pub struct Fused;

impl Gradients for Fused {
    fn of_actor(actor: &mut OnPolicyNetwork, samples: Samples, policy: Distribution, clip: f32) -> Descent {
        let rows = &samples.batch.rows;
        let outputs = actor.forward(samples.rows(&rows.observation), &mut samples.sequences());
        let now = policy.likelihood(&outputs, &samples.rows(&rows.draw), samples.columns());
        let then = samples.row(rows.log_probability);
        let log_ratios: Vec<f32> = now.log_probabilities.iter().zip(then).map(|(now, then)| now - then).collect();

        // A sample stops pulling once its ratio has passed the clip in the direction that its advantage favours.
        let pull = |(log_ratio, advantage): (&f32, f32)| {
            let ratio = log_ratio.min(MAX_LOG_RATIO).exp();
            let is_clipped = if advantage > 0.0 { ratio > 1.0 + clip } else { ratio < 1.0 - clip };
            if is_clipped || *log_ratio > MAX_LOG_RATIO { 0.0 } else { ratio * advantage }
        };
        let pulls: Vec<f32> = log_ratios.iter().zip(samples.row(rows.advantage)).map(pull).collect();
        let slopes = now.slopes.iter().zip(pulls.iter().cycle()).zip(&now.entropy_slopes);
        let output_gradient = slopes.map(|((slope, pull), entropy_slope)| -pull * slope - entropy_slope).collect();
        (actor.backward(output_gradient), log_ratios)
    }

    fn of_critic(critic: &mut OnPolicyNetwork, samples: Samples, loss: Loss) -> Descent {
        let rows = &samples.batch.rows;
        let values = critic.forward(samples.rows(&rows.critic_input), &mut Sequences::default());
        let errors: Vec<f32> =
            values.iter().zip(samples.row(rows.target)).map(|(value, target)| value - target).collect();
        (critic.backward(errors.iter().map(|&error| loss.slope(error)).collect()), errors)
    }
}

/// The clip does not bound the ratio of a sample with a negative advantage, so that one sample could drown a whole
/// minibatch. This does, as in the dual clip of Ye et al. (2020).
pub const MAX_LOG_RATIO: f32 = 1.1;

/// One Adam step down the mean loss of a minibatch. Returns the numbers that came with the gradients.
pub fn descend(
    network: &mut OnPolicyNetwork,
    minibatch: Samples,
    [rate, max_norm]: [f32; 2],
    gradient_of: impl Fn(&mut OnPolicyNetwork, Samples) -> Descent,
) -> Vec<f32> {
    let mut sum = network.parameters.zeros_like();
    let mut numbers = Vec::with_capacity(minibatch.columns());
    for chunk in minibatch.chunks(network.shape.gru.is_some()) {
        let (gradient, of_chunk) = gradient_of(network, chunk);
        sum = sum + gradient;
        numbers.extend(of_chunk);
    }
    network.descend(sum / minibatch.columns() as f32, rate, max_norm);
    numbers
}
