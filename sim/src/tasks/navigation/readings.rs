//! What the task observes besides its sonar, and its start states.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use super::config::{NavigationConfig, SpatialConfig};
use crate::lanes::{Lanes, Row, Vector, atan2, dot, minus};
use crate::pose::Pose;
use crate::readout::Readout;
use crate::vehicle::SpatialFlight;
use crate::world::{EXTENT, MAX_DEPTH};
use crate::{Component, InfoKey, Role};

const MAX_START_RATE: f64 = 2.0;

/// The places among the actuators of the two fins that have observations of their own, where the vehicle has them.
#[derive(Clone, Copy)]
pub struct Fins {
    pub rudder: Option<usize>,
    pub stern_plane: Option<usize>,
}

pub struct Instruments<'a> {
    pub flight: &'a SpatialFlight,
    pub fins: Fins,
    pub config: &'a NavigationConfig,
    /// None at one depth.
    pub spatial: Option<&'a SpatialConfig>,
    pub waypoint_count: usize,
}

fn rate(name: &str) -> Component {
    Component::symmetric(name, "rad/s", 10.0, 0.15)
}

fn roll() -> Component {
    Component::symmetric("roll", "rad", PI, 0.3)
}

fn pitch() -> Component {
    Component::symmetric("pitch", "rad", PI / 2.0, 0.3)
}

impl Instruments<'_> {
    /// A speed whose usual size is this share of the cruise speed.
    fn speed(&self, name: &str, share: f64) -> Component {
        let cruise = self.flight.vehicle().usual_speed();
        Component::symmetric(name, "m/s", 10.0 * cruise + 20.0, share * cruise)
    }

    /// Along the hull's axes.
    #[inline(always)]
    pub fn ground_velocity<S: Simd>(&self, block: &[Row], pose: &Pose<S>) -> Vector<S> {
        let water = pose.in_body(self.flight.water.velocity(pose.velocity[0].simd, block));
        [pose.velocity[0] + water[0], pose.velocity[1] + water[1], pose.velocity[2] + water[2]]
    }

    /// `goal` is the next waypoint, and `reached` counts those before it.
    #[inline(always)]
    pub fn observe<S: Simd>(&self, block: &[Row], goal: Vector<S>, reached: Lanes<S>, out: &mut Readout<Component>) {
        let simd = reached.simd;
        let flight = self.flight;
        let pose = flight.pose(simd, block);
        let to_goal = minus(goal, pose.position);
        let [east, north, _] = pose.axes[0];
        let bearing = atan2(to_goal[1] * east - to_goal[0] * north, to_goal[0] * east + to_goal[1] * north);
        let ground = self.ground_velocity(block, &pose);

        out.put(bearing * (1.0 / PI), || {
            Component::symmetric("goal_bearing", "180 deg", 1.0, 0.25).with_meaning("off the heading, positive to port")
        });
        out.put(dot(to_goal, to_goal).sqrt(), || {
            Component::new("goal_distance", "m", [0.0, 4.0 * EXTENT], 100.0).with_meaning("in a straight line")
        });
        out.put(pose.velocity[0], || self.speed("vx", 1.0).with_meaning("forward, through the water"));
        out.put(ground[0], || self.speed("ground_forward", 1.0).with_meaning("forward, over the ground"));
        out.put(ground[1], || self.speed("ground_port", 0.2).with_meaning("to port, over the ground"));
        out.put(pose.rates[2], || rate("turn_rate").with_meaning("positive to port"));
        if let Some(rudder) = self.fins.rudder {
            out.put(flight.actuator_state(simd, block, rudder), || flight.actuator_component(rudder, "rudder"));
        }
        if self.spatial.is_none() {
            return;
        }

        let attitude = pose.attitude();
        let climb_rate = dot([pose.axes[0][2], pose.axes[1][2], pose.axes[2][2]], ground);
        let count = self.waypoint_count as f64;
        out.put(to_goal[2], || {
            Component::symmetric("goal_height", "m", MAX_DEPTH, 5.0)
                .with_meaning("of the next waypoint above the vehicle")
        });
        out.put(-pose.position[2], || {
            Component::symmetric("depth", "m", MAX_DEPTH, 15.0).with_meaning("positive down from the surface")
        });
        out.put(attitude[0], || roll().with_meaning("positive starboard down"));
        out.put(attitude[1], || pitch().with_meaning("positive nose up"));
        out.put(pose.rates[1], || rate("pitch_rate").with_meaning("positive nose up"));
        out.put(climb_rate, || self.speed("climb_rate", 0.2).with_meaning("straight up, over the ground"));
        if let Some(fin) = self.fins.stern_plane {
            out.put(flight.actuator_state(simd, block, fin), || flight.actuator_component(fin, "fin"));
        }
        out.put(count - reached, || {
            Component::new("waypoints_left", "1", [0.0, count], count).with_meaning("the next one included")
        });
        // Thrusters can control the roll, and they come last among the actuators.
        if flight.actuators.last().is_some_and(|actuator| actuator.role() == Role::Thruster) {
            out.put(pose.rates[0], || rate("roll_rate").with_meaning("positive starboard down"));
        }
        for (index, actuator) in flight.actuators.iter().enumerate() {
            if actuator.role() != Role::Propeller && ![self.fins.rudder, self.fins.stern_plane].contains(&Some(index)) {
                out.put(flight.actuator_state(simd, block, index), || flight.actuator_component(index, &actuator.name));
            }
        }
    }

    #[inline(always)]
    pub fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let pose = self.flight.pose(simd, block);
        let water = self.flight.water.velocity(simd, block);
        out.vector(["true_x", "true_y", "true_z"], "m", pose.position);
        out.vector(["true_roll", "true_pitch", "true_heading"], "rad", pose.attitude());
        out.vector(["true_vx", "true_v_port", "true_v_up"], "m/s", pose.velocity);
        out.vector(["true_roll_rate", "true_pitch_rate", "true_turn_rate"], "rad/s", pose.rates);
        out.vector(["true_water_east", "true_water_north", "true_water_up"], "m/s", water);
        for (index, actuator) in self.flight.actuators.iter().enumerate() {
            if actuator.role() != Role::Propeller {
                let name = if Some(index) == self.fins.stern_plane { "fin" } else { &actuator.name };
                let describe = || InfoKey::value(format!("true_{name}"), actuator.unit());
                out.put(self.flight.actuator_state(simd, block, index), describe);
            }
        }
    }

    pub fn start_space(&self) -> Vec<Component> {
        let arena = self.config.arena;
        let [x, y] = ["x", "y"].map(|name| Component::new(name, "m", arena, arena[1] - arena[0]));
        let heading = Component::symmetric("heading", "rad", PI, 1.0);
        let Some(spatial) = self.spatial else { return vec![x, y, heading] };
        let depth = Component::new("depth", "m", [0.0, spatial.floor_depth], spatial.floor_depth);
        let cruise = self.flight.vehicle().usual_speed();
        let velocity = ["vx", "v_port", "v_up"].map(|name| Component::symmetric(name, "m/s", 3.0 * cruise, cruise));
        let rates = ["roll_rate", "pitch_rate", "turn_rate"]
            .map(|name| Component::symmetric(name, "rad/s", MAX_START_RATE, 0.15));
        [[x, y, depth], [roll(), pitch(), heading], velocity, rates].concat()
    }
}
