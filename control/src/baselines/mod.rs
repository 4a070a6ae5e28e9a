//! Classical controllers, which fly over the wire like any policy. `docs/baselines.md` gives their laws.

mod allocation;
mod autopilot;
mod cascade;
mod design;
mod dp;
mod gains;
mod gains_file;
mod histogram;
mod hover_model;
mod line;
mod linearize;
mod lqr;
mod pitch_autopilot;
mod pose_law;
mod potential_field;
mod seabed_preview;
mod search;
mod shortest_path;
mod single_loop;
mod task_info;
mod tracker;
mod tune;
mod vfh;

use anyhow::{Result, anyhow};
use auv_client::Client;
use auv_client::v1::EnvironmentSpec;

pub use design::Design;
pub use gains_file::{GainsFile, SHIPPED};
pub use linearize::{Linearization, VEHICLE_ENV, linearize};
use task_info::TaskInfo;
pub use tune::{Effort, tune};

pub struct Baseline {
    pub name: &'static str,
    /// The id that it flies unless the user names another.
    pub usual_env: &'static str,
    /// Reads what the law needs from a task, or says what the task lacks.
    design: fn(&TaskInfo) -> Result<Design>,
}

pub const BASELINES: &[Baseline] = &[
    Baseline { name: "pid-single", usual_env: "AuvDepth-v0", design: single_loop::design },
    Baseline { name: "pid", usual_env: "AuvDepth-v0", design: cascade::design },
    Baseline { name: "lqr", usual_env: "AuvDepth-v0", design: lqr::design },
    Baseline { name: "potential-field", usual_env: "AuvSonar-v0", design: potential_field::design },
    Baseline { name: "shortest-path", usual_env: "AuvSonar-v0", design: shortest_path::design },
    Baseline { name: "vfh", usual_env: "AuvSonarSea-v0", design: vfh::design },
    Baseline { name: "dp", usual_env: "AuvStation-v0", design: dp::design },
    Baseline { name: "los", usual_env: "AuvPath-v0", design: line::fins::design },
];

impl Baseline {
    pub fn named(name: &str) -> Result<&'static Self> {
        let names = BASELINES.iter().map(|baseline| baseline.name);
        let found = BASELINES.iter().find(|baseline| baseline.name == name);
        found.ok_or_else(|| anyhow!(auv_config::unknown("baseline", name, names)))
    }

    pub fn design(&self, client: &Client, spec: &EnvironmentSpec) -> Result<Design> {
        let task = TaskInfo::new(client, spec);
        (self.design)(&task).map_err(|error| {
            let able: Vec<_> =
                BASELINES.iter().filter(|other| (other.design)(&task).is_ok()).map(|other| other.name).collect();
            let others = if able.is_empty() { "none".into() } else { able.join(", ") };
            anyhow!("{} cannot fly {}: {error:#}. Baselines that can: {others}", self.name, spec.id)
        })
    }
}
