//! A vehicle's shape as flat faces, worked out from its scene. Points are forward, port and up, in metres.

use std::f64::consts::TAU;

use auv_proto::v1::{Pose, Purpose, Scene, Vector};
use nalgebra::{Point3, Rotation3, Vector3};

const SIDES_OF_A_TORPEDO: u8 = 8;
/// Places along a torpedo and its radius there, in hull lengths, from the nose back.
const TORPEDO: [(f64, f64); 5] = [(0.5, 0.0), (0.47, 0.045), (0.38, 0.07), (-0.25, 0.07), (-0.5, 0.015)];
const FIN: [(f64, f64); 4] = [(-0.3, 0.06), (-0.38, 0.14), (-0.46, 0.14), (-0.46, 0.025)];
/// A frame's least half width and half height, in hull lengths.
const LEAST_FRAME: [f64; 2] = [0.3, 0.25];
/// Where the band at its front ends, as a share of its half length.
const NOSE_BAND: f64 = 0.8;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Nose,
    Top,
    Body,
}

pub struct Face {
    pub part: Part,
    pub corners: Vec<Vector3<f64>>,
}

/// Turns the vehicle's axes into east, north and up.
pub fn attitude(pose: &Pose) -> Rotation3<f64> {
    Rotation3::from_euler_angles(pose.roll, -pose.pitch, pose.heading)
}

/// Where a point of the world lies from the vehicle.
pub fn offset(pose: &Pose, point: &Vector) -> Vector3<f64> {
    Point3::new(point.x, point.y, point.z) - Point3::new(pose.x, pose.y, pose.z)
}

/// The half length, width and height of the frame that holds the thrusters. None for a torpedo.
pub fn frame_size(scene: &Scene) -> Option<Vector3<f64>> {
    let pose = scene.pose.unwrap_or_default();
    let has_fins = scene.actuators.iter().any(|actuator| actuator.unit == "rad");
    let forces = scene.polylines.iter().filter(|line| !has_fins && line.purpose() == Purpose::Force);
    let thrusters = forces.filter_map(|line| line.points.first());
    let furthest =
        thrusters.map(|at| (attitude(&pose).inverse() * offset(&pose, at)).abs()).reduce(|a, b| a.sup(&b))?;
    Some((furthest * 1.2).sup(&(Vector3::new(0.5, LEAST_FRAME[0], LEAST_FRAME[1]) * scene.vehicle_length)))
}

pub fn faces(scene: &Scene) -> Vec<Face> {
    frame_size(scene).map_or_else(|| torpedo(scene.vehicle_length), frame)
}

/// A box whose sides have a band at the front, so that the nose shows in every view.
fn frame(half: Vector3<f64>) -> Vec<Face> {
    let ring = [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [1.0, 1.0]];
    let point = |along: f64, [port, up]: [f64; 2]| Vector3::new(along, port, up).component_mul(&half);
    let end = |part, along| Face { part, corners: ring[..4].iter().map(|&corner| point(along, corner)).collect() };
    let mut faces = vec![end(Part::Nose, 1.0), end(Part::Body, -1.0)];
    for (side, &[from, to]) in ring.array_windows().enumerate() {
        let strip = |part, fore, aft| Face {
            part,
            corners: vec![point(fore, from), point(fore, to), point(aft, to), point(aft, from)],
        };
        faces.push(strip(Part::Nose, 1.0, NOSE_BAND));
        faces.push(strip(if side == 0 { Part::Top } else { Part::Body }, NOSE_BAND, -1.0));
    }
    faces
}

fn torpedo(length: f64) -> Vec<Face> {
    // `turns` is the share of a circle from the top.
    let point = |(along, radius): (f64, f64), turns: f64| {
        let (sin, cos) = (TAU * turns).sin_cos();
        Vector3::new(along, radius * sin, radius * cos) * length
    };
    let mut faces = Vec::new();
    for (ring, &[fore, aft]) in TORPEDO.array_windows().enumerate() {
        for side in 0..SIDES_OF_A_TORPEDO {
            let [from, to] = [-0.5, 0.5].map(|edge| (f64::from(side) + edge) / f64::from(SIDES_OF_A_TORPEDO));
            let corners = vec![point(fore, from), point(fore, to), point(aft, to), point(aft, from)];
            let part = match (ring, side) {
                (0 | 1, _) => Part::Nose,
                (_, 0) => Part::Top,
                _ => Part::Body,
            };
            faces.push(Face { part, corners });
        }
    }
    faces.extend((0..4).map(|quarter: u8| Face {
        part: if quarter == 0 { Part::Top } else { Part::Body },
        corners: FIN.map(|corner| point(corner, f64::from(quarter) / 4.0)).into(),
    }));
    faces
}
