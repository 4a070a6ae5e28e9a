//! A scene's markers and polylines, in any of its views.

use auv_proto::v1::{Marker, Pose, Purpose, Scene, Vector, marker::Shape};

use crate::plot::Plot;
use crate::svg::{Path, Point};

const DOT_RADIUS: f64 = 3.0;
const SHORTEST_OUTLINE: f64 = 22.0;
const ARROW_HEAD: f64 = 6.0;

/// Every place that a view must hold to show them all.
pub fn extent(scene: &Scene) -> impl Iterator<Item = Pose> {
    let points = scene.polylines.iter().flat_map(|line| &line.points).map(pose_at);
    points.chain(scene.markers.iter().flat_map(|marker| {
        let pose = marker.pose.unwrap_or_default();
        match marker.shape() {
            Shape::Arrow => [pose, ahead(pose, marker.size)],
            _ => [-marker.size, marker.size].map(|side| Pose { x: pose.x + side, y: pose.y + side, ..pose }),
        }
    }))
}

pub fn draw(plot: &mut Plot, scene: &Scene, project: impl Fn(&Pose) -> Point) {
    for line in &scene.polylines {
        let colour = colour(line.purpose());
        let points = line.points.iter().map(|point| project(&pose_at(point)));
        plot.line(points.clone(), &format!(r#"stroke="{colour}" stroke-width="1.4""#));
        if let Some(first) = points.map(|point| plot.pixel(point)).next() {
            draw_label(plot, first, &line.label, colour);
        }
    }
    for marker in &scene.markers {
        draw_marker(plot, marker, &project);
    }
}

fn draw_marker(plot: &mut Plot, marker: &Marker, project: impl Fn(&Pose) -> Point) {
    let pose = marker.pose.unwrap_or_default();
    let (x, y) = plot.pixel(project(&pose));
    let (tip_x, tip_y) = plot.pixel(project(&ahead(pose, marker.size)));
    let (sin, cos) = (tip_y - y).atan2(tip_x - x).sin_cos();
    // Pixels from the marker's place, along and across the way that it points in this view.
    let turned = |(along, across): Point| (x + along * cos - across * sin, y + along * sin + across * cos);
    let seen_length = (tip_x - x).hypot(tip_y - y);
    let mut path = Path::default();
    let height = match marker.shape() {
        Shape::Ball => {
            let radius = (marker.size * plot.scale()).max(DOT_RADIUS);
            path.circle((x, y), radius);
            radius
        }
        Shape::Arrow => {
            let head = ARROW_HEAD.min(seen_length);
            let barb = |side: f64| (seen_length - head, side * head / 2.0);
            let tip = (seen_length, 0.0);
            path.line([(0.0, 0.0), tip, barb(1.0), barb(-1.0), tip].map(turned));
            (y - tip_y).max(0.0)
        }
        Shape::Vehicle => {
            let length = seen_length.max(SHORTEST_OUTLINE);
            let corners = [(0.55, 0.0), (-0.45, -0.32), (-0.25, 0.0), (-0.45, 0.32), (0.55, 0.0)];
            path.line(corners.map(|(along, across)| turned((along * length, across * length))));
            0.55 * length
        }
    };
    let colour = colour(marker.purpose());
    plot.svg.path(&path, format_args!(r#"fill="{colour}" fill-opacity="0.3" stroke="{colour}" stroke-width="1.4""#));
    draw_label(plot, (x, y - height), &marker.label, colour);
}

fn draw_label(plot: &mut Plot, (x, y): Point, label: &str, colour: &str) {
    if !label.is_empty() {
        plot.svg.text((x, y - 5.0), label, format_args!(r#"text-anchor="middle" fill="{colour}""#));
    }
}

pub fn colour(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::NoPurpose => "#24313d",
        Purpose::ToReach => "#007a59",
        Purpose::ToAvoid => "#66737f",
        Purpose::Force => "#a8447c",
        Purpose::Measurement => "#0072b2",
    }
}

fn pose_at(&Vector { x, y, z }: &Vector) -> Pose {
    Pose { x, y, z, ..Pose::default() }
}

fn ahead(pose: Pose, distance: f64) -> Pose {
    let level = distance * pose.pitch.cos();
    Pose {
        x: pose.x + level * pose.heading.cos(),
        y: pose.y + level * pose.heading.sin(),
        z: pose.z + distance * pose.pitch.sin(),
        ..pose
    }
}
