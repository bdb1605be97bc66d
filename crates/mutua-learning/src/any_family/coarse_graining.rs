//! Shrinking rows to points, under which the population becomes the conventional posterior.

use mutua_core::{Error, Estimate, Field, Points, Result, Tolerance, Volume};
use mutua_densities::Family;
use mutua_numerics::Numbers;

use super::data::{Data, Weighted};
use super::integration::Attempt;
use super::posterior;
use super::problem::Problem;
use crate::formulas::Direction;
use crate::summary::no_rows;
use crate::{Options, Posterior, Summary, VolumeKind, parameter_names};

/// Rows that can be shrunk to points, which answers Problem 1 of A. Mori, *Double Contingency of
/// Communications in Bayesian Learning*, for any family.
///
/// `ln g(y)` is `Σ w E_row[ln h_y]` up to a constant, so it becomes the ordinary log-likelihood as each
/// row tends to its [point](Family::shrunk). Here a row keeps the share `kept` of its mass and moves the
/// rest to that point. That keeps its mean and multiplies its variance by `kept`, on any space. Where
/// the support depends on the parameters it does not narrow the support: give narrower rows instead.
///
/// ```
/// use mutua_learning::{CoarseGraining, Options, densities::Exponential};
///
/// let rows = [Exponential::new(1.0)?, Exponential::new(2.0)?, Exponential::new(4.0)?];
/// // The mean is all that an exponential row tells, so shrinking it loses nothing.
/// let lost = CoarseGraining::of(&rows)?.divergence(1.0, &Options::default())?;
/// assert!(lost.value < 1e-9);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct CoarseGraining<F> {
    rows: Vec<(F, f64)>,
    points: Vec<(Numbers, f64)>,
    default_volume: VolumeKind,
}

impl<F: Family> CoarseGraining<F> {
    /// Of rows that each count once.
    ///
    /// # Errors
    /// As for [`weighted`](Self::weighted).
    pub fn of(rows: &[F]) -> Result<Self> {
        Self::weighted(rows.iter().map(|row| (row.clone(), 1.0)).collect())
    }

    /// Of rows with their weights.
    ///
    /// # Errors
    /// There are no rows, they are not of one family, a weight is negative, or a row has no point.
    pub fn weighted(rows: Vec<(F, f64)>) -> Result<Self> {
        let (like, _) = rows.first().ok_or_else(no_rows)?;
        let (mut summary, mut points) = (Summary::new(like), Vec::new());
        for (row, weight) in &rows {
            summary.add(row, *weight)?;
            points.extend(row.shrunk()?.into_iter().map(|(share, point)| (point, share * weight)));
        }
        Ok(Self { rows, points, default_volume: summary.default_volume() })
    }

    /// The points to which the rows shrink, with their weights.
    pub fn points(&self) -> &[(Numbers, f64)] {
        &self.points
    }

    /// The population of the shrunken rows: that of the rows themselves when `kept` is 1, and the
    /// conventional posterior when it is 0.
    ///
    /// # Errors
    /// `kept` is not from 0 to 1, an option is out of range, or the family cannot be integrated.
    pub fn population(&self, kept: f64, options: &Options) -> Result<Posterior<F>> {
        let volume = options.volume.unwrap_or(self.default_volume);
        posterior(&self.rows[0].0, self.data(kept)?, volume, options)
    }

    /// `KL(population ‖ conventional)` between the two posteriors, as probabilities on the parameters.
    /// It falls as `kept²`.
    ///
    /// # Errors
    /// As for [`population`](Self::population), or either posterior cannot be normalised.
    pub fn divergence(&self, kept: f64, options: &Options) -> Result<Estimate> {
        let like = &self.rows[0].0;
        let problem = |kept: f64| Problem::new(like, self.data(kept)?);
        let volume = options.volume.unwrap_or(self.default_volume).form(like)?;
        between(&problem(kept)?, &problem(0.0)?, &volume, &parameter_names(like), options.tolerance)
    }

    fn data(&self, kept: f64) -> Result<Data> {
        if !(0.0..=1.0).contains(&kept) {
            return Err(Error::invalid_parameter("kept", "a share from 0 to 1", kept));
        }
        let rows = self.rows.iter().map(|(row, weight)| (row.parameters(), weight * kept));
        let points =
            self.points.iter().map(|(point, weight)| (point.clone(), weight * (1.0 - kept)));
        Ok(Data {
            direction: Direction::FromRows,
            rows: Weighted::new(rows),
            points: Weighted::new(points),
        })
    }
}

/// `KL(p ‖ q) = E_p[ln p − ln q]`, for two functions that are each divided by their mass.
fn between(
    p: &Problem<'_>,
    q: &Problem<'_>,
    volume: &Volume,
    names: &[String],
    tolerance: Tolerance,
) -> Result<Estimate> {
    let summits = [p, q].map(Problem::summits);
    let of_p = p.integration(&summits[0], volume, names)?;
    let of_q = q.integration(&summits[1], volume, names)?;
    let (q_mass, ()) =
        of_q.by_cubature(tolerance, &|attempt| Ok((attempt.cubature.ln_mass()?, ())))?;
    let ln_ratios = |coordinates: Points<'_>, values: &mut [f64]| {
        let (count, (mut points, _)) = (coordinates.count(), of_p.domain.chart.place(coordinates));
        p.objective.ln_values(Points::new(&points, count), values);
        let shifts = of_p.domain.origin.iter().zip(&of_q.domain.origin).map(|(p, q)| p - q);
        for (entries, shift) in points.chunks_mut(count).zip(shifts) {
            entries.iter_mut().for_each(|entry| *entry += shift);
        }
        let mut below = vec![0.0; count];
        q.objective.ln_values(Points::new(&points, count), &mut below);
        for (value, below) in values.iter_mut().zip(below) {
            // Only parameters beyond `f64` give no number, and they have next to no mass.
            *value = Some(*value - below).filter(|ratio| ratio.is_finite()).unwrap_or(0.0);
        }
    };
    let mean_ratio = |attempt: &Attempt<'_>| {
        let mut found = attempt.cubature.expectations(1, ln_ratios)?;
        Ok((found.ln_mass, found.means.swap_remove(0)?))
    };
    let (p_mass, mean) = of_p.by_cubature(tolerance, &mean_ratio)?;
    let value = (mean.value - p_mass.value + q_mass.value).max(0.0);
    Ok(Estimate { value, error: mean.error + p_mass.error + q_mass.error, ..mean })
}
