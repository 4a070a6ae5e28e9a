//! Environment ids, and how an id and a config become a task.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{self, Config, Keys};
use crate::simulator::{Simulator, simulator};
use crate::tasks::{avoidance::Avoidance, depth::Depth, free::Free, navigation::Navigation, terrain::Terrain};
use crate::tasks::{dock::Docking, path::PathFollowing, pose_keeping::PoseKeeping};
use crate::{Error, Spec};

struct Entry {
    id: &'static str,
    description: &'static str,
    build: fn(&mut Keys) -> Result<Box<dyn Simulator>, Error>,
    /// Where this id differs from the defaults of its task and of the effects, which are all off.
    preset: fn() -> Value,
}

const REGISTRY: &[Entry] = &[
    Entry {
        id: "AuvDepth-v0",
        description: "Dive from the surface to a target depth and hold it, with the stern plane of a REMUS 100.",
        build: |keys| simulator(keys, Depth::new),
        preset: || json!({"max_episode_steps": 1000}),
    },
    Entry {
        id: "AuvSonarSingle-v0",
        description: "Steer past one obstacle to a goal, by sonar.",
        build: |keys| simulator(keys, Avoidance::new),
        preset: || json!({"max_episode_steps": 400, "obstacles": [[60, 60, 5]]}),
    },
    Entry {
        id: "AuvSonarTen-v0",
        description: "Steer through a fixed map of ten obstacles to a goal, by sonar.",
        build: |keys| simulator(keys, Avoidance::new),
        preset: || {
            let centres =
                [(75, 75), (30, 30), (20, 45), (50, 65), (80, 60), (60, 80), (20, 15), (70, 35), (10, 50), (50, 20)];
            json!({"max_episode_steps": 400, "obstacles": centres.map(|(x, y)| [x, y, 5])})
        },
    },
    Entry {
        id: "AuvSonar-v0",
        description: "Steer to a goal by sonar, through ten obstacles that are placed anew for each episode.",
        build: |keys| simulator(keys, Avoidance::new),
        preset: || json!({"max_episode_steps": 400}),
    },
    Entry {
        id: "AuvDepthSea-v0",
        description: "Follow changing depth set points in currents and waves, with noisy sensors and an uncertain vehicle.",
        build: |keys| simulator(keys, Depth::new),
        preset: || {
            json!({
                "max_episode_steps": 600, "step_seconds": 0.2, "observation": "sea", "band": 0.4,
                "target_depth": [3, 30], "target_change_seconds": 40, "start_at_target": true, "start_noise": 0.5,
                "c_theta": 0, "c_w": 0, "c_r": 0.5, "fin_travel_penalty": 0.5,
                "hydrodynamic_spread": 0.2, "net_buoyancy": [0, 6], "thrust_scale": [0.8, 1.5],
                "action_delay": [0, 2], "fin_rate_limit_deg": 30, "action_history": 2, "error_integral_seconds": 10,
                "current_speed": [0, 0.5], "current_direction_deg": [-180, 180], "current_vertical": [-0.02, 0.02],
                "current_gust": 0.05, "current_gust_vertical": 0.02,
                "wave_height": [0.2, 0.8], "wave_period": [6, 10], "wave_direction_deg": [-180, 180],
                "sensor_noise": {"depth_error": 0.02, "pitch": 0.003, "vx": 0.02, "vy": 0.01, "pitch_rate": 0.003, "climb_rate": 0.01},
                "sensor_bias": {"pitch": 0.01, "pitch_rate": 0.002},
                "sensor_dropout": {"climb_rate": 0.02},
            })
        },
    },
    Entry {
        id: "AuvTerrain-v0",
        description: "Hold an altitude over an unknown seabed, with an altimeter and a fan of beams that looks ahead.",
        build: |keys| simulator(keys, Terrain::new),
        preset: || {
            json!({
                "max_episode_steps": 600, "fin_travel_penalty": 0.25,
                "hydrodynamic_spread": 0.2, "net_buoyancy": [0, 6], "thrust_scale": [0.8, 1.5],
                "action_delay": [0, 2], "fin_rate_limit_deg": 30, "action_history": 2, "error_integral_seconds": 10,
                "current_speed": [0, 0.3], "current_direction_deg": [-180, 180],
                "current_gust": 0.05, "current_gust_vertical": 0.01,
                "sensor_noise": {
                    "altitude_error": 0.03, "pitch": 0.003, "vx": 0.02, "vy": 0.01, "pitch_rate": 0.003, "climb_rate": 0.01,
                    "sonar": 0.002,
                },
                "sensor_bias": {"pitch": 0.01, "pitch_rate": 0.002},
                "sensor_dropout": {"altitude_error": 0.02, "climb_rate": 0.02, "sonar": 0.02},
            })
        },
    },
    Entry {
        id: "AuvSonarSea-v0",
        description: "Steer a REMUS 100 to a goal in a current, past circles, polygons and moving obstacles, by an imperfect sonar.",
        build: |keys| simulator(keys, Navigation::level),
        preset: || sonar_at_sea(json!({"polygon_count": 4, "moving_count": 3})),
    },
    Entry {
        id: "AuvTraffic-v0",
        description: "Steer a REMUS 100 to a goal by sonar, through a field of fast moving obstacles that fills the arena.",
        build: |keys| simulator(keys, Navigation::level),
        preset: || {
            sonar_at_sea(json!({
                "obstacle_area": [-30, 130], "obstacle_count": 9, "polygon_count": 9,
                "moving_count": 22, "moving_speed": [0.5, 1.2],
            }))
        },
    },
    Entry {
        id: "AuvNavigate3d-v0",
        description: "Reach waypoints among obstacles in a current, in six degrees of freedom, with a grid of sonar beams.",
        build: |keys| simulator(keys, Navigation::spatial),
        preset: || {
            json!({
                "max_episode_steps": 600, "start_depth": 15, "goal_radius": 4, "arena": [-30, 150], "obstacle_area": [0, 120],
                "obstacle_count": 30, "obstacle_radius": [4, 7], "obstacle_gap": 0,
                "beams": 7, "field_of_view_deg": 150, "beam_width_deg": 25, "sonar_range": 25,
                "rudder_penalty": 0, "energy_penalty": 0.005, "fin_travel_penalty": 0.05, "fin_rate_limit_deg": 30,
                "action_history": 1,
                "current_speed": [0, 0.3], "current_direction_deg": [-180, 180], "current_vertical": [-0.02, 0.02],
                "current_gust": 0.05, "current_gust_vertical": 0.01,
                "sonar_miss": 0.02, "sonar_ghost": 0.002,
                "sensor_noise": {
                    "sonar": 0.005, "goal_bearing": 0.005, "vx": 0.02, "ground_forward": 0.02, "ground_port": 0.02,
                    "climb_rate": 0.01, "roll": 0.003, "pitch": 0.003, "pitch_rate": 0.003, "turn_rate": 0.003,
                },
            })
        },
    },
    Entry {
        id: "AuvFree-v0",
        description: "Any vehicle in any water, with its actuators as the action, its state as the observation and no task.",
        build: |keys| simulator(keys, Free::new),
        preset: || json!({"max_episode_steps": 1000}),
    },
    Entry {
        id: "AuvStation-v0",
        description: "Reach a position and an attitude with a BlueROV2 Heavy, and hold them in currents and waves.",
        build: |keys| simulator(keys, PoseKeeping::station),
        preset: || hovering_at_sea(json!({"max_episode_steps": 300, "current_speed": [0, 0.35]})),
    },
    Entry {
        id: "AuvTrack-v0",
        description: "Follow a timed trajectory in position and attitude with a BlueROV2 Heavy, in currents and waves.",
        build: |keys| simulator(keys, PoseKeeping::track),
        preset: || {
            hovering_at_sea(json!({
                "max_episode_steps": 400, "current_speed": [0, 0.2], "start_distance": [0, 0.3], "start_heading_deg": 30,
            }))
        },
    },
    Entry {
        id: "AuvPath-v0",
        description: "Follow a survey line or waypoints in three dimensions with a REMUS 100, in a cross-current.",
        build: |keys| simulator(keys, PathFollowing::new),
        preset: || {
            let noise = json!({"offset_starboard": 0.03, "offset_down": 0.02});
            under_way_at_sea(json!({"max_episode_steps": 1200, "current_speed": [0.1, 0.45]}), noise)
        },
    },
    Entry {
        id: "AuvDock-v0",
        description: "Enter a funnel with a BlueROV2 Heavy in a cross-current, guided by a slow and late acoustic fix.",
        build: |keys| simulator(keys, Docking::new),
        preset: || {
            let own = json!({
                "vehicle": "bluerov2-heavy", "max_episode_steps": 600, "current_speed": [0.1, 0.3],
                "sensor_rate": {"fix": 1}, "sensor_latency": {"fix": 0.8},
            });
            let mut preset = under_way_at_sea(own, json!({"fix": 0.08, "offset_down": 0.01}));
            preset["sensor_dropout"]["fix"] = json!(0.2);
            preset
        },
    },
];

/// The vehicle, the water and the sensors of following a path and of docking, with an id's `own` keys and sensors.
fn under_way_at_sea(own: Value, own_noise: Value) -> Value {
    let mut noise = config::table(json!({
        "yaw": 0.005, "roll": 0.003, "pitch": 0.003, "u": 0.02,
        "ground_u": 0.01, "ground_v": 0.01, "ground_w": 0.01, "p": 0.005, "q": 0.005, "r": 0.005,
    }));
    noise.extend(config::table(own_noise));
    let mut preset = config::table(json!({
        "action_delay": [0, 1], "action_history": 1, "fin_rate_limit_deg": 30, "fin_travel_penalty": 0.03,
        "current_direction_deg": [-180, 180], "current_vertical": [-0.02, 0.02],
        "current_gust": 0.05, "current_gust_vertical": 0.02,
        "sensor_noise": noise,
        "sensor_bias": {"ground_u": 0.005, "ground_v": 0.005, "ground_w": 0.005, "p": 0.002, "q": 0.002, "r": 0.002},
        "sensor_dropout": {"ground_u": 0.02, "ground_v": 0.02, "ground_w": 0.02},
    }));
    preset.extend(config::table(own));
    preset.into()
}

/// Holding station and tracking have the same, and waves too.
fn hovering_at_sea(own: Value) -> Value {
    let mut preset = config::table(json!({
        "vehicle": "bluerov2-heavy", "fin_travel_penalty": 0.1,
        "wave_height": [0.2, 0.8], "wave_period": [6, 10], "wave_direction_deg": [-180, 180],
    }));
    preset.extend(config::table(own));
    let noise = json!({"position": 0.01, "roll_error": 0.003, "pitch_error": 0.003, "yaw_error": 0.005});
    under_way_at_sea(preset.into(), noise)
}

/// The water and the sensors that the level avoidance tasks share, with the keys of one task's map.
fn sonar_at_sea(map: Value) -> Value {
    let mut preset = config::table(json!({
        "max_episode_steps": 500, "history": 2, "fin_rate_limit_deg": 30,
        "current_speed": [0, 0.4], "current_direction_deg": [-180, 180], "current_gust": 0.05,
        "sonar_miss": 0.05, "sonar_ghost": 0.01,
        "sensor_noise": {"sonar": 0.005, "goal_bearing": 0.005, "vx": 0.02, "ground_forward": 0.02, "ground_port": 0.02, "turn_rate": 0.003},
    }));
    preset.extend(config::table(map));
    preset.into()
}

pub fn environment_ids() -> impl Iterator<Item = &'static str> {
    REGISTRY.iter().map(|entry| entry.id)
}

/// One id under one config, checked and ready to fill a [`Pool`](crate::Pool).
pub struct Environment {
    pub id: &'static str,
    pub description: &'static str,
    /// Every key with its value.
    pub config: Config,
    pub(crate) max_episode_steps: Option<u64>,
    pub(crate) simulator: Box<dyn Simulator>,
}

#[derive(Serialize, Deserialize)]
struct TimeLimit {
    max_episode_steps: Option<u64>,
}

impl Environment {
    pub fn new(id: &str, overrides: &Config) -> Result<Self, Error> {
        let entry = REGISTRY.iter().find(|entry| entry.id == id);
        let entry = entry.ok_or_else(|| Error::Invalid(config::unknown("environment id", id, environment_ids())))?;
        let preset = config::table((entry.preset)());
        let mut keys = Keys::new(&preset, overrides);
        let simulator = (entry.build)(&mut keys)?;
        let TimeLimit { max_episode_steps } = keys.read(TimeLimit { max_episode_steps: None })?;
        if max_episode_steps == Some(0) {
            return Err(config::invalid("max_episode_steps", "must be at least 1, or null for no limit"));
        }
        Ok(Self { id: entry.id, description: entry.description, config: keys.finish()?, max_episode_steps, simulator })
    }

    pub fn spec(&self) -> &Spec {
        self.simulator.spec()
    }
}
