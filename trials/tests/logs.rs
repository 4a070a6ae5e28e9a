//! Logs as people have them give the clean log's numbers, or a refusal that names the cause.

use auv_trials::log::{CommandColumn, Layout, Log};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const HEADER: &str = "t,rudder,z,pitch,yaw,u,w,q,r";
const FIN_LIMIT: f64 = 0.25;
const DEGREES: f64 = 180.0 / std::f64::consts::PI;

/// Forty seconds of a weave, whose poses agree with its velocities.
fn weave() -> Vec<[f64; 9]> {
    let row = |index: u32| {
        let t = f64::from(index) / 10.0;
        let pitch = 0.02 * t.sin();
        [
            t,
            (index / 20 % 3) as f64 / 2.0 - 0.5,
            10.0 + 0.03 * t.cos(),
            pitch,
            t.cos(),
            1.5,
            0.0,
            0.02 * t.cos(),
            -t.sin(),
        ]
    };
    (0..400).map(row).collect()
}

fn text(header: &str, rows: &[[f64; 9]]) -> String {
    let line =
        |row: &[f64; 9]| row.map(|value| if value.is_nan() { String::new() } else { value.to_string() }).join(",");
    [header.into()].into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>().join("\n")
}

fn changed(header: &str, change: impl Fn(usize, &mut [f64; 9])) -> String {
    let mut rows = weave();
    rows.iter_mut().enumerate().for_each(|(index, row)| change(index, row));
    text(header, &rows)
}

fn scaled(header: &str, columns: &[usize], factor: f64) -> String {
    changed(header, |_, row| columns.iter().for_each(|&column| row[column] *= factor))
}

fn parse(text: &str, options: &str) -> Result<Log, String> {
    let layout = Layout {
        actuators: vec![
            CommandColumn { name: "rudder".into(), is_mixed: false, fin_limit: Some(FIN_LIMIT), default: None },
            CommandColumn { name: "thrust".into(), is_mixed: false, fin_limit: None, default: Some(1.0) },
        ],
        mixed_axes: [false; 6],
        assignments: options.split(' ').filter_map(|option| option.parse().ok()).collect(),
        in_degrees: options.contains("--degrees"),
    };
    Log::parse("log", text, &layout)
}

fn numbers(log: &Log) -> Vec<f64> {
    let row = |row: usize| [&[log.times[row]], log.commands_at(row), &log.measured[row]].concat();
    (0..log.times.len()).flat_map(row).collect()
}

#[track_caller]
fn assert_is_the_weave(text: &str, options: &str) {
    let expected = weave().into_iter().flat_map(|[t, rudder, z, pitch, yaw, u, w, q, r]| {
        let none = f64::NAN;
        [t, rudder, 1.0, none, none, z, none, pitch, yaw, u, none, w, none, q, r]
    });
    let read = numbers(&parse(text, options).unwrap());
    assert_eq!(read.len(), 400 * 15);
    for (read, expected) in read.into_iter().zip(expected) {
        assert!((read - expected).abs() < 1e-9 || read.is_nan() && expected.is_nan(), "{read} is not {expected}");
    }
}

#[test]
fn other_headings_and_units_give_the_same_numbers() {
    let same = |header| scaled(header, &[], 1.0);
    assert_is_the_weave(&same(HEADER), "");
    assert_is_the_weave(&same("Time [s],cmd_rudder,Depth (m),theta,Heading,Surge velocity,w,pitch_rate,gyro_z"), "");
    assert_is_the_weave(&same("clock,C4,z,pitch,yaw,DVL.vx,w,q,r"), "t=clock rudder=C4 u=dvl.vx");
    assert_is_the_weave(&scaled("t_us,rudder,z,pitch,yaw,u,w,q,r", &[0], 1e6), "");
    assert_is_the_weave(&scaled("TimeUS,rudder,z,pitch,yaw,u,w,q,r", &[0], 1e6), "t_us=TimeUS");
    assert_is_the_weave(&scaled("t,rudder,z,pitch_deg,yaw (°),u,w,q_deg_s,r (deg/s)", &[3, 4, 7, 8], DEGREES), "");
    assert_is_the_weave(&scaled(HEADER, &[3, 4, 7, 8], DEGREES), "--degrees");
    assert_is_the_weave(&scaled("t,rudder_deg,z,pitch,yaw,u,w,q,r", &[1], FIN_LIMIT * DEGREES), "");
    assert_is_the_weave(&scaled("t,rudder (%),z,pitch,yaw,u,w,q,r", &[1], 100.0), "");
    assert_is_the_weave(&scaled("t,rudder,up,pitch,yaw,u,w,q,r", &[2], -100.0), "z_cm=-up");
    assert_is_the_weave(&changed(HEADER, |_, row| row[1] = 1500.0 + 400.0 * row[1]), "");
    assert_is_the_weave(&changed(HEADER, |_, row| row[1] = 1500.0 - 400.0 * row[1]), "rudder=-rudder");
    assert_is_the_weave(&same(HEADER).replace(',', ";").replace('.', ",").replace('\n', "\r\n"), "");
}

#[test]
fn a_command_holds_through_empty_cells_and_rows_of_one_time_are_merged() {
    assert_is_the_weave(&changed(HEADER, |index, row| row[1] = if index % 20 == 0 { row[1] } else { f64::NAN }), "");
    let parted = weave().into_iter().flat_map(|row| {
        [0, 1].map(|parity| std::array::from_fn(|at| if at == 0 || at % 2 == parity { row[at] } else { f64::NAN }))
    });
    assert_is_the_weave(&text(HEADER, &parted.collect::<Vec<_>>()), "");
}

#[test]
fn a_slow_sensor_is_the_same_whether_its_readings_repeat_or_its_cells_are_empty() {
    let rows = weave();
    let repeated = parse(&changed(HEADER, |index, row| row[4] = rows[index / 5 * 5][4]), "").unwrap();
    let sparse =
        parse(&changed(HEADER, |index, row| row[4] = if index % 5 == 0 { row[4] } else { f64::NAN }), "").unwrap();
    assert_eq!(format!("{:?}", numbers(&repeated)), format!("{:?}", numbers(&sparse)));
    assert!(sparse.measured[12][5].is_nan());
    assert!((sparse.estimate(12)[5] - (0.6 * 1f64.cos() + 0.4 * 1.5f64.cos())).abs() < 1e-12);
}

#[test]
fn a_gap_parts_the_log() {
    let rows = weave();
    let log = parse(&text(HEADER, &[&rows[..100], &rows[150..]].concat()), "").unwrap();
    assert_eq!(log.unbroken, [0..100, 100..350]);
}

#[test]
fn velocities_that_are_missing_come_from_the_poses() {
    let circle = (0..50).map(|row| {
        let t = f64::from(row) / 10.0;
        format!("{t},0,{},{},5,0,0,{}\n", 4.0 * (t / 2.0).sin(), 4.0 - 4.0 * (t / 2.0).cos(), t / 2.0)
    });
    let log = parse(&("t,rudder,x,y,z,roll,pitch,yaw\n".to_owned() + &circle.collect::<String>()), "").unwrap();
    for (found, expected) in log.estimate(20)[6..].iter().zip([2.0, 0.0, 0.0, 0.0, 0.0, 0.5]) {
        assert!((found - expected).abs() < 2e-3, "{found} is not {expected}");
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_cause() {
    let same = |header| scaled(header, &[], 1.0);
    let cases = [
        (scaled(HEADER, &[3, 4, 7, 8], DEGREES), "", "--degrees"),
        (scaled(HEADER, &[4], DEGREES), "", "yaw cannot be 57"),
        (scaled(HEADER, &[7], DEGREES), "", "pitch changes 0.017 times as fast"),
        (scaled(HEADER, &[0], 1e3), "", "t_ms"),
        (scaled(HEADER, &[2], 3.28), "", "z changes 3.28"),
        (scaled(HEADER, &[2], -1.0), "", "grows downward"),
        (scaled(HEADER, &[4], -1.0), "", "forward, starboard and down"),
        (scaled(HEADER, &[1], 100.0), "", "line 2: \"rudder\" is -50.0 times a full command"),
        (
            changed(HEADER, |index, row| row[1] = if index < 7 { 1500.0 } else { 0.0 }),
            "",
            "line 9: \"rudder\" is 0.0, which is no pulse",
        ),
        (changed(HEADER, |index, row| row[0] = (index % 50) as f64 / 10.0), "", "line 52: the time goes back"),
        (same("t,fin,z,pitch,yaw,u,w,q,r"), "", "no column for rudder"),
        (same("t,rudder,z,depth,yaw,u,w,q,r"), "", "are both z"),
        (same("t,rudder,z (dbar),pitch,yaw,u,w,q,r"), "", "is in dbar"),
        (same("t,rudder,a,b,c,d,e,f,g"), "", "has no measurement"),
        (same("clock,rudder,z,pitch,yaw,u,w,q,r"), "", "--column t=HEADING"),
        (same(HEADER), "u=DVL", "no column \"DVL\""),
        (same(HEADER), "speed=u", "--column names \"speed\""),
        (format!("{HEADER}\n"), "", "two rows or more"),
    ];
    for (text, options, cause) in cases {
        let refusal = parse(&text, options).map(|log| log.notes).expect_err(cause);
        assert!(refusal.contains(cause), "{refusal:?} lacks {cause:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_log_is_refused_or_gives_rising_times_and_commands_within_bounds(
        damage in prop::collection::vec(
            (0..40usize, 0..9usize, prop::sample::select(vec![f64::NAN, 0.0, -1.0, 3.0, 1500.0, 1e300, -1e300])),
            0..6,
        )
    ) {
        let mut rows = weave()[..40].to_vec();
        damage.into_iter().for_each(|(row, column, value)| rows[row][column] = value);
        if let Ok(log) = parse(&text(HEADER, &rows), "") {
            prop_assert!(log.times.is_sorted_by(|earlier, later| earlier < later));
            for row in 0..log.times.len() {
                prop_assert!(log.commands_at(row).iter().all(|command| command.abs() <= 1.0));
                prop_assert!(log.estimate(row).iter().all(|value| value.is_nan() || value.abs() <= 11_000.0));
            }
        }
    }
}
