//! A vehicle, as hydrodynamic derivatives or in the depth paper's coefficients.
#![allow(non_snake_case)]

use std::f64::consts::FRAC_PI_4;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Source;
use super::physical::{self, Fault, Numbers};
use crate::Error;
use crate::config::{Config, Keys, invalid, parse, table, unknown};
use crate::vehicle::{Actuators, Body, Derivatives, Vehicle};

const KEY: &str = "vehicle";
const FORMAT: u64 = 1;
const BUILT_IN: &str = "remus100";
const SEA_WATER_DENSITY: f64 = 1025.0;

static REMUS_100: LazyLock<Config> = LazyLock::new(|| {
    toml::from_str(include_str!("../../vehicles/remus100.toml")).expect("the built-in vehicle is valid")
});

const ALWAYS_NEEDED: [&str; 7] = ["mass", "buoyancy", "length", "diameter", "thrust", "fin_limit_deg", "fin_lag"];
const NEEDED_TO_DIVE: [&str; 12] =
    ["zg", "Iyy", "Xudot", "Zwdot", "Mqdot", "Xuu", "Zuw", "Zuq", "Zuuds", "Muw", "Muq", "Muuds"];
const NEEDED_TO_TURN: [&str; 11] =
    ["Ixx", "Izz", "Yvdot", "Kpdot", "Nrdot", "Yuv", "Yur", "Yuudr", "Nuv", "Nur", "Nuudr"];
const NEEDED_COEFFICIENTS: [&str; 12] =
    ["Jzz", "yc", "l11", "l22", "l66", "CxS", "Cy_alpha", "Cy_de", "Cy_w", "mz_alpha", "mz_de", "mz_w"];
const OPTIONAL_COEFFICIENTS: [&str; 6] = ["xc", "l26", "Zww", "Zqq", "Mww", "Mqq"];

/// For an entry, those that follow from it where a file leaves them out.
const FOLLOWERS: [(&str, &[&str]); 11] = [
    ("mass", &["weight"]),
    ("diameter", &["frontal_area"]),
    ("Yvdot", &["Xvr", "Zvp"]),
    ("Zwdot", &["Xwq", "Ywp"]),
    ("Yrdot", &["Nvdot", "Xrr", "Zrp", "Mvp"]),
    ("Nvdot", &["Yrdot", "Xrr", "Zrp", "Mvp"]),
    ("Zqdot", &["Mwdot", "Xqq", "Ypq", "Nwp"]),
    ("Mwdot", &["Zqdot", "Xqq", "Ypq", "Nwp"]),
    ("Kpdot", &["Mrp", "Npq"]),
    ("Mqdot", &["Npq"]),
    ("Nrdot", &["Mrp"]),
];

/// What a task needs a vehicle to describe.
#[derive(Clone, Copy, PartialEq)]
pub enum Motions {
    Vertical,
    All,
}

pub fn read(keys: &mut Keys, motions: Motions) -> Result<Vehicle, Error> {
    let (description, file) = match Source::of(keys, KEY)? {
        None => return Ok(build(&REMUS_100, motions).expect("the built-in vehicle is physical")),
        Some(Source::Data(Value::Object(description))) => (description, None),
        Some(Source::Data(_)) => return Err(invalid(KEY, "expected a TOML file, a table like one, or null")),
        Some(Source::File(file)) => {
            let description = toml::from_str(&file.text).map_err(|error| {
                let line = error
                    .span()
                    .map(|span| 1 + file.text.as_bytes()[..span.start].iter().filter(|&&byte| byte == b'\n').count());
                let text = line.and_then(|line| file.text.lines().nth(line - 1)).unwrap_or("");
                let hint = if text.split('#').next().is_some_and(|code| code.contains(',')) {
                    ". TOML takes a decimal point, not a comma"
                } else {
                    ""
                };
                file.error(line, format!("{}, in `{:.80}`{hint}", error.message().trim(), text.trim()))
            })?;
            (description, Some(file))
        }
    };
    let refuse = |Fault { name, problem }| match &file {
        None => invalid(KEY, problem),
        Some(file) => {
            let sets_it = |line: &str| {
                line.split('=')
                    .next()
                    .is_some_and(|key| key.trim().trim_matches(['[', ']', '"']).eq_ignore_ascii_case(&name))
            };
            file.error(file.text.lines().position(sets_it).map(|index| index + 1), problem)
        }
    };
    let description = canonical(&description).map_err(refuse)?;
    keys.resolve(KEY, &description);
    build(&description, motions).map_err(refuse)
}

/// The entries under their known names, whatever their letter case.
fn respelled(entries: &Config, kind: &str, known: &[&str]) -> Result<Config, Fault> {
    let mut respelled = Config::new();
    for (key, value) in entries {
        let name = known.iter().find(|name| name.eq_ignore_ascii_case(key.trim()));
        let name = name.ok_or_else(|| Fault::new(key, unknown(kind, key, known.iter().copied())))?;
        if respelled.insert((*name).into(), value.clone()).is_some() {
            return Err(Fault::new(key, format!("{name} is given twice")));
        }
    }
    Ok(respelled)
}

/// The same vehicle with its base filled in, every name spelled our way, and every number a float.
fn canonical(description: &Config) -> Result<Config, Fault> {
    let given =
        respelled(description, "key", &["format", "name", "base", "body", "actuators", "derivatives", "coefficients"])?;
    match given.get("format").map(Value::as_f64) {
        None => {}
        Some(Some(format)) if format == FORMAT as f64 => {}
        Some(_) => {
            return Err(Fault::new(
                "format",
                format!("has format {:.20}, and this version reads format {FORMAT}", given["format"].to_string()),
            ));
        }
    }
    let mut whole = match given.get("base") {
        None => table(json!({"format": FORMAT})),
        Some(Value::String(base)) if base.eq_ignore_ascii_case(BUILT_IN) => REMUS_100.clone(),
        Some(_) => return Err(Fault::new("base", format!("the only base is \"{BUILT_IN}\""))),
    };
    whole.extend(given.get("name").map(|name| ("name".into(), name.clone())));
    let names_of = |fields: Config| fields.into_iter().map(|(name, _)| name).collect::<Vec<_>>();
    for (section, known) in [
        ("body", names_of(table(Body::default()))),
        ("actuators", names_of(table(Actuators::default()))),
        ("derivatives", names_of(table(Derivatives::default()))),
        ("coefficients", NEEDED_COEFFICIENTS.iter().chain(&OPTIONAL_COEFFICIENTS).map(|&name| name.into()).collect()),
    ] {
        let Some(entries) = given.get(section) else { continue };
        let entries = entries.as_object().ok_or_else(|| Fault::new(section, format!("{section} must be a table")))?;
        let known: Vec<_> = known.iter().map(String::as_str).collect();
        let entries = respelled(entries, &format!("key in [{section}]"), &known)?;
        // A base's entries must not contradict the ones that replace their source.
        if let Some(Value::Object(inherited)) = whole.get_mut(section) {
            let outdated = FOLLOWERS.iter().filter(|(source, _)| entries.contains_key(*source));
            outdated.flat_map(|(_, followers)| *followers).for_each(|follower| _ = inherited.remove(*follower));
        }
        for (name, value) in entries {
            let number = value
                .as_f64()
                .ok_or_else(|| Fault::new(&name, format!("{name} must be a finite number, with no quotes or unit")))?;
            whole.entry(section).or_insert(json!({}))[name] = number.into();
        }
    }
    Ok(whole)
}

fn build(description: &Config, motions: Motions) -> Result<Vehicle, Fault> {
    let in_coefficients = description.contains_key("coefficients");
    if in_coefficients == description.contains_key("derivatives") {
        return Err(Fault::new(
            "coefficients",
            "needs either [derivatives] or [coefficients], and a base has derivatives",
        ));
    }
    if in_coefficients && motions == Motions::All {
        return Err(Fault::new(
            "coefficients",
            "[coefficients] describe only the vertical plane, and this task needs [derivatives]",
        ));
    }
    let sections = ["body", "actuators", "derivatives", "coefficients"]
        .into_iter()
        .filter_map(|name| description.get(name)?.as_object());
    let mut numbers = Numbers(sections.flatten().map(|(name, value)| (name.clone(), value.clone())).collect());
    let needed = match (in_coefficients, motions) {
        // The coefficients are fractions of the force on this area in this water.
        (true, _) => [&ALWAYS_NEEDED[..], &["frontal_area", "density"], &NEEDED_COEFFICIENTS].concat(),
        (false, Motions::Vertical) => [&ALWAYS_NEEDED[..], &NEEDED_TO_DIVE].concat(),
        (false, Motions::All) => [&ALWAYS_NEEDED[..], &NEEDED_TO_DIVE, &NEEDED_TO_TURN].concat(),
    };
    let missing: Vec<_> = needed.into_iter().filter(|name| !numbers.has(name)).collect();
    if !missing.is_empty() {
        return Err(Fault::new("", format!("lacks {}, which this task needs", missing.join(", "))));
    }
    if let Some(name) = ["zg", "Iyy"].into_iter().find(|name| in_coefficients && numbers.has(name)) {
        return Err(Fault::new(
            name,
            format!("with [coefficients], yc and Jzz take the place of zg and Iyy: remove {name}"),
        ));
    }
    numbers.set_default("weight", numbers.get("mass") * crate::GRAVITY);
    numbers.set_default("density", SEA_WATER_DENSITY);
    numbers.set_default("frontal_area", FRAC_PI_4 * numbers.get("diameter").powi(2));
    physical::check(&numbers)?;
    if in_coefficients {
        add_derivatives(&mut numbers);
    }
    add_cross_terms(&mut numbers);
    let all = &numbers.0;
    let parts = parse(all)
        .and_then(|body| Ok(Vehicle { body, actuators: parse(all)?, derivatives: parse(all)?, xc: numbers.get("xc") }));
    let vehicle = parts.expect("every entry is a number");
    physical::check_speed(&vehicle)?;
    Ok(vehicle)
}

/// From the depth paper's coefficients.
fn add_derivatives(numbers: &mut Numbers) {
    let (k, L) = (numbers.get("density") * numbers.get("frontal_area") / 2.0, numbers.get("length"));
    for (derivative, coefficient, factor) in [
        ("zg", "yc", -1.0),
        ("Iyy", "Jzz", 1.0),
        ("Xudot", "l11", -1.0),
        ("Zwdot", "l22", -1.0),
        ("Zqdot", "l26", 1.0),
        ("Mqdot", "l66", -1.0),
        ("Xuu", "CxS", -k),
        ("Zuw", "Cy_alpha", -k),
        ("Zuuds", "Cy_de", -k),
        ("Zuq", "Cy_w", -k * L),
        ("Muw", "mz_alpha", k * L),
        ("Muuds", "mz_de", k * L),
        ("Muq", "mz_w", k * L * L),
    ] {
        numbers.set_default(derivative, numbers.get(coefficient) * factor);
    }
}

/// The terms that follow from the added masses, where the file leaves them out.
fn add_cross_terms(numbers: &mut Numbers) {
    numbers.set_default("Zqdot", numbers.get("Mwdot"));
    numbers.set_default("Yrdot", numbers.get("Nvdot"));
    let [Yv, Yr, Zw, Zq, Kp, Mq, Nr] =
        ["Yvdot", "Yrdot", "Zwdot", "Zqdot", "Kpdot", "Mqdot", "Nrdot"].map(|name| numbers.get(name));
    let names = ["Xwq", "Xqq", "Xvr", "Xrr", "Ywp", "Ypq", "Zvp", "Zrp", "Mvp", "Mrp", "Nwp", "Npq"];
    for (name, value) in names.into_iter().zip([Zw, Zq, -Yv, -Yr, -Zw, -Zq, Yv, Yr, -Yr, Kp - Nr, Zq, Mq - Kp]) {
        numbers.set_default(name, value);
    }
}
