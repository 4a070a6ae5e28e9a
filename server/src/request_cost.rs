//! What a request will take in memory beyond its own size, read from its encoding before it is decoded.
//!
//! Most requests decode to about their size. A config can grow a hundredfold, and a list of small integers eightfold.

use prost::encoding::{WireType, decode_key, decode_varint};
use tonic::Status;

use crate::cost::hash_config;
use crate::messages::Kind;

/// A config's value exists as the protocol's type, as JSON, in the task's own form, and again in the reply's spec.
const VALUE_BYTES: usize = 320;
/// Each of those copies of a table starts with a node for eleven keys.
const TABLE_BYTES: usize = 4096;
/// Copies of a text, while it is decoded, cleaned and split into lines.
const COPIES_OF_A_TEXT: usize = 8;
/// A word of a file may become a value of the config.
const WORD_BYTES: usize = 192;
/// Punctuation or a line's end becomes a cell of a sheet, or a token of TOML.
const SEPARATOR_BYTES: usize = 96;
/// A line of TOML such as `a.b = 1` or `[a.b]` makes a small table, which takes as much as this many values.
const VALUES_IN_A_STATEMENT: usize = 6;
/// An entry of the config key `vehicles` may only name its base, and then grows into that vehicle's whole table.
const VEHICLE_BYTES: usize = 96 << 10;
/// A decoded integer, in a list that grows by doubling.
const INTEGER_BYTES: usize = 2 * size_of::<u64>();
/// How many messages deep prost decodes.
const MAX_NESTING: usize = 100;

// Field numbers, from gym.proto, google/protobuf/struct.proto and snapshot.rs.
const MAKE_CONFIG: u32 = 3;
const RESET_SEEDS: u32 = 3;
const RESTORE_SNAPSHOT: u32 = 2;
const ENTRY_KEY: u32 = 1;
const ENTRY_VALUE: u32 = 2;
const VALUE_STRING: u32 = 3;
const VALUE_TABLE: u32 = 5;
const VALUE_LIST: u32 = 6;
const SNAPSHOT_CONFIG: u32 = 3;
const SNAPSHOT_STEPS: u32 = 6;
const SNAPSHOT_SECTION: u32 = 8;

#[derive(Default)]
pub struct RequestCost {
    pub extra_bytes: usize,
    /// Whether it brings a config from which an environment will be built.
    pub builds_environment: bool,
}

impl RequestCost {
    /// `kind` is None for a `PlayRequest`. `config_hash` is that of the pool which the request is for.
    pub fn of(kind: Option<Kind>, encoded: &[u8], config_hash: Option<u64>) -> Result<Self, Status> {
        let mut cost = Self::default();
        let mut config_size = 0;
        let mut add = |kind, encoded: &[u8]| match kind {
            Kind::Make => {
                config_size += encoded.len();
                auv_proto::check_config_size(config_size)?;
                cost.add_make(encoded)
            }
            Kind::Reset => cost.add_reset(encoded),
            Kind::Restore => cost.add_restore(encoded, config_hash),
            _ => Ok(()),
        };
        match kind {
            Some(kind) => add(kind, encoded)?,
            // Protobuf lets a field come in several parts.
            None => {
                for_each_field(encoded, |number, part| Kind::in_field(number).map_or(Ok(()), |kind| add(kind, part)))?
            }
        }
        Ok(cost)
    }

    fn add_make(&mut self, encoded: &[u8]) -> Result<(), Status> {
        self.builds_environment = true;
        for_each_field(encoded, |number, config| if number == MAKE_CONFIG { self.add_table(config, 0) } else { Ok(()) })
    }

    fn add_table(&mut self, encoded: &[u8], nesting: usize) -> Result<(), Status> {
        self.extra_bytes += TABLE_BYTES;
        for_each_field(encoded, |_, entry| {
            self.extra_bytes += VALUE_BYTES;
            let mut has_vehicles = false;
            let mut items = 0;
            for_each_field(entry, |number, content| {
                match number {
                    ENTRY_KEY => {
                        has_vehicles |= content == b"vehicles";
                        self.extra_bytes += COPIES_OF_A_TEXT * content.len();
                    }
                    ENTRY_VALUE => items += self.add_value(content, nesting + 2)?,
                    _ => {}
                }
                Ok(())
            })?;
            if has_vehicles {
                self.extra_bytes += items * VEHICLE_BYTES;
            }
            Ok(())
        })
    }

    /// Returns how many items the value has, if it is a list.
    fn add_value(&mut self, encoded: &[u8], nesting: usize) -> Result<usize, Status> {
        if nesting > MAX_NESTING {
            return Err(auv_proto::too_deep("config"));
        }
        let mut items = 0;
        for_each_field(encoded, |number, content| match number {
            VALUE_STRING => {
                self.add_text(content);
                Ok(())
            }
            VALUE_TABLE => self.add_table(content, nesting + 1),
            VALUE_LIST => for_each_field(content, |_, item| {
                items += 1;
                self.extra_bytes += VALUE_BYTES;
                self.add_value(item, nesting + 2).map(drop)
            }),
            _ => Ok(()),
        })?;
        Ok(items)
    }

    /// A text may be a sheet, TOML or JSON. This covers whichever takes the most.
    fn add_text(&mut self, text: &[u8]) {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-".contains(byte);
        let mut values = 0;
        let mut tables = 0;
        for word in text.split(|byte| !is_in_word(byte)).filter(|word| !word.is_empty()) {
            values += 1;
            // Each dot of a TOML key opens a table. A word's first dot may be a decimal point.
            tables += word.iter().filter(|&&byte| byte == b'.').count().saturating_sub(1);
        }
        let separators = text.iter().filter(|&byte| !is_in_word(byte) && *byte != b' ').count();
        let count = |wanted: u8| text.iter().filter(|&&byte| byte == wanted).count();
        let lists = count(b'[');
        let toml_statements = count(b'=') + lists.min(count(b'\n'));
        values += lists + toml_statements * VALUES_IN_A_STATEMENT;
        tables += count(b'{');
        self.extra_bytes +=
            COPIES_OF_A_TEXT * text.len() + separators * SEPARATOR_BYTES + values * WORD_BYTES + tables * TABLE_BYTES;
    }

    fn add_reset(&mut self, encoded: &[u8]) -> Result<(), Status> {
        for_each_field(encoded, |number, content| {
            if number == RESET_SEEDS {
                self.add_integers(content);
            }
            Ok(())
        })
    }

    fn add_restore(&mut self, encoded: &[u8], config_hash: Option<u64>) -> Result<(), Status> {
        for_each_field(encoded, |number, snapshot| {
            if number == RESTORE_SNAPSHOT {
                // This fails at the checksum that ends a snapshot, or sooner if it is damaged. Restoring tells which.
                _ = for_each_field(snapshot, |number, content| {
                    match number {
                        SNAPSHOT_STEPS => self.add_integers(content),
                        SNAPSHOT_SECTION => self.extra_bytes += VALUE_BYTES,
                        SNAPSHOT_CONFIG if Some(hash_config(content)) != config_hash => {
                            self.builds_environment = true;
                            self.add_text(content);
                        }
                        _ => {}
                    }
                    Ok(())
                });
            }
            Ok(())
        })
    }

    /// Each varint ends with its one ASCII byte.
    fn add_integers(&mut self, varints: &[u8]) {
        self.extra_bytes += INTEGER_BYTES * varints.iter().filter(|byte| byte.is_ascii()).count();
    }
}

/// Calls `visit` with the number and the content of each field of an encoded message.
fn for_each_field(mut encoded: &[u8], mut visit: impl FnMut(u32, &[u8]) -> Result<(), Status>) -> Result<(), Status> {
    while !encoded.is_empty() {
        let (number, content) = next_field(&mut encoded).ok_or_else(|| Status::internal("request: is not protobuf"))?;
        visit(number, content)?;
    }
    Ok(())
}

fn next_field<'a>(encoded: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let (number, wire_type) = decode_key(encoded).ok()?;
    let length = match wire_type {
        WireType::Varint => encoded.iter().position(u8::is_ascii)? + 1,
        WireType::ThirtyTwoBit => 4,
        WireType::SixtyFourBit => 8,
        WireType::LengthDelimited => decode_varint(encoded).ok()?.try_into().ok()?,
        // proto3 has no groups.
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((number, encoded.split_off(..length)?))
}

#[cfg(test)]
mod tests {
    use auv_proto::v1::{MakeRequest, PlayRequest, ResetRequest, play_request::Request};
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use prost::Message;
    use serde_json::Value;

    use super::*;
    use crate::cost::COPIES_OF_A_REQUEST;
    use crate::heap;

    #[global_allocator]
    static ALLOCATOR: heap::CountingAllocator = heap::CountingAllocator;

    fn request() -> impl Strategy<Value = Request> {
        let leaf = prop_oneof![Just(Value::Null), any::<u8>().prop_map(Value::from), ".{0,9}".prop_map(Value::from)];
        let value = leaf.prop_recursive(5, 200, 20, |inner| {
            let table = btree_map("[a-z]{0,3}", inner.clone(), 0..20).prop_map(Value::from_iter);
            prop_oneof![vec(inner, 0..20).prop_map(Value::from), table]
        });
        let make = value.prop_map(|value| {
            let config = auv_proto::config_to_struct(&[("key".into(), value)].into_iter().collect());
            Request::Make(MakeRequest { config: Some(config), ..MakeRequest::default() })
        });
        let reset =
            vec(0..200u64, 4..3000).prop_map(|seeds| Request::Reset(ResetRequest { seeds, ..Default::default() }));
        prop_oneof![3 => make, 1 => reset]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn decoding_takes_no_more_than_was_foreseen(
            request in request(),
            damage in vec((any::<prop::sample::Index>(), any::<u8>()), 0..2),
        ) {
            let mut encoded = PlayRequest { request: Some(request) }.encode_to_vec();
            for (place, byte) in &damage {
                *place.get_mut(&mut encoded) = *byte;
            }
            let Ok(cost) = RequestCost::of(None, &encoded, None) else {
                prop_assert!(!damage.is_empty());
                return Ok(());
            };
            let (_decoded, bytes) = heap::measure(|| PlayRequest::decode(&encoded[..]));
            prop_assert!(bytes > 0 || !damage.is_empty());
            // A decoding error is itself a few hundred bytes.
            prop_assert!(bytes <= COPIES_OF_A_REQUEST * encoded.len() + cost.extra_bytes + 512);
        }
    }
}
