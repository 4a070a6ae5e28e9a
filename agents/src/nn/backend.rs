//! The choice of burn backend, and moving numbers in and out of tensors.

use burn::tensor::{Device, Tensor, TensorData};
use serde::{Deserialize, Serialize};

#[cfg(not(any(feature = "flex", feature = "ndarray")))]
compile_error!("auv-agent needs at least one of the features `flex` and `ndarray`");

/// The burn backend that holds the tensors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Backend {
    #[cfg_attr(feature = "flex", default)]
    Flex,
    #[cfg_attr(not(feature = "flex"), default)]
    NdArray,
}

impl Backend {
    /// The name on the command line, which is also that of the cargo feature.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flex => "flex",
            Self::NdArray => "ndarray",
        }
    }

    /// The backend's device, if it is built in.
    #[allow(deprecated, unreachable_patterns)]
    pub fn device(self) -> Option<Device> {
        match self {
            #[cfg(feature = "flex")]
            Self::Flex => Some(Device::flex()),
            #[cfg(feature = "ndarray")]
            Self::NdArray => Some(Device::ndarray()),
            _ => None,
        }
    }
}

/// A tensor of `rows` rows, from its values in row-major order.
pub fn matrix(values: Vec<f32>, rows: usize, device: &Device) -> Tensor<2> {
    let columns = values.len() / rows;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

pub fn vector(values: Vec<f32>, device: &Device) -> Tensor<1> {
    let len = values.len();
    Tensor::from_data(TensorData::new(values, [len]), device)
}

/// A tensor's values in row-major order.
pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().try_into_vec().expect("every float tensor here is f32")
}
