//! `compare` and `reproduce`, as a user runs them.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::tempdir;

fn agent(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_auv-agent"));
    command.current_dir(folder).env_remove("AUV_SERVER").args(shlex::split(arguments).unwrap());
    command
}

fn succeed(folder: &Path, arguments: &str) -> String {
    let Output { status, stdout, stderr } = agent(folder, arguments).output().unwrap();
    assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn assert_refused(folder: &Path, arguments: &str, cause: &str) {
    let Output { status, stderr, .. } = agent(folder, arguments).output().unwrap();
    let message = String::from_utf8_lossy(&stderr);
    assert!(status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
}

fn json(folder: &Path, arguments: &str) -> Value {
    serde_json::from_str(&succeed(folder, &format!("{arguments} --json"))).unwrap()
}

fn train_briefly(folder: &Path, arguments: &str) {
    succeed(folder, &format!("train sonar-single-paper --set episodes=25 {arguments}"));
}

fn assert_close(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{value} is not {expected}");
}

/// Reads a report, which must need no other file.
fn report(path: &Path) -> String {
    let page = fs::read_to_string(path).unwrap();
    assert!(["<script", "<link", "<img", "href=", "src=", "url(", "NaN"].iter().all(|text| !page.contains(text)));
    page
}

#[test]
fn a_comparison_has_evals_means_and_pairs_its_episodes() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    train_briefly(folder, "--seed 1 --out a");
    train_briefly(folder, "--seed 2 --out b");
    let on_random_maps = "--env AuvSonar-v0 --episodes 60 --seed 7";
    let comparison = json(folder, &format!("compare a b a {on_random_maps}"));
    let [a, b, a_again] = [0, 1, 2].map(|index| &comparison["subjects"][index]);
    let [eval_a, eval_b] = ["a", "b"].map(|run| json(folder, &format!("eval {run} {on_random_maps}")));
    for metric in ["return", "steps", "success_rate", "collision_rate", "path_m"] {
        let [mean_a, mean_b] = [&eval_a, &eval_b].map(|eval| eval[metric].as_f64().unwrap());
        assert_close(&a["metrics"][metric]["mean"], mean_a);
        assert_close(&b["differences"][metric]["mean"], mean_b - mean_a);
        let end = |index: usize| b["metrics"][metric]["interval"][index].as_f64().unwrap();
        assert!(end(0) <= mean_b && mean_b <= end(1) && end(0) < end(1), "{metric}");
    }
    // Returns vary widely from map to map, and only pairing cancels that.
    assert_eq!(a_again["differences"]["return"], serde_json::json!({"mean": 0.0, "interval": null, "count": 60}));
    assert!(a.get("differences").is_none());
    assert!(succeed(folder, &format!("compare a b {on_random_maps}")).contains("Differences from a"));
}

#[test]
fn one_episode_repeated_gives_no_intervals() {
    let folder = tempdir().unwrap();
    train_briefly(folder.path(), "--out a");
    let comparison = json(folder.path(), "compare a --episodes 50");
    assert_eq!(comparison["identical_episodes"], true);
    assert_eq!(comparison["subjects"][0]["metrics"]["success_rate"]["interval"], Value::Null);
}

#[test]
fn runs_on_different_environments_are_compared_only_once_they_are_made_the_same() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    train_briefly(folder, "--out a");
    train_briefly(folder, "--out spelt-out --set env.speed=1");
    train_briefly(folder, "--out fast --set env.speed=2");
    train_briefly(folder, "--out ten --env AuvSonarTen-v0");
    succeed(folder, "compare a spelt-out --episodes 2");
    assert_refused(folder, "compare a fast", "--set env.speed=VALUE");
    assert_refused(folder, "compare a ten", "ten is on AuvSonarTen-v0");
    assert_refused(folder, "compare a missing", "missing");
    let comparison = json(folder, "compare a fast ten --episodes 2 --env AuvSonar-v0 --set env.speed=3");
    assert_close(&comparison["env_config"]["speed"], 3.0);
}

#[test]
fn a_folders_name_stays_text_in_the_report() {
    let folder = tempdir().unwrap();
    train_briefly(folder.path(), "--out '<i>R&D'");
    succeed(folder.path(), "compare '<i>R&D' '<i>R&D' --env AuvSonar-v0 --episodes 9 --report out.html");
    let page = report(&folder.path().join("out.html"));
    assert!(page.contains("&lt;i&gt;R&amp;D") && !page.contains("<i>"));
    assert!(page.contains(">&lt;i&gt;R&amp;D</text>"));
}

#[test]
fn a_baseline_flies_the_runs_environment_wherever_it_stands_in_the_list() {
    let folder = tempdir().unwrap();
    train_briefly(folder.path(), "--out a --set env.speed=1.5");
    let comparison = json(folder.path(), "compare potential-field a --episodes 2");
    let alone = json(folder.path(), "eval potential-field --episodes 2 --env AuvSonarSingle-v0 --set env.speed=1.5");
    assert_close(&comparison["subjects"][0]["metrics"]["return"]["mean"], alone["return"].as_f64().unwrap());
    assert_refused(folder.path(), "compare a pid", "cannot measure pid");
}

fn claims(folder: &Path) -> Vec<Value> {
    let file: Value = serde_json::from_slice(&fs::read(folder.join("claims.json")).unwrap()).unwrap();
    file["claims"].as_array().unwrap().clone()
}

#[test]
fn the_sonar_reproduction_reports_what_eval_measures() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let printed = succeed(folder, "reproduce sonar --seeds 2 --maps 40 --set episodes=20 --out r");
    let page = report(&folder.join("r/report.html"));
    assert!([&printed, &page].iter().all(|text| text.contains("not at the paper's length (episodes=20)")));
    assert!(page.contains("After 15 episodes") && page.contains("Obstacle at (90, 90), best policy"));

    let solved = |replay| {
        let eval =
            json(folder, &format!("eval r/sonar-ten-paper-{replay}-seed2 --last --env AuvSonar-v0 --episodes 40"));
        100.0 * eval["success_rate"].as_f64().unwrap()
    };
    let surprise = solved("surprise");
    let uniform = solved("uniform");
    let claims = claims(&folder.join("r"));
    let outcome = &claims.last().unwrap()["findings"][0]["seeds"][1];
    assert_eq!(outcome["measured"], format!("{surprise:.1}% vs {uniform:.1}%"));
    assert_eq!(outcome["holds"], surprise > uniform);
    let config = fs::read_to_string(folder.join("r/sonar-single-paper-proportional-seed2/config.toml")).unwrap();
    assert!(config.contains("replay = \"proportional\"") && config.contains("seed = 2"));

    assert_refused(folder, "reproduce sonar --seeds 2 --out r", "episodes is 20, not 200");
    assert_refused(folder, "reproduce sonar --set dqn.replay=uniform", "dqn.replay");
}

#[cfg(unix)]
#[test]
fn an_interrupted_depth_reproduction_continues_to_the_same_result() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let command = "reproduce depth --seeds 3 --jobs 2 --set steps=12000 --set ddpg.learning_starts=1000 --out";
    let mut child = agent(folder, &format!("{command} broken")).stderr(Stdio::piped()).spawn().unwrap();
    while !folder.join("broken/depth-paper-seed1/episodes.csv").exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it trained");
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let stopped = child.wait_with_output().unwrap();
    assert_eq!(stopped.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&stopped.stderr).contains("run the same command again"));
    assert!(!folder.join("broken/report.html").exists());

    for out in ["broken", "whole"] {
        succeed(folder, &format!("{command} {out}"));
    }
    assert_eq!(claims(&folder.join("broken")), claims(&folder.join("whole")));
    let policy = |out: &str, seed| {
        fs::read(folder.join(format!("{out}/depth-paper-seed{seed}/last-policy.safetensors"))).unwrap()
    };
    assert!((1..=3).all(|seed| policy("broken", seed) == policy("whole", seed)));
    assert!(policy("whole", 1) != policy("whole", 2));
    let page = report(&folder.join("whole/report.html"));
    assert!(page.contains("not at the paper's length") && page.contains("pid-single") && page.contains("time (s)"));
}
