//! The convolution of any two densities, as an integral at each point.

use mutua_core::{Error, Estimate, Field, Points, Result, Space, Volume};
use mutua_numerics::Numbers;

use super::Density;

impl Density {
    /// The convolution `∫ f(y) g(x − y) dy` of the two measures, as a density against the coordinate
    /// volume. Each value of it is an integral, and is NaN if that fails, which any integral of it
    /// reports; [`ln_convolution_at`](Self::ln_convolution_at) gives one value with its error.
    ///
    /// # Errors
    /// Points of the two spaces cannot be added: they must be made of intervals, counts and circles alike.
    pub fn convolve(&self, other: &Self) -> Result<Self> {
        let sum = |a: &Numbers, b: &Numbers| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let starts =
            self.starts.iter().flat_map(|a| other.starts.iter().map(move |b| sum(a, b))).collect();
        let space = sum_space(&self.space, &other.space)?;
        Ok(Self {
            starts,
            tolerance: self.tolerance,
            ..Self::new(space, Convolution(self.clone(), other.clone()))
        })
    }

    /// The logarithm of the [convolution](Self::convolve) at `point`.
    ///
    /// # Errors
    /// As there; or `point` does not fit the space, or the integral diverges or misses its tolerance.
    pub fn ln_convolution_at(&self, other: &Self, point: &[f64]) -> Result<Estimate> {
        let space = sum_space(&self.space, &other.space)?;
        if point.len() != space.width() || !point.iter().all(|x| x.is_finite()) {
            return Err(Error::InvalidInput(format!("{point:?} is not a point of {space}")));
        }
        // Near an end of the second space, x − y has lost the digits that a singular g needs. So a
        // bounded interval is cut in two, and each half is integrated in the variable that is small there.
        match terms_space(&self.space, &other.space, &mut point.iter().copied()) {
            None => Ok(Estimate::exact(f64::NEG_INFINITY)),
            Some(Space::Interval { low, high }) if low.is_finite() && high.is_finite() => {
                let cut = low.midpoint(high);
                let Some(Space::Interval { low: from, .. }) =
                    terms_space(&other.space, &self.space, &mut point.iter().copied())
                else {
                    return Ok(Estimate::exact(f64::NEG_INFINITY));
                };
                let first = self.ln_part(other, point, Space::Interval { low, high: cut })?;
                let second = other.ln_part(
                    self,
                    point,
                    Space::Interval { low: from, high: point[0] - cut },
                )?;
                let value = mutua_numerics::special::ln_add_exp(first.value, second.value);
                let error = |part: Estimate| {
                    if part.value.is_finite() {
                        part.error * (part.value - value).exp()
                    } else {
                        0.0
                    }
                };
                Ok(Estimate { value, error: error(first) + error(second), ..first })
            }
            // So too where only the second space has an end.
            Some(terms @ Space::Interval { .. })
                if self.space == Space::LINE && terms != Space::LINE =>
            {
                other.ln_convolution_at(self, point)
            }
            // A narrow g far from y needs those digits too, and then its own variable serves.
            Some(terms) => match self.ln_part(other, point, terms) {
                Err(missed @ Error::ToleranceMissed { .. }) => {
                    let terms = terms_space(&other.space, &self.space, &mut point.iter().copied());
                    other.ln_part(self, point, terms.ok_or(missed)?)
                }
                found => found,
            },
        }
    }

    /// `ln ∫ f(y) g(point − y) dy` over the `terms`.
    fn ln_part(&self, other: &Self, point: &[f64], terms: Space) -> Result<Estimate> {
        let reflect = |start: &Numbers| point.iter().zip(start).map(|(x, y)| x - y).collect();
        let reflected = Reflected { field: other.as_volume("reflected"), about: point.into() };
        let reflected = Self {
            starts: other.starts.iter().map(reflect).collect(),
            ..Self::new(terms, reflected)
        };
        let mut product = reflected.times(&self.against(Volume::coordinate()))?;
        product.tolerance = self.tolerance;
        product.ln_mass()
    }
}

struct Convolution(Density, Density);

impl Field for Convolution {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        for (index, value) in values[..points.count()].iter_mut().enumerate() {
            *value = self
                .0
                .ln_convolution_at(&self.1, &points.point(index))
                .map_or(f64::NAN, |found| found.value);
        }
    }
}

/// `y ↦ field(about − y)`.
struct Reflected {
    field: Volume,
    about: Numbers,
}

impl Field for Reflected {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        let axes = self.about.iter().enumerate();
        let reflected: Vec<f64> =
            axes.flat_map(|(axis, x)| points.coordinate(axis).iter().map(move |y| x - y)).collect();
        self.field.ln_values(Points::new(&reflected, points.count()), values);
    }
}

/// Where the sum of a point of each space lies.
fn sum_space(first: &Space, second: &Space) -> Result<Space> {
    Ok(match (first, second) {
        (Space::Interval { low, high }, Space::Interval { low: from, high: to }) => {
            Space::Interval { low: low + from, high: high + to }
        }
        (Space::Counts { low, high }, Space::Counts { low: from, high: to }) => {
            Space::Counts { low: low + from, high: high + to }
        }
        (Space::Circle, Space::Circle) => Space::Circle,
        (Space::Product(first), Space::Product(second)) if first.len() == second.len() => {
            Space::Product(
                first.iter().zip(second).map(|(a, b)| sum_space(a, b)).collect::<Result<_>>()?,
            )
        }
        _ => {
            return Err(Error::InvalidInput(format!(
                "points of {first} and of {second} cannot be added"
            )));
        }
    })
}

/// The points of `first` that make `sum` with a point of `second`, if there are any.
fn terms_space(first: &Space, second: &Space, sum: &mut dyn Iterator<Item = f64>) -> Option<Space> {
    if let (Space::Product(first), Space::Product(second)) = (first, second) {
        return first
            .iter()
            .zip(second)
            .map(|(a, b)| terms_space(a, b, sum))
            .collect::<Option<_>>()
            .map(Space::Product);
    }
    let x = sum.next()?;
    let ([low, high], [from, to]) = (crate::view::ends(first), crate::view::ends(second));
    let (low, high) = (low.max(x - to), high.min(x - from));
    match first {
        Space::Interval { .. } => (low < high).then_some(Space::Interval { low, high }),
        Space::Counts { .. } => {
            (low <= high && x.fract() == 0.0).then_some(Space::Counts { low, high })
        }
        _ => Some(first.clone()),
    }
}
