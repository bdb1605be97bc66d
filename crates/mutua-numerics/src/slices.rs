//! Arithmetic on whole slices.

use crate::{Kernel, Lanes, Real, dispatch, inlined};

/// `Σ aᵢ bᵢ`, as far as the shorter goes.
#[inline(always)]
pub fn dot<R: Real>(a: &[R], b: &[R]) -> R {
    inlined!(R, {
        let length = a.len().min(b.len());
        let ((a_blocks, a_rest), (b_blocks, b_rest)) =
            (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
        let mut sum = R::zero();
        if !a_blocks.is_empty() {
            // Four sums do not wait for each other.
            let mut sums = [sum; 4];
            for (a, b) in a_blocks.iter().zip(b_blocks) {
                for k in 0..4 {
                    sums[k] = a[k].mul_add(b[k], sums[k]);
                }
            }
            sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
        }
        for (&a, &b) in a_rest.iter().zip(b_rest) {
            sum = a.mul_add(b, sum);
        }
        sum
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
