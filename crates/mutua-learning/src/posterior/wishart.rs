//! The posteriors of gamma, Wishart and normal–inverse-Wishart rows, by their conjugate structure.
//!
//! Given the shape (or the degrees of freedom), the matrix parameter is Wishart or inverse Wishart.
//! The count of a normal part is gamma or inverse gamma, and its mean is Student's t. That leaves one
//! integral over the shape, and each entry of the matrix is a mixture over it.

mod mixture;

use std::f64::consts::{PI, TAU};

use mutua_core::{Estimate, Field, Points, Result, Space, Tolerance, Volume, parallel};
use mutua_densities::{Metric, View};
use mutua_numerics::Matrix;
use mutua_quadrature::{Cubature, Quantity, Spread, Summary, Tail};

use self::mixture::Mixture;
use super::laws::{Law, reduced_ln_gamma};
use super::{Outcome, Setting};
use crate::any_family::{aim, judged, unnormalisable};
use crate::learned::names_of;
use crate::{Side, VolumeKind};

/// Where a family keeps its shape and its matrix. Any mean and count come before them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    size: usize,
    has_normal: bool,
    /// Half the degrees of freedom, for each unit of the shape parameter.
    half_df: f64,
    /// Whether the matrix is a rate, so that its mode grows with the shape; a scale's falls.
    is_rate: bool,
}

impl Layout {
    pub(super) fn of(metric: Metric) -> Option<Self> {
        let (size, has_normal, half_df, is_rate) = match metric {
            Metric::Gamma => (1, false, 1.0, true),
            Metric::Wishart { size, inverse } => (size, false, 0.5, inverse),
            Metric::NormalInverseGamma => (1, true, 1.0, true),
            Metric::NormalInverseWishart { size } => (size, true, 0.5, true),
            _ => return None,
        };
        Some(Self { size, has_normal, half_df, is_rate })
    }

    /// The place of the shape among the parameters.
    fn shape(self) -> usize {
        usize::from(self.has_normal) * (self.size + 1)
    }
}

/// The law of a matrix `M` of this `size` with density `exp(−h [tr R − ln |R| − size]) |M|^−k`, where
/// `R` is `M` or its inverse.
#[derive(Debug, Clone, Copy)]
struct Conditional {
    size: f64,
    is_inverse: bool,
    h: f64,
    /// Half the degrees of freedom of `R`, less `h`.
    extra: f64,
}

impl Conditional {
    fn new(size: f64, is_inverse: bool, h: f64, k: f64) -> Self {
        Self {
            size,
            is_inverse,
            h,
            extra: (0.5 * (size + 1.0) - k) * if is_inverse { -1.0 } else { 1.0 },
        }
    }

    /// Positive if the mass is finite.
    fn least_df(self) -> f64 {
        2.0 * self.h + (2.0 * self.extra - self.size + 1.0)
    }

    /// The degrees of freedom of the χ² that a diagonal entry is, or is the reciprocal of.
    fn df(self) -> f64 {
        if self.is_inverse { self.least_df() } else { 2.0 * (self.h + self.extra) }
    }

    /// A diagonal entry, where that χ² equals its degrees of freedom.
    fn scale(self) -> f64 {
        if self.is_inverse { 2.0 * self.h / self.df() } else { self.df() / (2.0 * self.h) }
    }

    fn ln_mass(self) -> f64 {
        let gammas =
            (0..self.size as usize).map(|j| reduced_ln_gamma(self.h, self.extra - 0.5 * j as f64));
        gammas.sum::<f64>()
            + self.size * (0.25 * (self.size - 1.0) * PI.ln() - self.extra * self.h.ln())
    }

    /// An entry of correlation ρ has the mean `ρ · [0]`, and the variance `[1] + ρ² · [2]`, in units of the scale.
    fn moments(self) -> [f64; 3] {
        let df = self.df();
        if !self.is_inverse {
            return [1.0, df.recip(), df.recip()];
        }
        let mean = df / (df - 2.0);
        let common = mean * mean / (df - 4.0) / (df - 1.0);
        [mean, common * (df - 2.0), common * df]
    }
}

/// The marginal density of the shape, for a centroid that is moved to a unit matrix and count.
struct Shape<'a> {
    family: View<'a>,
    volume: &'a Volume,
    layout: Layout,
    is_consensus: bool,
    weight: f64,
    /// The centroid's parameters, so moved.
    standard: Vec<f64>,
    /// The power `−k` of the determinant in the volume form, with the mean integrated out.
    k: f64,
}

impl Shape<'_> {
    fn centre(&self) -> f64 {
        self.standard[self.layout.shape()]
    }

    /// The multiple of the unit matrix at which the function is largest.
    fn ridge(&self, shape: f64) -> f64 {
        if self.layout.is_rate { shape / self.centre() } else { self.centre() / shape }
    }

    /// The law of the matrix over its [`ridge`](Self::ridge).
    fn conditional(&self, shape: f64) -> Conditional {
        let h = self.weight
            * self.layout.half_df
            * if self.is_consensus { self.centre() } else { shape };
        Conditional::new(
            self.layout.size as f64,
            self.is_consensus == self.layout.is_rate,
            h,
            self.k,
        )
    }

    /// The unit of an entry of the matrix.
    fn scale(&self, shape: f64) -> f64 {
        self.ridge(shape) * self.conditional(shape).scale()
    }
}

impl Field for Shape<'_> {
    fn ln_values(&self, shapes: Points<'_>, values: &mut [f64]) {
        let (shapes, place, size) =
            (shapes.coordinate(0), self.layout.shape(), self.layout.size as f64);
        let column = |(own, &entry): (usize, &f64)| {
            shapes.iter().map(move |&shape| match own.cmp(&place) {
                std::cmp::Ordering::Less => entry,
                std::cmp::Ordering::Equal => shape,
                std::cmp::Ordering::Greater => entry * self.ridge(shape),
            })
        };
        let numbers: Vec<f64> = self.standard.iter().enumerate().flat_map(column).collect();
        let (members, centroid): (Vec<_>, Vec<_>) =
            (numbers.chunks(shapes.len()).collect(), self.standard.chunks(1).collect());
        let (p, q) = if self.is_consensus { (&members, &centroid) } else { (&centroid, &members) };
        let mut kls = vec![0.0; shapes.len()];
        self.family.kls(p, q, &mut kls);
        self.volume.ln_values(Points::new(&numbers, shapes.len()), values);
        for ((value, kl), &shape) in values.iter_mut().zip(kls).zip(shapes) {
            let of_matrix = self.conditional(shape).ln_mass()
                + 0.5 * size * (size + 1.0) * self.ridge(shape).ln();
            *value += of_matrix - self.weight * kl;
        }
    }
}

/// The posterior of `weight` rows at `centroid`, whose height is 1.
pub(super) fn posterior(
    family: View<'_>,
    layout: Layout,
    (centroid, weight): (&[f64], f64),
    volume: &Volume,
    setting: Setting<'_>,
) -> Result<Outcome> {
    let (Setting { tail, options, .. }, Layout { size, has_normal, .. }) = (setting, layout);
    let (d, place, is_consensus) = (size as f64, layout.shape(), setting.side == Side::Consensus);
    let (names, matrix) =
        (names_of(&family.signature()), Matrix::from_upper_triangle(size, &centroid[place + 1..]));
    let mut standard = vec![0.0; place.saturating_sub(1)];
    standard.extend(
        has_normal
            .then_some(1.0)
            .into_iter()
            .chain([centroid[place]])
            .chain(Matrix::identity(size).upper_triangle()),
    );
    // Integrating the mean out leaves the root of the matrix's determinant in a consensus.
    let (is_fisher, normal) =
        (f64::from(setting.volume == VolumeKind::FisherRao), 0.5 * f64::from(has_normal));
    let k_of_volume = is_fisher * (0.5 * (d + 1.0) + normal);
    let k = k_of_volume - f64::from(is_consensus) * normal;
    let shape = Shape { family, volume, layout, is_consensus, weight, standard, k };
    let low = 0.5 * (d - 1.0) / layout.half_df;
    // Weights such as tenths must not pass a threshold by their rounding.
    let has_df =
        |own: Conditional, df: f64| own.least_df() > df + if is_consensus { 1e-12 } else { -1e-12 };
    let lowest = shape.conditional(low);
    if !has_df(lowest, 0.0) {
        return Err(unnormalisable(volume, &names[place + 1], usize::from(lowest.is_inverse)));
    }
    let mut outcome = Outcome::proper(Vec::new(), Estimate::exact(0.0));
    let mut ln_constant =
        (d + 1.0 + 2.0 * (normal - k_of_volume)) * matrix.cholesky().ln_diagonal_product();
    if has_normal {
        let power = is_fisher * 0.5 * (d - 2.0);
        let count = Conditional::new(
            1.0,
            is_consensus,
            0.5 * weight * d,
            f64::from(!is_consensus) * 0.5 * d - power,
        );
        if count.df() <= 1e-12 {
            return Err(unnormalisable(volume, &names[size], usize::from(is_consensus)));
        }
        let (own, of_mean) = (centroid[size], if is_consensus { lowest } else { count });
        let precision = weight * own * centroid[place];
        ln_constant +=
            count.ln_mass() + (1.0 + power) * own.ln() + 0.5 * d * (TAU / precision).ln();
        let student = Law::student(of_mean.df(), tail);
        let scale = |i: usize| (2.0 * of_mean.h / precision).sqrt() * matrix[(i, i)].sqrt();
        outcome
            .parameters
            .extend((0..size).map(|i| student.marginal(&names[i], centroid[i], scale(i))));
        outcome.parameters.push(match is_consensus {
            true => Law::inverse_chi_squared(count.df(), tail).marginal(
                &names[size],
                0.0,
                own * 2.0 * count.h,
            ),
            false => Law::chi_squared(count.df(), tail).marginal(
                &names[size],
                0.0,
                own / (2.0 * count.h),
            ),
        });
    }

    let space = Space::Interval { low, high: f64::INFINITY };
    let cubature = Cubature::new(&space, &shape).start(&[centroid[place]]);
    let of_shape = cubature.tails(Tail::MAX_REACH)?[0];
    if let Some(end) = of_shape.divergence() {
        return Err(unnormalisable(volume, &names[place], end));
    }
    let given = if lowest.is_inverse {
        (1..=2).rfind(|&order| has_df(lowest, f64::from(2 * order))).unwrap_or(0)
    } else {
        2
    };
    let finite = given.min(if layout.is_rate { of_shape.finite_moments() } else { 2 });
    let moment = |k: usize| {
        let shape = &shape;
        move |x: f64| {
            shape.conditional(x).moments()[k] * shape.scale(x).powi(if k == 0 { 1 } else { 2 })
        }
    };
    let moments = [0, 1, 2].map(moment);
    let mut quantities = vec![Quantity::new(0, of_shape.finite_moments())];
    let wanted = moments.iter().zip([finite, finite / 2, finite / 2]).filter(|own| own.1 > 0);
    quantities.extend(wanted.map(|(transform, finite_moments)| Quantity {
        entry: 0,
        transform,
        finite_moments,
    }));
    let cubature = cubature.with_tolerance(Tolerance::new(aim(options.tolerance, 1))?);
    let (ln_mass, summaries) = cubature.summaries(&quantities, tail)?;
    let Estimate { value, error, method } = judged(ln_mass, options.tolerance)?;
    outcome = Outcome {
        ln_evidence: Some(value + ln_constant),
        error: error + 4.0 * f64::EPSILON * ln_constant.abs(),
        method,
        ..outcome
    };
    outcome.add_marginal(&names[place], &summaries[0], 0.0, 1.0);

    let mixture = Mixture::new(&shape, low, ln_mass, &summaries[0], setting)?;
    let sd = |i: usize| matrix[(i, i)].sqrt();
    let entries: Vec<[usize; 2]> = (0..size).flat_map(|i| (i..size).map(move |j| [i, j])).collect();
    let correlation =
        |&[i, j]: &[usize; 2]| if i == j { 1.0 } else { matrix[(i, j)] / sd(i) / sd(j) };
    let mut distinct: Vec<f64> = entries.iter().map(correlation).collect();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    let quantiles = parallel::map_indices(3 * distinct.len(), |task| {
        mixture.quantile(distinct[task / 3], task % 3)
    });
    for (entry @ &[i, j], name) in entries.iter().zip(&names[place + 1..]) {
        let first = 3 * distinct.partition_point(|&own| own < correlation(entry));
        let summary = Summary {
            spread: spread(&summaries[1..], correlation(entry)),
            quantiles: [0, 1, 2].map(|k| quantiles[first + k].clone()),
        };
        outcome.add_marginal(name, &summary, 0.0, sd(i) * sd(j));
    }
    Ok(outcome)
}

/// That of an entry, by the law of total variance, from those of its conditional moments that exist.
fn spread(moments: &[Summary], correlation: f64) -> Spread {
    let infinite = || mutua_core::Error::Divergent("a moment".into());
    let of = |k: usize| moments.get(k).map(|own| &own.spread).ok_or_else(infinite);
    let square = correlation * correlation;
    let sd = || {
        let (between, plain, correlated) =
            (of(0)?.sd.clone()?, of(1)?.mean.clone()?, of(2)?.mean.clone()?);
        let value = (plain.value + square * (correlated.value + between.value.powi(2))).sqrt();
        let error = (plain.error
            + square * (correlated.error + 2.0 * between.value * between.error))
            / (2.0 * value);
        Ok(Estimate { value, error, ..plain })
    };
    let scaled = |own: Estimate| Estimate {
        value: own.value * correlation,
        error: own.error * correlation.abs(),
        ..own
    };
    Spread { mean: of(0).and_then(|own| own.mean.clone()).map(scaled), sd: sd() }
}
