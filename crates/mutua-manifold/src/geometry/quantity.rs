//! Each quantity as a formula of the pairings, written once for both precisions.

use mutua_core::{Error, Result, Tolerance};
use mutua_numerics::{Accurate, Matrix, Real, dot};

use super::frame::Frame;
use super::local::{Connections, Derivative, Local, pair_index, seconds};
use super::{MAX_FOR_CURVATURE, curvature};
use crate::precision::{Bounded, Fast, Precise};
use crate::vectors::{constants, total};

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
    /// `Γᵏᵢⱼ` at `[i, j, k]`.
    Symbols {
        alpha: f64,
    },
    /// The metric, and then the gradient of `g(v, v)/2` for a fixed `v`.
    Kinetic(&'a [f64]),
}

/// A component, and the size that it would have if it were 1 in an orthonormal frame.
type Component<R> = (R, R);

impl Quantity<'_> {
    /// The components, in as many digits as `tolerance` needs, if `afford_digits` allows more.
    pub(crate) fn evaluate(
        self,
        at: Local<'_>,
        tolerance: Tolerance,
        afford_digits: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<Accurate>> {
        let is_third = matches!(self, Self::Third(_) | Self::Scalar { .. });
        if is_third && at.geometry.dimension() > MAX_FOR_CURVATURE {
            // With 74 digits this would take many minutes.
            return judge(self.components::<Fast>(at)?, tolerance, 1.0);
        }
        // While more digits are affordable, small components are held to a stricter share.
        match self.components::<Fast>(at).and_then(|found| judge(found, tolerance, 1e-2)) {
            Err(error) if !error.is_bad_input() => {
                afford_digits()?;
                judge(self.components::<Precise>(at)?, tolerance, 1.0)
            }
            settled => settled,
        }
    }

    fn components<R: Bounded>(self, at: Local<'_>) -> Result<Vec<Component<R>>> {
        let dense = || Dense::<R>::new(at);
        let number = |value: R| vec![(value, R::one())];
        Ok(match self {
            Self::Inner(vectors) => {
                let products = at.metric::<R>(&vectors.map(constants))?;
                let length = lengths(&products);
                vec![(products[(0, 1)], length[0] * length[1])]
            }
            Self::ThirdAlong(third, vectors) => {
                let vectors = vectors.map(constants);
                let length = lengths(&at.metric::<R>(&vectors)?);
                let along = [Derivative::Second(&vectors[0], &vectors[1])];
                let value = third.of(&at.connections(&along, &vectors[2..])?, (0, 0));
                vec![(value, length[0] * length[1] * length[2])]
            }
            Self::Metric => dense()?.metric(),
            Self::Third(third) => dense()?.third(third)?,
            Self::Riemann { alpha } => dense()?.riemann(alpha)?,
            Self::Ricci { alpha } => dense()?.ricci(alpha)?,
            Self::Scalar { alpha } => number(curvature::scalar(at, alpha, &dense()?.frame()?)?),
            Self::Sectional { alpha, plane } => {
                number(curvature::sectional(at, alpha, &plane.map(constants), &dense()?.frame()?)?)
            }
            Self::LnVolume => number(dense()?.frame()?.ln_volume()),
            Self::Raised(covector) => dense()?.raised(&constants(covector))?,
            Self::Turning { alpha, velocity } => dense()?.turning(alpha, &[constants(velocity)])?,
            Self::Symbols { alpha } => dense()?.turning(alpha, &at.axes())?,
            Self::Kinetic(velocity) => dense()?.kinetic(constants(velocity))?,
        })
    }
}

/// The whole metric, for the quantities that need it.
struct Dense<'a, R> {
    at: Local<'a>,
    axes: Vec<Vec<R>>,
    metric: Matrix<R>,
    /// The length of each axis.
    lengths: Vec<R>,
}

impl<'a, R: Bounded> Dense<'a, R> {
    fn new(at: Local<'a>) -> Result<Self> {
        let axes = at.axes();
        let metric = at.metric(&axes)?;
        Ok(Self { at, axes, lengths: lengths(&metric), metric })
    }

    fn frame(&self) -> Result<Frame<R>> {
        Frame::new(self.at, &self.metric)
    }

    /// A tensor with all its indices down.
    fn covariant<const ORDER: usize>(
        &self,
        component: impl Fn([usize; ORDER]) -> R,
    ) -> Vec<Component<R>> {
        let size =
            |index: [usize; ORDER]| index.iter().fold(R::one(), |size, &i| size * self.lengths[i]);
        indices(self.axes.len()).map(|index| (component(index), size(index))).collect()
    }

    /// A bound on the length of a vector.
    fn extent(&self, vector: &[R]) -> R {
        total(
            vector.iter().zip(&self.lengths).map(|(&component, &length)| component.abs() * length),
        )
    }

    fn metric(&self) -> Vec<Component<R>> {
        self.covariant(|[i, j]| self.metric[(i, j)])
    }

    fn third(&self, third: Third) -> Result<Vec<Component<R>>> {
        let connections = self.at.connections(&seconds(&self.axes), &self.axes)?;
        Ok(self.covariant(|mut index: [usize; 3]| {
            if matches!(third, Third::Cubic) {
                // Rounding must not break the symmetry.
                index.sort_unstable();
            }
            third.of(&connections, (pair_index(index[0], index[1]), index[2]))
        }))
    }

    fn riemann(&self, alpha: f64) -> Result<Vec<Component<R>>> {
        let forms = curvature::Forms::new(self.at, alpha, &self.axes, &self.frame()?)?;
        Ok(self.covariant(|index| forms.riemann(index)))
    }

    fn ricci(&self, alpha: f64) -> Result<Vec<Component<R>>> {
        let frame = self.frame()?;
        let forms = curvature::Forms::new(self.at, alpha, &self.axes, &frame)?;
        let inverse: Vec<Vec<R>> = self.axes.iter().map(|axis| frame.raised(axis)).collect();
        Ok(self.covariant(|index| forms.ricci(&inverse, index)))
    }

    fn raised(&self, covector: &[R]) -> Result<Vec<Component<R>>> {
        let frame = self.frame()?;
        let vector = frame.raised(covector);
        let size = dot(&vector, covector).abs().sqrt();
        Ok(vector.into_iter().zip(frame.spans()).map(|(v, span)| (v, span * size)).collect())
    }

    /// `Γᵏᵢⱼ vʲ` at `[i, k]`, for one velocity after another.
    fn turning(&self, alpha: f64, velocities: &[Vec<R>]) -> Result<Vec<Component<R>>> {
        let (frame, size) = (self.frame()?, self.axes.len());
        let probes: Vec<_> = velocities.iter().flat_map(|v| across(&self.axes, v)).collect();
        let (connections, spans) = (frame.connections(self.at, &probes)?, frame.spans());
        let of_probe = |probe: usize| {
            let lowered: Vec<R> =
                (0..size).map(|k| connections.symbol(alpha, (probe, k))).collect();
            let area = self.lengths[probe % size] * self.extent(&velocities[probe / size]);
            frame.combine(&lowered).into_iter().zip(spans.iter().map(move |&span| span * area))
        };
        Ok((0..probes.len()).flat_map(of_probe).collect())
    }

    fn kinetic(&self, velocity: Vec<R>) -> Result<Vec<Component<R>>> {
        let (speed, velocity) = (self.extent(&velocity), [velocity]);
        let connections = self.at.connections(&across(&self.axes, &velocity[0]), &velocity)?;
        let force = |i| (connections.symbol(0.0, (i, 0)), self.lengths[i] * speed.square());
        Ok(self.metric().into_iter().chain((0..self.axes.len()).map(force)).collect())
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
    let within_tolerance = |(component, size): Component<R>| {
        let accurate = component.accurate();
        let allowed = (component.abs().max(size * share) * tolerance.relative())
            .max(R::constant(tolerance.absolute()));
        if accurate.overflowed && !accurate.value.is_nan() {
            Err(Error::Overflow("a component of the geometry at this point".into()))
        } else if !accurate.value.is_finite() {
            Err(Error::NotFinite("a derivative of the contrast".into()))
        } else if allowed.below(f64::INFINITY) && component.error().less(allowed)
            || component.error().is_zero()
        {
            Ok(accurate)
        } else {
            Err(Error::ToleranceMissed { value: accurate.value, error: accurate.error })
        }
    };
    found.into_iter().map(within_tolerance).collect()
}

fn lengths<R: Real>(metric: &Matrix<R>) -> Vec<R> {
    (0..metric.rows()).map(|i| metric[(i, i)].abs().sqrt()).collect()
}

fn across<'a, R>(axes: &'a [Vec<R>], velocity: &'a [R]) -> Vec<Derivative<'a, R>> {
    axes.iter().map(|axis| Derivative::Second(axis, velocity)).collect()
}

/// Every list of indices, with the last running fastest.
pub(super) fn indices<const ORDER: usize>(
    dimension: usize,
) -> impl Iterator<Item = [usize; ORDER]> {
    let stride = move |position: usize| dimension.pow((ORDER - 1 - position) as u32);
    (0..dimension.pow(ORDER as u32))
        .map(move |place| std::array::from_fn(|position| place / stride(position) % dimension))
}
