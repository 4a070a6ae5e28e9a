//! Tables of numbers, typed or from spreadsheets. Errors begin with the line.

mod heading;
mod number;

use csv::{ReaderBuilder, StringRecord};

pub use heading::Heading;

const TITLE_LINES: usize = 200;
/// Spaces are last: a title can look like a header.
const SEPARATORS: [u8; 5] = *b",;\t| ";

pub struct Sheet {
    pub headings: Vec<Heading>,
    /// A shorter row is refused. It may be lowered.
    pub fewest_cells: usize,
    separator: u8,
    header_line: usize,
    /// The header and units, which may recur.
    header_rows: Vec<StringRecord>,
    body: String,
}

impl Sheet {
    /// The header is the first line to name each `required` column.
    pub fn new(text: &str, required: &[&[&str]]) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let top: Vec<_> = text.lines().take(TITLE_LINES).map(|line| line.trim_start_matches('#')).collect();
        for separator in SEPARATORS {
            let is_spaced = separator == b' ';
            let mut lines = top.iter().zip(1..).filter_map(|(text, at)| Some((at, rows(text, separator).next()?.1)));
            while let Some((header_line, header)) = lines.next() {
                let mut headings = heading::of_row(&header, is_spaced);
                if required.iter().all(|names| headings.iter().any(|heading| heading.is(names))) {
                    let units = lines.next().map(|row| row.1);
                    let units = units.filter(|row| heading::take_units(&mut headings, row, required[0], is_spaced));
                    return Ok(Self {
                        fewest_cells: headings.iter().rposition(|heading| !heading.text.is_empty()).unwrap_or(0) + 1,
                        headings,
                        separator,
                        header_line,
                        header_rows: units.into_iter().chain([header]).collect(),
                        body: text.splitn(header_line + 1, '\n').nth(header_line).unwrap_or("").into(),
                    });
                }
            }
        }
        let names: Vec<_> = required.iter().map(|names| names[0]).collect();
        Err(format!("line 1 on: has no header line that names the columns {}", names.join(" and ")))
    }

    /// The one column of these names. Empty `units` allow any.
    pub fn column(&self, names: &[&str], units: &[&str]) -> Result<Option<usize>, String> {
        let found: Vec<_> = self.headings.iter().enumerate().filter(|(_, heading)| heading.is(names)).collect();
        let problem = match found[..] {
            [(_, first), (_, second), ..] => format!("{:?} and {:?} are both {}", first.text, second.text, names[0]),
            [(_, Heading { text, unit, .. })] if !(unit.is_empty() || units.is_empty() || units.contains(&&**unit)) => {
                format!("{text:?} must be in {}, not {unit}", units[0])
            }
            _ => return Ok(found.first().map(|&(column, _)| column)),
        };
        Err(format!("line {}: {problem:.200}", self.header_line))
    }

    /// Visits each row's line, numbers and cells. Ambiguous numbers fail at the end.
    pub fn read(
        &self,
        columns: &[Option<usize>],
        mut visit: impl FnMut(usize, &[Option<f64>], &StringRecord) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut marks = number::DecimalMarks::default();
        let mut numbers = vec![None; columns.len()];
        for (offset, cells) in rows(&self.body, self.separator).filter(|(_, cells)| !self.header_rows.contains(cells)) {
            let line = self.header_line + offset;
            let refusal = |problem| format!("line {line}: {problem}");
            self.check_lines_up(&cells).map_err(refusal)?;
            for (number, &column) in numbers.iter_mut().zip(columns) {
                let Some(column) = column else { continue };
                let cell = cells.get(column).unwrap_or("");
                let name = &self.headings[column].name;
                *number = marks
                    .parse(cell, |cause| refusal(format!("{name} is {:.60}, which {cause}", format!("{cell:?}"))))?;
            }
            visit(line, &numbers, &cells).map_err(refusal)?;
        }
        marks.check(self.separator == b';')
    }

    fn check_lines_up(&self, cells: &StringRecord) -> Result<(), String> {
        let width = self.headings.len();
        let advice = match self.separator {
            _ if cells.as_slice().contains('\n') => return Err("has a cell that runs on. Is a quote open?".into()),
            b' ' if cells.len() != width => "Between spaces, each heading and cell must be one word",
            _ if cells.iter().skip(width).any(|cell| !cell.is_empty()) => "With decimal commas, separate by semicolons",
            _ if cells.len() < self.fewest_cells => "An empty cell needs its separator too",
            _ => return Ok(()),
        };
        Err(format!("has {} cells, but the header has {width}. {advice}", cells.len()))
    }
}

/// The line and cells of each row of data.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let csv = ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    csv.into_records().filter_map(move |row| {
        let row = row.expect("text always reads");
        let cells = row.iter().map(|cell| cell.trim().trim_matches('"').trim());
        let cells: StringRecord = cells.filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        // This is before any empty lines that were skipped.
        let start = row.position()?;
        let skipped = text.bytes().skip(start.byte() as usize).take_while(|&byte| byte == b'\n').count();
        // #N/A and #1 are data, not comments.
        let is_blank = cells.as_slice().is_empty() || cells[0].split(' ').next() == Some("#");
        (!is_blank).then_some((start.line() as usize + skipped, cells))
    })
}
