//! A seabed profile: distance and depth, in metres.

use super::Source;
use super::sheet::{self, Column, Content};
use crate::Error;
use crate::config::{Keys, invalid, parse_value, within_count};
use crate::world::EXTENT;

const KEY: &str = "seabed";
const MAX_POINTS: usize = 1_000_000;
const COLUMNS: [Column; 2] = [
    Column { names: &["distance", "x", "range", "along_track"], content: Content::Metres, is_required: true },
    Column { names: &["depth", "seabed_depth", "water_depth"], content: Content::Metres, is_required: true },
];

/// From west to east. None asks for random seabeds.
pub fn read(keys: &mut Keys) -> Result<Option<Vec<[f64; 2]>>, Error> {
    let points = match Source::of(keys, KEY)? {
        None => return Ok(None),
        Some(Source::Data(data)) => {
            let points = parse_value(KEY, data)?;
            ordered(points).map_err(|(index, problem)| invalid(format!("{KEY}[{index}]"), problem))?
        }
        Some(Source::File(file)) => {
            let lines = sheet::read(&file, &COLUMNS, MAX_POINTS)?;
            let points = lines.iter().map(|line| line.values.map(Option::unwrap_or_default)).collect();
            ordered(points).map_err(|(index, problem)| file.error(Some(lines[index].number), problem))?
        }
    };
    within_count(KEY, points.len(), 2..=MAX_POINTS)?;
    keys.resolve(KEY, &points);
    Ok(Some(points))
}

/// Takes a profile that runs either way. Fails with the index of the point at fault.
fn ordered(mut points: Vec<[f64; 2]>) -> Result<Vec<[f64; 2]>, (usize, String)> {
    let is_falling = points.first().zip(points.last()).is_some_and(|(first, last)| last[0] < first[0]);
    for (index, &[distance, depth]) in points.iter().enumerate() {
        if distance.abs() > EXTENT {
            return Err((index, format!("the distance {distance} is beyond {EXTENT} m")));
        }
        if depth <= 0.0 || depth > 11_000.0 {
            return Err((
                index,
                format!("the depth is {depth}, but depths are positive downwards, and at most 11000 m"),
            ));
        }
        let before = points[index.saturating_sub(1)][0];
        if index > 0 && (distance == before || (distance < before) != is_falling) {
            return Err((
                index,
                format!("the distance {distance} follows {before}, but distances must be in order, with none twice"),
            ));
        }
    }
    if is_falling {
        points.reverse();
    }
    Ok(points)
}
