//! A normal as a point of its leaf.

use std::marker::PhantomData;
use std::sync::Arc;

use mutua_core::{Error, Result, parallel};
use mutua_manifold::CholeskyPoint;
use mutua_numerics::{Matrix, Real, Wide};

use super::gaussian::{rounded, rounded_scale};
use super::{Chart, Gaussian};
use crate::check::{check_dimension, check_positive};

/// The normal with mean `Rᵀm` and covariance `Rᵀ diag(σ²) R`, as the point `(m, s)` of the leaf
/// `L(R)`. `R` is upper unitriangular.
///
/// It is held to 74 digits and without overflow, so that even a nearly singular covariance comes
/// back correctly rounded. Converting takes time cubic in the number of variables.
#[derive(Debug, Clone)]
pub struct LeafPoint<C> {
    /// Each `[mᵢ, sᵢ]`.
    pairs: Vec<[Wide; 2]>,
    /// `Rᵀ`.
    lower: Arc<Matrix<Wide>>,
    chart: PhantomData<C>,
}

/// A sum that is exactly zero where only rounding is left, so that zeros of the input come back.
fn cancelling_sum(terms: impl Iterator<Item = Wide>) -> Wide {
    let (sum, largest) = terms
        .fold((Wide::zero(), Wide::zero()), |(sum, most), term| (sum + term, most.max(term.abs())));
    if sum.abs().less(largest * 1e-45) { Wide::zero() } else { sum }
}

impl<C: Chart> LeafPoint<C> {
    /// The point with these coordinates. `r` holds the entries of `R` above its diagonal, row by row.
    ///
    /// # Errors
    /// As for [`CholeskyPoint::new`].
    pub fn new(m: &[f64], s: &[f64], r: &[f64], _chart: C) -> Result<Self> {
        let checked = CholeskyPoint::new(m, s, r)?;
        let lower = Matrix::from_fn(m.len(), m.len(), |i, j| checked.triangle()[(j, i)].into());
        let pairs = m.iter().zip(s).map(|(&m, &s)| [m.into(), s.into()]).collect();
        Ok(Self { pairs, lower: Arc::new(lower), chart: PhantomData })
    }

    /// The point of a normal.
    ///
    /// # Errors
    /// The distribution is not normal.
    pub fn from_normal(normal: &impl Gaussian, _chart: C) -> Result<Self> {
        let (mean, covariance) = normal.moments()?;
        let mut lower = Matrix::identity(mean.len());
        let (mut variances, mut pairs) = (Vec::<Wide>::new(), Vec::<[Wide; 2]>::new());
        for (i, &mean) in mean.iter().enumerate() {
            // Row i of Rᵀ diag(σ²), negated.
            let mut row = Vec::<Wide>::new();
            for j in 0..=i {
                let known = row.iter().zip(lower.row(j)).map(|(&a, &b)| a * b);
                let rest = cancelling_sum(known.chain([covariance[(i, j)]]));
                if j < i {
                    lower[(i, j)] = rest / variances[j];
                    row.push(-rest);
                } else {
                    variances.push(rest);
                }
            }
            if !variances[i].above(0.0) {
                return Err(Error::InvalidInput("the covariance is not positive definite".into()));
            }
            let known = pairs.iter().zip(lower.row(i)).map(|(&[m, _], &entry)| -m * entry);
            pairs.push([
                cancelling_sum(known.chain([mean])),
                (variances[i] * C::SQUARED_RATIO).sqrt(),
            ]);
        }
        Ok(Self { pairs, lower: Arc::new(lower), chart: PhantomData })
    }

    /// Its normal, in the family of `like`.
    ///
    /// # Errors
    /// A parameter is beyond the range of `f64`, the covariance is singular once rounded, or the
    /// family cannot have this many variables.
    pub fn to_normal<N: Gaussian>(&self, like: &N) -> Result<N> {
        let rows = parallel::map_indices(self.variables(), |i| {
            let row = || self.pairs.iter().zip(&self.lower.row(i)[..=i]);
            let weighted: Vec<_> =
                row().map(|([_, s], &r)| s.square() * r / C::SQUARED_RATIO).collect();
            let entry =
                |j| cancelling_sum(weighted.iter().zip(self.lower.row(j)).map(|(&a, &b)| a * b));
            let entries: Vec<_> = (i..self.variables()).map(entry).collect();
            (cancelling_sum(row().map(|(&[m, _], &r)| m * r)), entries)
        });
        let (mean, triangle): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        like.with_moments(&mean, &Matrix::from_upper_triangle(mean.len(), &triangle.concat()))
    }

    /// The number `n` of variables.
    pub fn variables(&self) -> usize {
        self.pairs.len()
    }

    /// `(m₁ … mₙ, s₁ … sₙ)`.
    ///
    /// # Errors
    /// One is beyond the range of `f64`.
    pub fn coordinates(&self) -> Result<Vec<f64>> {
        let means = self.pairs.iter().map(|&[m, _]| rounded("a location m", m));
        means.chain(self.pairs.iter().map(|&[_, s]| rounded_scale("a scale s", s))).collect()
    }

    /// The entries of `R` above its diagonal, row by row, which name its leaf.
    ///
    /// # Errors
    /// One is beyond the range of `f64`.
    pub fn triangle(&self) -> Result<Vec<f64>> {
        let n = self.variables();
        let places = (0..n).flat_map(|i| (i + 1..n).map(move |j| (j, i)));
        places.map(|place| rounded("an entry of r", self.lower[place])).collect()
    }

    /// The same normal in another chart.
    pub fn in_chart<D: Chart>(&self, _chart: D) -> LeafPoint<D> {
        let stretch = Wide::from(D::SQUARED_RATIO / C::SQUARED_RATIO).sqrt();
        let Self { pairs, lower, .. } = self.mapped(|_, [m, s]| [m, s * stretch]);
        LeafPoint { pairs, lower, chart: PhantomData }
    }

    /// The convolution `(m + m′, √(s² + s′²))` (Proposition 2).
    ///
    /// # Errors
    /// The two are not on one leaf, to a relative 1e-12.
    pub fn convolution(&self, other: &Self) -> Result<Self> {
        self.combined(other, &|[m, s], [other_m, other_s]| {
            [m + other_m, (s.square() + other_s.square()).sqrt()]
        })
    }

    /// The Bayesian product `((m s′² + m′ s²) / (s² + s′²), s s′ / √(s² + s′²))` (Proposition 2).
    ///
    /// # Errors
    /// As for [`convolution`](Self::convolution).
    pub fn bayesian_product(&self, other: &Self) -> Result<Self> {
        self.combined(other, &|[m, s], [other_m, other_s]| {
            let sum = s.square() + other_s.square();
            [(m * other_s.square() + other_m * s.square()) / sum, s * other_s / sum.sqrt()]
        })
    }

    /// The convolution `(K m, √K s)` of `K` copies. `K` need not be whole.
    ///
    /// # Errors
    /// Unless `copies` is positive and finite.
    pub fn convolution_power(&self, copies: f64) -> Result<Self> {
        let root = root_of(copies)?;
        Ok(self.mapped(|_, [m, s]| [m * copies, s * root]))
    }

    /// The Bayesian product `(m, s/√K)` of `K` copies. `K` need not be whole.
    ///
    /// # Errors
    /// Unless `copies` is positive and finite.
    pub fn bayesian_power(&self, copies: f64) -> Result<Self> {
        let root = root_of(copies)?;
        Ok(self.mapped(|_, [m, s]| [m, s / root]))
    }

    pub(super) fn mapped(&self, rule: impl Fn(usize, [Wide; 2]) -> [Wide; 2]) -> Self {
        let pairs = self.pairs.iter().enumerate().map(|(i, &pair)| rule(i, pair)).collect();
        Self { pairs, lower: Arc::clone(&self.lower), chart: PhantomData }
    }

    fn combined(
        &self,
        other: &Self,
        rule: &dyn Fn([Wide; 2], [Wide; 2]) -> [Wide; 2],
    ) -> Result<Self> {
        let n = self.variables();
        check_dimension(other.variables(), n)?;
        let agree = |(i, j): (usize, usize)| {
            // An entry of R has the units of sᵢ/sⱼ.
            let unit = |point: &Self| point.pairs[i][1] / point.pairs[j][1];
            let (own, others) = (self.lower[(i, j)], other.lower[(i, j)]);
            (own - others).abs().less((own.abs() + unit(self).min(unit(other))) * 1e-12)
        };
        if !(0..n).flat_map(|i| (0..i).map(move |j| (i, j))).all(agree) {
            return Err(Error::InvalidInput("the two normals lie on different leaves".into()));
        }
        Ok(self.mapped(|i, pair| rule(pair, other.pairs[i])))
    }
}

fn root_of(copies: f64) -> Result<Wide> {
    check_positive("copies", &[copies])?;
    Ok(Wide::from(copies).sqrt())
}
