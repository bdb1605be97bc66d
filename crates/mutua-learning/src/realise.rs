//! Finding distributions that have given divergences.

use mutua_core::{Error, Result, parallel};
use mutua_densities::Categorical;
use nalgebra::DMatrix;

/// The relative error to which every entry is realised.
const TOLERANCE: f64 = 1e-10;
/// The largest `L`, since a [`Categorical`] holds no lower logarithm than `−L`.
const MAX_DEPTH: f64 = 1e15;
/// The logarithm of a mass that is positive, but adds nothing to any sum.
const LN_TRACE: f64 = -2000.0;

/// Categorical distributions whose KL matrix is a given one.
#[derive(Debug, Clone, PartialEq)]
pub struct Realisation {
    /// One for each row. Some probabilities underflow: read their
    /// [logarithms](Categorical::ln_probabilities).
    pub distributions: Vec<Categorical>,
    /// The largest relative error in any entry.
    pub error: f64,
}

impl Realisation {
    /// The most rows of a matrix.
    pub const MAX_POINTS: usize = 2000;
}

/// Distributions `Pᵢ` with `KL(Pᵢ ‖ Pⱼ) = φᵢⱼ`, to a relative 1e-10. On a finite set this answers the
/// question of A. Mori, *Double Contingency of Communications in Bayesian Learning*, §4.3.
///
/// They exist exactly when
/// 1. no entry is negative, and the diagonal is zero;
/// 2. two points with `φᵢⱼ = 0` have equal rows and equal columns;
/// 3. `φᵢₖ` is finite whenever `φᵢⱼ` and `φⱼₖ` are.
///
/// For `k` distinct points there are `k + 1` outcomes. `Pᵢ` gives `e^−L` to outcome `i`, `tᵢⱼ / L` to
/// outcome `j`, and the rest to the last. Then `KL(Pᵢ ‖ Pⱼ) = tᵢⱼ + O(ln L / L)`, and `t` is found by
/// iteration. Infinite entries take `k` more outcomes, which only set the supports.
///
/// # Errors
/// - [`Error::Undefined`] names the condition that fails, with rows and columns counted from 1.
/// - It is also the error if a row's sum is above about 1e13, or 1e13
///   times the least positive entry.
/// - Bad input: the matrix is empty, not square, has a NaN, or is past [`Realisation::MAX_POINTS`].
///
/// ```
/// let realised = mutua_learning::realise(&[[0.0, 0.5], [7.0, 0.0]])?.distributions;
/// assert!((mutua_divergences::kl(&realised[1], &realised[0])?.value - 7.0).abs() < 1e-9);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
pub fn realise(matrix: &[impl AsRef<[f64]>]) -> Result<Realisation> {
    let rows: Vec<&[f64]> = matrix.iter().map(AsRef::as_ref).collect();
    realise_rows(&rows)
}

fn realise_rows(rows: &[&[f64]]) -> Result<Realisation> {
    check_entries(rows)?;
    let originals = merge_equal_points(rows)?;
    let distinct: Vec<usize> = (0..rows.len()).filter(|&i| originals[i] == i).collect();
    let target =
        DMatrix::from_fn(distinct.len(), distinct.len(), |i, j| rows[distinct[i]][distinct[j]]);
    let has_infinite = target.iter().any(|entry| entry.is_infinite());
    if has_infinite {
        check_supports(&target, &distinct)?;
    }
    let (ln_masses, reached) = solve(&target)?;

    let places: Vec<usize> =
        originals.iter().map(|original| distinct.partition_point(|i| i < original)).collect();
    let distribution = |&i: &usize| {
        // Outcome `m` of these is possible exactly for the points whose support must hold that of `m`.
        let markers = (0..distinct.len()).filter(|_| has_infinite);
        let markers =
            markers.map(|m| if target[(m, i)].is_finite() { LN_TRACE } else { f64::NEG_INFINITY });
        Categorical::from_ln_probabilities(
            &ln_masses.row(i).iter().copied().chain(markers).collect::<Vec<_>>(),
        )
    };
    let pairs = (0..rows.len()).flat_map(|i| (0..rows.len()).map(move |j| (i, j)));
    let errors = pairs.map(|(i, j)| relative_error(reached[(places[i], places[j])], rows[i][j]));
    Ok(Realisation {
        distributions: places.iter().map(distribution).collect::<Result<_>>()?,
        error: errors.fold(0.0, f64::max) + 64.0 * f64::EPSILON,
    })
}

/// 0 for a target that is met exactly by construction.
fn relative_error(reached: f64, target: f64) -> f64 {
    if target == 0.0 || target.is_infinite() { 0.0 } else { (reached / target - 1.0).abs() }
}

fn not_realisable(reason: String) -> Error {
    Error::Undefined(format!("no distributions have these divergences: {reason}"))
}

fn check_entries(rows: &[&[f64]]) -> Result<()> {
    let size = rows.len();
    Error::check_limit("the number of rows", size, Realisation::MAX_POINTS)?;
    if size == 0 {
        return Err(Error::InvalidInput("the matrix has no rows".into()));
    }
    for (i, row) in (1..).zip(rows) {
        if row.len() != size {
            let found = row.len();
            return Err(Error::InvalidInput(format!(
                "the matrix must be square, but it has {size} rows and row {i} has {found} entries"
            )));
        }
        if let Some(j) = row.iter().position(|entry| entry.is_nan()) {
            return Err(Error::InvalidInput(format!("entry ({i}, {}) is not a number", j + 1)));
        }
    }
    for (i, row) in (1..).zip(rows) {
        for (j, &entry) in (1..).zip(*row) {
            if i == j && entry != 0.0 {
                return Err(not_realisable(format!(
                    "the diagonal must be zero, but entry ({i}, {i}) is {entry:?}"
                )));
            }
            if entry < 0.0 {
                return Err(not_realisable(format!(
                    "none can be negative, but entry ({i}, {j}) is {entry:?}"
                )));
            }
        }
    }
    Ok(())
}

/// For each point, the first one at zero divergence from it, with which it must agree in everything.
fn merge_equal_points(rows: &[&[f64]]) -> Result<Vec<usize>> {
    let size = rows.len();
    let differ = |a: f64, b: f64| a != b && (a - b).abs() > 0.1 * TOLERANCE * a.min(b);
    let original = |i: usize| {
        let j = (0..i).find(|&j| rows[i][j] == 0.0 || rows[j][i] == 0.0).unwrap_or(i);
        let mut pairs = (0..size).flat_map(|m| [[(i, m), (j, m)], [(m, i), (m, j)]]);
        let entry = |(row, column): (usize, usize)| rows[row][column];
        let Some(pair) = pairs.find(|&[a, b]| differ(entry(a), entry(b))) else { return Ok(j) };
        let [one, other] =
            pair.map(|at| format!("entry ({}, {}) is {:?}", at.0 + 1, at.1 + 1, entry(at)));
        Err(not_realisable(format!(
            "points {} and {} are at zero divergence, so they are one distribution and must have \
             equal rows and columns, but {one} and {other}",
            j + 1,
            i + 1,
        )))
    };
    (0..size).map(original).collect()
}

/// A finite divergence puts one support inside another, and that relation is transitive.
fn check_supports(target: &DMatrix<f64>, numbers: &[usize]) -> Result<()> {
    let finite = target.map(|entry| f32::from(entry.is_finite()));
    let (paths, size) = (&finite * &finite, numbers.len());
    let mut pairs = (0..size).flat_map(|i| (0..size).map(move |k| (i, k)));
    let Some((i, k)) = pairs.find(|&pair| paths[pair] > 0.0 && finite[pair] == 0.0) else {
        return Ok(());
    };
    let j = (0..size).find(|&j| finite[(i, j)] * finite[(j, k)] > 0.0).unwrap_or(i);
    let [i, j, k] = [i, j, k].map(|point| numbers[point] + 1);
    Err(not_realisable(format!(
        "entries ({i}, {j}) and ({j}, {k}) are finite, so the support of point {i} lies in that of point {k}, but entry ({i}, {k}) is infinite"
    )))
}

/// The logarithms of the masses, a row for each point, and the divergences that they have.
fn solve(target: &DMatrix<f64>) -> Result<(DMatrix<f64>, DMatrix<f64>)> {
    const MAX_STEPS: usize = 200;
    let size = target.nrows();
    let least =
        target.iter().filter(|&&entry| entry > 0.0).fold(1.0_f64, |least, &entry| least.min(entry));
    let mut shares = target.map(|entry| if entry.is_finite() { entry } else { least });
    // Each step shrinks the error by about the ratio of a row's sum, over L, to the least entry.
    let widest = shares.column_sum().max();
    let depth = (1024.0 * (widest / least).max(1.0)).min(MAX_DEPTH);
    let (mut best, mut best_error) = (None, f64::INFINITY);
    for _ in 0..MAX_STEPS {
        let ln_masses = ln_masses(&shares, depth);
        let reached = divergences(&ln_masses);
        if reached.iter().any(|entry| !entry.is_finite()) {
            break;
        }
        let error = reached.zip_map(target, relative_error).max();
        if error >= best_error {
            break;
        }
        shares.zip_zip_apply(target, &reached, |share, target, reached| {
            if target > 0.0 && target.is_finite() {
                *share += target - reached;
            }
        });
        (best, best_error) = (Some((ln_masses, reached)), error);
        if error <= 1e-14 * (size as f64).sqrt() {
            break;
        }
    }
    best.filter(|_| best_error <= 0.5 * TOLERANCE).ok_or_else(|| {
        Error::Undefined(format!(
            "such distributions exist, but the construction cannot reach them in 64-bit numbers: a row sums to {widest:.1e}, \
             and must be below about 1e13 times both 1 and the least entry"
        ))
    })
}

fn ln_masses(shares: &DMatrix<f64>, depth: f64) -> DMatrix<f64> {
    let (size, totals) = (shares.nrows(), shares.column_sum());
    DMatrix::from_fn(size, size + 1, |i, j| match j {
        _ if j == i => -depth,
        _ if j == size => (-totals[i] / depth).ln_1p(),
        _ => (shares[(i, j)] / depth).ln(),
    })
}

/// The KL matrix. In this construction its terms do not cancel, so it is a matrix product.
fn divergences(ln_masses: &DMatrix<f64>) -> DMatrix<f64> {
    const ROWS: usize = 128;
    let (size, transposed) = (ln_masses.nrows(), ln_masses.transpose());
    let block = |index: usize| {
        ln_masses.rows(index * ROWS, ROWS.min(size - index * ROWS)).map(f64::exp) * &transposed
    };
    let blocks = parallel::map_indices(size.div_ceil(ROWS), block);
    DMatrix::from_fn(size, size, |i, j| {
        blocks[i / ROWS][(i % ROWS, i)] - blocks[i / ROWS][(i % ROWS, j)]
    })
}
