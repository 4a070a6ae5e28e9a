//! What is kept of an episode.

use anyhow::Result;
use auv_client::Pool;
use auv_client::v1::Scene;
use auv_draw::TrailPoint;

use super::metrics::Metrics;

/// What to keep of an episode besides its metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Metrics,
    /// Every action, observation and info.
    Trace,
    /// The true path, which costs a further round trip for each step of each episode.
    Flight,
}

#[derive(Clone, Debug, Default)]
pub struct Episode {
    pub env_seed: u64,
    pub metrics: Metrics,
    /// A row of `trace_columns` for the reset and for each step. The reset's row has NaN for its action and reward.
    pub trace: Vec<f64>,
    pub flight: Flight,
}

/// The true path of an episode, and its last scene.
#[derive(Clone, Debug, Default)]
pub struct Flight {
    pub scene: Scene,
    pub trail: Vec<TrailPoint>,
}

impl Flight {
    pub(super) fn extend(&mut self, pool: &mut Pool, env: usize) -> Result<()> {
        self.scene = pool.render_state(env as u32)?;
        self.trail.push(TrailPoint::of(&self.scene));
        Ok(())
    }
}
