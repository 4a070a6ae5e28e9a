//! What a passage observes besides its sonar, and its spaces.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use super::config::{Action, MAX_DEPTH};
use super::{Kind, Passage};
use crate::lanes::{Row, Vector, atan2, dot, load, split, store};
use crate::vehicle::spatial_flight::{Pose, State};
use crate::world::EXTENT;
use crate::{ActionSpace, Component, InfoKey, Role};

/// A level passage has only this many of the readings.
const LEVEL_READINGS: usize = 7;
const MAX_START_RATE: f64 = 2.0;

impl Passage {
    pub(super) fn actions(&self) -> ActionSpace {
        let continuous = |names: &[&str]| {
            ActionSpace::Box(
                names
                    .iter()
                    .map(|&name| Component::command(name, if name == "thrust" { Role::Propeller } else { Role::Fin }))
                    .collect(),
            )
        };
        match &self.kind {
            Kind::Level(level) if level.action == Action::Discrete => {
                ActionSpace::Discrete(level.rudder_levels.iter().map(|level| format!("rudder {level:+}")).collect())
            }
            Kind::Level(_) => continuous(&["rudder"]),
            Kind::Spatial(_) => continuous(&["stern_plane", "rudder", "thrust"]),
        }
    }

    pub(super) fn observations(&self) -> Vec<Component> {
        let (cruise, fin_limit) = (self.flight.vehicle().cruise_speed(), self.flight.vehicle().fin_limit());
        let speed = |name, share: f64| Component::symmetric(name, "m/s", 10.0 * cruise + 20.0, share * cruise);
        let readings = [
            Component::symmetric("goal_bearing", "180 deg", 1.0, 0.25),
            Component::new("goal_distance", "m", [0.0, 4.0 * EXTENT], 100.0),
            speed("vx", 1.0),
            speed("ground_forward", 1.0),
            speed("ground_port", 0.2),
            Component::symmetric("turn_rate", "rad/s", 10.0, 0.15),
            Component::symmetric("rudder", "rad", fin_limit, fin_limit).with_role(Role::Fin).with_source("rudder"),
            Component::symmetric("goal_height", "m", MAX_DEPTH, 5.0),
            Component::symmetric("depth", "m", MAX_DEPTH, 15.0),
            Component::symmetric("roll", "rad", PI, 0.3),
            Component::symmetric("pitch", "rad", PI / 2.0, 0.3),
            Component::symmetric("pitch_rate", "rad/s", 10.0, 0.15),
            speed("climb_rate", 0.2),
            Component::symmetric("fin", "rad", fin_limit, fin_limit).with_role(Role::Fin).with_source("stern_plane"),
            Component::new("waypoints_left", "1", [0.0, self.route.count() as f64], self.route.count() as f64),
        ];
        let count = if self.is_level() { LEVEL_READINGS } else { readings.len() };
        let beam = |index| Component::beam(index, self.cones.angles[index], 0.5);
        (0..self.cones.angles.len()).map(beam).chain(readings.into_iter().take(count)).collect()
    }

    /// Fills what follows the beams in `observations()`. `to_goal` is in the world's frame.
    #[inline(always)]
    pub(super) fn read<S: Simd>(&self, block: &[Row], pose: &Pose<S>, to_goal: Vector<S>, readings: &mut [Row]) {
        let (simd, [east, north, _]) = (to_goal[0].simd, pose.axes[0]);
        let bearing = atan2(to_goal[1] * east - to_goal[0] * north, to_goal[0] * east + to_goal[1] * north);
        let water = pose.in_body(self.flight.water_velocity(simd, block));
        let ground = [pose.velocity[0] + water[0], pose.velocity[1] + water[1], pose.velocity[2] + water[2]];
        let [stern_plane, rudder, _] = load(simd, &split::<State>(block).0.actuators);
        let distance = dot(to_goal, to_goal).sqrt();
        store(
            readings,
            [bearing * (1.0 / PI), distance, pose.velocity[0], ground[0], ground[1], pose.rates[2], rudder],
        );
        if !self.is_level() {
            let [roll, pitch, _] = pose.attitude();
            let climb_rate = dot([pose.axes[0][2], pose.axes[1][2], pose.axes[2][2]], ground);
            let left = self.route.count() as f64 - self.split(block).0.reached.load(simd);
            let spatial = [to_goal[2], -pose.position[2], roll, pitch, pose.rates[1], climb_rate, stern_plane, left];
            store(&mut readings[LEVEL_READINGS..], spatial);
        }
    }

    pub(super) fn start_space(&self) -> Vec<Component> {
        let (arena, cruise) = (self.config.arena, self.flight.vehicle().cruise_speed());
        let [x, y] = ["x", "y"].map(|name| Component::new(name, "m", arena, arena[1] - arena[0]));
        let heading = Component::symmetric("heading", "rad", PI, 1.0);
        let Kind::Spatial(spatial) = &self.kind else { return vec![x, y, heading] };
        let depth = Component::new("depth", "m", [0.0, spatial.floor_depth], spatial.floor_depth);
        let attitude = [
            Component::symmetric("roll", "rad", PI, 0.3),
            Component::symmetric("pitch", "rad", PI / 2.0, 0.3),
            heading,
        ];
        let velocity = ["vx", "v_port", "v_up"].map(|name| Component::symmetric(name, "m/s", 3.0 * cruise, cruise));
        let rates = ["roll_rate", "pitch_rate", "turn_rate"]
            .map(|name| Component::symmetric(name, "rad/s", MAX_START_RATE, 0.15));
        [[x, y, depth], attitude, velocity, rates].concat()
    }

    pub(super) fn true_state() -> Vec<InfoKey> {
        let groups = [
            (["true_x", "true_y", "true_z"], "m"),
            (["true_roll", "true_pitch", "true_heading"], "rad"),
            (["true_vx", "true_v_port", "true_v_up"], "m/s"),
            (["true_roll_rate", "true_pitch_rate", "true_turn_rate"], "rad/s"),
            (["true_water_east", "true_water_north", "true_water_up"], "m/s"),
        ];
        let keys = groups.into_iter().flat_map(|(names, unit)| names.map(|name| InfoKey::value(name, unit)));
        keys.chain(["true_fin", "true_rudder"].map(|name| InfoKey::value(name, "rad"))).collect()
    }

    #[inline(always)]
    pub(super) fn read_true_state<S: Simd>(&self, simd: S, block: &[Row], rows: &mut [Row]) {
        let pose = Pose::of(simd, block);
        let groups =
            [pose.position, pose.attitude(), pose.velocity, pose.rates, self.flight.water_velocity(simd, block)];
        for (index, group) in groups.into_iter().enumerate() {
            store(&mut rows[3 * index..], group);
        }
        rows[15..].copy_from_slice(&split::<State>(block).0.actuators[..2]);
    }
}
