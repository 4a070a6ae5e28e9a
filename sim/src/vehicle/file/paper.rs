//! The depth paper's coefficients, which describe the vertical plane with y up.
#![allow(non_snake_case)]

use super::table::VehicleTable;

pub const NEEDED: [&str; 12] =
    ["Jzz", "yc", "l11", "l22", "l66", "CxS", "Cy_alpha", "Cy_de", "Cy_w", "mz_alpha", "mz_de", "mz_w"];
pub const OPTIONAL: [&str; 6] = ["xc", "l26", "Zww", "Zqq", "Mww", "Mqq"];
/// The keys of the body whose place `yc`, `Jzz` and `xc` take.
pub const REPLACED: [&str; 3] = ["zg", "Iyy", "xg"];

/// The same vehicle in derivatives. Its body must have a density, a frontal area and a length.
pub fn in_derivatives(mut vehicle: VehicleTable) -> VehicleTable {
    let coefficients = std::mem::take(&mut vehicle.coefficients);
    let converted = |(name, coefficient, factor): (&str, &str, f64)| {
        (name.to_owned(), coefficients.get(coefficient).copied().unwrap_or(0.0) * factor)
    };
    let k = vehicle.body["density"] * vehicle.body["frontal_area"] / 2.0;
    let L = vehicle.body["length"];
    vehicle.body.extend([("zg", "yc", -1.0), ("Iyy", "Jzz", 1.0), ("xg", "xc", 1.0)].map(converted));
    let derivatives = [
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
        ("Zww", "Zww", 1.0),
        ("Zqq", "Zqq", 1.0),
        ("Mww", "Mww", 1.0),
        ("Mqq", "Mqq", 1.0),
    ];
    vehicle.derivatives.extend(derivatives.map(converted));
    vehicle
}
