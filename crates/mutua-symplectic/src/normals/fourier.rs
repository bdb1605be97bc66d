//! The correspondences `F(ε, δ)`, and the functions that go with them.

use mutua_core::Result;
use mutua_numerics::{Real, Wide};

use super::leaf::divergence;
use super::{Chart, Gaussian, IntensiveGeodesic, Leaf, LeafPoint, quarters};
use crate::check::{check_dimension, check_finite, check_positive};
use crate::{Correspondence, Function, Map, Submanifold};

/// The tertiary leaf `F(ε, δ) = {mᵢ/sᵢ + (Mᵢ − εᵢ)/Sᵢ = 0, sᵢSᵢ = δᵢ}`, which is the graph of the
/// Fourier-like map `(m, s) ↦ (ε − δ m/s², δ/s)`. With ε = 0 that map exchanges convolution and the
/// Bayesian product (Proposition 8).
///
/// ```
/// use mutua_symplectic::densities::Normal;
/// use mutua_symplectic::{Fourier, Sigma};
///
/// let image = Fourier::new(&[0.0], &[1.0], Sigma)?.carry_normal(&Normal::new(2.0, 0.5)?)?;
/// assert_eq!(image, Normal::new(-8.0, 2.0)?);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Fourier<C> {
    epsilon: Vec<f64>,
    delta: Vec<f64>,
    chart: C,
}

/// One variable of the map.
fn image<R: Real>([m, s]: [R; 2], epsilon: f64, delta: f64) -> [R; 2] {
    [-(m * delta / s.square()) + epsilon, s.recip() * delta]
}

impl<C: Chart> Fourier<C> {
    /// The leaf with these labels.
    ///
    /// # Errors
    /// Unless ε is finite and δ is positive, with one entry for each of at least one variable.
    pub fn new(epsilon: &[f64], delta: &[f64], chart: C) -> Result<Self> {
        check_dimension(delta.len(), epsilon.len().max(1))?;
        check_dimension(epsilon.len(), delta.len())?;
        check_finite("epsilon", epsilon)?;
        check_positive("delta", delta)?;
        Ok(Self { epsilon: epsilon.to_vec(), delta: delta.to_vec(), chart })
    }

    /// ε.
    pub fn epsilon(&self) -> &[f64] {
        &self.epsilon
    }

    /// δ.
    pub fn delta(&self) -> &[f64] {
        &self.delta
    }

    /// The same pairs of normals in another chart. δ doubles from `s = σ` to `s = √2 σ`.
    ///
    /// # Errors
    /// δ leaves the range of `f64`.
    pub fn in_chart<D: Chart>(&self, chart: D) -> Result<Fourier<D>> {
        let ratio = D::SQUARED_RATIO / C::SQUARED_RATIO;
        let delta: Vec<_> = self.delta.iter().map(|delta| delta * ratio).collect();
        Fourier::new(&self.epsilon, &delta, chart)
    }

    /// The left sides of its `2n` equations, as a map of `(m, s, M, S)`. The first `n` are those of
    /// the secondary leaf `F(ε)`.
    pub fn equations(&self) -> Map {
        let n = self.delta.len();
        Map::new(4 * n, |x| {
            let [m, s, big_m, big_s] = quarters(x, n);
            let balances = (0..n).map(|i| m[i] / s[i] + (big_m[i] - self.epsilon[i]) / big_s[i]);
            balances.chain((0..n).map(|i| s[i] * big_s[i] - self.delta[i])).collect::<Vec<_>>()
        })
    }

    /// The zero set of those equations, as a correspondence from `(L, ω₁)` to `(L, ω₂)`. It is
    /// Lagrangian (Proposition 4).
    ///
    /// # Errors
    /// As for [`Leaf::new`].
    pub fn correspondence(&self) -> Result<Correspondence> {
        let omega = Leaf::new(self.delta.len(), self.chart)?.omega();
        Correspondence::new(&omega, &omega, Submanifold::zero_set(self.equations()))
    }

    /// The map `(m, s) ↦ (M, S)` of which it is the graph.
    pub fn map(&self) -> Map {
        let n = self.delta.len();
        Map::new(2 * n, |x| {
            let images: Vec<_> =
                (0..n).map(|i| image([x[i], x[n + i]], self.epsilon[i], self.delta[i])).collect();
            (0..2 * n).map(move |k| images[k % n][k / n])
        })
    }

    /// The stereograph `f(ε, δ)` on `(m, s, M, S)`: the relative entropy from `(m, s)` to the point
    /// that the map sends to `(M, S)`. With `k = sS/δ` and `c = s/σ` it is
    /// `½ Σ {c² ((M − ε)/S + k m/s)² + k² − 1 − 2 ln k}` (38).
    pub fn stereograph(&self) -> Function {
        let n = self.delta.len();
        Function::new(4 * n, |x| {
            let [m, s, big_m, big_s] = quarters(x, n);
            let term = |i: usize| {
                let ratio = s[i] * big_s[i] / self.delta[i];
                divergence::<C>(
                    (big_m[i] - self.epsilon[i]) / big_s[i] + ratio * m[i] / s[i],
                    ratio,
                )
            };
            (0..n).map(term).sum()
        })
    }

    /// The image of a point, on the leaf with the same `r`.
    ///
    /// # Errors
    /// The numbers of variables differ.
    pub fn carry(&self, point: &LeafPoint<C>) -> Result<LeafPoint<C>> {
        check_dimension(point.variables(), self.delta.len())?;
        Ok(point.mapped(|i, pair: [Wide; 2]| image(pair, self.epsilon[i], self.delta[i])))
    }

    /// The image of a normal.
    ///
    /// # Errors
    /// As for [`carry`](Self::carry), [`LeafPoint::from_normal`] and [`LeafPoint::to_normal`].
    pub fn carry_normal<N: Gaussian>(&self, normal: &N) -> Result<N> {
        self.carry(&LeafPoint::from_normal(normal, self.chart)?)?.to_normal(normal)
    }

    /// The image of an intensive e-geodesic, which is another: its point at `1/t` is the image of
    /// the point at `t` (Proposition 9).
    ///
    /// # Errors
    /// The numbers of variables differ, or a coefficient leaves the range of `f64`.
    pub fn carry_geodesic(&self, curve: &IntensiveGeodesic<C>) -> Result<IntensiveGeodesic<C>> {
        let (n, [a, b, c]) = (self.delta.len(), curve.coefficients());
        check_dimension(c.len(), n)?;
        let rates: Vec<_> = (0..n).map(|i| 1.0 / (c[i] * self.delta[i].powi(2))).collect();
        let slope = |i: usize| (self.epsilon[i] - b[i] * self.delta[i]) * rates[i];
        let offset = |i: usize| -a[i] * self.delta[i] * rates[i];
        let (slopes, offsets): (Vec<_>, Vec<_>) = (0..n).map(|i| (slope(i), offset(i))).unzip();
        IntensiveGeodesic::new(&slopes, &offsets, &rates, self.chart)
    }
}
