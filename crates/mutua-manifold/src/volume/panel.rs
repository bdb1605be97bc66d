//! A costly smooth function on an interval, from as few of its values as will do.

use mutua_quadrature::chebyshev_points;

/// The absolute error accepted.
const TOLERANCE: f64 = 1e-9;
/// The numbers of points that are tried. Each set holds the one before, at its even places.
const COUNTS: [usize; 4] = [5, 9, 17, 33];

/// The polynomial through values at Chebyshev points.
pub(super) struct Panel {
    places: Vec<f64>,
    values: Vec<f64>,
}

impl Panel {
    /// Doubles the points until half of them foretell the others. `None` if they never do, or a
    /// value is not finite.
    pub(super) fn fit([low, high]: [f64; 2], function: &dyn Fn(f64) -> f64) -> Option<Self> {
        for count in COUNTS {
            let place = |x: &f64| 0.5 * (low + high + x * (high - low));
            let places: Vec<f64> = chebyshev_points(count).iter().map(place).collect();
            let finite = |&place: &f64| Some(function(place)).filter(|value| value.is_finite());
            let values: Vec<f64> = places.iter().map(finite).collect::<Option<_>>()?;
            let even = |all: &[f64]| all.iter().step_by(2).copied().collect();
            let half = Self { places: even(&places), values: even(&values) };
            if places.iter().zip(&values).all(|(&x, y)| (half.at(x) - y).abs() <= TOLERANCE) {
                return Some(Self { places, values });
            }
        }
        None
    }

    /// By the barycentric formula.
    pub(super) fn at(&self, x: f64) -> f64 {
        let (mut sum, mut total) = (0.0, 0.0);
        for (k, (&place, &value)) in self.places.iter().zip(&self.values).enumerate() {
            if (x - place).abs() < 1e-100 {
                return value;
            }
            let size = if k == 0 || k + 1 == self.places.len() { 0.5 } else { 1.0 };
            let weight = if k % 2 == 0 { size } else { -size } / (x - place);
            (sum, total) = (sum + weight * value, total + weight);
        }
        sum / total
    }
}
