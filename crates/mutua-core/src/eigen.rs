//! The symmetric eigenproblem, by Householder reduction to tridiagonal form and the implicit QR
//! algorithm with Wilkinson's shift. Every result is checked against the matrix that was given.
//!
//! nalgebra's version returns NaN, or wrong finite values, for some sparse matrices of low rank.

use mutua_numerics::{Matrix, add_multiple, dot};

use crate::{Error, Result, parallel};

/// Entries below this fraction of the largest count as zero. It is far below rounding, and high
/// enough that no square of a kept entry underflows, which would leave a reflection unnormalised.
const NEGLIGIBLE: f64 = 1e-100;

/// QR steps for each eigenvalue. Convergence is cubic, and two are usual.
const MAX_STEPS: usize = 40;

/// The eigenvalues and eigenvectors of a symmetric matrix.
///
/// ```
/// # use mutua_core::SymmetricEigen;
/// let eigen = SymmetricEigen::new(2, |i, j| if i == j { 2.0 } else { 1.0 })?;
/// assert!((eigen.values[1] - 3.0).abs() <= eigen.error);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct SymmetricEigen {
    /// The eigenvalues, in increasing order.
    pub values: Vec<f64>,
    /// Row `k` is the unit eigenvector of `values[k]`.
    pub vectors: Matrix,
    /// A bound on the absolute error of each eigenvalue, from the residual. It is in proportion to
    /// the largest eigenvalue, so a much smaller one has fewer correct digits.
    pub error: f64,
}

impl SymmetricEigen {
    /// Decomposes the matrix with these entries, of which only those with `j ≤ i` are read.
    ///
    /// # Errors
    /// An entry is not finite, or the result fails its check.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Self> {
        Self::decompose(size, &entry)
    }

    fn decompose(size: usize, entry: &dyn Fn(usize, usize) -> f64) -> Result<Self> {
        let given = Matrix::from_fn(size, size, |i, j| entry(i.max(j), i.min(j)));
        if !given.entries().iter().all(|entry| entry.is_finite()) {
            return Err(Error::NotFinite("an entry of a symmetric matrix".into()));
        }
        // A power of two, so that scaling is exact.
        let largest = given.entries().iter().fold(f64::MIN_POSITIVE, |top, x| top.max(x.abs()));
        let scale = f64::from_bits(largest.to_bits() >> 52 << 52);
        let matrix = Matrix::from_fn(size, size, |i, j| given[(i, j)] / scale);

        let (mut values, mut couplings, mut rows) = tridiagonalize(&matrix);
        let failed = || Error::NotConverged("the eigendecomposition".into());
        diagonalize(&mut values, &mut couplings, &mut rows).ok_or_else(failed)?;
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let vectors = Matrix::from_fn(size, size, |i, j| rows[order[i] * size + j]);

        let (mut residual, mut skew) = (0.0, 0.0);
        for (k, &place) in order.iter().enumerate() {
            let vector = vectors.row(k);
            for i in 0..size {
                residual += (dot(matrix.row(i), vector) - values[place] * vector[i]).powi(2);
            }
            for i in 0..=k {
                skew += (dot(vectors.row(i), vector) - f64::from(i == k)).powi(2);
            }
        }
        // Both methods are backward stable, with errors of a few roundings for each row.
        let (norm, allowed) = (matrix.dot(&matrix).sqrt(), 32.0 * size as f64 * f64::EPSILON);
        if !(residual.sqrt() <= allowed * norm && skew.sqrt() <= allowed) {
            return Err(failed());
        }
        let values: Vec<f64> = order.iter().map(|&place| values[place] * scale).collect();
        if values.iter().any(|value| value.is_infinite()) {
            return Err(Error::Overflow("an eigenvalue".into()));
        }
        Ok(Self { values, vectors, error: (residual.sqrt() + 2.0 * f64::EPSILON * norm) * scale })
    }
}

/// The diagonal and the subdiagonal of `Q A Qᵀ`, and the rows of `Q`.
fn tridiagonalize(matrix: &Matrix) -> (Vec<f64>, Vec<f64>, Vec<f64>) {
    let size = matrix.rows();
    let (mut a, mut q) = (matrix.entries().to_vec(), Matrix::identity(size).entries().to_vec());
    let (mut couplings, mut work) = (vec![0.0; size], vec![0.0; size]);
    for next in 1..size {
        parallel::checkpoint();
        let (done, rest) = a.split_at_mut(next * size);
        let v = &mut done[(next - 1) * size + next..];
        couplings[next - 1] = v[0];
        if dot(&v[1..], &v[1..]).sqrt() <= NEGLIGIBLE {
            continue;
        }
        // The reflection I − v vᵀ, with |v|² = 2, takes the row onto its first entry.
        let length = dot(v, v).sqrt().copysign(v[0]);
        couplings[next - 1] = -length;
        v[0] += length;
        let factor = (length * v[0]).sqrt().recip();
        v.iter_mut().for_each(|entry| *entry *= factor);

        let w = &mut work[next..];
        w.iter_mut().zip(rest.chunks(size)).for_each(|(w, row)| *w = dot(&row[next..], v));
        add_multiple(w, -0.5 * dot(w, v), v);
        for (i, row) in rest.chunks_mut(size).enumerate() {
            for ((entry, v_j), w_j) in row[next..].iter_mut().zip(&*v).zip(&*w) {
                *entry -= v[i] * w_j + w[i] * v_j;
            }
        }
        work.fill(0.0);
        let rows = &mut q[next * size..];
        rows.chunks(size).zip(&*v).for_each(|(row, &v)| add_multiple(&mut work, v, row));
        rows.chunks_mut(size).zip(&*v).for_each(|(row, &v)| add_multiple(row, -v, &work));
    }
    ((0..size).map(|i| a[i * size + i]).collect(), couplings, q)
}

/// Rotates the `couplings` of a tridiagonal matrix away, and `rows` with them.
fn diagonalize(values: &mut [f64], couplings: &mut [f64], rows: &mut [f64]) -> Option<()> {
    let size = values.len();
    for last in (1..size).rev() {
        parallel::checkpoint();
        for step in 0.. {
            // Beside a cluster of zeros the usual relative test may never pass, so it has a floor.
            let splits = |&i: &usize| {
                let beside = (values[i - 1].abs() + values[i].abs()).max(f64::EPSILON);
                couplings[i - 1].abs() <= 0.5 * f64::EPSILON * beside
            };
            let first = (1..=last).rfind(splits).unwrap_or(0);
            if first == last {
                break;
            }
            (step < MAX_STEPS).then_some(())?;
            let (half, coupling) = (0.5 * (values[last - 1] - values[last]), couplings[last - 1]);
            let root = (half * half + coupling * coupling).sqrt().copysign(half);
            let shift = values[last] - coupling * coupling / (half + root);
            let (mut x, mut bulge) = (values[first] - shift, couplings[first]);
            for k in first..last {
                let length = (x * x + bulge * bulge).sqrt();
                let (cos, sin) =
                    if length > NEGLIGIBLE { (x / length, bulge / length) } else { (1.0, 0.0) };
                if k > first {
                    couplings[k - 1] = length;
                }
                let turn = sin * (values[k + 1] - values[k]) + 2.0 * cos * couplings[k];
                values[k] += sin * turn;
                values[k + 1] -= sin * turn;
                couplings[k] = cos * turn - couplings[k];
                if k + 1 < last {
                    (x, bulge) = (couplings[k], sin * couplings[k + 1]);
                    couplings[k + 1] *= cos;
                }
                let (upper, lower) = rows[k * size..][..2 * size].split_at_mut(size);
                for (a, b) in upper.iter_mut().zip(lower) {
                    (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
                }
            }
        }
    }
    Some(())
}
