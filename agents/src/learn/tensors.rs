//! Named arrays that are stored as safetensors.

use std::borrow::Cow;
use std::collections::BTreeMap;

use safetensors::{Dtype, SafeTensors, View};

use super::LearnError;

/// The only metadata key: safetensors writes several in no fixed order, and our bytes must be reproducible.
const FORMAT_KEY: &str = "auv_format";
const FORMAT_VERSION: u64 = 1;
const CHECKSUM: &str = "checksum";

const _: () = assert!(cfg!(target_endian = "little"), "safetensors is little-endian");

/// A number type that [`Tensors`] can hold.
pub trait Element: bytemuck::Pod {
    #[doc(hidden)]
    fn wrap(values: Vec<Self>) -> Values;
    #[doc(hidden)]
    fn unwrap(values: &Values) -> Option<&[Self]>;
}

macro_rules! elements {
    ($($variant:ident $type:ty),*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Values {
            $($variant(Vec<$type>)),*
        }

        impl Values {
            fn read(dtype: Dtype, bytes: &[u8]) -> Option<Self> {
                match dtype {
                    $(Dtype::$variant => Some(Self::$variant(
                        bytes.chunks_exact(size_of::<$type>()).map(bytemuck::pod_read_unaligned).collect(),
                    )),)*
                    _ => None,
                }
            }

            fn raw(&self) -> (Dtype, &[u8]) {
                match self {
                    $(Self::$variant(values) => (Dtype::$variant, bytemuck::cast_slice(values))),*
                }
            }
        }

        $(impl Element for $type {
            fn wrap(values: Vec<Self>) -> Values {
                Values::$variant(values)
            }

            fn unwrap(values: &Values) -> Option<&[Self]> {
                if let Values::$variant(values) = values { Some(values) } else { None }
            }
        })*
    };
}

elements!(U8 u8, U32 u32, U64 u64, F32 f32, F64 f64);

#[derive(Clone, Debug, PartialEq)]
struct Array {
    shape: Vec<usize>,
    values: Values,
}

impl View for &Array {
    fn dtype(&self) -> Dtype {
        self.values.raw().0
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        Cow::Borrowed(self.values.raw().1)
    }

    fn data_len(&self) -> usize {
        self.values.raw().1.len()
    }
}

/// Named arrays of `u8`, `u32`, `u64`, `f32` or `f64`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tensors(BTreeMap<String, Array>);

pub(super) fn damaged(name: &str, fault: &str) -> LearnError {
    LearnError::Damaged(format!("`{name}` {fault}"))
}

impl Tensors {
    pub fn insert<T: Element>(&mut self, name: &str, values: Vec<T>) {
        self.insert_shaped(name, vec![values.len()], values);
    }

    pub fn insert_shaped<T: Element>(&mut self, name: &str, shape: Vec<usize>, values: Vec<T>) {
        assert_eq!(shape.iter().product::<usize>(), values.len(), "`{name}` does not fill its shape");
        self.0.insert(name.to_owned(), Array { shape, values: T::wrap(values) });
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.0.get(name).map(|array| array.shape.as_slice())
    }

    pub fn get<T: Element>(&self, name: &str) -> Result<&[T], LearnError> {
        let array = self.0.get(name).ok_or_else(|| damaged(name, "is missing"))?;
        T::unwrap(&array.values).ok_or_else(|| damaged(name, &format!("is not of type {}", std::any::type_name::<T>())))
    }

    /// An array that must have `len` values.
    pub fn get_exact<T: Element>(&self, name: &str, len: usize) -> Result<&[T], LearnError> {
        let values = self.get(name)?;
        if values.len() == len {
            Ok(values)
        } else {
            Err(damaged(name, &format!("has {} values, not {len}", values.len())))
        }
    }

    /// An array that must have `len` values, all finite.
    pub fn get_finite(&self, name: &str, len: usize) -> Result<&[f32], LearnError> {
        let values = self.get_exact::<f32>(name, len)?;
        if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(damaged(name, "is not finite")) }
    }

    /// An array of one value.
    pub fn scalar<T: Element>(&self, name: &str) -> Result<T, LearnError> {
        Ok(self.get_exact(name, 1)?[0])
    }

    /// The CRC-32 of each array's name and bytes, in the order of the names.
    fn checksum(&self) -> Array {
        let mut hasher = crc32fast::Hasher::new();
        for (name, array) in &self.0 {
            hasher.update(name.as_bytes());
            hasher.update(array.values.raw().1);
        }
        Array { shape: vec![1], values: Values::U32(vec![hasher.finalize()]) }
    }

    /// Equal arrays give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (checksum, metadata) = (self.checksum(), [(FORMAT_KEY.to_owned(), FORMAT_VERSION.to_string())]);
        let arrays = self.0.iter().map(|(name, array)| (name.as_str(), array)).chain([(CHECKSUM, &checksum)]);
        safetensors::serialize(arrays, Some(metadata.into())).expect("each array fills its shape")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LearnError> {
        let unreadable = |error| LearnError::Damaged(format!("it is not a whole safetensors file ({error})"));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        match header.metadata().as_ref().and_then(|metadata| metadata.get(FORMAT_KEY)?.parse().ok()) {
            Some(FORMAT_VERSION) => {}
            Some(found) if found > FORMAT_VERSION => {
                return Err(LearnError::NewerFormat { found, known: FORMAT_VERSION });
            }
            _ => return Err(damaged(FORMAT_KEY, "is not a version in its metadata, so auv-agent did not write it")),
        }
        let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let arrays = file.iter().map(|(name, view)| {
            let values = Values::read(view.dtype(), view.data()).ok_or_else(|| damaged(name, "has an unknown type"))?;
            Ok((name.to_owned(), Array { shape: view.shape().to_vec(), values }))
        });
        let mut tensors = Self(arrays.collect::<Result<_, _>>()?);
        if tensors.0.remove(CHECKSUM) != Some(tensors.checksum()) {
            return Err(LearnError::Damaged("its checksum does not match its content".into()));
        }
        Ok(tensors)
    }
}
