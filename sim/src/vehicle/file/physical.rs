//! Whether a vehicle's numbers could be those of a real body.

use nalgebra::Matrix6;

use super::actuators::{FIN_LIMITS_DEG, LAGS};
use super::names::Meaning;
use super::refusal::Refusal;
use super::table::{Numbers, VehicleTable, meaning, twin};
use crate::GRAVITY;
use crate::vehicle::description::{Factor, Term, Vehicle};
use crate::vehicle::kirchhoff::rigid_body_mass;

const LARGEST: f64 = 1e12;
const SMALLEST: f64 = 1e-9;
const MAX_DELAY: f64 = 2.0;

/// Every number of a vehicle's table outside its actuators' own, by its name alone.
struct Entries(Numbers);

impl Entries {
    /// It is 0 if it is not given.
    fn get(&self, name: &str) -> f64 {
        self.0.get(name).copied().unwrap_or(0.0)
    }

    /// Refuses the first of `names` that is given and does not meet the `rule`.
    fn require(&self, names: &[&str], rule: &str, holds: impl Fn(f64) -> bool) -> Result<(), Refusal> {
        match names.iter().find(|name| self.0.get(**name).is_some_and(|&value| !holds(value))) {
            Some(name) => Err(Refusal::new(name, format!("{name} is {}, but {rule}", self.get(name)))),
            None => Ok(()),
        }
    }
}

pub fn check_entries(table: &VehicleTable) -> Result<(), Refusal> {
    let sections = [&table.body, &table.actuators, &table.derivatives, &table.coefficients];
    let mut entries = Entries(sections.into_iter().flat_map(Numbers::clone).collect());
    entries.0.insert("delay".into(), table.delay);
    check_sizes(&entries)?;
    check_damping(&entries, table.density())?;
    check_coupled_damping(&entries, &table.derivatives)?;
    check_inertia(&entries)?;
    check_added_mass(&entries, &table.derivatives)
}

fn check_sizes(entries: &Entries) -> Result<(), Refusal> {
    let all: Vec<_> = entries.0.keys().map(String::as_str).collect();
    entries.require(&all, "no number may be beyond 1e12", |value| value.abs() <= LARGEST)?;
    let sizes = ["mass", "length", "diameter", "height", "frontal_area", "density", "Ixx", "Iyy", "Izz", "Jzz"];
    entries.require(&sizes, "must be positive", |value| value >= SMALLEST)?;
    entries
        .require(&["height"], "a body has a diameter or a height, and not both", |_| entries.get("diameter") == 0.0)?;
    entries.require(&["thrust"], "must not be negative", |value| value >= 0.0)?;

    let weight = entries.get("mass") * GRAVITY;
    let is_within = |share: f64| move |value: f64| (value / weight - 1.0).abs() <= share;
    entries.require(&["weight"], &format!("must be within 5% of the mass times g, {weight:.1} N"), is_within(0.05))?;
    entries.require(&["buoyancy"], &format!("must be 0.5 to 1.5 times the weight, {weight:.1} N"), is_within(0.5))?;

    entries.require(&["fin_limit_deg"], "must be from 1 to 90 degrees", |value| FIN_LIMITS_DEG.contains(&value))?;
    entries.require(&["fin_lag"], "must be from 0 to 100 s", |value| LAGS.contains(&value))?;
    entries.require(&["delay"], "must be from 0 to 2 s", |value| (0.0..=MAX_DELAY).contains(&value))?;
    let centres = ["xg", "yg", "zg", "xb", "yb", "zb", "xc", "yc"];
    entries.require(&centres, "must be within the hull", |value| value.abs() <= entries.get("length") / 2.0)
}

fn check_damping(entries: &Entries, density: f64) -> Result<(), Refusal> {
    entries.require(&["Xuu", "Xu"], "drag must be negative, to oppose the motion", |value| value <= 0.0)?;
    entries.require(&["CxS"], "drag must be positive, to oppose the motion", |value| value > 0.0)?;
    let wrong_sign = "damping of that sign would feed the motion. Negate all of a source's that are listed as sizes";
    let damping = ["Yvv", "Zww", "Kpp", "Mqq", "Nrr", "Yuv", "Zuw", "Kup", "Yv", "Zw", "Kp", "Mq", "Nr"];
    entries.require(&damping, wrong_sign, |value| value <= 0.0)?;
    entries.require(&["Cy_alpha"], wrong_sign, |value| value >= 0.0)?;

    // These may hold a part from the added mass as well, which can be positive.
    let arm = density * entries.get("frontal_area") / 2.0 * entries.get("length").powi(2);
    for (name, couplings, factor) in
        [("Muq", ["Zqdot", "Mwdot"], 1.0), ("Nur", ["Yrdot", "Nvdot"], 1.0), ("mz_w", ["l26", "l26"], arm)]
    {
        let [first, second] = couplings.map(|coupling| entries.get(coupling).abs());
        entries.require(&[name], wrong_sign, |value| value * factor <= first.max(second))?;
    }
    let nose_down = "must be negative: a positive stern plane pitches the nose down";
    entries.require(&["Muuds", "mz_de"], nose_down, |value| value <= 0.0)?;
    entries.require(&["Nuudr"], "must be negative: a positive rudder turns to port", |value| value <= 0.0)
}

fn check_coupled_damping(entries: &Entries, derivatives: &Numbers) -> Result<(), Refusal> {
    let linear = |axis, velocity| entries.get(&Meaning::Hull(Term::linear(axis, velocity)).name());
    for name in derivatives.keys() {
        let Meaning::Hull(Term { axis, factors }) = meaning(name) else { continue };
        match factors {
            [Factor::Velocity(velocity), Factor::Magnitude(_)] if velocity == axis => {
                entries.require(&[name], "damping of that sign would feed the motion", |value| value <= 0.0)?;
            }
            [Factor::One, Factor::Velocity(velocity)] if velocity != axis => {
                let own_damping = linear(axis, axis) * linear(velocity, velocity);
                let twin = Meaning::Hull(Term::linear(velocity, axis)).name();
                let rule =
                    format!("with {twin} it outweighs both axes' own damping, and a vehicle at rest would run away");
                entries
                    .require(&[name], &rule, |value| own_damping == 0.0 || value * entries.get(&twin) <= own_damping)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn not_positive_definite(rule: &str) -> String {
    format!("{rule}, or the mass matrix is not positive definite")
}

fn check_inertia(entries: &Entries) -> Result<(), Refusal> {
    for (name, offsets) in [("Ixx", ["yg", "zg"]), ("Iyy", ["xg", "zg"]), ("Izz", ["xg", "yg"]), ("Jzz", ["xc", "yc"])]
    {
        let least = entries.get("mass") * offsets.map(|offset| entries.get(offset).powi(2)).iter().sum::<f64>();
        let rule = format!("must exceed the mass times the squared offset of the centre of gravity, {least:.4}");
        entries.require(&[name], &not_positive_definite(&rule), |value| value > least)?;
    }
    Ok(())
}

fn check_added_mass(entries: &Entries, derivatives: &Numbers) -> Result<(), Refusal> {
    let diagonal = ["Xudot", "Yvdot", "Zwdot", "Kpdot", "Mqdot", "Nrdot"];
    let rule = not_positive_definite("an added-mass derivative must not be positive");
    entries.require(&diagonal, &rule, |value| value <= 0.0)?;
    let rule = not_positive_definite("an added mass must not be negative");
    entries.require(&["l11", "l22", "l66"], &rule, |value| value >= 0.0)?;

    let coupling = |name: &String| match meaning(name) {
        Meaning::AddedMass { axis, acceleration } if axis != acceleration => {
            let [first, second] = [axis.min(acceleration), axis.max(acceleration)];
            Some(([twin(second, first), twin(first, second)], [diagonal[first], diagonal[second]]))
        }
        _ => None,
    };
    let in_paper = (["l26".into(), "l26".into()], ["l22", "l66"]);
    for ([upper, lower], [first, second]) in derivatives.keys().filter_map(coupling).chain([in_paper]) {
        if !entries.0.contains_key(first) || !entries.0.contains_key(second) {
            continue;
        }
        let most = (entries.get(first) * entries.get(second)).sqrt();
        let rule = not_positive_definite(&format!("its size must be at most sqrt({first} {second}), {most:.4}"));
        entries.require(&[&upper, &lower], &rule, |value| value.abs() <= most)?;
        let is_alike = |value: f64| entries.0.get(&upper).is_none_or(|other| (value - other).abs() <= 0.05 * most);
        entries.require(&[&lower], &format!("must be about equal to {upper}: a mass matrix is symmetric"), is_alike)?;
    }
    Ok(())
}

/// The body's matrix is positive definite and the water's semidefinite, so their sum is, however the second is scaled.
pub fn check_mass_matrices(vehicle: &Vehicle) -> Result<(), Refusal> {
    let rigid_body = rigid_body_mass(&vehicle.body);
    if rigid_body.cholesky().is_none() {
        let rule = "the products of inertia must be smaller, against Ixx, Iyy and Izz";
        return Err(Refusal::new("", not_positive_definite(rule)));
    }
    let rounding = Matrix6::from_diagonal(&(rigid_body + vehicle.added_mass).diagonal()) * SMALLEST;
    if (vehicle.added_mass + rounding).cholesky().is_none() {
        let rule = "the added mass's couplings must be smaller together, against its diagonal";
        return Err(Refusal::new("", not_positive_definite(rule)));
    }
    Ok(())
}

/// Catches a slip of units in the thrust or the drag. A vehicle that lacks either has no cruise speed.
pub fn check_cruise_speed(vehicle: &Vehicle) -> Result<(), Refusal> {
    let speed = vehicle.cruise_speed();
    if speed == 0.0 || (0.01..=50.0).contains(&speed) {
        return Ok(());
    }
    Err(Refusal::new("thrust", format!("thrust and drag balance at {speed:.3} m/s, which is outside 0.01 to 50")))
}
