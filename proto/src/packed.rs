//! prost as the generated messages see it: the same bytes, but packed columns are copied whole.
//!
//! prost goes number by number, which for a large pool takes longer than the step itself.

pub use prost::*;

const _: () = assert!(cfg!(target_endian = "little"), "protobuf's floats are little-endian");

pub mod encoding {
    use bytemuck::{NoUninit, Pod};
    use prost::bytes::BufMut;
    pub use prost::encoding::*;

    fn encode_column<T: NoUninit>(tag: u32, values: &[T], buf: &mut impl BufMut) {
        if !values.is_empty() {
            encode_key(tag, WireType::LengthDelimited, buf);
            encode_varint(size_of_val(values) as u64, buf);
            buf.put_slice(bytemuck::cast_slice(values));
        }
    }

    /// These append the column in `bytes`, or tell that it is one for prost to read or refuse.
    fn append_floats<T: Pod>(bytes: &[u8], values: &mut Vec<T>) -> bool {
        let is_whole = bytes.len().is_multiple_of(size_of::<T>());
        if is_whole {
            values.extend(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>));
        }
        is_whole
    }

    fn append_flags(bytes: &[u8], values: &mut Vec<bool>) -> bool {
        let has_one_byte_each = bytes.is_ascii();
        if has_one_byte_each {
            values.extend(bytes.iter().map(|&byte| byte != 0));
        }
        has_one_byte_each
    }

    macro_rules! column {
        ($module:ident, $type:ty, $append:ident) => {
            pub mod $module {
                use prost::bytes::{Buf, BufMut};
                pub use prost::encoding::$module::*;
                use prost::encoding::{DecodeContext, WireType, decode_varint};

                pub fn encode_packed(tag: u32, values: &[$type], buf: &mut impl BufMut) {
                    super::encode_column(tag, values, buf);
                }

                pub fn merge_repeated(
                    wire_type: WireType,
                    values: &mut Vec<$type>,
                    buf: &mut impl Buf,
                    context: DecodeContext,
                ) -> Result<(), prost::DecodeError> {
                    let mut rest = buf.chunk();
                    if wire_type == WireType::LengthDelimited
                        && let Ok(Ok(length)) = decode_varint(&mut rest).map(usize::try_from)
                        && let Some((column, after)) = rest.split_at_checked(length)
                        && super::$append(column, values)
                    {
                        buf.advance(buf.chunk().len() - after.len());
                        return Ok(());
                    }
                    prost::encoding::$module::merge_repeated(wire_type, values, buf, context)
                }
            }
        };
    }

    column!(float, f32, append_floats);
    column!(double, f64, append_floats);
    column!(bool, bool, append_flags);
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use prost::Message;

    use crate::v1::StepReply;

    /// The start of a `StepReply`, on prost's own code.
    #[derive(Message)]
    struct Stock {
        #[prost(float, repeated, tag = "1")]
        observations: Vec<f32>,
        #[prost(double, repeated, tag = "2")]
        rewards: Vec<f64>,
        #[prost(bool, repeated, tag = "3")]
        terminated: Vec<bool>,
    }

    /// A field of those three, packed or not, whose length may be wrong.
    fn field() -> impl Strategy<Value = Vec<u8>> {
        let byte = prop_oneof![8 => 0..2u8, 1 => any::<u8>()];
        let content = prop_oneof![vec(byte.clone(), 8), vec(byte, 0..20)];
        let wire_type = prop_oneof![9 => Just(2), 1 => 0..6u8];
        (1..4u8, wire_type, content, prop_oneof![9 => Just(0), 1 => 0..3u8]).prop_map(
            |(tag, wire_type, content, extra)| {
                [vec![tag << 3 | wire_type, content.len() as u8 + extra], content].concat()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn columns_are_read_refused_and_written_as_prost_does(fields in vec(field(), 0..4)) {
            let bytes = fields.concat();
            let ours = StepReply::decode(&bytes[..]).ok().map(|StepReply { observations, rewards, terminated, .. }| {
                StepReply { observations, rewards, terminated, ..StepReply::default() }.encode_to_vec()
            });
            prop_assert_eq!(ours, Stock::decode(&bytes[..]).ok().map(|stock| stock.encode_to_vec()));
        }
    }
}
