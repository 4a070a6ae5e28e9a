//! The `Play` stream through the Rust client.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use auv_client::v1::{AutoresetMode, StepReply};
use auv_client::{Client, Code, Error, Options, PoolOptions};
use auv_server::{Limits, Server};
use serde_json::json;

use crate::support::*;

/// The last environment's observations, over several episodes.
fn history(client: &Client, num_envs: u32) -> Vec<f32> {
    let mut pool = client.make("AuvSonar-v0", &options(num_envs, json!({"max_episode_steps": 20}))).unwrap();
    pool.reset(Some(100_000 - u64::from(num_envs))).unwrap();
    let step = |tick: u32| pool.step(vec![f64::from(tick * 7 % 5); num_envs as usize]).unwrap();
    (0..50).map(step).flat_map(|step| *step.observations.last_chunk::<8>().unwrap()).collect()
}

#[test]
fn transport_pool_size_and_threads_change_no_bit() {
    let expected = history(&Server::new(Limits::default()).into_private_client(), 1);
    let folder = tempfile::tempdir().unwrap();
    let socket = format!("unix:{}", folder.path().join("auv.sock").display());
    for (listen, threads, num_envs) in [("127.0.0.1:0", "1", 9000), ("127.0.0.1:0", "3", 9000), (&socket, "2", 13)] {
        let server = Running::with(command().args(["--listen", listen]).env("RAYON_NUM_THREADS", threads));
        assert_eq!(history(&server.client(), num_envs), expected);
    }
}

#[test]
fn same_step_replies_hold_the_last_observation_of_each_ended_episode() {
    let server = Running::start();
    let last_step = |autoreset| -> StepReply {
        let options =
            PoolOptions { autoreset, ..options(2, json!({"obstacles": [[-0.2, 1.2, 0.6]], "turns_deg": [0, 45]})) };
        let mut pool = server.client().make("AuvSonar-v0", &options).unwrap();
        pool.reset(None).unwrap();
        pool.step([0.0, 1.0]).unwrap()
    };
    let same = last_step(AutoresetMode::SameStep);
    let next = last_step(AutoresetMode::NextStep);
    assert_eq!(same.terminated, [false, true]);
    assert_eq!(same.final_observations, next.observations[8..]);
    assert_ne!(same.observations[8..], next.observations[8..]);
    assert_eq!((same.final_infos[1].name.as_str(), &same.final_infos[1].flags[..]), ("collision", &[true][..]));
    assert!(next.final_observations.is_empty() && next.final_infos.is_empty());
}

#[test]
fn a_started_step_travels_while_the_caller_works() {
    let server = Running::start();
    let mut pool = server.client().make("AuvDepth-v0", &PoolOptions::default()).unwrap();
    pool.reset(None).unwrap();
    pool.start_step([1.0]).unwrap();
    assert!(matches!(pool.reset(None), Err(Error::Usage(_))));
    // The client is not called meanwhile, so the request must have left with `start_step`.
    eventually(|| server.metric(r#"auv_env_steps_total{env_id="AuvDepth-v0"}"#) == Some(1));
    assert!(pool.finish_step().unwrap().rewards[0] < 0.0);
    assert!(matches!(pool.finish_step(), Err(Error::Usage(_))));
}

#[test]
fn a_snapshot_moves_to_another_server_but_only_into_a_like_pool() {
    let first = Running::start();
    let second = Running::start();
    let mut original = first.client().make("AuvSonar-v0", &options(3, json!({}))).unwrap();
    let observed = original.reset(None).unwrap();
    let snapshot = original.snapshot().unwrap();
    let restore = |id, options, snapshot: &[u8]| second.client().make(id, &options).unwrap().restore(snapshot);

    assert_eq!(restore("AuvSonar-v0", options(3, json!({"speed": 1})), &snapshot).unwrap(), observed);
    assert_refused(restore("AuvSonar-v0", options(4, json!({})), &snapshot), Code::InvalidArgument, "holds 3");
    assert_refused(restore("AuvSonar-v0", options(3, json!({"speed": 2})), &snapshot), Code::InvalidArgument, "speed");
    assert_refused(restore("AuvDepth-v0", options(3, json!({})), &snapshot), Code::InvalidArgument, "AuvSonar-v0");
    for damaged in [&snapshot[1..], &snapshot[..snapshot.len() - 1], &[]] {
        assert_refused(restore("AuvSonar-v0", options(3, json!({})), damaged), Code::InvalidArgument, "damaged");
    }
}

#[test]
fn a_killed_or_frozen_server_is_lost_for_good() {
    for signal in ["KILL", "STOP"] {
        let server = Running::start();
        let mut pool = server.client().with_options(impatient()).make("AuvDepth-v0", &PoolOptions::default()).unwrap();
        pool.reset(None).unwrap();
        server.signal(signal);
        let error = std::iter::repeat_with(|| pool.step([0.0])).find_map(Result::err).unwrap();
        assert!(matches!(&error, Error::Lost { address, .. } if *address == server.address), "{error}");
        server.signal("CONT");
        assert!(matches!(pool.reset(None), Err(Error::Lost { .. })));
    }
}

#[test]
fn a_busy_server_is_not_taken_for_a_frozen_one() {
    let server = Running::with_flags(&ANY_WORK);
    assert_a_call_can_outlast_the_timeout(&server.client().with_options(impatient()));
}

#[test]
fn the_reply_to_an_interrupted_call_is_not_taken_for_the_next() {
    let server = Running::start();
    let wanted = Arc::new(AtomicBool::new(false));
    let flag = wanted.clone();
    let options =
        Options { interrupt: Some(Arc::new(move || flag.swap(false, Ordering::Relaxed))), ..Options::default() };
    let mut pool = server.client().with_options(options).make("AuvDepth-v0", &PoolOptions::default()).unwrap();
    let start = pool.reset(None).unwrap();
    server.signal("STOP");
    wanted.store(true, Ordering::Relaxed);
    let error = std::iter::repeat_with(|| pool.step([1.0])).find_map(Result::err).unwrap();
    assert!(matches!(error, Error::Interrupted));
    server.signal("CONT");
    assert_eq!(pool.reset(None).unwrap(), start);
}
