//! The config's tables from a sensor's name to a number, such as `sensor_noise`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::config::{Keys, invalid, unknown, within};
use crate::{Component, Error, Role};

/// Whether a part of a group may have an entry of its own, which goes over the group's. A beam never has one.
#[derive(Clone, Copy, PartialEq)]
pub enum Parts {
    MayDiffer,
    GoTogether,
}

/// One number for each component. The user's entries go over the id's, and 0 clears them all.
pub fn read_table(
    keys: &mut Keys,
    key: &str,
    components: &[Component],
    parts: Parts,
    range: RangeInclusive<f64>,
) -> Result<Vec<f64>, Error> {
    let has_own_name = |c: &Component| parts == Parts::MayDiffer && c.role != Some(Role::Beam) && !c.is_age;
    let mut names = Vec::new();
    for component in components {
        for name in [Some(component.sensor_name()), has_own_name(component).then_some(&component.name)] {
            names.extend(name.filter(|name| !names.contains(name)));
        }
    }
    let (preset, chosen) = keys.raw(key);
    let preset = names.iter().filter_map(|&name| Some((name, preset?.get(name)?.as_f64()?)));
    let mut table: BTreeMap<&str, f64> = preset.collect();
    match chosen {
        None => {}
        Some(Value::Object(entries)) => {
            // The user's entry for a group goes over the id's for its parts too.
            for part in components.iter().filter(|part| entries.contains_key(part.group)) {
                table.remove(part.name.as_str());
            }
            for (name, size) in entries {
                if !names.contains(&name.as_str()) {
                    return Err(invalid(key, unknown("sensor", name, names)));
                }
                let path = format!("{key}.{name}");
                let size = size.as_f64().ok_or_else(|| invalid(&path, "expected a number"))?;
                within(&path, size, range.clone())?;
                table.insert(name, size);
            }
        }
        Some(none) if none.is_null() || none.as_f64() == Some(0.0) => table.values_mut().for_each(|size| *size = 0.0),
        Some(_) => {
            return Err(invalid(key, format!("expected a table such as {{\"{}\": 0.01}}, or 0 for none", names[0])));
        }
    }
    keys.resolve(key, &table);
    let size = |component: &Component| {
        let is_exact = component.is_age && parts == Parts::MayDiffer;
        let entry = table.get(component.name.as_str()).or(table.get(component.sensor_name()));
        entry.filter(|_| !is_exact).copied().unwrap_or(0.0)
    };
    Ok(components.iter().map(size).collect())
}
