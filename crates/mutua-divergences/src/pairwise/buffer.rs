//! Memory for large matrices.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// Numbers that start as zeros. On Linux a large buffer asks for huge pages: the faults of small
/// ones take several times as long as filling them with divergences.
#[derive(Debug)]
pub(super) enum Buffer<T> {
    /// The numbers from an index on, which is at the start of a cache line.
    Heap(Vec<T>, usize),
    #[cfg(target_os = "linux")]
    Mapped(memmap2::MmapMut, usize),
}

impl<T: Pod> Buffer<T> {
    pub(super) fn zeros(length: usize) -> Self {
        #[cfg(target_os = "linux")]
        {
            const HUGE_PAGE: usize = 2 << 20;
            let bytes = length * size_of::<T>();
            if bytes >= HUGE_PAGE / 2
                && let Ok(map) = memmap2::MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE))
            {
                // If the advice is refused, small pages hold the same numbers.
                let _ = map.advise(memmap2::Advice::HugePage);
                return Self::Mapped(map, length);
            }
        }
        const LINE: usize = 64;
        let mut numbers = vec![T::zeroed(); length + LINE / size_of::<T>()];
        let start = numbers.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
        numbers.truncate(start + length);
        Self::Heap(numbers, start)
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(numbers, start) => &numbers[*start..],
            #[cfg(target_os = "linux")]
            Self::Mapped(map, length) => &bytemuck::cast_slice(map)[..*length],
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Heap(numbers, start) => &mut numbers[*start..],
            #[cfg(target_os = "linux")]
            Self::Mapped(map, length) => &mut bytemuck::cast_slice_mut(map)[..*length],
        }
    }
}

impl<T: Pod> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}
