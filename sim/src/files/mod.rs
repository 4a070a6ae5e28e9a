//! Vehicles and seabeds as data.

pub mod seabed;
pub mod vehicle;
