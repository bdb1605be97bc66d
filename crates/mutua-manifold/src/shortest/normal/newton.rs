//! The search for the shortest lift: Newton's method on K, with conjugate gradients for its steps.

use mutua_numerics::Scalar;
use nalgebra::{DMatrix, DVector};

use super::dense;
use super::lift::Lift;
use super::singular::Singular;
use super::whitening::Whitened;
use crate::shortest::Ends;

/// The shortest lift of `pair`, of which `plain` is the rounding, from `start` if there is one.
pub(super) fn least<R: Scalar>(
    pair: &Whitened<R>,
    plain: &Whitened<f64>,
    start: Option<DMatrix<f64>>,
    ends: Ends<'_>,
) -> Lift<R> {
    /// Only far pairs have been seen to have a second minimum.
    const FAR: f64 = 6.0;
    let slack = ends.goal.slack(ends.tolerance);
    if let Some(start) = start {
        return descend(pair, start, slack);
    }
    let straight = descend(pair, DMatrix::zeros(pair.size(), pair.size()), slack);
    if straight.energy < FAR * FAR || pair.size() == 1 {
        return straight;
    }
    let staged = descend(pair, staged_start(plain), slack);
    let most = |lift: &Lift<R>| lift.energy + lift.noise + lift.decrement.min(lift.energy);
    if most(&staged) < most(&straight) { staged } else { straight }
}

/// K is the area that the mean sweeps out. It is zero if the mean goes straight; this K is for a mean
/// that moves first where the second normal is narrow, and minimises the norm of the lift.
fn staged_start(pair: &Whitened<f64>) -> DMatrix<f64> {
    let Singular { values, vectors } = Singular::of(&pair.stretch);
    let (shift, axes) = (vectors.times(&pair.shift), dense(&vectors));
    let area = |i: usize, j: usize| {
        0.5 * shift[(i, 0)] * shift[(j, 0)] * (values[i] / values[j]).ln().tanh()
    };
    skew_part(axes.tr_mul(&DMatrix::from_fn(pair.size(), pair.size(), area)) * axes) * 0.5
}

/// `A − Aᵀ`.
fn skew_part(matrix: DMatrix<f64>) -> DMatrix<f64> {
    &matrix - matrix.transpose()
}

fn descend<R: Scalar>(pair: &Whitened<R>, start: DMatrix<f64>, slack: f64) -> Lift<R> {
    const MOST_STEPS: usize = 200;
    let mut lift = Lift::new(pair, start);
    let mut last_decrement = f64::INFINITY;
    for _ in 0..MOST_STEPS {
        let model = Model::new(&lift);
        let mut next = None;
        for curvature in [Curvature::Exact, Curvature::Majorant] {
            let Some(Step { change, decrement, is_solved }) = model.step(curvature) else {
                continue;
            };
            // A majorant's step understates what is left, most of all on the way down from a ridge.
            let caution = if curvature == Curvature::Exact { 1.0 } else { 1e3 };
            if is_solved {
                lift.decrement = decrement * caution;
            }
            let has_stalled = decrement < lift.noise && decrement > 0.25 * last_decrement;
            if is_solved && lift.decrement <= slack * lift.energy || has_stalled {
                return lift;
            }
            next = search(pair, &lift, &change, decrement, curvature);
            if next.is_some() {
                last_decrement = decrement;
                break;
            }
        }
        match next {
            Some(next) => lift = next,
            None => break,
        }
    }
    lift
}

/// A lower lift along `change`, on which the energy falls at the rate `decrement`.
fn search<R: Scalar>(
    pair: &Whitened<R>,
    lift: &Lift<R>,
    change: &DMatrix<f64>,
    decrement: f64,
    curvature: Curvature,
) -> Option<Lift<R>> {
    let lengths: &[f64] = match curvature {
        Curvature::Exact => &[1.0, 0.4],
        Curvature::Majorant => &[1.0, 0.3, 0.1, 1e-2, 1e-3, 1e-4],
    };
    lengths.iter().find_map(|&length| {
        let trial = Lift::new(pair, &lift.skew + change * length);
        (trial.energy <= lift.energy + lift.noise - 0.05 * length * decrement).then_some(trial)
    })
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Curvature {
    Exact,
    /// Positive everywhere. Far from a minimum the energy is like the logarithm of a quadratic, and
    /// this steps to the bottom of the quadratic.
    Majorant,
}

struct Step {
    change: DMatrix<f64>,
    decrement: f64,
    /// Whether the linear equations were solved, so that the decrement can be trusted.
    is_solved: bool,
}

/// The energy to second order in a change H of K, in terms of `X = bottom · H · topᵀ`: the change
/// of the lift between its singular vectors.
struct Model {
    top: DMatrix<f64>,
    bottom: DMatrix<f64>,
    exponents: Vec<f64>,
    /// `δ e^(−δ) / sinh δ`, for the differences δ of the exponents: the weight of `Xᵢⱼ²`.
    direct: DMatrix<f64>,
}

impl Model {
    fn new<R: Scalar>(lift: &Lift<R>) -> Self {
        let (size, vectors) = (lift.skew.nrows(), dense(&lift.vectors));
        let exponents: Vec<f64> = lift.exponents.iter().map(|exponent| exponent.to_f64()).collect();
        let weight = |i: usize, j: usize| {
            let doubled = 2.0 * (exponents[i] - exponents[j]);
            if doubled == 0.0 { 1.0 } else { doubled / doubled.exp_m1() }
        };
        let direct = DMatrix::from_fn(exponents.len(), exponents.len(), weight);
        let [top, bottom] = [0, size + 1].map(|first| vectors.columns(first, size).into_owned());
        Self { top, bottom, exponents, direct }
    }

    /// Minimises the model. `None` if it has no minimum.
    fn step(&self, curvature: Curvature) -> Option<Step> {
        let size = self.top.ncols();
        // The weight of `Xᵢⱼ Xⱼᵢ`: `δ coth δ`, or `δ / sinh δ` to complete the square.
        let crossed = self.direct.zip_map(&self.direct.transpose(), |a, b| match curvature {
            Curvature::Exact => 0.5 * (a + b),
            Curvature::Majorant => (a * b).sqrt(),
        });
        let (top, bottom) = (self.top.transpose(), self.bottom.transpose());
        // The gradient in H of `Σ Yᵢⱼ Xᵢⱼ`, for the inner product that counts each entry twice.
        let pulled_back = |weights: &DMatrix<f64>| skew_part(&bottom * (weights * &self.top)) * 0.5;
        let times_hessian = |change: &DMatrix<f64>| {
            let x = &self.bottom * change * &top;
            let (width, x) = (x.nrows(), x.as_slice());
            let mut weights = Vec::with_capacity(x.len());
            let columns =
                self.direct.as_slice().chunks(width).zip(crossed.as_slice().chunks(width));
            for (j, (direct, crossed)) in columns.enumerate() {
                weights.extend(
                    (0..width)
                        .map(|i| direct[i] * x[j * width + i] + crossed[i] * x[i * width + j]),
                );
            }
            pulled_back(&DMatrix::from_vec(width, width, weights))
        };
        let squares = |vectors: &DMatrix<f64>| vectors.component_mul(vectors);
        let diagonal = squares(&self.bottom).tr_mul(&(&self.direct * squares(&self.top)));
        let diagonal = (&diagonal + diagonal.transpose()).add_scalar(f64::MIN_POSITIVE);

        let exponents = DMatrix::from_diagonal(&DVector::from_column_slice(&self.exponents));
        let mut residual = pulled_back(&exponents) * -2.0;
        let mut direction = residual.component_div(&diagonal);
        let mut norm = residual.dot(&direction);
        let (goal, mut change, mut decrement) = (1e-8 * norm, DMatrix::zeros(size, size), 0.0);
        for _ in 0..(4 * size * size).min(2000) {
            if norm <= goal {
                return Some(Step { change, decrement, is_solved: true });
            }
            let image = times_hessian(&direction);
            let length = Some(norm / image.dot(&direction)).filter(|&length| length > 0.0)?;
            change += &direction * length;
            residual -= image * length;
            decrement += length * norm;
            let steepest = residual.component_div(&diagonal);
            let last_norm = std::mem::replace(&mut norm, residual.dot(&steepest));
            direction = steepest + direction * (norm / last_norm);
        }
        Some(Step { change, decrement, is_solved: false })
    }
}
