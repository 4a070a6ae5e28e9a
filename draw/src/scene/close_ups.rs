//! The column beside a map of open water: the vehicle from three sides, and what each actuator does.

use auv_proto::v1::{Actuator, Purpose, Scene, marker::Shape};
use nalgebra::{Rotation3, Vector3};

use super::hull::{self, Face, Part};
use super::{WATER, marks};
use crate::plot::Picture;
use crate::svg::{INK, Path, Point, Svg};

const SIZE: Point = (280.0, 832.0);
const VIEW: Point = (256.0, 156.0);
/// Above each view and the bars, for a caption.
const CAPTION: f64 = 36.0;
const VIEW_PITCH: f64 = 184.0;
/// The hull's length in a view.
const FRAME_PIXELS: f64 = 72.0;
const TORPEDO_PIXELS: f64 = 130.0;
/// Where the bars' zero is, and how far a full one reaches to either side.
const BAR_ZERO: f64 = 142.0;
const FULL_BAR: f64 = 52.0;
const TALLEST_ROW: f64 = 22.0;
/// Thinner rows have no text.
const SHORTEST_LABELLED_ROW: f64 = 11.0;
const LONGEST_NAME: usize = 12;

/// A camera's axes in the world: to the right of its picture, up it, and out of it.
struct Camera {
    axes: [Vector3<f64>; 3],
    pixels_a_metre: f64,
}

impl Camera {
    /// Takes an offset from the vehicle.
    fn pixel(&self, offset: Vector3<f64>) -> Point {
        let [right, up, _] = self.axes.map(|axis| axis.dot(&offset) * self.pixels_a_metre);
        (VIEW.0 / 2.0 + right, VIEW.1 / 2.0 - up)
    }

    /// Of a hull that is turned, and then moved from the vehicle by `shift`.
    fn outline(&self, face: &Face, attitude: Rotation3<f64>, shift: Vector3<f64>) -> impl Iterator<Item = Point> {
        face.corners.iter().chain(face.corners.first()).map(move |corner| self.pixel(attitude * corner + shift))
    }
}

pub fn column(scene: &Scene) -> Picture {
    let pose = scene.pose.unwrap_or_default();
    let level = Rotation3::from_axis_angle(&Vector3::z_axis(), pose.heading);
    let [ahead, port, up] = [level * Vector3::x(), level * Vector3::y(), Vector3::z()];
    let views = [
        ("from above", "heading", pose.heading, [Vector3::x(), Vector3::y(), up]),
        ("from starboard", "pitch", pose.pitch, [ahead, up, -port]),
        ("from astern", "roll", pose.roll, [-port, up, -ahead]),
    ];
    let is_frame = hull::frame_size(scene).is_some();
    let hull_pixels = if is_frame { FRAME_PIXELS } else { TORPEDO_PIXELS };
    let pixels_a_metre = hull_pixels / scene.vehicle_length.max(1e-3);
    let faces = hull::faces(scene);

    let mut svg = Svg::new(SIZE.0, SIZE.1);
    svg.rectangle((0.0, 0.0), SIZE, r##"fill="#fff""##);
    let mut top = CAPTION;
    for (name, angle_name, angle, axes) in views {
        svg.text((0.0, top - 7.0), name, "");
        svg.text((VIEW.0, top - 7.0), &format!("{angle_name} {:+.1}°", angle.to_degrees()), r#"text-anchor="end""#);
        // An inner picture hides what strays outside it.
        let view = view(scene, &faces, &Camera { axes, pixels_a_metre });
        svg.push(format_args!(r#"<g transform="translate(0 {top})">{view}</g>"#));
        top += VIEW_PITCH;
    }
    svg.text((0.0, top - 7.0), if is_frame { "thrust (root scale)" } else { "actuators" }, "");
    svg.text((VIEW.0, top - 7.0), "| is the command", r#"text-anchor="end""#);
    let row = ((SIZE.1 - top - 12.0) / scene.actuators.len() as f64).min(TALLEST_ROW);
    for (index, actuator) in scene.actuators.iter().enumerate() {
        draw_bar(&mut svg, actuator, if is_frame { magnified } else { |share| share }, top + row * index as f64, row);
    }
    Picture::new(svg, SIZE)
}

fn view(scene: &Scene, faces: &[Face], camera: &Camera) -> String {
    let pose = scene.pose.unwrap_or_default();
    let attitude = hull::attitude(&pose);
    let mut svg = Svg::new(VIEW.0, VIEW.1);
    svg.rectangle((0.0, 0.0), VIEW, format_args!(r##"fill="{WATER}" stroke="#8795a1""##));
    draw_surroundings(&mut svg, scene, faces, camera);

    let nearness = |face: &Face| {
        let sum: Vector3<f64> = face.corners.iter().sum();
        camera.axes[2].dot(&(attitude * sum)) / face.corners.len() as f64
    };
    let mut furthest_first: Vec<_> = faces.iter().collect();
    furthest_first.sort_by(|a, b| nearness(a).total_cmp(&nearness(b)));
    for face in furthest_first {
        let fill = match face.part {
            Part::Nose => "#e8791c",
            Part::Top => "#fff0a8",
            Part::Body => "#f5c400",
        };
        let style = format_args!(r#"fill="{fill}" stroke="{INK}" stroke-width="0.6""#);
        svg.path(Path::default().line(camera.outline(face, attitude, Vector3::zeros())), style);
    }

    let [mut thrusters, mut forces] = <[Path; 2]>::default();
    for line in scene.polylines.iter().filter(|line| line.purpose() == Purpose::Force) {
        let [root, .., tip] = &line.points[..] else { continue };
        let [root, tip] = [root, tip].map(|point| hull::offset(&pose, point));
        let share = (tip - root).norm() / scene.vehicle_length;
        thrusters.circle(camera.pixel(root), 3.5);
        forces.line([root, root.lerp(&tip, magnified(share) / share)].map(|point| camera.pixel(point)));
    }
    svg.path(&thrusters, format_args!(r#"fill="{INK}""#));
    let colour = marks::colour(Purpose::Force);
    svg.path(&forces, format_args!(r#"fill="none" stroke="{colour}" stroke-width="3" stroke-linecap="round""#));
    svg.finish()
}

/// Paths and docks, and the hull's outline at each pose that is wanted.
fn draw_surroundings(svg: &mut Svg, scene: &Scene, faces: &[Face], camera: &Camera) {
    let pose = scene.pose.unwrap_or_default();
    for line in scene.polylines.iter().filter(|line| line.purpose() != Purpose::Force) {
        let offsets: Vec<_> = line.points.iter().map(|point| hull::offset(&pose, point)).collect();
        let mut path = Path::default();
        // A far stretch of a path that lies in the line of sight would pass for a near one.
        let reach = VIEW.0 / camera.pixels_a_metre;
        let is_near = |[from, to]: &[Vector3<f64>; 2]| {
            let share = -from.dot(&(to - from)) / (to - from).norm_squared().max(f64::MIN_POSITIVE);
            from.lerp(to, share.clamp(0.0, 1.0)).norm() < reach
        };
        for ends in offsets.array_windows().filter(|ends| is_near(ends)) {
            path.line(ends.map(|end| camera.pixel(end)));
        }
        svg.path(&path, format_args!(r#"fill="none" stroke="{}" stroke-width="1.4""#, marks::colour(line.purpose())));
    }
    for marker in scene.markers.iter().filter(|marker| marker.shape() == Shape::Vehicle) {
        let wanted = marker.pose.unwrap_or_default();
        let shift = Vector3::new(wanted.x - pose.x, wanted.y - pose.y, wanted.z - pose.z);
        let mut path = Path::default();
        for face in faces {
            path.line(camera.outline(face, hull::attitude(&wanted), shift));
        }
        svg.path(&path, format_args!(r#"fill="none" stroke="{}""#, marks::colour(marker.purpose())));
    }
}

/// Thrusters mostly run at a few percent of their full thrust, which shows only by its square root.
fn magnified(share: f64) -> f64 {
    share.abs().sqrt().copysign(share)
}

fn draw_bar(svg: &mut Svg, actuator: &Actuator, scale: fn(f64) -> f64, top: f64, height: f64) {
    let x = |value: f64| BAR_ZERO + FULL_BAR * scale(value / actuator.limit.max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0);
    let [upper, lower] = [0.2, 0.8].map(|share| top + share * height);
    svg.rectangle((BAR_ZERO - FULL_BAR, upper), (BAR_ZERO + FULL_BAR, lower), r##"fill="#eef1f4""##);
    let colour = marks::colour(Purpose::Force);
    svg.rectangle((BAR_ZERO, upper), (x(actuator.actual), lower), format_args!(r#"fill="{colour}""#));
    let command = x(actuator.commanded);
    svg.path(
        Path::default().line([(command, top + 1.0), (command, top + height - 1.0)]),
        format_args!(r#"stroke="{INK}""#),
    );
    if height >= SHORTEST_LABELLED_ROW {
        let baseline = top + height / 2.0 + 4.0;
        let value = match &*actuator.unit {
            "rad" => format!("{:+.1}°", actuator.actual.to_degrees()),
            unit => format!("{:+.1} {unit}", actuator.actual),
        };
        svg.text((0.0, baseline), &actuator.name.chars().take(LONGEST_NAME).collect::<String>(), "");
        svg.text((VIEW.0, baseline), &value, r#"text-anchor="end""#);
    }
}
