//! Users' vehicles, obstacle maps and seabeds. docs/your-own-files.md specifies them.
//!
//! Each config key takes plain data, or a file's content as `{"file": name, "text": content}`, which is how a client sends
//! a file that the user named. Either way, the resolved config holds the data.

pub mod obstacles;
mod physical;
pub mod seabed;
pub mod vehicle;

use std::fmt::Display;

use serde_json::Value;

use crate::Error;
use crate::config::{Keys, invalid};

const MAX_TEXT_BYTES: usize = 32 << 20;
const METRES: &[&str] = &["m", "meter", "meters", "metre", "metres"];

enum Source<'a> {
    Data(Value),
    File(File<'a>),
}

struct File<'a> {
    key: &'static str,
    name: &'a str,
    /// With plain line ends.
    text: String,
}

impl<'a> Source<'a> {
    /// None if the key is null or unset.
    fn of(keys: &mut Keys<'a>, key: &'static str) -> Result<Option<Self>, Error> {
        keys.resolve(key, Value::Null);
        let (preset, chosen) = keys.raw(key);
        if let Some((name, text)) =
            chosen.and_then(|value| Some((value.get("file")?.as_str()?, value.get("text")?.as_str()?)))
        {
            if text.len() > MAX_TEXT_BYTES {
                return Err(invalid(key, format!("{name:.200} is over the limit of {} MiB", MAX_TEXT_BYTES >> 20)));
            }
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
            return Ok(Some(Self::File(File { key, name, text })));
        }
        match chosen.or(preset) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(_)) => Err(invalid(
                key,
                r#"the server opens no files: send {"file": NAME, "text": CONTENT}, as the clients do"#,
            )),
            Some(data) => Ok(Some(Self::Data(data.clone()))),
        }
    }
}

impl File<'_> {
    /// Names the file in an error that begins with its line.
    fn error_at(&self, line_and_problem: String) -> Error {
        invalid(self.key, format!("{:.200}, {line_and_problem}", self.name))
    }

    fn error(&self, line: Option<usize>, problem: impl Display) -> Error {
        let line = line.map_or(String::new(), |line| format!(", line {line}"));
        invalid(self.key, format!("{:.200}{line}: {problem}", self.name))
    }
}
