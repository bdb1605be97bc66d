//! The distance `√(½ Σ ln² λ)` between normals of one mean, for a pair in each lane.
//!
//! The λ are the squared singular values of `L⁻¹L′`, which is bidiagonalised (Golub and Kahan).
//! Iterating for them would make the lanes wait for each other, so the sum is an integral instead:
//!
//! ```text
//! ln² λ = ∫ ln[(λ + s)(1 + sλ) / (λ (1 + s)²)] du over the line, with s = eᵘ.
//! ```
//!
//! The product over all λ is a ratio of determinants, which the stationary qd recurrence gives from
//! sums of positive terms alone.

use mutua_numerics::{Lanes, Mask, Matrix, add_multiple, dot, outlined};

use crate::shortest::normal::conditioning;

/// The step of the trapezoid rule. The integrand is analytic within π of the line, so the rule's
/// error is about `exp(−2π²/step)`, or 6e-16.
const STEP: f64 = 0.5625;
/// The integrand is even, and beyond this many nodes it is in proportion to `s`, which is 2e-11.
const NODES: usize = 45;

/// The number of [`features`].
pub(super) fn width(size: usize) -> usize {
    size + 2 + size * (size + 1)
}

/// The mean; the logarithm of a unit that gives the Cholesky factor the determinant 1; the
/// conditioning; and the lower triangles of the factor in that unit and of its inverse.
pub(super) fn features(size: usize, parameters: &[f64]) -> Vec<f64> {
    let factor = Matrix::from_upper_triangle(size, &parameters[size..]).cholesky();
    let inverse = factor.solve_lower(Matrix::identity(size));
    let ln_unit = factor.ln_diagonal_product() / size as f64;
    let mut features = [&parameters[..size], &[ln_unit, conditioning(&factor, &inverse)]].concat();
    for (matrix, unit) in [(factor, (-ln_unit).exp()), (inverse, ln_unit.exp())] {
        (0..size)
            .for_each(|i| features.extend(matrix.row(i)[..=i].iter().map(|entry| entry * unit)));
    }
    features
}

/// The distance and its error, from the [`features`] of each side. The error is NaN where the means
/// differ, or the reduction has not kept the determinant and the norm.
pub(super) fn length<L: Lanes>(size: usize, p: &[L], q: &[L], scratch: &mut Vec<L>) -> (L, L) {
    scratch.clear();
    outlined!(L, {
        let (n, unknown) = (size as f64, L::constant(f64::NAN));
        let mut shares_mean = p[0].equal(q[0]);
        for i in 1..size {
            shares_mean = shares_mean & p[i].equal(q[i]);
        }
        if !shares_mean.any() {
            return (unknown, unknown);
        }
        scratch.resize(size * (size + 4), L::zero());
        let (matrix, rest) = scratch.split_at_mut(size * size);
        let (factor, inverse) = (&q[size + 2..], &p[size + 2 + size * (size + 1) / 2..]);
        for (i, row) in matrix.chunks_mut(size).enumerate() {
            for k in 0..=i {
                add_multiple(
                    &mut row[..=k],
                    inverse[i * (i + 1) / 2 + k],
                    &factor[k * (k + 1) / 2..],
                );
            }
        }
        let trace = dot(matrix, matrix);
        let (squares, work) = rest.split_at_mut(2 * size);
        bidiagonalise(matrix, squares, work);

        let (mut determinant, mut kept, mut inverse_trace, mut column) =
            (L::one(), L::zero(), L::zero(), L::one());
        for (pair, inverse) in squares.chunks(2).zip(work.iter_mut()) {
            *inverse = pair[0].recip();
            (determinant, kept) = (determinant * pair[0], kept + pair[0] + pair[1]);
            inverse_trace += column * *inverse;
            column = column * *inverse * pair[1] + 1.0;
        }
        let (sum, last) = integral(squares, &work[..size]);
        let value = ((sum + ((q[size] - p[size]) * 2.0).square() * n) * 0.5).sqrt();

        // The first part is that of a single pair; then come the units, the nodes and the tail.
        let (reach, conditioning) = ((trace * inverse_trace).sqrt() / n, p[size + 1] + q[size + 1]);
        let units = (p[size].abs() + q[size].abs() + 1.0) * n.sqrt();
        let rounding =
            (reach * conditioning.sqrt() + conditioning + value + units) * (3.0 * f64::EPSILON);
        let tail = last.abs() * (trace + inverse_trace) * (-STEP * (NODES - 1) as f64).exp();
        let error = rounding + (tail + 64.0 * n * f64::EPSILON) / value;
        let residual = (determinant - 1.0).abs() + (kept / trace - 1.0).abs();
        (value, L::select(shares_mean & residual.less(rounding * (4.0 * n.sqrt())), error, unknown))
    })
}

/// Reduces a square `matrix` by Householder reflections. `squares` gets, for each row, the squares of
/// the diagonal entry and of the one after it. `work` has room for two rows.
#[inline(always)]
fn bidiagonalise<L: Lanes>(matrix: &mut [L], squares: &mut [L], work: &mut [L]) {
    let size = squares.len() / 2;
    let (mirror, along) = work.split_at_mut(size);
    for k in 0..size {
        let (rows, mirror, along) =
            (&mut matrix[k * size..], &mut mirror[k..], &mut along[k + 1..]);
        for (entry, row) in mirror.iter_mut().zip(rows.chunks(size)) {
            *entry = row[k];
        }
        let factor;
        (squares[2 * k], factor) = reflection(mirror);
        if along.is_empty() {
            break;
        }
        along.fill(L::zero());
        for (&entry, row) in mirror.iter().zip(rows.chunks(size)) {
            add_multiple(along, entry * factor, &row[k + 1..]);
        }
        let (first, others) = rows.split_at_mut(size);
        let first = &mut first[k + 1..];
        add_multiple(first, mirror[0], along);
        let factor;
        (squares[2 * k + 1], factor) = reflection(first);
        for (&entry, row) in mirror[1..].iter().zip(others.chunks_mut(size)) {
            let row = &mut row[k + 1..];
            add_multiple(row, entry, along);
            add_multiple(row, dot(row, first) * factor, first);
        }
    }
}

/// Turns `vector` into the `v` for which `I + factor · v vᵀ` takes it to the first axis. Returns its
/// former square, and the factor.
#[inline(always)]
fn reflection<L: Lanes>(vector: &mut [L]) -> (L, L) {
    let square = dot(vector, vector);
    let length = square.sqrt();
    vector[0] += L::select(vector[0].below(0.0), -length, length);
    // A vector whose square is near underflow is as good as zero, and is left alone.
    (square, L::select(square.above(1e-200), -(length * vector[0].abs()).recip(), L::zero()))
}

/// `Σ ln² λ`, and the integrand at the last node. `inverses` are those of the diagonal's squares.
#[inline(always)]
fn integral<L: Lanes>(squares: &[L], inverses: &[L]) -> (L, L) {
    /// The factors under one logarithm. Their product overflows only if the tolerance is missed anyway.
    const FACTORS: usize = 32;
    let ratio = (-STEP).exp();
    let (mut sum, mut own, mut s) = (L::zero(), L::zero(), 1.0_f64);
    for node in 0..NODES {
        let (mut shifted, mut scaled, unit) = (L::constant(s), L::one(), (1.0 + s).powi(-2));
        own = L::zero();
        for (squares, inverses) in squares.chunks(2 * FACTORS).zip(inverses.chunks(FACTORS)) {
            let mut product = L::one();
            for (pair, &inverse) in squares.chunks_exact(2).zip(inverses) {
                let pivots = [pair[0] + shifted, pair[0] * s + scaled];
                product *= pivots[0] * pivots[1] * (inverse * unit);
                shifted = shifted * pair[1] / pivots[0] + s;
                scaled = scaled * (pair[1] * s) / pivots[1] + 1.0;
            }
            own += product.ln();
        }
        sum += own * if node == 0 { 0.5 } else { 1.0 };
        s *= ratio;
    }
    ((sum + own * (ratio / (1.0 - ratio))) * (2.0 * STEP), own)
}
