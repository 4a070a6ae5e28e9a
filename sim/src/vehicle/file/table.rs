//! A vehicle's entries in the one form that a resolved config holds: our spelling, dimensional, and with no base.

use std::collections::BTreeMap;

use nalgebra::Matrix6;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::names::{CROSS_TERMS, Meaning};
use crate::config::{Config, table};
use crate::vehicle::description::{Factor, ROLL, Term};
use crate::vehicle::kirchhoff::coriolis_terms;

pub const FORMAT: u64 = 2;
const SEA_WATER_DENSITY: f64 = 1025.0;

pub type Numbers = BTreeMap<String, f64>;

/// Whether a product of two velocities, such as `Muw`, already holds the part that the added mass gives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    /// It does not.
    #[default]
    Fossen,
    /// It does.
    Prestero,
}

#[derive(Clone, Default, Serialize)]
pub struct VehicleTable {
    pub format: u64,
    pub name: Value,
    pub convention: Convention,
    pub delay: f64,
    pub body: Numbers,
    /// The shorthand for a stern plane, a rudder and a propeller.
    pub actuators: Numbers,
    pub derivatives: Numbers,
    /// The depth paper's, in place of the derivatives.
    pub coefficients: Numbers,
    pub fins: BTreeMap<String, FinEntry>,
    pub propellers: BTreeMap<String, PropellerEntry>,
    pub thrusters: BTreeMap<String, ThrusterEntry>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FinEntry {
    pub limit_deg: Option<f64>,
    pub lag: Option<f64>,
    /// What stands for its angle in the derivatives' names.
    pub symbol: Option<String>,
    /// These four describe it as a lift surface.
    pub position: Option<[f64; 3]>,
    pub normal: Option<[f64; 3]>,
    pub area: Option<f64>,
    pub lift_slope: Option<f64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PropellerEntry {
    pub thrust: Option<f64>,
    pub torque: Option<f64>,
    pub lag: Option<f64>,
    pub position: Option<[f64; 3]>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ThrusterEntry {
    pub position: Option<[f64; 3]>,
    pub direction: Option<[f64; 3]>,
    pub curve: Option<CurveEntry>,
    pub scale: Option<f64>,
    pub lag: Option<f64>,
    pub mix: Option<[f64; 6]>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected \"t200-16v\", or rows of [command, newtons, watts]")]
pub enum CurveEntry {
    BuiltIn(String),
    Rows(Vec<[f64; 3]>),
}

/// An actuator's entry with whatever `changes` gives written over it.
pub fn overlaid<Entry: Serialize + DeserializeOwned>(entry: &Entry, changes: &Entry) -> Entry {
    let mut keys = table(entry);
    keys.extend(table(changes).into_iter().filter(|(_, value)| !value.is_null()));
    Entry::deserialize(&keys).expect("both are entries of this kind")
}

impl VehicleTable {
    /// Leaves out what is not given, so that it can be written as TOML.
    pub fn to_config(&self) -> Config {
        fn prune(keys: &mut Config) {
            keys.values_mut().filter_map(Value::as_object_mut).for_each(prune);
            keys.retain(|_, value| !value.is_null() && value.as_object().is_none_or(|inner| !inner.is_empty()));
        }
        let mut keys = table(self);
        prune(&mut keys);
        keys
    }

    pub fn density(&self) -> f64 {
        self.body.get("density").copied().unwrap_or(SEA_WATER_DENSITY)
    }

    /// Whether a derivative takes the place of what the added mass gives for its term, or else adds to it.
    pub fn includes_added_mass(&self, name: &str, term: Term) -> bool {
        let is_product = matches!(term.factors, [Factor::Velocity(_), Factor::Velocity(_)]);
        is_product && (self.convention == Convention::Prestero || CROSS_TERMS.contains(&name))
    }

    /// Format 1 had no moments in roll from the added mass. They are zero unless a hull's two planes differ, and stating
    /// them as zero keeps such a file's meaning.
    pub fn switch_off_added_mass_in_roll(&mut self) {
        let implied = coriolis_terms(&added_mass(&self.derivatives));
        let in_roll = implied.into_terms().filter(|term| term.axis == ROLL);
        self.derivatives.extend(in_roll.map(|term| (Meaning::Hull(term).name(), 0.0)));
    }

    /// Drops the cross terms that only repeat the added mass, so that they follow it when it changes.
    pub fn drop_implied_cross_terms(&mut self) {
        let implied = coriolis_terms(&added_mass(&self.derivatives));
        self.derivatives.retain(|name, value| match meaning(name) {
            Meaning::Hull(term) if CROSS_TERMS.contains(&name.as_str()) => implied.coefficient(term) != *value,
            _ => true,
        });
    }
}

/// Of a name that is already in a table.
pub fn meaning(name: &str) -> Meaning {
    Meaning::of(name, false).expect("a table holds only valid names")
}

/// Either of two twins, such as `Zqdot` and `Mwdot`, gives both. Of two that differ a little, the first counts.
pub fn added_mass(derivatives: &Numbers) -> Matrix6<f64> {
    let mut matrix = Matrix6::zeros();
    for (name, value) in derivatives {
        if let Meaning::AddedMass { axis, acceleration } = meaning(name)
            && (axis <= acceleration || !derivatives.contains_key(&twin(axis, acceleration)))
        {
            matrix[(axis, acceleration)] = -value;
            matrix[(acceleration, axis)] = -value;
        }
    }
    matrix
}

/// The name of the entry across the added mass's diagonal.
pub fn twin(axis: usize, acceleration: usize) -> String {
    Meaning::AddedMass { axis: acceleration, acceleration: axis }.name()
}
