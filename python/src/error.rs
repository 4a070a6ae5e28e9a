//! The client's errors as Python exceptions, and Ctrl-C while it waits.

use std::cell::Cell;

use auv_client::{Code, Error};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pub mod python {
    use pyo3::import_exception;

    import_exception!(auv_gym.errors, Error);
    import_exception!(auv_gym.errors, AuthenticationError);
    import_exception!(auv_gym.errors, ClosedError);
    import_exception!(auv_gym.errors, ForkedError);
    import_exception!(auv_gym.errors, InvalidArgumentError);
    import_exception!(auv_gym.errors, LimitError);
    import_exception!(auv_gym.errors, ResetNeededError);
    import_exception!(auv_gym.errors, ServerLostError);
    import_exception!(auv_gym.errors, ServerUnreachableError);
    import_exception!(auv_gym.errors, SimulationError);
}

thread_local! {
    /// What a signal handler raised while this thread waited.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs Python's signal handlers, and says whether one raised.
pub fn interrupted() -> bool {
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    raised.map(|error| RAISED.set(Some(error))).is_some()
}

/// Lets other Python threads run during `call`.
pub fn blocking<T: Send>(py: Python<'_>, call: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    py.detach(call).map_err(exception)
}

pub fn invalid(message: String) -> PyErr {
    python::InvalidArgumentError::new_err(message)
}

/// An exception that Python raised on the way comes back as it was. Other failures keep their whole chain of causes.
pub fn failure(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    match error.downcast::<PyErr>().map_err(anyhow::Error::downcast::<Error>) {
        Ok(raised) => raised,
        Err(Ok(error)) => exception_saying(error, message),
        Err(Err(_)) => invalid(message),
    }
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    exception_saying(error, message)
}

fn exception_saying(error: Error, message: String) -> PyErr {
    match error {
        Error::Refused { code: Code::InvalidArgument, .. } | Error::Usage(_) => invalid(message),
        Error::Refused { code: Code::FailedPrecondition, .. } => python::ResetNeededError::new_err(message),
        Error::Refused { code: Code::ResourceExhausted, .. } => python::LimitError::new_err(message),
        Error::Refused { code: Code::Aborted, .. } => python::SimulationError::new_err(message),
        Error::Refused { code: Code::Unauthenticated | Code::PermissionDenied, .. } => {
            python::AuthenticationError::new_err(message)
        }
        Error::Unreachable { .. } => python::ServerUnreachableError::new_err(message),
        Error::Lost { .. } => python::ServerLostError::new_err(message),
        Error::Forked => python::ForkedError::new_err(message),
        Error::Interrupted => RAISED.take().unwrap_or_else(|| PyKeyboardInterrupt::new_err(message)),
        _ => python::Error::new_err(message),
    }
}
