//! Arithmetic on whole slices.

use crate::{Kernel, Lanes, Real, dispatch, inlined};

/// `Σ aᵢ bᵢ`, as far as the shorter goes.
#[inline(always)]
pub fn dot<R: Real>(a: &[R], b: &[R]) -> R {
    let length = a.len().min(b.len());
    let (mut sum, mut done) = (R::zero(), 0);
    if length >= 8 {
        (sum, done) = (dot_of_blocks(a.as_chunks().0, b.as_chunks().0), length - length % 4);
    }
    for (&a, &b) in a[done..length].iter().zip(&b[done..length]) {
        sum = a.mul_add(b, sum);
    }
    sum
}

/// Four sums do not wait for each other.
#[inline(always)]
fn dot_of_blocks<R: Real>(a: &[[R; 4]], b: &[[R; 4]]) -> R {
    inlined!(R, {
        let mut sums = [R::zero(); 4];
        for (a, b) in a.iter().zip(b) {
            for k in 0..4 {
                sums[k] = a[k].mul_add(b[k], sums[k]);
            }
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    })
}

/// Adds `factor · addendᵢ` to each `targetᵢ`, as far as the shorter goes.
#[inline(always)]
pub fn add_multiple<R: Real>(target: &mut [R], factor: R, addend: &[R]) {
    for (target, &entry) in target.iter_mut().zip(addend) {
        *target = factor.mul_add(entry, *target);
    }
}

/// Replaces each value `v` by `exp(v − level)`, computed on SIMD lanes.
pub fn exponentiate(values: &mut [f64], level: f64) {
    struct Exponentiate<'a>(&'a mut [f64], f64);

    impl Kernel for Exponentiate<'_> {
        type Output = ();

        #[inline(always)]
        fn run<L: Lanes>(self) {
            for block in self.0.chunks_mut(L::LEN) {
                (L::load_padded(block) - self.1).exp().store_truncated(block);
            }
        }
    }
    dispatch(Exponentiate(values, level));
}
