//! Shrinking rows to points, under which the population becomes the conventional posterior.

use mutua_core::{Error, Estimate, Field, Points, Result, Tolerance, Volume};
use mutua_densities::Family;
use mutua_numerics::Numbers;

use super::data::{Data, Weighted};
use super::integration::aim;
use super::posterior;
use super::problem::Problem;
use crate::summary::no_rows;
use crate::{Direction, Options, Posterior, Summary, VolumeKind};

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
        let like = &self.rows[0].0;
        posterior(like.view(), self.data(kept)?, (volume, &volume.form(like)?), options)?
            .of_family(like)
            .checked(options.tolerance)
    }

    /// `KL(population ‖ conventional)` between the two posteriors, as probabilities on the parameters.
    /// It falls as `kept²`.
    ///
    /// # Errors
    /// As for [`population`](Self::population), or either posterior cannot be normalised.
    pub fn divergence(&self, kept: f64, options: &Options) -> Result<Estimate> {
        let like = &self.rows[0].0;
        let problem = |kept: f64| Problem::new(like.view(), self.data(kept)?);
        let volume = options.volume.unwrap_or(self.default_volume);
        between([&problem(kept)?, &problem(0.0)?], (volume, &volume.form(like)?), options.tolerance)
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
    [p, q]: [&Problem<'_>; 2],
    volume: (VolumeKind, &Volume),
    tolerance: Tolerance,
) -> Result<Estimate> {
    let (of_p, of_q) = (
        p.integration(&p.maxima(), volume, tolerance)?,
        q.integration(&q.maxima(), volume, tolerance)?,
    );
    let ln_ratios = |points: Points<'_>, values: &mut [f64]| {
        of_p.domain.evaluate(points, &mut |members| {
            p.objective.ln_values(members, values);
            let shifts = of_p.domain.origin.iter().zip(&of_q.domain.origin).map(|(p, q)| p - q);
            let shifted = shifts.enumerate().flat_map(|(place, shift)| {
                members.coordinate(place).iter().map(move |x| x + shift)
            });
            let mut below = vec![0.0; members.count()];
            q.objective
                .ln_values(Points::new(&shifted.collect::<Vec<_>>(), members.count()), &mut below);
            for (value, below) in values.iter_mut().zip(below) {
                // Only parameters beyond `f64` give no number, and they have next to no mass.
                *value = Some(*value - below).filter(|ratio| ratio.is_finite()).unwrap_or(0.0);
            }
        });
    };
    let attempt = |relative: f64| {
        let (tolerance, measures) = (Tolerance::new(relative)?, [of_p.measure(), of_q.measure()]);
        let q_mass =
            of_q.ln_evidence(of_q.cubature(&measures[1]).with_tolerance(tolerance).ln_mass()?)?;
        let mut found =
            of_p.cubature(&measures[0]).with_tolerance(tolerance).expectations(1, ln_ratios)?;
        let (p_mass, mean) = (of_p.ln_evidence(found.ln_mass)?, found.means.swap_remove(0)?);
        let value = (mean.value - p_mass.value + q_mass.value).max(0.0);
        Ok(Estimate { value, error: mean.error + p_mass.error + q_mass.error, ..mean })
    };
    // Unless a tolerance is given, looser ones are tried where the default is missed.
    let first = aim(tolerance, of_p.domain.space.dimension());
    let looser = [1e-6, 1e-4, 1e-2].into_iter().filter(|&own| own > first && !tolerance.is_given());
    looser.fold(attempt(first), |outcome, own| match outcome {
        Err(Error::ToleranceMissed { .. } | Error::NotFinite(_)) => attempt(own),
        outcome => outcome,
    })
}
