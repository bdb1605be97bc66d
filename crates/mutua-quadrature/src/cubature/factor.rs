//! The chart of one factor of a space, rearranged for the job at hand.

use std::f64::consts::LN_2;

use mutua_core::Space;
use mutua_numerics::special::softplus;
use mutua_numerics::{Mask, Real, inlined, outlined};

/// What kind of free coordinate an axis is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Axis {
    Linear,
    /// A logarithm or a logit.
    Logarithmic,
    Angle,
}

impl Axis {
    /// How large the coordinate may be before the chart overflows.
    pub(super) fn limit(self) -> f64 {
        if self == Self::Logarithmic { 700.0 } else { 1e150 }
    }
}

/// A factor that has a chart.
#[derive(Debug, Clone)]
pub(super) struct Factor<'a> {
    pub(super) space: &'a Space,
    /// For each entry that the chart writes, its place in a point of the whole space.
    pub(super) entries: Vec<usize>,
    /// The sign of the last entry: with its place, this chooses the pole of a sphere's chart.
    pub(super) sign: f64,
    lead: Lead,
}

/// Which entry, if any, is made a function of a single free coordinate, so that it has a marginal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lead {
    AsCharted,
    /// A simplex is broken like a stick, from its first entry on. A Dirichlet density is then a
    /// product, which suits a lattice too.
    Stick,
    /// The first entry of a sphere; the rest are a smaller sphere, scaled.
    First,
    Diagonal,
    /// The second entry of a matrix's first row.
    OffDiagonal,
}

impl<'a> Factor<'a> {
    pub(super) fn new(space: &'a Space, offset: usize) -> Self {
        let entries = (offset..offset + space.width()).collect();
        Self { space, entries, sign: 1.0, lead: Lead::AsCharted }
    }

    /// Takes the chart that is best for integration, where it is not the space's own.
    pub(super) fn suit_to_integrals(&mut self) {
        if matches!(self.space, Space::Simplex { .. }) {
            self.lead = Lead::Stick;
        }
    }

    /// The kind of its free coordinate number `index`.
    pub(super) fn axis(&self, index: usize) -> Axis {
        match (self.space, self.lead) {
            (Space::Circle, _) => Axis::Angle,
            (Space::Sphere { .. }, Lead::First) if index == 0 => Axis::Logarithmic,
            (Space::Sphere { entries: 3 }, Lead::First) => Axis::Angle,
            (Space::Sphere { .. }, _) => Axis::Linear,
            (&Space::PositiveDefinite { size }, _)
                if !(0..size).any(|i| triangle_index(size, i, i) == index) =>
            {
                Axis::Linear
            }
            _ if *self.space == Space::LINE => Axis::Linear,
            _ => Axis::Logarithmic,
        }
    }

    /// If its free coordinate number `index` is the logit of a share, up to a shift: its value at ½.
    pub(super) fn logit_origin(&self, index: usize) -> Option<f64> {
        match (self.space, self.lead) {
            (Space::Interval { low, high }, _) => (high - low).is_finite().then_some(0.0),
            (_, Lead::Stick) => Some(stick_odds(index, self.entries.len()).ln()),
            _ => None,
        }
    }

    /// The entries that may serve as the pole of a sphere's chart.
    pub(super) fn poles(&self) -> std::ops::Range<usize> {
        match (self.space, self.lead) {
            (&Space::Sphere { entries }, Lead::AsCharted) => 0..entries,
            (&Space::Sphere { entries: entries @ 4.. }, _) => 1..entries,
            _ => 0..0,
        }
    }

    /// Rearranges a fresh chart so that one free coordinate alone gives its entry number `index`.
    /// Returns which coordinate, and the space whose own chart takes that coordinate to the entry.
    pub(super) fn lead_with(&mut self, index: usize) -> (usize, Space) {
        match *self.space {
            Space::Simplex { .. } => {
                self.entries.swap(0, index);
                self.lead = Lead::Stick;
                (0, Space::UNIT_INTERVAL)
            }
            Space::Sphere { .. } => {
                self.entries.swap(0, index);
                self.lead = Lead::First;
                (0, Space::Interval { low: -1.0, high: 1.0 })
            }
            Space::PositiveDefinite { size } => {
                let pairs = || (0..size).flat_map(|i| (i..size).map(move |j| (i, j)));
                let (row, column) = pairs().nth(index).unwrap_or_default();
                let mut rows: Vec<usize> = (0..size).collect();
                rows.sort_by_key(|&i| (i != row, i != column));
                self.entries = pairs()
                    .map(|(i, j)| self.entries[triangle_index(size, rows[i], rows[j])])
                    .collect();
                self.lead = if row == column { Lead::Diagonal } else { Lead::OffDiagonal };
                if row == column { (0, Space::POSITIVE) } else { (1, Space::LINE) }
            }
            _ => (0, self.space.clone()),
        }
    }

    /// As [`Space::point_at`], in the order of `entries`. It may overwrite `free`.
    #[inline(always)]
    pub(super) fn point_at<R: Real>(&self, free: &mut [R], point: &mut [R]) -> R {
        let ln_jacobian = match self.lead {
            Lead::AsCharted => self.space.point_at(free, point),
            Lead::Stick => return break_stick(free, point),
            Lead::First => self.point_from_first(free, point),
            Lead::Diagonal => {
                free[0] = free[0] * 0.5;
                self.space.point_at(free, point) - LN_2
            }
            Lead::OffDiagonal => {
                free[1] *= (-free[0]).exp();
                self.space.point_at(free, point) - free[0]
            }
        };
        point[point.len() - 1] = point[point.len() - 1] * self.sign;
        ln_jacobian
    }

    fn point_from_first<R: Real>(&self, free: &[R], point: &mut [R]) -> R {
        outlined!(R, {
            let ln_share = -softplus(-free[0]);
            let ln_slope = ln_share * 2.0 - free[0] + LN_2;
            let ln_radius = (ln_slope + LN_2) * 0.5;
            let rest_jacobian = match self.smaller_space() {
                Space::Circle => {
                    (point[2], point[1]) = free[1].sin_cos();
                    R::zero()
                }
                smaller => smaller.point_at(&free[1..], &mut point[1..]),
            };
            let radius = ln_radius.exp();
            for entry in &mut point[1..] {
                *entry *= radius;
            }
            point[0] = ln_share.exp() * 2.0 - 1.0;
            ln_slope + ln_radius * (point.len() as f64 - 3.0) + rest_jacobian
        })
    }

    /// Where the other entries lie, up to scale, when the first is held.
    fn smaller_space(&self) -> Space {
        match self.entries.len() {
            3 => Space::Circle,
            entries => Space::Sphere { entries: entries - 1 },
        }
    }

    /// The free coordinates of its part of a point of the whole space.
    pub(super) fn free(&self, point: &[f64]) -> Vec<f64> {
        let mut own: Vec<f64> = self.entries.iter().map(|&entry| point[entry]).collect();
        own[self.entries.len() - 1] *= self.sign;
        if self.lead == Lead::Stick {
            let logit = |i: usize| {
                (own[i] * stick_odds(i, own.len()) / own[i + 1..].iter().sum::<f64>()).ln()
            };
            return (0..own.len() - 1).map(logit).collect();
        }
        if self.lead == Lead::First {
            let (logit, rest) = (2.0 * own[0].atanh(), &mut own[1..]);
            let radius = rest.iter().fold(0.0, |norm, x| x.hypot(norm));
            rest.iter_mut().for_each(|entry| *entry /= radius);
            let others = match self.smaller_space() {
                Space::Circle => vec![rest[1].atan2(rest[0])],
                smaller => smaller.free_coordinates(rest),
            };
            return [logit].into_iter().chain(others).collect();
        }
        let mut free = self.space.free_coordinates(&own);
        match self.lead {
            Lead::Diagonal => free[0] *= 2.0,
            Lead::OffDiagonal => free[1] = own[1],
            _ => {}
        }
        free
    }
}

/// The odds against break number `index` at a free coordinate of zero. After the first, whose
/// coordinate is its plain logit, they make the pieces equal.
#[inline(always)]
fn stick_odds(index: usize, pieces: usize) -> f64 {
    if index == 0 { 1.0 } else { (pieces - 1 - index) as f64 }
}

/// Writes the pieces, and returns the logarithm of the Jacobian, which is their product.
#[inline(always)]
fn break_stick<R: Real>(logits: &[R], pieces: &mut [R]) -> R {
    inlined!(R, {
        let (mut rest, mut product) = (R::one(), R::one());
        for (index, &logit) in logits.iter().enumerate() {
            pieces[index] = (-logit).exp() * stick_odds(index, pieces.len());
        }
        // The exponentials come first, since they do not wait for each other.
        for piece in &mut pieces[..logits.len()] {
            let odds = *piece;
            *piece = rest / (odds + 1.0);
            rest = *piece * odds;
            product *= *piece;
        }
        pieces[logits.len()] = rest;
        product *= rest;
        if product.above(1e-300).all() {
            return product.ln();
        }
        let mut sum = R::zero();
        for piece in pieces {
            sum += piece.ln();
        }
        sum
    })
}

/// The place of an entry of a symmetric matrix in its upper triangle.
fn triangle_index(size: usize, i: usize, j: usize) -> usize {
    let (row, column) = (i.min(j), i.max(j));
    row * size - row * (row + 1) / 2 + column
}
