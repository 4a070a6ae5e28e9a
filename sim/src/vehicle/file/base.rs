//! Fills in what a vehicle leaves to its base. Whatever follows from an entry that it changes is worked out anew.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::names::{CROSS_TERMS, Meaning};
use super::refusal::Refusal;
use super::table::{Numbers, VehicleTable, added_mass, meaning, overlaid, twin};
use crate::vehicle::kirchhoff::coriolis_terms;

/// For an entry of the body, those of a base that would contradict it.
const OUTDATED_BY: [(&str, &[&str]); 3] =
    [("mass", &["weight"]), ("diameter", &["frontal_area", "height"]), ("height", &["frontal_area", "diameter"])];

pub struct Inheritance {
    pub base: &'static VehicleTable,
    /// The base's actuators to leave out.
    pub without: Vec<String>,
}

impl Inheritance {
    pub fn under(&self, mut own: VehicleTable) -> Result<VehicleTable, Refusal> {
        let base = self.base;
        let mut body = base.body.clone();
        for (_, outdated) in OUTDATED_BY.iter().filter(|(key, _)| own.body.contains_key(*key)) {
            body.retain(|key, _| !outdated.contains(&key.as_str()));
        }
        body.append(&mut own.body);
        own.body = body;
        own.actuators = base.actuators.clone().into_iter().chain(own.actuators).collect();
        own.derivatives = self.derivatives(&own);

        let has_own_table = |name: &String| {
            base.fins.contains_key(name) || base.propellers.contains_key(name) || base.thrusters.contains_key(name)
        };
        if let Some(name) = self.without.iter().find(|name| !has_own_table(name)) {
            return Err(Refusal::new(
                "without",
                format!("the base has no table for an actuator {name:.64} to leave out"),
            ));
        }
        own.fins = self.actuators(&base.fins, own.fins);
        own.propellers = self.actuators(&base.propellers, own.propellers);
        own.thrusters = self.actuators(&base.thrusters, own.thrusters);
        Ok(own)
    }

    fn derivatives(&self, own: &VehicleTable) -> Numbers {
        let mut inherited = self.base.derivatives.clone();
        inherited.retain(|name, _| {
            let twin_is_given = matches!(meaning(name), Meaning::AddedMass { axis, acceleration }
                if own.derivatives.contains_key(&twin(axis, acceleration)));
            !own.derivatives.contains_key(name) && !twin_is_given
        });
        let mut whole = own.derivatives.clone();
        whole.extend(inherited.clone());

        // An inherited entry keeps its lift. Its part from the added mass follows the new added mass and convention.
        let old_parts = coriolis_terms(&added_mass(&self.base.derivatives));
        let new_parts = coriolis_terms(&added_mass(&whole));
        for (name, value) in inherited {
            let Meaning::Hull(term) = meaning(&name) else { continue };
            let old = if self.base.includes_added_mass(&name, term) { old_parts.coefficient(term) } else { 0.0 };
            let new = if own.includes_added_mass(&name, term) { new_parts.coefficient(term) } else { 0.0 };
            if new != old && CROSS_TERMS.contains(&name.as_str()) {
                whole.remove(&name);
            } else {
                whole.insert(name, value + (new - old));
            }
        }
        whole
    }

    fn actuators<Entry: Clone + Serialize + DeserializeOwned>(
        &self,
        inherited: &BTreeMap<String, Entry>,
        mut own: BTreeMap<String, Entry>,
    ) -> BTreeMap<String, Entry> {
        for (name, entry) in inherited.iter().filter(|(name, _)| !self.without.contains(name)) {
            let whole = own.get(name).map_or_else(|| entry.clone(), |changes| overlaid(entry, changes));
            own.insert(name.clone(), whole);
        }
        own
    }
}
