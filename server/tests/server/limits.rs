use std::time::{Duration, Instant};

use auv_client::v1::{MakeRequest, PlayRequest, StepRequest, play_request::Request};
use auv_client::{Code, PoolOptions};
use auv_proto::{MAX_CONFIG_BYTES, MAX_MESSAGE_BYTES, config_to_struct};
use serde_json::{Value, json};

use crate::support::*;

fn nested(levels: usize) -> Value {
    json!({"obstacles": (0..levels).fold(json!(1), |inner, _| json!([inner]))})
}

#[test]
fn a_total_is_named_when_it_is_reached_and_a_freed_pool_makes_room() {
    for (flag, limit, num_envs) in [
        ("--max-pools", "2", 1),
        ("--max-envs", "25", 10),
        ("--max-memory", "12", 10_000),
        ("--max-connections", "2", 1),
    ] {
        let server = Running::with_flags(&[flag, limit]);
        let make = || server.client().make("AuvDepth-v0", &options(num_envs, json!({})));
        let mut pools: Vec<_> = std::iter::repeat_with(make).take(10).map_while(Result::ok).collect();
        assert_refused(make(), Code::ResourceExhausted, flag);
        server.client().check_health().unwrap();
        pools[0].reset(None).unwrap();
        pools.pop();
        eventually(|| make().is_ok());
    }
}

#[test]
fn one_pool_can_have_all_the_memory_but_the_allocators_eighth() {
    let large = options(1 << 18, json!({}));
    let roomy = Running::start();
    let _pool = roomy.client().make("AuvDepth-v0", &large).unwrap();
    let needed_mib = (roomy.metric("auv_pool_memory_bytes").unwrap() * 8 / 7) >> 20;
    let make_under =
        |mib: u64| Running::with_flags(&["--max-memory", &mib.to_string()]).client().make("AuvDepth-v0", &large);
    make_under(needed_mib + 1).unwrap();
    assert_refused(make_under(needed_mib - 1), Code::ResourceExhausted, "--max-memory");
}

#[test]
fn one_pool_is_refused_by_the_limit_that_it_breaks() {
    let server = Running::start();
    let make = |num_envs, config| server.client().make("AuvSonar-v0", &options(num_envs, config));
    assert_refused(make(1 << 18 | 1, json!({})), Code::ResourceExhausted, "--max-pool-envs");
    assert_refused(make(100_000, json!({"beams": 1000})), Code::ResourceExhausted, "message size");
    assert_refused(make(1, json!({"beams": 1025})), Code::InvalidArgument, "1024");
    assert_refused(make(1, json!({"obstacle_count": 1e9})), Code::InvalidArgument, "100000");
    assert_refused(make(1, nested(16)), Code::InvalidArgument, "obstacles");
    for levels in [17, 200] {
        assert_refused(make(1, nested(levels)), Code::ResourceExhausted, "config nesting");
    }
    assert_refused(make(1, json!({"beams": "x".repeat(MAX_CONFIG_BYTES)})), Code::ResourceExhausted, "config size");

    let strict = Running::with_flags(&["--max-step-work", "1"]);
    let heavy = strict.client().make("AuvDepth-v0", &options(100_000, json!({})));
    assert_refused(heavy, Code::ResourceExhausted, "--max-step-work");
}

#[test]
fn a_simulator_inside_another_program_cites_no_flag() {
    let client = auv_server::Server::new(auv_server::Limits::default()).into_private_client();
    let refusal = client.make("AuvDepth-v0", &options(1 << 20, json!({}))).err().unwrap().to_string();
    assert!(refusal.contains("environments in one pool") && !refusal.contains("--"), "{refusal}");
}

#[test]
fn too_large_a_request_leaves_the_pool_usable() {
    let server = Running::start();
    let mut pool = server.client().make("AuvDepth-v0", &PoolOptions::default()).unwrap();
    pool.reset(None).unwrap();
    assert_refused(pool.step(vec![0.0; MAX_MESSAGE_BYTES / 8]), Code::ResourceExhausted, "message size");
    pool.step([0.0]).unwrap();
}

#[tokio::test]
async fn the_server_checks_sizes_that_other_clients_do_not() {
    let server = Running::start();
    let mut gym = server.unary().await;
    let huge = json!({"beams": "x".repeat(MAX_CONFIG_BYTES)});
    for (config, words) in [(nested(17), "config nesting"), (nested(200), "config nesting"), (huge, "config size")] {
        let config = Some(config_to_struct(config.as_object().unwrap()));
        let make = MakeRequest { env_id: "AuvSonar-v0".into(), config, ..MakeRequest::default() };
        let status = gym.make(make.clone()).await.unwrap_err();
        assert!(status.code() == Code::ResourceExhausted && status.message().contains(words), "{status}");
        let requests = futures_util::stream::iter([PlayRequest { request: Some(Request::Make(make)) }]);
        let answer = format!("{:?}", gym.play(requests).await.unwrap().into_inner().message().await);
        assert!(answer.contains(words), "{answer}");
    }
    let step = StepRequest { pool_id: String::new(), actions: vec![0.0; MAX_MESSAGE_BYTES / 8] };
    assert!(gym.step(step).await.unwrap_err().message().contains(&format!("the limit is: {MAX_MESSAGE_BYTES}")));
}

#[test]
fn a_client_that_reads_no_reply_is_not_served_and_holds_up_nobody() {
    let server = Running::start();
    let mut stalled = server.client().connect().unwrap();
    let make = MakeRequest { env_id: "AuvSonar-v0".into(), num_envs: Some(50_000), ..MakeRequest::default() };
    let resets = std::iter::repeat_n(Request::Reset(Default::default()), 1000);
    for request in std::iter::once(Request::Make(make)).chain(resets).chain([Request::Close(Default::default())]) {
        stalled.send(PlayRequest { request: Some(request) }).unwrap();
    }
    eventually(|| stalled.flush().is_ok() && server.metric("auv_pools") == Some(1));
    let mut other = server.client().make("AuvSonar-v0", &options(10_000, json!({}))).unwrap();
    for _ in 0..20 {
        other.reset(None).unwrap();
    }
    assert_eq!(server.metric("auv_pools"), Some(2));
    drop(stalled);
    eventually(|| server.metric("auv_pools") == Some(1));
}

/// Counted in steps, not seconds, so that a busy machine slows both sides alike.
#[test]
fn small_pools_and_probes_go_on_during_one_long_step() {
    let server =
        Running::with(command().args(["--listen", "127.0.0.1:0"]).args(ANY_WORK).env("RAYON_NUM_THREADS", "2"));
    let mut heavy = server.client().make("AuvSonar-v0", &options(1024, slow_config())).unwrap();
    // Large enough to want the shared threads.
    let mut light = server.client().make("AuvDepth-v0", &options(8192, json!({}))).unwrap();
    light.reset(None).unwrap();
    heavy.reset(None).unwrap();
    let start = Instant::now();
    let mut longest = Duration::ZERO;
    let stepping = std::thread::spawn(move || heavy.step(vec![2.0; 1024]).unwrap());
    while !stepping.is_finished() {
        let asked = Instant::now();
        light.step(vec![0.0; 8192]).unwrap();
        server.client().check_health().unwrap();
        longest = longest.max(asked.elapsed());
    }
    assert!(longest < start.elapsed() / 2, "waited {longest:?} of {:?}", start.elapsed());
}
