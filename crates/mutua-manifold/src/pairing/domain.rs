//! The means of many functions at once under a member of a family.

use mutua_core::{Estimate, LnFn, Result, Space, Tolerance};
use mutua_densities::{Bulk, Site, View};
use mutua_numerics::special::softplus;
use mutua_numerics::{Numbers, Real};
use mutua_quadrature::{Cubature, Integral, Size};

use crate::precision::{Bounded, Germ, fixed};

/// A point of the sample space.
#[derive(Clone, Copy)]
pub(super) enum Sample<'a, R> {
    Site(Site<Germ<R>>),
    Point(&'a [Germ<R>]),
}

/// Takes a sample, the logarithm of its Jacobian if the density is to weigh it, and a sink for the values.
type Integrand<'a, R> = &'a (dyn Fn(Sample<'_, R>, Option<f64>, &mut dyn FnMut(f64)) + Sync);

pub(super) enum Domain<'a> {
    Line(Line),
    Space(Space, View<'a>),
}

/// A univariate support, in its free coordinate.
pub(super) struct Line {
    support: Space,
    bulks: Vec<Bulk>,
    /// Where the support of a component ends.
    breaks: Vec<f64>,
}

impl<'a> Domain<'a> {
    pub(super) fn of(member: View<'a>) -> Result<Self> {
        let support = member.support();
        if !member.is_univariate() {
            return Ok(Self::Space(support, member));
        }
        let (mut bulks, mut breaks) = (Vec::new(), Vec::new());
        for (_, part) in member.parts::<f64>() {
            let (mut bulk, own) = (part.bulk()?, part.support());
            if let (Space::Interval { low, high }, true) = (&own, own != support) {
                let moved = |free: f64| {
                    let mut x = [0.0];
                    own.point_at(&[free], &mut x);
                    support.free_coordinates(&x)[0]
                };
                let centre = moved(bulk.centre);
                bulk = Bulk {
                    centre,
                    spread: moved(bulk.centre + bulk.spread.min(1.0)) - centre,
                    ..bulk
                };
                breaks.extend([low, high].map(|&end| support.free_coordinates(&[end])[0]));
            }
            breaks.extend((!bulk.smooth).then_some(bulk.centre));
            bulks.push(bulk);
        }
        breaks.retain(|place| place.is_finite());
        Ok(Self::Line(Line { support, bulks, breaks }))
    }

    /// A few points near each bulk, placed unevenly so that no score vanishes at them all.
    pub(super) fn typical_sites<R: Bounded>(&self) -> Vec<Site<Germ<R>>> {
        let Self::Line(line) = self else { return Vec::new() };
        let near = |bulk: &Bulk| [-1.3, -0.4, 0.6, 1.7].map(|z| bulk.centre + z * bulk.spread);
        line.bulks.iter().flat_map(near).map(|free| line.site(line.nearest(free)).0).collect()
    }

    /// The means of `count` functions, of which the last is the constant 1.
    pub(super) fn integrate<R: Bounded>(
        &self,
        count: usize,
        accuracy: f64,
        integrand: Integrand<'_, R>,
    ) -> Result<Vec<Estimate>> {
        let tolerance = Tolerance::new(accuracy.max(2e-14))?;
        match self {
            Self::Line(line) => {
                line.integral()?.with_tolerance(tolerance).of_several(count, |nodes, values| {
                    for (index, &free) in nodes.iter().enumerate() {
                        let (x, ln_jacobian) = line.site(free);
                        let sink = &mut column(values, index, nodes.len());
                        integrand(Sample::Site(x), Some(ln_jacobian), sink);
                    }
                })
            }
            Self::Space(space, member) => {
                let density = LnFn(|point: &[f64]| member.ln_density(point).unwrap_or(f64::NAN));
                let parts = member.parts::<f64>();
                let starts = parts.iter().filter_map(|(_, part)| part.mean_vector().ok());
                let starts =
                    starts.filter(|_| space.has_chart() && !matches!(space, Space::Sphere { .. }));
                let cubature = starts
                    .fold(Cubature::new(space, &density), |cubature, start| cubature.start(&start));
                let found = cubature.with_tolerance(tolerance.scaled(50.0)).expectations(
                    count,
                    |points, values| {
                        for index in 0..points.count() {
                            let point: Numbers<Germ<R>> =
                                points.point(index).into_iter().map(Real::constant).collect();
                            let sink = &mut column(values, index, points.count());
                            integrand(Sample::Point(&point), None, sink);
                        }
                    },
                )?;
                let mut means: Vec<Estimate> = found.means.into_iter().collect::<Result<_>>()?;
                means[count - 1] = Estimate { value: found.ln_mass.value.exp(), ..found.ln_mass };
                Ok(means)
            }
        }
    }
}

/// Writes one node's values in turn, where each function has a row of `nodes` values.
fn column(values: &mut [f64], node: usize, nodes: usize) -> impl FnMut(f64) {
    let mut places = values[node..].iter_mut().step_by(nodes);
    move |value| places.next().into_iter().for_each(|place| *place = value)
}

impl Line {
    fn integral(&self) -> Result<Integral> {
        let whole = match self.support {
            Space::Interval { .. } => Integral::line(),
            _ => Integral::on(&self.support)?,
        };
        let hinted =
            self.bulks.iter().fold(whole, |whole, bulk| whole.around(bulk.centre, bulk.spread));
        Ok(self
            .breaks
            .iter()
            .fold(hinted, |whole, &place| whole.break_at(place))
            .relative_to(Size::Largest))
    }

    fn nearest(&self, free: f64) -> f64 {
        match self.support {
            Space::Counts { low, high } => free.round().clamp(low, high),
            _ => free,
        }
    }

    /// The point, by its distance from the nearer end, and the logarithm of its Jacobian.
    fn site<R: Bounded>(&self, free: f64) -> (Site<Germ<R>>, f64) {
        let t = R::constant(free);
        let (end, sign, ln_distance, ln_jacobian) = match self.support {
            Space::Interval { low, high } if low.is_finite() && high.is_finite() => {
                let ln_share = -softplus(t.abs());
                let ln_distance = ln_share + (R::constant(high) - low).ln();
                let (end, sign) = if free < 0.0 { (low, 1.0) } else { (high, -1.0) };
                (end, sign, ln_distance, ln_distance + ln_share + t.abs())
            }
            Space::Interval { low, .. } if low.is_finite() => (low, 1.0, t, t),
            Space::Interval { high, .. } if high.is_finite() => (high, -1.0, -t, -t),
            _ => return (Site::at(fixed(t)), 0.0),
        };
        (
            Site::new(end, fixed(ln_distance.exp() * sign), Some(fixed(ln_distance))),
            ln_jacobian.to_f64(),
        )
    }
}
