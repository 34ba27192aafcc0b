//! Storage that vector loads can read at full speed.

use std::ops::{Deref, DerefMut};

/// Values in a cache line, and in the widest vector.
pub(crate) const LINE: usize = 16;

/// Values that start on a cache line, with a spare line after them.
#[derive(Debug, Default)]
pub struct Buffer {
    storage: Vec<f32>,
    start: usize,
    len: usize,
}

impl Buffer {
    /// `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let mut buffer = Self::default();
        buffer.resize(len);
        buffer
    }

    /// Empty, but able to grow to `len` without allocating.
    pub fn with_capacity(len: usize) -> Self {
        Self {
            storage: Vec::with_capacity(len + 2 * LINE),
            start: 0,
            len: 0,
        }
    }

    /// Changes the length. New values are zeros, or left from earlier use.
    pub fn resize(&mut self, len: usize) {
        if self.storage.len() < len + 2 * LINE {
            self.storage.resize(len + 2 * LINE, 0.0);
            let start = self.storage.as_ptr().align_offset(LINE * size_of::<f32>()) % LINE;
            if start != self.start {
                self.storage
                    .copy_within(self.start..self.start + self.len, start);
                self.start = start;
            }
        }
        self.len = len;
    }

    /// Replaces the contents with `len` zeros.
    pub fn clear_to(&mut self, len: usize) {
        self.resize(len);
        self.fill(0.0);
    }

    /// Replaces the contents with a copy of `values`.
    pub fn set(&mut self, values: &[f32]) {
        self.resize(values.len());
        self.copy_from_slice(values);
    }

    /// The values and the spare line, which lets a kernel load whole vectors at the end.
    pub fn padded(&self) -> &[f32] {
        &self.storage[self.start..]
    }

    #[cfg(test)]
    pub(crate) fn capacity(&self) -> usize {
        self.storage.capacity()
    }
}

impl From<&[f32]> for Buffer {
    fn from(values: &[f32]) -> Self {
        let mut buffer = Self::default();
        buffer.set(values);
        buffer
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self::from(&self[..])
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.len]
    }
}
