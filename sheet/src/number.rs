const GROUPING: [char; 6] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\''];

/// What a file has shown of point and comma.
#[derive(Default)]
pub struct DecimalMarks {
    is_evident: [bool; 2],
    /// The first number such as 1.250, read as decimal.
    doubts: [Option<String>; 2],
}

impl DecimalMarks {
    pub fn parse(&mut self, cell: &str, refuse: impl Fn(&str) -> String) -> Result<Option<f64>, String> {
        if ["", "nan", "na"].iter().any(|missing| cell.eq_ignore_ascii_case(missing)) {
            return Ok(None);
        }
        let last_mark = cell.matches(['.', ',']).next_back().filter(|mark| cell.find(mark) == cell.rfind(mark));
        let (whole, fraction) = last_mark.and_then(|mark| cell.split_once(mark)).unwrap_or((cell, ""));
        let has_thousands = whole.contains(GROUPING);
        if let Some(mark) = last_mark.map(|mark| usize::from(mark == ",")) {
            if has_thousands || !is_grouped(cell) {
                self.is_evident[mark] = true;
            } else {
                self.doubts[mark].get_or_insert_with(|| refuse("could have decimals or thousands. Write 1250 or 1.25"));
            }
        }
        let cleaned = || format!("{}.{fraction}", whole.replace(GROUPING, "")).replace('−', "-").parse().ok();
        let value = cell.parse().ok().or_else(cleaned).filter(|_| !has_thousands || is_grouped(whole));
        value.filter(|value: &f64| value.is_finite()).map(Some).ok_or_else(|| refuse("is not a finite number"))
    }

    /// Refuses a doubtful number whose mark is not the file's.
    pub fn check(self, is_comma_usual: bool) -> Result<(), String> {
        let [point, comma] = self.is_evident;
        let is_decimal = [(point || !is_comma_usual) && !comma, (comma || is_comma_usual) && !point];
        (0..2).find_map(|mark| self.doubts[mark].clone().filter(|_| !is_decimal[mark])).map_or(Ok(()), Err)
    }
}

/// Whether the digits are in threes, as in 1,234 or 12.345.678.
fn is_grouped(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+', '−']);
    let fits = |(index, group): (usize, &str)| {
        (group.len() == 3 || index == 0 && (1..3).contains(&group.len())) && group.bytes().all(|b| b.is_ascii_digit())
    };
    !digits.starts_with('0') && digits.split(GROUPING).enumerate().all(fits)
}
