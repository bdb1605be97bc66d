//! Each quantity as a formula of the pairings, written once for both precisions.

use mutua_core::{Error, Result, Tolerance};
use mutua_numerics::{Accurate, Matrix, Real};

use super::curvature;
use super::frame::Frame;
use super::local::{Connections, Local, Probe, constants, pair_index, seconds};
use crate::precision::{Bounded, Fast, Precise};
use crate::vectors::total;

/// Which third-order form.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Third {
    Cubic,
    Christoffel { alpha: f64 },
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Quantity<'a> {
    Metric,
    Third(Third),
    Riemann {
        alpha: f64,
    },
    Ricci {
        alpha: f64,
    },
    Scalar {
        alpha: f64,
    },
    Sectional {
        alpha: f64,
        plane: [&'a [f64]; 2],
    },
    LnVolume,
    Inner([&'a [f64]; 2]),
    ThirdAlong(Third, [&'a [f64]; 3]),
    /// The vector whose inner products with the axes are given.
    Raised(&'a [f64]),
    /// `Γᵏᵢⱼ vʲ` at `[i, k]`.
    Turning {
        alpha: f64,
        velocity: &'a [f64],
    },
    /// The metric, and then the gradient of `g(v, v)/2` for a fixed `v`.
    Kinetic(&'a [f64]),
}

/// A component, and the size that it would have if it were 1 in an orthonormal frame.
type Component<R> = (R, R);

impl Quantity<'_> {
    /// The components, in as many digits as `tolerance` needs.
    pub(crate) fn evaluate(self, at: Local<'_>, tolerance: Tolerance) -> Result<Vec<Accurate>> {
        let fast = self.components::<Fast>(at).and_then(|found| judge(found, tolerance, 1e-2));
        match fast {
            Err(error) if !error.is_bad_input() => {
                judge(self.components::<Precise>(at)?, tolerance, 1.0)
            }
            settled => settled,
        }
    }

    fn components<R: Bounded>(self, at: Local<'_>) -> Result<Vec<Component<R>>> {
        match self {
            Self::Inner(vectors) => {
                let products = at.metric::<R>(&vectors.map(constants))?;
                let length = lengths(&products);
                Ok(vec![(products[(0, 1)], length[0] * length[1])])
            }
            Self::ThirdAlong(third, vectors) => {
                let vectors = vectors.map(constants);
                let length = lengths(&at.metric::<R>(&vectors)?);
                let along = [Probe::Second(&vectors[0], &vectors[1])];
                let value = third.of(&at.connections(&along, &vectors[2..])?, (0, 0));
                Ok(vec![(value, length[0] * length[1] * length[2])])
            }
            _ => self.dense(at, &at.axes()),
        }
    }

    /// The quantities that need the whole metric.
    fn dense<R: Bounded>(self, at: Local<'_>, axes: &[Vec<R>]) -> Result<Vec<Component<R>>> {
        let metric = at.metric(axes)?;
        let length = lengths(&metric);
        let frame = || Frame::new(at, &metric);
        let of_metric = || covariant(&length, |[i, j]| metric[(i, j)]);
        Ok(match self {
            Self::Third(third) => {
                let connections = at.connections(&seconds(axes), axes)?;
                covariant(&length, |mut index: [usize; 3]| {
                    if matches!(third, Third::Cubic) {
                        // Rounding must not break the symmetry.
                        index.sort_unstable();
                    }
                    third.of(&connections, (pair_index(index[0], index[1]), index[2]))
                })
            }
            Self::Riemann { alpha } => {
                let forms = curvature::Forms::new(at, alpha, axes, &frame()?)?;
                covariant(&length, |index| forms.riemann(index))
            }
            Self::Ricci { alpha } => {
                let frame = frame()?;
                let forms = curvature::Forms::new(at, alpha, axes, &frame)?;
                let inverse: Vec<Vec<R>> = axes.iter().map(|axis| frame.raised(axis)).collect();
                covariant(&length, |index| forms.ricci(&inverse, index))
            }
            Self::Scalar { alpha } => {
                vec![(curvature::scalar(at, alpha, &frame()?)?, R::one())]
            }
            Self::Sectional { alpha, plane } => {
                vec![(curvature::sectional(at, alpha, &plane.map(constants), &frame()?)?, R::one())]
            }
            Self::LnVolume => vec![(frame()?.ln_volume(), R::one())],
            Self::Raised(covector) => {
                let (frame, covector) = (frame()?, constants(covector));
                let vector = frame.raised(&covector);
                let size = total(vector.iter().zip(&covector).map(|(&v, &w)| v * w)).abs().sqrt();
                vector.into_iter().zip(frame.spans()).map(|(v, span)| (v, span * size)).collect()
            }
            Self::Turning { alpha, velocity } => {
                let (frame, velocity) = (frame()?, constants(velocity));
                let connections = frame.connections(at, &across(axes, &velocity))?;
                let (span, speed) = (frame.spans(), speed_bound(&velocity, &length));
                let of_axis = |i: usize| -> Vec<Component<R>> {
                    let lowered: Vec<R> =
                        (0..axes.len()).map(|k| connections.symbol(alpha, (i, k))).collect();
                    let sizes = span.iter().map(|&span| span * length[i] * speed);
                    frame.combine(&lowered).into_iter().zip(sizes).collect()
                };
                (0..axes.len()).flat_map(of_axis).collect()
            }
            Self::Kinetic(velocity) => {
                let velocity = [constants(velocity)];
                let connections = at.connections(&across(axes, &velocity[0]), &velocity)?;
                let speed = speed_bound(&velocity[0], &length);
                let force = |i| (connections.symbol(0.0, (i, 0)), length[i] * speed.square());
                of_metric().into_iter().chain((0..axes.len()).map(force)).collect()
            }
            Self::Metric | Self::Inner(_) | Self::ThirdAlong(..) => of_metric(),
        })
    }
}

impl Third {
    fn of<R: Real>(self, connections: &Connections<R>, place: (usize, usize)) -> R {
        match self {
            Self::Cubic => connections.cubic(place),
            Self::Christoffel { alpha } => connections.symbol(alpha, place),
        }
    }
}

/// A component that is not good to `tolerance` of itself must be so of `share` of its natural size.
fn judge<R: Bounded>(
    found: Vec<Component<R>>,
    tolerance: Tolerance,
    share: f64,
) -> Result<Vec<Accurate>> {
    let judged = |(component, size): Component<R>| {
        let accurate = component.accurate();
        let allowed = (component.abs().max(size * share) * tolerance.relative())
            .max(R::constant(tolerance.absolute()));
        if accurate.value.is_nan() {
            Err(Error::NotFinite("a derivative of the contrast".into()))
        } else if accurate.overflowed {
            Err(Error::Overflow("a component of the geometry at this point".into()))
        } else if accurate.value.is_infinite() {
            Err(Error::NotFinite("a derivative of the contrast".into()))
        } else if allowed.below(f64::INFINITY) && component.error().less(allowed)
            || component.error().is_zero()
        {
            Ok(accurate)
        } else {
            Err(Error::ToleranceMissed { value: accurate.value, error: accurate.error })
        }
    };
    found.into_iter().map(judged).collect()
}

fn lengths<R: Real>(metric: &Matrix<R>) -> Vec<R> {
    (0..metric.rows()).map(|i| metric[(i, i)].abs().sqrt()).collect()
}

fn speed_bound<R: Real>(velocity: &[R], lengths: &[R]) -> R {
    total(velocity.iter().zip(lengths).map(|(&component, &length)| component.abs() * length))
}

fn across<'a, R>(axes: &'a [Vec<R>], velocity: &'a [R]) -> Vec<Probe<'a, R>> {
    axes.iter().map(|axis| Probe::Second(axis, velocity)).collect()
}

/// Every list of indices, with the last running fastest.
pub(super) fn indices<const ORDER: usize>(
    dimension: usize,
) -> impl Iterator<Item = [usize; ORDER]> {
    let stride = move |position: usize| dimension.pow((ORDER - 1 - position) as u32);
    (0..dimension.pow(ORDER as u32))
        .map(move |place| std::array::from_fn(|position| place / stride(position) % dimension))
}

fn covariant<R: Real, const ORDER: usize>(
    length: &[R],
    component: impl Fn([usize; ORDER]) -> R,
) -> Vec<Component<R>> {
    let size = |index: [usize; ORDER]| index.iter().fold(R::one(), |size, &i| size * length[i]);
    indices(length.len()).map(|index| (component(index), size(index))).collect()
}
