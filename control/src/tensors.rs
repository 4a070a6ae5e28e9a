//! Named arrays that are stored as safetensors.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};

/// The only metadata key: safetensors writes several in no fixed order, and our bytes must be reproducible.
const FORMAT_KEY: &str = "auv_format";
const NEWEST_VERSION: u64 = 2;
const CHECKSUM: &str = "checksum";

const _: () = assert!(cfg!(target_endian = "little"), "safetensors is little-endian");

/// Why a stored policy or checkpoint cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("the saved data is damaged or belongs to another config: {0}")]
    Damaged(String),
    #[error("the file has format version {found}, and this release reads up to {known}: use a newer release")]
    NewerFormat { found: u64, known: u64 },
}

/// A number type that [`Tensors`] can hold.
pub trait Element: bytemuck::Pod {
    #[doc(hidden)]
    fn wrap(values: Arc<Vec<Self>>) -> Values;
    #[doc(hidden)]
    fn unwrap(values: &Values) -> Option<&[Self]>;
}

macro_rules! elements {
    ($($variant:ident $type:ty),*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Values {
            $($variant(Arc<Vec<$type>>)),*
        }

        impl Values {
            fn read(dtype: Dtype, bytes: &[u8]) -> Option<Self> {
                match dtype {
                    $(Dtype::$variant => Some(Self::$variant(Arc::new(
                        bytes.chunks_exact(size_of::<$type>()).map(bytemuck::pod_read_unaligned).collect(),
                    ))),)*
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
            fn wrap(values: Arc<Vec<Self>>) -> Values {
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

/// Named arrays of `u8`, `u32`, `u64`, `f32` or `f64`.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensors {
    /// The oldest version of the format whose readers understand these arrays.
    pub(crate) version: u64,
    arrays: BTreeMap<String, Array>,
}

impl Default for Tensors {
    fn default() -> Self {
        Self { version: 1, arrays: BTreeMap::new() }
    }
}

pub fn damaged(name: &str, fault: &str) -> FormatError {
    FormatError::Damaged(format!("`{name}` {fault}"))
}

impl Tensors {
    pub fn insert<T: Element>(&mut self, name: &str, values: Vec<T>) {
        self.insert_shaped(name, vec![values.len()], values);
    }

    /// An `Arc` spares a large array its copy.
    pub fn insert_shaped<T: Element>(&mut self, name: &str, shape: Vec<usize>, values: impl Into<Arc<Vec<T>>>) {
        let values = values.into();
        assert_eq!(shape.iter().product::<usize>(), values.len(), "`{name}` does not fill its shape");
        self.arrays.insert(name.to_owned(), Array { shape, values: T::wrap(values) });
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.arrays.keys().map(String::as_str)
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.arrays.get(name).map(|array| array.shape.as_slice())
    }

    pub fn get<T: Element>(&self, name: &str) -> Result<&[T], FormatError> {
        let array = self.arrays.get(name).ok_or_else(|| damaged(name, "is missing"))?;
        T::unwrap(&array.values).ok_or_else(|| damaged(name, &format!("is not of type {}", std::any::type_name::<T>())))
    }

    /// An array that must have `len` values.
    pub fn get_exact<T: Element>(&self, name: &str, len: usize) -> Result<&[T], FormatError> {
        let values = self.get(name)?;
        if values.len() == len {
            Ok(values)
        } else {
            Err(damaged(name, &format!("has {} values, not {len}", values.len())))
        }
    }

    /// An array that must have `len` values, all finite.
    pub fn get_finite(&self, name: &str, len: usize) -> Result<&[f32], FormatError> {
        let values = self.get_exact::<f32>(name, len)?;
        if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(damaged(name, "is not finite")) }
    }

    /// An array of one value.
    pub fn scalar<T: Element>(&self, name: &str) -> Result<T, FormatError> {
        Ok(self.get_exact(name, 1)?[0])
    }

    /// The CRC-32 of each array's name and bytes, in the order of the names.
    fn checksum(&self) -> Array {
        let mut hasher = crc32fast::Hasher::new();
        for (name, array) in &self.arrays {
            hasher.update(name.as_bytes());
            hasher.update(array.values.raw().1);
        }
        Array { shape: vec![1], values: Values::U32(vec![hasher.finalize()].into()) }
    }

    /// Equal arrays give equal bytes. The library's writers would copy it all, or leave a stray file after a kill.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let checksum = self.checksum();
        let version = [(FORMAT_KEY.to_owned(), self.version.to_string())];
        let named = self.arrays.iter().map(|(name, array)| (name.as_str(), array));
        let mut arrays: Vec<_> = named.chain([(CHECKSUM, &checksum)]).collect();
        // The widest first, so that each is aligned.
        arrays.sort_by_key(|&(name, array)| (Reverse(array.values.raw().0), name));
        let places = arrays.iter().scan(0, |end, (name, Array { shape, values })| {
            let (dtype, bytes) = values.raw();
            let start = *end;
            *end += bytes.len();
            Some((name.to_string(), TensorInfo { dtype, shape: shape.clone(), data_offsets: (start, *end) }))
        });
        let metadata = Metadata::new(Some(version.into()), places.collect()).expect("each array fills its shape");
        let mut header = serde_json::to_vec(&metadata)?;
        header.resize(header.len().next_multiple_of(8), b' ');
        out.write_all(&(header.len() as u64).to_le_bytes())?;
        out.write_all(&header)?;
        arrays.iter().try_for_each(|(_, array)| out.write_all(array.values.raw().1))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("memory takes any write");
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let unreadable = |error| FormatError::Damaged(format!("it is not a whole safetensors file ({error})"));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        let version = match header.metadata().as_ref().and_then(|metadata| metadata.get(FORMAT_KEY)?.parse().ok()) {
            Some(version @ 1..=NEWEST_VERSION) => version,
            Some(found) if found > NEWEST_VERSION => {
                return Err(FormatError::NewerFormat { found, known: NEWEST_VERSION });
            }
            _ => return Err(damaged(FORMAT_KEY, "is not a version in its metadata, so auv-agent did not write it")),
        };
        let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let arrays = file.iter().map(|(name, view)| {
            let values = Values::read(view.dtype(), view.data()).ok_or_else(|| damaged(name, "has an unknown type"))?;
            Ok((name.to_owned(), Array { shape: view.shape().to_vec(), values }))
        });
        let mut tensors = Self { version, arrays: arrays.collect::<Result<_, _>>()? };
        if tensors.arrays.remove(CHECKSUM) != Some(tensors.checksum()) {
            return Err(FormatError::Damaged("its checksum does not match its content".into()));
        }
        Ok(tensors)
    }
}
