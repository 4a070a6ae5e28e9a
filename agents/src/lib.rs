//! DDPG and DQN on burn, trained against auv-server.

pub mod learn;
pub mod nn;
#[cfg(feature = "plain")]
pub mod plain;
