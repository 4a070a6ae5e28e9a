//! What a TD error costs.

#[cfg(feature = "plain")]
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    Squared,
    Huber,
}

impl Loss {
    /// The loss's derivative at an error.
    pub(super) fn slope(self, error: f32) -> f32 {
        match self {
            Self::Squared => 2.0 * error,
            Self::Huber => error.clamp(-1.0, 1.0),
        }
    }

    pub(super) fn of(self, error: f32) -> f32 {
        match self {
            Self::Squared => error * error,
            Self::Huber if error.abs() < 1.0 => 0.5 * error * error,
            Self::Huber => error.abs() - 0.5,
        }
    }

    /// The loss of each error, as autodiff can follow it.
    #[cfg(feature = "plain")]
    pub(super) fn of_tensor(self, errors: Tensor<2>) -> Tensor<2> {
        match self {
            Self::Squared => errors.square(),
            Self::Huber => {
                let size = errors.clone().abs();
                (errors.square() * 0.5).mask_where(size.clone().greater_elem(1.0), size - 0.5)
            }
        }
    }
}
