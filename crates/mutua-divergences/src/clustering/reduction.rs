//! Mixture reduction: clustering merges the components, and EM then fits the mixture's own density.
//!
//! The loss of the clustering bounds the KL between the mixtures, and is what Runnalls' merging lowers
//! greedily. Where components overlap the bound is loose, and EM gains by sharing them.

use mutua_core::parallel::{map_chunks_mut, map_indices};
use mutua_core::{Error, Estimate, Method, Points, Result, Tolerance};
use mutua_densities::{
    AnyMember, Family, MAX_COMPONENTS, Members, MembersView, Mixture, Precision,
};
use mutua_numerics::{Numbers, Tracked, add_multiple, dot, exponentiate, max_or_nan};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::{Clustering, Direction};
use crate::centroid::{Weighted, counted_rows, rounded};
use crate::{Divergence, Kind};

/// The points that EM fits, for each number that it fits. Chance then costs at most 1/800 nat.
const POINTS_PER_PARAMETER: usize = 400;
/// The most points, times their statistics, that are held: 32 MB. With fewer points than it needs,
/// EM would fit their noise, so it is left out.
const MAX_NUMBERS: usize = 1 << 22;
/// The points of one task, whose responsibilities stay in the cache.
const BLOCK: usize = 1024;

/// The relative errors of a KL in several dimensions, where each digit is dear: enough to choose
/// between two mixtures, and to say what the better has lost.
const ROUGH: f64 = 0.15;
const FINE: f64 = 0.03;

/// What [`reduce`] found.
#[derive(Debug, Clone, PartialEq)]
pub struct Reduced<F> {
    /// The mixture of fewer components.
    pub mixture: Mixture<F>,
    /// KL(original ‖ reduced): what was lost.
    pub kl: Estimate,
}

/// A mixture of at most this many `components` that is near the mixture of `members`, which without
/// `weights` is even. It calls `progress`, from any thread, after each round.
///
/// ```
/// use mutua_divergences::clustering::reduce;
/// use mutua_divergences::densities::{Members, Normal};
///
/// let rows = Members::from_rows(Normal::STANDARD, vec![-0.1, 1.0, 0.1, 1.0, 9.0, 1.0]).unwrap();
/// let reduced = reduce(&rows, None, 2, 0, &|| {})?;
/// assert!((reduced.mixture.weights()[0] - 2.0 / 3.0).abs() < 1e-4 && reduced.kl.value < 1e-8);
/// # Ok::<(), mutua_divergences::Error>(())
/// ```
///
/// # Errors
/// As for [`Clustering::fit`], except that any positive number of components will do; there are more
/// than [`MAX_COMPONENTS`] members; or the KL cannot be found.
pub fn reduce<F: Family>(
    members: &Members<'_, F>,
    weights: Option<&[f64]>,
    components: usize,
    seed: u64,
    progress: &(dyn Fn() + Sync),
) -> Result<Reduced<F>> {
    let rows = counted_rows(members.view(), weights)?;
    Error::check_limit("the number of components", rows.len(), MAX_COMPONENTS)?;
    let shares: Vec<f64> = rows.iter().map(|row| row.1).collect();
    let original = Mixture::new(&shares, rows.iter().map(|row| members.get(row.0)))?;
    if components >= rows.len() {
        return Ok(Reduced { mixture: original, kl: Estimate::exact(0.0) });
    }
    let lost = |mixture: &Mixture<F>, relative: f64| {
        let tolerance =
            Tolerance::new(if members.like().view().is_univariate() { 1e-6 } else { relative })?;
        match Divergence::new(Kind::Kl)
            .with_tolerance(tolerance.or_absolute(1e-12))
            .between(&original, mixture)
        {
            Err(Error::ToleranceMissed { value, error }) => {
                Ok(Estimate { value, error, method: Method::MonteCarlo })
            }
            found => found,
        }
    };
    let mut best: Option<Reduced<F>> = None;
    for (weights, parameters) in candidates(members.view(), &rows, components, seed, progress)? {
        let parts: Vec<F> = parameters
            .iter()
            .map(|own| members.like().with_parameters(own))
            .collect::<Result<_>>()?;
        let mixture = Mixture::new(&weights, parts)?;
        let kl = lost(&mixture, ROUGH)?;
        best = best.filter(|best| best.kl.value <= kl.value).or(Some(Reduced { mixture, kl }));
    }
    let Reduced { mixture, kl } =
        best.ok_or_else(|| Error::NotConverged("the reduction".into()))?;
    Ok(Reduced { kl: if kl.error > FINE * kl.value { lost(&mixture, FINE)? } else { kl }, mixture })
}

/// Weights, and the parameters of their components.
type Candidate = (Vec<f64>, Vec<Vec<f64>>);

/// The merged mixture, and the one that EM makes of it.
fn candidates(
    members: MembersView<'_>,
    rows: &[Weighted],
    components: usize,
    seed: u64,
    progress: &(dyn Fn() + Sync),
) -> Result<Vec<Candidate>> {
    if components == 0 {
        return Err(Error::InvalidInput("`components` must be at least 1".into()));
    }
    let partition =
        Clustering { seed, ..Clustering::new(components) }.partition(members, rows, progress)?;
    let weights =
        partition.clusters.iter().map(|rows| rows.iter().map(|row| row.1).sum()).collect();
    let merged = (weights, partition.centres(members, Direction::Population)?);
    // One component is at its best already.
    let blocks = (components > 1).then(|| draw(members, rows, components, seed)).flatten();
    let refined = blocks.and_then(|blocks| refine(members, &blocks, merged.clone(), progress));
    Ok([merged].into_iter().chain(refined).collect())
}

/// Points drawn from the original mixture. Each list holds one entry of all of them after another.
struct Block {
    points: Vec<f64>,
    weights: Vec<f64>,
    statistics: Vec<f64>,
}

/// Each component's share of the points. Their statistics are shifted to have its exact mean, so
/// that a component which goes whole into one other is merged with no noise.
fn draw(
    members: MembersView<'_>,
    rows: &[Weighted],
    components: usize,
    seed: u64,
) -> Option<Vec<Block>> {
    let like = Tracked::<f64>::formulas(members.like());
    let (width, statistics) = (members.like().support().width(), like.expectation()?.len());
    let count =
        (POINTS_PER_PARAMETER * components * (statistics + 1)).min(MAX_NUMBERS / statistics);
    (count >= 20 * components * (statistics + 1)).then_some(())?;
    let of_row = |index: usize| {
        let (member, own) = (members.member(rows[index].0), (rows[index].1 * count as f64).ceil());
        let (rng, mut point) =
            (&mut StdRng::seed_from_u64(seed.rotate_left(32) ^ index as u64), vec![0.0; width]);
        let (mut drawn, mut shift) =
            (Vec::new(), rounded(&Tracked::<f64>::formulas(member.view()).expectation()?));
        for _ in 0..own as usize {
            member.view().draw_into(rng, &mut point).ok()?;
            let statistic = rounded(
                &like
                    .statistic(&point.iter().map(|&x| Tracked::exact(x)).collect::<Numbers<_>>())?,
            );
            add_multiple(&mut shift, -1.0 / own, &statistic);
            drawn.extend(point.iter().chain(&[rows[index].1 / own]).chain(&statistic));
        }
        drawn
            .chunks_mut(width + 1 + statistics)
            .for_each(|own| add_multiple(&mut own[width + 1..], 1.0, &shift));
        Some(drawn)
    };
    let (drawn, stride) = (
        map_indices(rows.len(), of_row).into_iter().collect::<Option<Vec<_>>>()?.concat(),
        width + 1 + statistics,
    );
    let block = |drawn: &[f64]| {
        let columns = |entries: std::ops::Range<usize>| {
            entries.flat_map(|k| drawn[k..].iter().step_by(stride).copied()).collect()
        };
        Block {
            points: columns(0..width),
            weights: columns(width..width + 1),
            statistics: columns(width + 1..stride),
        }
    };
    Some(drawn.chunks(BLOCK * stride).map(block).collect())
}

/// EM from `start`. `None` if even its first round leaves the family.
fn refine(
    members: MembersView<'_>,
    blocks: &[Block],
    start: Candidate,
    progress: &(dyn Fn() + Sync),
) -> Option<Candidate> {
    /// EM converges slowly, and by then it gains less than the noise of its points.
    const MAX_ROUNDS: usize = 200;
    const MIN_GAIN: f64 = 1e-5;
    let (like, mut fit, mut last) =
        (Tracked::<f64>::formulas(members.like()), None, f64::NEG_INFINITY);
    for _ in 0..MAX_ROUNDS {
        progress();
        let (weights, parameters): &Candidate = fit.as_ref().unwrap_or(&start);
        let parts: Vec<AnyMember<'_>> = parameters
            .iter()
            .map(|own| members.like().with_parameters(own).ok())
            .collect::<Option<_>>()?;
        let mut sums: Vec<Option<Vec<f64>>> = vec![None; blocks.len()];
        map_chunks_mut(&mut sums, 1, |index, sums| {
            sums[0] = expectations(&blocks[index], weights, &parts)
        });
        let mut totals = sums.pop()??;
        sums.into_iter().try_for_each(|own| own.map(|own| add_multiple(&mut totals, 1.0, &own)))?;
        let ln_likelihood = totals.pop()?;
        let component = |totals: &[f64]| {
            let means: Numbers<Tracked> =
                totals[1..].iter().map(|sum| Tracked::exact(sum / totals[0])).collect();
            let parameters = rounded(like.with_expectation(&means)?.parameters());
            members.like().with_parameters(&parameters).is_ok().then_some((totals[0], parameters))
        };
        let next: Option<Candidate> =
            totals.chunks(totals.len() / parts.len()).map(component).collect();
        if next.is_none() || ln_likelihood - last < MIN_GAIN {
            break;
        }
        (fit, last) = (next, ln_likelihood);
    }
    fit
}

/// For each component its weight and the sums of its statistics, and then the log-likelihood.
fn expectations(block: &Block, weights: &[f64], parts: &[AnyMember<'_>]) -> Option<Vec<f64>> {
    let count = block.weights.len();
    let (mut shares, mut peaks) = (vec![0.0; count * parts.len()], vec![f64::NEG_INFINITY; count]);
    for (part, own) in parts.iter().zip(shares.chunks_mut(count)) {
        part.view().ln_densities(Points::new(&block.points, count), own).ok()?;
        peaks.iter_mut().zip(own).for_each(|(peak, own)| *peak = max_or_nan(*peak, *own));
    }
    let mut densities = vec![0.0; count];
    for (&weight, own) in weights.iter().zip(shares.chunks_mut(count)) {
        add_multiple(own, -1.0, &peaks);
        exponentiate(own, -weight.ln());
        add_multiple(&mut densities, 1.0, own);
    }
    peaks.iter_mut().zip(&densities).for_each(|(peak, density)| *peak += density.ln());
    densities
        .iter_mut()
        .zip(&block.weights)
        .for_each(|(density, weight)| *density = weight / *density);
    let mut sums = Vec::new();
    for own in shares.chunks_mut(count) {
        sums.push(dot(own, &densities));
        own.iter_mut().zip(&densities).for_each(|(share, factor)| *share *= factor);
        sums.extend(block.statistics.chunks(count).map(|statistic| dot(own, statistic)));
    }
    sums.push(dot(&peaks, &block.weights));
    Some(sums).filter(|sums| sums.iter().all(|sum| sum.is_finite()))
}
