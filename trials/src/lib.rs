//! Checks a vehicle's model: by a sea trial, against logs, and by a fit to logs.
//!
//! It compiles no burn and holds no equations of motion. Every flight is one of AuvFree-v0, through the client.

pub mod cli;
mod commands;
mod flights;
mod identify;
pub mod log;
mod maneuver;
mod replay;
mod stretch;

use auv_control::vehicle::{self, free_pool, state};
