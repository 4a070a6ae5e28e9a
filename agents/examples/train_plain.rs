//! `auv-agent train` with the learner on burn's `Linear`, autodiff and `Adam`: the baseline of `benches/run plain`.

use std::path::PathBuf;

use auv_agent::config::Recipe;
use auv_agent::learn::{Networks, Options};
use auv_agent::server;
use auv_agent::train::Training;
use auv_control::settings::Setting;
use clap::Parser;

#[derive(Parser)]
struct Arguments {
    recipe: String,
    #[arg(long)]
    server: Option<String>,
    #[arg(long)]
    out: PathBuf,
    #[arg(long = "set")]
    settings: Vec<Setting>,
}

fn main() -> anyhow::Result<()> {
    let Arguments { recipe, server, out, settings } = Arguments::parse();
    let training = Training {
        build_learner: |settings, problem, options| {
            settings.build(problem, Options { networks: Networks::Plain, ..options })
        },
        ..Training::new(server::connect(server.as_deref())?)
    };
    let run = training.create(&out, Recipe::load(&recipe, &settings)?.config)?;
    println!("{}", serde_json::to_string_pretty(&training.complete(&run)?)?);
    Ok(())
}
