//! Snapshots of version 1 held bare numbers. This names them, in the order that each task then had.

use super::{Pool, Section};

/// Version 1 also stored a drawn vehicle's coefficients. They are now worked out from the episode's key, so their
/// section has no name, and is skipped.
const COEFFICIENTS: &str = "";
/// It stored none if all episodes flew one vehicle, 36 for that release's vertical model, and 84 for its spatial one.
const COEFFICIENT_COUNTS: [usize; 3] = [0, 36, 84];

// A pool has only some of these sections, and those that it lacks took no room.
#[rustfmt::skip]
const FLIGHT: &[&str] = &[
    "vehicle.x", "vehicle.y", "vehicle.theta", "vehicle.vx", "vehicle.vy", "vehicle.wz",
    "vehicle.north", "vehicle.east", "vehicle.down", "vehicle.eta", "vehicle.epsilon_1", "vehicle.epsilon_2",
    "vehicle.epsilon_3", "vehicle.u", "vehicle.v", "vehicle.w", "vehicle.p", "vehicle.q", "vehicle.r",
    "actuator.stern_plane", "actuator.rudder", "actuator.thrust",
    "command.stern_plane", "command.rudder", "command.thrust",
    "vehicle.energy", COEFFICIENTS,
];
#[rustfmt::skip]
const WATER: &[&str] = &[
    "water.steady", "water.gust", "water.amplitude", "water.peak_frequency", "water.wave_direction", "water.z",
    "water.orbital", "water.elevation", "water.phases",
];
#[rustfmt::skip]
const TASK: &[&str] = &[
    "depth.target_depth", "depth.steps_in_band",
    "terrain.target_altitude", "terrain.altitude", "terrain.steps_in_band", "terrain.is_success", "terrain.collision",
    "point.x", "point.y", "point.heading", "point.turn", "point.path",
    "ending.is_success", "ending.collision", "ending.out_of_bounds",
    "navigation.path", "navigation.reached", "navigation.goal",
    "sonar.distances", "seabed", "waypoints", "obstacles",
];
const CLOCK: &[&str] = &["clock.key", "clock.steps"];
#[rustfmt::skip]
const EFFECTS: &[&str] = &[
    "step.reward_depth", "step.reward_pitch", "step.reward_pitch_rate", "step.reward_band", "step.reward_altitude",
    "step.reward_progress", "step.reward_time", "step.reward_turn", "step.reward_rudder", "step.reward_energy",
    "step.reward_proximity", "step.reward_waypoint", "step.reward_ending", "step.reward_fin_travel",
    "actions.recent", "actions.applied", "actions.delay",
    "sensors.frames", "sensors.integral", "sensors.truth", "sensors.biases",
];

impl Pool {
    /// The layout of a version 1 snapshot of this pool that has `values` numbers in all.
    pub fn version_1_layout(&self, values: usize) -> Vec<Section> {
        let stored = self.environment.simulator.layout().stored();
        let size_of = |name: &str| stored.iter().find(|(own, _)| own == name).map_or(0, |(_, span)| span.len());
        let is_point = size_of("point.x") > 0;
        let order = if is_point {
            [TASK, WATER, CLOCK, EFFECTS].concat()
        } else {
            [FLIGHT, WATER, TASK, CLOCK, EFFECTS].concat()
        };

        let spare = (values / self.num_envs()).saturating_sub(order.iter().map(|name| size_of(name)).sum());
        let coefficients = if COEFFICIENT_COUNTS.contains(&spare) { spare } else { 0 };
        let section = |name: &str| Section {
            name: name.into(),
            size: if name == COEFFICIENTS { coefficients } else { size_of(name) },
        };
        order.into_iter().map(section).filter(|section| section.size > 0).collect()
    }
}
