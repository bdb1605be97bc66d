//! The descent to a least lift: Newton's method on K, with conjugate gradients for its steps.

use mutua_core::SymmetricEigen;
use mutua_numerics::Scalar;
use nalgebra::{DMatrix, DVector};

use super::dense;
use super::lift::Lift;
use super::whitening::Whitened;

/// `A − Aᵀ`.
pub(super) fn skew_part(matrix: DMatrix<f64>) -> DMatrix<f64> {
    &matrix - matrix.transpose()
}

/// The least lift near `start`, to the share `slack` of its energy.
pub(super) fn descend<R: Scalar>(pair: &Whitened<R>, start: Lift<R>, slack: f64) -> Lift<R> {
    /// Five are usual, and majorant steps from a far start have taken some dozens.
    const MAX_STEPS: usize = 200;
    let mut lift = start;
    let mut last_decrement = f64::INFINITY;
    for _ in 0..MAX_STEPS {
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
        let exponents = DMatrix::from_diagonal(&DVector::from_column_slice(&self.exponents));
        conjugate_gradients(times_hessian, &self.preconditioner()?, pulled_back(&exponents) * -2.0)
    }

    fn preconditioner(&self) -> Option<Preconditioner> {
        let size = self.top.ncols();
        // In two dimensions there is one unknown, whatever the axes.
        let axes = if size > 2 { Some(self.halfway_axes()?) } else { None };
        let squares = |vectors: &DMatrix<f64>| match &axes {
            Some(axes) => (vectors * axes).map(|entry| entry * entry),
            None => vectors.map(|entry| entry * entry),
        };
        let diagonal = squares(&self.bottom).transpose() * (&self.direct * squares(&self.top));
        let diagonal = (&diagonal + diagonal.transpose()).add_scalar(f64::MIN_POSITIVE);
        Some(Preconditioner { axes, diagonal })
    }

    /// The axes of the normal that is halfway along the path, as columns.
    fn halfway_axes(&self) -> Option<DMatrix<f64>> {
        let weight = |k: usize| (self.exponents[k] - self.exponents[0]).exp();
        let precision = self.top.transpose() * self.top.map_with_location(|k, _, x| x * weight(k));
        let size = precision.nrows();
        let eigen = SymmetricEigen::new(size, |i, j| precision[(i, j)]).ok()?;
        Some(DMatrix::from_column_slice(size, size, eigen.vectors.entries()))
    }
}

/// The diagonal of the Hessian, along axes in which it is nearly all of it.
struct Preconditioner {
    axes: Option<DMatrix<f64>>,
    diagonal: DMatrix<f64>,
}

impl Preconditioner {
    fn solve(&self, residual: &DMatrix<f64>) -> DMatrix<f64> {
        let Some(axes) = &self.axes else { return residual.component_div(&self.diagonal) };
        let back = axes.transpose();
        skew_part(axes * (&back * residual * axes).component_div(&self.diagonal) * &back) * 0.5
    }
}

/// Solves `H · change = residual`. `None` if H is not positive.
fn conjugate_gradients(
    times_hessian: impl Fn(&DMatrix<f64>) -> DMatrix<f64>,
    preconditioner: &Preconditioner,
    mut residual: DMatrix<f64>,
) -> Option<Step> {
    let size = residual.nrows();
    let mut direction = preconditioner.solve(&residual);
    let mut norm = residual.dot(&direction);
    let (first_norm, mut change, mut decrement) = (norm, DMatrix::zeros(size, size), 0.0_f64);
    for _ in 0..(4 * size * size).min(2000) {
        // Far from the minimum, a rough step serves as well as an exact one.
        if norm <= first_norm * (1e-2 * decrement).clamp(1e-8, 1e-2) {
            return Some(Step { change, decrement, is_solved: true });
        }
        let image = times_hessian(&direction);
        let length = Some(norm / image.dot(&direction)).filter(|&length| length > 0.0)?;
        change += &direction * length;
        residual -= image * length;
        decrement += length * norm;
        let steepest = preconditioner.solve(&residual);
        let last_norm = std::mem::replace(&mut norm, residual.dot(&steepest));
        direction = steepest + direction * (norm / last_norm);
    }
    Some(Step { change, decrement, is_solved: false })
}
