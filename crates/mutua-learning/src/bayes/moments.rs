//! The mean and sd of numbers and of angles, in one pass of a cubature.

use mutua_core::{Error, Estimate, Points, Result, wrap_angle};
use mutua_numerics::special::versine;
use mutua_quadrature::Cubature;

/// One entry of a point, whose mean and sd are wanted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Quantity {
    pub(crate) entry: usize,
    /// A value near its mode, about which its moments do not cancel.
    pub(crate) centre: f64,
    pub(crate) is_angle: bool,
    /// How many of its first two moments are finite.
    pub(crate) finite_moments: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Spread {
    pub(crate) mean: Result<Estimate>,
    pub(crate) sd: Result<Estimate>,
}

type Placement<'a> = dyn Fn(Points<'_>) -> Vec<f64> + Sync + 'a;

/// The logarithm of the mass, and the spread of each quantity. `place` turns the cubature's points
/// into those that have the quantities as entries.
pub(crate) fn spreads(
    cubature: &Cubature<'_>,
    place: Option<&Placement<'_>>,
    quantities: &[Quantity],
) -> Result<(Estimate, Vec<Spread>)> {
    let found = cubature.expectations(2 * quantities.len(), |points, values| {
        let (count, placed) = (points.count(), place.map(|place| place(points)));
        let points = placed.as_ref().map_or(points, |placed| Points::new(placed, count));
        for (quantity, values) in quantities.iter().zip(values.chunks_mut(2 * count)) {
            let (firsts, seconds) = values.split_at_mut(count);
            let pairs = firsts.iter_mut().zip(seconds);
            for ((first, second), x) in pairs.zip(points.coordinate(quantity.entry)) {
                [*first, *second] = quantity.powers(x - quantity.centre);
            }
        }
    })?;
    let spread = |(quantity, means): (&Quantity, &[Result<Estimate>])| {
        quantity.spread(means[0].clone(), means[1].clone())
    };
    Ok((found.ln_mass, quantities.iter().zip(found.means.chunks(2)).map(spread).collect()))
}

impl Quantity {
    /// From the means of the [`powers`](Self::powers).
    pub(crate) fn spread(&self, first: Result<Estimate>, second: Result<Estimate>) -> Spread {
        if self.is_angle { self.circular(first, second) } else { self.linear(first, second) }
    }

    /// The two functions of the offset from the centre whose means are needed.
    pub(crate) fn powers(&self, offset: f64) -> [f64; 2] {
        match self.finite_moments {
            _ if self.is_angle => [offset.sin(), versine(offset)],
            0 => [0.0; 2],
            1 => [offset, 0.0],
            _ => [offset, offset * offset],
        }
    }

    fn linear(&self, offset: Result<Estimate>, square: Result<Estimate>) -> Spread {
        let if_finite = |order: u32, what: &str, found: Result<Estimate>| {
            found.and_then(|found| {
                (order <= self.finite_moments).then_some(found).ok_or(Error::Divergent(what.into()))
            })
        };
        let offset = if_finite(1, "the mean", offset);
        let sd = if_finite(2, "the variance", square).and_then(|square| {
            let offset = offset.clone()?;
            let error = square.error + offset.error * (2.0 * offset.value.abs() + offset.error);
            Ok(root(Estimate { value: square.value - offset.value.powi(2), error, ..square }))
        });
        let mean = offset.map(|offset| Estimate {
            value: self.centre + offset.value,
            error: offset.error + f64::EPSILON * self.centre.abs(),
            ..offset
        });
        Spread { mean, sd }
    }

    fn circular(&self, sine: Result<Estimate>, versine: Result<Estimate>) -> Spread {
        let both = sine.and_then(|sine| {
            let versine = versine?;
            let (length, error) =
                (sine.value.hypot(1.0 - versine.value), sine.error + versine.error);
            if length <= error + 4.0 * f64::EPSILON {
                return Err(Error::Undefined("the angles balance, so they have no mean".into()));
            }
            let turn = sine.value.atan2(1.0 - versine.value);
            let mean =
                Estimate { value: wrap_angle(self.centre + turn), error: error / length, ..sine };
            // R² − 1, without the cancellation near R = 1.
            let deficit = sine.value.powi(2) - versine.value * (2.0 - versine.value);
            let value = if length > 0.5 { -deficit.ln_1p() } else { -2.0 * length.ln() };
            let error = 2.0 * (versine.error + sine.value.abs() * sine.error) / length.powi(2);
            Ok((mean, root(Estimate { value, error, ..versine })))
        });
        Spread { mean: both.clone().map(|both| both.0), sd: both.map(|both| both.1) }
    }
}

fn root(variance: Estimate) -> Estimate {
    let value = variance.value.max(0.0).sqrt();
    Estimate { value, error: (variance.error / value).min(variance.error.sqrt()), ..variance }
}
