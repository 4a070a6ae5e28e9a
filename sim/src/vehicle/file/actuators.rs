//! A vehicle's fins, propellers and thrusters, from its table.

use std::ops::RangeInclusive;
use std::sync::Arc;

use nalgebra::Vector3;

use super::refusal::Refusal;
use super::table::{CurveEntry, FinEntry, PropellerEntry, ThrusterEntry, VehicleTable, overlaid};
use crate::vehicle::description::{Actuator, ActuatorKind, MAX_ACTUATORS, RUDDER, STERN_PLANE};
use crate::vehicle::thrust_curve::{T200_16V, ThrustCurve};

const SHORTHAND_PROPELLER: &str = "thrust";
const USUAL_SYMBOLS: [(&str, &str); 3] = [(STERN_PLANE, "ds"), (RUDDER, "dr"), ("bow_plane", "db")];
pub const LAGS: RangeInclusive<f64> = 0.0..=100.0;
pub const FIN_LIMITS_DEG: RangeInclusive<f64> = 1.0..=90.0;

/// An actuator, with what its file says of a fin's forces.
pub struct Fitted {
    pub actuator: Actuator,
    pub symbol: Option<String>,
    pub surface: Option<LiftSurface>,
}

pub struct LiftSurface {
    pub position: Vector3<f64>,
    /// The way that a positive angle pushes the hull.
    pub normal: Vector3<f64>,
    /// Its area times its lift coefficient for each radian.
    pub lift_area: f64,
}

/// In the order of the actions: the stern plane, the rudder, propellers, other fins and thrusters, each by its name.
pub fn read(vehicle: &VehicleTable) -> Result<Vec<Fitted>, Refusal> {
    let mut fins = vehicle.fins.clone();
    let mut propellers = vehicle.propellers.clone();
    if !vehicle.actuators.is_empty() {
        let given = |key| vehicle.actuators.get(key).copied();
        let fin = FinEntry { limit_deg: given("fin_limit_deg"), lag: given("fin_lag"), ..FinEntry::default() };
        for name in [STERN_PLANE, RUDDER] {
            fins.entry(name.into()).and_modify(|changes| *changes = overlaid(&fin, changes)).or_insert(fin.clone());
        }
        let propeller =
            PropellerEntry { thrust: given("thrust"), torque: given("propeller_torque"), lag: fin.lag, position: None };
        let entry = propellers.entry(SHORTHAND_PROPELLER.into());
        entry.and_modify(|changes| *changes = overlaid(&propeller, changes)).or_insert(propeller.clone());
    }

    let length = vehicle.body["length"];
    let reader = |kind, name| EntryReader { kind, name, length };
    let fins = fins.iter().map(|(name, entry)| reader("fins", name).fin(entry));
    let propellers = propellers.iter().map(|(name, entry)| reader("propellers", name).propeller(entry));
    let thrusters = vehicle.thrusters.iter().map(|(name, entry)| reader("thrusters", name).thruster(entry));
    let mut fitted = fins.chain(propellers).chain(thrusters).collect::<Result<Vec<_>, _>>()?;
    fitted.sort_by_cached_key(|fitted| rank(&fitted.actuator));

    if !(1..=MAX_ACTUATORS).contains(&fitted.len()) {
        let sections = "[actuators], [fins.NAME], [propellers.NAME] or [thrusters.NAME]";
        let problem = format!("has {} actuators, and needs 1 to {MAX_ACTUATORS}, in {sections}", fitted.len());
        return Err(Refusal::new("", problem));
    }
    for (index, Fitted { actuator, .. }) in fitted.iter().enumerate() {
        if fitted[..index].iter().any(|earlier| earlier.actuator.name == actuator.name) {
            return Err(Refusal::new("", format!("has two actuators named {}", actuator.name)));
        }
    }
    if vehicle.thrusters.values().any(|entry| entry.mix.is_some())
        && let Some((name, _)) = vehicle.thrusters.iter().find(|(_, entry)| entry.mix.is_none())
    {
        return Err(reader("thrusters", name).refusal("lacks mix: give it for every thruster, or for none"));
    }
    Ok(fitted)
}

/// Sorts `thruster_2` before `thruster_10`.
fn rank(actuator: &Actuator) -> (u8, String, usize, Arc<str>) {
    let group = match (&actuator.kind, &*actuator.name) {
        (ActuatorKind::Fin { .. }, STERN_PLANE) => 0,
        (ActuatorKind::Fin { .. }, RUDDER) => 1,
        (ActuatorKind::Propeller { .. }, _) => 2,
        (ActuatorKind::Fin { .. }, _) => 3,
        (ActuatorKind::Thruster { .. }, _) => 4,
    };
    let stem = actuator.name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (group, stem.into(), actuator.name.len(), actuator.name.clone())
}

/// Checks one actuator's entries, and names it in each refusal.
struct EntryReader<'a> {
    kind: &'a str,
    name: &'a str,
    /// The vehicle's.
    length: f64,
}

impl EntryReader<'_> {
    fn refusal(&self, problem: impl std::fmt::Display) -> Refusal {
        let heading = format!("{}.{}", self.kind, self.name);
        Refusal::new(&heading, format!("[{heading}]: {problem}"))
    }

    fn needed<T>(&self, key: &str, value: Option<T>) -> Result<T, Refusal> {
        value.ok_or_else(|| self.refusal(format!("lacks {key}")))
    }

    fn number(&self, key: &str, value: Option<f64>, range: RangeInclusive<f64>) -> Result<f64, Refusal> {
        match self.needed(key, value)? {
            value if range.contains(&value) => Ok(value),
            value => {
                Err(self.refusal(format!("{key} is {value}, but must be from {} to {}", range.start(), range.end())))
            }
        }
    }

    fn position(&self, position: Option<[f64; 3]>) -> Result<Vector3<f64>, Refusal> {
        let position = self.needed("position", position)?;
        if position.iter().any(|coordinate| coordinate.abs() > 2.0 * self.length) {
            return Err(self.refusal(format!("position {position:?} is over two lengths from the origin: use metres")));
        }
        Ok(position.into())
    }

    /// Only its direction counts.
    fn unit_vector(&self, key: &str, vector: Option<[f64; 3]>) -> Result<Vector3<f64>, Refusal> {
        let vector = Vector3::from(self.needed(key, vector)?);
        let is_usable = (1e-6..=1e6).contains(&vector.norm());
        is_usable.then(|| vector.normalize()).ok_or_else(|| self.refusal(format!("{key} must be a vector of about 1")))
    }

    fn fitted(&self, lag: Option<f64>, kind: ActuatorKind) -> Result<Fitted, Refusal> {
        let actuator =
            Actuator { name: self.name.into(), lag: self.number("lag", lag, LAGS)?, rate_limit: f64::MAX, kind };
        Ok(Fitted { actuator, symbol: None, surface: None })
    }

    fn fin(&self, entry: &FinEntry) -> Result<Fitted, Refusal> {
        let limit = self.number("limit_deg", entry.limit_deg, FIN_LIMITS_DEG)?.to_radians();
        let mut fitted = self.fitted(entry.lag, ActuatorKind::Fin { limit })?;
        let usual_symbol = USUAL_SYMBOLS.iter().find(|(name, _)| *name == self.name).map(|(_, symbol)| *symbol);
        fitted.symbol = entry.symbol.as_deref().or(usual_symbol).map(str::to_ascii_lowercase);
        if entry.position.is_some() || entry.normal.is_some() || entry.area.is_some() || entry.lift_slope.is_some() {
            let area = self.number("area", entry.area, 0.0..=self.length * self.length)?;
            fitted.surface = Some(LiftSurface {
                position: self.position(entry.position)?,
                normal: self.unit_vector("normal", entry.normal)?,
                lift_area: area * self.number("lift_slope", entry.lift_slope, 0.5..=20.0)?,
            });
        }
        Ok(fitted)
    }

    fn propeller(&self, entry: &PropellerEntry) -> Result<Fitted, Refusal> {
        let kind = ActuatorKind::Propeller {
            position: self.position(entry.position.or(Some([0.0; 3])))?,
            thrust: self.number("thrust", entry.thrust, 0.0..=1e12)?,
            torque: self.number("torque", entry.torque.or(Some(0.0)), -1e12..=1e12)?,
        };
        self.fitted(entry.lag, kind)
    }

    fn thruster(&self, entry: &ThrusterEntry) -> Result<Fitted, Refusal> {
        let curve = match self.needed("curve", entry.curve.as_ref())? {
            CurveEntry::BuiltIn(name) if name.eq_ignore_ascii_case("t200-16v") => Ok(T200_16V.clone()),
            CurveEntry::BuiltIn(_) => Err("must be \"t200-16v\", or rows of [command, newtons, watts]".into()),
            CurveEntry::Rows(rows) => ThrustCurve::new(rows.clone()).map(Arc::new),
        };
        for share in entry.mix.into_iter().flatten() {
            self.number("a share in mix", Some(share), -100.0..=100.0)?;
        }
        let kind = ActuatorKind::Thruster {
            position: self.position(entry.position)?,
            direction: self.unit_vector("direction", entry.direction)?,
            curve: curve.map_err(|rule| self.refusal(format!("curve {rule}")))?,
            scale: self.number("scale", entry.scale.or(Some(1.0)), 0.0..=1000.0)?,
            mix: entry.mix,
        };
        self.fitted(entry.lag, kind)
    }
}
