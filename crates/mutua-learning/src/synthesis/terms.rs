//! Normal rows as plain columns, and as the sums at each sd that their likelihood needs.

use super::digest::{Digest, Term};
use super::mixture::Frame;
use super::normal::Priors;

/// Longer tables are binned by sd. Up to here a fit takes 2 ms.
pub(super) const MAX_UNBINNED: usize = 1 << 15;

/// Rows as plain slices, of one length.
#[derive(Debug, Clone, Copy)]
pub(super) struct Columns<'a> {
    pub(super) means: &'a [f64],
    pub(super) sds: &'a [f64],
    pub(super) weights: Option<&'a [f64]>,
}

impl Columns<'_> {
    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The number, mean, sd and weight of each row that has any weight.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, f64, f64, f64)> + Clone {
        let rows = self.means.iter().zip(self.sds).enumerate();
        rows.map(|(row, (&mean, &sd))| (row, mean, sd, self.weight(row))).filter(|row| row.3 != 0.0)
    }

    /// The frame whose origin is the consensus, and whose unit is the least sd.
    pub(super) fn frame(&self) -> Frame {
        let most_precise = |best: Frame, (_, origin, unit, _)| {
            if unit < best.unit { Frame { origin, unit } } else { best }
        };
        let frame = self.iter().fold(Frame { origin: 0.0, unit: f64::INFINITY }, most_precise);
        let [total, moment] =
            self.iter().fold([0.0; 2], |[total, moment], (_, mean, sd, weight)| {
                let precision = weight * (frame.unit / sd).powi(2);
                [total + precision, moment + precision * (mean - frame.origin)]
            });
        Frame { origin: frame.origin + moment / total, ..frame }
    }
}

/// Rows without moderators, in their frame. Its room is kept from one group to the next.
#[derive(Debug, Clone, Default)]
pub(super) struct Terms {
    pub(super) frame: Frame,
    /// With variances in place of the sds.
    pub(super) terms: Vec<Term>,
    pub(super) weight: f64,
    /// The largest sd, or twice the rows' scatter about the origin.
    reach: f64,
    /// Whether eight rows' logarithms can be taken as one, of their product.
    pub(super) multiplies: bool,
    pub(super) is_binned: bool,
}

impl Terms {
    pub(super) fn load_rows(&mut self, rows: Columns<'_>) {
        let frame = rows.frame();
        let scale = frame.unit.recip();
        self.load(
            frame,
            rows.iter().map(|(_, mean, sd, weight)| {
                let y = (mean - frame.origin) * scale;
                [sd * scale, weight, weight * y, weight * y * y]
            }),
        );
    }

    /// Of the rows, or of bins of them if they are many and it `may_bin`.
    pub(super) fn of(rows: Columns<'_>, may_bin: bool) -> Self {
        if may_bin && rows.means.len() > MAX_UNBINNED {
            let Frame { origin, unit } = rows.frame();
            let digest = Digest::of(rows.means, rows.sds, rows.weights, origin / unit, unit);
            return Self::of_digest(&digest, origin / unit, unit);
        }
        let mut terms = Self::default();
        terms.load_rows(rows);
        terms
    }

    /// Of a digest in this `unit`, whose rows have their consensus at `origin`.
    pub(super) fn of_digest(digest: &Digest, origin: f64, unit: f64) -> Self {
        let (terms, mut own) =
            (digest.terms(origin, unit), Self { is_binned: digest.is_binned(), ..Self::default() });
        let least = terms.clone().fold(f64::INFINITY, |least, term| least.min(term[0]));
        let rescaled =
            terms.map(|[sd, w, wy, wyy]| [sd / least, w, wy / least, wyy / least / least]);
        own.load(Frame { origin: origin * unit, unit: least * unit }, rescaled);
        own
    }

    /// The largest scale in the problem.
    pub(super) fn reach(&self, priors: Priors) -> f64 {
        self.reach.max(priors.mean.map_or(0.0, |[mean, _]| mean.abs()))
    }

    /// The least sd must be 1 in the frame.
    fn load(&mut self, frame: Frame, terms: impl Iterator<Item = Term>) {
        self.terms.clear();
        self.terms.extend(terms.map(|[sd, w, wy, wyy]| [sd * sd, w, wy, wyy]));
        let (mut reach, mut squares) = (0.0_f64, 0.0);
        (self.frame, self.weight, self.multiplies) = (frame, 0.0, true);
        for &[variance, weight, _, own] in &self.terms {
            (self.weight, squares, reach) =
                (self.weight + weight, squares + own, reach.max(variance));
            self.multiplies &= weight == 1.0 && variance < 1e36;
        }
        self.reach = reach.max(4.0 * squares / self.weight).sqrt();
    }
}
