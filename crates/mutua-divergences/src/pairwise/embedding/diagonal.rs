//! KL between normals with independent entries, in the coordinates in which the centre is standard.
//!
//! An entry of mean `u` and sd `r` has the features `u` and `u² + r² − 1` in a row, and `−u / r²`
//! and `(1/r² − 1) / 2` in a column.

use mutua_numerics::{Kernel, Lanes, Real, dispatch};

use super::{Care, Embedder, Embedding, Side, Terms, mean, sample};
use crate::pairwise::operands::Operands;

pub(super) struct Diagonals<'a>(pub(super) &'a Operands<'a>);

impl Embedder for Diagonals<'_> {
    fn about(&self, rows: &[usize], _care: Care) -> Box<dyn Embedding + '_> {
        let chosen: Vec<_> = sample(rows).map(|row| self.0.parameters(row)).collect();
        let centre = mean(chosen.iter());
        let (means, sds) = centre.split_at(centre.len() / 2);
        let weight = |i: usize| {
            let reach = chosen.iter().map(|own| ((own[i] - means[i]) / sds[i]).square());
            (1.0 + reach.sum::<f64>() / chosen.len() as f64).sqrt()
        };
        let weights = (0..means.len()).map(weight).collect();
        Box::new(About { all: self.0, means: means.into(), sds: sds.into(), weights })
    }
}

struct About<'a> {
    all: &'a Operands<'a>,
    means: Vec<f64>,
    sds: Vec<f64>,
    /// A typical size of each `u`. A row's second feature is divided by it and a column's
    /// multiplied, since only the first grows with its square.
    weights: Vec<f64>,
}

impl Embedding for About<'_> {
    fn width(&self) -> usize {
        2 * self.means.len()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let mut scratch = Vec::new();
        let rooms = features.chunks_mut(self.width()).zip(terms);
        for (&member, (features, terms)) in members.iter().zip(rooms) {
            let own = self.all.row(member, &mut scratch);
            *terms = dispatch(Standardised { about: self, side, own, features });
        }
    }
}

/// One member's features and terms, with its entries in the lanes.
struct Standardised<'a> {
    about: &'a About<'a>,
    side: Side,
    own: &'a [f64],
    features: &'a mut [f64],
}

impl Kernel for Standardised<'_> {
    type Output = Terms;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Terms {
        const LANE_NUMBERS: [f64; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
        let (About { means, sds, weights, .. }, size) = (self.about, self.about.means.len());
        let (own, (firsts, seconds)) = (self.own.split_at(size), self.features.split_at_mut(size));
        let (mut offset, mut square) = (L::zero(), L::zero());
        for at in (0..size).step_by(L::LEN) {
            let (sd, central) = (L::load_padded(&own.1[at..]), L::load_padded(&sds[at..]));
            let shift = L::load_padded(&own.0[at..]) - L::load_padded(&means[at..]);
            let weight = L::load_padded(&weights[at..]);
            // The offset is the KL from `top` to `bottom`, whose sds are in the ratio 1 + stretch.
            let (top, bottom) = if self.side == Side::Row { (sd, central) } else { (central, sd) };
            let inverse = bottom.recip();
            let (u, stretch, ratio) = (shift * inverse, (top - bottom) * inverse, top * inverse);
            let spreading = stretch * (stretch + 2.0);
            let (first, second, magnitude) = match self.side {
                Side::Row => {
                    let factor = weight.recip();
                    (u, (u * u + spreading) * factor, (u * u + spreading.abs()) * factor)
                }
                Side::Column => (-u * ratio, spreading * weight * 0.5, spreading * weight * 0.5),
            };
            first.store_truncated(&mut firsts[at..]);
            second.store_truncated(&mut seconds[at..]);
            let kl = stretch.minus_ln(ratio) + (u * u + stretch.square()) * 0.5;
            let is_entry = L::load(&LANE_NUMBERS).below((size - at) as f64);
            offset += L::select(is_entry, kl, L::zero());
            square += L::select(is_entry, first.square() + magnitude.square(), L::zero());
        }
        let (offset, norm) = (offset.sum(), square.sum().sqrt());
        // A term of the offset loses the most where its series gives way to the logarithm.
        let rounding = f64::EPSILON * (32.0 + (size as f64).sqrt());
        match (offset + norm).is_finite() {
            true => Terms {
                offset,
                size: norm,
                slack: 6.0 * f64::EPSILON * norm,
                error: rounding * offset,
            },
            false => Terms::UNKNOWN,
        }
    }
}
