//! What Prometheus reads at `/metrics`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use tonic::{Code, Status};

use crate::pools::Pools;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4";

/// What the pools' ledger does not count.
#[derive(Default)]
pub struct Metrics {
    pub connections: AtomicU64,
    pub vanished_clients: AtomicU64,
    refusals: Mutex<BTreeMap<String, u64>>,
}

impl Metrics {
    pub fn count_refusal(&self, peer: &str, status: &Status) {
        let (code, reason) = (status.code(), status.message());
        *self.refusals.lock().unwrap_or_else(PoisonError::into_inner).entry(format!("{code:?}")).or_default() += 1;
        // The others are their callers' business, and a stranger must not be able to fill the log.
        match code {
            Code::ResourceExhausted | Code::Internal => tracing::warn!(peer, ?code, reason, "refused"),
            _ => tracing::debug!(peer, ?code, reason, "refused"),
        }
    }
}

pub fn encode(pools: &Pools) -> String {
    let (Metrics { connections, vanished_clients, refusals }, totals) = (&pools.metrics, pools.totals());
    let refusals = refusals.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let one = |value: u64| vec![(String::new(), value)];
    // Labels are our own constants, so none needs escaping.
    let env_steps = totals.env_steps.iter().map(|(id, &steps)| (format!("{{env_id=\"{id}\"}}"), steps)).collect();
    let refusals = refusals.iter().map(|(code, &count)| (format!("{{code=\"{code}\"}}"), count)).collect();
    let mut text = String::new();
    for (name, help, samples) in [
        ("connections", "Open connections that have made an allowed call", one(connections.load(Ordering::Relaxed))),
        ("pools", "Open pools", one(totals.usage.pools as u64)),
        ("environments", "Environments in the open pools", one(totals.usage.envs as u64)),
        ("pool_memory_bytes", "The estimate that --max-memory limits", one(totals.usage.bytes as u64)),
        ("pools_made_total", "Pools made", one(totals.made)),
        ("env_steps_total", "Steps of single environments", env_steps),
        ("refusals_total", "Refused requests", refusals),
        ("vanished_clients_total", "Clients that stopped answering", one(vanished_clients.load(Ordering::Relaxed))),
    ] {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(text, "# HELP auv_{name} {help}\n# TYPE auv_{name} {kind}");
        for (labels, value) in samples {
            _ = writeln!(text, "auv_{name}{labels} {value}");
        }
    }
    text
}
