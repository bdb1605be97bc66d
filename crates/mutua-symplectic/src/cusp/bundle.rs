//! The quotient of a leaf by `2n − 1` scalings.

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Real, Wide};

use crate::Map;
use crate::check::{check_dimension, check_finite, check_point, check_positive};
use crate::linear::{rank, solve_vector};
use crate::normals::{LeafPair, Sigma, check_variables};

/// The quotient of `ℍⁿ × ℍⁿ` by the maps `φ(ε, ζ(k))`: a bundle with fibre `ℝ²ⁿ` over `T²ⁿ⁻¹ × ℝ`.
///
/// λ±, `H`, the leaf `F(ε)` with its functions, and `Y` all descend to it. Nothing here depends on
/// the [`Chart`](crate::Chart).
///
/// ```
/// use mutua_symplectic::Bundle;
///
/// let bundle = Bundle::new(&[0.0], vec![vec![2.0, 0.5]])?;
/// let reduced = bundle.reduce(&[8.0, 10.0, 1.0, 0.1])?;
/// assert_eq!((reduced.point, reduced.exponents), (vec![1.0, 1.25, 8.0, 0.8], vec![3]));
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Bundle {
    epsilon: Vec<f64>,
    scalings: Vec<Vec<f64>>,
    /// Column `k` is `ln ζ(k)` without its last entry, which the others determine.
    logarithms: Matrix,
}

/// A point of a fundamental domain, and the way back: translate it by `steps`, then scale it by
/// `exponents`.
#[derive(Debug, Clone, PartialEq)]
pub struct Reduced {
    /// The point `(m, s, M, S)`.
    pub point: Vec<f64>,
    /// The power of each scaling.
    pub exponents: Vec<i64>,
    /// The coordinates of a lattice vector; none for a [`Bundle`].
    pub steps: Vec<i64>,
}

impl Bundle {
    /// The bundle of `n` centres ε and `2n − 1` scalings, each as in [`LeafPair::scaling`].
    ///
    /// # Errors
    /// The counts do not fit, a scaling is not positive with product 1, or their logarithms are
    /// dependent to within 1e-10.
    pub fn new(epsilon: &[f64], scalings: Vec<Vec<f64>>) -> Result<Self> {
        check_variables(epsilon.len())?;
        check_finite("epsilon", epsilon)?;
        let count = 2 * epsilon.len() - 1;
        if scalings.len() != count {
            let requirement = format!("{count}, one less than twice the number of variables");
            return Err(Error::invalid_parameter("scalings", requirement, scalings.len() as f64));
        }
        for zeta in &scalings {
            check_dimension(zeta.len(), count + 1)?;
            check_positive("zeta", zeta)?;
            let product =
                f64::from(zeta.iter().fold(Wide::one(), |product, &factor| product * factor));
            if (product - 1.0).abs() > 1e-12 {
                return Err(Error::invalid_parameter("the product of a scaling", "1", product));
            }
        }
        let logarithms = Matrix::from_fn(count, count, |j, k| scalings[k][j].ln());
        if rank(&logarithms) < count {
            let cause = "the scalings are not independent: some product of their powers is 1";
            return Err(Error::InvalidInput(cause.into()));
        }
        Ok(Self { epsilon: epsilon.to_vec(), scalings, logarithms })
    }

    /// The centres ε.
    pub fn epsilon(&self) -> &[f64] {
        &self.epsilon
    }

    /// The scalings `ζ(k)`.
    pub fn scalings(&self) -> &[Vec<f64>] {
        &self.scalings
    }

    /// The map `φ(ε, Π ζ(k)^eₖ)` of `(m, s, M, S)`. It preserves the hypersurface `N`.
    ///
    /// # Errors
    /// Unless there are `2n − 1` exponents, and their scaling is within the range of `f64`.
    pub fn scaling(&self, exponents: &[i64]) -> Result<Map> {
        check_dimension(exponents.len(), self.scalings.len())?;
        let zeta: Vec<_> = self.zeta(exponents).into_iter().map(f64::from).collect();
        if !zeta.iter().all(|factor| factor.is_normal()) {
            return Err(Error::Overflow("the scaling or its inverse".into()));
        }
        LeafPair::new(self.epsilon.len(), Sigma)?.scaling(&self.epsilon, &zeta)
    }

    fn zeta(&self, exponents: &[i64]) -> Vec<Wide> {
        let entry = |j: usize| {
            let terms = self.scalings.iter().zip(exponents);
            terms.fold(Wide::zero(), |sum, (zeta, &power)| {
                sum + Wide::from(zeta[j]).ln() * power as f64
            })
        };
        (0..=self.scalings.len()).map(|j| entry(j).exp()).collect()
    }

    /// Where, among `(m, s, M, S)`, the location is that entry `j` of a scaling moves. Its scale
    /// comes `n` places later.
    pub(super) fn location(&self, j: usize) -> usize {
        j / 2 + j % 2 * 2 * self.epsilon.len()
    }

    /// The value of that location which the scalings fix.
    pub(super) fn centre(&self, j: usize) -> f64 {
        if j % 2 == 1 { self.epsilon[j / 2] } else { 0.0 }
    }

    /// The point's place over the base: the `tₖ` with `(ln s, ln S) = Σ tₖ ln ζ(k) + H / 2n`. Their
    /// fractional parts are coordinates on `T²ⁿ⁻¹`.
    ///
    /// # Errors
    /// The point is not `(m, s, M, S)` with positive scales.
    pub fn base_coordinates(&self, point: &[f64]) -> Result<Vec<f64>> {
        let n = self.epsilon.len();
        check_point(point, 4 * n)?;
        let scales: Vec<_> = (0..2 * n).map(|j| point[self.location(j) + n]).collect();
        check_positive("scale", &scales)?;
        let level = scales.iter().map(|scale| scale.ln()).sum::<f64>() / (2 * n) as f64;
        let centred: Vec<_> = scales[..2 * n - 1].iter().map(|scale| scale.ln() - level).collect();
        Ok(solve_vector(&self.logarithms, &centred))
    }

    /// The equivalent of a point whose [`base_coordinates`](Self::base_coordinates) are between 0
    /// and 1, up to rounding.
    ///
    /// # Errors
    /// As for [`base_coordinates`](Self::base_coordinates); or the result is beyond `f64`.
    pub fn reduce(&self, point: &[f64]) -> Result<Reduced> {
        // The margin keeps a point that is already reduced, and lies on a wall, on its own side.
        let whole = |t: &f64| (t + 1e-12).floor() as i64;
        let exponents: Vec<_> = self.base_coordinates(point)?.iter().map(whole).collect();
        let mut point = point.to_vec();
        for (j, zeta) in self.zeta(&exponents).into_iter().enumerate() {
            let (location, centre) = (self.location(j), self.centre(j));
            let scale = location + self.epsilon.len();
            point[location] = ((Wide::from(point[location]) - centre) / zeta + centre).into();
            point[scale] = (Wide::from(point[scale]) / zeta).into();
            if !(point[location].is_finite() && point[scale].is_normal()) {
                return Err(Error::Overflow("the reduced point".into()));
            }
        }
        Ok(Reduced { point, exponents, steps: Vec::new() })
    }
}
