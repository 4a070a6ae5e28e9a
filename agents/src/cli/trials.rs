//! Gives the commands of `auv_trials` a server and a terminal.

use anyhow::Result;
use auv_trials::cli::{Host, list_vehicles};

use super::common::{ServerChoice, command_line, print, say};

#[derive(clap::Args)]
pub struct OnServer<Command: clap::Args> {
    #[command(flatten)]
    command: Command,
    #[command(flatten)]
    server: ServerChoice,
}

impl<Command: clap::Args> OnServer<Command> {
    pub fn run(self, work: fn(Command, &Host) -> Result<String>) -> Result<()> {
        let host = Host { client: &self.server.connect()?, command_line: &command_line()?, say: &say };
        print(&work(self.command, &host)?)
    }
}

pub fn vehicles(server: &ServerChoice) -> Result<()> {
    print(&list_vehicles(&server.connect()?, auv_server::built_in_vehicles())?)
}
