//! The live page. It asks for each frame, so the server does nothing for it between requests but record a trail.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tonic::Status;

use crate::convert::status;
use crate::pools::{Held, OpenPool, Pools};

/// The content type and the text at `path`.
pub fn content(path: &str, pools: &Pools) -> Result<(&'static str, String), Status> {
    Ok(match path {
        "/" => ("text/html; charset=utf-8", include_str!("page.html").into()),
        "/page.css" => ("text/css", include_str!("page.css").into()),
        "/page.js" => ("text/javascript", include_str!("page.js").into()),
        "/pools" => ("application/json", Value::from_iter(pools.list().iter().map(|pool| row(pool))).to_string()),
        _ => {
            let (number, env) = frame_address(path).ok_or_else(|| Status::not_found("no such page"))?;
            let pool = pools.find(number).ok_or_else(|| Status::not_found(format!("pool {number} is closed")))?;
            ("image/svg+xml", frame(&pool, env)?)
        }
    })
}

fn row(pool: &OpenPool) -> Value {
    json!({
        "number": pool.number,
        "env_id": pool.env_id,
        "num_envs": pool.cost.envs,
        "client": *pool.peer,
        "seconds": pool.opened.elapsed().as_secs_f64(),
        "env_steps": pool.env_steps.load(Ordering::Relaxed),
    })
}

/// Reads `/pools/NUMBER/ENV.svg`.
fn frame_address(path: &str) -> Option<(u64, usize)> {
    let (number, env) = path.strip_prefix("/pools/")?.strip_suffix(".svg")?.split_once('/')?;
    Some((number.parse().ok()?, env.parse().ok()?))
}

fn frame(pool: &OpenPool, env: usize) -> Result<String, Status> {
    // The trainer waits only for the copy, not for the drawing.
    let (scene, trail) = {
        let Held { pool, trails } = &mut *pool.hold();
        trails.look(pool, env).map_err(status)?
    };
    Ok(auv_draw::scene_svg(&scene, &trail))
}
