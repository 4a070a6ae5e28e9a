//! A controller of your own, set against the tuned `pid` on the test episodes of `auv-agent compare`.
//!
//! `cargo run --release --example own_controller`. It starts a server inside the process.

use std::ops::Range;

use anyhow::{Context, Result};
use auv_client::Pool;
use auv_control::compare::{Comparison, open_baseline};
use auv_control::controller::Controller;
use auv_control::environment::Environment;
use auv_control::load::ControllerUnderTest;
use auv_control::seeds::{Purpose, env_seeds};
use auv_server::{Limits, Server};

/// The depth error and its integral ask for a pitch, and the stern plane holds that pitch.
#[derive(Default)]
struct Cascade {
    /// Where the depth error, the pitch and the pitch rate are in an observation.
    columns: [usize; 3],
    step_seconds: f64,
    /// One for each episode of the batch.
    integrals: Vec<f64>,
}

impl Controller for Cascade {
    fn begin(&mut self, pool: &mut Pool, episodes: Range<usize>) -> Result<()> {
        let spec = pool.spec();
        for (column, name) in self.columns.iter_mut().zip(["depth_error", "pitch", "pitch_rate"]) {
            let found = spec.observations().iter().position(|component| component.name == name);
            *column = found.with_context(|| format!("{} does not observe {name}", spec.id))?;
        }
        self.step_seconds = spec.step_seconds;
        self.integrals = vec![0.0; episodes.len()];
        Ok(())
    }

    fn act(&mut self, envs: &[usize], observations: &[f32], actions: &mut [f64]) -> Result<()> {
        let observations = observations.chunks_exact(observations.len() / envs.len());
        for ((&env, observation), stern_plane) in envs.iter().zip(observations).zip(actions) {
            let [error, pitch, pitch_rate] = self.columns.map(|column| f64::from(observation[column]));
            self.integrals[env] += error.clamp(-0.5, 0.5) * self.step_seconds;
            let nose_down = (0.4 * error + 0.02 * self.integrals[env]).clamp(-0.7, 0.7);
            *stern_plane = 3.0 * (pitch + nose_down) + 4.0 * pitch_rate;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    // `Client::new("host:50051")?` would reach a server elsewhere, and give the same numbers.
    let client = Server::new(Limits::default()).into_private_client();
    let environment = Environment { id: "AuvDepthSea-v0".into(), ..Environment::default() };
    let mut subjects = [
        open_baseline(&client, "pid", &environment)?,
        ControllerUnderTest::new(&client, "mine", &environment, Box::new(Cascade::default()))?,
    ];
    let comparison = Comparison::measure(&mut subjects, &env_seeds(0, Purpose::Test, 1000))?;
    print!("{}", comparison.text());
    Ok(())
}
