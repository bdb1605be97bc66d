//! The mean, sd and central interval of entries of a point, by the rule that suits the dimension.

use mutua_core::{Error, Estimate, Points, Result, Tolerance, parallel, wrap_angle};
use mutua_numerics::special::versine;

use super::nested::Nest;
use super::peaks::Surveyed;
use super::{Cubature, Expectations, MAX_AXES, MarginalLaw};

/// By dimension, the tolerance that is aimed at unless one is set. The error estimates are cautious,
/// so the true errors are far smaller. The last two are for sampling, where a third of the error
/// costs nine times the work.
const DEFAULT_TOLERANCES: [f64; 6] = [1e-10, 1e-8, 1e-5, 1e-4, 1e-3, 3e-3];
/// Unless a tolerance is set, about this many coordinates are evaluated: a few tenths of a second.
const DEFAULT_BUDGET: usize = 1 << 21;

/// A function of one entry of a point, whose law is wanted. Its quantiles need it to be monotone.
#[derive(Clone, Copy)]
pub struct Quantity<'a> {
    /// The place of the entry in a point.
    pub entry: usize,
    /// The function. For an angle it must be the identity.
    pub transform: &'a (dyn Fn(f64) -> f64 + Sync),
    /// How many of its first two moments are finite, as a [`Tail`](super::Tail) tells.
    pub finite_moments: u32,
}

impl Quantity<'_> {
    /// The entry itself.
    pub fn new(entry: usize, finite_moments: u32) -> Self {
        Self { entry, transform: &|x| x, finite_moments }
    }
}

/// The mean and the sd of a [`Quantity`]. For an angle they are the circular mean and `√(−2 ln R)`.
///
/// A moment that is infinite is [`Error::Divergent`]; those of angles that balance are [`Error::Undefined`].
#[derive(Debug, Clone, PartialEq)]
pub struct Spread {
    /// The mean.
    pub mean: Result<Estimate>,
    /// The standard deviation.
    pub sd: Result<Estimate>,
}

/// The law of a [`Quantity`] in five numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    /// Its mean and sd.
    pub spread: Spread,
    /// The lower end of its central interval, its median, and the upper end. An angle's run anticlockwise.
    pub quantiles: [Result<Estimate>; 3],
}

/// A quantity, with a value near its mode about which its moments do not cancel.
#[derive(Clone, Copy)]
pub(super) struct Centred<'a> {
    pub(super) entry: usize,
    pub(super) transform: &'a (dyn Fn(f64) -> f64 + Sync),
    pub(super) finite_moments: u32,
    pub(super) centre: f64,
    pub(super) is_angle: bool,
}

impl Cubature<'_> {
    /// The tolerance at which [`summaries`](Self::summaries) aims in this dimension, unless one is set.
    pub fn summary_tolerance(dimension: usize) -> f64 {
        DEFAULT_TOLERANCES[dimension.clamp(1, DEFAULT_TOLERANCES.len()) - 1]
    }

    /// The logarithm of the mass, and the spread of each quantity, from one set of nodes.
    ///
    /// # Errors
    /// See [`Cubature`], for the mass. Each moment fails on its own.
    pub fn spreads(&self, quantities: &[Quantity]) -> Result<(Estimate, Vec<Spread>)> {
        let survey = self.survey()?;
        let quantities = self.centred(&survey, quantities)?;
        let powers =
            |points: Points<'_>, values: &mut [f64]| write_powers(&quantities, points, values);
        let Expectations { ln_mass, means } =
            self.integrate(&survey, 2 * quantities.len(), &powers)?;
        let spread = |(own, means): (&Centred, &[_; 2])| own.spread(means.clone());
        Ok((ln_mass, quantities.iter().zip(means.as_chunks().0).map(spread).collect()))
    }

    /// The logarithm of the mass, and a summary of each of at least one quantity, with the
    /// probability `tail` on each side of its interval. The space must be connected and continuous.
    ///
    /// It spares values of the field, which may be costly. The tolerance is only aimed at, and the
    /// caller must judge the errors. If none is set, the work is limited too.
    ///
    /// # Errors
    /// See [`Cubature`], for the mass.
    pub fn summaries(
        &self,
        quantities: &[Quantity],
        tail: f64,
    ) -> Result<(Estimate, Vec<Summary>)> {
        if !(tail > 0.0 && tail < 0.5) || quantities.is_empty() {
            return Err(Error::InvalidInput(
                "a summary needs a quantity, and a tail below a half".into(),
            ));
        }
        let dimension = self.space.dimension();
        let tolerance =
            self.tolerance.map_or(Tolerance::new(Self::summary_tolerance(dimension)), Ok)?;
        let budget =
            self.budget.or(self.tolerance.is_none().then_some(DEFAULT_BUDGET / dimension.max(1)));
        let own = Self { tolerance: Some(tolerance), budget, ..self.clone() };
        // At the tolerance of five dimensions, sampling takes fewer values than three nested lines do.
        if budget.is_some()
            && dimension > 2
            && tolerance.relative() >= Self::summary_tolerance(MAX_AXES)
        {
            match own.sampled_summaries(quantities, tail) {
                Err(_) if Nest::suits(self.space) => {}
                outcome => return outcome,
            }
        }
        if Nest::suits(self.space) {
            // The errors of several panels on each of several lines add up, though seldom to their
            // bounds. Where lines cost most, a default tolerance counts on that.
            let share = if budget.is_some() && dimension > 2 { 0.5 } else { 0.1 };
            return own.nested_summaries(
                quantities,
                tail,
                (share * tolerance.relative()).max(1e-15),
            );
        }
        if dimension <= MAX_AXES
            && (budget.is_none() || dimension < MAX_AXES && self.proposal.is_none())
        {
            match own.lattice_summaries(quantities, tail) {
                Err(Error::ToleranceMissed { .. } | Error::NotFinite(_)) if budget.is_some() => {}
                outcome => return outcome,
            }
        }
        own.sampled_summaries(quantities, tail)
    }

    pub(super) fn centred<'q>(
        &self,
        survey: &[Surveyed<'_>],
        quantities: &[Quantity<'q>],
    ) -> Result<Vec<Centred<'q>>> {
        let (piece, point) = super::peaks::highest(survey);
        let angles = piece.angle_entries();
        let centred = |&Quantity { entry, transform, finite_moments }: &Quantity<'q>| {
            self.check_entry(entry)?;
            let (centre, is_angle) = (transform(point[entry]), angles.contains(&entry));
            Ok(Centred { entry, transform, finite_moments, centre, is_angle })
        };
        quantities.iter().map(centred).collect()
    }

    fn nested_summaries(
        &self,
        quantities: &[Quantity],
        tail: f64,
        tolerance: f64,
    ) -> Result<(Estimate, Vec<Summary>)> {
        let survey = [self.lenient_survey()?];
        let [(piece, peaks)] = &survey;
        let summary = |own: Centred| {
            Nest::new(self, piece, peaks, piece.axis_of(own.entry)).summary(own, tail, tolerance)
        };
        let (masses, summaries): (Vec<Estimate>, _) =
            self.centred(&survey, quantities)?.into_iter().map(summary).collect::<Result<_>>()?;
        // Each order of integration checks the others.
        let best = masses
            .iter()
            .fold(masses[0], |best, &own| if own.error < best.error { own } else { best });
        let excess = |own: &Estimate| (own.value - best.value).abs() - own.error;
        let error = masses.iter().map(excess).fold(best.error, f64::max);
        Ok((Estimate { error, ..best }, summaries))
    }

    fn lattice_summaries(
        &self,
        quantities: &[Quantity],
        tail: f64,
    ) -> Result<(Estimate, Vec<Summary>)> {
        let (ln_mass, spreads) = self.spreads(quantities)?;
        let quantities = self.centred(&self.survey()?, quantities)?;
        let summary = |index: usize| {
            let (quantity, spread) = (quantities[index], spreads[index].clone());
            if let Err(failure @ (Error::ToleranceMissed { .. } | Error::NotFinite(_))) = &spread.sd
            {
                return Err(failure.clone());
            }
            let centre = spread.mean.as_ref().ok().filter(|_| quantity.is_angle);
            let law = MarginalLaw::new(self, quantity.entry, centre.map(|mean| mean.value))?;
            let quantile =
                |share: f64| law.quantile(share).map(|found| quantity.transformed(found));
            Ok(quantity.summary(spread, [tail, 0.5, 1.0 - tail].map(quantile)))
        };
        Ok((
            ln_mass,
            parallel::map_indices(quantities.len(), summary).into_iter().collect::<Result<_>>()?,
        ))
    }
}

pub(super) fn write_powers(quantities: &[Centred], points: Points<'_>, values: &mut [f64]) {
    for (quantity, values) in quantities.iter().zip(values.chunks_mut(2 * points.count())) {
        let (firsts, seconds) = values.split_at_mut(points.count());
        for ((first, second), &x) in
            firsts.iter_mut().zip(seconds).zip(points.coordinate(quantity.entry))
        {
            [*first, *second] = quantity.powers(quantity.offset(x));
        }
    }
}

impl Centred<'_> {
    pub(super) fn offset(&self, entry: f64) -> f64 {
        if self.is_angle {
            wrap_angle(entry - self.centre)
        } else {
            (self.transform)(entry) - self.centre
        }
    }

    fn transformed(&self, Estimate { value, error, method }: Estimate) -> Estimate {
        let error = 0.5 * ((self.transform)(value + error) - (self.transform)(value - error)).abs();
        Estimate { value: (self.transform)(value), error, method }
    }

    /// The two functions of the offset from the centre whose means are needed.
    pub(super) fn powers(&self, offset: f64) -> [f64; 2] {
        match self.finite_moments {
            _ if self.is_angle => [offset.sin(), versine(offset)],
            0 => [0.0; 2],
            1 => [offset, 0.0],
            _ => [offset, offset * offset],
        }
    }

    /// From the means of the [`powers`](Self::powers).
    pub(super) fn spread(&self, [first, second]: [Result<Estimate>; 2]) -> Spread {
        if self.is_angle {
            let both = first.and_then(|sine| circular(self.centre, sine, second?));
            return Spread { mean: both.clone().map(|both| both[0]), sd: both.map(|both| both[1]) };
        }
        Spread::from_powers(self.centre, [first, second], self.finite_moments)
    }

    /// Puts the quantiles of a decreasing transform in order, and those of an angle in (−π, π].
    pub(super) fn summary(&self, spread: Spread, mut quantiles: [Result<Estimate>; 3]) -> Summary {
        if self.is_angle {
            quantiles = quantiles.map(|own| {
                // Angles that balance have no centre for an interval to be about.
                spread.mean.clone()?;
                own.map(|own| Estimate { value: wrap_angle(own.value), ..own })
            });
        } else if matches!(&quantiles, [Ok(low), _, Ok(high)] if low.value > high.value) {
            quantiles.reverse();
        }
        Summary { spread, quantiles }
    }
}

impl Spread {
    /// From the means of the offset from `centre` and of its square, of which `finite_moments` exist.
    fn from_powers(
        centre: f64,
        [offset, square]: [Result<Estimate>; 2],
        finite_moments: u32,
    ) -> Self {
        let offset =
            if finite_moments < 1 { Err(Error::Divergent("the mean".into())) } else { offset };
        let square =
            if finite_moments < 2 { Err(Error::Divergent("the variance".into())) } else { square };
        let rounding = f64::EPSILON * centre.abs();
        let sd = square.and_then(|square| {
            let offset = offset.clone()?;
            let error = square.error + offset.error * (2.0 * offset.value.abs() + offset.error);
            let sd = root(Estimate { value: square.value - offset.value.powi(2), error, ..square });
            Ok(Estimate { error: sd.error + rounding, ..sd })
        });
        let mean = offset.map(|own| Estimate {
            value: centre + own.value,
            error: own.error + rounding,
            ..own
        });
        Self { mean, sd }
    }
}

/// The circular mean and sd, from the mean sine and versine about `centre`.
fn circular(centre: f64, sine: Estimate, versine: Estimate) -> Result<[Estimate; 2]> {
    let (length, error) = (sine.value.hypot(1.0 - versine.value), sine.error + versine.error);
    if length <= error + 4.0 * f64::EPSILON {
        return Err(Error::Undefined("the angles balance, so they have no mean".into()));
    }
    let turn = sine.value.atan2(1.0 - versine.value);
    let mean = Estimate { value: wrap_angle(centre + turn), error: error / length, ..sine };
    // R² − 1, without the cancellation near R = 1.
    let deficit = sine.value.powi(2) - versine.value * (2.0 - versine.value);
    let value = if length > 0.5 { -deficit.ln_1p() } else { -2.0 * length.ln() };
    let error = 2.0 * (versine.error + sine.value.abs() * sine.error) / length.powi(2);
    Ok([mean, root(Estimate { value, error, ..versine })])
}

fn root(variance: Estimate) -> Estimate {
    let value = variance.value.max(0.0).sqrt();
    Estimate { value, error: (variance.error / value).min(variance.error.sqrt()), ..variance }
}
