//! The paths of the environments that someone is watching. Training outruns any page, so the steps record them.

use std::time::{Duration, Instant};

use auv_draw::TrailPoint;
use auv_proto::v1::Scene;
use auv_sim::{Error, Pool};

use crate::convert;

/// How long after the last look a trail is still recorded.
const ATTENTION: Duration = Duration::from_secs(3);
const MAX_TRAILS: usize = 8;
const MAX_POINTS: usize = 8192;
/// The most memory that one pool's trails take.
pub const MAX_TRAIL_BYTES: usize = MAX_TRAILS * MAX_POINTS * size_of::<TrailPoint>();

/// Empty while nobody watches.
#[derive(Default)]
pub struct Trails(Vec<Trail>);

struct Trail {
    env: usize,
    looked_at: Instant,
    step: u64,
    points: Vec<TrailPoint>,
}

impl Trails {
    /// An environment as it is now, with as much of its episode's path as was recorded.
    pub fn look(&mut self, pool: &Pool, env: usize) -> Result<(Scene, Vec<TrailPoint>), Error> {
        let scene = convert::scene(pool.scene(env)?);
        let points = match self.0.iter().position(|trail| trail.env == env).map(|known| self.0.remove(known)) {
            Some(trail) if trail.step == scene.step => trail.points,
            _ => vec![TrailPoint::of(&scene)],
        };
        self.0.truncate(MAX_TRAILS - 1);
        self.0.insert(0, Trail { env, looked_at: Instant::now(), step: scene.step, points: points.clone() });
        Ok((scene, points))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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
        if scene.step == self.step && self.points.last() == Some(&TrailPoint::of(&scene)) {
            return Ok(());
        }
        if scene.step != self.step + 1 {
            self.points.clear();
        } else if self.points.len() == MAX_POINTS {
            self.points.drain(..MAX_POINTS / 2);
        }
        self.step = scene.step;
        self.points.push(TrailPoint::of(&scene));
        Ok(())
    }
}
