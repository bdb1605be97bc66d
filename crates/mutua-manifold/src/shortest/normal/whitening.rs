//! The affine map of the data that makes the first of two normals standard.

use mutua_numerics::{Matrix, Scalar, dot};

use super::rounded;
use super::svd::row_sizes;
use crate::shortest::closed::asinh;
use crate::vectors::{norm, total};

/// The pair `N(0, I)` and `N(m, CCᵀ)`.
#[derive(Debug, Clone)]
pub(super) struct Whitened<R> {
    /// `m`, as a column.
    pub(super) shift: Matrix<R>,
    /// `C`.
    pub(super) stretch: Matrix<R>,
    /// `C⁻ᵀ`.
    pub(super) shrink: Matrix<R>,
    /// The matrix that takes these coordinates back to those of the data.
    pub(super) frame: Matrix<R>,
    /// `Σ Σᵢᵢ (Σ⁻¹)ᵢᵢ` over both covariances, by which rounding in them is magnified.
    pub(super) conditioning: f64,
    /// How far rounding may have moved the pair, in the Fisher metric.
    pub(super) rounding: f64,
}

/// `Σ Σᵢᵢ (Σ⁻¹)ᵢᵢ`, from the Cholesky `factor` of Σ and its `inverse`.
pub(crate) fn conditioning<R: Scalar>(factor: &Matrix<R>, inverse: &Matrix<R>) -> f64 {
    let terms = row_sizes(factor).into_iter().zip(row_sizes(&inverse.transpose()));
    total(terms.map(|(a, b)| (a * b).square())).to_f64()
}

impl<R: Scalar> Whitened<R> {
    /// For two covariances, the second being multiplied by `growth`.
    pub(super) fn new(from: &[f64], to: &[f64], growth: R, gap: &[R]) -> Self {
        let size = gap.len();
        let factor = |triangle: &[f64], growth: R| {
            let entries: Vec<R> = triangle.iter().map(|&entry| growth * entry).collect();
            Matrix::from_upper_triangle(size, &entries).cholesky()
        };
        let (frame, other) = (factor(from, R::one()), factor(to, growth));
        let [inverse, other_inverse] =
            [&frame, &other].map(|l| l.solve_lower(Matrix::identity(size)));
        let conditioning = conditioning(&frame, &inverse) + conditioning(&other, &other_inverse);
        let (shift, stretch) = (inverse.times(&Matrix::from_column(gap)), inverse.times(&other));
        let shrink = other_inverse.times(&frame).transpose();
        let reach = (norm(shift.entries()) + norm(stretch.entries())) * norm(shrink.entries())
            / size as f64;
        let rounding = ((reach * conditioning.sqrt() + conditioning) * R::EPSILON).to_f64();
        Self { shift, stretch, shrink, frame, conditioning, rounding }
    }

    /// For two lists of a mean and a covariance.
    pub(super) fn of_normals(size: usize, from: &[f64], to: &[f64]) -> Self {
        let gap: Vec<R> = (0..size).map(|i| R::constant(to[i]) - from[i]).collect();
        let mut pair = Self::new(&from[size..], &to[size..], R::one(), &gap);
        pair.grade();
        pair
    }

    pub(super) fn size(&self) -> usize {
        self.shift.rows()
    }

    /// Turns the axes so that the first is along the shift and the rest go by falling stretch. What
    /// is large in a lift is then in a few rows, and its rounding does not reach the others.
    fn grade(&mut self) {
        let size = self.size();
        for step in 0..size - 1 {
            let tail =
                |matrix: &Matrix<R>, j| (step..size).map(|i| matrix[(i, j)]).collect::<Vec<R>>();
            let mut mirror = tail(&self.shift, 0);
            if step > 0 || dot(&mirror, &mirror).is_zero() {
                let larger =
                    |a: Vec<R>, b: Vec<R>| if dot(&a, &a).less(dot(&b, &b)) { b } else { a };
                mirror = (0..size).map(|j| tail(&self.stretch, j)).reduce(larger).unwrap_or(mirror);
            }
            let length = norm(&mirror);
            mirror[0] = if mirror[0].below(0.0) { mirror[0] - length } else { mirror[0] + length };
            let factor = (length * mirror[0].abs()).recip();
            let reflect = |matrix: &mut Matrix<R>| {
                for j in 0..matrix.columns() {
                    let along =
                        total((step..size).map(|i| matrix[(i, j)] * mirror[i - step])) * factor;
                    (step..size).for_each(|i| matrix[(i, j)] -= along * mirror[i - step]);
                }
            };
            let mut axes = self.frame.transpose();
            [&mut self.shift, &mut self.stretch, &mut self.shrink, &mut axes]
                .into_iter()
                .for_each(reflect);
            self.frame = axes.transpose();
        }
    }

    /// Within a small factor of the distance.
    pub(super) fn rough_distance(&self) -> f64 {
        let other_shift = self.shrink.transpose().times(&self.shift);
        let gaps = self
            .stretch
            .entries()
            .iter()
            .zip(self.shrink.entries())
            .map(|(&a, &b)| (a - b).square());
        let jeffreys = total(gaps) + self.shift.dot(&self.shift) + other_shift.dot(&other_shift);
        asinh((jeffreys * 0.5).sqrt()).to_f64()
    }

    pub(super) fn rounded(&self) -> Whitened<f64> {
        let [shift, stretch, shrink, frame] =
            [&self.shift, &self.stretch, &self.shrink, &self.frame].map(rounded);
        Whitened {
            shift,
            stretch,
            shrink,
            frame,
            conditioning: self.conditioning,
            // Entries near 1 are rounded by this much, however close the pair.
            rounding: self.rounding + f64::EPSILON * self.size() as f64,
        }
    }
}
