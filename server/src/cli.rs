//! The `auv-server` command.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Context;
use auv_client::Client;
use auv_proto::DEFAULT_ADDRESS;
use clap::{Parser, Subcommand, ValueEnum};
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::access::Access;
use crate::credentials::{CERTIFICATE, Credentials, KEY, TOKEN, is_host};
use crate::limits::Limits;
use crate::listener::Listener;
use crate::server::Server;

/// Serves simulated underwater vehicles as Gymnasium environments over gRPC.
#[derive(Parser)]
#[command(name = "auv-server", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Where to listen: host:port or unix:path. Beyond loopback, it needs --credentials or --insecure
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Use TLS and demand a token, from a folder that `auv-server credentials` made
    #[arg(long, value_name = "DIR")]
    credentials: Option<PathBuf>,
    /// Listen beyond loopback with no TLS and no token
    #[arg(long, conflicts_with = "credentials")]
    insecure: bool,
    /// Serve a page that shows the open pools and draws any environment, at the same address
    #[arg(long)]
    live: bool,
    /// The least severe level to log: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
    /// How to write the log, which goes to standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    limits: Limits,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Exit with 0 if a server is serving
    Check {
        #[arg(long, value_name = "ADDR", env = "AUV_SERVER", default_value = DEFAULT_ADDRESS)]
        server: String,
    },
    /// Make a certificate, its key and a token in a folder
    Credentials {
        dir: PathBuf,
        /// A name or IP address by which clients reach the server, besides its own name and loopback. Can be repeated
        #[arg(long = "host", value_name = "NAME", value_delimiter = ',')]
        hosts: Vec<String>,
        /// If the folder holds usable credentials for these hosts, keep them and succeed
        #[arg(long)]
        if_missing: bool,
    },
}

/// Runs the command, whose first argument is the program's name, and returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let mut arguments = Arguments::parse_from(arguments);
    let log_format = arguments.log_format;
    let outcome = match arguments.command.take() {
        Some(Command::Check { server }) => check(&server),
        Some(Command::Credentials { dir, hosts, if_missing: true }) if Credentials::load(&dir).is_ok() => {
            Credentials::check_hosts(&dir, &hosts)
        }
        Some(Command::Credentials { dir, hosts, .. }) => make_credentials(&dir, hosts),
        None => serve(arguments),
    };
    let Err(error) = outcome else { return 0 };
    match log_format {
        LogFormat::Text => eprintln!("error: {error:#}"),
        LogFormat::Json => tracing::error!("{error:#}"),
    }
    1
}

fn check(address: &str) -> anyhow::Result<()> {
    Client::new(address)?.check_health()?;
    println!("{address} is serving");
    Ok(())
}

fn make_credentials(folder: &Path, mut hosts: Vec<String>) -> anyhow::Result<()> {
    let own_name = hostname::get().ok().and_then(|name| name.into_string().ok()).filter(|name| is_host(name));
    for host in own_name.into_iter().chain(["localhost", "127.0.0.1", "::1"].map(String::from)) {
        if !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    Credentials::create(folder, &hosts)?;
    let folder = folder.display();
    let is_ipv6 = hosts[0].contains(':');
    let host = if is_ipv6 { format!("[{}]", hosts[0]) } else { hosts[0].clone() };
    println!("Made {CERTIFICATE}, {KEY} and {TOKEN} in {folder}, for {}.", hosts.join(", "));
    println!("Serve with:\n  auv-server --listen 0.0.0.0:50051 --credentials {folder}");
    println!("Copy {CERTIFICATE} and {TOKEN}, but not {KEY}, to ~/.auv on each client, and there:");
    println!("  export AUV_SERVER={host}:50051 AUV_CA=$HOME/.auv/{CERTIFICATE} AUV_TOKEN_FILE=$HOME/.auv/{TOKEN}");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn serve(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { listen, credentials, insecure, live, log_level, log_format, mut limits, .. } = arguments;
    start_logging(log_level, log_format);
    let access = match credentials {
        Some(folder) => Access::Token(Credentials::load(&folder)?),
        None if insecure => Access::Insecure,
        None => Access::Local,
    };
    limits.fit_open_files().context("cannot raise the limit on open files")?;
    let stop = stop_signal()?;
    let listener = Listener::bind(&listen).with_context(|| format!("cannot listen on {listen}"))?;
    Ok(Server::new(limits).with_access(access).with_live_page(live).serve(listener, stop).await?)
}

fn start_logging(level: Level, format: LogFormat) {
    let lines = fmt::layer().with_target(false).with_writer(std::io::stderr);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // Only our own events: the HTTP libraries' can hold headers, and so the token.
    _ = tracing_subscriber::registry().with(lines).with(Targets::new().with_target("auv_server", level)).try_init();
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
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
