//! The two ways to find each row's nearest centre: by inner products, or by the formula for KL.

use mutua_core::parallel::map_chunks_mut;
use mutua_densities::{Formulas, MembersView, Precision};
use mutua_numerics::{Kernel, Lanes, Numbers, Real, Tracked, add_multiple, dispatch};

use super::search::{Assigned, Costs};
use super::{Direction, Partition};
use crate::centroid::{Weighted, centroid, rounded};

/// The most lanes that there are.
const LANES: usize = 8;
/// The centres that share each load of the rows. Their sums take 12 of the 16 registers of AVX2.
const CENTRES: usize = 6;
/// The rows whose numbers are prepared in one task.
const BLOCK: usize = 256;

fn exact(values: &[f64]) -> Numbers<Tracked> {
    values.iter().map(|&value| Tracked::exact(value)).collect()
}

/// Rows as vectors `x`, and centres as vectors `y` in the dual coordinates. For a reference member
/// `r`, the KL between a row and a centre is that of each with `r`, less `(x − xᵣ) · (y − yᵣ)`.
pub(super) struct Features<'a> {
    direction: Direction,
    /// The centroid of all rows, with its `x` and `y`.
    reference: Formulas<'a, Tracked>,
    x: Vec<f64>,
    y: Vec<f64>,
    /// Each row's `x`, and then its KL with the reference.
    rows: Vec<f64>,
}

impl<'a> Features<'a> {
    /// `None` if `f64` cannot hold them.
    pub(super) fn new(
        members: MembersView<'a>,
        counted: &[Weighted],
        direction: Direction,
    ) -> Option<Self> {
        /// Stands in for the natural parameter of a probability of 0: its exponential still differs
        /// from 0 beside 1.
        const VETO: f64 = 30.0;
        let like = Tracked::<f64>::formulas(members.like());
        let width = direction.coordinates(&like)?.len();
        let (mut rows, stride) = (vec![0.0; members.len() * (width + 1)], width + 1);
        let filled = map_chunks_mut(&mut rows, BLOCK * stride, |block, rows| {
            let scratch = &mut Vec::new();
            let given = members.rows(block * BLOCK..block * BLOCK + rows.len() / stride, scratch);
            for (parameters, row) in given.chunks(members.width()).zip(rows.chunks_mut(stride)) {
                let coordinates = direction.coordinates(&like.at(&exact(parameters)))?;
                for (entry, Tracked { value, .. }) in row.iter_mut().zip(coordinates) {
                    let is_veto = value.is_infinite() && direction == Direction::Consensus;
                    *entry = if is_veto { VETO.copysign(value) } else { value };
                }
                // The last entry marks a row that is no longer the member that it was.
                row[width] = f64::from(row[..width].iter().any(|entry| entry.abs() == VETO));
            }
            Some(())
        });
        filled.into_iter().collect::<Option<()>>()?;
        let mut features =
            Self { direction, reference: like, x: vec![0.0; width], y: Vec::new(), rows };
        features.x = features.mean(counted);
        features.reference = direction.member(&features.reference, &exact(&features.x))?;
        features.y = rounded(&direction.opposite().coordinates(&features.reference)?);

        let (reference, parameters) =
            (&features.reference, rounded(features.reference.parameters()));
        let of_reference: Vec<&[f64]> = parameters.chunks(1).collect();
        map_chunks_mut(&mut features.rows, BLOCK * stride, |block, rows| {
            let (scratch, mut values) = (&mut Vec::new(), vec![0.0; rows.len() / stride]);
            let columns = members.columns(block * BLOCK..block * BLOCK + values.len(), scratch);
            let [p, q] = direction.ordered(&columns[..], &of_reference[..]);
            members.like().kls(p, q, &mut values);
            for (row, value) in rows.chunks_mut(stride).zip(values) {
                let of_stand_in = || {
                    kl(direction, &direction.member(reference, &exact(&row[..width]))?, reference)
                };
                row[width] =
                    if row[width] == 0.0 { value } else { of_stand_in().unwrap_or(f64::NAN) };
            }
        });
        counted
            .iter()
            .all(|&(row, _)| features.row(row).iter().all(|entry| entry.is_finite()))
            .then_some(features)
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f64] {
        &self.rows[row * (self.x.len() + 1)..][..=self.x.len()]
    }

    fn mean(&self, rows: &[Weighted]) -> Vec<f64> {
        let (mut sums, total) =
            (vec![0.0; self.x.len()], rows.iter().map(|row| row.1).sum::<f64>());
        rows.iter()
            .for_each(|&(row, weight)| add_multiple(&mut sums, weight / total, self.row(row)));
        sums
    }

    /// Whether the rounding of the products is negligible beside this `loss`. It is not for rows that
    /// lie millions of their sds from the origin or from each other.
    pub(super) fn resolves(&self, partition: &Partition, loss: f64) -> bool {
        let rounding = |rows: &Vec<Weighted>| {
            let (x, centre) = (self.mean(rows), self.centre(rows)?);
            let terms = (0..x.len())
                .filter(|&k| x[k] != 0.0)
                .map(|k| x[k].abs() * (centre[k].abs() + self.y[k].abs()));
            let size = terms.sum::<f64>() + centre[x.len()].abs();
            Some(
                rows.iter()
                    .map(|&(row, weight)| weight * (size + self.row(row)[x.len()]))
                    .sum::<f64>(),
            )
        };
        // The margin of 1e5 keeps the rounding below the least gain that the search acts on.
        partition
            .clusters
            .iter()
            .map(rounding)
            .sum::<Option<f64>>()
            .is_some_and(|sum| 1e5 * f64::EPSILON * sum < loss)
    }
}

fn kl(
    direction: Direction,
    row: &Formulas<'_, Tracked>,
    centre: &Formulas<'_, Tracked>,
) -> Option<f64> {
    let [p, q] = direction.ordered(row, centre);
    Some(p.kl(q)?.value)
}

impl Costs for Features<'_> {
    /// `yᵣ − y`, and then the constant of the cost.
    fn centre(&self, rows: &[Weighted]) -> Option<Vec<f64>> {
        /// A centre on the boundary of its family is moved this share of the way to the reference.
        /// Otherwise no row that has a class could ever join a cluster that lacks it.
        const SMOOTHING: f64 = 1e-9;
        let (direction, mean) = (self.direction, self.mean(rows));
        [0.0, SMOOTHING].into_iter().find_map(|share| {
            let x: Vec<f64> =
                mean.iter().zip(&self.x).map(|(own, all)| own + share * (all - own)).collect();
            let member = direction.member(&self.reference, &exact(&x))?;
            let y = direction.opposite().coordinates(&member)?;
            // A class that no row has is −∞ in both.
            let gap = |(own, &all): (&Tracked, &f64)| {
                if own.value == all { 0.0 } else { all - own.value }
            };
            let mut centre: Vec<f64> = y.iter().zip(&self.y).map(gap).collect();
            centre.push(
                kl(direction, &self.reference, &member)? - mutua_numerics::dot(&self.x, &centre),
            );
            centre.iter().all(|entry| entry.is_finite()).then_some(centre)
        })
    }

    fn assign(&self, rows: &[Weighted], centres: &[Vec<f64>], found: &mut [Assigned]) {
        let (width, mut blocks) = (self.x.len(), Vec::new());
        for block in centres.chunks(CENTRES) {
            let padding = |k: usize| if k == width { f64::INFINITY } else { 0.0 };
            let of_entry = |k: usize| {
                std::array::from_fn(|lane| block.get(lane).map_or(padding(k), |centre| centre[k]))
            };
            blocks.extend((0..=width).map(of_entry));
        }
        map_chunks_mut(found, 4 * BLOCK, |block, found| {
            dispatch(Products {
                features: self,
                rows: &rows[4 * BLOCK * block..],
                centres: &blocks,
                found,
            });
        });
    }
}

/// The costs of a row in each lane.
struct Products<'a> {
    features: &'a Features<'a>,
    rows: &'a [Weighted],
    centres: &'a [[f64; CENTRES]],
    found: &'a mut [Assigned],
}

impl Kernel for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let width = self.features.x.len();
        let mut tile = vec![[0.0; LANES]; width + 1];
        for (found, rows) in self.found.chunks_mut(L::LEN).zip(self.rows.chunks(L::LEN)) {
            for (lane, &(row, _)) in rows.iter().enumerate() {
                let row = self.features.row(row);
                (0..width + 1).for_each(|k| tile[k][lane % LANES] = row[k]);
            }
            let [mut nearest, mut best, mut second] =
                [L::zero(), L::constant(f64::INFINITY), L::constant(f64::INFINITY)];
            for (block, centres) in self.centres.chunks_exact(width + 1).enumerate() {
                let mut sums = [L::load(&tile[width]); CENTRES];
                for k in 0..width {
                    let (x, y) = (L::load(&tile[k]), &centres[k]);
                    for centre in 0..CENTRES {
                        sums[centre] = x.mul_add(L::constant(y[centre]), sums[centre]);
                    }
                }
                for centre in 0..CENTRES {
                    let cost = sums[centre] + centres[width][centre];
                    let leads = cost.less(best);
                    second = L::select(leads, best, L::select(cost.less(second), cost, second));
                    nearest =
                        L::select(leads, L::constant((block * CENTRES + centre) as f64), nearest);
                    best = L::select(leads, cost, best);
                }
            }
            let mut lanes = [[0.0; LANES]; 3];
            nearest.store(&mut lanes[0]);
            best.store(&mut lanes[1]);
            second.store(&mut lanes[2]);
            for (k, found) in found.iter_mut().enumerate() {
                *found = Assigned {
                    centre: lanes[0][k] as usize,
                    cost: lanes[1][k],
                    runner_up: lanes[2][k],
                };
            }
        }
    }
}

/// The family's own KL, which is slower than a product but cancels nowhere.
pub(super) struct ByFormula<'a> {
    pub(super) members: MembersView<'a>,
    pub(super) direction: Direction,
}

impl Costs for ByFormula<'_> {
    /// Its parameters.
    fn centre(&self, rows: &[Weighted]) -> Option<Vec<f64>> {
        centroid(self.members, rows, self.direction).ok().map(|found| rounded(&found))
    }

    fn assign(&self, rows: &[Weighted], centres: &[Vec<f64>], found: &mut [Assigned]) {
        /// Stands in for an infinite KL, so that sums of costs can still be compared.
        const FAR: f64 = 1e250;
        map_chunks_mut(found, BLOCK, |block, found| {
            let rows = rows[block * BLOCK..].iter().take(found.len());
            let rows: Vec<Numbers> = rows.map(|&(row, _)| self.members.parameters(row)).collect();
            let columns: Vec<f64> = (0..self.members.width())
                .flat_map(|k| rows.iter().map(move |row| row[k]))
                .collect();
            let (columns, mut costs): (Vec<&[f64]>, _) =
                (columns.chunks(rows.len()).collect(), vec![0.0; rows.len()]);
            found.fill(Assigned::NONE);
            for (index, centre) in centres.iter().enumerate() {
                let centre: Vec<&[f64]> = centre.chunks(1).collect();
                let [p, q] = self.direction.ordered(&columns, &centre);
                self.members.like().kls(p, q, &mut costs);
                for (found, &cost) in found.iter_mut().zip(&costs) {
                    found.offer(index, if cost.below(FAR) { cost } else { FAR });
                }
            }
        });
    }
}
