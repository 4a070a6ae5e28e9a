//! How the rows of a map's file become obstacles.

use std::collections::HashSet;

use super::{Ball, MAX_OBSTACLES, Obstacle, plausible};
use crate::files::columns::{self, EAST, METRES, METRES_A_SECOND, NORTH};

const FEWEST_CORNERS: usize = 3;

struct Row {
    line: usize,
    centre: [f64; 2],
    /// The radius, depth, to_x, to_y and speed.
    details: [Option<f64>; 5],
    polygon: String,
}

/// Each obstacle with its first line. An error begins with the line at fault.
pub fn read(text: &str) -> Result<Vec<(usize, Obstacle)>, String> {
    let rows = rows(text)?;
    let is_same_polygon =
        |a: &Row, b: &Row| !a.polygon.is_empty() && a.polygon.to_lowercase() == b.polygon.to_lowercase();
    let mut names = HashSet::new();
    let mut map = Vec::new();
    for group in rows.chunk_by(is_same_polygon) {
        let Row { line, centre: [x, y], details: [radius, depth, to_x, to_y, speed], ref polygon } = group[0];
        let obstacle = if polygon.is_empty() {
            let radius =
                radius.ok_or_else(|| format!("line {line}: needs a \"radius\", or the name of a \"polygon\""))?;
            Obstacle::Ball(Ball { x, y, radius, depth, to_x, to_y, speed })
        } else if let Some(row) = group.iter().find(|row| row.details.iter().flatten().any(|&value| value != 0.0)) {
            return Err(format!("line {}: is the corner of a polygon, which has only x and y", row.line));
        } else {
            let corners = corners(group, !names.insert(polygon));
            Obstacle::Polygon {
                polygon: corners.map_err(|problem| format!("line {line}: polygon {} {problem}", quoted(polygon)))?,
            }
        };
        map.push((line, obstacle));
    }
    Ok(map)
}

fn rows(text: &str) -> Result<Vec<Row>, String> {
    let sheet = columns::open(text, &[EAST, NORTH])?;
    let numeric = [
        sheet.column(EAST, METRES)?,
        sheet.column(NORTH, METRES)?,
        sheet.column(columns::own_name_first(&sheet, &["radius", "r"]), METRES)?,
        sheet.column(&["depth"], METRES)?,
        sheet.column(&["to_x", "tox"], METRES)?,
        sheet.column(&["to_y", "toy"], METRES)?,
        sheet.column(&["speed"], METRES_A_SECOND)?,
    ];
    let polygon = sheet.column(&["polygon"], &[])?;
    let mut rows = Vec::new();
    sheet.read(&numeric, |line, numbers, cells| {
        if rows.len() == MAX_OBSTACLES {
            return Err(format!("is past the limit of {MAX_OBSTACLES} rows"));
        }
        rows.push(Row {
            line,
            centre: [numbers[0].ok_or("x has no value")?, numbers[1].ok_or("y has no value")?],
            details: std::array::from_fn(|detail| numbers[2 + detail]),
            polygon: polygon.and_then(|column| cells.get(column)).unwrap_or("").into(),
        });
        Ok(())
    })?;
    Ok(rows)
}

fn corners(group: &[Row], is_name_taken: bool) -> Result<Vec<[f64; 2]>, String> {
    let name = &group[0].polygon;
    let corners: Vec<_> = group.iter().map(|row| row.centre).collect();
    let crossing = plausible::crossing_sides(&corners);
    let could_be_two = || corners.len() >= 2 * FEWEST_CORNERS && (crossing.is_some() || has_two_far_parts(&corners));
    if name.contains(char::REPLACEMENT_CHARACTER) && (is_name_taken || could_be_two()) {
        return Err("has letters that are not UTF-8, so it cannot be told from others. Save the file as UTF-8".into());
    }
    let mut spellings = group.chunk_by(|a, b| a.polygon == b.polygon).filter(|rows| rows.len() >= FEWEST_CORNERS);
    if let Some([other, ..]) = spellings.nth(1) {
        return Err(format!(
            "is followed by {}, which differs only in letter case. Is it one or two?",
            quoted(&other.polygon)
        ));
    }
    if group.len() < FEWEST_CORNERS {
        return Err(format!("needs at least {FEWEST_CORNERS} consecutive rows, and has {}", group.len()));
    }
    if is_name_taken {
        return Err("has corners further up too, but they must be in consecutive rows".into());
    }
    if let Some([first, second]) = crossing {
        return Err(format!(
            "crosses itself, on the sides that begin at lines {} and {}. Give its corners in order round it, and each polygon \
             a name of its own",
            group[first].line, group[second].line
        ));
    }
    Ok(corners)
}

/// Whether the closing side and one other, each over twice as long as the rest, join what could be two polygons.
fn has_two_far_parts(corners: &[[f64; 2]]) -> bool {
    let count = corners.len();
    let length = |side: usize| {
        let [from, to] = [corners[side], corners[(side + 1) % count]];
        (to[0] - from[0]).hypot(to[1] - from[1])
    };
    let mut sides = Vec::from_iter(0..count);
    sides.sort_by(|&a, &b| length(b).total_cmp(&length(a)));
    let corners_before = sides[0].min(sides[1]) + 1;
    sides[..2].contains(&(count - 1))
        && corners_before.min(count - corners_before) >= FEWEST_CORNERS
        && length(sides[1]) > 2.0 * length(sides[2])
}

/// Shortened, and with control characters escaped.
fn quoted(name: &str) -> String {
    format!("{:?}", name.chars().take(60).collect::<String>())
}
