//! The choice of a method for each family.

use mutua_core::{Error, Estimate, Result, Space, Tolerance};
use mutua_densities::{Metric, Precision, View, closed_form};

use crate::Geometry;
use crate::information::declared_metric;
use crate::pairing::check_support;
use crate::shortest::closed::{ArcLength, ClosedForm, chord_of_roots, chord_of_trial, sphere};
use crate::shortest::{
    self, DISTANCE, Ends, Goal, Path, Plane, Shortest, energy, no_convergence, within_tolerance,
};
use crate::symmetry::Symmetries;
use crate::vectors::{advanced, norm};

/// How the shortest paths of a family are found.
#[derive(Debug, Clone)]
pub(crate) enum Solver {
    /// With the relative error of the constants of its metric.
    Closed(ClosedForm, f64),
    /// The roots of probabilities, on a sphere of this `radius`. A binomial leaves out its last.
    Sphere {
        radius: f64,
        is_binomial: bool,
    },
    /// Multivariate normals of this size.
    Normals(usize),
    Wishart {
        size: usize,
        inverse: bool,
    },
    VonMisesFisher,
    /// A method that needs only the parameters.
    Function(fn(Ends<'_>) -> Result<Shortest>),
    Automatic(Box<Geometry>),
}

/// A [`Shortest`] whose path was the goal.
pub(crate) struct SolvedPath {
    pub(crate) length: Estimate,
    pub(crate) deviation: f64,
    pub(crate) path: Path,
}

impl Solver {
    pub(crate) fn new(like: View<'_>) -> Result<Self> {
        check_support(like)?;
        if like.mixed().is_some() {
            return Err(Error::Undefined(
                "mixtures have no Fisher–Rao distance here: components can merge, vanish and change places, so their parameters do not form a manifold".into(),
            ));
        }
        let line = |arc, factor| Self::Closed(ClosedForm::Line { arc, factor }, 0.0);
        let Some(metric) = declared_metric(like) else { return Self::automatic(like) };
        Ok(match metric {
            Metric::HalfPlanes { location, cross, scale } => {
                let plane = Plane { location, cross, scale };
                Self::Closed(ClosedForm::Planes { plane, scales_first: false }, 0.0)
            }
            Metric::Weibull => Self::Closed(ClosedForm::Weibull, 0.0),
            Metric::Scale(information) => line(ArcLength::Ln, information.sqrt()),
            Metric::Poisson => line(ArcLength::Root, 2.0),
            Metric::Geometric => line(ArcLength::Artanh, 1.0),
            Metric::Binomial => {
                let trials = if let [trials, _] = like.parameters()[..] { trials } else { 1.0 };
                Self::Sphere { radius: 2.0 * trials.sqrt(), is_binomial: true }
            }
            Metric::Categorical => Self::Sphere { radius: 2.0, is_binomial: false },
            Metric::MultivariateNormal { size } => Self::Normals(size),
            Metric::Wishart { size, inverse } => Self::Wishart { size, inverse },
            Metric::VonMisesFisher => Self::VonMisesFisher,
            Metric::VonMises => Self::Function(shortest::von_mises),
            Metric::Gamma => Self::Function(shortest::gamma),
            Metric::Dirichlet => {
                Self::Function(|ends| energy::from_either_end(&energy::dirichlet, ends))
            }
            Metric::StudentT => {
                Self::Function(|ends| energy::from_either_end(&energy::student_t, ends))
            }
            Metric::NormalInverseGamma => {
                Self::Function(|ends| energy::from_either_end(&energy::normal_inverse_gamma, ends))
            }
            Metric::NormalInverseWishart { .. } | Metric::Information(_) => Self::automatic(like)?,
        })
    }

    /// A location or a scale or both have a closed form, from the metric at the standard member.
    fn automatic(like: View<'_>) -> Result<Self> {
        let geometry = Geometry::of_view(like)?;
        let (Symmetries { location, scale }, width) = (&geometry.symmetries, geometry.point.len());
        if like.support() == Space::Circle
            || location.len() > 1
            || width > location.len() + scale.iter().len()
        {
            return Ok(Self::Automatic(Box::new(geometry)));
        }
        let metric = geometry.at(&vec![1.0; width])?.metric()?;
        let error = metric.errors().iter().sum::<f64>();
        let (Some(scale), 2) = (*scale, width) else {
            let arc = if scale.is_some() { ArcLength::Ln } else { ArcLength::Identity };
            let form = ClosedForm::Line { arc, factor: metric[[0, 0]].sqrt() };
            return Ok(Self::Closed(form, error / metric[[0, 0]]));
        };
        let plane = Plane {
            location: metric[[1 - scale; 2]],
            cross: metric[[0, 1]],
            scale: metric[[scale; 2]],
        };
        let error = error * (plane.location + plane.scale) / plane.determinant();
        Ok(Self::Closed(ClosedForm::Planes { plane, scales_first: scale == 0 }, error))
    }

    /// The distance between two members of its family.
    pub(crate) fn distance(
        &self,
        p: View<'_>,
        q: View<'_>,
        tolerance: Tolerance,
    ) -> Result<Estimate> {
        Ok(self.shortest(p, q, Goal::Length, tolerance)?.length)
    }

    /// The shortest path, as the parameters at each fraction of its length.
    pub(crate) fn route(
        &self,
        p: View<'_>,
        q: View<'_>,
        tolerance: Tolerance,
    ) -> Result<SolvedPath> {
        let Shortest { length, deviation, path } = self.shortest(p, q, Goal::Path, tolerance)?;
        Ok(SolvedPath { length, deviation, path: path.ok_or_else(no_convergence)? })
    }

    fn shortest(
        &self,
        p: View<'_>,
        q: View<'_>,
        goal: Goal,
        tolerance: Tolerance,
    ) -> Result<Shortest> {
        let (from, to) = (p.parameters(), q.parameters());
        let ends = Ends { from: &from, to: &to, goal, tolerance };
        if p == q {
            return Ok(ends.still());
        }
        // A chord needs the digits of the renormalised parameters, and may be zero.
        macro_rules! chord {
            (|$p:ident, $q:ident| $body:expr) => {
                closed_form!(DISTANCE, tolerance.scaled(0.25).or_absolute(1e-60), |R| {
                    let members = [R::formulas(p), R::formulas(q)];
                    let [$p, $q] = members.each_ref().map(|member| member.parameters());
                    Some($body)
                })
                .ok_or_else(no_convergence)??
            };
        }
        let last = from.len() - 1;
        let found = match *self {
            Self::Closed(form, share) => {
                let mut found = form.shortest(ends)?;
                found.length.error += share * found.length.value;
                found
            }
            Self::Sphere { radius, is_binomial: true } => {
                let chord = chord!(|p, q| chord_of_trial(p[last], q[last]));
                sphere(chord, radius, last, ends)
            }
            Self::Sphere { radius, .. } => {
                sphere(chord!(|p, q| chord_of_roots(p, q)), radius, 0, ends)
            }
            Self::Normals(size) => shortest::between_normals(size, ends)?,
            Self::Wishart { size, inverse } => shortest::wishart(size, inverse, ends)?,
            Self::VonMisesFisher => {
                let chord = |sign: f64| -> Result<Estimate> {
                    Ok(chord!(|p, q| norm(&advanced(&p[..last], sign, q))))
                };
                shortest::von_mises_fisher([chord(-1.0)?, chord(1.0)?], ends)?
            }
            Self::Function(solve) => solve(ends)?,
            Self::Automatic(ref geometry) => {
                geometry.chart.check(ends.to)?;
                let geometry = geometry.at(ends.from)?.with_tolerance(tolerance);
                match geometry.dimension() {
                    1 => shortest::one_parameter(&geometry, ends)?,
                    _ if geometry.declared.is_none() => energy::automatic(&geometry, ends)?,
                    _ => energy::from_either_end(&|ends| energy::automatic(&geometry, ends), ends)?,
                }
            }
        };
        let Estimate { value, error, method } = found.length;
        // Each method adds errors of its own, so the sum is what must meet the tolerance.
        within_tolerance(
            value,
            error,
            method,
            tolerance.or_absolute(tolerance.absolute().max(1e-50)),
        )?;
        Ok(found)
    }
}
