//! The population's sum for a family with no closed KL: `Σ w E_row[ln h_y]` is an expectation under
//! the mixture of the rows, so one rule with fixed nodes serves every `y`.
//!
//! The line is cut into panels that are graded about the mixture's quantiles, and each panel gets
//! the Gauss rule of the mixture itself. That rule is exact for polynomials however narrow the rows
//! are, and its size does not depend on their number.

use std::f64::consts::PI;
use std::sync::LazyLock;

use mutua_core::{Error, Result, Space, SymmetricEigen, parallel};
use mutua_densities::{Bulk, Prepared, View};
use mutua_numerics::{Numbers, exponentiate};
use mutua_quadrature::{Rule, gauss_legendre};

use super::{ln_likelihood, place, sites};
use crate::any_family::data::Weighted;

/// The nodes in a panel of the rule, and of the finer one that measures its error.
const NODES: [usize; 2] = [8, 12];
/// The nodes with which a row is sampled on a panel.
const SAMPLES: usize = 24;
static LEGENDRE: LazyLock<Rule> = LazyLock::new(|| gauss_legendre(SAMPLES));
/// The share of the mass that may lie outside the rule.
const NEGLIGIBLE: f64 = 1e-16;
const ROWS_IN_TASK: usize = 256;
/// The most counts that are summed on each side of a row's peak.
const MAX_COUNTS: usize = 1 << 16;

/// A free coordinate and its mass.
type Atom = [f64; 2];

pub(super) struct MixtureRule {
    rules: [Weighted; 2],
    /// `Σ w H(row)`.
    entropy: f64,
}

impl MixtureRule {
    pub(super) fn new(family: View<'_>, rows: &Weighted) -> Result<Self> {
        let support = family.support();
        if matches!(support, Space::Counts { .. }) {
            return Self::on_counts(family, rows);
        }
        let bulk = |(row, weight): (Numbers, f64)| {
            Ok((family.with_parameters(&row)?.view().bulk()?, weight))
        };
        let bulks: Vec<(Bulk, f64)> = rows.iter().map(bulk).collect::<Result<_>>()?;
        let mut reach = 100.0_f64;
        let deposit = loop {
            let mesh = Mesh::new(&support, &bulks, reach);
            let deposit = mesh.deposit(family, rows, &bulks)?;
            let mass = |panel: &Vec<Atom>| panel.iter().map(|atom| atom[1]).sum::<f64>();
            let at_ends = mass(&deposit.panels[0]) + mass(&deposit.panels[mesh.spans.len() - 1]);
            if support == Space::Circle || at_ends <= NEGLIGIBLE * rows.total() {
                break deposit;
            }
            reach = reach.powi(2);
            if reach.is_infinite() {
                return Err(Error::NotConverged("the search for the rows' tails".into()));
            }
        };
        let rule = |size: usize| {
            let atoms = deposit.panels.iter().flat_map(|panel| gauss_rule(panel, size));
            let heavy = atoms.filter(|atom| atom[1] > 1e-3 * NEGLIGIBLE * rows.total());
            Weighted::new(
                heavy.map(|[free, mass]| (Numbers::from_slice(&[place(&support, free).0]), mass)),
            )
        };
        Ok(Self { rules: NODES.map(rule), entropy: deposit.entropy })
    }

    fn on_counts(family: View<'_>, rows: &Weighted) -> Result<Self> {
        let (mut atoms, mut entropy) = (Vec::new(), 0.0);
        for (row, weight) in rows.iter() {
            let row = family.with_parameters(&row)?;
            let row = row.view();
            let centre = row.bulk()?.centre.round();
            for (first, step) in [(centre, 1.0), (centre - 1.0, -1.0)] {
                for (count, x) in (0..).map(|count| (count, first + step * count as f64)) {
                    Error::check_limit("the length of a row's tail", count, MAX_COUNTS)?;
                    let ln_density = row.ln_density(&[x])?;
                    if ln_density.exp() < 1e-3 * NEGLIGIBLE {
                        break;
                    }
                    entropy -= weight * ln_density.exp() * ln_density;
                    atoms.push((Numbers::from_slice(&[x]), weight * ln_density.exp()));
                }
            }
        }
        let rule = Weighted::new(atoms.into_iter());
        Ok(Self { rules: [rule.clone(), rule], entropy })
    }

    /// `−Σ w KL(row ‖ y)`.
    pub(super) fn value(&self, y: View<'_>) -> f64 {
        ln_likelihood(y, &self.rules[0]) + self.entropy
    }

    pub(super) fn error(&self, y: View<'_>) -> f64 {
        let [rough, fine] = self.rules.each_ref().map(|rule| ln_likelihood(y, rule));
        2.0 * (rough - fine).abs() + 1e-14 * fine.abs()
    }
}

/// Panels in the free coordinate of the support.
struct Mesh<'a> {
    support: &'a Space,
    spans: Vec<[f64; 2]>,
}

/// The mixture as atoms in each panel.
struct Deposit {
    panels: Vec<Vec<Atom>>,
    entropy: f64,
}

impl<'a> Mesh<'a> {
    /// Reaches this many spreads beyond every row.
    fn new(support: &'a Space, bulks: &[(Bulk, f64)], reach: f64) -> Self {
        let sketch = bulks.iter().flat_map(|&(Bulk { centre, spread, .. }, weight)| {
            [-2.0, -0.6, 0.6, 2.0].map(|z| (Numbers::from_slice(&[centre + z * spread]), weight))
        });
        let marks = Weighted::new(sketch).thinned(8);
        let marks = marks.items().coordinate(0);
        let narrowest = bulks.iter().fold(f64::MAX, |least, (bulk, _)| least.min(bulk.spread));
        // Each gap between quantiles holds enough mass to be fitted on its own.
        let length = |at: f64| {
            let allowed = |gap: &[f64]| {
                let distance = (gap[0] - at).max(at - gap[1]).max(0.0);
                (gap[1] - gap[0]).max(narrowest) + distance
            };
            marks
                .windows(2)
                .map(allowed)
                .reduce(f64::min)
                .unwrap_or(narrowest + (at - marks[0]).abs())
        };
        let mut edges = vec![marks[marks.len() / 2]];
        for sign in [-1.0, 1.0] {
            let far = |(bulk, _): &(Bulk, f64)| sign * bulk.centre + reach * bulk.spread;
            let (mut at, mut end) = (edges[0], bulks.iter().map(far).fold(f64::MIN, f64::max));
            if *support == Space::Circle {
                end = sign * at + PI;
            }
            while sign * at < end {
                let step = length(at).min(length(at + sign * 0.5 * length(at)));
                let step = step.max(64.0 * f64::EPSILON * at.abs());
                at = sign * (sign * at + step).min(end);
                edges.push(at);
            }
        }
        edges.sort_by(f64::total_cmp);
        Self { support, spans: edges.windows(2).map(|pair| [pair[0], pair[1]]).collect() }
    }

    fn deposit(&self, family: View<'_>, rows: &Weighted, bulks: &[(Bulk, f64)]) -> Result<Deposit> {
        let task = |chunk: usize| -> Result<Deposit> {
            let shared =
                self.spans.iter().map(|&span| nodes(span).map(|[at, _]| [at, 0.0]).collect());
            let mut deposit = Deposit { panels: shared.collect(), entropy: 0.0 };
            for (index, &(bulk, weight)) in
                bulks.iter().enumerate().skip(chunk * ROWS_IN_TASK).take(ROWS_IN_TASK)
            {
                let row = family.with_parameters(&rows.items().point(index))?;
                self.add(&Prepared::new(row.view(), 1.0), bulk, weight, &mut deposit);
            }
            deposit.panels.iter_mut().for_each(|panel| *panel = gauss_rule(panel, NODES[1]));
            Ok(deposit)
        };
        let mut total = Deposit { panels: vec![Vec::new(); self.spans.len()], entropy: 0.0 };
        for part in parallel::map_indices(rows.len().div_ceil(ROWS_IN_TASK), task) {
            let part = part?;
            total.entropy += part.entropy;
            total.panels.iter_mut().zip(part.panels).for_each(|(all, own)| all.extend(own));
        }
        Ok(total)
    }

    /// Adds one row. Where it is smooth across a panel it shares that panel's first atoms with the
    /// other rows; elsewhere the panel is halved towards its peak.
    fn add(&self, row: &Prepared<'_>, bulk: Bulk, weight: f64, deposit: &mut Deposit) {
        for (&whole, atoms) in self.spans.iter().zip(&mut deposit.panels) {
            let mut pending = smallvec::SmallVec::<[[f64; 2]; 8]>::from_slice(&[whole]);
            while let Some(span @ [low, high]) = pending.pop() {
                let mut centre = bulk.centre;
                if *self.support == Space::Circle {
                    centre = low + mutua_core::wrap_angle(centre - low);
                }
                let distance = (low - centre).max(centre - high).max(0.0);
                let is_kinked = !bulk.smooth && low < centre && centre < high;
                let cut = if is_kinked { centre } else { low.midpoint(high) };
                if (is_kinked || high - low > 3.0 * bulk.spread + 2.0 * distance)
                    && low < cut
                    && cut < high
                {
                    pending.extend([[low, cut], [cut, high]]);
                    continue;
                }
                let (mut x, mut masses) = ([0.0; SAMPLES], [0.0; SAMPLES]);
                for (i, [free, length]) in nodes(span).enumerate() {
                    let (point, jacobian) = place(self.support, free);
                    (x[i], masses[i]) = (point, weight * length * jacobian);
                }
                let mut ln_densities = [0.0; SAMPLES];
                row.ln_at(sites(&x), &mut ln_densities);
                let mut densities = ln_densities;
                exponentiate(&mut densities, 0.0);
                for (i, [free, _]) in nodes(span).enumerate() {
                    let mass = masses[i] * densities[i];
                    if mass > 1e-6 * NEGLIGIBLE * weight && mass.is_finite() {
                        deposit.entropy -= mass * ln_densities[i];
                        if span == whole { atoms[i][1] += mass } else { atoms.push([free, mass]) }
                    }
                }
            }
        }
    }
}

/// The Gauss–Legendre nodes on a span, with their weights.
fn nodes([low, high]: [f64; 2]) -> impl Iterator<Item = Atom> {
    let (middle, half) = (low.midpoint(high), 0.5 * (high - low));
    LEGENDRE.nodes.iter().zip(&LEGENDRE.weights).map(move |(x, w)| [middle + half * x, half * w])
}

/// At most `size` atoms with the first `2 size` moments of `atoms`, by the methods of Stieltjes and
/// of Golub and Welsch.
fn gauss_rule(atoms: &[Atom], size: usize) -> Vec<Atom> {
    let atoms: Vec<Atom> = atoms.iter().copied().filter(|atom| atom[1] > 0.0).collect();
    let ends =
        atoms.iter().fold([f64::MAX, f64::MIN], |[a, b], atom| [a.min(atom[0]), b.max(atom[0])]);
    if atoms.len() <= size || ends[0] == ends[1] {
        return atoms;
    }
    let (middle, half) = (ends[0].midpoint(ends[1]), 0.5 * (ends[1] - ends[0]));
    let mass: f64 = atoms.iter().map(|atom| atom[1]).sum();
    let x: Vec<f64> = atoms.iter().map(|atom| (atom[0] - middle) / half).collect();
    // The last two orthonormal polynomials at each atom, times the root of its share.
    let mut current: Vec<f64> = atoms.iter().map(|atom| (atom[1] / mass).sqrt()).collect();
    let mut previous = vec![0.0; atoms.len()];
    let (mut jacobi, mut link, mut order) = (vec![[0.0; 2]; size], 0.0, 0);
    while order < size && (order == 0 || link > 1e-9) {
        let mean: f64 = x.iter().zip(&current).map(|(x, p)| x * p * p).sum();
        jacobi[order] = [mean, link];
        for ((next, x), p) in previous.iter_mut().zip(&x).zip(&current) {
            *next = (x - mean) * p - link * *next;
        }
        link = previous.iter().map(|p| p * p).sum::<f64>().sqrt();
        previous.iter_mut().for_each(|p| *p /= link);
        std::mem::swap(&mut previous, &mut current);
        order += 1;
    }
    // Should the decomposition fail, the atoms themselves are still a rule.
    let Ok(eigen) = SymmetricEigen::new(order, |i, j| jacobi[i].get(i - j).map_or(0.0, |own| *own))
    else {
        return atoms;
    };
    (0..order)
        .map(|k| [middle + half * eigen.values[k], mass * eigen.vectors[(k, 0)].powi(2)])
        .collect()
}
