//! Functions that can be evaluated in any [`Real`], and what follows from that.

use crate::{Dual, Matrix, Numbers, Real, Tracked, Wide};

/// A real function of several variables, written once for every [`Real`].
///
/// A Rust closure cannot be generic, so [`formula!`](crate::formula!) stands in for one.
pub trait Formula {
    /// Its value at `x`. Mark it `#[inline(always)]` if it is to run on lanes.
    fn evaluate<R: Real>(&self, x: &[R]) -> R;
}

impl<F: Formula> Formula for &F {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        F::evaluate(self, x)
    }
}

/// Makes a [`Formula`] from closure syntax. The argument is a slice, and the scalar type is `R`.
///
/// Captured variables are listed first, each with its type, and are seen by reference.
///
/// ```
/// use mutua_numerics::{Formula, formula};
///
/// let stiffness = 3.0;
/// let energy = formula!([stiffness: f64] |x| x[0].square() * *stiffness + R::one());
/// assert_eq!(energy.evaluate(&[2.0]), 13.0);
/// ```
#[macro_export]
macro_rules! formula {
    ($([$($name:ident: $type:ty),* $(,)?])? |$x:pat_param| $body:expr) => {{
        #[derive(Clone)]
        struct Closure { $($($name: $type),*)? }

        impl $crate::Formula for Closure {
            #[inline(always)]
            fn evaluate<R: $crate::Real>(&self, $x: &[R]) -> R {
                let Self { $($($name),*)? } = self;
                $body
            }
        }

        Closure { $($($name),*)? }
    }};
}

/// The first derivatives of `formula` at `x`.
#[inline(always)]
pub fn gradient<R: Real>(formula: &impl Formula, x: &[R]) -> Numbers<R> {
    let mut moved: Numbers<Dual<R>> = x.iter().map(|&value| Dual::fixed(value)).collect();
    let mut slopes = Numbers::with_capacity(x.len());
    for i in 0..x.len() {
        moved[i].0[1] = R::one();
        slopes.push(formula.evaluate(&moved).0[1]);
        moved[i].0[1] = R::zero();
    }
    slopes
}

/// The second derivatives of `formula` at `x`.
#[inline(always)]
pub fn hessian<R: Real>(formula: &impl Formula, x: &[R]) -> Matrix<R> {
    let mut moved: Numbers<Dual<Dual<R>>> =
        x.iter().map(|&value| Dual::fixed(Dual::fixed(value))).collect();
    let mut second = Matrix::zeros(x.len(), x.len());
    for i in 0..x.len() {
        moved[i].0[1].0[0] = R::one();
        for j in 0..i + 1 {
            moved[j].0[0].0[1] = R::one();
            second[(i, j)] = formula.evaluate(&moved).0[1].0[1];
            second[(j, i)] = second[(i, j)];
            moved[j].0[0].0[1] = R::zero();
        }
        moved[i].0[1].0[0] = R::zero();
    }
    second
}

/// What [`evaluate_accurately`] found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Accurate {
    /// The value: 0 if it cannot be told from 0, and NaN only if the formula is undefined.
    pub value: f64,
    /// A bound on its absolute error.
    pub error: f64,
    /// Whether an infinite `value` stands for a finite number beyond the range of `f64`.
    pub overflowed: bool,
}

/// Evaluates in `f64` with a rounding bound, and again in [`Wide`] if that bound is more than
/// `tolerance` times the value.
pub fn evaluate_accurately(formula: &impl Formula, x: &[f64], tolerance: f64) -> Accurate {
    fn tracked<R: Real>(formula: &impl Formula, x: &[f64]) -> Tracked<R> {
        let mut exact = Numbers::from_elem(Tracked::zero(), x.len());
        exact.iter_mut().zip(x).for_each(|(exact, &value)| *exact = Tracked::constant(value));
        formula.evaluate(&exact)
    }
    let Tracked { value, error } = tracked::<f64>(formula, x);
    if value.is_finite() && error <= tolerance * value.abs() {
        return Accurate { value, error, overflowed: false };
    }
    tracked::<Wide>(formula, x).into()
}

impl From<Tracked<Wide>> for Accurate {
    fn from(Tracked { value: wide, error }: Tracked<Wide>) -> Self {
        let value = f64::from(wide);
        if value.is_infinite() {
            return Self { value, error: 0.0, overflowed: wide.is_finite() };
        }
        let (value, error) = if wide.abs().less(error) {
            (0.0, error * 2.0)
        } else {
            (value, error + (wide - value).abs())
        };
        let error = f64::from(error);
        Self { value, error: if error.is_nan() { f64::INFINITY } else { error }, overflowed: false }
    }
}
