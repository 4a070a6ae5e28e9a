//! A policy for other programs: as an ONNX model, or as a C header.
//!
//! `controller` writes what a policy computes once, as a `Program`. `onnx` and `c` only spell that program out.

mod c;
mod controller;
mod metadata;
mod onnx;
mod onnx_messages;
mod program;
mod training_range;

use anyhow::{Context, Result};
use auv_client::Client;

use crate::environment::Environment;
use crate::load::RunPolicy;
use crate::policy::{Interface, Policy};
use metadata::Metadata;

/// A policy, with all that its exports say about it.
pub struct Export {
    policy: Policy,
    title: String,
    /// Each sensor's lowest and highest reading.
    training_ranges: Option<Vec<[f32; 2]>>,
    /// What the user must be told, as whole sentences.
    pub caveats: Vec<String>,
}

impl Export {
    pub fn new(policy: Policy, title: String) -> Self {
        Self { policy, title, training_ranges: None, caveats: Vec::new() }
    }

    /// Flies the policy, to see what its sensors read. A run whose environment is now refused still has its network,
    /// so that costs only a caveat.
    pub fn of_run(client: &Client, run: &RunPolicy) -> Self {
        let header = &run.header;
        let origin = if run.caveat.is_some() { "from an unfinished run" } else { "trained" };
        let title = format!("A policy for {}, {origin} with seed {}", header.env_id, header.seed);
        let mut export = Self::new(run.policy.clone(), title);
        export.caveats.extend(run.caveat.clone());
        let usual_map = Environment { id: header.env_id.clone(), ..Environment::default() };
        let measured = run.described(client, &usual_map).and_then(|policy| {
            export.policy = policy;
            training_range::measure(client, header, &export.policy)
        });
        match measured {
            Ok(ranges) => export.training_ranges = Some(ranges),
            Err(error) => export
                .caveats
                .push(format!("The metadata is incomplete, because the run's environment cannot be flown: {error:#}.")),
        }
        export
    }

    /// The network alone. It takes `obs`, as the environment returns it.
    pub fn onnx(&self) -> Vec<u8> {
        let metadata = self.policy.interface().map(|interface| self.metadata(interface));
        onnx::model(&controller::from_observations(&self.policy), &self.title, metadata.as_ref())
    }

    /// The whole controller. It takes `sensors` and `state`, and gives `action` and `next_state`.
    pub fn onboard_onnx(&self) -> Result<Vec<u8>> {
        let interface = self.interface()?;
        let program = controller::from_sensors(&self.policy, interface)?;
        Ok(onnx::model(&program, &self.title, Some(&self.metadata(interface))))
    }

    /// The whole controller, in C99 that needs no library.
    pub fn c_header(&self) -> Result<String> {
        let interface = self.interface()?;
        Ok(c::header(&controller::from_sensors(&self.policy, interface)?, &self.title, &self.metadata(interface)))
    }

    fn interface(&self) -> Result<&Interface> {
        self.policy.interface().context("an onboard export needs the policy's sensors, which its file does not name")
    }

    fn metadata<'a>(&self, interface: &'a Interface) -> Metadata<'a> {
        Metadata::new(interface, self.training_ranges.as_deref())
    }
}
