//! A row's log-likelihood, as a function of `z = (true value − mean) / sd` whose top is 0.

use std::convert::Infallible;
use std::sync::Arc;

use mutua_core::{Error, Points, Result, Space};
use mutua_densities::Family;
use mutua_numerics::special::{ln_beta, ln_gamma_ratio, normal_shares, softplus};
use mutua_numerics::{Kernel, Lanes, Real, bracketed_maximum, dispatch};
use mutua_quadrature::chebyshev::{Sample, Smooth, Table};

use super::shape::{Row, Shape};

/// A function on the whole line, tabulated where it is asked for, in `asinh((x − centre) / width)`.
pub(super) struct LineTable<F>(Table<Stretched<F>>);

struct Stretched<F> {
    function: F,
    centre: f64,
    width: f64,
    /// The error accepted, relative to 1 plus the value.
    accuracy: f64,
}

/// Eleven cells reach seven million widths each way, and the middle one, two widths.
const CELL: f64 = 3.0;
const REACH: f64 = 5.5 * CELL;

impl<F: Fn(f64) -> f64> Smooth for Stretched<F> {
    fn sample(&self, x: f64) -> Sample {
        let value = (self.function)(self.centre + self.width * (x - REACH).sinh());
        Sample { value, accepted: self.accuracy * (1.0 + value.abs()) }
    }
}

impl<F: Fn(f64) -> f64> LineTable<F> {
    pub(super) fn new(function: F, [centre, width]: [f64; 2], accuracy: f64) -> Self {
        Self(Table::new(Stretched { function, centre, width, accuracy }, 2.0 * REACH, CELL))
    }

    /// Replaces each point by the function there.
    pub(super) fn apply(&self, points: &mut [f64]) {
        dispatch(Lookup(self, points));
    }
}

struct Lookup<'a, F>(&'a LineTable<F>, &'a mut [f64]);

impl<F: Fn(f64) -> f64> Kernel for Lookup<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (table, own) = (&self.0.0, &self.0.0.function);
        for block in self.1.chunks_mut(L::LEN) {
            let z = (L::load_padded(block) - own.centre) * own.width.recip();
            let size = (z.abs() + (z.square() + 1.0).sqrt()).ln();
            let value = table.at((L::select(z.below(0.0), -size, size) + REACH).max(L::zero()));
            if value.sum().is_nan() {
                // The function is too rough for a polynomial here.
                block.iter_mut().for_each(|point| *point = (own.function)(*point));
            } else {
                value.store_truncated(block);
            }
        }
    }
}

pub(super) type Function = Box<dyn Fn(f64) -> f64 + Send + Sync>;
type Batched = Box<dyn Fn(&mut [f64]) + Send + Sync>;

pub(super) enum Form {
    /// The sds below and above the top. They are both 1 for a normal row.
    Split([f64; 2]),
    Student {
        df: f64,
    },
    /// Counted by the rarer outcome, whose share at `z = 0` is `p`; `slope` takes `z` to its logit.
    Binomial {
        events: f64,
        total: f64,
        p: f64,
        slope: f64,
    },
    Table(LineTable<Function>),
    /// Any density, which need not be smooth.
    Density(Batched),
}

pub(super) struct Curve {
    pub(super) form: Form,
    /// Where it is highest, which is infinite if it levels off on that side.
    pub(super) mode: f64,
    pub(super) support: [f64; 2],
    /// What the form gives at the mode.
    offset: f64,
    /// The logarithm of the likelihood at the mode, with no constant dropped.
    pub(super) ln_top: f64,
}

impl std::fmt::Debug for Curve {
    fn fmt(&self, output: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        output.debug_struct("Curve").field("mode", &self.mode).finish_non_exhaustive()
    }
}

impl Curve {
    fn new(form: Form, mode: f64, ln_top: f64) -> Self {
        Self { form, mode, support: [f64::NEG_INFINITY, f64::INFINITY], offset: 0.0, ln_top }
    }

    pub(super) fn of_row(Row { mean, sd, shape }: Row) -> Arc<Self> {
        // With margins above this the conditional sum is too long, and the row normal to 4 digits.
        const MAX_MARGIN: f64 = 1e9;
        let split = |minus: f64, plus: f64| {
            Self::new(
                Form::Split([minus / sd, plus / sd]),
                0.0,
                -0.5 * f64::ln_2pi() - minus.midpoint(plus).ln(),
            )
        };
        let level_side = |events: f64, [least, most]: [f64; 2]| match events {
            _ if events == least => f64::NEG_INFINITY,
            _ if events == most => f64::INFINITY,
            _ => 0.0,
        };
        Arc::new(match shape {
            Shape::Normal => split(sd, sd),
            Shape::SplitNormal { minus, plus } => split(minus, plus),
            Shape::StudentT { df } => Self::new(
                Form::Student { df },
                0.0,
                -ln_beta(0.5 * df, 0.5) - (sd * df.sqrt()).ln(),
            ),
            Shape::Binomial { events, total } => {
                let mode = level_side(events, [0.0, total]);
                let ln_top = -ln_beta(events + 1.0, total - events + 1.0)
                    - total.ln_1p()
                    - events * softplus(-mean)
                    - (total - events) * softplus(mean);
                let (events, slope) = if mean > 0.0 { (total - events, -sd) } else { (events, sd) };
                let p = (1.0 + mean.abs().exp()).recip();
                Self::new(Form::Binomial { events, total, p, slope }, mode, ln_top)
                    .topped([-3.0, 3.0])
            }
            Shape::Table { events, totals } => {
                let table = Margins { totals, events: events[0] + events[1] };
                let range = table.range();
                if range[1] - range[0] > MAX_MARGIN {
                    return Arc::new(split(sd, sd));
                }
                let function: Function =
                    Box::new(move |z| table.ln_probability(events[0], mean + sd * z));
                let form = Form::Table(LineTable::new(function, [0.0, 4.0], 1e-11));
                Self::new(form, level_side(events[0], range), 0.0).topped([-3.0, 3.0])
            }
        })
    }

    /// The density of `member`, with its median and half the width of its central 68% as mean and sd.
    pub(super) fn of_member(member: &impl Family) -> Result<(Arc<Self>, f64, f64)> {
        let Space::Interval { low, high } = member.support() else {
            return Err(Error::InvalidInput(format!(
                "a {} row is not a density on the line",
                member.name()
            )));
        };
        let share = normal_shares(1.0).above;
        let (mean, sd) = (
            member.quantile(0.5)?,
            0.5 * (member.upper_quantile(share)? - member.quantile(share)?),
        );
        let bulk =
            [member.quantile(1e-3)?, member.upper_quantile(1e-3)?].map(|end| (end - mean) / sd);
        let member = member.clone();
        let density: Batched = Box::new(move |values| {
            let points: Vec<f64> = values.iter().map(|z| mean + sd * z).collect();
            if member.ln_densities(Points::new(&points, points.len()), values).is_err() {
                values.fill(f64::NAN);
            }
        });
        let support = [low, high].map(|end| (end - mean) / sd);
        Ok((
            Arc::new(Self { support, ..Self::new(Form::Density(density), 0.0, 0.0) }.topped(bulk)),
            mean,
            sd,
        ))
    }

    /// Finds the mode within `range` unless it is infinite, and makes the curve 0 there.
    fn topped(mut self, range: [f64; 2]) -> Self {
        if self.mode.is_finite() {
            let Ok(top) =
                bracketed_maximum(|z| Ok::<_, Infallible>(self.at(z)), range, &[0.0], 1e-7);
            self.mode = top.point;
        }
        self.offset = self.at(self.mode.clamp(-1e6, 1e6));
        self.ln_top += self.offset;
        self
    }

    /// Whether it may have several peaks, or its product with a normal density may.
    pub(super) fn is_heavy(&self) -> bool {
        matches!(self.form, Form::Student { .. } | Form::Density(_))
    }

    pub(super) fn is_of_counts(&self) -> bool {
        matches!(self.form, Form::Binomial { .. } | Form::Table(_))
    }

    pub(super) fn at(&self, z: f64) -> f64 {
        let mut value = [z];
        self.apply(&mut value);
        value[0]
    }

    /// Replaces each `z` by the curve there.
    pub(super) fn apply(&self, points: &mut [f64]) {
        match &self.form {
            Form::Table(table) => table.apply(points),
            Form::Density(density) => density(points),
            form => dispatch(Formula(form, points)),
        }
        points.iter_mut().for_each(|value| *value -= self.offset);
    }
}

struct Formula<'a>(&'a Form, &'a mut [f64]);

impl Kernel for Formula<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for block in self.1.chunks_mut(L::LEN) {
            let z = L::load_padded(block);
            let value = match *self.0 {
                Form::Split([minus, plus]) => {
                    (z / L::select(z.below(0.0), L::constant(minus), L::constant(plus))).square()
                        * -0.5
                }
                Form::Student { df } => (z.square() / df).ln_1p() * (-0.5 * (df + 1.0)),
                Form::Binomial { events, total, p, slope } => {
                    // Past this the logarithm is linear, and the exponential would overflow.
                    let (shift, held) = (z * slope, (z * slope).min(L::constant(600.0)));
                    shift * events - ((held.exp_m1() * p).ln_1p() + (shift - held)) * total
                }
                Form::Table(_) | Form::Density(_) => L::constant(f64::NAN),
            };
            value.store_truncated(block);
        }
    }
}

/// The margins of a 2 × 2 table, given which the first arm's events have Fisher's noncentral
/// hypergeometric distribution.
#[derive(Clone, Copy)]
struct Margins {
    totals: [f64; 2],
    events: f64,
}

impl Margins {
    /// The fewest and the most events that the first arm can have.
    fn range(self) -> [f64; 2] {
        [Real::max(self.events - self.totals[1], 0.0), self.events.min(self.totals[0])]
    }

    fn cells(self, first: f64) -> [f64; 4] {
        [first, self.totals[0] - first, self.events - first, self.totals[1] - self.events + first]
    }

    /// Sums outward from the likeliest table, each term from its neighbour.
    fn ln_probability(self, first: f64, ln_odds_ratio: f64) -> f64 {
        let odds_ratio = ln_odds_ratio.clamp(-600.0, 600.0).exp();
        let rise = |from: f64| {
            let [a, b, c, d] = self.cells(from);
            odds_ratio * (b * c / ((a + 1.0) * (d + 1.0)))
        };
        let ([least, most], [mut likeliest, mut beyond]) = (self.range(), self.range());
        while likeliest < beyond {
            let middle = likeliest.midpoint(beyond).floor();
            if rise(middle) > 1.0 { likeliest = middle + 1.0 } else { beyond = middle }
        }
        let mut others = 0.0;
        for (step, end) in [(1.0, most), (-1.0, least)] {
            let (mut at, mut term) = (likeliest, 1.0);
            while at != end && term > 1e-18 {
                term *= if step > 0.0 { rise(at) } else { rise(at - 1.0).recip() };
                (at, others) = (at + step, others + term);
            }
        }
        let pairs = self.cells(first).into_iter().zip(self.cells(likeliest));
        let factorials: f64 =
            pairs.map(|(own, other)| ln_gamma_ratio(own + 1.0, other - own)).sum();
        factorials + (first - likeliest) * ln_odds_ratio - others.ln_1p()
    }
}
