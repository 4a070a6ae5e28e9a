//! A path to follow, or a trajectory, which is a path with a time at each point and perhaps an attitude.

use std::f64::consts::{FRAC_PI_2, TAU};

use auv_sheet::Sheet;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Source;
use super::columns::{self, EAST, METRES, NORTH};
use crate::Error;
use crate::config::{Keys, invalid, parse_value, unknown, within_count};
use crate::world::MAX_DEPTH;

const MAX_POINTS: usize = 1_000_000;
/// In metres. It leaves room for the coordinates of any national grid.
const MAX_COORDINATE: f64 = 2e7;
const MAX_SECONDS: f64 = 1e7;
const MAX_ANGLE: f64 = 1e6;
/// A path that spans fewer metres than this, away from its origin, is taken to be in degrees.
const SPAN_OF_DEGREES: f64 = 0.2;
const TIME: &[&str] = &["t", "time", "seconds"];
const SECONDS: &[&str] = &["s", "sec", "second", "seconds"];
const RADIANS: &[&str] = &["rad", "radian", "radians"];
const DEGREES: &[&str] = &["deg", "°", "degree", "degrees"];

/// What a key asked for.
pub enum Given<T> {
    /// One of the shapes that the task can draw.
    Shape(&'static str),
    Points(T),
}

pub struct Trajectory {
    /// In seconds from the first, and rising.
    pub times: Vec<f64>,
    /// East, north and up.
    pub positions: Vec<[f64; 3]>,
    /// Roll, pitch and heading, each None unless it was given.
    pub attitudes: [Option<Vec<f64>>; 3],
}

/// x, y and depth.
type Place = [f64; 3];
/// The time and the place, and then nothing or the three angles.
type Moment = Vec<Option<f64>>;
/// The index of the row at fault, and what is wrong with it.
type Fault = (usize, String);

/// Reads the key `path`, as points east, north and up. The first of the `shapes` is its default.
pub fn read_path(keys: &mut Keys, shapes: &[&'static str]) -> Result<Given<Vec<[f64; 3]>>, Error> {
    read(keys, "path", shapes, places_in_sheet, path_through)
}

/// Reads the key `trajectory`. The first of the `shapes` is its default.
pub fn read_trajectory(keys: &mut Keys, shapes: &[&'static str]) -> Result<Given<Trajectory>, Error> {
    read(keys, "trajectory", shapes, moments_in_sheet, trajectory_through)
}

/// Each row of a sheet, and its line.
type Rows<Row> = (Vec<Row>, Vec<usize>);

fn read<Row: Serialize + DeserializeOwned, T>(
    keys: &mut Keys,
    key: &'static str,
    shapes: &[&'static str],
    from_sheet: fn(&str) -> Result<Rows<Row>, String>,
    build: fn(&[Row]) -> Result<T, Fault>,
) -> Result<Given<T>, Error> {
    let source = match keys.value(key) {
        Some(value) if !value.is_string() => Source::from_value(key, value)?,
        name => {
            let name = name.and_then(Value::as_str).unwrap_or(shapes[0]);
            let shape = shapes.iter().find(|&&shape| shape == name);
            let shape = shape.ok_or_else(|| invalid(key, unknown("shape", name, shapes.iter().copied())))?;
            keys.resolve(key, shape);
            return Ok(Given::Shape(shape));
        }
    };
    let (rows, built) = match source {
        Source::Data(data) => {
            let rows: Vec<Row> = parse_value(key, data)?;
            within_count(key, rows.len(), 2..=MAX_POINTS)?;
            let built = build(&rows).map_err(|(index, problem)| invalid(format!("{key}[{index}]"), problem))?;
            (rows, built)
        }
        Source::File(file) => {
            let (rows, lines) = from_sheet(&file.text).map_err(|problem| file.error_at(problem))?;
            if rows.len() < 2 {
                return Err(file.error(None, "needs at least two rows below its header"));
            }
            let built = build(&rows).map_err(|(index, problem)| file.error(Some(lines[index]), problem))?;
            (rows, built)
        }
    };
    keys.resolve(key, rows);
    Ok(Given::Points(built))
}

/// The columns of x, y and depth.
fn place_columns(sheet: &Sheet) -> Result<[Option<usize>; 3], String> {
    let depth = sheet.column(&["depth"], METRES)?;
    if depth.is_none() {
        let has_z = sheet.headings.iter().any(|heading| heading.is(&["z"]));
        let advice = if has_z { ". z could point up or down: x is east, y north and depth down" } else { "" };
        return Err(format!("line 1 on: has no column \"depth\"{advice}"));
    }
    Ok([sheet.column(EAST, METRES)?, sheet.column(NORTH, METRES)?, depth])
}

fn rows_in<Row>(
    sheet: &Sheet,
    columns: &[Option<usize>],
    make_row: impl Fn(&[Option<f64>]) -> Result<Row, String>,
) -> Result<Rows<Row>, String> {
    let mut rows = Vec::new();
    let mut lines = Vec::new();
    sheet.read(columns, |line, numbers, _| {
        if rows.len() == MAX_POINTS {
            return Err(format!("is past the limit of {MAX_POINTS} rows"));
        }
        let is_empty = |(column, number): (&Option<usize>, &Option<f64>)| column.filter(|_| number.is_none());
        if let Some(column) = columns.iter().zip(numbers).find_map(is_empty) {
            return Err(format!("{} has no value", sheet.headings[column].name));
        }
        rows.push(make_row(numbers)?);
        lines.push(line);
        Ok(())
    })?;
    Ok((rows, lines))
}

fn places_in_sheet(text: &str) -> Result<Rows<Place>, String> {
    let sheet = columns::open(text, &[EAST, NORTH])?;
    rows_in(&sheet, &place_columns(&sheet)?, |numbers| Ok([0, 1, 2].map(|axis| numbers[axis].unwrap_or_default())))
}

/// A column of angles.
#[derive(Clone, Copy)]
struct AngleColumn {
    index: usize,
    /// None if its heading names no unit.
    is_in_degrees: Option<bool>,
}

impl AngleColumn {
    fn find(sheet: &Sheet, name: &str) -> Result<Option<Self>, String> {
        let index = sheet.column(&[name], &[RADIANS, DEGREES].concat())?;
        Ok(index.map(|index| {
            let unit = &*sheet.headings[index].unit;
            Self { index, is_in_degrees: (!unit.is_empty()).then(|| DEGREES.contains(&unit)) }
        }))
    }

    fn radians(self, sheet: &Sheet, angle: f64) -> Result<f64, String> {
        match self.is_in_degrees {
            Some(true) => Ok(angle.to_radians()),
            // A full turn that was rounded up is still in radians.
            None if angle.abs() > TAU + 0.02 => {
                let name = &sheet.headings[self.index].name;
                Err(format!(
                    "{name} is {angle}, which looks like degrees. Name it \"{name} (deg)\" or \"{name} (rad)\""
                ))
            }
            _ => Ok(angle),
        }
    }
}

fn moments_in_sheet(text: &str) -> Result<Rows<Moment>, String> {
    let sheet = columns::open(text, &[TIME, EAST, NORTH])?;
    let compass = AngleColumn::find(&sheet, "compass")?;
    let heading = AngleColumn::find(&sheet, "heading")?;
    if heading.or(compass).is_none() && sheet.headings.iter().any(|heading| heading.is(&["yaw"])) {
        return Err(
            "line 1 on: yaw could turn either way. Name it \"heading\" if it runs counter-clockwise from east, \
                    or \"compass\" if it runs clockwise from north"
                .into(),
        );
    }
    let angles = [AngleColumn::find(&sheet, "roll")?, AngleColumn::find(&sheet, "pitch")?, heading.or(compass)];
    let mut columns = vec![sheet.column(columns::own_name_first(&sheet, TIME), SECONDS)?];
    columns.extend(place_columns(&sheet)?);
    if angles.iter().any(Option::is_some) {
        columns.extend(angles.map(|angle| angle.map(|angle| angle.index)));
    }
    rows_in(&sheet, &columns, |numbers| {
        let mut moment = numbers.to_vec();
        for (value, column) in moment[4..].iter_mut().zip(angles) {
            *value = value.zip(column).map(|(angle, column)| column.radians(&sheet, angle)).transpose()?;
        }
        if let (None, Some(Some(bearing))) = (heading, moment.get_mut(6)) {
            *bearing = FRAC_PI_2 - *bearing;
        }
        Ok(moment)
    })
}

/// East, north and up.
fn position([x, y, depth]: Place) -> Result<[f64; 3], String> {
    if x.abs().max(y.abs()) > MAX_COORDINATE {
        return Err(format!("x and y must be within {MAX_COORDINATE} m of their origin"));
    }
    if !(0.0..=MAX_DEPTH).contains(&depth) {
        return Err(format!("the depth is {depth}, but depths are positive downwards, and at most {MAX_DEPTH} m"));
    }
    Ok([x, y, -depth])
}

fn path_through(places: &[Place]) -> Result<Vec<[f64; 3]>, Fault> {
    let [x, y, _] = places[0];
    let span = places.iter().map(|place| (place[0] - x).hypot(place[1] - y)).fold(0.0, f64::max);
    if span > 0.0 && span < SPAN_OF_DEGREES && (1.0..=180.0).contains(&x.abs().max(y.abs())) {
        return Err((0, format!("all points are within {span:.4} of this, which looks like degrees. Give metres")));
    }
    let checked = |(index, &place): (usize, &Place)| position(place).map_err(|problem| (index, problem));
    places.iter().enumerate().map(checked).collect()
}

fn trajectory_through(moments: &[Moment]) -> Result<Trajectory, Fault> {
    let has_angle = |moment: &Moment, axis: usize| moment.get(4 + axis).is_some_and(Option::is_some);
    let attitudes = [0, 1, 2].map(|axis| has_angle(&moments[0], axis).then(Vec::new));
    let mut trajectory = Trajectory { times: Vec::new(), positions: Vec::new(), attitudes };
    let first_time = moments[0].first().copied().flatten().unwrap_or_default();
    for (index, moment) in moments.iter().enumerate() {
        trajectory.push(moment, first_time).map_err(|problem| (index, problem))?;
    }
    Ok(trajectory)
}

impl Trajectory {
    fn push(&mut self, moment: &Moment, first_time: f64) -> Result<(), String> {
        let (time, place, angles) = match moment[..] {
            [Some(time), Some(x), Some(y), Some(depth)] => (time, [x, y, depth], [None; 3]),
            [Some(time), Some(x), Some(y), Some(depth), roll, pitch, heading] => {
                (time, [x, y, depth], [roll, pitch, heading])
            }
            _ => return Err("must be [t, x, y, depth] or [t, x, y, depth, roll, pitch, heading]".into()),
        };
        let elapsed = time - first_time;
        if self.times.last().is_some_and(|&before| elapsed <= before) {
            return Err(format!("the time {time} is not after the one before it"));
        }
        if elapsed > MAX_SECONDS {
            return Err(format!("the time {time} is over {MAX_SECONDS} s after the first"));
        }
        if angles[1].is_some_and(|pitch| pitch.abs() > FRAC_PI_2 + 0.01) {
            return Err("the pitch is past the vertical. If it is in degrees, name it \"pitch (deg)\"".into());
        }
        self.times.push(elapsed);
        self.positions.push(position(place)?);
        for (column, angle) in self.attitudes.iter_mut().zip(angles) {
            match (column, angle) {
                (Some(column), Some(angle)) if angle.abs() <= MAX_ANGLE => column.push(angle),
                (None, None) => {}
                (Some(_), Some(angle)) => return Err(format!("the angle {angle} is beyond {MAX_ANGLE} rad")),
                _ => return Err("each angle must be given in every row or in none".into()),
            }
        }
        Ok(())
    }
}
