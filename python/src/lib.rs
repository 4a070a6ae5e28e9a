//! `auv_gym._native`: the Rust client as Python sees it. Whatever happens at every step happens here, and
//! `auv_gym/_native.pyi` describes it.

mod arrays;
mod controllers;
mod error;
mod infos;
mod loaded;
mod measure;
mod pool;
mod source;
mod spec;

use pyo3::prelude::*;

/// The package's `auv-server` command needs it to measure what its pools take.
#[global_allocator]
static ALLOCATOR: auv_server::CountingAllocator = auv_server::CountingAllocator;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;
    use pyo3::types::PyDict;

    use crate::{error::blocking, source, spec};
    #[pymodule_export]
    use crate::{loaded::Loaded, measure::measure, pool::Pool};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn list_environments<'py>(py: Python<'py>, server: &str) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let specs = blocking(py, || source::client(server)?.list_environments())?;
        specs.iter().map(|spec| spec::describe(py, spec)).collect()
    }

    #[pyfunction]
    fn run_server(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| auv_server::cli::run(arguments))
    }
}
