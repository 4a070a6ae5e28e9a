//! The classical baselines, `tune` and `linearize`, through the command that users run.

use std::process::{Command, Output};

use auv_control::baselines::{GainsFile, SHIPPED};
use serde_json::Value;

fn agent(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_auv-agent"));
    command.args(shlex::split(arguments).unwrap()).env_remove("AUV_SERVER").output().unwrap()
}

fn output(arguments: &str) -> String {
    let output = agent(arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_refused(arguments: &str, cause: &str) {
    let output = agent(arguments);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
}

fn eval(arguments: &str) -> auv_control::evaluate::Metrics {
    serde_json::from_str(&output(&format!("eval {arguments} --json"))).unwrap()
}

#[test]
fn the_tuned_depth_baselines_are_no_straw_men() {
    for (name, least_return) in [("pid", 3850.0), ("lqr", 3800.0)] {
        let means = eval(&format!("{name} --episodes 1"));
        assert!(means["return"] >= least_return && means["steady_rms_m"] < 0.01, "{name}: {means:?}");
        let elsewhere = eval(&format!("{name} --episodes 32 --set env.start_noise=1 --set env.target_depth=[2,30]"));
        assert_eq!(elsewhere["success_rate"], 1.0, "{name}");
    }
    assert!(eval("pid-single --episodes 1")["steady_rms_m"] < 0.6);
}

#[test]
fn the_papers_observation_gives_the_same_flight() {
    for name in ["pid", "lqr"] {
        let usual = eval(&format!("{name} --episodes 1"))["return"];
        let paper = eval(&format!("{name} --episodes 1 --set env.observation=paper"))["return"];
        assert!((usual - paper).abs() < 0.1, "{name}: {usual} and {paper}");
    }
    assert_refused("eval pid --set env.observation=paper --set env.target_depth=[2,9]", "the target depth varies");
}

#[test]
fn every_shipped_file_flies_its_task_and_names_the_command_that_made_it() {
    for toml in SHIPPED {
        let GainsFile { baseline, env_id, command, env, .. } = GainsFile::from_toml(toml).unwrap();
        let settings: String = env.iter().map(|(key, value)| format!(" --set env.{key}={value}")).collect();
        assert!(command.starts_with(&format!("auv-agent tune {baseline} --env {env_id} ")), "{command}");
        assert!(eval(&format!("{baseline} --env {env_id}{settings} --episodes 2"))["return"].is_finite());
    }
}

#[test]
fn the_baselines_at_sea_are_no_straw_men() {
    for (task, largest_error) in [("AuvDepthSea-v0", 0.23), ("AuvTerrain-v0", 0.09)] {
        let means = eval(&format!("pid --env {task} --episodes 200"));
        assert!(means["mean_error_m"] < largest_error && means["whole_fin_travel"] < 0.07, "{task}: {means:?}");
    }
    for task in ["AuvSonarSea-v0", "AuvSonarSea-v0 --set env.action=continuous", "AuvNavigate3d-v0"] {
        let means = eval(&format!("vfh --env {task} --episodes 200"));
        assert!(means["success_rate"] >= 0.97, "{task}: {means:?}");
    }
}

#[test]
fn in_traffic_vfh_gains_by_its_tracker_and_a_file_with_no_tracker_still_flies() {
    let tracking = eval("vfh --env AuvTraffic-v0 --episodes 200");
    let off = ["closing_share", "opening_share", "crossing_share", "margin_per_speed_s"];
    let off: String = off.iter().map(|gain| format!(" --set gains.{gain}=0")).collect();
    let blind = eval(&format!("vfh --env AuvTraffic-v0 --episodes 200{off}"));
    assert!(tracking["success_rate"] > (blind["success_rate"] + 0.05).max(0.78), "{tracking:?} {blind:?}");

    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/v1-vfh-gains.toml");
    assert!(eval(&format!("'{released}' --episodes 200"))["success_rate"] >= 0.97);
}

#[test]
fn a_step_response_is_measured_for_each_set_point_and_never_over_a_seabed() {
    let schedule = eval("pid --episodes 1 --set env.target_schedule=[[0,5],[50,2]]");
    assert!(schedule["overshoot_m"] < 0.5 && schedule["steady_rms_m"] < 0.05, "{schedule:?}");
    let at_sea = eval("pid --env AuvDepthSea-v0 --episodes 50");
    assert!(at_sea["settling_s"] < 10.0 && at_sea["steady_rms_m"] < 0.1, "{at_sea:?}");
    assert!(!eval("pid --env AuvTerrain-v0 --episodes 1").contains_key("settling_s"));
}

#[test]
fn a_set_point_that_is_drawn_again_but_never_moves_is_one_step_response() {
    let still = eval("pid --episodes 1");
    for keys in ["env.target_change_seconds=20", "env.target_schedule=[[0,5],[30,5]]"] {
        assert_eq!(eval(&format!("pid --episodes 1 --set {keys}")), still, "{keys}");
    }
}

#[test]
fn the_known_map_bounds_the_potential_field() {
    let field = eval("potential-field --episodes 100");
    let bound = eval("shortest-path --episodes 100");
    assert!(field["success_rate"] >= 0.95 && bound["success_rate"] == 1.0, "{field:?} {bound:?}");
    assert!((127.0..field["success_path_m"]).contains(&bound["path_m"]), "{field:?} {bound:?}");
}

#[test]
fn the_shortest_path_round_a_circle_is_two_tangents_and_an_arc() {
    // The circle is halfway to a small goal.
    let half_way = 50.0 * 2f64.sqrt();
    let radius = 20.0f64;
    let geometric = 2.0 * ((half_way * half_way - radius * radius).sqrt() + radius * (radius / half_way).asin());
    let map = "--set env.obstacles=[[50,50,20]] --set env.goal_half_width=0.5";
    let flown = eval(&format!("shortest-path --episodes 1 {map}"));
    assert!(flown["success_rate"] == 1.0 && (flown["path_m"] - geometric).abs() < 2.0, "{geometric}: {flown:?}");
}

#[test]
fn tuning_fits_the_config_and_its_stored_command_repeats_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("slow.toml");
    let file = file.to_str().unwrap();
    let slow = "--set env.step_seconds=1 --set env.max_episode_steps=100";
    let printed = output(&format!("tune pid {slow} --searches 1 --generations 30 --out '{file}'"));
    assert_eq!(printed, std::fs::read_to_string(file).unwrap());
    let tuned = GainsFile::from_toml(&printed).unwrap();
    assert_eq!(output(tuned.command.strip_prefix("auv-agent ").unwrap()), printed);

    let from_file = eval(&format!("'{file}' --episodes 1"));
    assert!(from_file["return"] > eval(&format!("pid {slow} --episodes 1"))["return"] + 50.0);
    let gains: String = tuned.gains.iter().map(|(name, value)| format!(" --set gains.{name}={value}")).collect();
    assert_eq!(eval(&format!("pid {slow} --episodes 1{gains}")), from_file);

    std::fs::write(file, printed.replace("format = 1", "format = 2")).unwrap();
    assert_refused(&format!("eval '{file}'"), "use a newer release");
    std::fs::write(file, printed.replace("pitch_p =", "# pitch_p =")).unwrap();
    assert_refused(&format!("eval '{file}'"), "\"pitch_p\" is missing");
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    assert_refused("eval potental-field", "the nearest is \"potential-field\"");
    assert_refused("tune LQR", "the nearest is \"lqr\"");
    assert_refused("eval pid --env AuvSonar-v0", "pid cannot fly AuvSonar-v0");
    assert_refused("tune potential-field --env AuvDepth-v0", "potential-field cannot fly AuvDepth-v0");
    assert_refused("eval potential-field --env AuvSonarSea-v0", "Baselines that can: vfh");
    assert_refused("eval vfh --env AuvNavigate3d-v0 --set env.vehicle=bluerov2-heavy", "steers by a rudder");
    assert_refused("eval pid --set env.observation=sea", "`auv-agent tune pid --env AuvDepth-v0");
    assert_refused("eval shortest-path --set env.current_speed=0.2", "\"current_speed\" must be 0");
    assert_refused("linearize --set env.hydrodynamic_spread=0.1", "at random");
    assert_refused("linearize --set env.action_delay=1", "with no delay");
    assert_refused("linearize --set env.net_buoyancy=50", "no level flight");
    assert_refused("tune pid --score return=1e308", "the weight of return");
    assert_refused("eval pid --set env.vehicle=v.toml --set env.vehicle.body.mass=9", "not a table");
    assert_refused("tune shortest-path", "no gains to tune");
    assert_refused("tune pid --score fin_travl=-1", "the nearest is \"fin_travel\"");
    assert_refused("eval pid --set gains.pich_p=1", "the nearest is \"pitch_p\"");
    assert_refused("eval pid --set gains.pitch_limit_rad=-1", "must be a number from 0");
}

/// The rates of y, pitch, vx, vy, pitch rate and fin, from the equations of docs/environments.md.
fn rates([_, theta, vx, vy, wz, fin, action]: [f64; 7]) -> [f64; 6] {
    let mass = 30.48;
    let weight = 299.0;
    let heaviness = 299.0 - 302.3;
    let zg = 0.0196;
    let m11 = mass + 0.93;
    let m22 = mass + 35.5;
    let m26 = -1.93;
    let m66 = 3.45 + 4.88;
    let v = vx.hypot(vy);
    let alpha = -vy.atan2(vx);
    let (sin, cos) = theta.sin_cos();
    let lift = v * v * (28.6 * alpha + 9.64 * fin) + 5.22 * v * wz;
    let eta = -mass * vx * wz + lift - heaviness * cos - 131.0 * vy * vy.abs() + 0.632 * wz * wz.abs();
    let moment = v * v * (24.0 * alpha - 6.15 * fin) - 2.0 * v * wz;
    let mu = -weight * zg * sin + moment - 3.18 * vy * vy.abs() - 188.0 * wz * wz.abs();
    let surge = 3.86 - 1.62 * v * v - heaviness * sin + m22 * vy * wz + m26 * wz * wz;
    let determinant = m22 * m66 - m26 * m26;
    let heave = (m66 * eta - m26 * mu) / determinant;
    let pitch = (m22 * mu - m26 * eta) / determinant;
    [vx * sin + vy * cos, wz, surge / m11, heave, pitch, (action * 13.6f64.to_radians() - fin) / 0.1]
}

#[test]
fn the_linear_model_is_that_of_the_documented_equations() {
    let model: Value = serde_json::from_str(&output("linearize")).unwrap();
    let entry = |[square, column]: [&str; 2], row: usize, by: usize| {
        if by < 6 { &model[square][row][by] } else { &model[column][row][0] }.as_f64().unwrap()
    };
    let trim = |part: usize| if part < 6 { &model["trim_state"][part] } else { &model["trim_action"][0] };
    let trim: [f64; 7] = std::array::from_fn(|part| trim(part).as_f64().unwrap());
    assert!(rates(trim).iter().all(|rate| rate.abs() < 1e-6), "{:?}", rates(trim));

    let after_step = |mut point: [f64; 7]| {
        for _ in 0..20_000 {
            let rates = rates(point);
            point.iter_mut().zip(rates).for_each(|(part, rate)| *part += rate * 0.1 / 20_000.0);
        }
        std::array::from_fn(|state| point[state])
    };
    type Oracle<'a> = &'a dyn Fn([f64; 7]) -> [f64; 6];
    let oracles: [(_, Oracle); 2] = [(["A", "B"], &rates), (["Ad", "Bd"], &after_step)];
    for ((names, oracle), by) in oracles.into_iter().flat_map(|oracle| (0..7).map(move |by| (oracle, by))) {
        let nudged = |size: f64| oracle(std::array::from_fn(|part| trim[part] + size * f64::from(part == by)));
        for (row, (above, below)) in nudged(1e-6).into_iter().zip(nudged(-1e-6)).enumerate() {
            let expected = (above - below) / 2e-6;
            let found = entry(names, row, by);
            let allowed = 2e-4 + 2e-3 * expected.abs();
            assert!((found - expected).abs() < allowed, "{names:?}[{row}][{by}] is {found}, not {expected}");
        }
    }
}

const CALM: &str = "--set env.current_speed=0 --set env.current_vertical=0 --set env.current_gust=0 \
    --set env.current_gust_vertical=0 --set env.wave_height=0 --set env.sensor_noise=0 --set env.sensor_bias=0";

#[test]
fn dp_holds_station_and_tracks_to_centimetres() {
    for task in ["AuvStation-v0", "AuvTrack-v0"] {
        let at_sea = eval(&format!("dp --env {task} --episodes 64"));
        assert!(at_sea["steady_position_rms_m"] < 0.04 && at_sea["steady_attitude_rms_rad"] < 0.13, "{at_sea:?}");
        let calm = eval(&format!("dp --env {task} --episodes 16 {CALM}"));
        assert!(calm["steady_position_rms_m"] < 0.015 && calm["success_rate"] >= 0.75, "{calm:?}");
        // With no thrust allowed, it idles.
        let idle = eval(&format!("dp --env {task} --episodes 64 --set gains.thrust_limit=0"));
        assert!(idle["energy_j"] == 0.0 && idle["return"] < 4.0 * at_sea["return"], "{idle:?}");
    }
    assert_refused("eval dp --env AuvDepth-v0", "does not observe surge_error");
}

#[test]
fn dp_flies_a_vehicle_that_cannot_drive_its_pitch() {
    let six = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/bluerov2.toml");
    let means = eval(&format!("dp --episodes 16 {CALM} --set env.vehicle={six}"));
    assert!(means["steady_position_rms_m"] < 0.1, "{means:?}");
}

#[test]
fn the_baselines_on_a_line_are_no_straw_men() {
    let path = eval("los --episodes 100");
    assert!(path["success_rate"] == 1.0 && path["cross_track_rms_m"] < 0.26, "{path:?}");
    let own = eval("los --episodes 20 --set env.path=../docs/examples/survey.csv");
    assert!(own["success_rate"] == 1.0 && (215.0..240.0).contains(&own["path_m"]), "{own:?}");
    let hovering = eval("dp --env AuvPath-v0 --set env.vehicle=bluerov2-heavy --episodes 30");
    assert!(hovering["success_rate"] >= 0.9 && hovering["cross_track_rms_m"] < 0.1, "{hovering:?}");
    for docking in ["dp --env AuvDock-v0", "los --env AuvDock-v0 --set env.vehicle=remus100"] {
        let means = eval(&format!("{docking} --episodes 200"));
        assert!(means["success_rate"] >= 0.96, "{docking}: {means:?}");
    }
    assert_refused("eval los --env AuvDock-v0", "Baselines that can: dp");
}

#[test]
fn dead_reckoning_docks_with_a_fix_that_is_seconds_old() {
    let stale = "--set env.sensor_latency.fix=4 --set env.sensor_rate.fix=0.5 --set env.sensor_noise.fix=0.02";
    let means = eval(&format!("los --env AuvDock-v0 --set env.vehicle=remus100 {stale} --episodes 100"));
    assert!(means["success_rate"] >= 0.95, "{means:?}");
}
