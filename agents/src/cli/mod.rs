//! The `auv-agent` command. Results go to standard output, and progress and errors to standard error.

mod common;
mod compare;
mod eval;
mod export;
mod linearize;
mod reproduce;
mod signals;
mod sweep;
mod train;
mod trials;
mod tune;

use std::process::ExitCode;

use auv_control::stop::Stopped;
use clap::Parser;

/// Trains and evaluates controllers for simulated underwater vehicles, over gRPC.
#[derive(Parser)]
#[command(name = "auv-agent", version)]
enum Command {
    /// Train PPO, DDPG or DQN, and leave a run's folder
    Train(train::Train),
    /// Train a recipe with each of a key's values and several seeds, and write a report that compares them
    Sweep(sweep::Sweep),
    /// Measure a run's policy or a classical baseline
    Eval(eval::Eval),
    /// Measure runs and baselines on the same episodes, with 95% intervals
    Compare(compare::Compare),
    /// Repeat a paper's experiments over several seeds, and write a report that tests its claims
    Reproduce(reproduce::Reproduce),
    /// Write a run's policy as an ONNX model or a C header
    Export(export::Export),
    /// Search for a classical baseline's gains, and print them as TOML
    Tune(tune::Tune),
    /// Print the vehicle's trim in level flight, and its linear model there, as JSON
    Linearize(linearize::Linearize),
    /// List the built-in vehicles
    Vehicles(common::ServerChoice),
    /// Put a vehicle through a sea trial: trim, stability, top speeds, turning circle, zigzag and stopping
    Maneuver(trials::OnServer<auv_trials::cli::Maneuver>),
    /// Fly the commands of logs, and score the prediction against the measurement
    Replay(trials::OnServer<auv_trials::cli::Replay>),
    /// Fit a vehicle to logs, and write it as a vehicle file
    Identify(trials::OnServer<auv_trials::cli::Identify>),
}

pub fn run() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Train(command) => command.run(),
        Command::Sweep(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Reproduce(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Linearize(command) => command.run(),
        Command::Vehicles(server) => trials::vehicles(&server),
        Command::Maneuver(command) => command.run(auv_trials::cli::Maneuver::run),
        Command::Replay(command) => command.run(auv_trials::cli::Replay::run),
        Command::Identify(command) => command.run(auv_trials::cli::Identify::run),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    common::say(&format!("error: {error:#}"));
    if error.is::<Stopped>() { signals::STOPPED_STATUS.into() } else { ExitCode::FAILURE }
}
