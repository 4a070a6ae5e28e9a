//! TensorBoard's event files: `Event` messages, of which we need few fields, in TFRecord framing.

use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use auv_control::files::run_files::EVENTS;
use prost::Message;

const SESSION_START: i32 = 1;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    session_log: Option<SessionLog>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// Part of a oneof, so a zero must be written too.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

/// Starts an event file for the steps after `env_steps`.
///
/// A resumed run gets a new file, because a running TensorBoard keeps its place in each file and stalls if one is cut.
/// It reads them in the order of their names.
pub fn create(folder: &Path, env_steps: u64) -> Result<BufWriter<File>> {
    let name = |number: u32| if number == 0 { EVENTS.to_owned() } else { format!("{EVENTS}.{number:06}") };
    let mut number = 0;
    while folder.join(name(number)).exists() {
        number += 1;
    }
    let mut file = BufWriter::new(File::create_new(folder.join(name(number)))?);
    write_event(&mut file, Event { file_version: Some("brain.Event:2".into()), ..Event::default() })?;
    if number > 0 {
        // A session's start discards what earlier files hold from its step on. TensorBoard's Python loader ignores the
        // first start that it sees, so there are two.
        for _ in 0..2 {
            let session_log = Some(SessionLog { status: SESSION_START });
            write_event(&mut file, Event { step: env_steps as i64 + 1, session_log, ..Event::default() })?;
        }
    }
    file.flush()?;
    Ok(file)
}

pub fn write_scalars(file: &mut impl Write, step: u64, scalars: impl Iterator<Item = (String, f64)>) -> Result<()> {
    let values = scalars.map(|(tag, value)| Scalar { tag, simple_value: Some(value as f32) }).collect();
    write_event(file, Event { step: step as i64, summary: Some(Summary { values }), ..Event::default() })
}

fn write_event(file: &mut impl Write, event: Event) -> Result<()> {
    let wall_time = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let record = Event { wall_time, ..event }.encode_to_vec();
    for part in [&(record.len() as u64).to_le_bytes()[..], &record] {
        let masked_checksum = crc32c::crc32c(part).rotate_right(15).wrapping_add(0xa282_ead8);
        file.write_all(part)?;
        file.write_all(&masked_checksum.to_le_bytes())?;
    }
    Ok(())
}
