//! The true state of one environment, for drawing. `scene.proto` documents the frame and the signs.

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scene {
    pub view: View,
    pub step: u64,
    pub time: f64,
    /// East, north, up.
    pub position: [f64; 3],
    /// Roll, pitch, heading.
    pub attitude: [f64; 3],
    /// Forward, port, up.
    pub velocity: [f64; 3],
    /// The rates of roll, pitch and heading.
    pub rates: [f64; 3],
    pub vehicle_length: f64,
    pub actuators: Vec<Actuator>,
    pub target: Option<DepthTarget>,
    pub goal: Option<Rectangle>,
    pub arena: Option<Rectangle>,
    /// x, y, radius.
    pub obstacles: Vec<[f64; 3]>,
    pub beams: Vec<Beam>,
    /// East, north, up.
    pub water_velocity: [f64; 3],
    /// x, z.
    pub surface: Vec<[f64; 2]>,
    pub seabed: Vec<[f64; 2]>,
    pub altitude_target: Option<AltitudeTarget>,
    /// Each polygon's corners.
    pub polygons: Vec<Vec<[f64; 2]>>,
    /// The two ends of each moving obstacle's track.
    pub patrols: Vec<[[f64; 2]; 2]>,
    /// x, y, z, radius.
    pub spheres: Vec<[f64; 4]>,
    pub waypoints: Vec<[f64; 4]>,
    pub waypoints_reached: u32,
    pub floor_depth: Option<f64>,
    /// A new task shows its own things as these two, and adds no field.
    pub markers: Vec<Marker>,
    pub polylines: Vec<Polyline>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    ToReach,
    ToAvoid,
    Force,
    Measurement,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Shape {
    #[default]
    Ball,
    Arrow,
    Vehicle,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Marker {
    pub label: String,
    pub purpose: Option<Purpose>,
    pub shape: Shape,
    /// East, north, up.
    pub position: [f64; 3],
    /// Roll, pitch, heading.
    pub attitude: [f64; 3],
    /// A ball's radius, or the length of an arrow or a vehicle.
    pub size: f64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Polyline {
    pub label: String,
    pub purpose: Option<Purpose>,
    /// East, north, up.
    pub points: Vec<[f64; 3]>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum View {
    #[default]
    Side,
    Top,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Actuator {
    pub name: String,
    pub unit: &'static str,
    pub commanded: f64,
    pub actual: f64,
    pub limit: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DepthTarget {
    pub depth: f64,
    pub band: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AltitudeTarget {
    pub altitude: f64,
    pub band: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rectangle {
    pub min: [f64; 2],
    pub max: [f64; 2],
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Beam {
    pub angle: f64,
    pub elevation: f64,
    pub width: f64,
    pub distance: f64,
    pub echo: bool,
}
