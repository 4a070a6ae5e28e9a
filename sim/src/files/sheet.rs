//! Tables of numbers, as people type them and as spreadsheets save them.

use csv::{ReaderBuilder, StringRecord};

use super::File;
use crate::Error;

/// A header is looked for in this many lines.
const TITLE_LINES: usize = 200;
const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];
const METRES: [&str; 6] = ["", "m", "meter", "meters", "metre", "metres"];
const METRES_A_SECOND: [&str; 4] = ["", "m/s", "mps", "m_s"];

pub struct Column {
    /// In lower case. The first is its own, and the rest are accepted too.
    pub names: &'static [&'static str],
    pub content: Content,
    pub is_required: bool,
}

#[derive(PartialEq)]
pub enum Content {
    Metres,
    MetresASecond,
    Label,
}

pub struct Line<const N: usize> {
    pub number: usize,
    /// For each column, if its cell is not empty.
    pub values: [Option<f64>; N],
    pub label: String,
}

struct Header<const N: usize> {
    line: usize,
    separator: u8,
    cells: StringRecord,
    /// Of each column.
    places: [Option<usize>; N],
}

/// Skips a title, empty rows, comments and columns that it does not know.
pub fn read<const N: usize>(file: &File, columns: &[Column; N], most_lines: usize) -> Result<Vec<Line<N>>, Error> {
    let header = find_header(file, columns)?;
    let body = file.text.splitn(header.line + 1, '\n').nth(header.line).unwrap_or("");
    let mut decimals = Decimals { separator: header.separator, mark: None };
    let numeric = || {
        header
            .places
            .iter()
            .zip(columns)
            .filter(|(_, column)| column.content != Content::Label)
            .filter_map(|(place, _)| *place)
    };
    each_row(body, header.separator, |_, cells| {
        decimals.mark = numeric().find_map(|place| Decimals::evident_mark(cells.get(place)?));
        Ok::<_, Error>(decimals.mark.is_none())
    })?;

    let mut lines = Vec::new();
    each_row(body, header.separator, |offset, cells| {
        let number = header.line + offset;
        let refuse = |problem: String| file.error(Some(number), problem);
        if *cells == header.cells {
            return Ok(true);
        }
        if cells.iter().any(|cell| cell.contains('\n')) {
            return Err(refuse("has a cell that runs on into the next line. Is a quote left open?".into()));
        }
        if cells.iter().skip(header.cells.len()).any(|cell| !cell.is_empty()) {
            return Err(refuse(
                "has more cells than the header. With decimal commas, separate the cells by semicolons".into(),
            ));
        }
        if lines.len() == most_lines {
            return Err(refuse(format!("is past the limit of {most_lines} rows")));
        }
        let mut line = Line { number, values: [None; N], label: String::new() };
        for ((column, place), value) in columns.iter().zip(header.places).zip(&mut line.values) {
            let (name, cell) = (column.names[0], place.and_then(|place| cells.get(place)).unwrap_or(""));
            match cell {
                "" if column.is_required => return Err(refuse(format!("{name} is empty"))),
                "" => {}
                _ if column.content == Content::Label => line.label = cell.to_lowercase(),
                _ => {
                    *value = Some(
                        decimals
                            .parse(cell)
                            .map_err(|problem| refuse(format!("{name} is {:?}, {problem}", shortened(cell))))?,
                    )
                }
            }
        }
        lines.push(line);
        Ok(true)
    })?;
    if lines.is_empty() { Err(file.error(None, "has no rows below its header")) } else { Ok(lines) }
}

fn shortened(text: &str) -> String {
    text.chars().take(60).collect()
}

/// Calls `visit` with the line number and the trimmed cells of each row that holds something, while it returns true.
fn each_row<E>(
    text: &str,
    separator: u8,
    mut visit: impl FnMut(usize, &StringRecord) -> Result<bool, E>,
) -> Result<(), E> {
    let mut reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let (mut raw, mut cells) = (StringRecord::new(), StringRecord::new());
    while reader.read_record(&mut raw).expect("text in memory, split at ASCII, always reads") {
        cells.clear();
        cells.extend(
            raw.iter()
                .map(|cell| cell.trim().trim_matches('"').trim())
                .filter(|cell| separator != b' ' || !cell.is_empty()),
        );
        // The reader's position is before the empty lines that it skipped.
        let start = raw.position().expect("the reader gave this row");
        let line = start.line() as usize
            + text.as_bytes()[start.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count();
        // A comment needs its space, because a spreadsheet's #N/A and a name such as #1 are data.
        let is_blank = cells.iter().all(str::is_empty) || cells[0].split(' ').next() == Some("#");
        if !is_blank && !visit(line, &cells)? {
            break;
        }
    }
    Ok(())
}

fn find_header<const N: usize>(file: &File, columns: &[Column; N]) -> Result<Header<N>, Error> {
    // A title's words can look like a header that is separated by spaces, so spaces come last.
    for separator in SEPARATORS {
        for (index, text) in file.text.lines().take(TITLE_LINES).enumerate() {
            let mut cells = StringRecord::new();
            each_row(text.trim_start_matches('#'), separator, |_, row| {
                cells = row.clone();
                Ok::<_, Error>(false)
            })?;
            if separator == b' ' {
                // A unit is no column of its own.
                let words: Vec<_> = cells.iter().collect();
                cells = words.chunk_by(|_, next| next.starts_with(['(', '['])).map(|parts| parts.join(" ")).collect();
            }
            let headings: Vec<_> = cells.iter().map(name_and_unit).collect();
            let places_of = |column: &Column| {
                (0..headings.len()).filter(|&place| column.names.contains(&&*headings[place].0)).collect::<Vec<_>>()
            };
            if columns.iter().any(|column| column.is_required && places_of(column).is_empty()) {
                continue;
            }
            for column in columns {
                let refuse = |problem| Err(file.error(Some(index + 1), problem));
                let units: &[&str] = if column.content == Content::MetresASecond { &METRES_A_SECOND } else { &METRES };
                match places_of(column)[..] {
                    [first, second, ..] => {
                        return refuse(format!(
                            "{:?} and {:?} are both {}",
                            &cells[first], &cells[second], column.names[0]
                        ));
                    }
                    [place] if column.content != Content::Label && !units.contains(&&*headings[place].1) => {
                        return refuse(format!("{:?} must be in {}", shortened(&cells[place]), units[1]));
                    }
                    _ => {}
                }
            }
            let places = columns.each_ref().map(|column| places_of(column).first().copied());
            return Ok(Header { line: index + 1, separator, cells, places });
        }
    }
    let required: Vec<_> = columns.iter().filter(|column| column.is_required).map(|column| column.names[0]).collect();
    Err(file.error(None, format!("has no header line that names the columns {}", required.join(" and "))))
}

/// "To X (m)" gives "to_x" and "m".
fn name_and_unit(heading: &str) -> (String, String) {
    let heading = heading.to_lowercase();
    let (name, unit) = heading.split_once(['(', '[']).unwrap_or((&heading, ""));
    let name = name.split([' ', '\u{a0}', '_', '-']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let suffixed = ["m_s", "mps", "m", "km", "cm", "mm", "ft", "kn"]
        .iter()
        .find_map(|unit| Some((name.strip_suffix(unit)?.strip_suffix('_')?, *unit)));
    let (name, unit) = suffixed.unwrap_or((&name, unit.trim_end_matches([')', ']']).trim()));
    (name.into(), unit.into())
}

/// What a point and a comma mean in one file's numbers.
struct Decimals {
    separator: u8,
    /// The decimal mark, if some number shows it beyond doubt.
    mark: Option<char>,
}

impl Decimals {
    /// Whether `mark` could be separating thousands, as in 1,234 or 12.345.678.
    fn could_group(whole: &str, mark: char) -> bool {
        let mut groups = whole.trim_start_matches(['-', '+', '−']).split(mark);
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0') && is_digits(first))
            && groups.all(|group| group.len() == 3 && is_digits(group))
    }

    fn evident_mark(cell: &str) -> Option<char> {
        let mark = cell.chars().rfind(|character| ['.', ','].contains(character))?;
        (!Self::could_group(cell, mark)).then_some(mark)
    }

    fn parse(&self, cell: &str) -> Result<f64, &'static str> {
        const NO_NUMBER: &str = "which is not a finite number";
        let mut text = cell.replace('−', "-");
        let last_mark = text.chars().rfind(|character| ['.', ','].contains(character));
        let is_bare = text.chars().filter(|character| ['.', ','].contains(character)).count() == 1;
        if let Some(mark) = last_mark {
            let usual = if self.separator == b';' { ',' } else { '.' };
            if is_bare && Self::could_group(&text, mark) && mark != self.mark.unwrap_or(usual) {
                return Err(
                    "which could have decimals or thousands. Write it without a thousands separator, and with the file's decimal mark",
                );
            }
        }
        let (whole, fraction) = match Self::evident_mark(&text).or(last_mark.filter(|_| is_bare)) {
            Some(mark) => text.rsplit_once(mark).unwrap_or((&text, "")),
            None => (&*text, ""),
        };
        if last_mark.is_some() || whole.contains([' ', '\u{a0}', '\u{202f}', '\'']) {
            let grouping =
                whole.chars().find(|character| ['.', ',', ' ', '\u{a0}', '\u{202f}', '\''].contains(character));
            if grouping.is_some_and(|mark| !Self::could_group(whole, mark)) {
                return Err(NO_NUMBER);
            }
            text = format!("{}.{fraction}", whole.replace(|character| Some(character) == grouping, ""));
        }
        text.parse().ok().filter(|value: &f64| value.is_finite()).ok_or(NO_NUMBER)
    }
}
