//! The simulator's plain types as protocol messages.

use auv_proto::config_to_struct;
use auv_proto::v1::{self, environment_spec};
use auv_sim::scene::{AltitudeTarget, Beam, Marker, Polyline, Purpose, Rectangle, Scene, Shape, View};
use auv_sim::{ActionSpace, Component, Environment, Error, Observed, Role, Spec, Stepped};
use tonic::Status;

pub fn status(error: Error) -> Status {
    let message = error.to_string();
    match error {
        Error::Invalid(_) => Status::invalid_argument(message),
        Error::NeedsReset(_) => Status::failed_precondition(message),
        Error::Failed { .. } => Status::aborted(message),
    }
}

pub fn spec(environment: &Environment) -> v1::EnvironmentSpec {
    let spec = environment.spec();
    let info_key = |key: &auv_sim::InfoKey| v1::InfoKey {
        name: key.name.clone(),
        unit: key.unit.into(),
        is_flag: key.is_flag,
        role: role(key.role).into(),
    };
    v1::EnvironmentSpec {
        id: environment.id.into(),
        description: environment.description.into(),
        observation_space: Some(box_space(&spec.observations)),
        action_space: Some(match &spec.actions {
            ActionSpace::Box(components) => environment_spec::ActionSpace::BoxActions(box_space(components)),
            ActionSpace::Discrete(choices) => {
                environment_spec::ActionSpace::DiscreteActions(v1::DiscreteSpace { choices: choices.clone() })
            }
        }),
        start_space: Some(box_space(&spec.start)),
        info_keys: spec.infos.iter().map(info_key).collect(),
        config: Some(config_to_struct(&environment.config)),
        step_seconds: spec.step_seconds,
    }
}

fn role(role: Option<Role>) -> v1::Role {
    match role {
        None => v1::Role::NoRole,
        Some(Role::TrackedError) => v1::Role::TrackedError,
        Some(Role::SetPoint) => v1::Role::SetPoint,
        Some(Role::Beam) => v1::Role::Beam,
        Some(Role::Fin) => v1::Role::Fin,
        Some(Role::Propeller) => v1::Role::Propeller,
        Some(Role::Thruster) => v1::Role::Thruster,
        Some(Role::Axis) => v1::Role::Axis,
        Some(Role::ErrorIntegral) => v1::Role::ErrorIntegral,
        Some(Role::PastAction) => v1::Role::PastAction,
        Some(Role::Privileged) => v1::Role::Privileged,
        Some(Role::RewardTerm) => v1::Role::RewardTerm,
    }
}

fn box_space(components: &[Component]) -> v1::BoxSpace {
    let component = |component: &Component| v1::Component {
        name: component.name.clone(),
        unit: component.unit.into(),
        low: component.low,
        high: component.high,
        scale: component.scale,
        role: role(component.role).into(),
        source: component.source.clone(),
        steps_ago: component.steps_ago as u32,
        bearing: component.bearing,
        elevation: component.elevation,
        meaning: component.meaning.clone(),
    };
    v1::BoxSpace { components: components.iter().map(component).collect() }
}

pub fn reset_reply(spec: &Spec, observed: Observed) -> v1::ResetReply {
    v1::ResetReply { observations: observed.observations, infos: info_columns(spec, observed.infos) }
}

pub fn step_reply(
    spec: &Spec,
    Stepped { observed, rewards, terminated, truncated, last_observed }: Stepped,
) -> v1::StepReply {
    v1::StepReply {
        observations: observed.observations,
        rewards,
        terminated,
        truncated,
        infos: info_columns(spec, observed.infos),
        final_observations: last_observed.observations,
        final_infos: info_columns(spec, last_observed.infos),
    }
}

fn info_columns(spec: &Spec, columns: Vec<Vec<f64>>) -> Vec<v1::InfoColumn> {
    let column = |(key, values): (&auv_sim::InfoKey, Vec<f64>)| {
        let (flags, values) = if key.is_flag {
            (values.iter().map(|&value| value != 0.0).collect(), Vec::new())
        } else {
            (Vec::new(), values)
        };
        v1::InfoColumn { name: key.name.clone(), flags, values }
    };
    spec.infos.iter().zip(columns).map(column).collect()
}

pub fn scene(scene: Scene) -> v1::Scene {
    let Scene { velocity: [forward, port, up], rates: [roll_rate, pitch_rate, turn_rate], .. } = scene;
    let rectangle =
        |Rectangle { min: [min_x, min_y], max: [max_x, max_y] }| v1::Rectangle { min_x, min_y, max_x, max_y };
    let actuators = scene.actuators.iter().map(|actuator| v1::Actuator {
        name: actuator.name.clone(),
        unit: actuator.unit.into(),
        commanded: actuator.commanded,
        actual: actuator.actual,
        limit: actuator.limit,
    });
    let beam = |&Beam { angle, elevation, width, distance, echo }| v1::Beam { angle, elevation, width, distance, echo };
    let on_map = |&[x, y]: &[f64; 2]| vector([x, y, 0.0]);
    let profile = |points: &[[f64; 2]]| points.iter().map(|&[x, z]| vector([x, 0.0, z])).collect();
    let spheres = |all: &[[f64; 4]]| all.iter().map(|&[x, y, z, radius]| v1::Sphere { x, y, z, radius }).collect();
    let polygon = |corners: &Vec<[f64; 2]>| v1::Polygon { corners: corners.iter().map(on_map).collect() };
    let patrol = |[start, end]: &[[f64; 2]; 2]| v1::Patrol { start: Some(on_map(start)), end: Some(on_map(end)) };
    v1::Scene {
        view: match scene.view {
            View::Side => v1::View::Side.into(),
            View::Top => v1::View::Top.into(),
        },
        step: scene.step,
        time: scene.time,
        pose: Some(pose(scene.position, scene.attitude)),
        velocity: Some(v1::Velocity { forward, port, up, roll_rate, pitch_rate, turn_rate }),
        vehicle_length: scene.vehicle_length,
        actuators: actuators.collect(),
        target: scene.target.map(|target| v1::DepthTarget { depth: target.depth, band: target.band }),
        goal: scene.goal.map(rectangle),
        arena: scene.arena.map(rectangle),
        obstacles: scene.obstacles.iter().map(|&[x, y, radius]| v1::Circle { x, y, radius }).collect(),
        beams: scene.beams.iter().map(beam).collect(),
        water_velocity: Some(vector(scene.water_velocity)),
        surface: profile(&scene.surface),
        seabed: profile(&scene.seabed),
        altitude_target: scene
            .altitude_target
            .map(|AltitudeTarget { altitude, band }| v1::AltitudeTarget { altitude, band }),
        polygons: scene.polygons.iter().map(polygon).collect(),
        patrols: scene.patrols.iter().map(patrol).collect(),
        spheres: spheres(&scene.spheres),
        waypoints: spheres(&scene.waypoints),
        waypoints_reached: scene.waypoints_reached,
        floor_depth: scene.floor_depth,
        markers: scene.markers.into_iter().map(marker).collect(),
        polylines: scene.polylines.into_iter().map(polyline).collect(),
    }
}

fn vector([x, y, z]: [f64; 3]) -> v1::Vector {
    v1::Vector { x, y, z }
}

fn pose([x, y, z]: [f64; 3], [roll, pitch, heading]: [f64; 3]) -> v1::Pose {
    v1::Pose { x, y, z, roll, pitch, heading }
}

fn marker(marker: Marker) -> v1::Marker {
    let shape = match marker.shape {
        Shape::Ball => v1::marker::Shape::Ball,
        Shape::Arrow => v1::marker::Shape::Arrow,
        Shape::Vehicle => v1::marker::Shape::Vehicle,
    };
    v1::Marker {
        label: marker.label,
        purpose: purpose(marker.purpose).into(),
        shape: shape.into(),
        pose: Some(pose(marker.position, marker.attitude)),
        size: marker.size,
    }
}

fn polyline(line: Polyline) -> v1::Polyline {
    let points = line.points.into_iter().map(vector).collect();
    v1::Polyline { label: line.label, purpose: purpose(line.purpose).into(), points }
}

fn purpose(purpose: Option<Purpose>) -> v1::Purpose {
    match purpose {
        None => v1::Purpose::NoPurpose,
        Some(Purpose::ToReach) => v1::Purpose::ToReach,
        Some(Purpose::ToAvoid) => v1::Purpose::ToAvoid,
        Some(Purpose::Force) => v1::Purpose::Force,
        Some(Purpose::Measurement) => v1::Purpose::Measurement,
    }
}
