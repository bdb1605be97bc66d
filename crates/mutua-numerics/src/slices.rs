//! Arithmetic on whole slices.

use crate::special::ln_add_exp;
use crate::{Kernel, Lanes, Real, dispatch, inlined};

/// `Σ aᵢ bᵢ`, as far as the shorter goes.
#[inline(always)]
pub fn dot<R: Real>(a: &[R], b: &[R]) -> R {
    if a.len() < 8 { add_products(R::zero(), a, b) } else { long_dot(a, b) }
}

#[inline(always)]
fn add_products<R: Real>(mut sum: R, a: &[R], b: &[R]) -> R {
    for (&a, &b) in a.iter().zip(b) {
        sum = a.mul_add(b, sum);
    }
    sum
}

/// Four sums do not wait for each other.
#[inline(always)]
fn long_dot<R: Real>(a: &[R], b: &[R]) -> R {
    inlined!(R, {
        let length = a.len().min(b.len());
        let ((a, a_rest), (b, b_rest)) =
            (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
        let mut sums = [R::zero(); 4];
        for (a, b) in a.iter().zip(b) {
            for k in 0..4 {
                sums[k] = a[k].mul_add(b[k], sums[k]);
            }
        }
        add_products((sums[0] + sums[2]) + (sums[1] + sums[3]), a_rest, b_rest)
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

/// Replaces each sum `s` by `ln(eˢ + weight · eᵗ)` for its term `t`, computed on SIMD lanes.
pub fn add_in_logarithms(sums: &mut [f64], weight: f64, terms: &[f64]) {
    struct Add<'a>(&'a mut [f64], f64, &'a [f64]);

    impl Kernel for Add<'_> {
        type Output = ();

        #[inline(always)]
        fn run<L: Lanes>(self) {
            for (sums, terms) in self.0.chunks_mut(L::LEN).zip(self.2.chunks(L::LEN)) {
                ln_add_exp(L::load_padded(sums), L::load_padded(terms) + self.1)
                    .store_truncated(sums);
            }
        }
    }
    dispatch(Add(sums, weight.ln(), terms));
}
