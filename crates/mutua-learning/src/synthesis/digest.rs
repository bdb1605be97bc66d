//! A summary of bounded size from which the random-effects likelihood of normal rows follows.
//!
//! That likelihood needs only `Σ w f(sd) yᵏ` for `k ≤ 2` and smooth functions `f`. So the rows are
//! binned by sd, and a bin keeps the moments that give the sum of any cubic in the sd exactly.

use mutua_numerics::{Kernel, Lanes, dispatch};

/// Up to this many rows are kept as they are, so that the answer for a short table is exact.
const MAX_ROWS: usize = 256;

/// A bin's sds share their exponent and four more bits, so each is within 1/32 of the bin's middle.
const DROPPED_BITS: u32 = 48;

/// The largest relative error of a cubic for `1/(sd² + τ²)` on such a bin: `5 / (8 · 32⁴)`.
pub(super) const BINNING_ERROR: f64 = 6e-7;

/// The zeros of the Chebyshev polynomial `T₄`, at which a bin's cubic is fitted.
const NODES: [f64; 4] = [
    -0.923_879_532_511_286_7,
    -0.382_683_432_365_089_8,
    0.382_683_432_365_089_8,
    0.923_879_532_511_286_7,
];

/// `Σ w yᵏ xʲ` at `[k][j]`, where `x` runs from −1 to 1 across the bin.
type Moments = [[f64; 4]; 3];

#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Digest {
    /// The mean, sd and weight of rows that are in no bin yet.
    rows: Vec<[f64; 3]>,
    /// The bins measure `y` from this, in the summary's unit. It follows the consensus.
    origin: f64,
    /// In order of their keys, which are the leading bits of their sds.
    bins: Vec<(u16, Moments)>,
}

/// Rows of one sd: that sd, and their `Σ w`, `Σ w y` and `Σ w y²`. The weight may be negative.
pub(crate) type Term = [f64; 4];

fn key_of(sd: f64) -> u16 {
    (sd.to_bits() >> DROPPED_BITS) as u16
}

impl Digest {
    /// Of valid rows, whose consensus is `origin` in this `unit`.
    pub(crate) fn of(
        means: &[f64],
        sds: &[f64],
        weights: Option<&[f64]>,
        origin: f64,
        unit: f64,
    ) -> Self {
        if means.len() > MAX_ROWS {
            let bins = dispatch(Bin { means, sds, weights, origin, scale: unit.recip() });
            return Self { rows: Vec::new(), origin, bins };
        }
        let row = |at: usize| [means[at], sds[at], weights.map_or(1.0, |weights| weights[at])];
        Self {
            rows: (0..means.len()).map(row).filter(|row| row[2] != 0.0).collect(),
            ..Self::default()
        }
    }

    /// Takes in `other`, whose unit is `factor` times this one's `unit`. The rows of both have the
    /// `consensus`.
    pub(crate) fn merge(&mut self, other: &Self, factor: f64, unit: f64, consensus: f64) {
        for &[mean, sd, weight] in &other.rows {
            // A row that is being taken out cancels exactly if it is still there.
            let twin = (weight < 0.0)
                .then(|| self.rows.iter().position(|own| *own == [mean, sd, -weight]));
            match twin.flatten() {
                Some(twin) => _ = self.rows.remove(twin),
                None => self.rows.push([mean, sd, weight]),
            }
        }
        if !other.bins.is_empty() {
            self.add_bins(&other.bins, other.origin, factor, consensus);
        }
        if self.rows.len() > MAX_ROWS {
            let [means, sds, weights] =
                [0, 1, 2].map(|at| self.rows.iter().map(|row| row[at]).collect::<Vec<_>>());
            let binned = Self::of(&means, &sds, Some(&weights), consensus, unit);
            self.rows.clear();
            self.add_bins(&binned.bins, binned.origin, 1.0, binned.origin);
        }
    }

    fn add_bins(&mut self, bins: &[(u16, Moments)], their_origin: f64, factor: f64, origin: f64) {
        let own_shift = std::mem::replace(&mut self.origin, origin) - origin;
        self.bins.iter_mut().for_each(|(_, moments)| *moments = moved(moments, 1.0, own_shift));
        let mut at = 0;
        for (key, moments) in bins {
            let moments = moved(moments, factor, their_origin * factor - origin);
            at += self.bins[at..].iter().take_while(|own| own.0 < *key).count();
            match self.bins.get_mut(at).filter(|own| own.0 == *key) {
                Some((_, own)) => {
                    let pairs = own.as_flattened_mut().iter_mut().zip(moments.as_flattened());
                    pairs.for_each(|(sum, term)| *sum += term);
                }
                None => self.bins.insert(at, (*key, moments)),
            }
        }
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        let moments = self.bins.iter_mut().flat_map(|(_, moments)| moments.as_flattened_mut());
        self.rows.iter_mut().map(|row| &mut row[2]).chain(moments).for_each(|sum| *sum *= factor);
    }

    pub(crate) fn is_binned(&self) -> bool {
        !self.bins.is_empty()
    }

    /// Whether it could be the digest of rows with this total `weight`.
    pub(crate) fn is_valid(&self, weight: f64) -> bool {
        let is_sd = |sd: f64| sd > 0.0 && sd.is_finite();
        let weights =
            self.rows.iter().map(|row| row[2]).chain(self.bins.iter().map(|bin| bin.1[0][0]));
        let (total, size) =
            weights.fold((0.0, 0.0), |(total, size), w| (total + w, size + w.abs()));
        self.rows.iter().all(|row| row[0].is_finite() && is_sd(row[1]))
            && self.origin.is_finite()
            && self.bins.is_sorted_by(|a, b| a.0 < b.0)
            && self.bins.last().is_none_or(|bin| bin.0 <= key_of(f64::MAX))
            && self.bins.iter().all(|bin| bin.1.as_flattened().iter().all(|sum| sum.is_finite()))
            && (total - weight).abs() <= 1e-6 * size + 1e-230
    }

    /// Terms that stand for all the rows, in the summary's `unit`, with `y` measured from `origin`.
    pub(crate) fn terms(&self, origin: f64, unit: f64) -> impl Iterator<Item = Term> + Clone {
        let of_row = move |&[mean, sd, weight]: &[f64; 3]| {
            let y = mean / unit - origin;
            [sd / unit, weight, weight * y, weight * y * y]
        };
        let of_bin = move |(key, moments): &(u16, Moments)| {
            let [low, high] =
                [0, 1].map(|end| f64::from_bits((u64::from(*key) + end) << DROPPED_BITS) / unit);
            let moments = moved(moments, 1.0, self.origin - origin);
            NODES.map(|x| {
                // Lagrange's polynomial for the node `x` is `T₄(t) / ((t − x) T₄′(x))`.
                let lagrange = [x * (x * x - 1.0), x * x - 1.0, x, 1.0];
                let [w, wy, wyy] = moments
                    .map(|sums| mutua_numerics::dot(&sums, &lagrange) / (x * (4.0 * x * x - 2.0)));
                [low + 0.5 * (1.0 + x) * (high - low), w, wy, wyy]
            })
        };
        self.rows.iter().map(of_row).chain(self.bins.iter().flat_map(of_bin))
    }
}

/// The moments of `factor · y + shift`.
fn moved(&[w, wy, wyy]: &Moments, factor: f64, shift: f64) -> Moments {
    let first = std::array::from_fn(|j| factor * wy[j] + shift * w[j]);
    [
        w,
        first,
        std::array::from_fn(|j| factor * (factor * wyy[j] + shift * wy[j]) + shift * first[j]),
    ]
}

/// So many rows have their terms ready before they are added to their bins.
const RUN: usize = 64;

/// The compiler vectorises it: over the rows of a run, and then over the four powers of `x`.
struct Bin<'a> {
    means: &'a [f64],
    sds: &'a [f64],
    weights: Option<&'a [f64]>,
    origin: f64,
    scale: f64,
}

impl Kernel for Bin<'_> {
    type Output = Vec<(u16, Moments)>;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let (mut least, mut most) = (u64::MAX, 0);
        for sd in self.sds {
            (least, most) = (least.min(sd.to_bits()), most.max(sd.to_bits()));
        }
        let [first, last] = [least, most].map(|bits| key_of(f64::from_bits(bits)));
        let mut bins = vec![[[0.0; 4]; 3]; usize::from(last - first) + 1];
        let (mut powers, mut factors) = ([[1.0; 4]; RUN], [[1.0; RUN]; 3]);
        for (run, (means, sds)) in self.means.chunks(RUN).zip(self.sds.chunks(RUN)).enumerate() {
            let [w, wy, wyy] = &mut factors;
            if let Some(weights) = self.weights {
                w[..sds.len()].copy_from_slice(&weights[run * RUN..][..sds.len()]);
            }
            for (at, (&mean, &sd)) in means.iter().zip(sds).enumerate().take(RUN) {
                // The dropped bits, as the fraction of a number between 2 and 4.
                let x = f64::from_bits(sd.to_bits() << (64 - DROPPED_BITS) >> 12 | 2_f64.to_bits())
                    - 3.0;
                let y = mean * self.scale - self.origin;
                (powers[at], wy[at], wyy[at]) =
                    ([1.0, x, x * x, x * x * x], w[at] * y, w[at] * y * y);
            }
            for (at, (&sd, powers)) in sds.iter().zip(&powers).enumerate() {
                for (sums, factors) in
                    bins[usize::from(key_of(sd) - first)].iter_mut().zip(&factors)
                {
                    *sums = std::array::from_fn(|j| sums[j] + factors[at] * powers[j]);
                }
            }
        }
        (first..=last).zip(bins).filter(|(_, bin)| bin[0] != [0.0; 4]).collect()
    }
}
