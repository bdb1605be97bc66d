//! The symmetric spaces, whose exponential and logarithm are closed forms: spheres, hyperbolic planes
//! and covariances. Tangent vectors are in an orthonormal frame.

use std::f64::consts::SQRT_2;

use mutua_core::{Result, SymmetricEigen};
use mutua_densities::MembersView;
use mutua_numerics::{Matrix, Real, add_multiple, dot};

use super::Manifold;
use crate::distance::Solver;
use crate::shortest::Plane;
use crate::shortest::closed::ClosedForm;
use crate::shortest::normal::{MAX_VARIATES, Svd, conditioning};
use crate::vectors::{advanced, norm};

/// The space of these members, if it is one of those here.
pub(super) fn space<'a>(
    solver: &Solver,
    members: MembersView<'a>,
    rows: &[(usize, f64)],
) -> Option<Box<dyn Manifold + 'a>> {
    let first = members.parameters(rows[0].0).to_vec();
    match *solver {
        Solver::Closed(ClosedForm::Planes { plane, scales_first: false }, 0.0) => {
            Some(Box::new(Planes { plane, members, first }))
        }
        Solver::Sphere { is_binomial: false, .. } => {
            let mut sums = vec![0.0; first.len()];
            rows.iter()
                .for_each(|&(row, share)| add_multiple(&mut sums, share, &roots(members, row)));
            Some(Box::new(Sphere { members, sums }))
        }
        Solver::Normals(size @ ..=MAX_VARIATES) => {
            let (mut factors, mut worst) = (vec![Matrix::zeros(0, 0); members.len()], 0.0);
            for &(row, share) in rows {
                let own =
                    Some(members.parameters(row)).filter(|own| own[..size] == first[..size])?;
                factors[row] = Matrix::from_upper_triangle(size, &own[size..]).cholesky();
                worst += share
                    * conditioning(
                        &factors[row],
                        &factors[row].solve_lower(Matrix::identity(size)),
                    );
            }
            let (mean, rounding) = (first[..size].to_vec(), 4.0 * f64::EPSILON * worst);
            Some(Box::new(Covariances { mean, first: rows[0].0, factors, rounding }))
        }
        _ => None,
    }
}

fn roots(members: MembersView<'_>, row: usize) -> Vec<f64> {
    members.parameters(row).iter().map(|p| p.sqrt()).collect()
}

/// Categoricals. A point is the roots of its probabilities, and lengths are twice the angles.
struct Sphere<'a> {
    members: MembersView<'a>,
    /// The weighted sum of the members' points.
    sums: Vec<f64>,
}

impl Manifold for Sphere<'_> {
    fn start(&self) -> Result<Vec<f64>> {
        self.exp(&self.sums, &self.sums)
    }

    fn log(&self, point: &[f64], row: usize, velocity: &mut Vec<f64>) -> Result<f64> {
        *velocity = roots(self.members, row);
        let cosine = dot(velocity, point);
        add_multiple(velocity, -cosine, point);
        let sine = norm(velocity).max(f64::MIN_POSITIVE);
        let length = 2.0 * sine.atan2(cosine);
        velocity.iter_mut().for_each(|entry| *entry *= length / sine);
        Ok(length)
    }

    fn exp(&self, point: &[f64], step: &[f64]) -> Result<Vec<f64>> {
        let moved = advanced(point, 0.5, step);
        let length = norm(&moved);
        Ok(moved.iter().map(|entry| entry.abs() / length).collect())
    }

    fn parameters(&self, point: &[f64]) -> (Vec<f64>, f64) {
        (point.iter().map(|root| root * root).collect(), 8.0 * f64::EPSILON)
    }
}

/// A product of hyperbolic planes. A point is its parameters.
struct Planes<'a> {
    plane: Plane,
    members: MembersView<'a>,
    first: Vec<f64>,
}

impl Manifold for Planes<'_> {
    fn start(&self) -> Result<Vec<f64>> {
        Ok(self.first.clone())
    }

    fn log(&self, point: &[f64], row: usize, velocity: &mut Vec<f64>) -> Result<f64> {
        let (member, n) = (self.members.parameters(row), point.len() / 2);
        for axis in 0..n {
            let (p, q) = ([point[axis], point[n + axis]], [member[axis], member[n + axis]]);
            // From i, the geodesic to x + i(1 + y) of the upper half-plane starts along (2x, |z|² − 1).
            let (x, y) =
                (self.plane.sideways(q[0] - p[0], q[1] - p[1]) / p[1], (q[1] - p[1]) / p[1]);
            let direction = [2.0 * x, x * x + y * (y + 2.0)];
            let speed = self.plane.length(p, q) / norm(&direction).max(f64::MIN_POSITIVE);
            velocity.extend(direction.map(|entry| entry * speed));
        }
        Ok(norm(velocity))
    }

    fn exp(&self, point: &[f64], step: &[f64]) -> Result<Vec<f64>> {
        let (plane, n, mut moved) = (self.plane, point.len() / 2, point.to_vec());
        for (axis, step) in step.chunks(2).enumerate().filter(|(_, step)| norm(step) > 0.0) {
            let (length, unit) = (norm(step) / plane.radius(), point[n + axis]);
            let [across, up] = [step[0], step[1]].map(|entry| entry / norm(step));
            let scale = unit / ((-length).exp() + up.complement() * length.sinh());
            let sideways = scale * across * length.sinh() * plane.determinant().sqrt();
            moved[axis] += (sideways - (scale - unit) * plane.cross) / plane.location;
            moved[n + axis] = scale;
        }
        Ok(moved)
    }

    fn parameters(&self, point: &[f64]) -> (Vec<f64>, f64) {
        let (locations, scales) = point.split_at(point.len() / 2);
        let sizes =
            locations.iter().zip(scales).map(|(location, scale)| location.abs() / scale + 4.0);
        (point.to_vec(), f64::EPSILON * norm(&sizes.collect::<Vec<f64>>()))
    }
}

/// Normals of one mean. A point is a matrix `F` with `Σ = F Fᵀ`, and then its inverse.
struct Covariances {
    mean: Vec<f64>,
    first: usize,
    /// The Cholesky factor of each row that has weight.
    factors: Vec<Matrix>,
    rounding: f64,
}

impl Covariances {
    fn matrix(&self, entries: &[f64]) -> Matrix {
        Matrix::from_fn(self.mean.len(), self.mean.len(), |i, j| entries[i * self.mean.len() + j])
    }
}

/// `Σ valueₖ vₖ vₖᵀ` over the rows of `vectors`.
fn composed(vectors: &Matrix, value: &dyn Fn(usize) -> f64) -> Matrix {
    let values: Vec<f64> = (0..vectors.rows()).map(value).collect();
    Matrix::from_fn(values.len(), values.len(), |i, k| vectors[(k, i)] * values[k]).times(vectors)
}

impl Manifold for Covariances {
    fn start(&self) -> Result<Vec<f64>> {
        let factor = &self.factors[self.first];
        Ok([factor.entries(), factor.solve_lower(Matrix::identity(factor.rows())).entries()]
            .concat())
    }

    fn log(&self, point: &[f64], row: usize, velocity: &mut Vec<f64>) -> Result<f64> {
        /// The eigenvalues of a square are quicker to find than singular values, but up to this ratio
        /// only does the least keep twelve digits.
        const MAX_CONDITION: f64 = 1e3;
        let root = self.matrix(&point[point.len() / 2..]).times(&self.factors[row]);
        let size = root.rows();
        let eigen = SymmetricEigen::new(size, |i, j| dot(root.row(i), root.row(j)))?;
        let logarithm = if eigen.values[size - 1] < MAX_CONDITION * eigen.values[0] {
            composed(&eigen.vectors, &|k| eigen.values[k].ln() / SQRT_2)
        } else {
            let singular = Svd::of(&root);
            composed(&singular.vectors, &|k| singular.values[k].ln() * SQRT_2)
        };
        velocity.extend(logarithm.entries());
        Ok(norm(velocity))
    }

    fn exp(&self, point: &[f64], step: &[f64]) -> Result<Vec<f64>> {
        let (step, (frame, inverse)) = (self.matrix(step), point.split_at(point.len() / 2));
        let eigen = SymmetricEigen::new(step.rows(), |i, j| step[(i, j)])?;
        let power =
            |sign: f64| composed(&eigen.vectors, &|k| (sign * eigen.values[k] / SQRT_2).exp());
        Ok([
            self.matrix(frame).times(&power(1.0)).entries(),
            power(-1.0).times(&self.matrix(inverse)).entries(),
        ]
        .concat())
    }

    fn parameters(&self, point: &[f64]) -> (Vec<f64>, f64) {
        let (frame, inverse) = (self.matrix(point), self.matrix(&point[point.len() / 2..]));
        let mut parameters = self.mean.clone();
        parameters.extend(frame.times(&frame.transpose()).upper_triangle());
        // The two matrices are updated apart, so rounding may have left them short of inverses.
        let product = inverse.times(&frame);
        let drift =
            norm(&advanced(product.entries(), -1.0, Matrix::identity(frame.rows()).entries()));
        (
            parameters,
            self.rounding + 4.0 * f64::EPSILON * conditioning(&frame, &inverse) + 2.0 * drift,
        )
    }

    fn accuracy(&self) -> f64 {
        1e-12
    }
}
