use auv_sim::{ActionSpace, Autoreset, Environment, Error, Observed, Pool, Reset, Stepped};
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use serde_json::Value;

pub type Rng = rand_pcg::Pcg64Mcg;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn environment(id: &str, config: Value) -> Result<Environment, Error> {
    Environment::new(id, config.as_object().unwrap())
}

pub fn refusal(id: &str, config: Value) -> String {
    environment(id, config).err().expect("the config is refused").to_string()
}

pub fn pool(id: &str, config: Value, num_envs: usize, autoreset: Autoreset) -> Pool {
    Pool::new(environment(id, config).unwrap(), num_envs, autoreset, 7)
}

/// One environment, reset to `start`, or to its usual start if that is empty.
pub fn single(id: &str, config: Value, start: &[f64]) -> Pool {
    let mut pool = pool(id, config, 1, Autoreset::Disabled);
    pool.reset(Reset { seeds: &[0], start_states: start, ..Reset::default() }, || None).unwrap();
    pool
}

pub fn reset(pool: &mut Pool, seeds: &[u64]) -> Observed {
    pool.reset(Reset { seeds, ..Reset::default() }, || None).unwrap()
}

pub fn step(pool: &mut Pool, actions: &[f64]) -> Stepped {
    pool.step(actions, || None).unwrap()
}

/// The first environment's value of one info.
pub fn info(pool: &Pool, stepped: &Stepped, name: &str) -> f64 {
    stepped.observed.infos[pool.environment().spec().infos.iter().position(|key| key.name == name).unwrap()][0]
}

pub fn random_actions(pool: &Pool, rng: &mut Rng) -> Vec<f64> {
    let one = |rng: &mut Rng| match &pool.environment().spec().actions {
        ActionSpace::Box(components) => components.iter().map(|c| rng.random_range(c.low..=c.high)).collect(),
        ActionSpace::Discrete(choices) => vec![rng.random_range(0..choices.len()) as f64],
    };
    (0..pool.num_envs()).flat_map(|_| one(rng)).collect()
}

#[track_caller]
pub fn assert_near(what: &str, found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{what}: {found} is not within {tolerance} of {expected}");
}

/// `base` with `changes` written over it.
pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

/// Switches off every effect that the id has, and its time limit.
pub fn calm(id: &str) -> Value {
    let mut off = serde_json::json!({
        "current_speed": 0, "current_vertical": 0, "current_gust": 0, "current_gust_vertical": 0, "wave_height": 0,
        "hydrodynamic_spread": 0, "net_buoyancy": null, "thrust_scale": 1, "fin_rate_limit_deg": null,
        "action_delay": 0, "action_history": 0, "fin_travel_penalty": 0, "history": 1, "error_integral_seconds": 0,
        "sensor_noise": 0, "sensor_bias": 0, "sensor_dropout": 0, "sonar_miss": 0, "sonar_ghost": 0,
        "sensor_rate": 0, "sensor_latency": 0, "actuator_failure": 0, "battery_wh": null, "battery_charge": 1,
        "size_scale": 1, "cruise_speed": null, "buoyancy_share": null, "stability_scale": 1, "trim_deg": 0,
        "added_mass_scale": 1, "drag_scale": 1, "linear_drag_speed": 0, "lift_scale": 1, "fin_scale": 1,
        "fin_limit_deg": null, "actuator_lag": null, "thruster_shift_z": 0,
        "max_episode_steps": null,
    });
    let known = environment(id, serde_json::json!({})).unwrap().config;
    off.as_object_mut().unwrap().retain(|key, _| known.contains_key(key));
    off
}

/// Every environment's value of one observation component.
pub fn column(pool: &Pool, observed: &Observed, name: &str) -> Vec<f64> {
    let components = &pool.environment().spec().observations;
    let index = components.iter().position(|component| component.name == name).unwrap();
    observed.observations.chunks(components.len()).map(|row| row[index].into()).collect()
}

/// Every environment's value of one info.
pub fn infos(pool: &Pool, observed: &Observed, name: &str) -> Vec<f64> {
    observed.infos[pool.environment().spec().infos.iter().position(|key| key.name == name).unwrap()].clone()
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub fn rms(values: impl IntoIterator<Item = f64>) -> f64 {
    mean(values.into_iter().map(|value| value * value)).sqrt()
}

pub const CRUISE: f64 = 1.543_604_7;
