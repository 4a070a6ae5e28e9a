//! The config keys `vehicle` and `vehicles`: built-in names, files and tables. docs/vehicles.md specifies them.

mod actuators;
mod base;
mod build;
mod entries;
mod names;
mod paper;
mod physical;
mod refusal;
mod table;

use std::sync::LazyLock;

use serde_json::Value;

pub use self::build::Motions;
use self::build::build;
pub use self::names::Meaning;
use self::refusal::Refusal;
use self::table::VehicleTable;
use super::description::Vehicle;
use crate::Error;
use crate::config::{Config, Keys, invalid, unknown, within_count};
use crate::files::{File, Source};

const DEFAULT: &str = "remus100";
const BUILT_IN: [(&str, &str); 3] = [
    (DEFAULT, include_str!("../../../vehicles/remus100.toml")),
    ("lauv", include_str!("../../../vehicles/lauv.toml")),
    ("bluerov2-heavy", include_str!("../../../vehicles/bluerov2-heavy.toml")),
];
const MAX_LISTED: usize = 4096;
/// Twice what the largest vehicle needs, with its own long curve for each thruster.
const MAX_FILE_BYTES: usize = 4 << 20;

pub fn built_in_vehicles() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|(name, _)| *name)
}

fn built_in(name: &str) -> Result<&'static VehicleTable, String> {
    static TABLES: LazyLock<[VehicleTable; BUILT_IN.len()]> = LazyLock::new(|| {
        BUILT_IN.map(|(_, text)| {
            let description = toml::from_str(text).expect("a built-in vehicle is TOML");
            entries::read(&description, |_| unreachable!("none has a base")).expect("a built-in vehicle is valid")
        })
    });
    let index = built_in_vehicles().position(|known| known.eq_ignore_ascii_case(name.trim()));
    index.map(|index| &TABLES[index]).ok_or_else(|| unknown("built-in vehicle", name, built_in_vehicles()))
}

pub fn read(keys: &mut Keys, motions: Motions) -> Result<Vehicle, Error> {
    const KEY: &str = "vehicle";
    let Some(value) = keys.value(KEY) else {
        keys.resolve(KEY, Value::Null);
        return Ok(read_one(KEY, &DEFAULT.into(), motions)?.0);
    };
    let (vehicle, table) = read_one(KEY, value, motions)?;
    keys.resolve(KEY, table.to_config());
    Ok(vehicle)
}

/// None if the config lists no `vehicles`.
pub fn read_list(keys: &mut Keys) -> Result<Option<Vec<Vehicle>>, Error> {
    const KEY: &str = "vehicles";
    keys.resolve(KEY, Value::Null);
    let Some(list) = keys.value(KEY) else { return Ok(None) };
    if keys.value("vehicle").is_some() {
        return Err(invalid(KEY, "takes the place of \"vehicle\": give only one of them"));
    }
    let list = list.as_array().ok_or_else(|| invalid(KEY, "expected a list of vehicles, or null"))?;
    within_count(KEY, list.len(), 1..=MAX_LISTED)?;
    let read = |(index, value)| read_one(&format!("{KEY}[{index}]"), value, Motions::All);
    let (vehicles, tables): (Vec<_>, Vec<_>) = list.iter().enumerate().map(read).collect::<Result<_, _>>()?;
    keys.resolve("vehicle", Value::Null);
    keys.resolve(KEY, tables.iter().map(VehicleTable::to_config).collect::<Vec<_>>());
    Ok(Some(vehicles))
}

fn read_one(key: &str, value: &Value, motions: Motions) -> Result<(Vehicle, VehicleTable), Error> {
    let with_vehicle = |table: VehicleTable| Ok((build(&table, motions)?, table));
    let read_table = |description: &Config| entries::read(description, built_in).and_then(with_vehicle);
    let refuse = |refusal: Refusal| invalid(key, refusal.problem);
    // A name with a dot or a slash is a path, which `Source` refuses with its own advice.
    if let Some(name) = value.as_str().filter(|name| !name.contains(['.', '/', '\\'])) {
        let table = built_in(name).map_err(|problem| invalid(key, format!("no such file, and {problem}")))?;
        return with_vehicle(table.clone()).map_err(refuse);
    }
    match Source::from_value(key, value)? {
        Source::Data(Value::Object(description)) => read_table(&description).map_err(refuse),
        Source::Data(_) => {
            Err(invalid(key, "expected a built-in vehicle's name, a TOML file, a table like one, or null"))
        }
        Source::File(file) => read_table(&parse_toml(&file)?)
            .map_err(|refusal| file.error(line_of(&refusal.entry, &file.text), refusal.problem)),
    }
}

fn parse_toml(file: &File) -> Result<Config, Error> {
    if file.text.len() > MAX_FILE_BYTES {
        return Err(file.error(None, format!("is over the limit of {} MiB for a vehicle", MAX_FILE_BYTES >> 20)));
    }
    toml::from_str(&file.text).map_err(|error| {
        let line_breaks_before =
            |offset: usize| file.text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count();
        let index = error.span().map(|span| line_breaks_before(span.start));
        let text = index.and_then(|index| file.text.lines().nth(index)).unwrap_or("");
        let has_comma = text.split('#').next().is_some_and(|code| code.contains(',') && !code.contains('['));
        let hint = if has_comma {
            ". TOML takes a decimal point, not a comma"
        } else if text.contains(['\u{a0}', '\u{2212}']) {
            ". It has a no-break space or a typeset minus, as text copied from a paper does: type them again"
        } else {
            ""
        };
        file.error(index.map(|index| index + 1), format!("{}, in `{:.80}`{hint}", error.message().trim(), text.trim()))
    })
}

/// The number of the first line that sets this key or opens this section.
fn line_of(entry: &str, text: &str) -> Option<usize> {
    let sets_it = |line: &str| {
        let key = line.split(['=', '#']).next().unwrap_or("");
        key.trim().trim_matches(['[', ']', '"']).eq_ignore_ascii_case(entry)
    };
    text.lines().position(sets_it).filter(|_| !entry.is_empty()).map(|index| index + 1)
}
