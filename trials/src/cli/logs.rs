//! The options with which `replay` and `identify` read logs.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use auv_client::v1::Role;
use auv_control::files::read_text;

use super::Host;
use crate::log::{Assignment, CommandColumn, Layout, Log};
use crate::stretch::Recording;
use crate::vehicle::Vehicle;

#[derive(clap::Args)]
pub struct LogOptions {
    /// Say where a column is, as in yaw_deg=Compass, z=-altitude or rudder=0
    #[arg(long = "column", value_name = "NAME=HEADING")]
    assignments: Vec<Assignment>,
    /// Angles and rates whose headings give no unit are in degrees
    #[arg(long)]
    degrees: bool,
}

impl LogOptions {
    pub fn read<'a>(&self, host: &Host, vehicle: &'a Vehicle, paths: &[PathBuf]) -> Result<Vec<Recording<'a>>> {
        let actuators = vehicle.actuators.iter().map(|actuator| CommandColumn {
            name: actuator.name.clone(),
            is_mixed: actuator.role == Role::Thruster,
            fin_limit: (actuator.role == Role::Fin).then(|| actuator.largest_output()),
            default: (actuator.role == Role::Propeller).then_some(1.0),
        });
        let layout = Layout {
            actuators: actuators.collect(),
            mixed_axes: vehicle.mixed_axes(),
            assignments: self.assignments.clone(),
            in_degrees: self.degrees,
        };
        let read = |path: &PathBuf| {
            let name = path.display().to_string();
            let text = read_text(path).with_context(|| format!("cannot read {name}"))?;
            let log = Log::parse(&name, &text, &layout).map_err(|problem| anyhow!("{name}: {problem}"))?;
            log.notes.iter().for_each(|note| (host.say)(&format!("note: {name}: {note}")));
            Recording::new(host.client, vehicle, log)
        };
        paths.iter().map(read).collect()
    }
}
