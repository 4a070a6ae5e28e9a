//! What a derivative's name means. A name is a force or moment, and then what it multiplies.

use crate::vehicle::description::{Factor, HEAVE, PITCH, SURGE, Term, added_mass_power_of_length};

const FORCES: &str = "XYZKMN";
const VELOCITIES: &str = "uvwpqr";

/// In Prestero's convention these hold a part that comes from the added mass, and in Fossen's they do not.
pub const LIFT_OR_MUNK: [&str; 6] = ["Muw", "Muq", "Zuq", "Nuv", "Nur", "Yur"];
/// A hull's added mass gives these. In either convention, one that a file states takes the place of that.
pub const CROSS_TERMS: [&str; 12] =
    ["Xwq", "Xqq", "Xvr", "Xrr", "Ywp", "Ypq", "Zvp", "Zrp", "Mvp", "Mrp", "Nwp", "Npq"];
pub const TORPEDO_ADDED_MASS: [&str; 10] =
    ["Xudot", "Yvdot", "Yrdot", "Zwdot", "Zqdot", "Kpdot", "Mwdot", "Mqdot", "Nvdot", "Nrdot"];
/// Seeded results rest on this order, in which `hydrodynamic_spread` draws their factors.
pub const TORPEDO_DRAG_AND_LIFT: [&str; 22] = [
    "Xuu", "Yvv", "Yrr", "Yuv", "Yur", "Yuudr", "Zww", "Zqq", "Zuw", "Zuq", "Zuuds", "Kpp", "Mww", "Mqq", "Muw", "Muq",
    "Muuds", "Nvv", "Nrr", "Nuv", "Nur", "Nuudr",
];

/// The derivatives of Prestero's torpedo, which were all that format 1 had.
pub fn torpedo_names() -> impl Iterator<Item = &'static str> {
    TORPEDO_ADDED_MASS.into_iter().chain(TORPEDO_DRAG_AND_LIFT).chain(CROSS_TERMS)
}

#[derive(Debug, Clone, PartialEq)]
pub enum Meaning {
    /// As `Zqdot`.
    AddedMass { axis: usize, acceleration: usize },
    /// As `Zq`, `Zqq` or `Zuq`.
    Hull(Term),
    /// As `Zuuds` or `Xuqds`: u, a velocity and the angle of each fin with this symbol.
    Fin { axis: usize, velocity: usize, symbol: String },
    /// As `Xuudsds`.
    FinSquared { axis: usize, symbol: String },
}

/// Whether a doubled letter means x|x|, and not a square. It does where the force turns round with the velocity, on a
/// hull that is the same to port and starboard.
fn is_drag(axis: usize, velocity: usize) -> bool {
    let plane = |axis| match axis {
        SURGE => "along",
        HEAVE | PITCH => "vertical",
        _ => "lateral",
    };
    plane(axis) == plane(velocity)
}

/// Splits off the velocities with which a name goes on, each perhaps between bars.
fn leading_velocities(mut rest: &str) -> (Vec<Factor>, &str) {
    let mut factors = Vec::new();
    while factors.len() < 2 {
        let index = |letter: &u8| VELOCITIES.bytes().position(|known| known == *letter);
        let found = match rest.as_bytes() {
            [b'|', letter, b'|', ..] => index(letter).map(|axis| (Factor::Magnitude(axis), 3)),
            [letter, ..] => index(letter).map(|axis| (Factor::Velocity(axis), 1)),
            [] => None,
        };
        let Some((factor, length)) = found else { break };
        factors.push(factor);
        rest = &rest[length..];
    }
    (factors, rest)
}

impl Meaning {
    /// Letter case and underscores do not matter. The prime system leaves out the factors of u, which this puts back.
    pub fn of(name: &str, is_nondimensional: bool) -> Option<Self> {
        use Factor::{Magnitude, Velocity};
        let name = name.trim().to_ascii_lowercase().replace('_', "");
        let axis = FORCES.find(name.chars().next()?.to_ascii_uppercase())?;
        let (mut factors, rest) = leading_velocities(&name[1..]);
        if let ([Velocity(acceleration)], "dot") = (&factors[..], rest) {
            return Some(Self::AddedMass { axis, acceleration: *acceleration });
        }
        if is_nondimensional && !(factors.is_empty() && rest.is_empty()) {
            factors.resize(2, Velocity(SURGE));
        }
        factors.sort();
        if rest.is_empty() {
            return match factors[..] {
                [Velocity(velocity)] => Some(Term::linear(axis, velocity)),
                [Velocity(first), Velocity(second)] if first == second && is_drag(axis, first) => {
                    Some(Term::quadratic(axis, first))
                }
                [first @ Velocity(_), second @ (Velocity(_) | Magnitude(_))] => Some(Term::new(axis, first, second)),
                _ => None,
            }
            .map(Self::Hull);
        }
        let is_symbol = rest.starts_with('d') && rest != "dot" && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let ([Velocity(SURGE), Velocity(velocity)], true) = (&factors[..], is_symbol) else { return None };
        Some(match rest.split_at(rest.len() / 2) {
            (first, second) if first == second && *velocity == SURGE => Self::FinSquared { axis, symbol: first.into() },
            _ => Self::Fin { axis, velocity: *velocity, symbol: rest.into() },
        })
    }

    /// The one spelling that a resolved config uses.
    pub fn name(&self) -> String {
        let letter = |velocity: usize| &VELOCITIES[velocity..=velocity];
        let rest = match self {
            Self::AddedMass { acceleration, .. } => format!("{}dot", letter(*acceleration)),
            Self::Fin { velocity, symbol, .. } => format!("u{}{symbol}", letter(*velocity)),
            Self::FinSquared { symbol, .. } => format!("uu{symbol}{symbol}"),
            Self::Hull(term) => {
                let spell = |factor| match factor {
                    Factor::Velocity(velocity) => letter(velocity).into(),
                    Factor::Magnitude(velocity)
                        if *term == Term::quadratic(term.axis, velocity) && is_drag(term.axis, velocity) =>
                    {
                        letter(velocity).into()
                    }
                    Factor::Magnitude(velocity) => format!("|{}|", letter(velocity)),
                    Factor::One | Factor::Actuator(_) => String::new(),
                };
                term.factors.map(spell).concat()
            }
        };
        let name = format!("{}{rest}", &FORCES[self.axis()..=self.axis()]);
        // Prestero writes these two the other way round.
        if name == "Zpr" || name == "Mpr" { name.replace("pr", "rp") } else { name }
    }

    fn axis(&self) -> usize {
        match *self {
            Self::AddedMass { axis, .. } | Self::Fin { axis, .. } | Self::FinSquared { axis, .. } => axis,
            Self::Hull(term) => term.axis,
        }
    }

    /// The prime system divides a derivative by rho / 2 times the length to this power.
    pub fn power_of_length(&self) -> i32 {
        let power = match *self {
            Self::AddedMass { axis, acceleration } => added_mass_power_of_length(axis, acceleration),
            Self::Hull(term) => term.power_of_length(),
            Self::Fin { axis, velocity, .. } => Term::with_surge(axis, velocity).power_of_length(),
            Self::FinSquared { axis, .. } => Term::quadratic(axis, SURGE).power_of_length(),
        };
        power as i32
    }
}
