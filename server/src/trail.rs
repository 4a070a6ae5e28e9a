//! The paths of the environments that someone is watching. Training outruns any page, so the steps record them.

use std::time::{Duration, Instant};

use auv_proto::v1::{Pose, Scene};
use auv_sim::{Error, Pool};

use crate::convert;

/// How long after the last look a trail is still recorded.
const ATTENTION: Duration = Duration::from_secs(3);
const MAX_TRAILS: usize = 8;
const MAX_POSES: usize = 8192;

/// Empty while nobody watches.
#[derive(Default)]
pub struct Trails(Vec<Trail>);

struct Trail {
    env: usize,
    looked_at: Instant,
    step: u64,
    poses: Vec<Pose>,
}

impl Trails {
    /// An environment as it is now, with as much of its episode's path as was recorded.
    pub fn look(&mut self, pool: &Pool, env: usize) -> Result<(Scene, Vec<Pose>), Error> {
        let scene = convert::scene(pool.scene(env)?);
        let poses = match self.0.iter().position(|trail| trail.env == env).map(|known| self.0.remove(known)) {
            Some(trail) if trail.step == scene.step => trail.poses,
            _ => Vec::from_iter(scene.pose),
        };
        self.0.truncate(MAX_TRAILS - 1);
        self.0.insert(0, Trail { env, looked_at: Instant::now(), step: scene.step, poses: poses.clone() });
        Ok((scene, poses))
    }

    #[inline]
    pub fn extend(&mut self, pool: &Pool) {
        if !self.0.is_empty() {
            self.0.retain_mut(|trail| trail.looked_at.elapsed() < ATTENTION && trail.extend(pool).is_ok());
        }
    }
}

impl Trail {
    fn extend(&mut self, pool: &Pool) -> Result<(), Error> {
        let scene = convert::scene(pool.scene(self.env)?);
        if scene.step == self.step && scene.pose.as_ref() == self.poses.last() {
            return Ok(());
        }
        if scene.step != self.step + 1 {
            self.poses.clear();
        } else if self.poses.len() == MAX_POSES {
            self.poses.drain(..MAX_POSES / 2);
        }
        self.step = scene.step;
        self.poses.extend(scene.pose);
        Ok(())
    }
}
