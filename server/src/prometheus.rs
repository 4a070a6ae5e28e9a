//! What Prometheus reads at `/metrics`.

use std::fmt::Write;
use std::sync::atomic::Ordering;

use crate::pools::Pools;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4";

pub fn encode(pools: &Pools) -> String {
    let totals = pools.totals();
    let connections = pools.metrics.connections.load(Ordering::Relaxed);
    let vanished_clients = pools.metrics.vanished_clients.load(Ordering::Relaxed);
    let unlabelled = |value: u64| vec![(String::new(), value)];
    // Labels are our own constants, so none needs escaping.
    let env_steps = totals.env_steps.iter().map(|(id, &steps)| (format!("{{env_id=\"{id}\"}}"), steps)).collect();
    let refusals =
        pools.metrics.refusals().iter().map(|(code, &count)| (format!("{{code=\"{code}\"}}"), count)).collect();
    let mut text = String::new();
    for (name, help, samples) in [
        ("connections", "Open connections that have made an allowed call", unlabelled(connections)),
        ("pools", "Open pools", unlabelled(totals.usage.pools as u64)),
        ("environments", "Environments in the open pools", unlabelled(totals.usage.envs as u64)),
        (
            "pool_memory_bytes",
            "What the open pools have reserved of --max-memory",
            unlabelled(totals.usage.bytes as u64),
        ),
        ("pools_made_total", "Pools made", unlabelled(totals.pools_made)),
        ("env_steps_total", "Steps of single environments", env_steps),
        ("refusals_total", "Refused requests", refusals),
        ("vanished_clients_total", "Clients that stopped answering", unlabelled(vanished_clients)),
    ] {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(text, "# HELP auv_{name} {help}\n# TYPE auv_{name} {kind}");
        for (labels, value) in samples {
            _ = writeln!(text, "auv_{name}{labels} {value}");
        }
    }
    text
}
