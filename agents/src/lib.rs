//! The learners, on burn, with the loop that trains them against auv-server, and the `auv-agent` command.

pub mod cli;
pub mod config;
pub mod experiment;
pub mod learn;
pub mod nn;
pub mod reproduce;
pub mod run;
pub mod server;
pub mod train;
