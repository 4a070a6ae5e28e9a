//! Whether a vehicle's numbers could be those of a real body.

use crate::GRAVITY;
use crate::config::Config;
use crate::vehicle::Vehicle;

const LARGEST: f64 = 1e12;
const SMALLEST: f64 = 1e-9;

/// What is wrong, and the entry to look at.
#[derive(Debug)]
pub struct Fault {
    pub name: String,
    pub problem: String,
}

impl Fault {
    pub fn new(name: &str, problem: impl Into<String>) -> Self {
        Self { name: name.into(), problem: problem.into() }
    }
}

/// Every entry of a vehicle file, by its name alone.
pub struct Numbers(pub Config);

impl Numbers {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// 0 if it is not given.
    pub fn get(&self, name: &str) -> f64 {
        self.0.get(name).and_then(|value| value.as_f64()).unwrap_or(0.0)
    }

    pub fn set_default(&mut self, name: &str, value: f64) {
        self.0.entry(name).or_insert(value.into());
    }

    /// Refuses the first of `names` that is given and does not meet the `rule`.
    fn require(&self, names: &[&str], rule: &str, holds: impl Fn(f64) -> bool) -> Result<(), Fault> {
        match names.iter().find(|name| self.has(name) && !holds(self.get(name))) {
            Some(name) => Err(Fault::new(name, format!("{name} is {}, but {rule}", self.get(name)))),
            None => Ok(()),
        }
    }
}

pub fn check(numbers: &Numbers) -> Result<(), Fault> {
    let all: Vec<_> = numbers.0.keys().map(String::as_str).collect();
    numbers.require(&all, "no number may be beyond 1e12", |value| value.abs() <= LARGEST)?;
    let sizes = ["mass", "length", "diameter", "frontal_area", "density", "Ixx", "Iyy", "Izz", "Jzz", "thrust"];
    numbers.require(&sizes, "must be positive", |value| value >= SMALLEST)?;
    let weight = numbers.get("mass") * GRAVITY;
    numbers.require(&["weight"], &format!("must be within 5% of the mass times g, {weight:.1} N"), |value| {
        (value / weight - 1.0).abs() <= 0.05
    })?;
    numbers.require(&["buoyancy"], &format!("must be 0.5 to 1.5 times the weight, {weight:.1} N"), |value| {
        (value / weight - 1.0).abs() <= 0.5
    })?;
    numbers.require(&["fin_limit_deg"], "must be from 1 to 90 degrees", |value| (1.0..=90.0).contains(&value))?;
    numbers.require(&["fin_lag"], "must be from 0 to 100 s", |value| (0.0..=100.0).contains(&value))?;
    numbers
        .require(&["zg", "yc", "xc"], "must be within the hull", |value| value.abs() <= numbers.get("length") / 2.0)?;
    check_damping(numbers)?;
    check_mass_matrix(numbers)
}

fn check_damping(numbers: &Numbers) -> Result<(), Fault> {
    numbers.require(&["Xuu"], "drag must be negative, to oppose the motion", |value| value < 0.0)?;
    numbers.require(&["CxS"], "drag must be positive, to oppose the motion", |value| value > 0.0)?;
    let wrong_sign = "damping of that sign would feed the motion";
    numbers.require(&["Yvv", "Zww", "Kpp", "Mqq", "Nrr", "Yuv", "Zuw"], wrong_sign, |value| value <= 0.0)?;
    numbers.require(&["Cy_alpha"], wrong_sign, |value| value >= 0.0)?;
    // These hold a part from the added mass as well, which may be positive.
    let arm = numbers.get("density") * numbers.get("frontal_area") / 2.0 * numbers.get("length").powi(2);
    for (name, coupling, factor) in [("Muq", "Zqdot", 1.0), ("Nur", "Yrdot", 1.0), ("mz_w", "l26", arm)] {
        numbers.require(&[name], wrong_sign, |value| value * factor <= numbers.get(coupling).abs())?;
    }
    numbers.require(
        &["Muuds", "mz_de"],
        "must be negative: a positive stern plane pitches the nose down",
        |value| value < 0.0,
    )?;
    numbers.require(&["Nuudr"], "must be negative: a positive rudder turns to port", |value| value < 0.0)
}

/// The body's matrix is positive definite and the water's semidefinite, so their sum is, however the second is scaled.
fn check_mass_matrix(numbers: &Numbers) -> Result<(), Fault> {
    let rule = |what: String| format!("{what}, or the mass matrix is not positive definite");
    let added = ["Xudot", "Yvdot", "Zwdot", "Kpdot", "Mqdot", "Nrdot"];
    numbers.require(&added, &rule("an added-mass derivative must not be positive".into()), |value| value <= 0.0)?;
    numbers
        .require(&["l11", "l22", "l66"], &rule("an added mass must not be negative".into()), |value| value >= 0.0)?;
    let least = numbers.get("mass") * ["zg", "yc", "xc"].map(|name| numbers.get(name).powi(2)).iter().sum::<f64>();
    let about_centre =
        rule(format!("must exceed the mass times the squared offset of the centre of gravity, {least:.4}"));
    numbers.require(&["Ixx", "Iyy", "Jzz"], &about_centre, |value| value > least)?;
    for (coupling, twin, first, second) in
        [("Zqdot", "Mwdot", "Zwdot", "Mqdot"), ("Yrdot", "Nvdot", "Yvdot", "Nrdot"), ("l26", "l26", "l22", "l66")]
    {
        if !numbers.has(first) || !numbers.has(second) {
            continue;
        }
        let most = (numbers.get(first) * numbers.get(second)).sqrt();
        numbers.require(
            &[coupling, twin],
            &rule(format!("its size must be at most sqrt({first} {second}), {most:.4}")),
            |value| value.abs() <= most,
        )?;
        let is_alike = |value: f64| !numbers.has(coupling) || (value - numbers.get(coupling)).abs() <= 0.05 * most;
        numbers.require(
            &[twin],
            &format!("must be about equal to {coupling}: a mass matrix is symmetric"),
            is_alike,
        )?;
    }
    Ok(())
}

pub fn check_speed(vehicle: &Vehicle) -> Result<(), Fault> {
    let speed = vehicle.cruise_speed();
    if (0.01..=50.0).contains(&speed) {
        return Ok(());
    }
    Err(Fault::new("thrust", format!("thrust and drag balance at {speed:.3} m/s, which is outside 0.01 to 50")))
}
