//! What several commands share: options, and ways to speak to the user.

use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;

use anyhow::Result;
use auv_client::Client;
use auv_control::seeds::{MAX_EPISODES, Purpose, env_seeds};

#[derive(clap::Args)]
pub struct ServerChoice {
    /// The server's address [default: a private server inside this process]
    #[arg(long = "server", value_name = "ADDR", env = "AUV_SERVER")]
    address: Option<String>,
}

impl ServerChoice {
    /// An empty AUV_SERVER counts as none.
    pub fn address(&self) -> Option<&str> {
        self.address.as_deref().filter(|address| !address.is_empty())
    }

    pub fn connect(&self) -> Result<Client> {
        crate::server::connect(self.address())
    }
}

#[derive(clap::Args)]
pub struct TestEpisodes {
    /// How many episodes [default: 1000, or a run's test_episodes in its own environment]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_EPISODES as u64))]
    episodes: Option<u64>,
    /// Chooses the episodes. None of them is ever a training or validation episode
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl TestEpisodes {
    pub fn seeds(&self, default_count: usize) -> Vec<u64> {
        env_seeds(self.seed, Purpose::Test, self.episodes.map_or(default_count, |count| count as usize))
    }
}

/// One for each core, unless the user has said.
pub fn runs_at_once(jobs: Option<NonZeroUsize>) -> usize {
    jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// This command, as a shell would take it.
pub fn command_line() -> Result<String> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    Ok(shlex::try_join(["auv-agent"].into_iter().chain(arguments.iter().map(String::as_str)))?)
}

/// Prints a line to standard error. A closed pipe must not end the work.
pub fn say(line: &str) {
    _ = writeln!(std::io::stderr(), "{line}");
}
