//! Random pairs in several dimensions that differ in one variable only, so that their divergences
//! are those of two univariate laws. An exact change of variables hides which one it is.

use mutua_core::{Result, Route};
use mutua_densities::{
    Categorical, DiagonalNormal, Dirichlet, Distribution, InverseWishart, MultivariateNormal,
    NormalInverseGamma, NormalInverseWishart, VonMisesFisher, Wishart,
};
use mutua_divergences::Kind;

use super::Pair;
use super::draw::{Part, mixed, probability};
use super::textbook::Law;
use crate::random::Random;

pub(super) const FAMILIES: &[&str] = &[
    "multivariate_normal",
    "diagonal_normal",
    "dirichlet",
    "categorical",
    "von_mises_fisher",
    "wishart",
    "inverse_wishart",
    "normal_inverse_gamma",
    "normal_inverse_wishart",
];

/// A pair, and a route. What takes cubature or sampling costs a thousand times more, and is rare.
pub(super) fn pair(random: &mut Random, kind: Kind) -> (Pair, Route) {
    let is_costly = random.chance(0.003);
    // The cross-entropy is not kept by a change of variables.
    let name = match kind {
        Kind::CrossEntropy => return (super::draw::pair(random), Route::Auto),
        _ if is_costly => random.pick(FAMILIES),
        Kind::JensenShannon | Kind::TotalVariation => random.pick(&FAMILIES[..4]),
        _ => random.pick(&[FAMILIES, &FAMILIES[..3]].concat()),
    };
    let size = match is_costly {
        true => random.pick(&[1, 2, 2, 3, 6]),
        false if name.contains("wishart") => 1 + random.below(5),
        false => {
            if random.chance(0.03) {
                random.decades(1.0, 2.108) as usize
            } else {
                1 + random.below(9)
            }
        }
    };
    let counts = [(); 2].map(|()| if is_costly && random.chance(0.4) { 2 } else { 1 });
    let route = if is_costly && counts == [1; 2] { Route::Quadrature } else { Route::Auto };
    loop {
        let frame = Frame::new(random, size, is_costly);
        let mut side = |count: usize| {
            let drawn: Vec<_> =
                (0..count).map(|_| frame.member(name, random).ok()).collect::<Option<_>>()?;
            let (members, parts): (Vec<_>, Vec<Part>) = drawn.into_iter().unzip();
            Some((mixed(&vec![1.0; count], members)?, Law::new(&parts)))
        };
        if let (Some(p), Some(q)) = (side(counts[0]), side(counts[1])) {
            return (Pair { members: [p.0, q.0], laws: [p.1, q.1] }, route);
        }
    }
}

/// What both members share. Its numbers have few bits, so that sums of their products are exact.
struct Frame {
    /// A sparse unit-triangular matrix of whole numbers, with its rows scaled by powers of two.
    map: Vec<Vec<f64>>,
    /// The variable that differs.
    axis: usize,
    /// One positive number for each variable.
    shared: Vec<f64>,
    offset: f64,
    /// How much the members differ: in octaves, or below 1 as a fraction.
    contrast: f64,
}

/// A number from `2^−octaves` to `2^octaves`, with four bits.
fn short(random: &mut Random, octaves: f64) -> f64 {
    (8 + random.below(8)) as f64 * (random.uniform(-octaves, octaves).round() - 3.0).exp2()
}

impl Frame {
    fn new(random: &mut Random, size: usize, is_mild: bool) -> Self {
        let (axis, octaves) = (random.below(size), random.pick(&[0.0, 0.0, 26.0]));
        let (fill, is_rank_one) = (random.pick(&[0.0, 1.0, 2.0]) / size as f64, random.chance(0.3));
        let row = |i: usize| {
            let scale = random.uniform(-octaves, octaves).round().exp2();
            let entry = |j: usize| match j < i
                && random.chance(if is_rank_one {
                    0.3 * f64::from(j == axis)
                } else {
                    fill.min(1.0)
                }) {
                true => scale * random.sign(),
                false => scale * f64::from(i == j),
            };
            (0..size).map(entry).collect()
        };
        let map = (0..size).map(row).collect();
        let spread = if is_mild { 2.0 } else { random.pick(&[0.0, 2.0, 8.0]) };
        let shared = (0..size + 2)
            .map(|_| if spread == 0.0 { 1.0 } else { short(random, spread) })
            .collect();
        let contrast = if is_mild {
            1.0
        } else {
            random.pick(&[1.0, 1.0, 3.0, 8.0, 2_f64.powi(-7), 2_f64.powi(-22)])
        };
        Self { map, axis, shared, offset: random.pick(&[0.0, 0.0, 2_f64.powi(20)]), contrast }
    }

    /// A positive number of a member's own, about the shared one.
    fn own(&self, random: &mut Random) -> f64 {
        let factor = if self.contrast < 1.0 {
            1.0 + self.contrast * random.below(16) as f64
        } else {
            short(random, self.contrast)
        };
        self.shared[self.axis] * factor
    }

    /// The map of the diagonal matrix that has `own` on the axis.
    fn matrix(&self, own: f64) -> Vec<Vec<f64>> {
        let diagonal = |k: usize| if k == self.axis { own } else { self.shared[k] };
        let used: Vec<Vec<usize>> = self
            .map
            .iter()
            .map(|row| (0..row.len()).filter(|&k| row[k] != 0.0).collect())
            .collect();
        let row = |(a, used): (&Vec<f64>, &Vec<usize>)| {
            self.map.iter().map(|b| used.iter().map(|&k| a[k] * diagonal(k) * b[k]).sum()).collect()
        };
        self.map.iter().zip(&used).map(row).collect()
    }

    fn member(&self, name: &str, random: &mut Random) -> Result<(Distribution, Part)> {
        let (size, axis, own, other) =
            (self.map.len(), self.axis, self.own(random), self.own(random));
        let shift = (other - self.shared[axis]) * random.pick(&[0.0, 1.0, -1.0]);
        // Rounded as the offset rounds it, so that the means are exact.
        let shift = (shift.abs() + self.offset - self.offset).copysign(shift);
        let mean: Vec<f64> =
            (0..size).map(|i| self.map[i][axis] * shift + self.map[i][i] * self.offset).collect();
        let (df, count) = ((size - 1) as f64 + self.shared[size], self.shared[size + 1]);
        let (member, law, parameters): (Distribution, _, _) = match name {
            "multivariate_normal" => (
                MultivariateNormal::new(&mean, &self.matrix(own))?.into(),
                "normal_by_variance",
                vec![shift, own],
            ),
            "diagonal_normal" => {
                let along = |i: usize, own: f64, shared: f64| {
                    self.map[i][i] * if i == axis { own } else { shared }
                };
                let (mean, sd): (Vec<f64>, Vec<f64>) = (0..size)
                    .map(|i| {
                        (along(i, shift + self.offset, self.offset), along(i, own, self.shared[i]))
                    })
                    .unzip();
                (DiagonalNormal::new(&mean, &sd)?.into(), "normal", vec![shift, own])
            }
            // The other classes keep their proportions, which are independent of this one's share.
            "dirichlet" if size == 1 => {
                (Dirichlet::new(&[own, other])?.into(), "beta", vec![own, other])
            }
            "dirichlet" => {
                let mut alpha = self.shared[..size].to_vec();
                alpha.insert(axis, own);
                (
                    Dirichlet::new(&alpha)?.into(),
                    "beta",
                    vec![own, self.shared[..size].iter().sum()],
                )
            }
            "categorical" => {
                // One minus this is exact, and so is its half.
                let rest = 1.0 - (1.0 - probability(random));
                (
                    Categorical::new(&[0.5 * rest, 1.0 - rest, 0.0, 0.5 * rest])?.into(),
                    "bernoulli",
                    vec![rest],
                )
            }
            "von_mises_fisher" if size % 2 == 0 => {
                let (direction, angle) =
                    random.pick(&[([1.0, 0.0], 0.0), ([0.0, 1.0], std::f64::consts::FRAC_PI_2)]);
                (VonMisesFisher::new(&direction, own)?.into(), "von_mises", vec![angle, own])
            }
            "von_mises_fisher" => {
                let sign = random.sign();
                (
                    VonMisesFisher::new(&[0.6 * sign, 0.0, 0.8 * sign], own)?.into(),
                    "cosine",
                    vec![sign * own],
                )
            }
            // One diagonal entry, of the matrix or of its inverse, is sufficient for the scale on the axis.
            "wishart" => {
                (Wishart::new(df, &self.matrix(own))?.into(), "gamma_by_scale", vec![0.5 * df, own])
            }
            "inverse_wishart" => {
                (InverseWishart::new(df, &self.matrix(own))?.into(), "gamma", vec![0.5 * df, own])
            }
            "normal_inverse_gamma" => (
                NormalInverseGamma::new(self.offset, count, other, own)?.into(),
                "inverse_gamma",
                vec![other, own],
            ),
            _ => (
                NormalInverseWishart::new(&vec![self.offset; size], count, df, &self.matrix(own))?
                    .into(),
                "gamma",
                vec![0.5 * df, own],
            ),
        };
        Ok((member, (1.0, law, parameters)))
    }
}
