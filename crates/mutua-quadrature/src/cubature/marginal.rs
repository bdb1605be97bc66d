//! The marginal distribution of one entry of a point.

use std::f64::consts::PI;

use mutua_core::{Error, Estimate, Method, Result, Space, parallel, wrap_angle};
use mutua_numerics::bracketed_root;

use super::factor::Axis;
use super::peaks::{self, Surveyed};
use super::sinc::{self, Profile};
use super::totals::{Job, Totals};
use super::{Cubature, MAX_AXES, importance, iterated};
use crate::{Cumulative, Sobol, UnitCube};

/// The law of one entry of a point, under a normalised field.
///
/// An angle is taken within half a turn of the highest mode, so it may lie outside (−π, π].
#[derive(Debug, Clone)]
pub struct Marginal {
    curves: Vec<Curve>,
    /// The corners of the distribution function of the rest of the mass; a jump has two.
    corners: Vec<Corner>,
    error: f64,
    method: Method,
}

#[derive(Debug, Clone, Copy)]
struct Corner {
    x: f64,
    below: f64,
}

/// A smooth part of the law, tabulated in the free coordinate of `range`.
#[derive(Debug, Clone)]
struct Curve {
    range: Space,
    table: Cumulative,
    /// The probability in one unit of the table.
    unit: f64,
}

impl Curve {
    fn free(&self, x: f64) -> f64 {
        match self.range {
            Space::Interval { low, .. } if x <= low => f64::NEG_INFINITY,
            Space::Interval { high, .. } if x >= high => f64::INFINITY,
            _ => self.range.free_coordinates(&[x])[0],
        }
    }

    fn density(&self, x: f64) -> f64 {
        let free = self.free(x);
        let height = self.table.integrand(free);
        if height > 0.0 {
            height * self.unit / self.range.point_at(&[free], &mut [0.0]).exp()
        } else {
            0.0
        }
    }
}

impl Marginal {
    /// The probability that the entry is at most `x`.
    pub fn cdf(&self, x: f64) -> Estimate {
        let smooth: f64 = self
            .curves
            .iter()
            .map(|curve| curve.unit * curve.table.below(curve.free(x)).value)
            .sum();
        let rest = match self.corners_about(x) {
            [Some(left), Some(right)] => left.below + (x - left.x) * slope(left, right),
            [left, _] => left.map_or(0.0, |left| left.below),
        };
        Estimate { value: (smooth + rest).clamp(0.0, 1.0), error: self.error, method: self.method }
    }

    /// The density at `x`; or, where the entry is discrete, the probability of `x`.
    pub fn density(&self, x: f64) -> f64 {
        let smooth: f64 = self.curves.iter().map(|curve| curve.density(x)).sum();
        match (self.jump_at(x), self.corners_about(x)) {
            (Some(jump), _) => jump,
            (None, [Some(left), Some(right)]) => smooth + slope(left, right),
            _ => smooth,
        }
    }

    /// The least `x` at which the [distribution function](Self::cdf) reaches `probability`.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless the probability is strictly between 0 and 1, and
    /// [`Error::Undefined`] if it is nearer to either than the error of the distribution function.
    pub fn quantile(&self, probability: f64) -> Result<f64> {
        if !(probability > 0.0 && probability < 1.0) {
            return Err(Error::invalid_parameter("probability", "between 0 and 1", probability));
        }
        let shortfall = |x: f64| self.cdf(x).value - probability;
        let reached =
            self.corners.partition_point(|corner| shortfall(corner.x) < -4.0 * f64::EPSILON);
        if let Some(&Corner { x, .. }) = self.corners.get(reached)
            && self.jump_at(x).is_some_and(|jump| shortfall(x) < jump)
        {
            return Ok(x);
        }
        let root = bracketed_root(shortfall, f64::NEG_INFINITY, f64::INFINITY, 0.0);
        root.map(|root| root.value)
            .filter(|_| probability.min(1.0 - probability) > self.error)
            .ok_or_else(|| {
                Error::Undefined(format!(
                    "the quantile at {probability:?} lies in a tail that holds less than the error"
                ))
            })
    }

    /// The last corner at or below `x`, and the first above it.
    fn corners_about(&self, x: f64) -> [Option<Corner>; 2] {
        let above = self.corners.partition_point(|corner| corner.x <= x);
        [above.checked_sub(1), Some(above)].map(|index| self.corners.get(index?).copied())
    }

    fn jump_at(&self, x: f64) -> Option<f64> {
        let first = self.corners.get(self.corners.partition_point(|corner| corner.x < x))?;
        let jump = self.corners_about(x)[0]?.below - first.below;
        (jump > 0.0).then_some(jump)
    }
}

fn slope(left: Corner, right: Corner) -> f64 {
    (right.below - left.below) / (right.x - left.x)
}

/// What one connected part of the space adds to a marginal.
enum Share {
    Atom(f64),
    Curve(Space, Cumulative),
}

impl Cubature<'_> {
    /// The law of one entry of a point. Up to five dimensions it costs about as much as the mass.
    ///
    /// # Errors
    /// See [`Cubature`]; the tolerance bounds the error of the distribution function.
    pub fn marginal(&self, entry: usize) -> Result<Marginal> {
        self.check_entry(entry)?;
        let tolerance = self.tolerance_or_default()?;
        let job = Job { keeps_profiles: true, ..self.job(0, &|_, _| (), tolerance.scaled(0.4)) };
        let survey = peaks::list_long_sums(self.survey()?, &job)?;
        let centre = peaks::highest(&survey).1[entry];
        if self.space.dimension() > MAX_AXES {
            return self.sampled_marginal(&survey, entry, centre, tolerance.relative());
        }
        let of_piece = |index: usize| shares(&job, &survey[index], entry, centre);
        let found: Vec<_> =
            parallel::map_indices(survey.len(), of_piece).into_iter().collect::<Result<_>>()?;
        let (all_totals, shares): (Vec<Totals>, Vec<Share>) = found.into_iter().flatten().unzip();
        let ln_mass = match Totals::sum(all_totals.clone()).judge(tolerance) {
            Ok(judged) => judged.ln_mass,
            Err(Error::ToleranceMissed { .. })
                if self.space.dimension() > 2 && self.budget.is_none() =>
            {
                return self.sampled_marginal(&survey, entry, centre, tolerance.relative());
            }
            Err(failure) => return Err(failure),
        };
        let (mut curves, mut atoms) = (Vec::new(), Vec::new());
        for (totals, share) in all_totals.into_iter().zip(shares) {
            let unit = (totals.level - ln_mass.value).exp();
            match share {
                Share::Atom(x) => atoms.push((x, unit * totals.parts[0].value)),
                Share::Curve(range, table) => curves.push(Curve { range, table, unit }),
            }
        }
        atoms.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0.0;
        let jump = |(x, probability): (f64, f64)| {
            let before = Corner { x, below };
            below += probability;
            [before, Corner { x, below }]
        };
        let corners = atoms.into_iter().flat_map(jump).collect();
        let tabulation: f64 =
            curves.iter().map(|curve| curve.unit * curve.table.total().error).sum();
        // A layer's error is not damped by the others', as it is in the mass.
        let error = 4.0 * ln_mass.error + tabulation;
        Ok(Marginal { curves, corners, error, method: ln_mass.method })
    }

    /// The distribution function of ever larger importance samples, until its replicates agree.
    fn sampled_marginal(
        &self,
        survey: &[Surveyed<'_>],
        entry: usize,
        centre: f64,
        tolerance: f64,
    ) -> Result<Marginal> {
        const REPLICATES: usize = 16;
        const CORNERS: f64 = 4096.0;
        let is_angle = survey.iter().any(|(piece, _)| piece.angle_entries().contains(&entry));
        let sampler = importance::Sampler::new(survey, self.seed);
        let mut count = 1 << 12;
        loop {
            let of_replicate = |replicate: usize| {
                let keep = |point: &[f64]| {
                    if is_angle { centre + wrap_angle(point[entry] - centre) } else { point[entry] }
                };
                let draws =
                    sampler.draw(count, Sobol::new(self.seed).replicate(replicate), &keep)?;
                Ok(draws.into_iter().map(|(x, weight)| (x, weight, replicate)).collect::<Vec<_>>())
            };
            let mut draws = parallel::map_indices(REPLICATES, of_replicate)
                .into_iter()
                .collect::<Result<Vec<_>>>()?
                .concat();
            draws.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let (mut corners, mut each, mut error) =
                (Vec::<Corner>::new(), [0.0; REPLICATES], 0.0_f64);
            let runs = REPLICATES as f64;
            let mut below = 0.0;
            for ties in draws.chunk_by(|a, b| a.0 == b.0) {
                let before = Corner { x: ties[0].0, below };
                for &(_, weight, replicate) in ties {
                    each[replicate] += weight;
                    below += weight / runs;
                }
                if ties.len() >= REPLICATES {
                    corners.push(before);
                } else if corners.last().is_some_and(|last| below - last.below < 1.0 / CORNERS) {
                    continue;
                }
                corners.push(Corner { below, ..before });
                let spread = each.iter().fold(0.0_f64, |norm, own| norm.hypot(own - below));
                error = error.max(4.0 * spread / (runs * (runs - 1.0)).sqrt() + 1.0 / CORNERS);
            }
            corners.extend(draws.last().map(|&(x, ..)| Corner { x: x.next_up(), below }));
            if error <= tolerance {
                return Ok(Marginal {
                    curves: Vec::new(),
                    corners,
                    error,
                    method: Method::QuasiMonteCarlo,
                });
            }
            count *= 4;
            if count * REPLICATES > UnitCube::MAX_EVALUATIONS || error > 100.0 * tolerance {
                return Err(Error::ToleranceMissed { value: 0.5, error });
            }
        }
    }
}

fn shares(
    job: &Job<'_>,
    (piece, peaks): &Surveyed<'_>,
    entry: usize,
    centre: f64,
) -> Result<Vec<(Totals, Share)>> {
    let starts = peaks::points(piece, peaks);
    let Some((charts, range)) = piece.leading_with(entry) else {
        return Ok(vec![(job.over(piece, peaks)?, Share::Atom(starts[0][entry]))]);
    };
    let mut shares = Vec::new();
    for chart in charts {
        let (chart, peaks) = peaks::survey(chart, &starts)?;
        if peaks.is_empty() {
            continue;
        }
        let span = if chart.axes()[0] == Axis::Angle {
            [centre - PI, centre + PI]
        } else {
            [f64::NEG_INFINITY, f64::INFINITY]
        };
        let mut totals = job.over(&chart, &peaks)?;
        let profiles: Vec<Profile> = std::mem::take(&mut totals.profiles);
        let table = if totals.is_settled(job.tolerance) || chart.axes().len() > 2 {
            sinc::tabulate(&profiles, &totals, span, job.tolerance)?
        } else {
            iterated::tabulate(job, &chart, &peaks, &mut totals, span)?
        };
        shares.push((totals, Share::Curve(range.clone(), table)));
    }
    Ok(shares)
}
