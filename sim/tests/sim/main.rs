//! The simulator through its public interface.

mod avoidance;
mod depth;
mod every_task;
mod reference;
mod support;
