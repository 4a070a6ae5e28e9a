//! DDPG and DQN on burn, trained against auv-server.

pub mod baselines;
pub mod cli;
pub mod compare;
pub mod config;
pub mod evaluate;
pub mod learn;
pub mod link;
pub mod nn;
pub mod onnx;
#[cfg(feature = "plain")]
pub mod plain;
pub mod report;
pub mod reproduce;
pub mod run;
pub mod seeds;
pub mod subject;
pub mod table;
pub mod train;
