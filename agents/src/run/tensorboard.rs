//! TensorBoard's event files: `Event` messages, of which we need few fields, in TFRecord framing.

use std::io::{Result, Write};
use std::time::UNIX_EPOCH;

use prost::Message;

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

pub fn write_header(file: &mut impl Write) -> Result<()> {
    write_event(file, Event { file_version: Some("brain.Event:2".into()), ..Event::default() })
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
