//! The gradients on plain burn: the networks and the losses are written out, and autodiff does the rest.

use auv_control::nn::{GATES, GruShape, LayerShape, NetworkShape, Sequences};
use burn::tensor::Tensor;
use burn::tensor::activation::{log_softmax, relu, sigmoid};

use super::distribution::Distribution;
use super::gradients::{Descent, Gradients, MAX_LOG_RATIO};
use super::minibatches::Samples;
use crate::learn::loss::Loss;
use crate::nn::{OnPolicyNetwork, matrix, values};

pub struct Plain;

impl Gradients for Plain {
    fn of_actor(actor: &mut OnPolicyNetwork, samples: Samples, policy: Distribution, clip: f32) -> Descent {
        let rows = &samples.batch.rows;
        let device = actor.parameters.device();
        let row = |row: usize| matrix(samples.row(row), 1, &device).autodiff();
        differentiate(actor, samples.rows(&rows.observation), samples.sequences(), |outputs| {
            let draws = samples.rows(&rows.draw);
            let [count, _] = outputs.dims();
            let (log_probabilities, bonus) = match policy {
                Distribution::Gaussian { sigma } => {
                    let deviations = (matrix(draws, count, &device).autodiff() - outputs.tanh()) / sigma;
                    (deviations.square().sum_dim(0) * -0.5, None)
                }
                Distribution::Categorical { entropy_weight } => {
                    let one_hot = (0..count).flat_map(|choice| draws.iter().map(move |&draw| draw as usize == choice));
                    let one_hot = matrix(one_hot.map(f32::from).collect(), count, &device).autodiff();
                    let logarithms = log_softmax(outputs, 0);
                    let entropy = -(logarithms.clone().exp() * logarithms.clone()).sum();
                    ((logarithms * one_hot).sum_dim(0), Some(entropy * entropy_weight))
                }
            };
            let log_ratios = log_probabilities - row(rows.log_probability);
            let ratios = log_ratios.clone().clamp_max(MAX_LOG_RATIO).exp();
            let advantages = row(rows.advantage);
            let clipped = ratios.clone().clamp(1.0 - clip, 1.0 + clip) * advantages.clone();
            let objective = (ratios * advantages).min_pair(clipped).sum();
            (-bonus.into_iter().fold(objective, |sum, bonus| sum + bonus), log_ratios)
        })
    }

    fn of_critic(critic: &mut OnPolicyNetwork, samples: Samples, loss: Loss) -> Descent {
        let rows = &samples.batch.rows;
        differentiate(critic, samples.rows(&rows.critic_input), Sequences::default(), |values| {
            let targets = matrix(samples.row(rows.target), 1, &values.device());
            let errors = values - targets;
            (loss.of_tensor(errors.clone()).sum(), errors)
        })
    }
}

/// `loss` maps the network's output to the loss, and to the numbers that are handed back.
fn differentiate(
    network: &OnPolicyNetwork,
    input: Vec<f32>,
    sequences: Sequences,
    loss: impl FnOnce(Tensor<2>) -> (Tensor<1>, Tensor<2>),
) -> Descent {
    let parameters = network.parameters.clone().autodiff().require_grad();
    let (loss, numbers) = loss(forward(&network.shape, &parameters, input, sequences));
    (parameters.grad(&loss.backward()).expect("the loss depends on the parameters"), values(numbers.inner()))
}

fn dense(layer: &LayerShape, parameters: &Tensor<1>, input: Tensor<2>) -> Tensor<2> {
    let weights = parameters.clone().slice(layer.weights.clone()).reshape([layer.outputs, layer.inputs]);
    weights.matmul(input) + parameters.clone().slice(layer.biases.clone()).reshape([layer.outputs, 1])
}

fn forward(shape: &NetworkShape, parameters: &Tensor<1>, input: Vec<f32>, sequences: Sequences) -> Tensor<2> {
    let input = matrix(input, shape.dense.inputs(), &parameters.device());
    let (last, hidden) = shape.dense.layers().split_last().expect("a network has a layer");
    let output = dense(last, parameters, hidden.iter().fold(input, |x, layer| relu(dense(layer, parameters, x))));
    match &shape.gru {
        Some(gru) => through_time(gru, parameters, output, sequences),
        None => output,
    }
}

fn through_time(gru: &GruShape, parameters: &Tensor<1>, input: Tensor<2>, sequences: Sequences) -> Tensor<2> {
    let device = parameters.device();
    let size = gru.size();
    let count = sequences.state.len() / size;
    let gate = |rows: &Tensor<2>, index: usize| rows.clone().narrow(0, index * size, size);
    let mut state = matrix(sequences.state, size, &device);
    let outputs = sequences.continues.chunks_exact(count).enumerate().map(|(step, continues)| {
        let input = input.clone().narrow(1, step * count, count);
        let recurrent = dense(&gru.recurrent, parameters, state.clone());
        let reset = sigmoid(gate(&input, 0) + gate(&recurrent, 0));
        let update = sigmoid(gate(&input, 1) + gate(&recurrent, 1));
        let candidate = (gate(&input, 2) + reset * gate(&recurrent, 2)).tanh();
        let next = (-update.clone() + 1.0) * candidate + update * state.clone();
        state = next.clone() * matrix(continues.to_vec(), 1, &device);
        input.narrow(0, GATES * size, gru.output.outputs) + dense(&gru.output, parameters, next)
    });
    Tensor::cat(outputs.collect(), 1)
}
