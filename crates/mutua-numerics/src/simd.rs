//! Running a kernel on the widest instruction set that the processor has.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod elementary;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector;

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::Real;

/// Several `f64` that are computed together. Plain `f64` is the case of one lane.
///
/// On vectors `exp` gives 0 where the true value is subnormal.
pub trait Lanes: Real {
    /// How many numbers it holds: 1 or 8.
    const LEN: usize;

    /// The first [`LEN`](Lanes::LEN) entries of `values`, which must have as many.
    fn load(values: &[f64]) -> Self;
    /// Writes the first [`LEN`](Lanes::LEN) entries of `values`, which must have as many.
    fn store(self, values: &mut [f64]);
    /// The sum of the lanes, in a fixed order.
    fn sum(self) -> f64;

    /// Like [`load`](Lanes::load), but a short, non-empty slice is padded with its last entry.
    #[inline(always)]
    fn load_padded(values: &[f64]) -> Self {
        if values.len() >= Self::LEN {
            return Self::load(values);
        }
        let mut padded = [values[values.len() - 1]; MAX_LANES];
        padded[..values.len()].copy_from_slice(values);
        Self::load(&padded)
    }

    /// Like [`store`](Lanes::store), but a short slice gets as many lanes as it has room for.
    #[inline(always)]
    fn store_truncated(self, values: &mut [f64]) {
        if values.len() >= Self::LEN {
            return self.store(values);
        }
        let mut padded = [0.0; MAX_LANES];
        self.store(&mut padded);
        values.copy_from_slice(&padded[..values.len()]);
    }
}

const MAX_LANES: usize = 8;

impl Lanes for f64 {
    const LEN: usize = 1;

    #[inline(always)]
    fn load(values: &[f64]) -> f64 {
        values[0]
    }

    #[inline(always)]
    fn store(self, values: &mut [f64]) {
        values[0] = self;
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        self
    }
}

/// A computation written once for every width of [`Lanes`].
pub trait Kernel {
    /// What it returns.
    type Output;

    /// Does the work. Mark it `#[inline(always)]`, or it is compiled without the instruction set.
    fn run<L: Lanes>(self) -> Self::Output;
}

/// Runs `kernel` on the [current](InstructionSet::current) instruction set.
///
/// ```
/// use mutua_numerics::{Kernel, Lanes, dispatch};
///
/// struct Exponentiate<'a>(&'a mut [f64]);
///
/// impl Kernel for Exponentiate<'_> {
///     type Output = ();
///
///     #[inline(always)]
///     fn run<L: Lanes>(self) {
///         for block in self.0.chunks_mut(L::LEN) {
///             L::load_padded(block).exp().store_truncated(block);
///         }
///     }
/// }
///
/// let mut values = [0.0; 11];
/// dispatch(Exponentiate(&mut values));
/// assert_eq!(values, [1.0; 11]);
/// ```
#[inline]
pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    InstructionSet::current().run_available(kernel)
}

/// The instructions that a [`Kernel`] may run on, narrowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstructionSet {
    /// Plain `f64`, on any processor.
    Portable,
    /// Arm NEON.
    Neon,
    /// x86-64 AVX2 with fused multiply-add.
    Avx2,
    /// x86-64 AVX-512.
    Avx512,
}

/// The place in [`InstructionSet::ALL`] of an available set, once one has been chosen.
static CURRENT: AtomicU8 = AtomicU8::new(UNCHOSEN);
const UNCHOSEN: u8 = u8::MAX;

impl InstructionSet {
    /// Every instruction set, narrowest first.
    pub const ALL: [Self; 4] = [Self::Portable, Self::Neon, Self::Avx2, Self::Avx512];

    /// The widest one that the processor has and the [limit](Self::set_limit) allows.
    #[inline]
    pub fn current() -> Self {
        Self::ALL.get(usize::from(CURRENT.load(Relaxed))).copied().unwrap_or_else(Self::choose)
    }

    #[cold]
    fn choose() -> Self {
        // A limit that another thread has just set stands.
        let widest = Self::Avx512.or_narrower() as u8;
        let _ = CURRENT.compare_exchange(UNCHOSEN, widest, Relaxed, Relaxed);
        Self::current()
    }

    /// Keeps the whole process from using anything wider, to compare instruction sets.
    pub fn set_limit(widest: Self) {
        CURRENT.store(widest.or_narrower() as u8, Relaxed);
    }

    fn or_narrower(self) -> Self {
        Self::ALL
            .into_iter()
            .rfind(|&set| set <= self && set.is_available())
            .unwrap_or(Self::Portable)
    }

    /// Whether this processor has it.
    #[inline]
    pub fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "aarch64")]
            Self::Neon => fearless_simd::Level::new().as_neon().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => fearless_simd::Level::new().as_avx2().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => fearless_simd::Level::new().as_avx512().is_some(),
            _ => false,
        }
    }

    /// Runs `kernel` on this instruction set, or on plain `f64` if the processor lacks it.
    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        if self.is_available() { self } else { Self::Portable }.run_available(kernel)
    }

    #[inline]
    fn run_available<K: Kernel>(self, kernel: K) -> K::Output {
        match self {
            #[cfg(target_arch = "aarch64")]
            Self::Neon => vector::run::<fearless_simd::Neon, K>(kernel),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => vector::run::<fearless_simd::Avx2, K>(kernel),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => vector::run::<fearless_simd::Avx512, K>(kernel),
            _ => run_portably(kernel),
        }
    }
}

/// Out of line, like the others, so that it does not crowd its caller.
#[inline(never)]
fn run_portably<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<f64>()
}
