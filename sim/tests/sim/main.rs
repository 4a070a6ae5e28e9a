//! The simulator through its public interface.

mod avoidance;
mod depth;
mod drawn_vehicles;
mod effects;
mod every_task;
mod extremes;
mod failures;
mod files;
mod free;
mod long_steps;
mod navigation;
mod pinned;
mod pose_keeping;
mod reference;
mod rewards;
mod routes;
mod sensor_timing;
mod sheets;
mod snapshots;
mod spatial;
mod support;
mod terrain;
mod vehicles;
mod water;
