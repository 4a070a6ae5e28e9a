use csv::StringRecord;

/// These need no brackets. m_s must come before s.
const UNITS: &str = "m_s rad_s deg_s m km cm mm ft feet meter meters metre metres nmi miles yd yards fathom fathoms \
    mps kn knots s ms us µs ns deg ° rad";

/// "To X (m)" has the name "to_x" and the unit "m". So have "to-x / m" and "to_x_m".
pub struct Heading {
    pub text: String,
    pub name: String,
    pub unit: String,
}

impl Heading {
    pub fn new(text: String) -> Self {
        let lower = text.to_lowercase();
        let words = snake_case(&lower.replace(" in ", " "));
        let suffixed = UNITS.split(' ').find_map(|unit| Some((words.strip_suffix(unit)?.strip_suffix('_')?, unit)));
        let (name, unit) = lower.split_once(['(', '[']).or(suffixed).or(lower.split_once('/')).unwrap_or((&lower, ""));
        Self { name: snake_case(name), unit: plain(unit), text }
    }

    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&&*self.name)
    }
}

pub fn of_row(cells: &StringRecord, is_spaced: bool) -> Vec<Heading> {
    let cells: Vec<_> = cells.iter().collect();
    let is_one_heading = |a: &&str, b: &&str| is_spaced && (*a == "/" || b.starts_with(['(', '[', '/']));
    cells.chunk_by(is_one_heading).map(|words| Heading::new(words.join(" "))).collect()
}

/// Whether these are units. A heading with another gets both. Under `key`, 1 is data.
pub fn take_units(headings: &mut [Heading], cells: &StringRecord, key: &[&str], is_spaced: bool) -> bool {
    let is_unit = |cell: &&str| *cell == "-" || UNITS.split(' ').any(|unit| unit == snake_case(&plain(cell)));
    let is_number = |cell: &str| cell.replace(',', ".").parse::<f64>().is_ok();
    let are_units = cells.len() == headings.len()
        && cells.iter().filter(is_unit).count() > is_spaced as usize
        && !cells.iter().zip(&*headings).any(|(cell, top)| is_number(cell) && (cell != "1" || top.is(key)));
    for (heading, unit) in headings.iter_mut().zip(cells.iter().map(plain)) {
        if are_units && unit != heading.unit {
            heading.unit = format!("{} {unit}", heading.unit).trim().into();
        }
    }
    are_units
}

fn snake_case(text: &str) -> String {
    text.split([' ', '\u{a0}', '_', '-', '/', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

fn plain(unit: &str) -> String {
    unit.trim_matches(['(', '[', ']', ')', ' ', '-']).to_lowercase().replace('_', "/")
}
