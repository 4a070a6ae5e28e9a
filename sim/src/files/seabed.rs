//! A seabed profile: distance and depth, in metres.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::{Keys, invalid, within_count};
use crate::world::EXTENT;

#[derive(Serialize, Deserialize)]
struct Profile {
    seabed: Option<Vec<[f64; 2]>>,
}

pub fn read(keys: &mut Keys) -> Result<Option<Vec<[f64; 2]>>, Error> {
    let Some(points) = keys.read(Profile { seabed: None })?.seabed else { return Ok(None) };
    within_count("seabed", points.len(), 2..=1_000_000)?;
    if !points.is_sorted_by(|a, b| a[0] < b[0]) || points.as_flattened().iter().any(|value| value.abs() > EXTENT) {
        return Err(invalid("seabed", format!("distances must rise, and no number may be beyond {EXTENT}")));
    }
    Ok(Some(points))
}
