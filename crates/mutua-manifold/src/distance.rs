//! The Fisher–Rao distance.

use mutua_core::{Error, Estimate, Result, Space, Tolerance};
use mutua_densities::{Distribution, Family, MultivariateNormal};
use mutua_numerics::{Formula, Numbers, Real, formula};

use crate::Geometry;
use crate::cholesky::total;
use crate::known::{Known, Plane};
use crate::pairing::{Symmetries, check_support};
use crate::shortest::{self, DISTANCE, Ends, Goal, Shortest, Straight, energy};

/// The length of the shortest path between `p` and `q` within the whole of their family, where
/// `ds² = g` is the Fisher metric. The relative error is below 1e-10.
///
/// | families | method |
/// |---|---|
/// | location-scale, log-normal, Weibull, categorical, built-in ones of one parameter | closed form |
/// | multivariate normals that share a mean or a covariance | closed form |
/// | other multivariate normals, up to 256 variates | the least over Eriksen's lifts, by Newton's method |
/// | gamma, Wishart, their inverses, von Mises, von Mises–Fisher | Clairaut's law: one equation |
/// | any other of one parameter | quadrature of `√g` |
/// | beta, Dirichlet, Student t, normal-inverse-gamma; any other, up to 24 coordinates | least energy, on Gauss nodes |
///
/// The last method has up to 1024 nodes, and fails for a path too long or too sharply bent for them.
/// Where a family has positive curvature, a solved path is only known to be the shortest among its
/// neighbours; for far normals the better of two starts is kept.
///
/// ```
/// use mutua_densities::MultivariateNormal;
///
/// let unit = [[1.0, 0.0], [0.0, 1.0]];
/// let (p, q) = (MultivariateNormal::new(&[0.0, 0.0], &unit)?, MultivariateNormal::new(&[5.0, 0.0], &unit)?);
/// assert!((mutua_manifold::distance(&p, &q)?.value - 3.775).abs() < 1e-4);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// The two are of different families or sizes, the family has no Fisher metric or is a mixture, it
/// is past a limit above, or the tolerance is missed.
pub fn distance<F: Family>(p: &F, q: &F) -> Result<Estimate> {
    check_same_family(p, q)?;
    FisherRao::new(p)?.distance(p, q)
}

/// The Fisher–Rao [`distance`] in one family, prepared for many pairs.
#[derive(Debug, Clone)]
pub struct FisherRao<F = Distribution> {
    like: F,
    way: Way,
    tolerance: Tolerance,
}

/// How the shortest paths of a family are found.
#[derive(Debug, Clone)]
enum Way {
    Known(Known),
    /// A location and a scale, whose metric is known to the given relative error.
    Plane {
        plane: Plane,
        location: usize,
        error: f64,
    },
    /// A location or a scale, with `√g` at the standard member.
    Straight {
        measure: Straight,
        factor: Estimate,
    },
    Automatic(Geometry),
}

impl<F: Family> FisherRao<F> {
    /// For the family of `like`.
    ///
    /// # Errors
    /// The family has no Fisher metric, or is a mixture.
    pub fn new(like: &F) -> Result<Self> {
        check_support(like)?;
        if like.mixed().is_some() {
            return Err(Error::Undefined(
                "mixtures have no Fisher–Rao distance here: components can merge, vanish and change places, so their parameters do not form a manifold".into(),
            ));
        }
        let way = match Known::recognise(like) {
            None | Some(Known::NormalInverseWishart { .. }) => {
                Way::automatic(Geometry::of(like)?, Symmetries::of(like), like.support())?
            }
            Some(known) => Way::Known(known),
        };
        Ok(Self { like: like.clone(), way, tolerance: Tolerance::DEFAULT })
    }

    /// The same, held to another tolerance.
    #[must_use]
    pub fn with_tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    /// The [`distance`] between two members.
    ///
    /// # Errors
    /// As there.
    pub fn distance(&self, p: &F, q: &F) -> Result<Estimate> {
        Ok(self.shortest(p, q, Goal::Length)?.length)
    }

    pub(crate) fn shortest(&self, p: &F, q: &F, goal: Goal) -> Result<Shortest> {
        check_same_family(&self.like, p)?;
        check_same_family(p, q)?;
        let (from, to) = (p.parameters(), q.parameters());
        let ends = Ends { from: &from, to: &to, goal, tolerance: self.tolerance };
        if p == q {
            return Ok(ends.still());
        }
        let chord = |kind| {
            let inner = self.tolerance.scaled(0.25).or_absolute(1e-60);
            Estimate::closed_form(DISTANCE, &Chord { ends: [p, q], kind }, &[], inner)
        };
        self.way.shortest(ends, &chord)
    }
}

pub(crate) fn check_same_family<F: Family>(p: &F, q: &F) -> Result<()> {
    if p.is_same_family(q) {
        return Ok(());
    }
    Err(Error::InvalidInput(if p.name() == q.name() {
        format!(
            "the two `{}` differ in size or in a fixed parameter, so they are not of one family",
            p.name()
        )
    } else {
        format!(
            "a geodesic stays within one family, but these are `{}` and `{}`",
            p.name(),
            q.name()
        )
    }))
}

/// A straight line between two members, which needs the digits of their renormalised parameters.
struct Chord<'a, F> {
    ends: [&'a F; 2],
    kind: ChordKind,
}

#[derive(Clone, Copy)]
enum ChordKind {
    /// Between the roots of the parameters.
    Roots,
    /// Between all but the last parameter of one, and this multiple of those of the other.
    Means(f64),
}

impl<F: Family> Formula for Chord<'_, F> {
    fn evaluate<R: Real>(&self, _: &[R]) -> R {
        let [p, q]: [Numbers<R>; 2] = self.ends.map(F::precise_parameters);
        match self.kind {
            ChordKind::Roots => chord_of_roots(&p, &q),
            ChordKind::Means(sign) => {
                total((0..p.len() - 1).map(|i| (p[i] - q[i] * sign).square())).sqrt()
            }
        }
    }
}

fn chord_of_roots<R: Real>(p: &[R], q: &[R]) -> R {
    let squared_gap = |(&p, &q): (&R, &R)| {
        R::select((p + q).is_zero(), R::zero(), ((p - q) / (p.sqrt() + q.sqrt())).square())
    };
    total(p.iter().zip(q).map(squared_gap)).sqrt()
}

impl Way {
    fn automatic(geometry: Geometry, symmetries: Symmetries, support: Space) -> Result<Self> {
        let Symmetries { location, scale } = symmetries;
        let mut standard = geometry.point.clone();
        if support == Space::Circle
            || location.len() > 1
            || standard.len() > location.len() + scale.iter().len()
        {
            return Ok(Self::Automatic(geometry));
        }
        standard.fill(1.0);
        let metric = geometry.at(&standard)?.metric()?;
        let error = metric.errors().iter().sum::<f64>();
        Ok(match scale {
            Some(scale) if !location.is_empty() => {
                let location = location.start;
                let [of_location, cross, of_scale] =
                    [[location; 2], [0, 1], [scale; 2]].map(|index| metric[index]);
                let plane = Plane { location: of_location, cross, scale: of_scale };
                Self::Plane {
                    plane,
                    location,
                    error: error * (of_location + of_scale) / plane.determinant(),
                }
            }
            _ => {
                let value = metric[[0, 0]].sqrt();
                let measure = if scale.is_some() { Straight::Ln } else { Straight::Identity };
                Self::Straight {
                    measure,
                    factor: Estimate { value, error: error / value, method: geometry.method() },
                }
            }
        })
    }

    fn shortest(
        &self,
        ends: Ends<'_>,
        chord: &dyn Fn(ChordKind) -> Result<Estimate>,
    ) -> Result<Shortest> {
        let widened = |mut found: Shortest, share: f64| {
            found.length.error += share * found.length.value;
            found
        };
        match *self {
            Self::Known(known) => known_shortest(known, ends, chord),
            Self::Plane { plane, location, error } => {
                Ok(widened(shortest::half_plane(plane, location, ends)?, error))
            }
            Self::Straight { measure, factor } => Ok(widened(
                shortest::straight(measure, factor.value, ends)?,
                factor.error / factor.value,
            )),
            Self::Automatic(ref geometry) => {
                geometry.chart.check(ends.to)?;
                let geometry = geometry.at(ends.from)?.with_tolerance(ends.tolerance);
                match geometry.dimension() {
                    1 => shortest::one_parameter(&geometry, ends),
                    _ => energy::automatic(&geometry, ends),
                }
            }
        }
    }
}

fn known_shortest(
    known: Known,
    ends: Ends<'_>,
    chord: &dyn Fn(ChordKind) -> Result<Estimate>,
) -> Result<Shortest> {
    match known {
        Known::LocationScale(plane) => shortest::half_plane(plane, 0, ends),
        Known::Weibull => shortest::weibull(ends),
        Known::Exponential => shortest::straight(Straight::Ln, 1.0, ends),
        Known::Poisson => shortest::straight(Straight::Root, 2.0, ends),
        Known::Geometric => shortest::straight(Straight::Artanh, 1.0, ends),
        Known::Binomial => {
            let last = ends.from.len() - 1;
            let trials = if last == 0 { 1.0 } else { ends.from[0] };
            let chord = formula!(|x| chord_of_roots(
                &[x[0], x[0].complement()],
                &[x[1], x[1].complement()]
            ));
            let (from, to) = (&ends.from[last..], &ends.to[last..]);
            let chord = Estimate::closed_form(
                DISTANCE,
                &chord,
                &[from[0], to[0]],
                ends.tolerance.scaled(0.25),
            )?;
            let parameters = move |p: Vec<f64>| [trials, p[0]][1 - last..].to_vec();
            Ok(shortest::sphere(chord, trials, Ends { from, to, ..ends }, parameters))
        }
        Known::Categorical => Ok(shortest::sphere(chord(ChordKind::Roots)?, 1.0, ends, |p| p)),
        Known::Gamma => shortest::gamma(ends),
        Known::Wishart { size, inverse } => shortest::wishart(size, inverse, ends),
        Known::VonMises => shortest::von_mises(ends),
        Known::VonMisesFisher => {
            let chords =
                [chord(ChordKind::Means(1.0))?.value, chord(ChordKind::Means(-1.0))?.value];
            shortest::von_mises_fisher(chords, ends)
        }
        Known::Dirichlet => energy::dirichlet(ends),
        Known::StudentT => energy::student_t(ends),
        Known::NormalInverseGamma => energy::normal_inverse_gamma(ends),
        Known::NormalInverseWishart { .. } => unreachable!("its way is automatic"),
        Known::MultivariateNormal { size } => shortest::between_normals(size, ends),
    }
}

/// Closed forms on either side of the [`distance`] between two multivariate normals.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DistanceBounds {
    /// Their distance among the positive-definite matrices `[Σ + μμᵀ, μ; μᵀ, 1]` (Calvo and Oller).
    pub lower: Estimate,
    /// Their distance among the normals whose covariances are diagonal along the axes that make both so.
    pub upper: Estimate,
}

/// Bounds on the Fisher–Rao distance between two multivariate normals. They are equal when the means are.
///
/// # Errors
/// The sizes differ, or there are more than 128 variates.
pub fn distance_bounds(p: &MultivariateNormal, q: &MultivariateNormal) -> Result<DistanceBounds> {
    check_same_family(p, q)?;
    let [lower, upper] = shortest::normal_bounds(p.dimension(), &p.parameters(), &q.parameters())?;
    Ok(DistanceBounds { lower, upper })
}
