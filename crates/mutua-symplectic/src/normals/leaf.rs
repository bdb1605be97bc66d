//! One leaf `L(r)`, with its Kähler structure.

use std::marker::PhantomData;

use mutua_core::Result;
use mutua_numerics::Real;

use super::{Chart, check_variables, quarters};
use crate::map::fitted;
use crate::{Form, Function, Map, Metric, Symbol, Symplectic, VectorField};

/// The normals that share the unitriangular factor `r` of their covariance: `ℍⁿ`, with coordinates
/// `(m₁ … mₙ, s₁ … sₙ)`. None of its structure depends on `r`.
///
/// Below, `c = s / σ` is 1 or √2, as the [`Chart`] says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Leaf<C> {
    n: usize,
    chart: PhantomData<C>,
}

impl<C: Chart> Leaf<C> {
    /// A leaf of `n`-variate normals.
    ///
    /// # Errors
    /// Unless `n` is from 1 to 64.
    pub fn new(n: usize, _chart: C) -> Result<Self> {
        check_variables(n)?;
        Ok(Self { n, chart: PhantomData })
    }

    /// The number `n` of variables.
    pub fn variables(&self) -> usize {
        self.n
    }

    /// The Fisher metric `Σ (c² dmᵢ² + 2 dsᵢ²) / sᵢ²`.
    pub fn metric(&self) -> Metric {
        let n = self.n;
        let form = |k: usize| {
            let length = if k < n { C::SQUARED_RATIO } else { 2.0 }.sqrt();
            Form::new(2 * n, |x| [([k], length / x[n + k % n])])
        };
        Metric::from_coframe(2 * n, (0..2 * n).map(form).collect())
    }

    /// `J X`, where `J ∂m = (c/√2) ∂s` and `J² = −1`. Its coefficients are constant, so it is
    /// integrable.
    pub fn complex_structure(&self, field: &VectorField) -> VectorField {
        let (n, stretch) = (self.n, (C::SQUARED_RATIO / 2.0).sqrt());
        VectorField::new(2 * n, |x| {
            let vector = fitted(field.apply(x), 2 * n);
            (0..2 * n).map(
                move |k| if k < n { -vector[n + k] / stretch } else { vector[k - n] * stretch },
            )
        })
    }

    /// The Kähler form `√2 c Σ dmᵢ ∧ dsᵢ / sᵢ²`, for which `ω(X, J Y) = g(X, Y)` (Proposition 3).
    pub fn kahler_form(&self) -> Symplectic {
        self.area((2.0 * C::SQUARED_RATIO).sqrt())
    }

    /// The paper's `ω = 2 Σ dmᵢ ∧ dsᵢ / sᵢ²`, which is the Kähler form when `s = √2 σ`.
    pub fn omega(&self) -> Symplectic {
        self.area(2.0)
    }

    fn area(&self, factor: f64) -> Symplectic {
        let n = self.n;
        Symplectic(Form::new(2 * n, |x| {
            (0..n).map(|i| ([i, n + i], factor / x[n + i].square())).collect::<Vec<_>>()
        }))
    }

    /// The relative entropy of two points `(m, s, m′, s′)`:
    /// `½ Σ {c² (m′ − m)² / s′² + s²/s′² − 1 − ln(s²/s′²)}` (37).
    pub fn divergence(&self) -> Function {
        Function::new(4 * self.n, |x| {
            let [m, s, other_m, other_s] = quarters(x, self.n);
            let term =
                |i: usize| divergence::<C>((other_m[i] - m[i]) / other_s[i], s[i] / other_s[i]);
            (0..self.n).map(term).sum()
        })
    }

    /// The map from `(m, s)` to the coordinates `(m/s², 1/s²)`, which are affine for the
    /// e-connection (Proposition 1).
    pub fn affine_coordinates(&self) -> Map {
        Map::new(2 * self.n, |x| {
            let (m, s) = x.split_at(self.n);
            let precisions = s.iter().map(|s| s.square().recip());
            m.iter()
                .zip(precisions.clone())
                .map(|(&m, u)| m * u)
                .chain(precisions)
                .collect::<Vec<_>>()
        })
    }
}

/// One variable's relative entropy, from the shift of `m` in units of `s′`, and `s / s′`.
pub(super) fn divergence<C: Chart>(shift: Symbol, ratio: Symbol) -> Symbol {
    0.5 * (C::SQUARED_RATIO * shift.square() + (ratio.square() - 1.0)) - ratio.ln()
}
