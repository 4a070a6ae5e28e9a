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
    /// Of roll, pitch and heading.
    pub rates: [f64; 3],
    pub vehicle_length: f64,
    pub actuators: Vec<Actuator>,
    pub target: Option<DepthTarget>,
    pub goal: Option<Rectangle>,
    pub arena: Option<Rectangle>,
    /// x, y, radius.
    pub obstacles: Vec<[f64; 3]>,
    pub beams: Vec<Beam>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum View {
    #[default]
    Side,
    Top,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Actuator {
    pub name: &'static str,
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
pub struct Rectangle {
    pub min: [f64; 2],
    pub max: [f64; 2],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Beam {
    pub angle: f64,
    pub distance: f64,
    pub echo: bool,
}
