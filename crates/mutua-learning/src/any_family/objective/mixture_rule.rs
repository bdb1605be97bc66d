//! The population's sum for a family with no closed KL: `Σ w E_row[ln h_y]` is an expectation under
//! the mixture of the rows, so one rule with fixed nodes serves every `y`.
//!
//! The line is cut into panels that are graded about the mixture's quantiles, and each panel gets
//! the Gauss rule of the mixture itself. That rule is exact for polynomials however narrow the rows
//! are, and its size does not depend on their number.

use std::f64::consts::PI;
use std::sync::LazyLock;

use mutua_core::{Error, Result, Space, parallel};
use mutua_densities::{Bulk, Prepared, View};
use mutua_numerics::{Kernel, Lanes, Numbers, dispatch};
use mutua_quadrature::{Rule, gauss_legendre, gauss_of_atoms};

use super::{BLOCK, Room, ln_likelihood, place, sites};
use crate::any_family::data::Weighted;

/// The nodes in a panel of the rule, and of the finer one that measures its error.
const NODES: [usize; 2] = [8, 12];
/// The nodes with which a row is sampled on a panel.
const SAMPLES: usize = 24;
static LEGENDRE: LazyLock<Rule> = LazyLock::new(|| gauss_legendre(SAMPLES));
/// The share of the mass that may lie outside the rule.
const NEGLIGIBLE: f64 = 1e-16;
const ROWS_IN_TASK: usize = 256;
/// How many spreads beyond every row the first mesh reaches. That holds an exponential tail.
const MIN_REACH: f64 = 100.0;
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
        // A few rows tell how far the tails reach, which spares passes over all.
        let reach = match rows.len() > ROWS_IN_TASK {
            true => covering(family, &rows.thinned(8), MIN_REACH)?.1,
            false => MIN_REACH,
        };
        let (deposit, _) = covering(family, rows, reach)?;
        let rule = |size: usize| {
            let atoms = deposit.panels.iter().flat_map(|panel| gauss_of_atoms(panel, size));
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
    pub(super) fn value(&self, family: View<'_>, y: &[f64], room: &mut Room) -> f64 {
        ln_likelihood(family, y, &self.rules[0], room) + self.entropy
    }

    pub(super) fn error(&self, family: View<'_>, y: &[f64]) -> f64 {
        let [rough, fine] =
            self.rules.each_ref().map(|rule| ln_likelihood(family, y, rule, &mut [0.0; BLOCK]));
        2.0 * (rough - fine).abs() + 1e-14 * fine.abs()
    }
}

/// The `rows` on a mesh that holds their mass, and its reach, which is `reach` or more.
fn covering(family: View<'_>, rows: &Weighted, mut reach: f64) -> Result<(Deposit, f64)> {
    let bulk =
        |(row, weight): (Numbers, f64)| Ok((family.with_parameters(&row)?.view().bulk()?, weight));
    let (support, bulks) = (family.support(), rows.iter().map(bulk).collect::<Result<Vec<_>>>()?);
    while reach.is_finite() {
        let deposit = Mesh::new(&support, &bulks, reach).deposit(family, rows, &bulks);
        let ends = [0, deposit.panels.len() - 1].into_iter().flat_map(|end| &deposit.panels[end]);
        let at_ends: f64 = ends.map(|atom| atom[1]).sum();
        if support == Space::Circle || at_ends <= NEGLIGIBLE * rows.total() {
            return Ok((deposit, reach));
        }
        reach *= reach;
    }
    Err(Error::NotConverged("the search for the rows' tails".into()))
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

    /// Where a row is smooth across a panel it shares that panel's nodes with the other rows.
    /// Elsewhere it has its own, on parts that narrow towards its peak.
    fn deposit(&self, family: View<'_>, rows: &Weighted, bulks: &[(Bulk, f64)]) -> Deposit {
        let shared = Samples::on(self.support, &self.spans);
        let task = |chunk: usize| {
            let (mut shared, mut entropy) = (shared.clone(), 0.0);
            let (mut panels, mut parts) = (vec![Vec::new(); self.spans.len()], Vec::new());
            for (index, &(bulk, weight)) in
                bulks.iter().enumerate().skip(chunk * ROWS_IN_TASK).take(ROWS_IN_TASK)
            {
                let row = Prepared::with_parameters(family, &rows.items().point(index));
                row.ln_at(sites(&shared.points), &mut shared.ln_densities);
                for (panel, &span) in self.spans.iter().enumerate() {
                    parts.clear();
                    self.divide(span, bulk, &mut parts);
                    if parts.len() > 1 {
                        shared.ln_densities[panel * SAMPLES..][..SAMPLES].fill(f64::NEG_INFINITY);
                        let mut own = Samples::on(self.support, &parts);
                        row.ln_at(sites(&own.points), &mut own.ln_densities);
                        entropy += dispatch(AddMass(&mut own, weight));
                        panels[panel].extend(own.atoms());
                    }
                }
                entropy += dispatch(AddMass(&mut shared, weight));
            }
            let mut atoms = shared.atoms();
            for panel in &mut panels {
                *panel = gauss_of_atoms(panel, NODES[1]);
                panel.extend(atoms.by_ref().take(SAMPLES));
            }
            Deposit { panels, entropy }
        };
        let mut total = Deposit { panels: vec![Vec::new(); self.spans.len()], entropy: 0.0 };
        for part in parallel::map_indices(rows.len().div_ceil(ROWS_IN_TASK), task) {
            total.entropy += part.entropy;
            total.panels.iter_mut().zip(part.panels).for_each(|(all, own)| all.extend(own));
        }
        total
    }

    /// Lists the `parts` of a span on which a row with this `bulk` is smooth.
    fn divide(&self, [low, high]: [f64; 2], bulk: Bulk, parts: &mut Vec<[f64; 2]>) {
        let centre = match self.support {
            Space::Circle => low + mutua_core::wrap_angle(bulk.centre - low),
            _ => bulk.centre,
        };
        let distance = (low - centre).max(centre - high).max(0.0);
        let is_kinked = !bulk.smooth && low < centre && centre < high;
        let cut = if is_kinked { centre } else { low.midpoint(high) };
        if (is_kinked || high - low > 3.0 * bulk.spread + 2.0 * distance) && low < cut && cut < high
        {
            self.divide([low, cut], bulk, parts);
            self.divide([cut, high], bulk, parts);
        } else {
            parts.push([low, high]);
        }
    }
}

/// The Gauss–Legendre nodes of some spans, and the mass that rows have put on them.
#[derive(Clone)]
struct Samples {
    points: Vec<f64>,
    /// The rule's weights, times the Jacobian.
    lengths: Vec<f64>,
    /// Of the latest row.
    ln_densities: Vec<f64>,
    frees: Vec<f64>,
    masses: Vec<f64>,
}

impl Samples {
    fn on(support: &Space, spans: &[[f64; 2]]) -> Self {
        let zeros = vec![0.0; spans.len() * SAMPLES];
        let [mut points, mut lengths, mut frees, ln_densities, masses] =
            [(); 5].map(|()| zeros.clone());
        for (at, [free, length]) in spans.iter().copied().flat_map(nodes).enumerate() {
            let (point, jacobian) = place(support, free);
            (frees[at], points[at], lengths[at]) = (free, point, length * jacobian);
        }
        Self { points, lengths, ln_densities, frees, masses }
    }

    fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.frees.iter().zip(&self.masses).map(|(&free, &mass)| [free, mass])
    }
}

/// Adds the latest row's mass, at this weight, and returns its entropy times that.
struct AddMass<'a>(&'a mut Samples, f64);

impl Kernel for AddMass<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<L: Lanes>(self) -> f64 {
        let (Samples { lengths, ln_densities, masses, .. }, mut entropy) = (self.0, L::zero());
        for at in (0..masses.len()).step_by(L::LEN) {
            let ln_density = L::load(&ln_densities[at..]);
            let share = ln_density.exp() * L::load(&lengths[at..]);
            let counts = share.above(1e-6 * NEGLIGIBLE) & share.below(f64::INFINITY);
            let mass = L::select(counts, share * self.1, L::zero());
            entropy -= L::select(counts, mass * ln_density, L::zero());
            (L::load(&masses[at..]) + mass).store(&mut masses[at..]);
        }
        entropy.sum()
    }
}

/// The Gauss–Legendre nodes on a span, with their weights.
fn nodes([low, high]: [f64; 2]) -> impl Iterator<Item = Atom> {
    let (middle, half) = (low.midpoint(high), 0.5 * (high - low));
    LEGENDRE.nodes.iter().zip(&LEGENDRE.weights).map(move |(x, w)| [middle + half * x, half * w])
}
