//! Where each quantity lives in a block, and under which name a snapshot stores it.
//!
//! Each part of an environment claims its rows from one [`Layout`] as it is built, and keeps the [`Span`] or [`Slot`]
//! that it gets. Snapshots are restored by these names, so rows may be reordered freely. Renaming a stored row, or
//! changing what it means, needs a migration.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use bytemuck::Pod;

use crate::lanes::{Row, clear_lane, rows_in, split, split_mut};
use crate::{InfoKey, Role};

/// A struct of rows that knows each field's name and size.
pub trait NamedRows: Pod {
    const FIELDS: &[(&str, usize)];
}

/// Defines a struct whose fields are rows or arrays of rows, and implements [`NamedRows`] for it.
macro_rules! named_rows {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_doc:meta])* $field_visibility:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $visibility struct $name {
            $($(#[$field_doc])* $field_visibility $field: $type,)*
        }

        impl $crate::layout::NamedRows for $name {
            const FIELDS: &[(&str, usize)] = &[$((stringify!($field), $crate::lanes::rows_in::<$type>()),)*];
        }
    };
}
pub(crate) use named_rows;

/// Consecutive rows of a block.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    start: usize,
    end: usize,
}

impl Span {
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// From its start to the end of a later one.
    pub fn through(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

impl Index<Span> for [Row] {
    type Output = [Row];

    #[inline(always)]
    fn index(&self, span: Span) -> &[Row] {
        &self[span.range()]
    }
}

impl IndexMut<Span> for [Row] {
    #[inline(always)]
    fn index_mut(&mut self, span: Span) -> &mut [Row] {
        &mut self[span.range()]
    }
}

/// Borrows several spans of one block at once. They must be in the order in which they were claimed.
#[inline(always)]
pub fn spans_mut<const N: usize>(mut block: &mut [Row], spans: [Span; N]) -> [&mut [Row]; N] {
    let mut parts: [&mut [Row]; N] = std::array::from_fn(|_| Default::default());
    for (part, span) in parts.iter_mut().zip(spans).rev() {
        (block, *part) = block[..span.end].split_at_mut(span.start);
    }
    parts
}

/// The rows of a block that hold one struct.
pub struct Slot<T> {
    pub span: Span,
    content: PhantomData<T>,
}

impl<T: Pod> Slot<T> {
    #[inline(always)]
    pub fn get<'a>(&self, block: &'a [Row]) -> &'a T {
        split(&block[self.span.start..]).0
    }

    #[inline(always)]
    pub fn get_mut<'a>(&self, block: &'a mut [Row]) -> &'a mut T {
        split_mut(&mut block[self.span.start..]).0
    }

    /// The rows of one field.
    pub fn field(&self, name: &str) -> Span
    where
        T: NamedRows,
    {
        let index = T::FIELDS.iter().position(|field| field.0 == name).expect("the struct has this field");
        let start = self.span.start + T::FIELDS[..index].iter().map(|field| field.1).sum::<usize>();
        Span { start, end: start + T::FIELDS[index].1 }
    }

    pub fn clear(&self, block: &mut [Row], lane: usize) {
        clear_lane(&mut block[self.span], lane);
    }
}

#[derive(Default)]
pub struct Layout {
    stored: Vec<(String, Span)>,
    rows: usize,
    first_map_row: Option<usize>,
    /// The infos that `info_parameters` adds, each with its row. It is None while that key is off.
    parameters: Option<Vec<(InfoKey, usize)>>,
}

impl Layout {
    pub fn new(offers_parameters: bool) -> Self {
        Self { parameters: offers_parameters.then(Vec::new), ..Self::default() }
    }

    pub fn offers_parameters(&self) -> bool {
        self.parameters.is_some()
    }

    /// Makes one row of a span the info `parameter_NAME`, if the config asks for those.
    pub fn offer(&mut self, name: &str, unit: &'static str, span: Span, index: usize) {
        if let Some(parameters) = &mut self.parameters {
            let key = InfoKey::value(format!("parameter_{name}"), unit).with_role(Role::Privileged);
            parameters.push((key, span.start + index));
        }
    }

    pub fn parameters(&self) -> &[(InfoKey, usize)] {
        self.parameters.as_deref().unwrap_or_default()
    }

    /// How many rows have been claimed so far.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The rows that observations and infos can count on. While they describe themselves, a block has no map.
    pub fn observable_rows(&self) -> usize {
        self.first_map_row.unwrap_or(self.rows)
    }

    /// What a snapshot holds, in the block's order.
    pub fn stored(&self) -> &[(String, Span)] {
        &self.stored
    }

    /// Rows that snapshots leave out, because they are worked out again from the others.
    pub fn cache(&mut self, rows: usize) -> Span {
        let start = self.rows;
        self.rows += rows;
        Span { start, end: self.rows }
    }

    pub fn section(&mut self, name: impl Into<String>, rows: usize) -> Span {
        let span = self.cache(rows);
        if rows > 0 {
            self.stored.push((name.into(), span));
        }
        span
    }

    /// A section that can be huge. It must be a task's last.
    pub fn map(&mut self, name: &str, rows: usize) -> Span {
        self.first_map_row = Some(self.rows);
        self.section(name, rows)
    }

    /// One row for each name.
    pub fn list(&mut self, owner: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Span {
        let start = self.rows;
        for name in names {
            self.section(format!("{owner}.{}", name.as_ref()), 1);
        }
        Span { start, end: self.rows }
    }

    pub fn slot<T: NamedRows>(&mut self, owner: &str) -> Slot<T> {
        let start = self.rows;
        for (field, rows) in T::FIELDS {
            self.section(format!("{owner}.{field}"), *rows);
        }
        Slot { span: Span { start, end: start + rows_in::<T>() }, content: PhantomData }
    }
}
