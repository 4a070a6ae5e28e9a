//! The sizes that the protocol allows, which both ends check.

use prost::Message;
use prost_types::{Value, value::Kind};
use tonic::Status;

use crate::v1::{MakeRequest, PlayRequest, play_request::Request};

/// The largest message that either end accepts.
pub const MAX_MESSAGE_BYTES: usize = 128 << 20;
/// The largest `MakeRequest`. A config can take eighty times its encoding's size in memory.
pub const MAX_CONFIG_BYTES: usize = 32 << 20;
/// How many lists and tables a config's value may lie inside.
pub const MAX_CONFIG_DEPTH: usize = 16;

impl PlayRequest {
    pub fn check_limits(&self) -> Result<(), Status> {
        match &self.request {
            Some(Request::Make(make)) => make.check_limits(),
            _ => check_size("request", self.encoded_len(), MAX_MESSAGE_BYTES, "message size"),
        }
    }
}

impl MakeRequest {
    pub fn check_limits(&self) -> Result<(), Status> {
        let mut fields = self.config.iter().flat_map(|config| &config.fields);
        if let Some((key, _)) = fields.find(|(_, value)| is_deeper(value, MAX_CONFIG_DEPTH)) {
            return Err(too_deep(&format!("config key \"{key:.64}\"")));
        }
        check_config_size(self.encoded_len())
    }
}

/// The refusal of `subject`, a config or one of its keys, for its nesting.
pub fn too_deep(subject: &str) -> Status {
    Status::resource_exhausted(format!("{subject}: is over the limit of {MAX_CONFIG_DEPTH} levels on config nesting"))
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    let inside = |inner| levels == 0 || is_deeper(inner, levels - 1);
    match &value.kind {
        Some(Kind::ListValue(list)) => list.values.iter().any(inside),
        Some(Kind::StructValue(table)) => table.fields.values().any(inside),
        _ => false,
    }
}

/// Refuses a `MakeRequest` whose encoding has this many bytes, if they are too many.
pub fn check_config_size(bytes: usize) -> Result<(), Status> {
    check_size("config", bytes, MAX_CONFIG_BYTES, "config size")
}

fn check_size(field: &str, bytes: usize, limit: usize, name: &str) -> Result<(), Status> {
    if bytes <= limit {
        return Ok(());
    }
    let mib = bytes.div_ceil(1 << 20);
    let max_mib = limit >> 20;
    Err(Status::resource_exhausted(format!("{field}: {mib} MiB is over the limit of {max_mib} MiB on {name}")))
}
