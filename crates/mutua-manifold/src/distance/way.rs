//! The choice of a method for each family.

use mutua_core::{Estimate, Result, Space};
use mutua_numerics::formula;

use super::chord::{ChordKind, chord_of_roots};
use crate::Geometry;
use crate::known::{Known, Plane};
use crate::shortest::{self, DISTANCE, Ends, Shortest, Straight, energy};
use crate::symmetry::Symmetries;

/// How the shortest paths of a family are found.
#[derive(Debug, Clone)]
pub(super) enum Way {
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

impl Way {
    pub(super) fn automatic(geometry: Geometry, support: Space) -> Result<Self> {
        let Symmetries { location, scale } = geometry.symmetries.clone();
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

    pub(super) fn shortest(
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
        Known::Binomial => binomial(ends),
        Known::Categorical => Ok(shortest::sphere(chord(ChordKind::Roots)?, 1.0, ends, |p| p)),
        Known::Gamma => shortest::gamma(ends),
        Known::Wishart { size, inverse } => shortest::wishart(size, inverse, ends),
        Known::VonMises => shortest::von_mises(ends),
        Known::VonMisesFisher => {
            let chords =
                [chord(ChordKind::Means(1.0))?.value, chord(ChordKind::Means(-1.0))?.value];
            shortest::von_mises_fisher(chords, ends)
        }
        Known::Dirichlet => energy::from_either_end(energy::dirichlet, ends),
        Known::StudentT => energy::from_either_end(energy::student_t, ends),
        Known::NormalInverseGamma => energy::from_either_end(energy::normal_inverse_gamma, ends),
        Known::NormalInverseWishart { .. } => unreachable!("its way is automatic"),
        Known::MultivariateNormal { size } => shortest::between_normals(size, ends),
    }
}

/// Also for Bernoullis, whose parameters lack the trials.
fn binomial(ends: Ends<'_>) -> Result<Shortest> {
    let (fixed, from) = ends.from.split_at(ends.from.len() - 1);
    let (fixed, to) = (fixed.to_vec(), &ends.to[fixed.len()..]);
    let chord =
        formula!(|x| chord_of_roots(&[x[0], x[0].complement()], &[x[1], x[1].complement()]));
    let chord =
        Estimate::closed_form(DISTANCE, &chord, &[from[0], to[0]], ends.tolerance.scaled(0.25))?;
    let trials = fixed.first().copied().unwrap_or(1.0);
    let parameters = move |p: Vec<f64>| [&fixed[..], &p].concat();
    Ok(shortest::sphere(chord, trials, Ends { from, to, ..ends }, parameters))
}
