//! Collects trails for pictures of a pool that someone else steps, such as a Python trainer. The server keeps none.
//!
//! Asking for the pose at every step would double the round trips of every trainer that sets a render mode and never
//! renders, as Stable-Baselines3's `make_vec_env` does. So an environment is followed only from its episode's first
//! frame on. A single environment also notes its actions until then, and replays them to fill in what came before.

use std::collections::HashMap;

use auv_client::v1::Scene;
use auv_client::{Error, Pool};
use auv_draw::TrailPoint;

/// Bounds the memory of an episode that never ends, and the time of a replay.
const MOST_STEPS: usize = 100_000;

#[derive(Default)]
pub struct Trails {
    followed: HashMap<u32, Vec<TrailPoint>>,
    unwatched: Option<Recording>,
}

struct Recording {
    snapshot: Vec<u8>,
    actions: Vec<f64>,
}

impl Trails {
    /// Call it after a reset or a restore. An empty mask means every environment.
    pub fn restart(&mut self, pool: &mut Pool, mask: &[bool]) -> Result<(), Error> {
        self.followed.retain(|&env, _| mask.get(env as usize) == Some(&false));
        self.unwatched = None;
        if pool.num_envs() == 1 {
            self.unwatched = Some(Recording { snapshot: pool.snapshot()?, actions: Vec::new() });
        }
        Ok(())
    }

    /// Call it after each step, with the actions of that step.
    pub fn advance(&mut self, pool: &mut Pool, actions: &[f64]) -> Result<(), Error> {
        self.unwatched.take_if(|recording| recording.actions.len() >= MOST_STEPS * actions.len());
        if let Some(recording) = &mut self.unwatched {
            recording.actions.extend(actions);
        }
        for (&env, trail) in &mut self.followed {
            extend(trail, &pool.render_state(env)?);
        }
        self.followed.retain(|_, trail| !trail.is_empty());
        Ok(())
    }

    /// The trail of `env`, which is now in `scene`. `make_twin` makes another pool like its own.
    pub fn follow(
        &mut self,
        env: u32,
        scene: &Scene,
        make_twin: impl FnOnce() -> Result<Pool, Error>,
    ) -> Result<&[TrailPoint], Error> {
        if let Some(recording) = self.unwatched.take().filter(|recording| !recording.actions.is_empty()) {
            self.followed.insert(env, recording.replay(make_twin()?)?);
        }
        Ok(self.followed.entry(env).or_insert_with(|| vec![TrailPoint::of(scene)]))
    }
}

impl Recording {
    fn replay(self, mut twin: Pool) -> Result<Vec<TrailPoint>, Error> {
        twin.restore(self.snapshot)?;
        let mut trail = vec![TrailPoint::of(&twin.render_state(0)?)];
        for actions in self.actions.chunks(twin.spec().action_size()) {
            twin.step(actions)?;
            let scene = twin.render_state(0)?;
            extend(&mut trail, &scene);
            if trail.is_empty() {
                trail.push(TrailPoint::of(&scene));
            }
        }
        Ok(trail)
    }
}

/// Empties the trail if an autoreset has begun a new episode.
fn extend(trail: &mut Vec<TrailPoint>, scene: &Scene) {
    if scene.step == 0 {
        return trail.clear();
    }
    if trail.len() >= MOST_STEPS {
        trail.drain(..MOST_STEPS / 2);
    }
    trail.push(TrailPoint::of(scene));
}
