//! Actuators that fail, and batteries that drain.

use serde_json::{Value, json};

use crate::effects::flight;
use crate::free::free;
use crate::support::*;

const ROV: &str = "bluerov2-heavy";

fn failing(name: &str, kind: &str) -> Value {
    json!({
        "actuator_failure": 1, "actuator_failure_names": [name], "actuator_failure_kinds": [kind],
        "actuator_failure_seconds": 2, "actuator_failure_strength": 0.25, "info_parameters": true,
    })
}

#[test]
fn a_fin_that_fails_flies_as_a_sound_one_under_the_commands_that_are_left() {
    let command = |tick: i32| (f64::from(tick) * 0.3).sin();
    for kind in ["weak", "dead", "stuck"] {
        let mut failing = single("AuvDepth-v0", failing("stern_plane", kind), &[]);
        let mut sound = single("AuvDepth-v0", json!({}), &[]);
        for tick in 0..40 {
            let (left, health) = match kind {
                _ if tick < 20 => (command(tick), 1.0),
                "weak" => (0.25 * command(tick), 0.25),
                "dead" => (0.0, 0.0),
                _ => (command(19), 0.0),
            };
            let stepped = step(&mut failing, &[command(tick)]);
            assert_eq!(stepped.observed.observations, step(&mut sound, &[left]).observed.observations);
            assert_eq!(info(&failing, &stepped, "parameter_health_stern_plane"), health);
            assert_eq!(info(&failing, &stepped, "parameter_steps_to_failure"), f64::from(19 - tick).max(0.0));
        }
    }
}

#[test]
fn a_weak_thruster_still_draws_its_power_and_a_dead_one_none() {
    // The thrust and the power of the third thruster alone, after 2 s at one command and 2 s at another.
    let ending = |config: Value, last_command: f64| {
        let mut pool = free(with(config, json!({"vehicle": ROV})), &[]);
        let mut action = [0.0; 8];
        let mut steps = Vec::new();
        for tick in 0..40 {
            action[2] = if tick < 20 { 0.3 } else { last_command };
            steps.push(step(&mut pool, &action));
        }
        let power = (info(&pool, &steps[39], "energy_j") - info(&pool, &steps[38], "energy_j")) / 0.1;
        [info(&pool, &steps[39], "true_thruster_3"), power]
    };
    let [thrust, power] = ending(json!({}), 0.6);
    for (config, expected) in [
        (failing("thruster_3", "weak"), [0.25 * thrust, power]),
        (failing("thruster_3", "dead"), [0.0, 0.0]),
        (failing("thruster_3", "stuck"), ending(json!({}), 0.3)),
        (failing("thruster_4", "dead"), [thrust, power]),
        (json!({"battery_charge": 0.5, "battery_sag": 0.72}), [0.64 * thrust, 0.512 * power]),
        (json!({"size_scale": 2}), [4.0 * thrust, 4.0 * power]),
    ] {
        let found = ending(config.clone(), 0.6);
        (0..2).for_each(|index| assert_near(&config.to_string(), found[index], expected[index], 1e-6));
    }
}

#[test]
fn failures_come_as_often_as_asked_to_any_actuator_and_unannounced() {
    let config = json!({"vehicle": ROV, "actuator_failure_seconds": [0.5, 1], "info_parameters": true});
    let (pool, frames) = flight("AuvFree-v0", with(config.clone(), json!({"actuator_failure": 0.4})), 4000, 11);
    let sound = flight("AuvFree-v0", config, 4000, 5).1;
    assert_eq!(frames[5].observations, sound[5].observations);
    let health = |number| infos(&pool, &frames[11], &format!("parameter_health_thruster_{number}"));
    for number in 1..=8 {
        assert_near("failed", mean(health(number).iter().map(|&health| f64::from(health < 1.0))), 0.05, 0.012);
    }
    let weak: Vec<f64> = (1..=8).flat_map(health).filter(|&health| health > 0.0 && health < 1.0).collect();
    assert_near("weak", weak.len() as f64 / 4000.0, 0.4 / 3.0, 0.02);
    assert_near("strength", mean(weak), 0.45, 0.02);
}

#[test]
fn only_an_actuator_that_the_task_feels_can_fail() {
    let message = refusal("AuvSonarSea-v0", failing("stern_plane", "dead"));
    assert!(message.contains("actuator_failure_names") && message.contains("rudder, thrust"), "{message}");
    assert!(refusal("AuvDepth-v0", failing("stern_plane", "broken")).contains("stuck"));
    assert!(refusal("AuvSonar-v0", json!({"actuator_failure": 1})).contains("unknown config key"));
}

#[test]
fn the_battery_drains_by_the_energy_used_and_takes_the_thrust_down() {
    let config = json!({"battery_wh": 0.2, "battery_sag": 0.5, "info_parameters": true, "info_true_state": true});
    let level = json!({"net_buoyancy": 0, "max_episode_steps": null, "start_at_target": true});
    let mut pool = single("AuvDepth-v0", with(config.clone(), level), &[]);
    let mut flat_steps = 0;
    for _ in 0..3000 {
        let stepped = step(&mut pool, &[0.0]);
        let charge = info(&pool, &stepped, "parameter_battery_charge");
        assert_near("charge", charge, (1.0 - info(&pool, &stepped, "energy_j") / 720.0).max(0.0), 1e-9);
        let speed = info(&pool, &stepped, "true_vx");
        // The hull's momentum keeps it a little faster than its thrust would.
        assert!(charge == 0.0 || (0.0..0.04).contains(&(speed - CRUISE * (0.5 + 0.5 * charge).sqrt() + 1e-6)));
        flat_steps += u32::from(charge == 0.0);
        assert!(flat_steps < 600 || speed < 0.3);
    }
    assert!(flat_steps > 600);

    let mut pool = free(with(config, json!({"battery_wh": null, "battery_charge": 0.5})), &[]);
    let last = (0..30).map(|_| step(&mut pool, &[1.0; 3])).last().unwrap();
    assert_near("propeller", info(&pool, &last, "true_thrust"), 0.75 * 3.86, 1e-9);
    assert_near("fin", info(&pool, &last, "true_rudder"), 13.6f64.to_radians(), 1e-9);
}
