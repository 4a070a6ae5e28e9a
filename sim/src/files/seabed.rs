//! A seabed profile: distance and depth, in metres.

use super::Source;
use super::columns::{self, METRES};
use crate::config::{Keys, invalid, parse_value, within_count};
use crate::{EXTENT, Error};

const KEY: &str = "seabed";
const MAX_POINTS: usize = 1_000_000;
/// A shorter seabed is taken to be in kilometres, or to have points between its thousands.
const FEWEST_HULL_LENGTHS: f64 = 5.0;
const DISTANCE: &[&str] = &["distance", "x", "range", "along_track"];
const DEPTH: &[&str] = &["depth", "seabed_depth", "water_depth"];
const NORTHING: &[&str] = &["y", "north", "northing", "lat", "latitude"];

/// From west to east. None asks for random seabeds.
pub fn read(keys: &mut Keys, hull_length: f64) -> Result<Option<Vec<[f64; 2]>>, Error> {
    let points = match Source::of(keys, KEY)? {
        None => return Ok(None),
        Some(Source::Data(data)) => {
            let points = parse_value(KEY, data)?;
            ordered(points).map_err(|(index, problem)| invalid(format!("{KEY}[{index}]"), problem))?
        }
        Some(Source::File(file)) => {
            let points = from_sheet(&file.text).map_err(|problem| file.error_at(problem))?;
            let length = points.first().zip(points.last()).map_or(0.0, |(first, last)| last[0] - first[0]);
            if points.is_empty() {
                return Err(file.error(None, "has no rows below its header"));
            } else if length < FEWEST_HULL_LENGTHS * hull_length && points.iter().any(|point| point[1] != points[0][1])
            {
                let problem = format!(
                    "the seabed is {length:.3} m long, which is under {FEWEST_HULL_LENGTHS} hull lengths. Distances \
                     must be in metres, with no thousands separator"
                );
                return Err(file.error(None, problem));
            }
            points
        }
    };
    within_count(KEY, points.len(), 2..=MAX_POINTS)?;
    keys.resolve(KEY, &points);
    Ok(Some(points))
}

fn from_sheet(text: &str) -> Result<Vec<[f64; 2]>, String> {
    let sheet = columns::open(text, &[DISTANCE, DEPTH])?;
    let distance = sheet.column(columns::own_name_first(&sheet, DISTANCE), METRES)?;
    // Beside a northing, x is a coordinate on a chart. It is the distance only if the track runs due east or west.
    let has_x = distance.is_some_and(|column| sheet.headings[column].name == "x");
    let northing = sheet.headings.iter().position(|heading| has_x && heading.is(NORTHING));
    let mut first_northing = None;
    let mut points = Vec::new();
    let mut lines = Vec::new();
    sheet.read(&[distance, sheet.column(DEPTH, METRES)?, northing], |line, numbers, _| {
        if points.len() == MAX_POINTS {
            return Err(format!("is past the limit of {MAX_POINTS} rows"));
        }
        if *first_northing.get_or_insert(numbers[2]) != numbers[2] {
            return Err(
                "y changes too, so x is not the distance along the track. Give that as \"distance\" instead".into()
            );
        }
        points.push([numbers[0].ok_or("distance has no value")?, numbers[1].ok_or("depth has no value")?]);
        lines.push(line);
        Ok(())
    })?;
    ordered(points).map_err(|(index, problem)| format!("line {}: {problem}", lines[index]))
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
