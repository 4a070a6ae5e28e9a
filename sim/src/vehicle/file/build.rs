//! From a vehicle's table to the vehicle, if the table has all that a task needs.

use std::f64::consts::FRAC_PI_4;

use nalgebra::{Matrix3, Vector3};

use super::actuators::{self, Fitted, LiftSurface};
use super::names::{CROSS_TERMS, Meaning, TORPEDO_DRAG_AND_LIFT};
use super::refusal::Refusal;
use super::table::{VehicleTable, added_mass, meaning};
use super::{paper, physical};
use crate::GRAVITY;
use crate::vehicle::description::{ADDED_MASS_DRAW, Body, Derivative, Factor, RUDDER, SURGE, Term, Vehicle};
use crate::vehicle::kirchhoff::coriolis_terms;

/// What a task needs a vehicle to describe.
#[derive(Clone, Copy, PartialEq)]
pub enum Motions {
    Vertical,
    All,
}

/// In these lists, either side of a bar will do.
const SIZES: [&str; 4] = ["mass", "buoyancy", "length", "diameter|height"];
const SHORTHAND: [&str; 3] = ["thrust", "fin_limit_deg", "fin_lag"];
const INERTIA_TO_DIVE: [&str; 5] = ["zg|zb", "Iyy", "Xudot", "Zwdot", "Mqdot"];
const INERTIA_TO_TURN: [&str; 5] = ["Ixx", "Izz", "Yvdot", "Kpdot", "Nrdot"];
const LIFT_TO_DIVE: [&str; 7] = ["Xuu|Xu", "Zuw|Zw", "Zuq|Zq", "Zuuds", "Muw|Mw", "Muq|Mq", "Muuds"];
const LIFT_TO_TURN: [&str; 6] = ["Yuv|Yv", "Yur|Yr", "Yuudr", "Nuv|Nv", "Nur|Nr", "Nuudr"];

pub fn build(table: &VehicleTable, motions: Motions) -> Result<Vehicle, Refusal> {
    check_complete(table, motions)?;
    physical::check_entries(table)?;
    let converted = (!table.coefficients.is_empty()).then(|| paper::in_derivatives(table.clone()));
    let table = converted.as_ref().unwrap_or(table);

    let fitted = actuators::read(table)?;
    let vehicle = Vehicle {
        body: body(table),
        added_mass: added_mass(&table.derivatives),
        derivatives: derivatives(table, &fitted, motions)?,
        actuators: fitted.into_iter().map(|fitted| fitted.actuator).collect(),
        delay: table.delay,
        power_scale: 1.0,
    };
    if motions == Motions::All {
        physical::check_mass_matrices(&vehicle)?;
    }
    physical::check_cruise_speed(&vehicle)?;
    Ok(vehicle)
}

fn check_complete(table: &VehicleTable, motions: Motions) -> Result<(), Refusal> {
    let mut needed = SIZES.to_vec();
    let has_shorthand = !table.actuators.is_empty();
    if has_shorthand {
        needed.extend(SHORTHAND);
    }
    if table.coefficients.is_empty() {
        // A torpedo that is given by its derivatives alone has no other source of lift.
        let needs_lift = has_shorthand && table.fins.values().all(|fin| fin.area.is_none());
        let planes = [(&INERTIA_TO_DIVE, &LIFT_TO_DIVE[..]), (&INERTIA_TO_TURN, &LIFT_TO_TURN[..])];
        for (inertia, lift) in planes.into_iter().take(if motions == Motions::All { 2 } else { 1 }) {
            needed.extend(inertia);
            needed.extend(lift.iter().filter(|_| needs_lift));
        }
    } else {
        check_paper_form(table, motions)?;
        // The coefficients are fractions of the force on this area in this water.
        needed.extend(["frontal_area", "density"].into_iter().chain(paper::NEEDED));
    }
    let sections = [&table.body, &table.actuators, &table.derivatives, &table.coefficients];
    let is_given = |choices: &str| choices.split('|').any(|key| sections.iter().any(|keys| keys.contains_key(key)));
    let missing: Vec<_> = needed.into_iter().filter(|choices| !is_given(choices)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Refusal::new("", format!("lacks {}, which this task needs", missing.join(", ").replace('|', " or "))))
}

fn check_paper_form(table: &VehicleTable, motions: Motions) -> Result<(), Refusal> {
    let refuse = |problem| Err(Refusal::new("coefficients", problem));
    if !table.derivatives.is_empty() {
        return refuse("needs either [derivatives] or [coefficients], and a base has derivatives");
    }
    if motions == Motions::All {
        return refuse("[coefficients] describe only the vertical plane, and this task needs [derivatives]");
    }
    match paper::REPLACED.into_iter().find(|key| table.body.contains_key(*key)) {
        Some(key) => {
            let problem = format!("with [coefficients], yc, Jzz and xc take the place of zg, Iyy and xg: remove {key}");
            Err(Refusal::new(key, problem))
        }
        None => Ok(()),
    }
}

fn body(table: &VehicleTable) -> Body {
    let given = |key: &str| table.body.get(key).copied();
    let or_zero = |key: &str| given(key).unwrap_or(0.0);
    let mass = or_zero("mass");
    let height = given("diameter").unwrap_or(or_zero("height"));
    // The products of inertia stand in the tensor with a minus.
    let [xy, xz, yz] = ["Ixy", "Ixz", "Iyz"].map(|key| -or_zero(key));
    Body {
        mass,
        weight: given("weight").unwrap_or(mass * GRAVITY),
        buoyancy: or_zero("buoyancy"),
        length: or_zero("length"),
        height,
        frontal_area: given("frontal_area").unwrap_or(FRAC_PI_4 * height.powi(2)),
        density: table.density(),
        centre_of_gravity: ["xg", "yg", "zg"].map(or_zero).into(),
        centre_of_buoyancy: ["xb", "yb", "zb"].map(or_zero).into(),
        inertia: Matrix3::new(or_zero("Ixx"), xy, xz, xy, or_zero("Iyy"), yz, xz, yz, or_zero("Izz")),
    }
}

fn derivatives(table: &VehicleTable, fitted: &[Fitted], motions: Motions) -> Result<Vec<Derivative>, Refusal> {
    let mut derivatives = Vec::new();
    let of_added_mass = coriolis_terms(&added_mass(&table.derivatives));
    let mut implied: Vec<_> = of_added_mass.iter().collect();
    let mut further_draws = 1 + TORPEDO_DRAG_AND_LIFT.len()..;
    let mut next_draw = || further_draws.next().expect("the range has no end");
    for (name, &value) in &table.derivatives {
        let terms = match meaning(name) {
            Meaning::AddedMass { .. } => continue,
            Meaning::Hull(term) => vec![term],
            Meaning::Fin { axis, velocity, symbol } => {
                fin_terms(name, fitted, &symbol, |fin| Term::new(axis, Factor::Velocity(velocity), fin))?
            }
            Meaning::FinSquared { axis, symbol } => fin_terms(name, fitted, &symbol, |fin| Term::new(axis, fin, fin))?,
        };
        // The usual derivatives keep their draws whichever others a vehicle has, and any further ones follow them.
        let draw = match TORPEDO_DRAG_AND_LIFT.iter().position(|known| known == name) {
            Some(index) => ADDED_MASS_DRAW + 1 + index,
            None if CROSS_TERMS.contains(&name.as_str()) => ADDED_MASS_DRAW,
            None => next_draw(),
        };
        for term in terms {
            let is_total = table.includes_added_mass(name, term);
            if let Some(velocity) = term.velocity_with_surge() {
                // Only the lift goes with |u|, so the added mass's part of a total is taken out of it again.
                let lift = Term::lift(term.axis, velocity);
                derivatives.push(Derivative { term: lift, value, draw });
                let part = Derivative { term: lift, value: -of_added_mass.coefficient(term), draw: ADDED_MASS_DRAW };
                derivatives.extend(is_total.then_some(part));
            } else {
                implied.retain(|(other, _)| !(is_total && *other == term));
                derivatives.push(Derivative { term, value, draw });
            }
        }
    }
    for (index, Fitted { actuator, surface, .. }) in fitted.iter().enumerate() {
        if let Some(surface) = surface {
            let draw = next_draw();
            let derivative = |(term, value)| Derivative { term, value, draw };
            derivatives.extend(lift_terms(surface, index, table.density()).into_iter().map(derivative));
        }
        // A rudder is idle in a file that describes only the vertical plane.
        let has_force = derivatives.iter().any(|derivative| derivative.term.factors.contains(&Factor::Actuator(index)));
        if actuator.is_fin() && !has_force && (motions == Motions::All || &*actuator.name != RUDDER) {
            let heading = format!("fins.{}", actuator.name);
            let cure = "give it a symbol and derivatives with that, or a position, normal, area and lift_slope";
            return Err(Refusal::new(&heading, format!("[{heading}]: has no force: {cure}")));
        }
    }
    derivatives.extend(implied.into_iter().map(|(term, value)| Derivative { term, value, draw: ADDED_MASS_DRAW }));
    // Each drawn vehicle then finds its terms already in order.
    derivatives.sort_by_key(|derivative| derivative.term);
    Ok(derivatives)
}

/// A term for each fin that has this symbol.
fn fin_terms(name: &str, fitted: &[Fitted], symbol: &str, term: impl Fn(Factor) -> Term) -> Result<Vec<Term>, Refusal> {
    let fins = (0..fitted.len()).filter(|&index| fitted[index].symbol.as_deref() == Some(symbol));
    let terms: Vec<_> = fins.map(Factor::Actuator).map(term).collect();
    if terms.is_empty() {
        let symbols: Vec<_> = fitted.iter().filter_map(|fitted| fitted.symbol.as_deref()).collect();
        let problem =
            format!("{name} belongs to a fin with the symbol {symbol}, and the fins have [{}]", symbols.join(", "));
        return Err(Refusal::new(name, problem));
    }
    Ok(terms)
}

/// A surface lifts in proportion to u^2 times its angle of attack: its own angle, less its speed along its normal over u.
fn lift_terms(surface: &LiftSurface, fin: usize, density: f64) -> Vec<(Term, f64)> {
    let arm: Vector3<f64> = surface.position.cross(&surface.normal);
    // These turn a force along the normal into the six of the hull, and the hull's velocities into that speed.
    let leverage = [surface.normal.x, surface.normal.y, surface.normal.z, arm.x, arm.y, arm.z];
    let lift = density / 2.0 * surface.lift_area;
    let of_axis = |axis: usize| {
        let from_motion = (SURGE..6).map(move |velocity| (Term::lift(axis, velocity), -leverage[velocity]));
        from_motion.chain([(Term::fin(axis, fin), 1.0)]).map(move |(term, share)| (term, lift * leverage[axis] * share))
    };
    (0..6).flat_map(of_axis).filter(|&(_, value)| value != 0.0).collect()
}
