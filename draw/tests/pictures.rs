//! Checks pictures by their pixels. Each is also left in `target/tmp/pictures`, to be looked at.

use std::{fs, ops::Range, path::Path};

use auv_draw::{Chart, Frame, Series, Style, TrailPoint, paths_svg, png, rgb, scene_svg};
use auv_proto::v1::{
    Actuator, AltitudeTarget, Beam, Circle, DepthTarget, Marker, Polyline, Pose, Purpose, Rectangle, Scene, Sphere,
    Vector, View, marker::Shape,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const HULL: [u8; 3] = [0xff, 0xd2, 0x1f];
const OBSTACLE: [u8; 3] = [0x66, 0x73, 0x7f];
const ECHO: [u8; 3] = [0xc1, 0x12, 0x1f];
const FORCE: [u8; 3] = [0xa8, 0x44, 0x7c];
const FIRST_SERIES: [u8; 3] = [0x00, 0x72, 0xb2];

fn paint(name: &str, svg: &str) -> Frame {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pictures");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{name}.png")), png(svg).unwrap()).unwrap();
    rgb(svg).unwrap()
}

/// The mean place of the pixels of one colour.
fn centre(frame: &Frame, colour: [u8; 3]) -> Option<(usize, usize)> {
    let found: Vec<usize> = (0..frame.width * frame.height).filter(|i| frame.pixels[3 * i..][..3] == colour).collect();
    let (x, y) = found.iter().fold((0, 0), |(x, y), i| (x + i % frame.width, y + i / frame.width));
    Some((x.checked_div(found.len())?, y / found.len()))
}

fn dive(steps: usize, rate: f64) -> (Scene, Vec<TrailPoint>) {
    let pose = |step| {
        let x = 0.15 * step as f64;
        let turn = rate * x;
        let decay = (-turn).exp();
        let slope = -10.0 * rate * decay * turn.sin();
        Pose { x, z: -5.0 + 5.0 * decay * (turn.cos() + turn.sin()), pitch: slope.atan(), ..Pose::default() }
    };
    let scene = Scene {
        time: 0.1 * steps as f64,
        pose: Some(pose(steps)),
        vehicle_length: 1.33,
        actuators: vec![Actuator { actual: 0.2, ..Actuator::default() }],
        target: Some(DepthTarget { depth: 5.0, band: 0.1 }),
        ..Scene::default()
    };
    (scene, (0..steps).map(|step| TrailPoint { target_depth: Some(5.0), ..pose(step).into() }).collect())
}

fn crossing() -> (Scene, Vec<TrailPoint>) {
    let pose = |step| Pose { x: f64::from(step), y: 0.5 * f64::from(step), heading: 0.4636, ..Pose::default() };
    let beam = |index| {
        let echo = index == 2;
        Beam {
            angle: f64::from(30 * index).to_radians(),
            distance: if echo { 15.0 } else { 30.0 },
            echo,
            ..Beam::default()
        }
    };
    let scene = Scene {
        view: View::Top.into(),
        time: 40.0,
        pose: Some(pose(40)),
        goal: Some(Rectangle { min_x: 90.0, min_y: 90.0, max_x: 110.0, max_y: 110.0 }),
        arena: Some(Rectangle { min_x: -20.0, min_y: -20.0, max_x: 120.0, max_y: 120.0 }),
        obstacles: vec![Circle { x: 41.2, y: 40.0, radius: 5.0 }],
        beams: (-3..=3).map(beam).collect(),
        ..Scene::default()
    };
    (scene, (0..40).map(|step| pose(step).into()).collect())
}

fn chart(points: Vec<(f64, f64)>, style: Style) -> Chart {
    Chart { series: vec![Series { label: String::new(), points, style }], ..Chart::default() }
}

#[test]
fn the_side_camera_waits_and_then_follows() {
    let [start, diving, level, later] = [0, 60, 400, 900].map(|steps| {
        let (scene, trail) = dive(steps, 0.2);
        let frame = paint(&format!("side-{steps}"), &scene_svg(&scene, &trail));
        assert_eq!((frame.width, frame.height, frame.pixels.len()), (800, 400, 800 * 400 * 3));
        centre(&frame, HULL).unwrap()
    });
    assert!(start.0 < diving.0 && start.1 < diving.1 && diving.0 < level.0);
    assert_eq!(level, later);
}

#[test]
fn the_top_view_has_north_up_and_the_echo_on_the_obstacle() {
    let (scene, trail) = crossing();
    let frame = paint("top", &scene_svg(&scene, &trail));
    assert_eq!((frame.width, frame.height), (600, 588));
    let [hull, echo, obstacle] = [HULL, ECHO, OBSTACLE].map(|colour| centre(&frame, colour).unwrap());
    assert!(obstacle.1 < echo.1 && echo.1 < hull.1 && hull.0.abs_diff(obstacle.0) < 8);
}

#[test]
fn paths_are_drawn_with_a_legend() {
    let paths = [("DDPG".to_owned(), dive(1000, 0.2).1), ("PID".to_owned(), dive(1000, 0.08).1)];
    let svg = paths_svg("Dives", &dive(0, 0.2).0, &paths);
    assert!(svg.contains(">DDPG<") && svg.contains(">PID<") && !svg.contains(" id="));
    assert!(centre(&paint("paths-side", &svg), FIRST_SERIES).is_some());
    let (scene, trail) = crossing();
    let frame = paint("paths-top", &paths_svg("Crossing", &scene, &[(String::new(), trail)]));
    assert!(centre(&frame, FIRST_SERIES).unwrap().1 > centre(&frame, OBSTACLE).unwrap().1);
}

#[test]
fn each_set_point_is_drawn_where_it_held() {
    // The vehicle holds 5 m and then 9 m perfectly, and the picture is of the last moment.
    let point = |step: u32| {
        let depth = if step < 100 { 5.0 } else { 9.0 };
        let pose = Pose { x: 0.1 * f64::from(step), z: -depth, ..Pose::default() };
        TrailPoint { target_depth: Some(depth), ..pose.into() }
    };
    let trail: Vec<_> = (0..200).map(point).collect();
    let target = Some(DepthTarget { depth: 9.0, band: 0.5 });
    let scene = Scene { pose: Some(point(200).pose), target, ..dive(0, 0.2).0 };
    let pictures =
        [("steps-frame", scene_svg(&scene, &trail)), ("steps-paths", paths_svg("", &scene, &[(String::new(), trail)]))];
    for (name, svg) in pictures {
        let frame = paint(name, &svg);
        let band_middle = |x: usize| {
            let is_green = |y: &usize| {
                let pixel = &frame.pixels[3 * (y * frame.width + x)..][..3];
                (160..170).contains(&pixel[0]) && pixel[1] > pixel[2]
            };
            let rows: Vec<usize> = (0..frame.height).filter(is_green).collect();
            assert!(rows.len() > 10 && rows[rows.len() - 1] - rows[0] < 40, "{name} at {x}: {rows:?}");
            rows[rows.len() / 2]
        };
        assert!(band_middle(150) + 60 < band_middle(700), "{name}");
    }
}

#[test]
fn a_long_trail_stays_small() {
    let (scene, trail) = crossing();
    assert!(scene_svg(&scene, &trail.repeat(25_000)).len() < 50_000);
}

#[test]
fn thinning_keeps_a_spike() {
    let spike = |x| (f64::from(x), if x == 123_457 { 1.0 } else { 0.0 });
    let svg = chart((0..1_000_000).map(spike).collect(), Style::Line).svg();
    assert!(svg.len() < 50_000);
    let frame = paint("spike", &svg);
    assert!(frame.pixels[3 * 60 * frame.width..][..3 * frame.width].chunks(3).any(|pixel| pixel == FIRST_SERIES));
}

#[test]
fn degenerate_series_still_show() {
    assert_eq!(centre(&paint("empty", &Chart::default().svg()), FIRST_SERIES), None);
    for points in [vec![(3.0, 7.0)], vec![(0.0, 1e12), (1.0, 1e12)], vec![(0.0, 0.0), (1.0, 1e-7), (2.0, f64::NAN)]] {
        assert!(centre(&rgb(&chart(points, Style::Points).svg()).unwrap(), FIRST_SERIES).is_some());
    }
}

#[test]
fn y_down_turns_the_chart_over() {
    let mut chart = chart(vec![(0.0, 0.0), (1.0, 1.0), (2.0, 1.0), (3.0, 1.0)], Style::Points);
    let up = centre(&rgb(&chart.svg()).unwrap(), FIRST_SERIES).unwrap();
    chart.y_down = true;
    assert!(centre(&rgb(&chart.svg()).unwrap(), FIRST_SERIES).unwrap().1 > up.1 + 100);
}

#[test]
fn text_stays_text() {
    let mean = |step: i32| (f64::from(step) * 500.0, 4000.0 - 6000.0 * (-f64::from(step) / 40.0).exp());
    let raw = |step: i32| (mean(step).0, mean(step).1 + 500.0 * f64::from(step * step).sin());
    let series = |label: &str, points, style| Series { label: label.to_owned(), points, style };
    let chart = Chart {
        title: "<script>a & b</script>\u{1}".to_owned(),
        x_label: "steps".to_owned(),
        y_label: "return".to_owned(),
        series: vec![
            series("", (0..200).map(raw).collect(), Style::Faint),
            series("<b>mean", (0..200).map(mean).collect(), Style::Line),
            series("evaluation", (0..200).step_by(20).map(raw).collect(), Style::Points),
            series("PID", vec![(0.0, 3000.0), (1e5, 3000.0)], Style::Dashed),
        ],
        ..Chart::default()
    };
    let svg = chart.svg();
    assert!(svg.contains("&lt;script&gt;a &amp; b") && !svg.contains("<b>"));
    paint("chart", &svg);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_chart_can_be_painted(title: String, points in prop::collection::vec((prop::num::f64::ANY, prop::num::f64::ANY), 0..6)) {
        let chart = Chart { title, ..chart(points, Style::Line) };
        prop_assert_eq!(rgb(&chart.svg()).unwrap().width, 720);
    }

    #[test]
    fn the_vehicle_is_always_in_the_side_view(x in -1e4..1e4, z in -500.0..20.0, pitch in -4.0..4.0) {
        let (scene, trail) = dive(100, 0.2);
        let scene = Scene { pose: Some(Pose { x, z, pitch, ..Pose::default() }), ..scene };
        prop_assert!(centre(&rgb(&scene_svg(&scene, &trail)).unwrap(), HULL).is_some());
    }
}

#[test]
fn a_survey_shows_the_seabed_below_and_echoes_ahead() {
    let seabed = (-100..100).map(|x| Vector { x: f64::from(x), y: 0.0, z: -30.0 + 0.1 * f64::from(x) }).collect();
    let scene = Scene {
        pose: Some(Pose { z: -27.0, ..Pose::default() }),
        vehicle_length: 1.33,
        seabed,
        altitude_target: Some(AltitudeTarget { altitude: 3.0, band: 0.5 }),
        beams: vec![Beam { angle: -0.2, distance: 10.1, echo: true, ..Beam::default() }],
        ..Scene::default()
    };
    let frame = paint("survey", &scene_svg(&scene, &[]));
    let [hull, seabed, echo] = [HULL, [0xc9, 0xb4, 0x8a], ECHO].map(|colour| centre(&frame, colour).unwrap());
    assert!(hull.1 < echo.1 && echo.1 < seabed.1 && hull.0 < echo.0);
}

#[test]
fn a_spatial_scene_has_a_section_that_cuts_only_what_lies_ahead() {
    let solid_below_the_map = |y| {
        let spheres = vec![Sphere { x: 20.0, y, z: -15.0, radius: 5.0 }];
        let scene = Scene { floor_depth: Some(30.0), spheres, pose: None, obstacles: Vec::new(), ..crossing().0 };
        let frame = paint("spatial", &scene_svg(&scene, &[]));
        assert_eq!((frame.width, frame.height), (600, 832));
        frame.pixels[3 * 600 * 588..].chunks(3).filter(|pixel| *pixel == OBSTACLE).count()
    };
    assert!(solid_below_the_map(0.0) > 1000 && solid_below_the_map(6.0) < 100);
}

/// A helix that sinks, far from the origin.
fn open_water(radius: f64, steps: u32) -> (Scene, Vec<TrailPoint>) {
    let point = |step: u32| {
        let time = 0.1 * f64::from(step);
        let heading = 0.15 * time;
        let x = 900.0 + radius * heading.sin();
        let y = -radius * heading.cos();
        let pose = Pose { x, y, z: -10.0 - 0.01 * radius * time, heading, ..Pose::default() };
        TrailPoint { time, pose, target_depth: None }
    };
    let TrailPoint { time, pose, .. } = point(steps);
    let water_velocity = Some(Vector { x: 0.2, y: 0.1, z: 0.0 });
    let scene = Scene {
        view: View::Top.into(),
        time,
        pose: Some(pose),
        vehicle_length: 0.46,
        water_velocity,
        ..Scene::default()
    };
    (scene, (0..steps).map(point).collect())
}

fn crop(frame: &Frame, columns: Range<usize>, rows: Range<usize>) -> Frame {
    let row = |y: usize| &frame.pixels[3 * y * frame.width..][3 * columns.start..3 * columns.end];
    Frame { width: columns.len(), height: rows.len(), pixels: rows.flat_map(row).copied().collect() }
}

/// The map and the panel below it.
fn halves(frame: &Frame) -> [Frame; 2] {
    [0..588, 588..frame.height].map(|rows| crop(frame, 0..600, rows))
}

#[test]
fn open_water_fits_the_trail_and_shows_the_depth() {
    for radius in [3.0, 400.0] {
        let (scene, trail) = open_water(radius, 419);
        let frame = paint(&format!("open-{radius}"), &scene_svg(&scene, &trail));
        assert_eq!((frame.width, frame.height), (880, 832));
        // It is back at the circle's southern end, and at its deepest.
        let [on_map, in_panel] = halves(&frame).map(|half| centre(&half, HULL).unwrap());
        assert!(on_map.0.abs_diff(324) < 12 && on_map.1.abs_diff(498) < 6, "{on_map:?}");
        assert!(in_panel.0 > 550 && in_panel.1 > 170, "{in_panel:?}");
        let paths = paint("open-paths", &paths_svg("A helix", &scene, &[("mine".into(), trail)]));
        assert!(halves(&paths).iter().all(|half| centre(half, FIRST_SERIES).is_some()));
    }
    let at_rest = paint("open-start", &scene_svg(&open_water(0.0, 0).0, &[]));
    assert!(halves(&at_rest).iter().all(|half| centre(half, HULL).is_some()));
}

#[test]
fn markers_and_polylines_are_in_every_view() {
    const TO_REACH: [u8; 3] = [0x00, 0x7a, 0x59];
    let pose = Pose { z: -4.0, ..Pose::default() };
    let marker = |label: &str, purpose: Purpose, shape: Shape, pose, size| Marker {
        label: label.into(),
        purpose: purpose.into(),
        shape: shape.into(),
        pose: Some(pose),
        size,
    };
    let funnel = [(8.0, 1.0), (10.0, 0.0), (8.0, -1.0)].map(|(x, side)| Vector { x, y: side, z: side - 3.0 });
    let marked = Scene {
        pose: Some(pose),
        vehicle_length: 1.33,
        markers: vec![
            marker("<target>", Purpose::ToReach, Shape::Vehicle, Pose { x: 6.0, heading: 0.5, ..pose }, 1.33),
            marker("", Purpose::Force, Shape::Arrow, Pose { x: -0.7, heading: 3.0, ..pose }, 1.0),
            marker("fix", Purpose::Measurement, Shape::Ball, Pose { x: 3.0, y: 2.0, z: -2.0, ..pose }, 0.3),
        ],
        polylines: vec![Polyline { label: "dock".into(), purpose: Purpose::ToAvoid.into(), points: funnel.into() }],
        ..Scene::default()
    };
    let from_above = Scene { view: View::Top.into(), ..marked.clone() };
    let with_floor = Scene { floor_depth: Some(6.0), ..from_above.clone() };
    let [side, open, floored] = [("side", marked), ("open", from_above), ("floor", with_floor)].map(|(name, scene)| {
        let svg = scene_svg(&scene, &[]);
        assert!(svg.contains(">&lt;target&gt;<") && svg.contains(">dock<"));
        paint(&format!("marks-{name}"), &svg)
    });
    for view in [&side, &halves(&open)[0], &halves(&floored)[1]] {
        let [force, hull, target, dock] =
            [FORCE, HULL, TO_REACH, OBSTACLE].map(|colour| centre(view, colour).unwrap().0);
        assert!(force < hull && hull < target && target < dock);
    }
}

#[test]
fn close_ups_show_the_attitude_and_bars_the_effort() {
    const NOSE: [u8; 3] = [0xe8, 0x79, 0x1c];
    const TOP: [u8; 3] = [0xff, 0xf0, 0xa8];
    let thruster =
        |name: &str, actual| Actuator { name: name.into(), unit: "N".into(), actual, commanded: 0.0, limit: 50.0 };
    let pose = Pose { z: -9.0, roll: 0.6, pitch: 0.5, heading: 2.4, ..Pose::default() };
    let at = Vector { x: 0.0, y: 0.0, z: -9.0 };
    let torpedo = Scene {
        view: View::Top.into(),
        pose: Some(pose),
        vehicle_length: 1.0,
        actuators: vec![thruster("<ahead>", 50.0), thruster("astern", -25.0)],
        ..Scene::default()
    };
    let force = Polyline { purpose: Purpose::Force.into(), points: vec![at; 2], ..Polyline::default() };
    let frame = Scene { polylines: vec![force], ..torpedo.clone() };
    for (name, scene, half_astern) in [("torpedo", torpedo, 129), ("frame", frame, 124)] {
        let svg = scene_svg(&scene, &[]);
        assert!(svg.contains(">&lt;ahead&gt;<") && svg.contains(">-25.0 N<"));
        let picture = paint(&format!("close-{name}"), &svg);
        let [above, starboard, astern] = [36, 220, 404].map(|top| crop(&picture, 600..856, top..top + 156));
        // The middle of each view is at (128, 78).
        let nose = centre(&above, NOSE).unwrap();
        assert!(nose.0 < 120 && nose.1 < 70, "{name} heads north-west: {nose:?}");
        let top = centre(&starboard, TOP).unwrap();
        assert!(top.0 < 128 && centre(&starboard, NOSE).unwrap().1 < 70, "{name} climbs: {top:?}");
        assert!(centre(&astern, TOP).unwrap().0 > 128, "{name} leans to starboard");
        let [first, second] = [588, 610].map(|top| centre(&crop(&picture, 600..880, top..top + 22), FORCE).unwrap().0);
        assert!(first.abs_diff(168) <= 1 && second.abs_diff(half_astern) <= 1, "{first} {second}");
    }
}
