//! The server's peak resident memory, while clients do their worst against a low `--max-memory`.
#![cfg(target_os = "linux")]

use std::convert::Infallible;

use auv_client::v1::{self, gym_client::GymClient, play_request::Request};
use auv_client::{Code, PoolOptions};
use auv_proto::{MAX_MESSAGE_BYTES, config_to_struct};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::Response;
use hyper::body::{Bytes, Frame, Incoming};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use serde_json::{Value, json};
use tonic::{body::Body, transport::Channel};

use crate::support::*;

const LIMIT_MIB: usize = 128;
/// The allowances of docs/operations.md.
const PROGRAM_MIB: usize = 48;
const CONNECTION_MIB: usize = 16;

fn start() -> Running {
    Running::with_flags(&["--max-memory", &LIMIT_MIB.to_string(), "--live"])
}

#[track_caller]
fn assert_within_limit(server: &Running, connections: usize, case: &str) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak_kib: usize = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    let peak_mib = peak_kib / 1024;
    println!("{case}: {peak_mib} MiB at the peak");
    assert!(peak_mib <= LIMIT_MIB + PROGRAM_MIB + connections * CONNECTION_MIB, "{case}: {peak_mib} MiB");
}

fn make_request(env_id: &str, num_envs: u32, config: &Value) -> v1::MakeRequest {
    v1::MakeRequest {
        env_id: env_id.into(),
        num_envs: Some(num_envs),
        config: Some(config_to_struct(config.as_object().unwrap())),
        autoreset_mode: v1::AutoresetMode::SameStep.into(),
    }
}

async fn unary(server: &Running) -> GymClient<Channel> {
    server.unary().await.max_decoding_message_size(MAX_MESSAGE_BYTES)
}

async fn make_and_reset(server: &Running, request: v1::MakeRequest) -> String {
    let mut gym = unary(server).await;
    let pool_id = gym.make(request).await.unwrap().into_inner().pool_id;
    gym.reset(v1::ResetRequest { pool_id: pool_id.clone(), ..Default::default() }).await.unwrap();
    pool_id
}

fn framed(message: &impl Message) -> Bytes {
    let encoded = message.encode_to_vec();
    [&[0], &(encoded.len() as u32).to_be_bytes()[..], &encoded].concat().into()
}

/// A bare HTTP/2 connection, which reads a reply only when the test does.
struct SlowReader {
    sender: SendRequest<Body>,
    address: String,
}

impl SlowReader {
    async fn connect(server: &Running) -> Self {
        let socket = tokio::net::TcpStream::connect(&server.address).await.unwrap();
        let mut builder = Builder::new(TokioExecutor::new());
        builder.initial_stream_window_size(1024).initial_connection_window_size(4 << 20);
        let (sender, connection) = builder.handshake(TokioIo::new(socket)).await.unwrap();
        tokio::spawn(connection);
        Self { sender, address: server.address.clone() }
    }

    fn send(&mut self, method: &str, path: &str, body: Body) -> impl Future<Output = Response<Incoming>> + use<> {
        let request = hyper::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let response = self.sender.send_request(request.header("content-type", "application/grpc").body(body).unwrap());
        async { response.await.unwrap() }
    }

    /// Sends `bytes` and leaves the call open.
    fn begin(&mut self, path: &str, bytes: Bytes) -> impl Future<Output = Response<Incoming>> + use<> {
        let frames = stream::iter([Ok::<_, Infallible>(Frame::data(bytes))]).chain(stream::pending());
        self.send("POST", path, Body::new(StreamBody::new(frames)))
    }
}

fn is_refused_for_memory(response: &Response<Incoming>) -> bool {
    let status = tonic::Status::from_header_map(response.headers());
    status.is_some_and(|status| status.code() == Code::ResourceExhausted && status.message().contains("--max-memory"))
}

#[tokio::test]
async fn unread_unary_replies_do_not_pile_up_and_hold_up_no_other_pool() {
    let server = start();
    let pool_id = make_and_reset(&server, make_request("AuvSonar-v0", 256, &json!({"beams": 1024}))).await;
    let step = framed(&v1::StepRequest { pool_id, actions: vec![2.0; 256] });
    let mut paused = SlowReader::connect(&server).await;
    let mut steps: stream::FuturesUnordered<_> =
        (0..800).map(|_| paused.send("POST", "/auv.v1.Gym/Step", Body::new(Full::new(step.clone())))).collect();
    let unread = steps.next().await.unwrap();
    // Requests on one connection arrive in order, so the server has all 800 when it answers this one.
    paused.send("GET", "/metrics", Body::empty()).await;

    make_and_reset(&server, make_request("AuvDepth-v0", 10_000, &json!({}))).await;
    assert_eq!(server.metric(r#"auv_env_steps_total{env_id="AuvSonar-v0"}"#), Some(256));
    assert!(unread.into_body().collect().await.unwrap().to_bytes().len() > 1 << 20);
    assert!(!is_refused_for_memory(&steps.next().await.unwrap()));
    assert_within_limit(&server, 1, "800 unread steps");
}

/// Fills the server with pools of one kind, and then has all of them do everything at once.
async fn fill_and_use(env_id: &str, num_envs: u32, config: Value) {
    let server = start();
    let mut gym = unary(&server).await;
    let request = make_request(env_id, num_envs, &config);
    let mut pools = Vec::new();
    let refusal = loop {
        match gym.make(request.clone()).await {
            Ok(made) => {
                let v1::MakeReply { pool_id, spec, .. } = made.into_inner();
                pools.push((pool_id, spec.unwrap().action_size()));
            }
            Err(status) => break status,
        }
    };
    let case = format!("{} pools of {num_envs} {env_id} with {:.70}", pools.len(), config.to_string());
    assert!(!pools.is_empty() && refusal.message().contains("--max-memory"), "{case}: {refusal}");

    let use_pool = async |(pool_id, action_size): (String, usize)| {
        let mut gym = gym.clone();
        let seeds = (0..num_envs.into()).collect();
        gym.reset(v1::ResetRequest { pool_id: pool_id.clone(), seeds, ..Default::default() }).await?;
        for _ in 0..2 {
            let actions = vec![0.0; num_envs as usize * action_size];
            gym.step(v1::StepRequest { pool_id: pool_id.clone(), actions }).await?;
        }
        gym.render_state(v1::RenderStateRequest { pool_id: pool_id.clone(), env: 0 }).await?;
        let snapshot = gym.snapshot(v1::SnapshotRequest { pool_id: pool_id.clone() }).await?.into_inner().snapshot;
        gym.restore(v1::RestoreRequest { pool_id, snapshot }).await.map(drop)
    };
    for outcome in join_all(pools.into_iter().map(use_pool)).await {
        outcome.unwrap_or_else(|status| panic!("{case}: {status}"));
    }
    assert_within_limit(&server, 1, &case);
}

#[tokio::test]
async fn a_full_server_of_any_id_can_step_snapshot_and_restore_every_pool() {
    let server = start();
    let ids = unary(&server).await.list_environments(v1::ListEnvironmentsRequest {}).await.unwrap().into_inner();
    for spec in ids.environments {
        fill_and_use(&spec.id, 2000, json!({"max_episode_steps": 1})).await;
    }
}

#[tokio::test]
async fn so_can_a_full_server_of_heavy_configs_and_maps() {
    let circles: Vec<_> = (0..10_000)
        .map(|index| [10.0 + f64::from(index % 100) / 2.0, 10.0 + f64::from(index / 100) / 2.0, 0.1])
        .collect();
    let seabed: String = (0..40_000).map(|metres| format!("{metres},{}\n", 40 + metres % 2)).collect();
    for (env_id, num_envs, config) in [
        ("AuvSonar-v0", 1, json!({"beams": 1024, "history": 64})),
        ("AuvSonarSea-v0", 1, json!({"moving_count": 30_000, "arena": [-30, 5000], "obstacle_area": [0, 4900]})),
        ("AuvSonar-v0", 8, json!({"obstacle_count": 20_000, "obstacle_radius": 0.01})),
        ("AuvSonar-v0", 1, json!({"obstacles": circles})),
        ("AuvFree-v0", 8, json!({"vehicles": vec![json!({"base": "bluerov2-heavy"}); 200]})),
        ("AuvTerrain-v0", 1, json!({"seabed": {"file": "seabed.csv", "text": format!("distance,depth\n{seabed}")}})),
    ] {
        fill_and_use(env_id, num_envs, config).await;
    }
}

#[tokio::test]
async fn requests_that_are_never_finished_leave_room_for_other_clients() {
    let server = start();
    let mut stalled = SlowReader::connect(&server).await;
    let mut unfinished = framed(&v1::RestoreRequest { pool_id: String::new(), snapshot: vec![1; 8 << 20] });
    unfinished.truncate(unfinished.len() - 1);
    let calls: Vec<_> = (0..40).map(|_| stalled.begin("/auv.v1.Gym/Restore", unfinished.clone())).collect();
    let _calls = tokio::spawn(join_all(calls));
    // The connection's bandwidth is shared, so a longer request ends after the others have stalled.
    let longer = framed(&v1::RestoreRequest { pool_id: String::new(), snapshot: vec![1; 40 << 20] });
    assert!(is_refused_for_memory(&stalled.send("POST", "/auv.v1.Gym/Restore", Body::new(Full::new(longer))).await));
    make_and_reset(&server, make_request("AuvDepth-v0", 10_000, &json!({}))).await;
    assert_within_limit(&server, 1, "40 unfinished requests of 8 MiB");
}

#[test]
fn a_request_that_would_grow_too_large_is_refused_and_its_stream_goes_on() {
    let server = start();
    let mut pool = server.client().make("AuvDepth-v0", &PoolOptions::default()).unwrap();
    let seeds = v1::ResetRequest { seeds: vec![0; 20 << 20], ..Default::default() };
    assert_refused(pool.reset_with(seeds), Code::ResourceExhausted, "--max-memory");
    assert_refused(pool.restore(vec![0; 100 << 20]), Code::ResourceExhausted, "--max-memory");
    for config in [
        json!({"obstacles": vec![json!({"": null}); 300_000]}),
        json!({"obstacles": {"file": "map.csv", "text": "1,1,1\n".repeat(2_000_000)}}),
        json!({"obstacles": {"file": "map.csv", "text": format!("x;y;radius\n{}", ";".repeat(5_000_000))}}),
    ] {
        assert_refused(
            server.client().make("AuvSonar-v0", &options(1, config)),
            Code::ResourceExhausted,
            "--max-memory",
        );
    }
    pool.reset(None).unwrap();
    assert_within_limit(&server, 1, "requests that grow");
}

#[test]
fn a_snapshot_of_a_heavier_config_is_refused_before_that_is_built() {
    let seabed: Vec<_> = (0..200_000).map(|metres| [metres, 40]).collect();
    let roomy = Running::start();
    let mut heavy = roomy.client().make("AuvTerrain-v0", &options(1, json!({"seabed": seabed}))).unwrap();
    heavy.reset(None).unwrap();
    let server = start();
    let mut light = server.client().make("AuvTerrain-v0", &PoolOptions::default()).unwrap();
    assert_refused(light.restore(heavy.snapshot().unwrap()), Code::ResourceExhausted, "--max-memory");
}

#[tokio::test]
async fn open_streams_keep_nothing_of_the_pools_that_they_closed() {
    let server = start();
    let mut gym = unary(&server).await;
    let mut streams = Vec::new();
    for _ in 0..40 {
        let requests = [
            Request::Make(make_request("AuvDepth-v0", 50_000, &json!({}))),
            Request::Reset(Default::default()),
            Request::Snapshot(Default::default()),
            Request::Close(Default::default()),
        ];
        let requests = stream::iter(requests.map(|request| v1::PlayRequest { request: Some(request) }));
        let mut replies = gym.play(requests.chain(stream::pending())).await.unwrap().into_inner();
        for _ in 0..4 {
            let reply = replies.message().await.unwrap().unwrap().reply.unwrap();
            assert!(!matches!(reply, v1::play_reply::Reply::Error(_)), "{reply:?}");
        }
        streams.push(replies);
    }
    assert_within_limit(&server, 1, "40 streams after a snapshot each");
}

#[tokio::test]
async fn unread_pictures_do_not_pile_up() {
    let server = start();
    let config = json!({"obstacle_count": 20_000, "obstacle_radius": 0.01});
    make_and_reset(&server, make_request("AuvSonar-v0", 1, &config)).await;
    let mut paused = SlowReader::connect(&server).await;
    let pictures = join_all((0..300).map(|_| paused.send("GET", "/pools/1/0.svg", Body::empty()))).await;
    assert_eq!([pictures[0].status(), pictures[299].status()], [200, 503]);
    assert_eq!(server.get("/pools/1/0.svg").0, 200);
    assert_within_limit(&server, 2, "300 unread pictures");
}

#[tokio::test]
async fn unread_streams_of_descriptions_do_not_pile_up() {
    use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_request::MessageRequest};
    let describe = Some(MessageRequest::FileContainingSymbol("auv.v1.Gym".into()));
    let describe = framed(&ServerReflectionRequest { host: String::new(), message_request: describe });
    let list = framed(&v1::PlayRequest { request: Some(Request::ListEnvironments(Default::default())) });
    for (path, request) in
        [("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", describe), ("/auv.v1.Gym/Play", list)]
    {
        let server = start();
        let mut paused = SlowReader::connect(&server).await;
        let requests = Bytes::from(request.repeat(50));
        let streams = join_all((0..1000).map(|_| paused.begin(path, requests.clone()))).await;
        assert!(!is_refused_for_memory(&streams[0]) && is_refused_for_memory(&streams[999]));
        unary(&server).await.list_environments(v1::ListEnvironmentsRequest {}).await.unwrap();
        assert_within_limit(&server, 1, path);
    }
}
