//! Memory for large matrices.

use std::ops::{Deref, DerefMut};

/// Numbers that start as zeros. On Linux a large buffer asks for huge pages: the faults of small
/// ones take several times as long as filling them with divergences.
#[derive(Debug)]
pub(super) enum Buffer {
    /// The numbers from an index on, which is at the start of a cache line.
    Heap(Vec<f64>, usize),
    #[cfg(target_os = "linux")]
    Mapped(memmap2::MmapMut, usize),
}

impl Buffer {
    pub(super) fn zeros(length: usize) -> Self {
        #[cfg(target_os = "linux")]
        {
            const HUGE_PAGE: usize = 2 << 20;
            let bytes = length * size_of::<f64>();
            if bytes >= HUGE_PAGE / 2
                && let Ok(map) = memmap2::MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE))
            {
                // If the advice is refused, small pages hold the same numbers.
                let _ = map.advise(memmap2::Advice::HugePage);
                return Self::Mapped(map, length);
            }
        }
        const LINE: usize = 64;
        let mut numbers = vec![0.0; length + LINE / size_of::<f64>()];
        let start = numbers.as_ptr().addr().wrapping_neg() % LINE / size_of::<f64>();
        numbers.truncate(start + length);
        Self::Heap(numbers, start)
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Heap(numbers, start) => &numbers[*start..],
            #[cfg(target_os = "linux")]
            Self::Mapped(map, length) => &bytemuck::cast_slice(map)[..*length],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Heap(numbers, start) => &mut numbers[*start..],
            #[cfg(target_os = "linux")]
            Self::Mapped(map, length) => &mut bytemuck::cast_slice_mut(map)[..*length],
        }
    }
}
