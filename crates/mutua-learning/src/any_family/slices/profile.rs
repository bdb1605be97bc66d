//! A density on a line, held as a piecewise polynomial of its logarithm.
//!
//! The logarithm of a posterior is far smoother than the posterior, so some sixty values fix it.
//! Masses, moments and quantiles are then integrals of the polynomial, which cost no more values.

use std::collections::VecDeque;
use std::f64::consts::PI;
use std::iter::StepBy;
use std::ops::RangeInclusive;

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_numerics::{Kernel, Lanes, dispatch};
use mutua_quadrature::{Integral, Size};

use super::survey::{Guide, Stretch, Survey};
use crate::chebyshev::{HIGHEST_DEGREE, extremum, series_at, series_through};

const LOWEST_DEGREE: usize = 8;
/// The most panels that are halved.
const MOST_SPLITS: usize = 160;
/// The tolerance at which a [`Survey`] is enough.
pub(super) const ROUGH: f64 = 0.5;

/// A logarithm and its error.
#[derive(Debug, Clone, Copy)]
pub(super) struct Height {
    pub(super) value: f64,
    pub(super) error: f64,
}

/// The logarithm of a density at some points, each to a tolerance.
pub(super) type Line<'a> = dyn Fn(&[f64], f64) -> Result<Vec<Height>> + 'a;

/// A map from [−1, 1] to a span. Far from a peak it is geometric, which straightens a power law.
#[derive(Debug, Clone, Copy)]
struct Map {
    span: [f64; 2],
    pole: f64,
    /// The logarithm of the ratio of the ends' distances from the pole, or 0 if the map is linear.
    ln_ratio: f64,
}

impl Map {
    fn new(span: [f64; 2], pole: f64) -> Self {
        let ln_ratio = ((span[1] - pole) / (span[0] - pole)).ln();
        Self {
            span,
            pole,
            ln_ratio: if (2.0..1e3).contains(&ln_ratio.abs()) { ln_ratio } else { 0.0 },
        }
    }

    /// The slope at the start, against the share of the span. It grows as `exp(share · ln_ratio)`.
    fn first_slope(self) -> f64 {
        let [low, high] = self.span;
        if self.ln_ratio == 0.0 { high - low } else { (low - self.pole) * self.ln_ratio }
    }

    /// The point at `x`, and the slope there.
    fn at(self, x: f64) -> (f64, f64) {
        let ([low, high], share) = (self.span, 0.5 * (x + 1.0));
        if self.ln_ratio == 0.0 {
            return (low + share * (high - low), 0.5 * (high - low));
        }
        let offset = (low - self.pole) * (share * self.ln_ratio).exp();
        (self.pole + offset, 0.5 * offset * self.ln_ratio)
    }
}

/// A Chebyshev series of the logarithm, less the profile's level.
struct Panel {
    map: Map,
    series: Vec<f64>,
}

pub(super) struct Profile {
    panels: Vec<Panel>,
    level: f64,
    /// The error of the mass, in units of `e^level`.
    error: f64,
    tolerance: f64,
}

/// A fit on one stretch.
struct Fit {
    panel: Panel,
    /// The size of the last coefficients, and the errors of the values.
    tail: f64,
    noise: f64,
    /// Rough masses of its two halves, with the emphasis.
    masses: [f64; 2],
}

impl Profile {
    /// The logarithm of the mass alone.
    pub(super) fn ln_mass_of(guide: &Guide<'_>, line: &Line<'_>, tolerance: f64) -> Result<Height> {
        if tolerance >= ROUGH {
            return Ok(Height { value: survey(guide, line, 4.0)?.ln_mass, error: 1.0 });
        }
        Self::new(guide, line, tolerance)?.ln_mass()
    }

    pub(super) fn new(guide: &Guide<'_>, line: &Line<'_>, tolerance: f64) -> Result<Self> {
        let survey = survey(guide, line, 3.0 - tolerance.ln())?;
        let mut profile =
            Self { panels: Vec::new(), level: survey.ln_mass, error: survey.lost(), tolerance };
        // Each stretch waits with the tail of the panel that it is half of.
        let mut pending: VecDeque<_> =
            survey.stretches().into_iter().map(|own| (own, f64::INFINITY)).collect();
        let mut splits = 0;
        while let Some((stretch, earlier_tail)) = pending.pop_front() {
            let Fit { panel, tail, noise, masses } = profile.fit(guide, line, stretch)?;
            let (mass, middle) = (masses[0] + masses[1], panel.map.at(0.0).0);
            // Halving does not help against rounding.
            let is_noise = tail <= 2.0 * noise || tail < 1e-5 && tail > 0.7 * earlier_tail;
            let is_final =
                splits >= MOST_SPLITS || middle <= stretch.span[0] || middle >= stretch.span[1];
            if tail.min(1.0) * mass <= tolerance || is_noise || is_final {
                profile.error += (tail + noise).min(1.0) * mass;
                profile.panels.extend((tail < 1.0).then_some(panel));
                continue;
            }
            splits += 1;
            let spans = [[stretch.span[0], middle], [middle, stretch.span[1]]];
            for (span, mass) in spans.into_iter().zip(masses) {
                pending.push_back((
                    Stretch { span, ln_bound: profile.level + mass.ln(), ..stretch },
                    tail,
                ));
            }
        }
        profile.panels.sort_by(|a, b| a.map.span[0].total_cmp(&b.map.span[0]));
        Ok(profile)
    }

    /// Doubles the degree for as long as that promises to be enough.
    fn fit(&self, guide: &Guide<'_>, line: &Line<'_>, stretch: Stretch) -> Result<Fit> {
        let map = Map::new(stretch.span, stretch.pole);
        let each =
            (self.tolerance * (self.level - stretch.ln_bound).exp()).clamp(self.tolerance, 1e-3);
        let (mut degree, mut heights) = (LOWEST_DEGREE, Vec::<Height>::new());
        loop {
            let node = |k: usize| map.at(extremum(k, degree));
            let heights_at = |nodes: StepBy<RangeInclusive<usize>>| {
                line(&nodes.map(|k| node(k).0).collect::<Vec<_>>(), each)
            };
            heights = if heights.is_empty() {
                heights_at((0..=degree).step_by(1))?
            } else {
                // The even nodes are those of the last degree.
                let halves = [heights, heights_at((1..=degree).step_by(2))?];
                (0..=degree).map(|k| halves[k % 2][k / 2]).collect()
            };
            let (mut masses, mut noise) = ([0.0; 2], 0.0);
            for (k, height) in heights.iter().enumerate().filter(|(_, own)| own.value.is_finite()) {
                let ((at, slope), x) = (node(k), extremum(k, degree));
                let length =
                    slope * ((1.0 - x * x).sqrt() + 1.0 / degree as f64) * PI / degree as f64;
                let mass =
                    (height.value - self.level + (guide.emphasis)(at)).min(600.0).exp() * length;
                masses[usize::from(x > 0.0)] += mass;
                noise += mass * (height.error + 4.0 * f64::EPSILON * height.value.abs());
            }
            let (mass, series) = (
                masses[0] + masses[1],
                series_through(heights.iter().map(|own| own.value - self.level)),
            );
            let (tail, noise) = (
                series[degree].abs() + series[degree - 1].abs(),
                noise / (mass + f64::MIN_POSITIVE),
            );
            let tail = if tail.is_nan() { f64::INFINITY } else { tail };
            let is_enough = tail.min(1.0) * mass <= self.tolerance || tail <= 2.0 * noise;
            let is_hopeless = tail > if degree == LOWEST_DEGREE { 1.0 } else { 1e-3 };
            if is_enough || is_hopeless || degree == HIGHEST_DEGREE {
                return Ok(Fit { panel: Panel { map, series }, tail, noise, masses });
            }
            degree *= 2;
        }
    }

    /// An integral over the panels laid end to end, each of length 1.
    fn integral(&self, finest: f64) -> Result<Integral> {
        let whole = Integral::over(0.0, self.panels.len() as f64).relative_to(Size::Magnitude);
        let whole = whole.with_tolerance(Tolerance::new(self.tolerance.clamp(finest, 1e-6))?);
        Ok((1..self.panels.len()).fold(whole, |whole, edge| whole.break_at(edge as f64)))
    }

    fn panel_at(&self, place: f64) -> (&Panel, f64) {
        let index = (place as usize).min(self.panels.len() - 1);
        (&self.panels[index], index as f64)
    }

    fn point_at(&self, place: f64) -> f64 {
        let (panel, start) = self.panel_at(place);
        panel.map.at(2.0 * (place - start) - 1.0).0
    }

    /// Writes the density of each place.
    fn densities(&self, places: &[f64], values: &mut [f64]) {
        dispatch(Densities { profile: self, places, values });
    }

    pub(super) fn ln_mass(&self) -> Result<Height> {
        if self.panels.is_empty() {
            return Ok(Height { value: self.level, error: f64::from(self.level.is_finite()) });
        }
        let (mass, error) =
            match self.integral(1e-13)?.of_batch(|places, values| self.densities(places, values)) {
                Ok(found) => (found.value, found.error),
                Err(Error::ToleranceMissed { value, error }) => (value, error),
                Err(failure) => return Err(failure),
            };
        Ok(Height { value: self.level + mass.ln(), error: (self.error + error) / mass })
    }

    /// The means of two functions of the point.
    pub(super) fn means(
        &self,
        functions: &dyn Fn(f64) -> [f64; 2],
    ) -> Result<[Result<Estimate>; 2]> {
        // Offsets from the centre of a narrow peak are rounded, so no finer tolerance can be met.
        let found = self.integral(1e-8)?.of_several(3, |places, values| {
            self.densities(places, &mut values[..places.len()]);
            for (i, &place) in places.iter().enumerate() {
                for (k, factor) in functions(self.point_at(place)).into_iter().enumerate() {
                    values[(k + 1) * places.len() + i] = values[i] * factor.clamp(-1e300, 1e300);
                }
            }
        })?;
        let mean = |own: Estimate| {
            let (value, error) = (own.value / found[0].value, own.error / found[0].value);
            Ok(Estimate { value, error: error + self.error * value.abs().max(1e-3), ..own })
        };
        Ok([mean(found[1]), mean(found[2])])
    }

    /// The points below which lie these shares of the mass.
    pub(super) fn quantiles(&self, shares: [f64; 3]) -> Result<[Result<f64>; 3]> {
        let table =
            self.integral(1e-13)?.cumulative(|places, values| self.densities(places, values))?;
        Ok(shares.map(|share| Ok(self.point_at(table.quantile(share)?))))
    }
}

fn survey<'a>(guide: &'a Guide<'a>, line: &Line<'_>, depth: f64) -> Result<Survey<'a>> {
    Survey::new(guide, depth, &|at| Ok(line(at, ROUGH)?.into_iter().map(|own| own.value).collect()))
}

/// An integral asks for blocks of eight places, each of which lies in one panel.
struct Densities<'a> {
    profile: &'a Profile,
    places: &'a [f64],
    values: &'a mut [f64],
}

impl Kernel for Densities<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for (places, values) in self.places.as_chunks::<8>().0.iter().zip(self.values.chunks_mut(8))
        {
            let (Panel { map, series }, start) = self.profile.panel_at(places[4]);
            let first_slope = map.first_slope();
            for (places, values) in places.chunks(L::LEN).zip(values.chunks_mut(L::LEN)) {
                let share = L::load(places) - start;
                let ln_height = series_at(series, share * 2.0 - 1.0);
                ((ln_height + share * map.ln_ratio).exp() * first_slope).store(values);
            }
        }
    }
}
