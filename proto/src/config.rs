//! Configs cross the wire as `google.protobuf.Struct`, and are JSON objects at both ends.

use prost_types::{ListValue, Struct, value::Kind};
use serde_json::Value;

pub type Config = serde_json::Map<String, Value>;

/// Below this, a double holds every whole number exactly.
const LARGEST_EXACT_INTEGER: f64 = (1u64 << 53) as f64;

pub fn config_to_struct(config: &Config) -> Struct {
    Struct { fields: config.iter().map(|(key, value)| (key.clone(), to_protobuf(value))).collect() }
}

/// Fails with the key of a number that is NaN or infinite.
pub fn config_from_struct(config: &Struct) -> Result<Config, String> {
    config
        .fields
        .iter()
        .map(|(key, value)| Ok((key.clone(), from_protobuf(value).ok_or_else(|| key.clone())?)))
        .collect()
}

fn to_protobuf(value: &Value) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(*flag),
        Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or(f64::NAN)),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::Array(items) => Kind::ListValue(ListValue { values: items.iter().map(to_protobuf).collect() }),
        Value::Object(fields) => Kind::StructValue(config_to_struct(fields)),
    };
    kind.into()
}

fn from_protobuf(value: &prost_types::Value) -> Option<Value> {
    Some(match &value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(flag)) => Value::Bool(*flag),
        // A Struct has only doubles, and serde will not read a count from 7.0.
        Some(Kind::NumberValue(number)) if number.fract() == 0.0 && number.abs() < LARGEST_EXACT_INTEGER => {
            Value::from(*number as i64)
        }
        Some(Kind::NumberValue(number)) => Value::Number(serde_json::Number::from_f64(*number)?),
        Some(Kind::StringValue(text)) => Value::String(text.clone()),
        Some(Kind::ListValue(list)) => Value::Array(list.values.iter().map(from_protobuf).collect::<Option<_>>()?),
        Some(Kind::StructValue(fields)) => Value::Object(config_from_struct(fields).ok()?),
    })
}
