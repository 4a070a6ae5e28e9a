//! A vehicle as the simulator describes it: its table of numbers, and its actuators.

pub mod free_pool;
pub mod state;

use anyhow::{Context, Result};
use auv_client::v1::{Role, environment_spec::ActionSpace};
use auv_client::{Client, Config};
use serde_json::Value;

use self::free_pool::{FreePool, MAX_ENVS};
use self::state::{AXES, STATE_SIZE, State, Z, observed};
use crate::files::inline_files;

/// An actuator's response is sampled at every thousandth of a command.
const RESPONSE_POINTS: usize = 2001;

/// A vehicle file's content, with its base filled in. A key is a JSON pointer, such as `/derivatives/Xuu`.
#[derive(Clone, Debug)]
pub struct Table(pub Value);

impl Table {
    /// Zero where the table has no such number, as the simulator takes it.
    pub fn number(&self, key: &str) -> f64 {
        self.0.pointer(key).and_then(Value::as_f64).unwrap_or(0.0)
    }

    /// Returns whether the table has a place for this key.
    pub fn set(&mut self, key: &str, number: f64) -> bool {
        let (section, name) = key.rsplit_once('/').unwrap_or(("", key));
        if let Some(Value::Object(section)) = self.0.pointer_mut(section) {
            section.insert(name.into(), number.into());
            return true;
        }
        self.0.pointer_mut(key).map(|element| *element = number.into()).is_some()
    }

    pub fn names_in(&self, section: &str) -> impl Iterator<Item = &String> {
        self.0[section].as_object().into_iter().flat_map(|entries| entries.keys())
    }
}

pub struct Actuator {
    pub name: String,
    pub role: Role,
    /// Where the table has its lag.
    pub lag_key: String,
    /// Outputs (a fin's angle or a thrust) in rising order, each with the command that gives it.
    response: Vec<(f64, f64)>,
    is_idle_at_zero: bool,
}

impl Actuator {
    pub fn largest_output(&self) -> f64 {
        self.response.iter().map(|(output, _)| output.abs()).fold(0.0, f64::max)
    }

    /// The lowest and the highest output.
    pub fn output_range(&self) -> [f64; 2] {
        [0, self.response.len() - 1].map(|point| self.response[point].0)
    }

    /// Drops the points of its response that lie on a straight line, which makes `command_for` quicker.
    pub fn thinned(mut self) -> Self {
        // Outputs were observed as 32-bit numbers.
        let tolerance = 4.0 * f64::from(f32::EPSILON) * self.largest_output();
        let mut corners = vec![self.response[0]];
        for &[point, next] in self.response[1..].array_windows() {
            let last = corners[corners.len() - 1];
            let on_line = last.0 + (next.0 - last.0) * (point.1 - last.1) / (next.1 - last.1);
            corners.extend(((point.0 - on_line).abs() > tolerance).then_some(point));
        }
        corners.extend(self.response.last());
        self.response = corners;
        self
    }

    /// The command that comes nearest to giving this output.
    pub fn command_for(&self, output: f64) -> f64 {
        let above = self.response.partition_point(|point| point.0 < output);
        let (low_output, low_command) = self.response[above.saturating_sub(1)];
        match self.response.get(above) {
            // Of the commands in a dead band, zero is the one that a reader expects.
            Some(_) if output == 0.0 && self.is_idle_at_zero => 0.0,
            Some(&(high_output, high_command)) if above > 0 => {
                low_command + (high_command - low_command) * (output - low_output) / (high_output - low_output)
            }
            _ => low_command,
        }
    }
}

pub struct Vehicle {
    pub table: Table,
    /// In the order of the action.
    pub actuators: Vec<Actuator>,
    /// Level and clear of the surface: at cruise speed with a propeller, and otherwise at rest.
    pub usual_state: State,
}

impl Vehicle {
    /// Takes a built-in name or a path.
    pub fn load(client: &Client, source: &str) -> Result<Self> {
        let mut config = Config::from_iter([("vehicle".into(), source.into())]);
        inline_files(&mut config)?;
        Self::of(client, config["vehicle"].take())
    }

    /// Takes the value of the config key `vehicle`, as the server does.
    pub fn of(client: &Client, vehicle: Value) -> Result<Self> {
        let mut pool = FreePool::new(client, 1, [("vehicle", vehicle)])?;
        let table = Table(pool.spec().resolved_config().remove("vehicle").context("the server gave no vehicle")?);
        let Some(ActionSpace::BoxActions(actions)) = pool.spec().action_space.clone() else {
            anyhow::bail!("the server gave no actuators");
        };
        let count = actions.components.len();
        let sweep: Vec<f64> = (0..RESPONSE_POINTS).map(|point| point as f64 / 1000.0 - 1.0).collect();
        let commands: Vec<f64> = sweep.iter().flat_map(|&command| std::iter::repeat_n(command, count)).collect();
        let outputs = settled_outputs(client, &table, false, &commands)?;
        let actuators = actions.components.iter().enumerate().map(|(index, action)| Actuator {
            name: action.name.clone(),
            role: action.role(),
            lag_key: lag_key(&table, &action.name, action.role()),
            is_idle_at_zero: outputs[RESPONSE_POINTS / 2 * count + index] == 0.0,
            response: rising(outputs.iter().copied().skip(index).step_by(count).zip(sweep.iter().copied()).collect()),
        });
        let mut usual_state = observed(&pool.reset_to_default()?);
        usual_state[Z] = 1000.0;
        Ok(Self { actuators: actuators.collect(), table, usual_state })
    }

    pub fn name(&self) -> &str {
        self.table.0["name"].as_str().filter(|name| !name.is_empty()).unwrap_or("the vehicle")
    }

    pub fn has(&self, role: Role) -> bool {
        self.actuators.iter().any(|actuator| actuator.role == role)
    }

    /// For each axis, whether its command reaches any thruster.
    pub fn mixed_axes(&self) -> [bool; AXES.len()] {
        // With no mix in the table, the simulator makes one from the geometry.
        let has_share = |name: &String, axis: usize| self.table.0["thrusters"][name]["mix"][axis].as_f64() != Some(0.0);
        std::array::from_fn(|axis| self.table.names_in("thrusters").any(|name| has_share(name, axis)))
    }
}

fn lag_key(table: &Table, name: &str, role: Role) -> String {
    let section = match role {
        Role::Fin => "fins",
        Role::Propeller => "propellers",
        _ => "thrusters",
    };
    // The three actuators of the shorthand share one lag.
    let is_shorthand = ["stern_plane", "rudder", "thrust"].contains(&name) && table.0[section][name]["lag"].is_null();
    if is_shorthand { "/actuators/fin_lag".into() } else { format!("/{section}/{name}/lag") }
}

/// A measured curve may dip, and a reversed one falls. Neither has an inverse as it stands.
fn rising(mut response: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    if response[0].0 > response[response.len() - 1].0 {
        response.reverse();
    }
    let mut highest = f64::NEG_INFINITY;
    response.retain(|&(output, _)| {
        highest = highest.max(output);
        output == highest
    });
    response
}

/// The actuators' outputs once they have settled at each row of commands. Asking the simulator keeps its curves and its
/// mixer out of this crate.
pub fn settled_outputs(client: &Client, table: &Table, are_axes: bool, commands: &[f64]) -> Result<Vec<f64>> {
    let vehicle = ("vehicle", table.0.clone());
    let mut pool = match are_axes {
        true => FreePool::new(client, MAX_ENVS, [vehicle, ("action", "axes".into())])?,
        false => FreePool::new(client, MAX_ENVS, [vehicle])?,
    };
    let width = pool.spec().action_size();
    let mut outputs = Vec::new();
    for batch in commands.chunks(MAX_ENVS * width) {
        let starts: Vec<f64> =
            batch.chunks(width).flat_map(|row| [0.0; STATE_SIZE].iter().chain(row)).copied().collect();
        let observations = pool.reset(&starts)?;
        for observation in observations.chunks(pool.observation_size()).take(batch.len() / width) {
            outputs.extend(observation[STATE_SIZE..].iter().map(|&output| f64::from(output)));
        }
    }
    Ok(outputs)
}
