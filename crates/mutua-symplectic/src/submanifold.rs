//! Submanifolds, and how they lie in a symplectic, Poisson or contact space.

use mutua_core::{Error, Result};
use nalgebra::{DMatrix, DVector};

use crate::check::{check_dimension, largest, largest_over};
use crate::linear::{dense, image, least_squares};
use crate::{Contact, Map, Poisson, Symplectic, VectorField};

const MAX_NEWTON_STEPS: usize = 100;

/// The image, under a chart, of the parameters at which some equations hold.
///
/// A check takes *seeds*: values of the parameters, which Newton's method first moves onto the
/// equations. Its residual is taken in an orthonormal tangent frame and relative to the size of the
/// structure, so it lies between 0 and 1. Directions that are dependent to within 1e-10 count as one.
///
/// ```
/// use mutua_symplectic::{Map, Submanifold, Symplectic, random_points};
///
/// // The graph p = ∇(q₁² q₂) is Lagrangian.
/// let graph = Submanifold::image(Map::new(2, |q| [q[0], q[1], 2.0 * q[0] * q[1], q[0] * q[0]]));
/// let seeds = random_points(&[-1.0..1.0, -1.0..1.0], 10, 1);
/// assert!(graph.lagrangian_residual(&Symplectic::canonical(2), &seeds)? < 1e-14);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Submanifold {
    pub(crate) chart: Map,
    pub(crate) equations: Map,
}

/// A point with an orthonormal basis of its tangent space, as columns.
struct Tangent {
    point: Vec<f64>,
    frame: DMatrix<f64>,
}

impl Tangent {
    /// The projection onto the normal space.
    fn normal(&self) -> DMatrix<f64> {
        DMatrix::identity(self.point.len(), self.point.len()) - &self.frame * self.frame.transpose()
    }

    /// The share of a 2-tensor, given row by row, that the columns of `frame` see.
    fn share(&self, tensor: &Map, frame: &DMatrix<f64>) -> Result<f64> {
        let size = self.point.len();
        let tensor = DMatrix::from_row_slice(size, size, &tensor.at(&self.point)?);
        Ok(ratio(&(frame.transpose() * &tensor * frame), &tensor))
    }
}

fn ratio(part: &DMatrix<f64>, whole: &DMatrix<f64>) -> f64 {
    let scale = largest(whole.as_slice());
    if scale == 0.0 { 0.0 } else { (part / scale).norm() / (whole / scale).norm() }
}

impl Submanifold {
    /// The image of a map. Its parameters are the map's coordinates.
    pub fn image(chart: Map) -> Self {
        Self { equations: Map::new(chart.dimension(), |_| []), chart }
    }

    /// The set where every component of a map is zero. Its parameters are the ambient coordinates.
    pub fn zero_set(equations: Map) -> Self {
        Self { chart: Map::identity(equations.dimension()), equations }
    }

    /// The number of coordinates that a seed has.
    pub fn parameters(&self) -> usize {
        self.chart.dimension()
    }

    /// The point of the submanifold to which a seed leads.
    ///
    /// # Errors
    /// As for [`Map::at`]; or Newton's method does not settle.
    pub fn point_near(&self, seed: &[f64]) -> Result<Vec<f64>> {
        self.chart.at(&self.settle(seed)?)
    }

    /// Its dimension at the point to which a seed leads.
    ///
    /// # Errors
    /// As for [`point_near`](Self::point_near).
    pub fn dimension_near(&self, seed: &[f64]) -> Result<usize> {
        Ok(self.tangent(seed)?.frame.ncols())
    }

    /// How far a field is from tangent: the sine of its angle with the submanifold.
    ///
    /// # Errors
    /// As for [`point_near`](Self::point_near); or there are no seeds, or the spaces differ.
    pub fn tangency_residual(&self, field: &VectorField, seeds: &[Vec<f64>]) -> Result<f64> {
        self.largest_over(seeds, &|tangent| {
            let vector = DMatrix::from_vec(field.dimension(), 1, field.at(&tangent.point)?);
            Ok(ratio(&(tangent.normal() * &vector), &vector))
        })
    }

    /// How far ω is from vanishing on the tangent spaces.
    ///
    /// # Errors
    /// As for [`tangency_residual`](Self::tangency_residual).
    pub fn isotropic_residual(&self, omega: &Symplectic, seeds: &[Vec<f64>]) -> Result<f64> {
        let matrix = omega.form().matrix_map();
        self.largest_over(seeds, &|tangent| tangent.share(&matrix, &tangent.frame))
    }

    /// How far Π is from vanishing on the conormal spaces. For ω, pass [`Symplectic::poisson`].
    ///
    /// # Errors
    /// As for [`tangency_residual`](Self::tangency_residual).
    pub fn coisotropic_residual(&self, poisson: &Poisson, seeds: &[Vec<f64>]) -> Result<f64> {
        let matrix = poisson.components.matrix_map();
        self.largest_over(seeds, &|tangent| tangent.share(&matrix, &tangent.normal()))
    }

    /// How far it is from both isotropic and coisotropic, so a wrong dimension shows too.
    ///
    /// # Errors
    /// As for [`tangency_residual`](Self::tangency_residual).
    pub fn lagrangian_residual(&self, omega: &Symplectic, seeds: &[Vec<f64>]) -> Result<f64> {
        let isotropic = self.isotropic_residual(omega, seeds)?;
        Ok(isotropic.max(self.coisotropic_residual(&omega.poisson(), seeds)?))
    }

    /// How far η is from vanishing on the tangent spaces, as it does on an integral submanifold.
    ///
    /// # Errors
    /// As for [`tangency_residual`](Self::tangency_residual).
    pub fn integral_residual(&self, contact: &Contact, seeds: &[Vec<f64>]) -> Result<f64> {
        let components = Map::new(contact.dimension(), |x| contact.form().covector(x));
        self.largest_over(seeds, &|tangent| {
            let form = DMatrix::from_vec(1, contact.dimension(), components.at(&tangent.point)?);
            Ok(ratio(&(&form * &tangent.frame), &form))
        })
    }

    /// The [`integral_residual`](Self::integral_residual), or 1 where the dimension is not the `n`
    /// of an ambient `2n + 1`.
    ///
    /// # Errors
    /// As for [`tangency_residual`](Self::tangency_residual).
    pub fn legendrian_residual(&self, contact: &Contact, seeds: &[Vec<f64>]) -> Result<f64> {
        let misfit =
            |tangent: &Tangent| Ok(f64::from(tangent.frame.ncols() != contact.dimension() / 2));
        Ok(self.integral_residual(contact, seeds)?.max(self.largest_over(seeds, &misfit)?))
    }

    fn largest_over(
        &self,
        seeds: &[Vec<f64>],
        measure: &dyn Fn(&Tangent) -> Result<f64>,
    ) -> Result<f64> {
        largest_over(seeds, &|seed| measure(&self.tangent(seed)?))
    }

    /// The equations' values and derivatives, each divided by its largest derivative, so that a
    /// small equation is not taken for a dependent one.
    fn linearised(&self, parameters: &[f64]) -> Result<(DVector<f64>, DMatrix<f64>)> {
        let (values, rows) = self.equations.beyond_rounding(parameters)?;
        let (mut values, mut jacobian) = (DVector::from_vec(values), dense(&rows));
        for i in 0..values.len() {
            let scale = largest(rows.row(i)).max(f64::MIN_POSITIVE);
            values[i] /= scale;
            jacobian.row_mut(i).unscale_mut(scale);
        }
        Ok((values, jacobian))
    }

    /// Parameters at which the equations hold, by Newton steps of least length.
    fn settle(&self, seed: &[f64]) -> Result<Vec<f64>> {
        check_dimension(seed.len(), self.parameters())?;
        let mut parameters = DVector::from_column_slice(seed);
        for _ in 0..MAX_NEWTON_STEPS {
            let (values, jacobian) = self.linearised(parameters.as_slice())?;
            let scale = largest(parameters.as_slice()).max(largest(seed));
            parameters -= least_squares(&jacobian, &values);
            // Convergence is quadratic, so the step just taken has reached rounding.
            if largest(values.as_slice()) <= 1e-12 * scale {
                return Ok(parameters.data.into());
            }
            if !parameters.iter().all(|parameter| parameter.is_finite()) {
                break;
            }
        }
        Err(Error::NotConverged(format!("the search for the submanifold from {seed:?}")))
    }

    fn tangent(&self, seed: &[f64]) -> Result<Tangent> {
        let parameters = self.settle(seed)?;
        let bound = image(self.linearised(&parameters)?.1.transpose());
        let chart = dense(&self.chart.beyond_rounding(&parameters)?.1);
        let mut spanning = &chart - &chart * &bound * bound.transpose();
        if ratio(&spanning, &chart) < 1e-12 {
            // Only rounding is left: the submanifold is a point.
            spanning.fill(0.0);
        }
        Ok(Tangent { point: self.chart.at(&parameters)?, frame: image(spanning) })
    }
}
