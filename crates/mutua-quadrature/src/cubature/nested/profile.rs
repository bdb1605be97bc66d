//! A density on a line, held as a piecewise Chebyshev interpolant of its logarithm.
//!
//! The logarithm of a posterior is far smoother than the posterior, so a few dozen values fix it.
//! Masses, moments and quantiles are then integrals of the interpolant, which cost no more values.

use std::f64::consts::PI;
use std::sync::LazyLock;

use mutua_core::{Estimate, Points, Result, Tolerance};
use mutua_numerics::{Formula, Real, dot};

use super::survey::{Guide, Stretch, Survey};
use crate::chebyshev::{MAX_DEGREE, Series};
use crate::{Cumulative, Integral, Rule, Size, gauss_legendre};

/// The tolerance at which a [`Survey`] is enough.
const ROUGH: f64 = 0.5;
/// The loosest tolerance of a value that is interpolated. Noise beyond it would look like structure.
const MAX_NOISE: f64 = 1e-3;
/// How many panels may be halved for each digit of the tolerance. A kink takes about two.
const SPLITS_PER_DIGIT: f64 = 16.0;

/// A logarithm and its error.
#[derive(Debug, Clone, Copy)]
pub(super) struct Height {
    pub(super) value: f64,
    pub(super) error: f64,
}

/// The logarithm of a density at some points, each to its own tolerance. It is NaN where unknown.
pub(super) type Line<'a> = dyn Fn(&[f64], &[f64]) -> Vec<Height> + 'a;

/// A map from [0, 1] to a span. Far from a peak it is geometric, which straightens a power law.
#[derive(Debug, Clone, Copy)]
struct Map {
    stretch: Stretch,
    /// The logarithm of the ratio of the ends' distances from the peak, or 0 if the map is linear.
    ln_ratio: f64,
}

impl Map {
    fn new(stretch: Stretch) -> Self {
        let [low, high] = stretch.span.map(|end| end - stretch.pole);
        let ln_ratio = (high / low).ln();
        Self {
            stretch,
            ln_ratio: if (2.0..1e3).contains(&ln_ratio.abs()) { ln_ratio } else { 0.0 },
        }
    }

    /// The point at `share`, and the slope there.
    fn at(self, share: f64) -> (f64, f64) {
        let Stretch { span: [low, high], pole, .. } = self.stretch;
        if self.ln_ratio == 0.0 {
            return (low + share * (high - low), high - low);
        }
        let offset = (low - pole) * (share * self.ln_ratio).exp();
        (pole + offset, offset * self.ln_ratio)
    }
}

/// A stretch whose values are being gathered.
struct Draft {
    map: Map,
    degree: usize,
    heights: Vec<Height>,
    /// The error of the series on the stretch that this one is half of.
    earlier_error: f64,
}

struct Panel {
    map: Map,
    /// The logarithm of the density in the share of the map, less the profile's level.
    series: Series,
    /// The error of its mass.
    error: f64,
}

/// Its density.
impl Formula for Panel {
    #[inline(always)]
    fn evaluate<R: Real>(&self, share: &[R]) -> R {
        self.series.at(share[0]).exp()
    }
}

impl Panel {
    /// By a composite Gauss rule. Sixteen nodes integrate `exp(12 x)` on [−1, 1] to 1e-14, so there is
    /// a part for each 12 of a bound on the series' slope, and for each 16 of its degree.
    fn mass(&self) -> f64 {
        const NODES: usize = 16;
        static RULE: LazyLock<Rule> = LazyLock::new(|| gauss_legendre(NODES));
        let coefficients = self.series.coefficients();
        let slope: f64 = coefficients.iter().enumerate().map(|(k, c)| k as f64 * c.abs()).sum();
        let parts = 1 + (slope / 12.0).min(60.0) as usize + coefficients.len() / NODES;
        let of_part = |part: usize| {
            let node = |k: usize| (part as f64 + 0.5 + 0.5 * RULE.nodes[k]) / parts as f64;
            let (shares, mut values) = (std::array::from_fn::<_, NODES, _>(node), [0.0; NODES]);
            Points::new(&shares, NODES).evaluate(self, &mut values);
            dot(&RULE.weights, &values)
        };
        (0..parts).map(of_part).sum::<f64>() * 0.5 / parts as f64
    }
}

pub(super) struct Profile {
    panels: Vec<Panel>,
    /// Masses and their errors are in units of `e^level`.
    level: f64,
    /// The mass that no panel holds, at most.
    lost: f64,
    /// The error of the mass with the guide's emphasis.
    moment_error: f64,
    tolerance: f64,
}

impl Profile {
    /// The logarithm of the mass alone.
    pub(super) fn ln_mass_of(guide: &Guide<'_>, line: &Line<'_>, tolerance: f64) -> Result<Height> {
        if tolerance >= ROUGH {
            return Ok(Height { value: survey(guide, line, 4.0)?.ln_mass, error: 1.0 });
        }
        Ok(Self::new(guide, line, tolerance)?.ln_mass())
    }

    pub(super) fn new(guide: &Guide<'_>, line: &Line<'_>, tolerance: f64) -> Result<Self> {
        // What is left out is a twentieth of the tolerance.
        let survey = survey(guide, line, 3.0 - tolerance.ln())?;
        let ([lost, moment_error], level) = (survey.lost(), survey.ln_mass);
        let mut profile = Self { panels: Vec::new(), level, lost, moment_error, tolerance };
        // Between many kinks the logarithm is all but straight.
        let (stretches, mut splits) = (survey.stretches(), -SPLITS_PER_DIGIT * tolerance.log10());
        let degree = if stretches.len() > 32 || guide.kinks.len() > 4 { 4 } else { 8 };
        let draft = |stretch, earlier_error| Draft {
            map: Map::new(stretch),
            degree,
            heights: Vec::new(),
            earlier_error,
        };
        let mut drafts: Vec<Draft> =
            stretches.into_iter().map(|own| draft(own, f64::INFINITY)).collect();
        while !drafts.is_empty() {
            profile.gather(&mut drafts, line);
            for own in std::mem::take(&mut drafts) {
                let Fit { series, noise, mass, halves } = profile.fit(&own, guide);
                let error = if series.error().is_nan() { f64::INFINITY } else { series.error() };
                let (Stretch { span: [low, high], pole, .. }, middle) =
                    (own.map.stretch, own.map.at(0.5).0);
                let is_enough =
                    error.min(1.0) * (halves[0] + halves[1]) <= tolerance || error <= 2.0 * noise;
                // Doubling the degree about squares the error.
                let can_double =
                    own.degree < MAX_DEGREE && error <= if own.degree <= 8 { 3.0 } else { 1e-2 };
                // Halving does not help against rounding.
                let can_halve = splits > 0.0
                    && low < middle
                    && middle < high
                    && (error > 1e-5 || error < 0.7 * own.earlier_error);
                if !is_enough && can_double {
                    drafts.push(Draft { degree: 2 * own.degree, ..own });
                } else if !is_enough && can_halve {
                    splits -= 1.0;
                    for (span, half) in [[low, middle], [middle, high]].into_iter().zip(halves) {
                        drafts.push(draft(
                            Stretch { span, pole, ln_bound: level + half.ln() },
                            error,
                        ));
                    }
                } else {
                    let error = (error + noise).min(1.0);
                    profile.moment_error += error * (halves[0] + halves[1]);
                    match error < 1.0 {
                        true => {
                            profile.panels.push(Panel { map: own.map, series, error: error * mass })
                        }
                        false => profile.lost += mass,
                    }
                }
            }
        }
        profile.panels.sort_by(|a, b| a.map.stretch.span[0].total_cmp(&b.map.stretch.span[0]));
        Ok(profile)
    }

    /// Finds, in one batch, the values that the drafts lack. Where there is less mass they are rougher.
    fn gather(&self, drafts: &mut [Draft], line: &Line<'_>) {
        let (mut points, mut tolerances) = (Vec::with_capacity(32), Vec::with_capacity(32));
        for Draft { map, degree, heights, .. } in &*drafts {
            let known = usize::from(!heights.is_empty());
            let shares = Series::points([0.0, 1.0], *degree).skip(known).step_by(1 + known);
            points.extend(shares.map(|share| map.at(share).0));
            let each = self.tolerance * (self.level - map.stretch.ln_bound).exp();
            tolerances.resize(points.len(), each.min(MAX_NOISE).max(self.tolerance));
        }
        let mut found = line(&points, &tolerances).into_iter();
        for Draft { degree, heights, .. } in drafts {
            let known = |k: usize| heights.get(k / 2).filter(|_| k.is_multiple_of(2)).copied();
            *heights = (0..=*degree).filter_map(|k| known(k).or_else(|| found.next())).collect();
        }
    }

    fn fit(&self, draft: &Draft, guide: &Guide<'_>) -> Fit {
        let (mut values, degree) = ([0.0; MAX_DEGREE + 1], draft.degree as f64);
        let (mut mass, mut halves, mut noise) = (0.0, [0.0; 2], 0.0);
        let shares = Series::points([0.0, 1.0], draft.degree);
        for ((value, height), share) in values.iter_mut().zip(&draft.heights).zip(shares) {
            *value = height.value - self.level + share * draft.map.ln_ratio;
            if height.value.is_finite() {
                let spacing = ((share * (1.0 - share)).sqrt() + 0.5 / degree) * PI / degree;
                let own = value.min(600.0).exp() * spacing;
                let emphasised = guide.emphasis.map_or(own, |emphasis| {
                    (*value + emphasis(draft.map.at(share).0)).min(600.0).exp() * spacing
                });
                mass += own;
                halves[usize::from(share > 0.5)] += emphasised;
                noise += own * (height.error + 4.0 * f64::EPSILON * height.value.abs());
            }
        }
        let (values, slope) = (&mut values[..=draft.degree], draft.map.at(0.0).1);
        let ln_slope = slope.ln();
        values.iter_mut().for_each(|value| *value += ln_slope);
        let (series, noise) =
            (Series::through([0.0, 1.0], values), noise / (mass + f64::MIN_POSITIVE));
        Fit { series, noise, mass: mass * slope, halves: halves.map(|half| half * slope) }
    }

    pub(super) fn ln_mass(&self) -> Height {
        if self.panels.is_empty() {
            return Height { value: self.level, error: f64::from(self.level.is_finite()) };
        }
        let mass: f64 = self.panels.iter().map(Panel::mass).sum();
        let error = self.lost + self.panels.iter().map(|panel| panel.error).sum::<f64>();
        Height { value: self.level + mass.ln(), error: error / mass + 1e-14 }
    }

    /// An integral over the panels laid end to end, each of length 1.
    fn integral(&self, noise: f64) -> Result<Integral> {
        let whole = Integral::over(0.0, self.panels.len() as f64).relative_to(Size::Magnitude);
        let whole =
            whole.with_tolerance(Tolerance::new(self.tolerance.min(1e-6).max(noise).min(0.1))?);
        Ok((1..self.panels.len()).fold(whole, |whole, edge| whole.break_at(edge as f64)))
    }

    /// The point at a place along the panels, and the density there.
    fn at(&self, place: f64) -> (f64, f64) {
        let index = (place as usize).min(self.panels.len() - 1);
        let (panel, share) = (&self.panels[index], place - index as f64);
        (panel.map.at(share).0, panel.evaluate(&[share]))
    }

    /// The means of two functions of the point, which have this relative `noise`. The emphasis times
    /// its entry of `units` bounds each.
    pub(super) fn means(
        &self,
        functions: &dyn Fn(f64) -> [f64; 2],
        units: [f64; 2],
        noise: f64,
    ) -> Result<[Estimate; 2]> {
        let found = self.integral(noise.max(1e-13))?.of_several(3, |places, values| {
            for (i, &place) in places.iter().enumerate() {
                let (point, density) = self.at(place);
                let [first, second] = functions(point);
                for (k, factor) in [1.0, first, second].into_iter().enumerate() {
                    values[k * places.len() + i] = density * factor.clamp(-1e300, 1e300);
                }
            }
        })?;
        Ok([0, 1].map(|k| {
            let (own, mass) = (found[k + 1], found[0].value);
            let error = (own.error + self.moment_error * units[k]) / mass;
            Estimate { value: own.value / mass, error, ..own }
        }))
    }

    pub(super) fn cumulative(&self) -> Result<Cumulative> {
        self.integral(1e-13)?.cumulative(|places, values| {
            values.iter_mut().zip(places).for_each(|(value, &place)| *value = self.at(place).1);
        })
    }

    /// The point below which lies this `share` of the mass, and its error.
    pub(super) fn quantile(&self, table: &Cumulative, share: f64) -> Result<[f64; 2]> {
        let (place, total) = (table.quantile(share)?, table.total());
        let index = (place as usize).min(self.panels.len() - 1);
        // Too much mass on one side moves the share by the share of the other side.
        let shift = |(own, panel): (usize, &Panel)| match own.cmp(&index) {
            std::cmp::Ordering::Less => panel.error * (1.0 - share),
            std::cmp::Ordering::Equal => panel.error * 2.0 * share.min(1.0 - share),
            std::cmp::Ordering::Greater => panel.error * share,
        };
        let error =
            self.lost + total.error + self.panels.iter().enumerate().map(shift).sum::<f64>();
        let (point, slope) = self.panels[index].map.at(place - index as f64);
        Ok([point, error * slope / self.at(place).1])
    }
}

/// The series through a draft's values.
struct Fit {
    series: Series,
    /// The mean error of the values.
    noise: f64,
    /// Its rough mass, and those of its halves with the emphasis.
    mass: f64,
    halves: [f64; 2],
}

fn survey<'a>(guide: &'a Guide<'a>, line: &Line<'_>, depth: f64) -> Result<Survey<'a>> {
    let rough = |at: &[f64]| line(at, &vec![ROUGH; at.len()]).iter().map(|own| own.value).collect();
    Survey::new(guide, depth, &rough)
}
