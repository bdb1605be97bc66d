//! Singular values by one-sided Jacobi rotations, which keep the digits of small values when the
//! rows differ greatly in size, and run in any precision.

use mutua_numerics::{Matrix, Numbers, Scalar, add_multiple, dot};

use crate::vectors::{above_diagonal, norm, total};

#[derive(Debug, Clone)]
pub(crate) struct Svd<R> {
    /// Largest first.
    pub(crate) values: Vec<R>,
    /// The left singular vectors, as rows.
    pub(crate) vectors: Matrix<R>,
}

impl<R: Scalar> Svd<R> {
    /// The values are NaN if the result fails its check, and no length accepts that.
    pub(crate) fn of(matrix: &Matrix<R>) -> Self {
        /// Convergence is quadratic, and ten sweeps are usual.
        const MAX_SWEEPS: usize = 40;
        /// Among so few columns, sorting them again costs more than it saves.
        const FEW: usize = 8;
        let size = matrix.rows();
        let mut columns = matrix.transpose().entries().to_vec();
        let (mut squares, mut order) = (vec![R::zero(); size], (0..size).collect::<Vec<_>>());
        for sweep in 0..MAX_SWEEPS {
            for (square, column) in squares.iter_mut().zip(columns.chunks_exact(size)) {
                *square = dot(column, column);
            }
            // Taking the longest columns first saves sweeps.
            if sweep == 0 || size > FEW {
                order.sort_by(|&i, &j| squares[j].to_f64().total_cmp(&squares[i].to_f64()));
            }
            mutua_core::parallel::checkpoint();
            let mut is_orthogonal = true;
            for (i, j) in above_diagonal(size).map(|(i, j)| (order[i], order[j])) {
                let (i, j) = (i.min(j), i.max(j));
                let (head, tail) = columns.split_at_mut(j * size);
                let (first, second) = (&mut head[i * size..][..size], &mut tail[..size]);
                let product = dot(first, second);
                let negligible = (squares[i] * squares[j]) * (4.0 * R::EPSILON).powi(2);
                if negligible.less(product.square()) {
                    let moved = rotate(first, second, (squares[j] - squares[i]) * 0.5, product);
                    squares[i] = updated(squares[i], -moved, first);
                    squares[j] = updated(squares[j], moved, second);
                    is_orthogonal = false;
                }
            }
            // The squares are fresh, since nothing has turned.
            if is_orthogonal {
                break;
            }
        }
        let sizes: Vec<f64> = squares.iter().map(|square| square.ln().to_f64()).collect();
        order.sort_by(|&i, &j| sizes[j].total_cmp(&sizes[i]));
        let values: Vec<R> = order.iter().map(|&i| squares[i].sqrt()).collect();
        let inverses: Vec<R> = values.iter().map(|value| value.recip()).collect();
        let vectors =
            Matrix::from_fn(size, size, |i, k| columns[order[i] * size + k] * inverses[i]);
        let mut found = Self { values, vectors };
        if !found.decomposes(matrix) {
            found.values.fill(R::constant(f64::NAN));
        }
        found
    }

    /// Whether `UᵀU x = x` and `U Σ² Uᵀ x = A Aᵀ x` to rounding, for an `x` with no structure.
    fn decomposes(&self, matrix: &Matrix<R>) -> bool {
        let size = matrix.rows();
        let x: Numbers<R> = (0..size).map(|k| R::constant((2.4 * k as f64 + 1.0).sin())).collect();
        let mut room = vec![R::zero(); 3 * size];
        let (turned, room) = room.split_at_mut(size);
        let (stretched, halfway) = room.split_at_mut(size);
        for (i, value) in self.values.iter().enumerate() {
            let vector = self.vectors.row(i);
            let along = dot(vector, &x);
            add_multiple(turned, along, vector);
            add_multiple(stretched, along * value.square(), vector);
            add_multiple(halfway, x[i], matrix.row(i));
        }
        for i in 0..size {
            turned[i] -= x[i];
            stretched[i] -= dot(matrix.row(i), halfway);
        }
        let allowed = 64.0 * R::EPSILON * size as f64 * norm(&x).to_f64();
        [norm(turned), norm(stretched) / self.values[0].square()]
            .iter()
            .all(|miss| miss.to_f64() <= allowed)
    }

    /// `Σ ln² σ`.
    pub(super) fn squared_ln_norm(&self) -> R {
        total(self.values.iter().map(|value| value.ln().square()))
    }

    /// How far the logarithm of value `i` moves, per unit of precision, if rows of these sizes are rounded.
    pub(super) fn sensitivity(&self, i: usize, row_sizes: &[R]) -> f64 {
        let terms =
            self.vectors.row(i).iter().zip(row_sizes).map(|(&entry, &size)| entry.abs() * size);
        (total(terms) / self.values[i]).to_f64()
    }
}

/// Makes two columns orthogonal, given half the difference of their squares, and their product.
/// Returns how much of the first square has moved to the second.
fn rotate<R: Scalar>(first: &mut [R], second: &mut [R], half_gap: R, product: R) -> R {
    let radius = (half_gap.square() + product.square()).sqrt();
    let tangent = product / if half_gap.below(0.0) { half_gap - radius } else { half_gap + radius };
    let cosine = (tangent.square() + 1.0).sqrt().recip();
    let sine = tangent * cosine;
    for (a, b) in first.iter_mut().zip(second) {
        (*a, *b) = (*a * cosine - *b * sine, *a * sine + *b * cosine);
    }
    tangent * product
}

/// The square of a `column` after a `change`, found afresh where the sum would cancel.
fn updated<R: Scalar>(square: R, change: R, column: &[R]) -> R {
    if (square * -0.5).less(change) { square + change } else { dot(column, column) }
}

pub(super) fn row_sizes<R: Scalar>(matrix: &Matrix<R>) -> Vec<R> {
    (0..matrix.rows()).map(|i| norm(matrix.row(i))).collect()
}
