//! The simulator through its public interface.

mod avoidance;
mod depth;
mod every_task;
mod pinned;
mod reference;
mod support;
