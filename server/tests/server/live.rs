//! What the live page reads. tests/test_live_page.py opens the page itself in a browser.

use auv_client::Pool;
use auv_client::v1::StepReply;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_page_is_off_unless_asked_for() {
    let server = Running::start();
    for path in ["/", "/pools", "/pools/1/0.svg"] {
        assert!(matches!(server.get(path), (404, message) if message.contains("--live")));
    }
}

#[test]
fn watching_any_task_changes_no_bit() {
    let server = Running::with_flags(&["--live"]);
    for (index, spec) in server.client().list_environments().unwrap().iter().enumerate() {
        let make = || server.client().make(&spec.id, &options(9, json!({"max_episode_steps": 12}))).unwrap();
        let mut watched = make();
        let mut unwatched = make();
        let play = |pool: &mut Pool, look: &dyn Fn(u32)| -> (Vec<StepReply>, _) {
            pool.reset(Some(5)).unwrap();
            let step = |tick: u32| {
                look(tick % 9);
                pool.step(vec![f64::from(tick % 2); 9 * spec.action_size()]).unwrap()
            };
            ((0..30).map(step).collect(), pool.snapshot().unwrap())
        };
        let look = |env| assert_eq!(server.get(&format!("/pools/{}/{env}.svg", 2 * index + 1)).0, 200);
        assert_eq!(play(&mut watched, &look), play(&mut unwatched, &|_| ()));
    }
}

#[test]
fn a_frame_holds_the_path_since_the_first_look_or_the_reset() {
    let server = Running::with_flags(&["--live"]);
    let mut pool = server.client().make("AuvDepth-v0", &options(2, json!({}))).unwrap();
    assert_eq!(server.get("/pools/1/1.svg").0, 409);
    pool.reset(Some(0)).unwrap();
    pool.step([0.5; 2]).unwrap();
    for _ in 0..2 {
        let mut trail = vec![auv_draw::TrailPoint::of(&pool.render_state(1).unwrap())];
        for _ in 0..5 {
            server.get("/pools/1/1.svg");
            for _ in 0..4 {
                pool.step([0.0, 1.0]).unwrap();
                trail.push(auv_draw::TrailPoint::of(&pool.render_state(1).unwrap()));
            }
        }
        assert_eq!(server.get("/pools/1/1.svg").1, auv_draw::scene_svg(&pool.render_state(1).unwrap(), &trail));
        pool.reset(None).unwrap();
    }
    for missing in ["/pools/1/2.svg", "/pools/2/0.svg", "/pools/1/-1.svg", "/../Cargo.toml"] {
        assert_eq!(server.get(missing).0, 404, "{missing}");
    }
}

#[tokio::test]
async fn the_list_shows_a_unary_pool_but_not_its_id() {
    let server = Running::with_flags(&["--live"]);
    let make = auv_client::v1::MakeRequest { env_id: "AuvSonar-v0".into(), num_envs: Some(3), ..Default::default() };
    let id = server.unary().await.make(make).await.unwrap().into_inner().pool_id;
    let list = server.get("/pools").1;
    let row = &serde_json::from_str::<Value>(&list).unwrap()[0];
    assert_eq!((&row["env_id"], &row["num_envs"]), (&json!("AuvSonar-v0"), &json!(3)));
    assert!(!list.contains(&id) && !server.stop().join("\n").contains(&id));
}
