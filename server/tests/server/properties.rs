//! Seeded random requests, configs and snapshots, over every id.

use auv_client::Code;
use auv_client::v1::{self, PlayReply, PlayRequest, play_reply::Reply, play_request::Request};
use auv_proto::config_to_struct;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use prost::Message;
use serde_json::{Value, json};

use crate::support::*;

const NUM_ENVS: usize = 3;

#[derive(Debug, Clone)]
enum Move {
    /// Actions that any task takes.
    Fly(u8),
    /// Values that are repeated to the right length.
    Step(Vec<f64>),
    StartFrom(Vec<f64>),
    /// A snapshot with some of its numbers overwritten, and its checksum made right again.
    Forge(Vec<(Index, f64)>),
    Send(Option<Request>),
}

fn number() -> impl Strategy<Value = f64> {
    let edges =
        [0.0, 1.0, -1.0, 2.0, 0.5, 1e-9, 1e-300, 100.0, 1e4, 1e6, -1e6, 1e15, -1e15, 1e300, f64::NAN, f64::INFINITY];
    prop_oneof![4 => select(edges.to_vec()), 3 => -3.0..12.0, 2 => (0..40).prop_map(f64::from), 1 => any::<f64>()]
}

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![8 => number().prop_map(Value::from), 1 => any::<bool>().prop_map(Value::from), 1 => ".{0,8}".prop_map(Value::from)];
    let tree = leaf.prop_recursive(2, 12, 3, |inner| prop::collection::vec(inner, 0..4).prop_map(Value::from));
    prop_oneof![2 => number().prop_map(Value::from), 1 => tree]
}

fn any_move() -> impl Strategy<Value = Move> {
    let numbers = || prop::collection::vec(number(), 1..5);
    let flags = || prop::collection::vec(any::<bool>(), 0..5);
    let reset = (flags(), prop::collection::vec(any::<u64>(), 0..5), flags()).prop_map(|(mask, seeds, seed_mask)| {
        Request::Reset(v1::ResetRequest { mask, seeds, seed_mask, ..Default::default() })
    });
    let request = prop_oneof![
        reset,
        numbers().prop_map(|actions| Request::Step(v1::StepRequest { actions, ..Default::default() })),
        (0..5u32).prop_map(|env| Request::RenderState(v1::RenderStateRequest { env, ..Default::default() })),
        any::<Vec<u8>>().prop_map(|snapshot| Request::Restore(v1::RestoreRequest { snapshot, ..Default::default() })),
        Just(Request::Make(Default::default())),
    ];
    prop_oneof![
        4 => (0..2u8).prop_map(Move::Fly),
        2 => numbers().prop_map(Move::Step),
        1 => prop::collection::vec(select(vec![0.0, 0.3, 0.5, 1.0, 1.5]), 1..9).prop_map(Move::StartFrom),
        2 => prop::collection::vec((any::<Index>(), number()), 1..4).prop_map(Move::Forge),
        3 => prop::option::weighted(0.95, request).prop_map(Move::Send),
    ]
}

/// The JSON pointer of every value in a config.
fn pointers(prefix: String, value: &Value) -> Vec<String> {
    let below: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => {
            items.iter().take(3).enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        _ => Vec::new(),
    };
    let path = |(key, value)| [vec![format!("{prefix}/{key}")], pointers(format!("{prefix}/{key}"), value)].concat();
    below.into_iter().flat_map(path).collect()
}

/// The part of a snapshot that holds the simulation's numbers.
#[derive(Message)]
struct StoredValues {
    #[prost(double, repeated, tag = "4")]
    values: Vec<f64>,
}

fn forge(mut snapshot: Vec<u8>, changes: &[(Index, f64)]) -> Vec<u8> {
    snapshot.truncate(snapshot.len() - 4);
    let mut stored = StoredValues::decode(&snapshot[..]).unwrap();
    let genuine = stored.encode_to_vec();
    let start = snapshot.windows(genuine.len()).position(|window| window == genuine).unwrap();
    for (index, value) in changes {
        *index.get_mut(&mut stored.values) = *value;
    }
    snapshot.splice(start..start + genuine.len(), stored.encode_to_vec());
    snapshot.extend(crc32fast::hash(&snapshot).to_le_bytes());
    snapshot
}

#[test]
fn no_request_breaks_a_stream_yields_nan_or_touches_another_pool() {
    let server = Running::with_flags(&["--max-step-work", "50"]);
    let specs = server.client().list_environments().unwrap();
    let bystander = |client: auv_client::Client| {
        let mut pool = client.make("AuvSonar-v0", &options(2, json!({}))).unwrap();
        pool.reset(Some(1)).unwrap();
        std::cell::RefCell::new(pool)
    };
    let beside = bystander(server.client());
    let alone = bystander(auv_server::Server::new(Default::default()).into_private_client());
    let made = std::cell::Cell::new(0);
    let forged = std::cell::Cell::new(0);

    let cases = std::env::var("PROPTEST_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    let changes = prop::collection::vec((any::<Index>(), json_value()), 0..3);
    let strategy = (0..specs.len(), 0..3i32, changes, prop::collection::vec(any_move(), 1..25));
    let outcome = TestRunner::new(config).run(&strategy, |(id, autoreset_mode, changes, moves)| {
        let mut stream = server.client().connect().unwrap();
        let mut ask = |request| {
            stream.send(PlayRequest { request }).unwrap();
            let PlayReply { reply } = stream.receive().unwrap();
            let text = format!("{reply:?}");
            let is_sound = !["NaN", " inf,", " inf ", "[inf", " inf]", "-inf"].iter().any(|word| text.contains(word));
            assert!(is_sound || matches!(reply, Some(Reply::Error(_))), "{text}");
            reply.unwrap()
        };
        let mut config = Value::from(specs[id].resolved_config());
        for (place, value) in changes {
            let pointer = place.get(&pointers(String::new(), &config)).clone();
            *config.pointer_mut(&pointer).unwrap() = value;
        }
        let env_id = specs[id].id.clone();
        let config = Some(config_to_struct(config.as_object().unwrap()));
        let make = v1::MakeRequest { env_id, num_envs: Some(NUM_ENVS as u32), config, autoreset_mode };
        let Reply::Make(reply) = ask(Some(Request::Make(make))) else { return Ok(()) };
        made.set(made.get() + 1);
        let spec = reply.spec.unwrap();
        let starts = &spec.start_space.as_ref().unwrap().components;
        ask(Some(Request::Reset(v1::ResetRequest { seeds: vec![1, 2, 3], ..Default::default() })));
        for chosen in moves {
            let before = ask(Some(Request::Snapshot(Default::default())));
            let step = |values: &[f64]| {
                let actions = values.iter().copied().cycle().take(NUM_ENVS * spec.action_size()).collect();
                Some(Request::Step(v1::StepRequest { actions, ..Default::default() }))
            };
            let reply = ask(match (&chosen, &before) {
                (Move::Fly(action), _) => step(&[f64::from(*action)]),
                (Move::Step(values), _) => step(values),
                (Move::StartFrom(fractions), _) => {
                    let bounds = starts.iter().cycle().take(NUM_ENVS * starts.len()).zip(fractions.iter().cycle());
                    let start_states =
                        bounds.map(|(bound, part)| bound.low + part * (bound.high - bound.low)).collect();
                    Some(Request::Reset(v1::ResetRequest { start_states, ..Default::default() }))
                }
                (Move::Forge(changes), Reply::Snapshot(genuine)) => {
                    let snapshot = forge(genuine.snapshot.clone(), changes);
                    Some(Request::Restore(v1::RestoreRequest { snapshot, ..Default::default() }))
                }
                (Move::Forge(_), _) => {
                    Some(Request::Reset(v1::ResetRequest { seeds: vec![4, 5, 6], ..Default::default() }))
                }
                (Move::Send(request), _) => request.clone(),
            });
            match reply {
                Reply::Error(error) if Code::from(error.code) != Code::Aborted => {
                    prop_assert_ne!(Code::from(error.code), Code::Internal);
                    prop_assert_eq!(ask(Some(Request::Snapshot(Default::default()))), before, "{}", error.message);
                }
                Reply::Restore(_) => forged.set(forged.get() + 1),
                _ => {}
            }
            ask(Some(Request::RenderState(Default::default())));
        }
        prop_assert_eq!(beside.borrow_mut().step([1.0, 3.0]).unwrap(), alone.borrow_mut().step([1.0, 3.0]).unwrap());
        Ok(())
    });
    outcome.unwrap();
    assert!(made.get() > cases / 3 && forged.get() > cases / 5, "too few cases got far: {made:?}, {forged:?}");
    eventually(|| server.metric("auv_pools") == Some(1));
}
