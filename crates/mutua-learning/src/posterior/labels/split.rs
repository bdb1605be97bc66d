//! The one-dimensional integral over how two groups of classes share their probability.

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_numerics::special::{exp_remainder, ln_add_exp, softplus};
use mutua_numerics::{Kernel, Lanes, Real, dispatch};
use mutua_quadrature::{Integral, Size};

use crate::posterior::chebyshev::Table;
use crate::posterior::laws::{Law, landmarks};

/// What all the integrals of one posterior have in common.
#[derive(Debug, Clone, Copy)]
pub(super) struct Problem {
    pub(super) weight: f64,
    pub(super) alpha: f64,
    pub(super) tolerance: f64,
    pub(super) tail: f64,
}

/// Some classes, with their `ln Z` at every weight up to the problem's.
#[derive(Debug)]
pub(super) struct Group {
    pub(super) classes: usize,
    /// The logarithm of their total probability at the mode, and of the least among them.
    ln_total: f64,
    ln_least: f64,
    /// `ln Z` against `ln(1 + w · rate)`. For one class it is 0.
    table: Option<Table>,
    /// The error that `ln Z` has gathered from all the tables that it was built on.
    error: f64,
}

impl Group {
    pub(super) fn single(ln_probability: f64) -> Self {
        Self {
            classes: 1,
            ln_total: ln_probability,
            ln_least: ln_probability,
            table: None,
            error: 0.0,
        }
    }

    /// About the largest KL on the group's simplex, so that `Z` is flat for weights below its reciprocal.
    fn rate(&self) -> f64 {
        0.25 * (self.ln_total - self.ln_least)
    }
}

impl Problem {
    pub(super) fn join(self, first: &Group, second: &Group) -> Result<Group> {
        let mut group = Group {
            classes: first.classes + second.classes,
            ln_total: ln_add_exp(first.ln_total, second.ln_total),
            ln_least: first.ln_least.min(second.ln_least),
            table: None,
            error: first.error + second.error,
        };
        let rate = group.rate();
        let ln_mass = |x: f64| self.split(first, second, x.exp_m1() / rate).ln_mass();
        let table =
            Table::new((self.weight * rate).ln_1p().max(1e-100), 2.5, self.allowed(), ln_mass)?;
        group.error += table.error;
        group.table = Some(table);
        Ok(group)
    }

    pub(super) fn ln_mass(self, first: &Group, second: &Group) -> Result<Estimate> {
        let mass = self.split(first, second, self.weight).ln_mass()?;
        Ok(Estimate { error: mass.error + first.error + second.error, ..mass })
    }

    pub(super) fn marginal(self, class: &Group, others: &Group) -> Result<Law> {
        self.split(class, others, self.weight).law(self.tail)
    }

    /// The error allowed in each integral and each table.
    fn allowed(self) -> f64 {
        0.1 * self.tolerance
    }

    fn split<'a>(self, first: &'a Group, second: &'a Group, weight: f64) -> Split<'a> {
        let logit = first.ln_total - second.ln_total;
        let ln_shares = [-softplus(-logit), -softplus(logit)];
        let narrow = weight * ln_shares[0].min(ln_shares[1]).exp() > 100.0;
        Split {
            groups: [first, second],
            powers: [first, second].map(|group| group.classes as f64 * self.alpha),
            weight,
            ln_shares,
            narrow,
            origin: if narrow { logit } else { 0.0 },
            tolerance: self.allowed(),
        }
    }
}

/// The density of `t = logit ξ − origin`, where `ξ` is the share of the first group.
#[derive(Clone, Copy)]
struct Split<'a> {
    groups: [&'a Group; 2],
    powers: [f64; 2],
    weight: f64,
    /// The logarithms of the groups' shares at the mode.
    ln_shares: [f64; 2],
    /// Whether the density is so narrow that `t` must be measured from the mode to resolve it.
    narrow: bool,
    origin: f64,
    tolerance: f64,
}

/// The top of a density in logarithms.
#[derive(Clone, Copy)]
struct Top {
    centre: f64,
    scale: f64,
    level: f64,
}

impl Split<'_> {
    #[inline(always)]
    fn ln_density<L: Lanes>(&self, t: L) -> L {
        let logit = t + self.origin;
        let odds = (-logit.abs()).exp();
        let (larger, ln_larger) = ((odds + 1.0).recip(), -odds.ln_1p());
        let (smaller, ln_smaller) = (odds * larger, ln_larger - logit.abs());
        let mut sum = L::zero();
        for side in 0..2 {
            let is_smaller = if side == 0 { logit.below(0.0) } else { !logit.below(0.0) };
            let share = L::select(is_smaller, smaller, larger);
            let ln_share = L::select(is_smaller, ln_smaller, ln_larger);
            let divergence = if self.narrow {
                // `ξ ln(ξ/p) − ξ + p`, from `t` alone so that it keeps its digits. Beyond the limit it
                // is constant to rounding, or too large to matter.
                let away = if side == 0 { -t } else { t };
                let away = away.min(L::constant(40.0)).max(L::constant(-30.0));
                let gain = away.exp_m1() * self.ln_shares[1 - side].exp();
                exp_remainder(gain.ln_1p()) / (gain + 1.0) * self.ln_shares[side].exp()
            } else {
                share * (ln_share - self.ln_shares[side])
            };
            sum += ln_share * self.powers[side] - divergence * self.weight;
            if let Some(table) = &self.groups[side].table {
                sum += table.at((share * (self.weight * self.groups[side].rate())).ln_1p());
            }
        }
        sum
    }

    /// Closes in on the one peak, from where a Dirichlet would have it, eight points at a time.
    fn top(&self) -> Result<Top> {
        let counts =
            [0, 1].map(|side| self.weight * self.ln_shares[side].exp() + self.powers[side]);
        let mut centre = (counts[0] / counts[1]).ln() - self.origin;
        let mut step = (counts[0].recip() + counts[1].recip()).sqrt();
        for _ in 0..200 {
            let t: [f64; 8] = std::array::from_fn(|i| centre + step * (i as f64 - 3.5));
            let mut values = t;
            dispatch(LnDensities { split: self, t: &mut values });
            let best = (0..8).max_by(|&i, &j| values[i].total_cmp(&values[j])).unwrap_or(0);
            centre = t[best];
            if best == 0 || best == 7 {
                step *= 2.0;
                continue;
            }
            let [before, level, after] = [values[best - 1], values[best], values[best + 1]];
            let bend = 2.0 * level - before - after;
            if bend > 4.0 {
                step /= 3.0;
                continue;
            }
            let centre = centre + 0.5 * step * (after - before) / bend.max(1e-3);
            return Ok(Top { centre, scale: (step / bend.sqrt()).min(2.0), level });
        }
        Err(Error::NotConverged("the search for the peak of a class's share".into()))
    }

    /// The integral in the variable of [`Stretched`], to the tolerance or to the integrand's rounding.
    fn integral(&self, top: Top) -> Result<Integral> {
        let size =
            top.level.abs() + (self.powers[0] + self.powers[1]) * (2.0 + self.weight.ln_1p());
        let tolerance = Tolerance::new(self.tolerance.max(8.0 * f64::EPSILON * size).max(2e-14))?;
        Ok(Integral::line().around(0.0, 1.0).tolerance(tolerance))
    }

    fn ln_mass(&self) -> Result<Estimate> {
        let top = self.top()?;
        let mass = self
            .integral(top)?
            .of_batch(|x, values| dispatch(Stretched { split: self, top, x, values }))?;
        Ok(Estimate {
            value: top.level + (mass.value * top.scale).ln(),
            error: mass.error / mass.value + 4.0 * f64::EPSILON * top.level.abs(),
            method: Method::Quadrature,
        })
    }

    fn law(&self, tail: f64) -> Result<Law> {
        let top = self.top()?;
        let integral = self.integral(top)?;
        let density =
            |x: &[f64], values: &mut [f64]| dispatch(Stretched { split: self, top, x, values });
        let share_at = |t: f64| (-softplus(-(t + self.origin))).exp();
        let (share, rest) = (share_at(top.centre), (-softplus(top.centre + self.origin)).exp());
        let moments =
            integral.clone().relative_to(Size::Magnitude).of_several(3, |x, values| {
                let (densities, moments) = values.split_at_mut(x.len());
                density(x, densities);
                for (i, &x_i) in x.iter().enumerate() {
                    // `ξ − share` in units of `share · rest · scale`, without the subtraction.
                    let gain = (top.scale * stretched(x_i).0).min(600.0).exp_m1();
                    let deviation = gain / (rest + share * (gain + 1.0)) / top.scale;
                    moments[i] = densities[i] * deviation;
                    moments[x.len() + i] = moments[i] * deviation;
                }
            })?;
        let [first, second] = [1, 2].map(|power| moments[power].value / moments[0].value);
        let unit = share * rest * top.scale;

        let cumulative = integral.cumulative(density)?;
        let mut quantiles = [0.0; 3];
        for (quantile, shares) in quantiles.iter_mut().zip(landmarks(tail)) {
            *quantile =
                share_at(top.centre + top.scale * stretched(cumulative.quantile(shares.below)?).0);
        }
        Ok(Law {
            mean: Some(share + unit * first),
            sd: Some(unit * (second - first * first).sqrt()),
            quantiles,
        })
    }
}

/// An odd function that is the identity near zero, and its slope. It shortens exponential tails.
#[inline(always)]
fn stretched<R: Real>(x: R) -> (R, R) {
    const CUBIC: f64 = 0.05;
    (x * (x.square() * CUBIC + 1.0), x.square() * (3.0 * CUBIC) + 1.0)
}

/// Replaces each `t` by the logarithm of the density there.
struct LnDensities<'a> {
    split: &'a Split<'a>,
    t: &'a mut [f64],
}

impl Kernel for LnDensities<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for t in self.t.chunks_exact_mut(L::LEN) {
            self.split.ln_density(L::load(t)).store(t);
        }
    }
}

/// The density of `x`, where `t = centre + scale · stretched(x)`, relative to its top.
struct Stretched<'a> {
    split: &'a Split<'a>,
    top: Top,
    x: &'a [f64],
    values: &'a mut [f64],
}

impl Kernel for Stretched<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Top { centre, scale, level } = self.top;
        for (x, values) in self.x.chunks_exact(L::LEN).zip(self.values.chunks_exact_mut(L::LEN)) {
            let (offset, slope) = stretched(L::load(x));
            ((self.split.ln_density(offset * scale + centre) - level).exp() * slope).store(values);
        }
    }
}
