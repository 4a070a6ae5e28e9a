//! Saving and loading of the parts that both learners have.

use auv_control::tensors::{FormatError, Tensors, damaged};
use burn::tensor::Device;
use rand_pcg::Pcg64Mcg;

use crate::nn::{Network, NetworkState};

pub fn save_rng(state: &mut Tensors, name: &str, rng: &Pcg64Mcg) {
    state.insert(name, vec![rng.state() as u64, (rng.state() >> 64) as u64]);
}

pub fn load_rng(state: &Tensors, name: &str) -> Result<Pcg64Mcg, FormatError> {
    let halves = state.get_exact::<u64>(name, 2)?;
    Ok(Pcg64Mcg::new(u128::from(halves[0]) | u128::from(halves[1]) << 64))
}

/// A count that has room to go on counting.
pub fn load_count(state: &Tensors, name: &str) -> Result<u64, FormatError> {
    let count: u64 = state.scalar(name)?;
    if count < 1 << 62 { Ok(count) } else { Err(damaged(name, "is absurdly large")) }
}

pub fn save_network(state: &mut Tensors, name: &str, network: &impl Network) {
    let NetworkState { online, target, moments, adam_steps } = network.state();
    state.insert(&format!("{name}.online"), online);
    state.insert(&format!("{name}.target"), target);
    state.insert(&format!("{name}.moments"), moments);
    state.insert(&format!("{name}.adam_steps"), vec![adam_steps]);
}

pub fn load_network<N: Network>(
    state: &Tensors,
    name: &str,
    network: &mut N,
    device: &Device,
) -> Result<(), FormatError> {
    let count = network.shape().parameter_count();
    let loaded = NetworkState {
        online: state.get_finite(&format!("{name}.online"), count)?.to_vec(),
        target: state.get_finite(&format!("{name}.target"), count)?.to_vec(),
        moments: state.get_finite(&format!("{name}.moments"), 2 * count)?.to_vec(),
        adam_steps: load_count(state, &format!("{name}.adam_steps"))?,
    };
    *network = N::new(network.shape().clone(), loaded, device);
    Ok(())
}
