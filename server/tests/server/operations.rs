use std::process::Command;
use std::time::{Duration, Instant};

use auv_client::v1::ListEnvironmentsRequest;
use auv_client::{Code, Error, PoolOptions};
use serde_json::{Value, json};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::support::*;

#[tokio::test]
async fn sigterm_reports_not_serving_and_ends_the_server_though_streams_are_open() {
    let mut server = Running::start();
    let client = server.client();
    let pool = tokio::task::spawn_blocking(move || client.make("AuvDepth-v0", &PoolOptions::default()).unwrap());
    let mut pool = pool.await.unwrap();
    let mut gym = server.unary().await;
    let channel =
        tonic::transport::Endpoint::new(format!("http://{}", server.address)).unwrap().connect().await.unwrap();
    let mut statuses = HealthClient::new(channel).watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    assert_eq!(statuses.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
    // Past the time after which a connection that made no other call is dropped.
    tokio::time::sleep(Duration::from_secs(11)).await;

    let signalled = Instant::now();
    server.signal("TERM");
    assert_eq!(statuses.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
    assert!(gym.list_environments(ListEnvironmentsRequest {}).await.is_err());
    assert!(server.process.wait().unwrap().success() && signalled.elapsed() < Duration::from_secs(5));
    let error = tokio::task::spawn_blocking(move || pool.reset(None).unwrap_err()).await.unwrap();
    assert!(matches!(error, Error::Lost { .. }), "{error}");
}

#[test]
fn a_stopping_server_is_unreachable_so_that_trainers_wait_for_the_next() {
    let server = Running::start();
    server.signal("TERM");
    let client = server.client().with_options(impatient());
    let error = std::iter::repeat_with(|| client.connect()).find_map(Result::err).unwrap();
    assert!(matches!(error, Error::Unreachable { .. }), "{error}");
}

#[test]
fn json_logs_tell_the_life_of_a_pool() {
    let server = Running::with_flags(&["--log-format", "json", "--log-level", "debug"]);
    let mut pool = server.client().make("AuvDepth-v0", &options(3, json!({}))).unwrap();
    pool.reset(None).unwrap();
    pool.step([0.0; 3]).unwrap();
    assert!(server.client().make("two\nlines", &PoolOptions::default()).is_err());
    drop(pool);
    eventually(|| server.metric("auv_pools") == Some(0));
    let events: Vec<Value> = server.stop().iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let event = |message: &str| events.iter().find(|event| event["message"] == message).unwrap();
    assert_eq!(
        (&event("made a pool")["env_id"], &event("made a pool")["num_envs"]),
        (&json!("AuvDepth-v0"), &json!(3))
    );
    assert_eq!((&event("freed a pool")["pool"], &event("freed a pool")["env_steps"]), (&json!(1), &json!(3)));
    assert_eq!((&event("refused")["code"], &event("stopped")["level"]), (&json!("InvalidArgument"), &json!("INFO")));
}

#[test]
fn metrics_follow_the_pools_and_counters_outlive_them() {
    let server = Running::start();
    let mut pool = server.client().make("AuvSonar-v0", &options(7, json!({}))).unwrap();
    assert_refused(pool.step([0.0; 7]), Code::FailedPrecondition, "reset");
    pool.reset(None).unwrap();
    pool.step([0.0; 7]).unwrap();
    let gauges = || ["auv_pools", "auv_environments", "auv_connections"].map(|name| server.metric(name).unwrap());
    let counters = || {
        [
            "auv_pools_made_total",
            r#"auv_env_steps_total{env_id="AuvSonar-v0"}"#,
            r#"auv_refusals_total{code="FailedPrecondition"}"#,
        ]
        .map(|name| server.metric(name).unwrap())
    };
    eventually(|| gauges() == [1, 7, 2]);
    assert_eq!(counters(), [1, 7, 1]);
    drop(pool);
    eventually(|| gauges() == [0, 0, 1]);
    assert_eq!((counters(), server.metric("auv_pool_memory_bytes")), ([1, 7, 1], Some(0)));
}

#[test]
fn a_killed_server_does_not_block_its_unix_socket_but_a_live_one_does() {
    let folder = tempfile::tempdir().unwrap();
    let address = format!("unix:{}", folder.path().join("auv.sock").display());
    drop(Running::with(command().args(["--listen", &address])));
    let server = Running::with(command().args(["--listen", &address]));
    assert!(!command().args(["--listen", &address]).output().unwrap().status.success());
    server.client().check_health().unwrap();
}

#[test]
fn a_low_limit_on_open_files_lowers_the_limit_on_connections() {
    let script = r#"ulimit -n 200 && exec "$0" --listen 127.0.0.1:0"#;
    let server = Running::with(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_auv-server")]));
    let streams: Vec<_> =
        std::iter::repeat_with(|| server.client().connect()).take(100).map_while(Result::ok).collect();
    assert!(streams.len() > 5);
    assert_refused(server.client().connect(), Code::ResourceExhausted, "--max-connections");
}

#[test]
fn a_paused_client_keeps_its_pool_even_with_a_large_reply_unread() {
    let server = Running::with_flags(&["--keepalive", "2"]);
    let mut idle = server.client().make("AuvDepth-v0", &PoolOptions::default()).unwrap();
    let mut full = server.client().make("AuvSonar-v0", &options(1000, json!({"beams": 1024}))).unwrap();
    full.reset(None).unwrap();
    full.start_step(vec![2.0; 1000]).unwrap();
    std::thread::sleep(Duration::from_secs(8));
    assert_eq!(server.metric(r#"auv_env_steps_total{env_id="AuvSonar-v0"}"#), Some(1000));
    full.finish_step().unwrap();
    idle.reset(None).unwrap();
}
