//! Info columns in the forms that Gymnasium and Stable-Baselines3 want.

use auv_client::v1::{EnvironmentSpec, InfoColumn};
use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyString};

/// The keys as Python strings, made once: each with the `_key` that names its mask.
pub struct InfoKeys(Vec<[Py<PyString>; 2]>);

impl InfoKeys {
    pub fn new(py: Python<'_>, spec: &EnvironmentSpec) -> Self {
        let keys = spec.info_keys.iter().map(|key| [key.name.clone(), format!("_{}", key.name)]);
        Self(keys.map(|names| names.map(|name| PyString::intern(py, &name).unbind())).collect())
    }

    /// One environment's infos.
    pub fn row<'py>(&self, py: Python<'py>, columns: &[InfoColumn], row: usize) -> PyResult<Bound<'py, PyDict>> {
        let infos = PyDict::new(py);
        for ([key, _], column) in self.0.iter().zip(columns) {
            match column.flags.get(row) {
                Some(flag) => infos.set_item(key, flag)?,
                None => infos.set_item(key, column.values[row])?,
            }
        }
        Ok(infos)
    }

    /// Like `row`, but fills in a copy of `blank`, which is faster than adding a key at a time.
    pub fn row_from_blank<'py>(
        &self,
        blank: &Bound<'py, PyDict>,
        columns: &[InfoColumn],
        row: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let infos = blank.copy()?;
        for ([key, _], column) in self.0.iter().zip(columns) {
            match column.flags.get(row) {
                Some(false) => {}
                Some(true) => infos.set_item(key, true)?,
                None => infos.set_item(key, column.values[row])?,
            }
        }
        Ok(infos)
    }

    /// Every key, with the value false.
    pub fn blank<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.iter().map(|[key, _]| (key, false)).into_py_dict(py)
    }

    /// A vector environment's infos. `columns` have one row for each true in `mask`, and the rest become zeros.
    pub fn batch<'py>(&self, py: Python<'py>, columns: Vec<InfoColumn>, mask: &[bool]) -> PyResult<Bound<'py, PyDict>> {
        let infos = PyDict::new(py);
        for ([key, mask_key], column) in self.0.iter().zip(columns) {
            match column.flags.is_empty() {
                true => infos.set_item(key, spread(py, column.values, mask))?,
                false => infos.set_item(key, spread(py, column.flags, mask))?,
            }
            infos.set_item(mask_key, PyArray1::from_slice(py, mask))?;
        }
        Ok(infos)
    }
}

/// Drops the rows that `mask` leaves out.
pub fn keep_rows(columns: &mut [InfoColumn], mask: &[bool]) {
    fn keep<T>(values: &mut Vec<T>, mask: &[bool]) {
        let mut kept = mask.iter();
        values.retain(|_| kept.next() == Some(&true));
    }
    for column in columns {
        keep(&mut column.flags, mask);
        keep(&mut column.values, mask);
    }
}

/// The indices at which `mask` is true.
pub fn selected(mask: &[bool]) -> impl Iterator<Item = usize> {
    mask.iter().enumerate().filter_map(|(index, &is_selected)| is_selected.then_some(index))
}

fn spread<'py, T: Element + Copy + Default>(py: Python<'py>, rows: Vec<T>, mask: &[bool]) -> Bound<'py, PyArray1<T>> {
    if rows.len() == mask.len() {
        return PyArray1::from_vec(py, rows);
    }
    let mut column = vec![T::default(); mask.len()];
    selected(mask).zip(rows).for_each(|(env, value)| column[env] = value);
    PyArray1::from_vec(py, column)
}
