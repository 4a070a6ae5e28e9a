//! Tables of numbers, as typed or as spreadsheets save them. Errors begin with the line.

mod heading;
mod number;

use csv::{ReaderBuilder, StringRecord};

pub use heading::Heading;

const TITLE_LINES: usize = 200;
/// Spaces come last, because a title's words can look like a header.
const SEPARATORS: [u8; 5] = *b",;\t| ";

pub struct Sheet {
    pub headings: Vec<Heading>,
    /// A shorter row is refused. A caller may lower it.
    pub fewest_cells: usize,
    separator: u8,
    header_line: usize,
    /// The header and its units, which may recur.
    header_rows: Vec<StringRecord>,
    body: String,
}

impl Sheet {
    /// The header is the first line with a name of each `required` column.
    pub fn new(text: &str, required: &[&[&str]]) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let top: Vec<_> = text.lines().take(TITLE_LINES).map(|line| line.trim_start_matches('#')).collect();
        for separator in SEPARATORS {
            let mut lines =
                top.iter().zip(1..).filter_map(|(text, line)| Some((line, rows(text, separator).next()?.1)));
            while let Some((header_line, header)) = lines.next() {
                let mut headings = heading::of_row(&header, separator == b' ');
                if required.iter().all(|names| headings.iter().any(|heading| heading.is(names))) {
                    let units = lines.next().map(|row| row.1).filter(|cells| heading::take_units(&mut headings, cells));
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

    /// The one column with any of these names. Unless `units` is empty, no other unit is allowed.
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

    /// Visits each row's line, numbers in `columns`, and cells. Ambiguous numbers fail at the end.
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
        marks.check(self.separator == b',')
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

/// The line and cells of each row, but for empty ones and comments.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    reader.into_records().filter_map(move |row| {
        let row = row.expect("text always reads");
        let trimmed = row.iter().map(|cell| cell.trim().trim_matches('"').trim());
        let cells: StringRecord = trimmed.filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        // The reader's position is before the empty lines that it skipped.
        let start = row.position()?;
        let skipped = text.bytes().skip(start.byte() as usize).take_while(|&byte| byte == b'\n').count();
        // A comment needs its space, because #N/A and a name such as #1 are data.
        let is_blank = cells.as_slice().is_empty() || cells[0].split(' ').next() == Some("#");
        (!is_blank).then_some((start.line() as usize + skipped, cells))
    })
}
