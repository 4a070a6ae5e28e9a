//! Columns to and from NumPy.

use numpy::ndarray::Array2;
use numpy::{Element, PyArray2, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyInt};

use crate::error::invalid;

/// `values` must hold `rows` whole rows, as the client makes sure of.
pub fn matrix<T: Element>(py: Python<'_>, values: Vec<T>, rows: usize) -> Bound<'_, PyArray2<T>> {
    let array = Array2::from_shape_vec((rows, values.len() / rows), values).expect("the rows are whole");
    PyArray2::from_owned_array(py, array)
}

/// Reads anything that NumPy takes for numbers, row by row. Axes of length 1 may be missing or added, but a transposed
/// batch is refused: on the wire it would be a flat list of the right length.
pub fn numbers(name: &str, object: &Bound<'_, PyAny>, expected: &[usize]) -> PyResult<Vec<f64>> {
    let check = |shape: &[usize]| {
        let is_long = |length: &&usize| **length != 1;
        if shape.iter().filter(is_long).eq(expected.iter().filter(is_long)) {
            return Ok(());
        }
        Err(invalid(format!("{name}: expected the shape {expected:?}, got {shape:?}")))
    };
    let usual = read(object, |value: f32| value.into())
        .or_else(|| read(object, |value: i64| value as f64))
        .or_else(|| read(object, |value: f64| value));
    if let Some((shape, values)) = usual {
        return check(shape).map(|()| values);
    }
    let py = object.py();
    if (object.is_instance_of::<PyInt>() || object.is_instance(&numpy::dtype::<i64>(py).typeobj())?)
        && let Ok(index) = object.extract()
    {
        return check(&[]).map(|()| vec![index]);
    }
    let array = convert(object).map_err(|error| {
        let is_bad_input = error.is_instance_of::<PyValueError>(py)
            || error.is_instance_of::<PyTypeError>(py)
            || error.is_instance_of::<PyOverflowError>(py);
        if is_bad_input { invalid(format!("{name}: expected numbers ({})", error.value(py))) } else { error }
    })?;
    check(array.shape())?;
    Ok(array.to_vec()?)
}

/// None unless `object` is an array of `T` that can be read in place.
fn read<'a, T: Element + Copy + 'a>(
    object: &'a Bound<'_, PyAny>,
    widen: impl Fn(T) -> f64,
) -> Option<(&'a [usize], Vec<f64>)> {
    let array = object.cast::<PyArrayDyn<T>>().ok().filter(|array| array.is_c_contiguous())?;
    let values = array.try_readonly().ok()?.as_slice().ok()?.iter().map(|&value| widen(value)).collect();
    Some((array.shape(), values))
}

fn convert<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    static AS_ARRAY: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
    let py = object.py();
    let array = AS_ARRAY.import(py, "numpy", "asarray")?.call1((object,))?;
    // Without the casting rule, text and None would pass for numbers.
    let options = [("order", "C"), ("casting", "same_kind")].into_py_dict(py)?;
    Ok(array.call_method(pyo3::intern!(py, "astype"), (numpy::dtype::<f64>(py),), Some(&options))?.cast_into()?)
}
