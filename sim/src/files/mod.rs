//! Users' files, and the obstacle maps, seabeds and waypoints among them. docs/your-own-files.md specifies them.
//!
//! Each config key takes plain data, or a file's content as `{"file": name, "text": content}`, which is how a client sends
//! a file that the user named. Either way, the resolved config holds the data.

mod columns;
pub mod obstacles;
pub mod seabed;
pub mod waypoints;

use std::fmt::Display;

use serde_json::Value;

use crate::Error;
use crate::config::{Keys, invalid};

const MAX_TEXT_BYTES: usize = 32 << 20;

pub enum Source<'a> {
    Data(Value),
    File(File<'a>),
}

pub struct File<'a> {
    key: &'a str,
    name: &'a str,
    /// With plain line ends.
    pub text: String,
}

impl<'a> Source<'a> {
    /// None if the key is null or unset.
    fn of(keys: &mut Keys<'a>, key: &'static str) -> Result<Option<Self>, Error> {
        keys.resolve(key, Value::Null);
        keys.value(key).map(|value| Self::from_value(key, value)).transpose()
    }

    pub fn from_value(key: &'a str, value: &'a Value) -> Result<Self, Error> {
        let field = |name| value.get(name).and_then(Value::as_str);
        if let [Some(name), Some(text)] = [field("file"), field("text")] {
            if text.len() > MAX_TEXT_BYTES {
                return Err(invalid(key, format!("{name:.200} is over the limit of {} MiB", MAX_TEXT_BYTES >> 20)));
            }
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
            return Ok(Self::File(File { key, name, text }));
        }
        if value.is_string() {
            let advice = r#"the server opens no files: send {"file": NAME, "text": CONTENT}, as the clients do"#;
            return Err(invalid(key, advice));
        }
        Ok(Self::Data(value.clone()))
    }
}

impl File<'_> {
    /// Names the file in an error that begins with its line.
    fn error_at(&self, line_and_problem: String) -> Error {
        invalid(self.key, format!("{:.200}, {line_and_problem}", self.name))
    }

    pub fn error(&self, line: Option<usize>, problem: impl Display) -> Error {
        let line = line.map_or(String::new(), |line| format!(", line {line}"));
        invalid(self.key, format!("{:.200}{line}: {problem}", self.name))
    }
}
