//! The passes, Adam, the target update and tanh as burn backend extension operations.

#![allow(deprecated)] // burn marks its whole ndarray backend so.

use std::borrow::Cow;

use auv_control::nn::kernel::{self, AdamStep};
use auv_control::nn::{Gradient, MlpShape, NetworkShape, NetworkTape, Sequences, Tape};
#[cfg(feature = "flex")]
use burn::backend::Flex;
#[cfg(feature = "ndarray")]
use burn::backend::NdArray;
use burn::backend::{Backend, TensorMetadata, backend_extension, tensor::FloatTensor};
use burn::tensor::TensorData;
use fearless_simd::Level;

#[backend_extension(Flex: cfg(feature = "flex"), NdArray: cfg(feature = "ndarray"))]
pub trait MlpOps: Backend {
    fn mlp_forward(
        parameters: FloatTensor<Self>,
        input: FloatTensor<Self>,
        shape: &MlpShape,
        tape: &mut Tape,
    ) -> FloatTensor<Self>;

    fn mlp_backward(
        parameters: FloatTensor<Self>,
        output_gradient: FloatTensor<Self>,
        shape: &MlpShape,
        tape: &mut Tape,
        wanted: Gradient,
    ) -> FloatTensor<Self>;

    fn network_forward(
        parameters: FloatTensor<Self>,
        input: FloatTensor<Self>,
        shape: &NetworkShape,
        tape: &mut NetworkTape,
        sequences: &mut Sequences,
    ) -> FloatTensor<Self>;

    fn network_backward(
        parameters: FloatTensor<Self>,
        output_gradient: FloatTensor<Self>,
        shape: &NetworkShape,
        tape: &mut NetworkTape,
    ) -> FloatTensor<Self>;

    /// Returns the parameters and the moments, changed in place unless they are shared.
    fn adam_step(
        parameters: FloatTensor<Self>,
        moments: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        step: AdamStep,
        finite: &mut bool,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);

    fn target_update(target: FloatTensor<Self>, online: FloatTensor<Self>, tau: f32) -> FloatTensor<Self>;

    fn simd_tanh(input: FloatTensor<Self>) -> FloatTensor<Self>;
}

/// All that the operations need from a backend: its tensors as row-major slices.
trait Slices: Backend {
    fn slice(tensor: &FloatTensor<Self>) -> Cow<'_, [f32]>;
    /// The tensor must be a whole buffer, as parameters and moments are.
    fn slice_mut(tensor: &mut FloatTensor<Self>) -> &mut [f32];
    fn tensor(data: TensorData) -> FloatTensor<Self>;
}

impl<B: Slices> MlpOps for B {
    fn mlp_forward(
        parameters: FloatTensor<B>,
        input: FloatTensor<B>,
        shape: &MlpShape,
        tape: &mut Tape,
    ) -> FloatTensor<B> {
        let output = tape.forward(shape, &B::slice(&parameters), &B::slice(&input));
        B::tensor(TensorData::new(output, [shape.outputs(), tape.batch()]))
    }

    fn mlp_backward(
        parameters: FloatTensor<B>,
        output_gradient: FloatTensor<B>,
        shape: &MlpShape,
        tape: &mut Tape,
        wanted: Gradient,
    ) -> FloatTensor<B> {
        let gradient = tape.backward(shape, &B::slice(&parameters), &B::slice(&output_gradient), wanted);
        B::tensor(match wanted {
            Gradient::Parameters => TensorData::new(gradient, [shape.parameter_count()]),
            Gradient::InputsFrom(first) => TensorData::new(gradient, [shape.inputs() - first, tape.batch()]),
        })
    }

    fn network_forward(
        parameters: FloatTensor<B>,
        input: FloatTensor<B>,
        shape: &NetworkShape,
        tape: &mut NetworkTape,
        sequences: &mut Sequences,
    ) -> FloatTensor<B> {
        let output = tape.forward(shape, &B::slice(&parameters), &B::slice(&input), sequences);
        let columns = output.len() / shape.outputs();
        B::tensor(TensorData::new(output, [shape.outputs(), columns]))
    }

    fn network_backward(
        parameters: FloatTensor<B>,
        output_gradient: FloatTensor<B>,
        shape: &NetworkShape,
        tape: &mut NetworkTape,
    ) -> FloatTensor<B> {
        let gradient = tape.backward(shape, &B::slice(&parameters), &B::slice(&output_gradient));
        B::tensor(TensorData::new(gradient, [shape.parameter_count()]))
    }

    fn adam_step(
        mut parameters: FloatTensor<B>,
        mut moments: FloatTensor<B>,
        gradient: FloatTensor<B>,
        step: AdamStep,
        finite: &mut bool,
    ) -> (FloatTensor<B>, FloatTensor<B>) {
        let gradient = B::slice(&gradient);
        *finite &=
            kernel::adam(Level::new(), step, B::slice_mut(&mut parameters), B::slice_mut(&mut moments), &gradient);
        (parameters, moments)
    }

    fn target_update(mut target: FloatTensor<B>, online: FloatTensor<B>, tau: f32) -> FloatTensor<B> {
        kernel::blend(Level::new(), B::slice_mut(&mut target), &B::slice(&online), tau);
        target
    }

    fn simd_tanh(input: FloatTensor<B>) -> FloatTensor<B> {
        let mut output = B::slice(&input).into_owned();
        kernel::tanh(Level::new(), &mut output);
        B::tensor(TensorData::new(output, input.shape()))
    }
}

#[cfg(feature = "flex")]
impl Slices for Flex {
    fn slice(tensor: &FloatTensor<Self>) -> Cow<'_, [f32]> {
        tensor.as_slice().map_or_else(|| Cow::Owned(tensor.to_contiguous().storage().to_vec()), Cow::Borrowed)
    }

    fn slice_mut(tensor: &mut FloatTensor<Self>) -> &mut [f32] {
        tensor.storage_mut()
    }

    fn tensor(data: TensorData) -> FloatTensor<Self> {
        burn_flex::FlexTensor::from_data(data)
    }
}

#[cfg(feature = "ndarray")]
impl Slices for NdArray {
    fn slice(tensor: &FloatTensor<Self>) -> Cow<'_, [f32]> {
        let burn_ndarray::NdArrayTensor::F32(storage) = tensor else { unreachable!("every float tensor here is f32") };
        let view = storage.view();
        view.to_slice().map_or_else(|| view.iter().copied().collect(), Cow::Borrowed)
    }

    fn slice_mut(tensor: &mut FloatTensor<Self>) -> &mut [f32] {
        let burn_ndarray::NdArrayTensor::F32(storage) = tensor else { unreachable!("every float tensor here is f32") };
        storage.ensure_owned().as_slice_mut().expect("a whole buffer is contiguous")
    }

    fn tensor(data: TensorData) -> FloatTensor<Self> {
        burn_ndarray::NdArrayTensor::from_data(data)
    }
}
