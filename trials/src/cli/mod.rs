//! The commands' arguments and their work. Each returns the text for standard output.

mod identify;
mod logs;
mod maneuver;
mod predictions;
mod replay;
mod vehicles;

use auv_client::Client;
use auv_control::report::Cell;

pub use identify::Identify;
pub use maneuver::Maneuver;
pub use replay::Replay;
pub use vehicles::list_vehicles;

/// What a command is given by the program that it is part of.
pub struct Host<'a> {
    pub client: &'a Client,
    /// As the user typed it, for reports to say where they came from.
    pub command_line: &'a str,
    /// Shows a line of progress, or a note.
    pub say: &'a dyn Fn(&str),
}

type Rows = Vec<Vec<String>>;

fn cells(rows: &[Vec<String>]) -> Vec<Vec<Cell>> {
    rows.iter().map(|row| row.iter().map(Cell::from).collect()).collect()
}

fn json_text(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
