//! The live page. It asks for each frame, so the server does nothing for it between requests but record a trail.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tonic::Status;

use crate::convert::status;
use crate::memory::Account;
use crate::pools::{OpenPool, Pools, Simulation};
use crate::trail::MAX_TRAIL_BYTES;

/// Drawing a scene as text takes up to this many times the memory of the scene.
const DRAWING_FACTOR: usize = 3;

/// The content type and the text at `path`.
pub fn content(path: &str, pools: &Pools, account: &Account) -> Result<(&'static str, String), Status> {
    Ok(match path {
        "/" => ("text/html; charset=utf-8", include_str!("page.html").into()),
        "/page.css" => ("text/css", include_str!("page.css").into()),
        "/page.js" => ("text/javascript", include_str!("page.js").into()),
        "/pools" => ("application/json", list(pools)),
        _ => {
            let (number, env) = frame_address(path).ok_or_else(|| Status::not_found("no such page"))?;
            let pool = pools.find(number).ok_or_else(|| Status::not_found(format!("pool {number} is closed")))?;
            ("image/svg+xml", frame(&pool, env, pools, account)?)
        }
    })
}

/// Row by row, because thousands of pools as JSON values would take ten times the memory of their text.
fn list(pools: &Pools) -> String {
    let rows: Vec<_> = pools.list().iter().map(|pool| row(pool).to_string()).collect();
    format!("[{}]", rows.join(","))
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

fn frame(pool: &OpenPool, env: usize, pools: &Pools, account: &Account) -> Result<String, Status> {
    let _charge = account.charge("the picture", DRAWING_FACTOR * pool.cost.scene_bytes, None)?;
    // The trainer waits only for the copy, not for the drawing.
    let (scene, trail) = {
        let Simulation { pool, trails, trail_memory } = &mut *pool.lock();
        if trail_memory.is_none() {
            let refusal = |_| pools.memory.refusal("the picture", MAX_TRAIL_BYTES);
            *trail_memory = Some(pools.memory.reserve(MAX_TRAIL_BYTES).map_err(refusal)?);
        }
        trails.look(pool, env).map_err(status)?
    };
    Ok(auv_draw::scene_svg(&scene, &trail))
}
