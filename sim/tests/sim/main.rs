//! The simulator through its public interface.

mod avoidance;
mod depth;
mod effects;
mod every_task;
mod files;
mod long_steps;
mod passage;
mod pinned;
mod reference;
mod routes;
mod sheets;
mod spatial;
mod support;
mod terrain;
mod water;
