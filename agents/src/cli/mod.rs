//! The `auv-agent` command. Results go to standard output, and progress and errors to standard error.

mod compare;
mod eval;
mod export;
mod linearize;
mod reproduce;
mod train;
mod tune;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use auv_client::Client;
use auv_control::evaluate::Stopped;
use clap::Parser;
use signal_hook::consts::{SIGINT, SIGTERM};

/// What a shell reports for a program that Ctrl-C ended.
const STOPPED_STATUS: u8 = 130;

/// Trains and evaluates controllers for simulated underwater vehicles, over gRPC.
#[derive(Parser)]
#[command(name = "auv-agent", version)]
enum Command {
    /// Train DDPG or DQN, and leave a run's folder
    Train(train::Train),
    /// Measure a run's policy or a classical baseline
    Eval(eval::Eval),
    /// Measure runs and baselines on the same episodes, with 95% intervals
    Compare(compare::Compare),
    /// Repeat a paper's experiments over several seeds, and write a report that tests its claims
    Reproduce(reproduce::Reproduce),
    /// Write a run's policy as an ONNX model
    Export(export::Export),
    /// Search for a classical baseline's gains, and print them as TOML
    Tune(tune::Tune),
    /// Print the vehicle's trim in level flight, and its linear model there, as JSON
    Linearize(linearize::Linearize),
}

#[derive(clap::Args)]
struct ServerChoice {
    /// The server's address [default: a private server inside this process]
    #[arg(long = "server", value_name = "ADDR", env = "AUV_SERVER")]
    address: Option<String>,
}

impl ServerChoice {
    /// An empty AUV_SERVER counts as none.
    fn address(&self) -> Option<&str> {
        self.address.as_deref().filter(|address| !address.is_empty())
    }

    fn connect(&self) -> Result<Client> {
        crate::server::connect(self.address())
    }
}

pub fn run() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Train(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Reproduce(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Linearize(command) => command.run(),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    _ = writeln!(std::io::stderr(), "error: {error:#}");
    if error.is::<Stopped>() { STOPPED_STATUS.into() } else { ExitCode::FAILURE }
}

/// Sets `stop` at the first Ctrl-C or SIGTERM, and exits at the second.
fn stop_on_signals(stop: &Arc<AtomicBool>) -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, STOPPED_STATUS.into(), stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(())
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// This command, as a shell would take it.
fn command_line() -> Result<String> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    Ok(shlex::try_join(["auv-agent"].into_iter().chain(arguments.iter().map(String::as_str)))?)
}
