//! Running means for the logs.

use auv_control::tensors::{FormatError, Tensors};

pub struct RunningMeans {
    names: &'static [&'static str],
    /// A sum and a count for each name.
    totals: Vec<[f64; 2]>,
}

impl RunningMeans {
    pub fn new(names: &'static [&'static str]) -> Self {
        Self { names, totals: vec![[0.0; 2]; names.len()] }
    }

    pub fn record(&mut self, name: &str, value: f64) {
        let index = self.names.iter().position(|known| *known == name).expect("a metric is declared before use");
        self.totals[index][0] += value;
        self.totals[index][1] += 1.0;
    }

    pub fn take(&mut self) -> Vec<(&'static str, f64)> {
        let totals = self.names.iter().zip(self.totals.iter_mut().map(std::mem::take));
        totals.filter(|(_, [_, count])| *count > 0.0).map(|(&name, [sum, count])| (name, sum / count)).collect()
    }

    pub fn save(&self, state: &mut Tensors) {
        state.insert("learner.metrics", self.totals.as_flattened().to_vec());
    }

    pub fn load(&mut self, state: &Tensors) -> Result<(), FormatError> {
        self.totals.as_flattened_mut().copy_from_slice(state.get_exact("learner.metrics", 2 * self.names.len())?);
        Ok(())
    }
}

pub fn mean(values: impl ExactSizeIterator<Item = f32>) -> f64 {
    let count = values.len() as f64;
    values.map(f64::from).sum::<f64>() / count
}
