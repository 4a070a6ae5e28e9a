//! What the columns of maps, seabeds and waypoints have in common.

use std::collections::HashSet;

use auv_sheet::{Heading, Sheet};

pub const EAST: &[&str] = &["x", "east", "easting"];
pub const NORTH: &[&str] = &["y", "north", "northing"];
pub const METRES: &[&str] = &["m", "meter", "meters", "metre", "metres"];
pub const METRES_A_SECOND: &[&str] = &["m/s", "mps"];

/// A sheet whose rows may stop short, and in which a column such as `depth_feet` beside `depth` is ignored.
pub fn open(text: &str, required: &[&[&str]]) -> Result<Sheet, String> {
    let mut sheet = Sheet::new(text, required)?;
    sheet.fewest_cells = 0;
    // A heading and the row of units may spell the metre differently.
    for heading in &mut sheet.headings {
        if heading.unit.split(' ').all(|word| METRES.contains(&word)) {
            heading.unit = "m".into();
        }
    }
    let is_metric = |heading: &Heading| matches!(&*heading.unit, "" | "m") || METRES_A_SECOND.contains(&&*heading.unit);
    let metric = sheet.headings.iter().filter(|heading| is_metric(heading));
    let metric_names: HashSet<_> = metric.map(|heading| heading.name.clone()).collect();
    for heading in &mut sheet.headings {
        if !is_metric(heading) && metric_names.contains(&heading.name) {
            heading.name.clear();
        }
    }
    Ok(sheet)
}

/// Only the first of a column's names if the sheet has it, because the others can then mean something else.
pub fn own_name_first<'a>(sheet: &Sheet, names: &'a [&'a str]) -> &'a [&'a str] {
    if sheet.headings.iter().any(|heading| heading.name == names[0]) { &names[..1] } else { names }
}
