//! The sizes that the protocol allows, which both ends check.

use std::any::TypeId;
use std::marker::PhantomData;

use prost::Message;
use prost::bytes::Buf;
use prost::encoding::{DecodeContext, decode_key, skip_field};
use prost_types::{Value, value::Kind};
use tonic::Status;
use tonic::codec::{self, BufferSettings, DecodeBuf};
use tonic_prost::ProstEncoder;

use crate::v1::{MakeRequest, PlayRequest, play_request::Request};

/// The largest message that either end accepts.
pub const MAX_MESSAGE_BYTES: usize = 128 << 20;
/// The largest `MakeRequest`. A config can take eighty times its encoding's size in memory.
pub const MAX_CONFIG_BYTES: usize = 32 << 20;
/// How many lists and tables a config's value may lie inside.
pub const MAX_CONFIG_DEPTH: usize = 16;

const MAKE_FIELD: u32 = 1;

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
            return Err(Status::resource_exhausted(format!(
                "config key \"{key:.64}\": is over the limit of {MAX_CONFIG_DEPTH} levels on config nesting"
            )));
        }
        check_config_size(self.encoded_len())
    }
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    let inside = |inner| levels == 0 || is_deeper(inner, levels - 1);
    match &value.kind {
        Some(Kind::ListValue(list)) => list.values.iter().any(inside),
        Some(Kind::StructValue(table)) => table.fields.values().any(inside),
        _ => false,
    }
}

fn check_config_size(bytes: usize) -> Result<(), Status> {
    check_size("config", bytes, MAX_CONFIG_BYTES, "config size")
}

fn check_size(field: &str, bytes: usize, limit: usize, name: &str) -> Result<(), Status> {
    if bytes <= limit {
        return Ok(());
    }
    let (size, limit) = (bytes.div_ceil(1 << 20), limit >> 20);
    Err(Status::resource_exhausted(format!("{field}: {size} MiB is over the limit of {limit} MiB on {name}")))
}

/// prost's codec, except that it refuses too large a config before decoding it.
pub struct Codec<Sent, Received>(PhantomData<(Sent, Received)>);

impl<Sent, Received> Default for Codec<Sent, Received> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Sent: Message + 'static, Received: Message + Default + 'static> codec::Codec for Codec<Sent, Received> {
    type Encode = Sent;
    type Decode = Received;
    type Encoder = ProstEncoder<Sent>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Sent, Received: Message + Default + 'static> codec::Decoder for Codec<Sent, Received> {
    type Item = Received;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf) -> Result<Option<Received>, Status> {
        if buffer.remaining() > MAX_CONFIG_BYTES {
            if TypeId::of::<Received>() == TypeId::of::<MakeRequest>() {
                check_config_size(buffer.remaining())?;
            } else if TypeId::of::<Received>() == TypeId::of::<PlayRequest>() {
                check_config_size(make_bytes(buffer.chunk()))?;
            }
        }
        // prost's text names every message on the way down, which can outgrow the headers that carry a status.
        let undecodable = |error: prost::DecodeError| match error.to_string() {
            text if text.ends_with("recursion limit reached") => Status::resource_exhausted(format!(
                "config: is over the limit of {MAX_CONFIG_DEPTH} levels on config nesting"
            )),
            text => Status::internal(text),
        };
        Received::decode(buffer).map(Some).map_err(undecodable)
    }
}

/// How much of an encoded `PlayRequest` is its `make` field, which may come in several parts.
fn make_bytes(mut encoded: &[u8]) -> usize {
    let mut total = 0;
    while let Ok((field, wire_type)) = decode_key(&mut encoded) {
        let before = encoded.len();
        if skip_field(wire_type, field, &mut encoded, DecodeContext::default()).is_err() {
            break;
        }
        total += if field == MAKE_FIELD { before - encoded.len() } else { 0 };
    }
    // Less the length that precedes a message of the largest size.
    total.saturating_sub(prost::length_delimiter_len(MAX_CONFIG_BYTES))
}
