//! The search for the bulk of a family that declares none, and sampling from such a family.

use mutua_core::{Error, Result, Space, Tolerance};
use mutua_numerics::special::Shares;
use mutua_quadrature::Integral;
use rand::distr::Open01;
use rand::{Rng, RngExt};

use crate::view::ends;
use crate::{Bulk, Prepared, Sites, View};

/// The density of a member in the free coordinate of its support.
struct FreeDensity<'a> {
    support: Space,
    density: Prepared<'a>,
}

impl<'a> FreeDensity<'a> {
    fn new(member: View<'a>) -> Self {
        Self { support: member.support(), density: Prepared::new(member, 1.0) }
    }

    /// The point, and the logarithm of the Jacobian.
    fn point(&self, free: f64) -> (f64, f64) {
        let mut x = [free];
        let ln_jacobian = self.support.point_at(&[free], &mut x);
        let [low, high] = ends(&self.support);
        let discrete = matches!(self.support, Space::Counts { .. });
        (if discrete { free.round().clamp(low, high) } else { x[0] }, ln_jacobian)
    }

    fn ln_at(&self, free: &[f64]) -> Vec<f64> {
        let (x, ln_jacobians): (Vec<f64>, Vec<f64>) = free.iter().map(|&t| self.point(t)).unzip();
        let mut values = vec![0.0; x.len()];
        self.density.ln_at(Sites { origin: 0.0, offsets: &x, ln_distances: None }, &mut values);
        for (value, ln_jacobian) in values.iter_mut().zip(ln_jacobians) {
            *value = if value.is_finite() { *value + ln_jacobian } else { f64::NEG_INFINITY };
        }
        values
    }
}

impl View<'_> {
    /// The [`bulk`](crate::Family::bulk) of a univariate member; if it declares none, its highest peak.
    ///
    /// # Errors
    /// No point is found at which the density is positive.
    #[inline]
    pub fn bulk(self) -> Result<Bulk> {
        self.declared_bulk().map_or_else(|| self.searched_bulk(), Ok)
    }

    fn searched_bulk(self) -> Result<Bulk> {
        let density = FreeDensity::new(self);
        let discrete = matches!(density.support, Space::Counts { .. });
        let mut grid: Vec<f64> = match density.support {
            Space::Circle => (-64..=64).map(|k| f64::from(k) * 0.05).collect(),
            _ => (-128..=128).map(|k| (f64::from(k) * 0.25).sinh()).collect(),
        };
        let (mut centre, mut peak) = (0.0, f64::NEG_INFINITY);
        // Each round closes in on the best point by a factor of 8.
        for _ in 0..24 {
            let values = density.ln_at(&grid);
            let best =
                (0..grid.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best });
            (centre, peak) = (grid[best], values[best]);
            let [before, after] = [best.saturating_sub(1), (best + 1).min(grid.len() - 1)];
            let (from, step) = (grid[before], (grid[after] - grid[before]) / 16.0);
            if step.abs() < f64::EPSILON * centre.abs() || discrete && step < 0.1 {
                break;
            }
            grid = (0..=16).map(|k| from + f64::from(k) * step).collect();
        }
        if peak == f64::NEG_INFINITY {
            let name = self.name();
            return Err(Error::NotConverged(format!("the search for the mass of `{name}`")));
        }
        if discrete {
            centre = density.point(centre).0;
        }
        let spreads: Vec<f64> = (-80..60).map(|power| 2_f64.powi(power)).collect();
        let [before, after] = [-1.0, 1.0].map(|sign| {
            density.ln_at(&spreads.iter().map(|spread| centre + sign * spread).collect::<Vec<_>>())
        });
        let fallen = (0..spreads.len()).find(|&i| before[i].min(after[i]) < peak - 0.3);
        let spread = fallen.map_or(1.0, |i| spreads[i]);
        Ok(Bulk { centre, spread: if discrete { spread.max(1.0) } else { spread }, smooth: false })
    }
}

/// Fills `points` with draws from a continuous member, by inverting one table of its CDF.
pub(crate) fn sample_by_table(
    member: View<'_>,
    rng: &mut dyn Rng,
    points: &mut [f64],
) -> Result<()> {
    let (density, Bulk { centre, spread, .. }) = (FreeDensity::new(member), member.bulk()?);
    let circle = density.support == Space::Circle;
    let integral = if circle { Integral::circle() } else { Integral::line() };
    let table = integral.around(centre, spread).with_tolerance(Tolerance::DEFAULT).cumulative(
        |free, values| {
            values.iter_mut().zip(density.ln_at(free)).for_each(|(value, ln)| *value = ln.exp());
        },
    );
    let table = table.ok().filter(|table| (table.total().value - 1.0).abs() < 1e-9);
    for point in points {
        let share = rng.sample(Open01);
        let x = match table.as_ref().and_then(|table| table.quantile(share).ok()) {
            Some(free) => density.point(free).0,
            None => member.quantile(Shares::from_below(share))?,
        };
        *point = if circle { mutua_core::wrap_angle(x) } else { x };
    }
    Ok(())
}
