//! Reads a vehicle's keys as a user typed them, over its base if it has one.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::base::Inheritance;
use super::names::{LIFT_OR_MUNK, Meaning, torpedo_names};
use super::paper;
use super::refusal::Refusal;
use super::table::{Convention, FORMAT, Numbers, VehicleTable};
use crate::config::{Config, table, unknown};
use crate::vehicle::description::MAX_ACTUATORS;

/// The keys of format 1 come first in these two lists.
const TOP_KEYS: [&str; 14] = [
    "format",
    "name",
    "base",
    "body",
    "actuators",
    "derivatives",
    "coefficients",
    "convention",
    "delay",
    "nondimensional",
    "fins",
    "propellers",
    "thrusters",
    "without",
];
const BODY_KEYS: [&str; 20] = [
    "mass",
    "weight",
    "buoyancy",
    "length",
    "diameter",
    "frontal_area",
    "density",
    "zg",
    "Ixx",
    "Iyy",
    "Izz",
    "height",
    "xg",
    "yg",
    "xb",
    "yb",
    "zb",
    "Ixy",
    "Ixz",
    "Iyz",
];
const FORMAT_1_TOP_KEYS: usize = 7;
const FORMAT_1_BODY_KEYS: usize = 11;
const SHORTHAND_KEYS: [&str; 4] = ["thrust", "propeller_torque", "fin_limit_deg", "fin_lag"];
const MAX_DERIVATIVES: usize = 512;
const LONGEST_NAME: usize = 32;

/// `built_in` finds a base by its name.
pub fn read(
    description: &Config,
    built_in: fn(&str) -> Result<&'static VehicleTable, String>,
) -> Result<VehicleTable, Refusal> {
    let given = respelled(description, "key", &TOP_KEYS)?;
    if let Some(format) = given.get("format").filter(|format| !matches!(format.as_f64(), Some(1.0 | 2.0))) {
        number("format", format)?;
        let problem = format!("has format {:.20}, and this version reads formats 1 to {FORMAT}", format.to_string());
        return Err(Refusal::new("format", problem));
    }
    let base = match given.get("base") {
        None => None,
        Some(name) => Some(built_in(name.as_str().unwrap_or("")).map_err(|problem| Refusal::new("base", problem))?),
    };
    let inherited = |key: &str| base.and_then(|base| base.body.get(key).copied());

    let mut own = VehicleTable {
        format: FORMAT,
        name: given.get("name").or(base.map(|base| &base.name)).cloned().unwrap_or_default(),
        convention: Convention::default(),
        delay: given.get("delay").map_or(Ok(base.map_or(0.0, |base| base.delay)), |delay| number("delay", delay))?,
        body: numbers(&given, "body", &BODY_KEYS)?,
        actuators: numbers(&given, "actuators", &SHORTHAND_KEYS)?,
        derivatives: Numbers::new(),
        coefficients: numbers(&given, "coefficients", &[&paper::NEEDED[..], &paper::OPTIONAL].concat())?,
        fins: actuator_entries(&given, "fins")?,
        propellers: actuator_entries(&given, "propellers")?,
        thrusters: actuator_entries(&given, "thrusters")?,
    };
    add_derivatives(&mut own.derivatives, &given, "derivatives", None)?;
    if given.contains_key("nondimensional") {
        let [Some(length), Some(density)] =
            ["length", "density"].map(|key| own.body.get(key).copied().or(inherited(key)))
        else {
            let problem = "[nondimensional] needs the length and the density in [body] that its source divides by";
            return Err(Refusal::new("nondimensional", problem));
        };
        add_derivatives(&mut own.derivatives, &given, "nondimensional", Some(PrimeSystem { length, density }))?;
    }
    let is_format_1 = has_only_format_1_keys(&given, &own, base);
    own.convention = convention(&given, &own, base, is_format_1)?;

    let without = names_to_leave_out(&given)?;
    let mut whole = match base {
        Some(base) => Inheritance { base, without }.under(own)?,
        None if without.is_empty() => own,
        None => return Err(Refusal::new("without", "without names actuators of a base, and there is no base")),
    };
    whole.drop_implied_cross_terms();
    if is_format_1 {
        whole.switch_off_added_mass_in_roll();
    }
    Ok(whole)
}

/// The entries under their known names, whatever their letter case.
fn respelled(entries: &Config, kind: &str, known: &[&str]) -> Result<Config, Refusal> {
    let mut respelled = Config::new();
    for (key, value) in entries {
        let name = known.iter().find(|name| name.eq_ignore_ascii_case(key.trim()));
        let name = name.ok_or_else(|| Refusal::new(key, unknown(kind, key, known.iter().copied())))?;
        if respelled.insert((*name).into(), value.clone()).is_some() {
            return Err(Refusal::new(key, format!("{name} is given twice")));
        }
    }
    Ok(respelled)
}

/// None if the file has no such section.
fn section<'a>(given: &'a Config, name: &str) -> Result<Option<&'a Config>, Refusal> {
    let as_table =
        |value: &'a Value| value.as_object().ok_or_else(|| Refusal::new(name, format!("{name} must be a table")));
    given.get(name).map(as_table).transpose()
}

fn number(name: &str, value: &Value) -> Result<f64, Refusal> {
    value.as_f64().ok_or_else(|| Refusal::new(name, format!("{name} must be a finite number, with no quotes or unit")))
}

fn numbers(given: &Config, name: &str, known: &[&str]) -> Result<Numbers, Refusal> {
    let Some(entries) = section(given, name)? else { return Ok(Numbers::new()) };
    let entries = respelled(entries, &format!("key in [{name}]"), known)?;
    entries.iter().map(|(key, value)| Ok((key.clone(), number(key, value)?))).collect()
}

#[derive(Clone, Copy)]
struct PrimeSystem {
    length: f64,
    density: f64,
}

fn add_derivatives(
    derivatives: &mut Numbers,
    given: &Config,
    name: &str,
    prime_system: Option<PrimeSystem>,
) -> Result<(), Refusal> {
    let Some(entries) = section(given, name)? else { return Ok(()) };
    if entries.len() > MAX_DERIVATIVES {
        return Err(Refusal::new(name, format!("[{name}] has more than {MAX_DERIVATIVES} entries")));
    }
    for (key, value) in entries {
        let meaning =
            Meaning::of(key, prime_system.is_some()).filter(|_| key.len() <= LONGEST_NAME).ok_or_else(|| {
                let others = "or any other of X, Y, Z, K, M and N with one or two of u, v, w, p, q and r";
                Refusal::new(key, format!("{}, {others}", unknown(&format!("key in [{name}]"), key, torpedo_names())))
            })?;
        let unit = prime_system.map_or(1.0, |prime| prime.density / 2.0 * prime.length.powi(meaning.power_of_length()));
        if derivatives.insert(meaning.name(), number(key, value)? * unit).is_some() {
            return Err(Refusal::new(key, format!("{} is given twice", meaning.name())));
        }
    }
    Ok(())
}

/// The tables of one kind of actuator, under their names in lower case.
fn actuator_entries<Entry: Default + Serialize + DeserializeOwned>(
    given: &Config,
    kind: &str,
) -> Result<BTreeMap<String, Entry>, Refusal> {
    let Some(tables) = section(given, kind)? else { return Ok(BTreeMap::new()) };
    if tables.len() > MAX_ACTUATORS {
        return Err(Refusal::new(kind, format!("a vehicle has at most {MAX_ACTUATORS} actuators")));
    }
    let fields = table(Entry::default());
    let known: Vec<_> = fields.keys().map(String::as_str).collect();
    let mut entries = BTreeMap::new();
    for (name, keys) in tables {
        let heading = format!("{kind}.{name:.64}");
        let refuse = |problem: &str| Refusal::new(&heading, format!("[{heading}]: {problem}"));
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !(is_plain && name.starts_with(char::is_alphabetic) && name.len() <= LONGEST_NAME) {
            return Err(refuse("a name is up to 32 ASCII letters, digits and underscores, and begins with a letter"));
        }
        let keys = keys.as_object().ok_or_else(|| refuse("each actuator has a table of its own, under its name"))?;
        let keys = respelled(keys, &format!("key in [{heading}]"), &known)?;
        if let Some((key, _)) = keys.iter().find(|(_, value)| value.is_null()) {
            return Err(refuse(&format!("{key} must be a finite number")));
        }
        let entry = serde_path_to_error::deserialize(&keys).map_err(|error| refuse(&error.to_string()))?;
        if entries.insert(name.to_ascii_lowercase(), entry).is_some() {
            return Err(refuse("is given twice"));
        }
    }
    Ok(entries)
}

fn names_to_leave_out(given: &Config) -> Result<Vec<String>, Refusal> {
    let Some(names) = given.get("without") else { return Ok(Vec::new()) };
    let lower_case = |name: &Value| name.as_str().map(str::to_ascii_lowercase);
    let names = names.as_array().and_then(|names| names.iter().map(lower_case).collect());
    names.ok_or_else(|| Refusal::new("without", "without must be a list of actuators' names, in quotes"))
}

fn has_only_format_1_keys(given: &Config, own: &VehicleTable, base: Option<&VehicleTable>) -> bool {
    given.get("format").is_none_or(|format| format.as_f64() == Some(1.0))
        && base.is_none_or(|base| base.convention == Convention::Prestero)
        && given.keys().all(|key| TOP_KEYS[..FORMAT_1_TOP_KEYS].contains(&key.as_str()))
        && own.body.keys().all(|key| BODY_KEYS[..FORMAT_1_BODY_KEYS].contains(&key.as_str()))
        && own.derivatives.keys().all(|name| torpedo_names().any(|known| known == name))
}

/// Format 1 had only Prestero's convention. Any other file must state its own wherever the two would differ.
fn convention(
    given: &Config,
    own: &VehicleTable,
    base: Option<&VehicleTable>,
    is_format_1: bool,
) -> Result<Convention, Refusal> {
    if let Some(stated) = given.get("convention") {
        return match stated.as_str().map(str::to_ascii_lowercase).as_deref() {
            Some("prestero") => Ok(Convention::Prestero),
            Some("fossen") if own.coefficients.is_empty() => Ok(Convention::Fossen),
            Some("fossen") => Err(Refusal::new("convention", "[coefficients] are always in Prestero's convention")),
            _ => Err(Refusal::new("convention", "convention must be \"fossen\" or \"prestero\"")),
        };
    }
    if is_format_1 || !own.coefficients.is_empty() {
        return Ok(Convention::Prestero);
    }
    let Some(name) = LIFT_OR_MUNK.into_iter().find(|name| own.derivatives.contains_key(*name)) else {
        return Ok(base.map_or(Convention::Fossen, |base| base.convention));
    };
    let problem = format!(
        "{name} can mean two things. At the top of the file, set convention = \"prestero\" if your {} include the added \
         mass's part, such as the Munk moment, or convention = \"fossen\" if they are lift alone, as in Fossen's books and \
         in Gazebo",
        LIFT_OR_MUNK.join(", ")
    );
    Err(Refusal::new(name, problem))
}
