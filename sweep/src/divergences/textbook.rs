//! Log-densities as the textbooks write them, with a running bound on their rounding.

use std::f64::consts::PI;

use mutua_numerics::special::ln_gamma;
use mutua_numerics::{Real, Scalar, Tracked};

use super::draw::Part;

/// A weighted sum of univariate densities.
pub(super) struct Law(pub(super) Vec<Density>);

pub(super) struct Density {
    pub(super) shape: Shape,
    parameters: [f64; 3],
    weight: [f64; 2],
    /// The logarithm of the weight and the normalising constant.
    constant: Tracked,
    pub(super) ends: [f64; 2],
    /// Where it changes, and over what distances.
    pub(super) centre: f64,
    pub(super) widths: [f64; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    SplitNormal,
    /// With a square root or a reciprocal taken beforehand, these two would be rounded.
    NormalByVariance,
    GammaByScale,
    Student,
    Laplace,
    Logistic,
    Gumbel,
    Gamma,
    InverseGamma,
    LogNormal,
    Weibull,
    Beta,
    Uniform,
    Pareto,
    VonMises,
    /// The cosine of the angle from the axis of a von Mises–Fisher distribution in three dimensions.
    Cosine,
    Binomial,
    Poisson,
    Geometric,
}

/// The point `anchor + offset`, with `ln |offset|`.
#[derive(Clone, Copy)]
pub(super) struct Point<R> {
    pub(super) anchor: f64,
    pub(super) offset: Tracked<R>,
    pub(super) ln_distance: Tracked<R>,
    pub(super) is_above: bool,
}

/// The logarithm of a density, and the logarithm of minus that where it is too far down to hold.
pub(super) type Height<R> = (Tracked<R>, Option<Tracked<R>>);

impl Law {
    pub(super) fn new(parts: &[Part]) -> Self {
        let total = parts.iter().map(|part| part.0).sum();
        Self(
            parts
                .iter()
                .map(|(weight, name, numbers)| Density::new([*weight, total], name, numbers))
                .collect(),
        )
    }

    pub(super) fn is_discrete(&self) -> bool {
        matches!(self.0[0].shape, Shape::Binomial | Shape::Poisson | Shape::Geometric)
    }

    /// Whether some component is positive on both sides of `x`.
    pub(super) fn surrounds(&self, x: f64) -> bool {
        self.0.iter().any(|density| density.ends[0] < x && x < density.ends[1])
    }

    /// `None` outside the support.
    pub(super) fn at<R: Scalar>(&self, x: Point<R>) -> Option<Height<R>> {
        self.0.iter().filter_map(|density| density.at(x)).reduce(|a, b| {
            let is_lower = match (a.1, b.1) {
                (Some(first), Some(second)) => second.less(first),
                (None, None) => a.0.less(b.0),
                (first, _) => first.is_some(),
            };
            let (low, high) = if is_lower { (a, b) } else { (b, a) };
            let gap = (low.0 - high.0).value;
            if low.1.is_some() || gap.below(-200.0) {
                return high;
            }
            // Each error counts by the share of its term.
            let (share, level) = (gap.exp(), Tracked::exact(high.0.value));
            let error = (high.0.error + share * low.0.error) / (share + 1.0) + R::EPSILON;
            (level + Tracked { value: share.ln_1p(), error }, high.1)
        })
    }
}

impl Density {
    fn new(weight: [f64; 2], name: &str, numbers: &[f64]) -> Self {
        use Shape::*;
        let [a, b, c] = [0, 1, 2].map(|i| numbers.get(i).copied().unwrap_or_default());
        let (shape, parameters @ [a, b, c]) = match name {
            "normal_by_variance" => (NormalByVariance, [a, b, c]),
            "gamma_by_scale" => (GammaByScale, [a, b, c]),
            "normal" => (SplitNormal, [a, b, b]),
            "split_normal" => (SplitNormal, [a, b, c]),
            "cauchy" => (Student, [a, b, 1.0]),
            "student_t" => (Student, [a, b, c]),
            "laplace" => (Laplace, [a, b, b]),
            "logistic" => (Logistic, [a, b, b]),
            "gumbel" => (Gumbel, [a, b, b]),
            "gamma" => (Gamma, [a, b, c]),
            "exponential" => (Gamma, [1.0, a, c]),
            "inverse_gamma" => (InverseGamma, [a, b, c]),
            "log_normal" => (LogNormal, [a, b, c]),
            // The third number multiplies (x/scale)^shape.
            "weibull" => (Weibull, [a, b, 1.0]),
            "rayleigh" => (Weibull, [2.0, a, 0.5]),
            "beta" => (Beta, [a, b, c]),
            "uniform" => (Uniform, [a, b, c]),
            "pareto" => (Pareto, [a, b, c]),
            "von_mises" => (VonMises, [a, b, c]),
            "cosine" => (Cosine, [a, b, c]),
            "bernoulli" => (Binomial, [1.0, a, c]),
            "binomial" => (Binomial, [a, b, c]),
            "poisson" => (Poisson, [a, b, c]),
            "geometric" => (Geometric, [a, b, c]),
            _ => panic!("no textbook has `{name}`"),
        };
        let (line, positive) = ([f64::NEG_INFINITY, f64::INFINITY], [0.0, f64::INFINITY]);
        let relative = |centre: f64, share: f64| (positive, centre, [centre * share.min(1.0); 2]);
        let (ends, centre, widths) = match shape {
            SplitNormal | Laplace | Logistic | Gumbel => (line, a, [b, c]),
            NormalByVariance => (line, a, [b.sqrt(); 2]),
            GammaByScale => relative(a.max(1.0) * b, a.sqrt().recip()),
            Student => (line, a, [b, b * c.sqrt()]),
            Gamma => relative(a.max(1.0) / b, a.sqrt().recip()),
            InverseGamma => relative(b / a.max(1.0), a.sqrt().recip()),
            LogNormal => relative(a.exp(), b),
            Weibull => relative(b, a.recip()),
            Beta => {
                let (a, b) = (a.max(1.0), b.max(1.0));
                ([0.0, 1.0], a / (a + b), [(a * b / (a + b).powi(3)).sqrt(); 2])
            }
            Uniform => ([a, b], a, [b - a; 2]),
            Pareto => ([a, f64::INFINITY], a, [a / b.max(1.0), a]),
            VonMises => (line, a, [b.max(1.0).sqrt().recip(); 2]),
            Cosine => ([-1.0, 1.0], a.signum(), [a.abs().max(1.0).recip(); 2]),
            Binomial => (
                [if b == 1.0 { a } else { 0.0 }, if b == 0.0 { 0.0 } else { a }],
                a * b,
                [(a * b).sqrt(); 2],
            ),
            Poisson => ([0.0, if a == 0.0 { 0.0 } else { f64::INFINITY }], a, [a.sqrt(); 2]),
            Geometric => ([0.0, if a == 1.0 { 0.0 } else { f64::INFINITY }], 0.0, [4.0 / a; 2]),
        };
        let density =
            Self { shape, parameters, weight, constant: Tracked::zero(), ends, centre, widths };
        Self { constant: density.constant(), ..density }
    }

    fn constant<R: Scalar>(&self) -> Tracked<R> {
        use Shape::*;
        let ([a, b, c], pi) = (self.parameters.map(Tracked::<R>::constant), Tracked::<R>::pi());
        let own = match self.shape {
            SplitNormal => -((b + c) * (pi * 0.5).sqrt()).ln(),
            Student => ln_gamma((c + 1.0) * 0.5) - ln_gamma(c * 0.5) - (b * (c * pi).sqrt()).ln(),
            NormalByVariance => (b * pi * 2.0).ln() * -0.5,
            GammaByScale => -a * b.ln() - ln_gamma(a),
            Laplace => -(b * 2.0).ln(),
            Logistic | Gumbel => -b.ln(),
            Gamma | InverseGamma => a * b.ln() - ln_gamma(a),
            LogNormal => -(b * (pi * 2.0).sqrt()).ln(),
            Weibull => (a * c).ln(),
            Beta => ln_gamma(a + b) - ln_gamma(a) - ln_gamma(b),
            Uniform => -(b - a).ln(),
            Pareto => (b / a).ln(),
            VonMises => Tracked {
                value: R::constant(-ln_circle_mass(self.parameters[1])),
                error: R::constant(1e-14),
            },
            Cosine => (a.abs() / -(a.abs() * -2.0).exp_m1()).ln(),
            Binomial | Poisson | Geometric => Tracked::zero(),
        };
        // The total of several weights was rounded.
        let total = Tracked {
            value: R::constant(self.weight[1]),
            error: R::constant(2.0 * f64::EPSILON * self.weight[1]),
        };
        if self.weight[0] == self.weight[1] {
            own
        } else {
            own + (Tracked::constant(self.weight[0]) / total).ln()
        }
    }

    fn at<R: Scalar>(&self, x: Point<R>) -> Option<Height<R>> {
        use Shape::*;
        let ([low, high], k) = (self.ends, x.offset + x.anchor);
        let is_inside = match self.shape {
            Binomial | Poisson | Geometric => !k.below(low) && !k.above(high),
            // Every end is an anchor, so a ray is wholly inside or outside.
            _ if x.is_above => low <= x.anchor && x.anchor < high,
            _ => low < x.anchor && x.anchor <= high,
        };
        if !is_inside {
            return None;
        }
        let [a, b, c] = self.parameters.map(Tracked::<R>::constant);
        let from = |place: Tracked<R>| x.offset + (Tracked::constant(x.anchor) - place);
        let ln_from = |place: f64| {
            if x.anchor == place {
                x.ln_distance
            } else {
                from(Tracked::constant(place)).abs().ln()
            }
        };
        let times_ln = |count: Tracked<R>, ln: Tracked<R>| {
            if count.value.is_zero() { Tracked::zero() } else { count * ln }
        };
        let ln_factorial =
            |k: Tracked<R>| if k.below(1.5) { Tracked::zero() } else { ln_gamma(k + 1.0) };
        // The logarithm is `gentle − exp(steep)`.
        let (gentle, steep) = match self.shape {
            SplitNormal => {
                ((from(a) / if from(a).below(0.0) { b } else { c }).square() * -0.5, None)
            }
            Student => (((from(a) / b).square() / c).ln_1p() * (c + 1.0) * -0.5, None),
            NormalByVariance => (from(a).square() / b * -0.5, None),
            GammaByScale => ((a - 1.0) * ln_from(0.0), Some(ln_from(0.0) - b.ln())),
            Laplace => (-from(a).abs() / b, None),
            Logistic => (
                -from(a).abs() / b
                    - (-from(a).abs() / b).max(Tracked::constant(-700.0)).exp().ln_1p() * 2.0,
                None,
            ),
            Gumbel => (-from(a) / b, Some(-from(a) / b)),
            Gamma => ((a - 1.0) * ln_from(0.0), Some(ln_from(0.0) + b.ln())),
            InverseGamma => (-(a + 1.0) * ln_from(0.0), Some(b.ln() - ln_from(0.0))),
            LogNormal => (((ln_from(0.0) - a) / b).square() * -0.5 - ln_from(0.0), None),
            Weibull => {
                let power = (ln_from(0.0) - b.ln()) * a;
                (power - ln_from(0.0), Some(power + c.ln()))
            }
            Beta => ((a - 1.0) * ln_from(0.0) + (b - 1.0) * ln_from(1.0), None),
            Uniform => (Tracked::zero(), None),
            Pareto => (-(b + 1.0) * (from(a) / a).ln_1p(), None),
            VonMises => ((from(a) * 0.5).sin().square() * b * -2.0, None),
            Cosine => (from(Tracked::constant(self.centre)) * a, None),
            Binomial => {
                let choices = ln_factorial(a) - ln_factorial(k) - ln_factorial(a - k);
                (choices + times_ln(k, b.ln()) + times_ln(a - k, (-b).ln_1p()), None)
            }
            Poisson => (times_ln(k, a.ln()) - a - ln_factorial(k), None),
            Geometric => (a.ln() + times_ln(k, (-a).ln_1p()), None),
        };
        let Tracked { value, error } = self.constant;
        let constant = if R::EXTENDED {
            self.constant()
        } else {
            Tracked { value: R::constant(value), error: R::constant(error) }
        };
        let deepest = if R::EXTENDED { 1e16 } else { 600.0 };
        Some(match steep {
            Some(steep) if steep.above(deepest) => (-Tracked::constant(deepest).exp(), Some(steep)),
            Some(steep) if steep.above(-700.0) => (constant + gentle - steep.exp(), None),
            _ => (constant + gentle, None),
        })
    }
}

/// `ln ∫ exp(κ (cos θ − 1)) dθ`, by the trapezoid rule.
fn ln_circle_mass(concentration: f64) -> f64 {
    let reach = PI.min(16.0 / concentration.sqrt());
    let term =
        |k: i32| (-2.0 * concentration * (reach * (f64::from(k) + 0.5) / 96.0).sin().powi(2)).exp();
    ((0..48).map(term).sum::<f64>() * reach / 24.0).ln()
}
