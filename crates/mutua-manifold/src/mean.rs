//! Fréchet means.

use mutua_core::{Error, Estimate, Method, Result, Space, Tolerance, parallel};
use mutua_densities::Family;

use crate::FisherRao;
use crate::chart::angle_gap;
use crate::distance::Route;
use crate::geodesic::beyond_range;
use crate::shortest::Path;
use crate::vectors::{advanced, difference};

/// What [`frechet_mean`] found.
#[derive(Debug, Clone, PartialEq)]
pub struct FrechetMean<F> {
    /// The member that minimises the weighted mean of the squared distances.
    pub mean: F,
    /// That least mean.
    pub variance: Estimate,
    /// An estimate of the distance from `mean` to the true one.
    pub error: f64,
}

/// The centre of `members` in the Fisher–Rao [`distance`](crate::distance), to 1e-7 of their spread.
/// Without `weights`, which has one entry for each member, they count equally.
///
/// Where the curvature is nowhere positive the centre is unique. Elsewhere this is the minimum that
/// is reached from the running mean of the members, in their order.
///
/// ```
/// use mutua_densities::Exponential;
///
/// let members = [Exponential::new(1.0)?, Exponential::new(2.0)?, Exponential::new(32.0)?];
/// let centre = mutua_manifold::frechet_mean(&members, None)?;
/// assert!((centre.mean.rate() - 4.0).abs() < 1e-9);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// No member has weight, a weight is negative or not finite, a distance fails, or the search does
/// not settle.
pub fn frechet_mean<F: Family>(members: &[F], weights: Option<&[f64]>) -> Result<FrechetMean<F>> {
    const MOST_STEPS: usize = 300;
    /// The error accepted in the mean, as a share of the spread.
    const ACCURACY: f64 = 1e-7;
    let equal = vec![1.0; members.len()];
    let search = Search::new(members, weights.unwrap_or(&equal))?;
    let mut here = search.survey(search.running_mean()?)?;
    let mut rate = 1.0;
    for _ in 0..MOST_STEPS {
        let spread = here.variance.value.sqrt();
        let Ok(candidate) = moved(&here.mean, rate, &here.pull) else {
            rate *= 0.5;
            continue;
        };
        let pull = search.metric.distance(&here.mean, &candidate)?.value / rate;
        if pull <= ACCURACY * spread {
            return Ok(FrechetMean {
                mean: here.mean,
                variance: here.variance,
                error: pull + 0.1 * ACCURACY * spread,
            });
        }
        let next = search.survey(candidate)?;
        if next.variance.value > here.variance.value + here.variance.error + next.variance.error {
            rate *= 0.5;
            continue;
        }
        // The pull changed by about the curvature of the variance times the step.
        let change = moved(&here.mean, rate, &difference(&here.pull, &next.pull));
        let change = change.and_then(|other| search.metric.distance(&here.mean, &other));
        rate = change.map_or(rate, |change| (rate * rate * pull / change.value).min(1.0));
        here = next;
    }
    Err(Error::NotConverged("the search for the Fréchet mean".into()))
}

fn moved<F: Family>(member: &F, rate: f64, step: &[f64]) -> Result<F> {
    member.with_parameters(&advanced(&member.parameters(), rate, step))
}

struct Search<'a, F> {
    metric: FisherRao<F>,
    /// The members that have weight, with their shares of it.
    members: Vec<(&'a F, f64)>,
    /// Which entries of the parameters are angles.
    is_angle: Vec<bool>,
}

/// A candidate for the mean.
struct Survey<F> {
    mean: F,
    variance: Estimate,
    /// The mean of the velocities toward the members, which vanishes at the centre.
    pull: Vec<f64>,
}

impl<'a, F: Family> Search<'a, F> {
    fn new(members: &'a [F], weights: &[f64]) -> Result<Self> {
        if weights.len() != members.len() {
            let (members, weights) = (members.len(), weights.len());
            return Err(Error::InvalidInput(format!(
                "there are {members} members and {weights} weights"
            )));
        }
        if let Some(&weight) = weights.iter().find(|weight| !(0.0..f64::INFINITY).contains(*weight))
        {
            return Err(Error::invalid_parameter("weight", "finite and not negative", weight));
        }
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let scaled = weights.iter().map(|weight| weight / largest);
        let mut members: Vec<_> =
            members.iter().zip(scaled).filter(|&(_, weight)| weight > 0.0).collect();
        let total: f64 = members.iter().map(|(_, weight)| weight).sum();
        members.iter_mut().for_each(|(_, weight)| *weight /= total);
        let (like, _) = members
            .first()
            .ok_or_else(|| Error::InvalidInput("a mean needs a member with weight".into()))?;
        let is_angle = like
            .signature()
            .into_iter()
            .flat_map(|own| vec![own.space == Space::Circle; own.space.width()]);
        let metric = FisherRao::new(*like)?.with_tolerance(Tolerance::new(1e-9)?);
        Ok(Self { metric, is_angle: is_angle.collect(), members })
    }

    fn running_mean(&self) -> Result<F> {
        let (mut mean, mut seen) = (self.members[0].0.clone(), self.members[0].1);
        for &(member, weight) in &self.members[1..] {
            seen += weight;
            let path = self.metric.route(&mean, member)?.path;
            mean = mean.with_parameters(&path(weight / seen)?).map_err(beyond_range)?;
        }
        Ok(mean)
    }

    fn survey(&self, mean: F) -> Result<Survey<F>> {
        let start = mean.parameters();
        let toward = |index: usize| {
            let Route { length, path, .. } = self.metric.route(&mean, self.members[index].0)?;
            Ok((length, first_velocity(&path, length.value, &self.is_angle)?))
        };
        let found: Vec<Result<_>> = parallel::map_indices(self.members.len(), toward);
        let (mut value, mut error, mut pull) = (0.0, 0.0, vec![0.0; start.len()]);
        for (found, (_, weight)) in found.into_iter().zip(&self.members) {
            let (length, velocity): (Estimate, Vec<f64>) = found?;
            value += weight * length.value * length.value;
            error += weight * length.value * (2.0 * length.error + 1e-13 * length.value);
            pull = advanced(&pull, *weight, &velocity);
        }
        Ok(Survey { mean, variance: Estimate { value, error, method: Method::Solved }, pull })
    }
}

/// The derivative of `path` at its start, by Newton's series of forward differences.
fn first_velocity(path: &Path, length: f64, is_angle: &[bool]) -> Result<Vec<f64>> {
    const ORDER: usize = 7;
    let start = path(0.0)?;
    let mut step = (0.02 / length).min(1.0 / ORDER as f64);
    for _ in 0..12 {
        let points: Vec<Vec<f64>> =
            (1..=ORDER).map(|k| path(k as f64 * step)).collect::<Result<_>>()?;
        let slope = |entry: usize| {
            let gap = |point: &Vec<f64>| match is_angle[entry] {
                true => angle_gap(start[entry], point[entry]),
                false => point[entry] - start[entry],
            };
            let mut gaps: Vec<f64> = std::iter::once(0.0).chain(points.iter().map(gap)).collect();
            let reach = gaps.iter().fold(0.0, |most: f64, gap| most.max(gap.abs()));
            let mut sum = 0.0;
            for order in 1..=ORDER {
                gaps = difference(&gaps[..gaps.len() - 1], &gaps[1..]);
                sum -= gaps[0] / order as f64;
            }
            (gaps[0].abs() <= 1e-8 * reach + 1e-11 * start[entry].abs()).then_some(sum / step)
        };
        if let Some(velocity) = (0..start.len()).map(slope).collect() {
            return Ok(velocity);
        }
        step *= 0.25;
    }
    Err(Error::NotConverged("the direction of a geodesic".into()))
}
