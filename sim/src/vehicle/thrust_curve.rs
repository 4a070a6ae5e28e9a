//! A thruster's steady thrust and power against its command, joined by straight lines.

use std::sync::{Arc, LazyLock};

const MAX_POINTS: usize = 1024;

/// Blue Robotics' figures for their T200 at 16 V.
pub static T200_16V: LazyLock<Arc<ThrustCurve>> = LazyLock::new(|| {
    let rows = include_str!("../../vehicles/t200-16v.csv").lines().skip(1);
    let point = |row: &str| serde_json::from_str(&format!("[{row}]")).expect("each row is three numbers");
    Arc::new(ThrustCurve::new(rows.map(point).collect()).expect("the built-in curve is valid"))
});

/// Rows of command, newtons and watts.
#[derive(Debug, PartialEq)]
pub struct ThrustCurve(Vec<[f64; 3]>);

pub struct OperatingPoint {
    pub thrust: f64,
    pub power: f64,
}

impl ThrustCurve {
    /// Fails with the rule that the rows break.
    pub fn new(rows: Vec<[f64; 3]>) -> Result<Self, String> {
        if !(2..=MAX_POINTS).contains(&rows.len()) {
            return Err(format!("must have 2 to {MAX_POINTS} rows of [command, newtons, watts]"));
        }
        if rows[0][0] != -1.0 || rows[rows.len() - 1][0] != 1.0 || !rows.is_sorted_by(|a, b| a[0] + 1e-9 < b[0]) {
            return Err("must have commands that rise from -1 to 1".into());
        }
        if !rows.is_sorted_by(|a, b| a[1] <= b[1]) || rows[0][1] == rows[rows.len() - 1][1] {
            return Err("must have a thrust that rises with the command: reverse the direction instead".into());
        }
        if !rows.iter().all(|&[_, thrust, power]| thrust.abs() <= 1e9 && (0.0..=1e12).contains(&power)) {
            return Err("must have thrusts within 1e9 N, and powers from 0 to 1e12 W".into());
        }
        let curve = Self(rows);
        match curve.at(0.0).thrust {
            idle if idle.abs() > 1e-9 => Err(format!("must give no thrust at the command 0, and gives {idle:.3} N")),
            _ => Ok(curve),
        }
    }

    #[inline]
    pub fn at(&self, command: f64) -> OperatingPoint {
        let rows = &self.0;
        let index = rows[1..rows.len() - 1].partition_point(|row| row[0] <= command);
        let [below, above] = [rows[index], rows[index + 1]];
        let share = (command - below[0]) / (above[0] - below[0]);
        let between = |column: usize| below[column] + (above[column] - below[column]) * share;
        OperatingPoint { thrust: between(1), power: between(2) }
    }
}
