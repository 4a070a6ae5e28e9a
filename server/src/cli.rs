//! The `auv-server` command.

use std::ffi::OsString;
use std::io::IsTerminal;

use anyhow::Context;
use auv_client::Client;
use auv_proto::DEFAULT_ADDRESS;
use clap::{Parser, Subcommand};
use tracing::Level;

use crate::{Limits, Listener, Server};

/// Serves simulated underwater vehicles as Gymnasium environments over gRPC.
#[derive(Parser)]
#[command(name = "auv-server", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Where to listen: host:port or unix:path
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// The least severe level to log: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
    #[command(flatten)]
    limits: Limits,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Exit with 0 if a server is serving
    Check {
        #[arg(long, value_name = "ADDR", env = "AUV_SERVER", default_value = DEFAULT_ADDRESS)]
        server: String,
    },
}

/// Runs the command, whose first argument is the program's name, and returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let arguments = Arguments::parse_from(arguments);
    let outcome = match &arguments.command {
        Some(Command::Check { server }) => check(server),
        None => serve(arguments),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(1, |()| 0)
}

fn check(address: &str) -> anyhow::Result<()> {
    Client::new(address)?.check_health()?;
    println!("{address} is serving");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn serve(Arguments { listen, log_level, limits, .. }: Arguments) -> anyhow::Result<()> {
    let logs = tracing_subscriber::fmt().with_max_level(log_level).with_target(false);
    logs.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).init();
    let stop = stop_signal()?;
    let listener = Listener::bind(&listen).with_context(|| format!("cannot listen on {listen}"))?;
    Ok(Server::new(limits).serve(listener, stop).await?)
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
