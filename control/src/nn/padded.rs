//! Moves matrices between layouts. The kernel takes rows that are padded to whole vectors.

use super::kernel::PAD;

/// A buffer that starts on a cache line, so that no vector straddles two.
#[derive(Default)]
pub struct Aligned(Vec<f32>);

impl Aligned {
    pub fn get(&mut self, len: usize) -> &mut [f32] {
        if self.0.len() < len + PAD {
            self.0 = vec![0.0; len + PAD];
        }
        let skip = self.0.as_ptr().addr().wrapping_neg() / size_of::<f32>() % PAD;
        &mut self.0[skip..skip + len]
    }
}

/// A row takes whole vectors. It avoids a large power of two, which would put every row into the same cache sets.
pub fn stride_for(columns: usize) -> usize {
    let padded = columns.next_multiple_of(PAD);
    if padded.is_multiple_of(128) { padded + PAD } else { padded }
}

pub fn pad_rows(dense: &[f32], columns: usize, padded: &mut [f32], stride: usize) {
    if columns == stride {
        return padded[..dense.len()].copy_from_slice(dense);
    }
    padded[..dense.len() / columns * stride].fill(0.0);
    for (dense, padded) in dense.chunks_exact(columns).zip(padded.chunks_exact_mut(stride)) {
        padded[..columns].copy_from_slice(dense);
    }
}

pub fn unpad_rows(padded: &[f32], stride: usize, dense: &mut [f32], columns: usize) {
    for (dense, padded) in dense.chunks_exact_mut(columns).zip(padded.chunks_exact(stride)) {
        dense.copy_from_slice(&padded[..columns]);
    }
}

pub fn unpadded(padded: &[f32], stride: usize, rows: usize, columns: usize) -> Vec<f32> {
    let mut dense = Vec::with_capacity(rows * columns);
    padded.chunks_exact(stride).take(rows).for_each(|row| dense.extend_from_slice(&row[..columns]));
    dense
}

/// The transpose of a dense matrix that has `columns` columns.
pub fn transposed(matrix: &[f32], columns: usize) -> Vec<f32> {
    let mut transposed = Vec::with_capacity(matrix.len());
    for column in 0..columns {
        transposed.extend(matrix.chunks_exact(columns).map(|row| row[column]));
    }
    transposed
}
