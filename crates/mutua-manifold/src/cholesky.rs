//! Multivariate normals in the Cholesky chart (μ, σ, r), as explicit formulas. The numbers in
//! parentheses are those of Mori's *Global Geometry of Bayesian Statistics*.

mod connection;

use mutua_core::{Error, Estimate, Result, Space, Tolerance};
use mutua_densities::MultivariateNormal;
use mutua_numerics::special::ratio_divergence;
use mutua_numerics::{Matrix, Real, formula};

use crate::Contrast;
use crate::shortest::Plane;
use crate::vectors::{above_diagonal, total};

/// One coordinate of the Cholesky chart. Indices count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    /// `μᵢ`.
    Mean(usize),
    /// `σᵢ`.
    Sigma(usize),
    /// `r_ab`, for `a < b`.
    Triangle(usize, usize),
}

/// The normal with mean μ and covariance `CᵀC`, where `C = diag(σ) [rᵢⱼ]` and `[rᵢⱼ]` is upper
/// unitriangular (7). `rⁱʲ` stands for an entry of its inverse.
///
/// The points that share `r` form a leaf `L(r)`, which is a product of half-planes.
///
/// ```
/// use mutua_manifold::CholeskyPoint;
///
/// let point = CholeskyPoint::new(&[0.0, 1.0], &[2.0, 1.0], &[0.5])?;
/// assert_eq!(point.covariance().entries(), [4.0, 2.0, 2.0, 2.0]);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct CholeskyPoint<R = f64> {
    mean: Vec<R>,
    sigma: Vec<R>,
    triangle: Matrix<R>,
    inverse: Matrix<R>,
}

impl CholeskyPoint {
    /// The point with these coordinates. `r` holds the entries above the diagonal, row by row.
    ///
    /// # Errors
    /// The lengths do not fit, an entry is not finite, or a σ is not positive.
    pub fn new(mean: &[f64], sigma: &[f64], r: &[f64]) -> Result<Self> {
        let n = mean.len();
        if n == 0 || sigma.len() != n || r.len() != n * (n - 1) / 2 {
            return Err(Error::InvalidInput(format!(
                "the Cholesky chart takes n means, n sigmas and n(n − 1)/2 entries of r, not {n}, {} and {}",
                sigma.len(),
                r.len()
            )));
        }
        for (name, entries) in [("mean", mean), ("sigma", sigma), ("r", r)] {
            if let Some(&entry) = entries.iter().find(|entry| !entry.is_finite()) {
                return Err(Error::invalid_parameter(name, "finite", entry));
            }
        }
        if let Some(&entry) = sigma.iter().find(|&&entry| entry <= 0.0) {
            return Err(Error::invalid_parameter("sigma", "positive", entry));
        }
        Ok(Self::from_coordinates(n, &[mean, sigma, r].concat()))
    }

    /// The point that presents `normal`.
    pub fn from_normal(normal: &MultivariateNormal) -> Self {
        let (n, lower) = (normal.dimension(), normal.cholesky());
        let sigma = (0..n).map(|i| lower[(i, i)]);
        let r = above_diagonal(n).map(|(a, b)| lower[(b, a)] / lower[(a, a)]);
        let coordinates: Vec<f64> = normal.mean().iter().copied().chain(sigma).chain(r).collect();
        Self::from_coordinates(n, &coordinates)
    }

    /// The normal that this point presents.
    ///
    /// # Errors
    /// Its covariance overflows, or is singular once it is rounded.
    pub fn to_normal(&self) -> Result<MultivariateNormal> {
        let covariance: Vec<f64> = self.covariance().upper_triangle().collect();
        MultivariateNormal::from_upper_triangle(&self.mean, &covariance)
    }

    /// The length of the shortest path to `other` that stays in their leaf, `√Σ dᵢ²` over the
    /// univariate normals `(mᵢ, σᵢ)`. For n ≥ 2 the leaves are curved, and this only bounds the true
    /// [`distance`](crate::distance) from above.
    ///
    /// # Errors
    /// The two do not have the same `r`.
    pub fn leaf_distance(&self, other: &Self) -> Result<Estimate> {
        if self.triangle != other.triangle {
            return Err(Error::InvalidInput(
                "the normals are not on one leaf: their r differ".into(),
            ));
        }
        let n = self.dimension();
        let length = formula!([n: usize] |x| {
            let (own, others) = x.split_at(x.len() / 2);
            let mut step = CholeskyPoint::from_coordinates(*n, others);
            step.mean.iter_mut().zip(own).for_each(|(mean, &own)| *mean -= own);
            let legs = step.leaf_means().into_iter().enumerate().map(|(i, shift)| {
                Plane::NORMAL.length([R::zero(), own[n + i]], [shift, step.sigma[i]]).square()
            });
            total(legs).sqrt()
        });
        let ends = [self.coordinates(), other.coordinates()].concat();
        Estimate::closed_form("the distance in a leaf", &length, &ends, Tolerance::DEFAULT)
    }
}

/// KL between normals of this `dimension`, as a contrast on the [`coordinates`](CholeskyPoint::coordinates)
/// of the Cholesky chart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CholeskyKl {
    /// The number n of variates.
    pub dimension: usize,
}

impl Contrast for CholeskyKl {
    fn space(&self) -> Space {
        let n = self.dimension;
        let r = Space::euclidean(above_diagonal(n).count());
        Space::Product(vec![Space::euclidean(n), Space::Product(vec![Space::POSITIVE; n]), r])
    }

    fn between<R: Real>(&self, x: &[R], y: &[R]) -> R {
        let [x, y] = [x, y].map(|point| CholeskyPoint::from_coordinates(self.dimension, point));
        x.kl(&y)
    }
}

impl<R: Real> CholeskyPoint<R> {
    /// The point with these [`coordinates`](Self::coordinates), unchecked so that they may be jets.
    ///
    /// # Panics
    /// There are fewer than `dimension (dimension + 3) / 2` of them.
    pub fn from_coordinates(dimension: usize, coordinates: &[R]) -> Self {
        let (mean, rest) = coordinates.split_at(dimension);
        let (sigma, r) = rest.split_at(dimension);
        let mut triangle = Matrix::identity(dimension);
        for (index, pair) in above_diagonal(dimension).enumerate() {
            triangle[pair] = r[index];
        }
        let inverse = triangle.transpose().solve_lower(Matrix::identity(dimension)).transpose();
        Self { mean: mean.to_vec(), sigma: sigma.to_vec(), triangle, inverse }
    }

    /// The number n of variates.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// μ.
    pub fn mean(&self) -> &[R] {
        &self.mean
    }

    /// σ.
    pub fn sigma(&self) -> &[R] {
        &self.sigma
    }

    /// `[rᵢⱼ]`.
    pub fn triangle(&self) -> &Matrix<R> {
        &self.triangle
    }

    /// μ, then σ, then the entries of r above the diagonal, row by row.
    pub fn coordinates(&self) -> Vec<R> {
        let r = above_diagonal(self.dimension()).map(|pair| self.triangle[pair]);
        self.mean.iter().chain(&self.sigma).copied().chain(r).collect()
    }

    /// What each of the [`coordinates`](Self::coordinates) is.
    pub fn axes(&self) -> Vec<Axis> {
        let n = self.dimension();
        let r = above_diagonal(n).map(|(a, b)| Axis::Triangle(a, b));
        (0..n).map(Axis::Mean).chain((0..n).map(Axis::Sigma)).chain(r).collect()
    }

    /// `C = diag(σ) [rᵢⱼ]`.
    pub fn factor(&self) -> Matrix<R> {
        self.square_matrix(|i, j| self.sigma[i] * self.triangle[(i, j)])
    }

    /// `CᵀC`.
    pub fn covariance(&self) -> Matrix<R> {
        self.square_matrix(|i, j| self.trailing_covariance(0, i, j))
    }

    /// `C⁻¹C⁻ᵀ`.
    pub fn precision(&self) -> Matrix<R> {
        self.square_matrix(|i, j| self.precision_entry(i, j))
    }

    /// The logarithm of the density at `y`: `−½ ‖C⁻ᵀ(y − μ)‖² − Σ ln σᵢ − (n/2) ln 2π` (8).
    pub fn ln_density(&self, y: &[R]) -> R {
        let ln_sigmas = total(self.sigma.iter().map(|sigma| sigma.ln()));
        -(self.squared_mahalanobis(y) + R::ln_2pi() * self.dimension() as f64) * 0.5 - ln_sigmas
    }

    /// KL(self ‖ other): `½ ‖C′⁻ᵀ(μ′ − μ)‖² + ½ (‖C C′⁻¹‖² − n) − Σ ln(σᵢ/σᵢ′)` (9).
    ///
    /// # Panics
    /// The dimensions differ.
    pub fn kl(&self, other: &Self) -> R {
        assert_eq!(self.dimension(), other.dimension(), "the normals differ in dimension");
        // Written with the step in r, as in (10) and (11), every term is positive.
        let sheared = above_diagonal(self.dimension()).map(|(i, j)| {
            let step = |k| (self.triangle[(i, k)] - other.triangle[(i, k)]) * other.inverse[(k, j)];
            (total((i + 1..=j).map(step)) * self.sigma[i] / other.sigma[j]).square()
        });
        let stretched = self.sigma.iter().zip(&other.sigma).map(|(&own, &others)| {
            ratio_divergence(own, others) * 2.0 + ((own - others) / others).square()
        });
        (other.squared_mahalanobis(&self.mean) + total(sheared) + total(stretched)) * 0.5
    }

    /// The Fisher metric, which is block diagonal: `C⁻¹C⁻ᵀ` for μ, `2/σᵢ²` for σ, and for row `l`
    /// of r, `σₗ²` times the trailing block of `C⁻¹C⁻ᵀ` (12)–(14).
    pub fn metric(&self) -> Matrix<R> {
        self.on_axes(|first, second| match (first, second) {
            (Axis::Mean(i), Axis::Mean(j)) => self.precision_entry(i, j),
            (Axis::Sigma(i), Axis::Sigma(j)) if i == j => self.sigma[i].powi(-2) * 2.0,
            (Axis::Triangle(l, i), Axis::Triangle(row, j)) if l == row => {
                self.sigma[l].square() * self.precision_entry(i, j)
            }
            _ => R::zero(),
        })
    }

    /// The inverse of the [`metric`](Self::metric): `CᵀC` for μ, `σᵢ²/2` for σ, and
    /// `Σₖ σₖ² rₖᵢ rₖⱼ / σₗ²` over `k > l` for row `l` of r.
    pub fn inverse_metric(&self) -> Matrix<R> {
        self.on_axes(|first, second| match (first, second) {
            (Axis::Mean(i), Axis::Mean(j)) => self.trailing_covariance(0, i, j),
            (Axis::Sigma(i), Axis::Sigma(j)) if i == j => self.sigma[i].square() * 0.5,
            (Axis::Triangle(l, i), Axis::Triangle(row, j)) if l == row => {
                self.trailing_covariance(l + 1, i, j) / self.sigma[l].square()
            }
            _ => R::zero(),
        })
    }

    /// The affine coordinates of the e-connection: `C⁻¹C⁻ᵀμ`, then the upper triangle of `C⁻¹C⁻ᵀ`.
    pub fn natural_parameters(&self) -> Vec<R> {
        let precision = self.precision();
        let weighted = precision.times(&Matrix::from_column(&self.mean));
        weighted.entries().iter().copied().chain(precision.upper_triangle()).collect()
    }

    /// The affine coordinates of the m-connection: μ, then the upper triangle of `CᵀC + μμᵀ`.
    pub fn expectation_parameters(&self) -> Vec<R> {
        let moments = self
            .square_matrix(|i, j| self.trailing_covariance(0, i, j) + self.mean[i] * self.mean[j]);
        self.mean.iter().copied().chain(moments.upper_triangle()).collect()
    }

    /// `m = [rⁱʲ]ᵀ μ`. On a leaf, the `(mᵢ, σᵢ)` are independent univariate normals.
    pub fn leaf_means(&self) -> Vec<R> {
        Matrix::from_column(&self.mean).transpose().times(&self.inverse).entries().to_vec()
    }

    /// Every `mᵢ/sᵢ²`, then every `1/sᵢ²`, with `s = √2 σ`. A leaf is an affine subspace for the
    /// e-connection, and these are affine coordinates on it (Proposition 1).
    pub fn leaf_affine_parameters(&self) -> Vec<R> {
        let inverses = self.sigma.iter().map(|sigma| sigma.powi(-2) * 0.5);
        let weighted = self.leaf_means().into_iter().zip(inverses.clone()).map(|(m, w)| m * w);
        weighted.chain(inverses).collect()
    }

    fn squared_mahalanobis(&self, y: &[R]) -> R {
        total((0..self.dimension()).map(|k| {
            let along = total((0..=k).map(|i| self.inverse[(i, k)] * (y[i] - self.mean[i])));
            (along / self.sigma[k]).square()
        }))
    }

    fn precision_entry(&self, i: usize, j: usize) -> R {
        let term = |k| self.inverse[(i, k)] * self.inverse[(j, k)] / self.sigma[k].square();
        total((i.max(j)..self.dimension()).map(term))
    }

    /// An entry of the covariance given the variates before `first`.
    fn trailing_covariance(&self, first: usize, i: usize, j: usize) -> R {
        let term = |k| self.triangle[(k, i)] * self.triangle[(k, j)] * self.sigma[k].square();
        total((first..=i.min(j)).map(term))
    }

    fn square_matrix(&self, entry: impl Fn(usize, usize) -> R) -> Matrix<R> {
        Matrix::from_fn(self.dimension(), self.dimension(), entry)
    }

    fn on_axes(&self, entry: impl Fn(Axis, Axis) -> R) -> Matrix<R> {
        let axes = self.axes();
        Matrix::from_fn(axes.len(), axes.len(), |i, j| entry(axes[i], axes[j]))
    }
}
