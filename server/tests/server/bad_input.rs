use auv_client::v1::ResetRequest;
use auv_client::{Client, Code, Error};
use serde_json::json;

use crate::support::*;

#[test]
fn a_wrong_make_is_refused_with_its_cause() {
    let server = Running::start();
    let make = |id, num_envs, config| server.client().make(id, &options(num_envs, config));
    assert_refused(make("AuvSonar", 1, json!({})), Code::InvalidArgument, r#"nearest is "AuvSonar-v0""#);
    assert_refused(make("AuvSonar-v0", 1, json!({"sonar_rnage": 9})), Code::InvalidArgument, r#"is "sonar_range""#);
    assert_refused(make("AuvSonar-v0", 1, json!({"beams": 2.5})), Code::InvalidArgument, "beams");
    assert_refused(make("AuvSonar-v0", 0, json!({})), Code::InvalidArgument, "num_envs");
    assert_refused(make("AuvSonar-v0", u32::MAX, json!({})), Code::ResourceExhausted, "--max-pool-envs");
    assert_refused(make("AuvSonar-v0", 100_000, json!({"beams": 1000})), Code::ResourceExhausted, "limit");
    assert_eq!(make("AuvSonar-v0", 1, json!({"beams": 3})).unwrap().spec().observations().len(), 4);
}

#[test]
fn a_wrong_request_moves_nothing_and_leaves_the_stream_open() {
    let server = Running::start();
    for (id, not_an_action) in [("AuvDepth-v0", vec![]), ("AuvSonar-v0", vec![5.0, -1.0, 0.5])] {
        let mut pool = server.client().make(id, &options(3, json!({}))).unwrap();
        assert_refused(pool.step([0.0; 3]), Code::FailedPrecondition, "reset the pool before");
        assert_refused(pool.render_state(0), Code::FailedPrecondition, "reset the pool before");
        let partial = ResetRequest { mask: vec![true, false, true], ..ResetRequest::default() };
        assert_refused(pool.reset_with(partial), Code::FailedPrecondition, "environment 1");
        pool.reset(Some(1)).unwrap();
        pool.step([1.0; 3]).unwrap();
        let before = pool.snapshot().unwrap();

        for wrong in not_an_action.into_iter().chain([f64::NAN, f64::INFINITY]) {
            assert_refused(pool.step([0.0, 0.0, wrong]), Code::InvalidArgument, "actions: environment 2");
        }
        assert_refused(pool.step([0.0; 2]), Code::InvalidArgument, "actions: expected 3 values");
        assert_refused(pool.render_state(3), Code::InvalidArgument, "env: 3");
        for (field, request) in [
            ("mask", ResetRequest { mask: vec![true], ..ResetRequest::default() }),
            ("seeds", ResetRequest { seeds: vec![1, 2], ..ResetRequest::default() }),
            ("seed_mask", ResetRequest { seed_mask: vec![true; 3], ..ResetRequest::default() }),
            ("start_states", ResetRequest { start_states: vec![0.0], ..ResetRequest::default() }),
        ] {
            assert_refused(pool.reset_with(request), Code::InvalidArgument, field);
        }
        assert_eq!(pool.snapshot().unwrap(), before);
    }
}

#[test]
fn a_missing_server_or_a_wrong_address_is_named() {
    let address = Running::start().address.clone();
    let error = Client::new(&address).unwrap().with_options(impatient()).list_environments().unwrap_err();
    assert!(matches!(error, Error::Unreachable { .. }));
    assert!(error.to_string().contains(&address) && error.to_string().contains("Is auv-server running"), "{error}");
    for wrong in ["", "localhost", "localhost:port", "ftp://host:1"] {
        assert!(matches!(Client::new(wrong), Err(Error::Usage(_))), "{wrong}");
    }
}
