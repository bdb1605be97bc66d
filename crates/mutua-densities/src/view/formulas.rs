//! The closed forms of an erased member, with rounding bounds, in `f64` or in extended precision.

use mutua_numerics::{Accurate, Numbers, Real, Scalar, Tracked, Wide};

use super::View;
use super::jets::{Fast, Germ, Precise};
use crate::{Family, KernelKind, Moment, Moments, Site, Tail, mixture};

/// The density of a family, in one type of number.
pub trait DensityIn<R> {
    /// The constants of the kernel, and the logarithm of the normaliser.
    fn constants_in(&self, parameters: &[R]) -> (Numbers<R>, R);
    /// The log-kernel at `point` if that has several entries, and otherwise at `x`.
    fn ln_kernel_in(&self, constants: &[R], x: Site<R>, point: &[R]) -> R;
}

/// A type in which a [`View`] has the density.
pub trait HasDensity: Real {
    fn density(member: View<'_>) -> &dyn DensityIn<Self>;
}

macro_rules! has_density {
    ($($type:ty),+) => {$(
        impl HasDensity for $type {
            fn density(member: View<'_>) -> &dyn DensityIn<Self> {
                member.0
            }
        }
    )+};
}
has_density!(Tracked<f64>, Tracked<Wide>, Germ<Fast>, Germ<Precise>);

impl<F: Family, R: HasDensity> DensityIn<R> for F {
    #[inline(never)]
    fn constants_in(&self, parameters: &[R]) -> (Numbers<R>, R) {
        (self.kernel_constants(parameters), self.ln_normalizer(parameters))
    }

    #[inline(never)]
    fn ln_kernel_in(&self, constants: &[R], x: Site<R>, point: &[R]) -> R {
        if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            of_components(self.view(), constants, x, point)
        } else if const { matches!(F::KERNEL, KernelKind::AtSites) } {
            self.ln_kernel_at(constants, x)
        } else if point.len() > 1 {
            self.ln_kernel_given(constants, point)
        } else {
            self.ln_kernel_at(constants, x)
        }
    }
}

/// A mixture asks its components through their own views, which are compiled already.
fn of_components<R: HasDensity>(member: View<'_>, parameters: &[R], x: Site<R>, point: &[R]) -> R {
    let components = member.mixed().unwrap_or_default();
    mixture::ln_sum(&components, parameters, x, &|index, own| {
        let density = R::density(components[index].1);
        let (constants, ln_normalizer) = density.constants_in(own);
        density.ln_kernel_in(&constants, x, point) - ln_normalizer
    })
}

/// Declares the other generic methods of [`Family`] at one type, each under a name of its own.
macro_rules! formulas_in {
    ($($name:ident = $method:ident($($argument:ident: $type:ty),*) -> $output:ty;)+) => {
        pub(super) trait FormulasIn<R>: DensityIn<R> + Sync {
            $(fn $name(&self, $($argument: $type),*) -> $output;)+
        }

        impl<F: Family, R: Precision + HasDensity> FormulasIn<R> for F {
            $(fn $name(&self, $($argument: $type),*) -> $output { self.$method($($argument),*) })+
        }
    };
}

formulas_in! {
    parameters_in = precise_parameters() -> Numbers<R>;
    kl_in = kl_formula(p: &[R], q: &[R]) -> Option<R>;
    chernoff_in = chernoff_formula(p: &[R], q: &[R], order: R) -> Option<R>;
    natural_in = natural_parameters(parameters: &[R]) -> Option<Numbers<R>>;
    expectation_in = expectation_parameters(parameters: &[R]) -> Option<Numbers<R>>;
    statistic_in = sufficient_statistic(point: &[R]) -> Option<Numbers<R>>;
    parameters_for_natural = parameters_from_natural(natural: &[R]) -> Option<Numbers<R>>;
    parameters_for_expectation = parameters_from_expectation(means: &[R]) -> Option<Numbers<R>>;
    entropy_in = entropy_formula(parameters: &[R]) -> Option<R>;
    moment_in = moment_formula(parameters: &[R], moment: Moment<R>) -> Option<R>;
    cross_entropy_in = cross_entropy_formula(q: &[R], of_p: Moments<'_, R>) -> Option<R>;
    tails_in = tails(parameters: &[R]) -> Option<[Tail<R>; 2]>;
}

/// The two types in which an erased member evaluates its formulas: `Tracked<f64>`, and
/// `Tracked<Wide>` for when that loses too much.
pub trait Precision: Scalar {
    /// The formulas of `member`.
    fn formulas(member: View<'_>) -> Formulas<'_, Self>;

    /// The value and its rounding bound.
    fn accurate(self) -> Accurate;

    /// Whether the rounding bound leaves its sign certain.
    fn is_clear_of_zero(self) -> bool;

    /// The same value, taken as exact.
    #[must_use]
    fn without_error(self) -> Self;

    /// A number that may be wrong by `error`.
    fn uncertain(value: f64, error: f64) -> Self;

    /// The nearest number to `value`.
    fn from_wide(value: Wide) -> Self;
}

impl Precision for Tracked<f64> {
    fn formulas(member: View<'_>) -> Formulas<'_, Self> {
        Formulas::new(member.0)
    }

    fn accurate(self) -> Accurate {
        // An infinity here may be an overflow, so nothing is known of it.
        let known = self.value.is_finite() && !self.error.is_nan();
        let error = if known { self.error } else { f64::INFINITY };
        Accurate { value: self.value, error, overflowed: false }
    }

    fn is_clear_of_zero(self) -> bool {
        self.error.less(self.value.abs())
    }

    fn without_error(self) -> Self {
        Self::exact(self.value)
    }

    fn uncertain(value: f64, error: f64) -> Self {
        Self { value, error }
    }

    fn from_wide(value: Wide) -> Self {
        let nearest = value.into();
        Self { value: nearest, error: f64::from(value - nearest).abs() }
    }
}

impl Precision for Tracked<Wide> {
    fn formulas(member: View<'_>) -> Formulas<'_, Self> {
        Formulas::new(member.0)
    }

    fn accurate(self) -> Accurate {
        self.into()
    }

    fn is_clear_of_zero(self) -> bool {
        self.error.less(self.value.abs())
    }

    fn without_error(self) -> Self {
        Self::exact(self.value)
    }

    fn uncertain(value: f64, error: f64) -> Self {
        Self { value: value.into(), error: error.into() }
    }

    fn from_wide(value: Wide) -> Self {
        Self::exact(value)
    }
}

/// The closed forms of one member, evaluated in a [`Precision`].
#[derive(Clone)]
pub struct Formulas<'a, R> {
    family: &'a dyn FormulasIn<R>,
    parameters: Numbers<R>,
}

impl<'a, R: Scalar> Formulas<'a, R> {
    fn new(family: &'a dyn FormulasIn<R>) -> Self {
        Self { family, parameters: family.parameters_in() }
    }

    /// Those of the member of the same family that has these `parameters`, which are not checked.
    #[must_use]
    pub fn at(&self, parameters: &[R]) -> Self {
        Self { family: self.family, parameters: Numbers::from_slice(parameters) }
    }

    /// [`Family::precise_parameters`].
    pub fn parameters(&self) -> &[R] {
        &self.parameters
    }

    /// [`Family::natural_parameters`].
    pub fn natural(&self) -> Option<Numbers<R>> {
        self.family.natural_in(&self.parameters)
    }

    /// [`Family::expectation_parameters`].
    pub fn expectation(&self) -> Option<Numbers<R>> {
        self.family.expectation_in(&self.parameters)
    }

    /// [`Family::sufficient_statistic`].
    pub fn statistic(&self, point: &[R]) -> Option<Numbers<R>> {
        self.family.statistic_in(point)
    }

    /// Those of the member with these `natural` parameters, if there is one.
    pub fn with_natural(&self, natural: &[R]) -> Option<Self> {
        Some(Self { parameters: self.family.parameters_for_natural(natural)?, ..*self })
    }

    /// Those of the member with these `expectation` parameters, if there is one.
    pub fn with_expectation(&self, expectation: &[R]) -> Option<Self> {
        Some(Self { parameters: self.family.parameters_for_expectation(expectation)?, ..*self })
    }

    /// [`Family::kl_formula`], for `q` of the [same family](View::is_same_family).
    pub fn kl(&self, q: &Self) -> Option<R> {
        self.family.kl_in(&self.parameters, &q.parameters)
    }

    /// [`Family::chernoff_formula`], for `q` of the [same family](View::is_same_family).
    ///
    /// In an exponential family it is `α KL(m ‖ p) + (1 − α) KL(m ‖ q)`, where `m` has the natural
    /// parameters `α θₚ + (1 − α) θ_q`.
    pub fn chernoff(&self, q: &Self, order: R) -> Option<R> {
        let (family, p, q) = (self.family, &self.parameters, &q.parameters);
        if let Some(declared) = family.chernoff_in(p, q, order) {
            return Some(declared);
        }
        let (of_p, of_q) = (family.natural_in(p)?, family.natural_in(q)?);
        let between: Numbers<R> =
            of_p.iter().zip(&of_q).map(|(&p, &q)| (p - q) * order + q).collect();
        // On the boundary of a family, such as at a probability of 0, θ is infinite.
        if between.iter().any(|&entry| !entry.abs().below(f64::INFINITY)) {
            return None;
        }
        let Some(between) = family.parameters_for_natural(&between) else {
            // Between two members only rounding leaves the family, and NaN asks for more digits.
            let outside = (order.below(0.0) || order.above(1.0))
                && family.parameters_for_natural(&of_p).is_some();
            return Some(R::constant(if outside { f64::NEG_INFINITY } else { f64::NAN }));
        };
        let (to_p, to_q) = (family.kl_in(&between, p)?, family.kl_in(&between, q)?);
        Some(to_p * order + to_q * order.complement())
    }

    /// [`Family::entropy_formula`].
    pub fn entropy(&self) -> Option<R> {
        self.family.entropy_in(&self.parameters)
    }

    /// `−∫ p ln q` from the moments of this member `p`, where that is finite.
    pub fn cross_entropy(&self, q: &Self) -> Option<R> {
        q.family.cross_entropy_in(&q.parameters, &|moment| self.moment(moment))
    }

    /// [`Family::moment_formula`].
    pub fn moment(&self, moment: Moment<R>) -> Option<R> {
        self.family.moment_in(&self.parameters, moment)
    }

    pub(super) fn tails(&self) -> Option<[Tail<R>; 2]> {
        self.family.tails_in(&self.parameters)
    }

    /// The log-density at a `point` of the support.
    pub fn ln_density(&self, point: &[R]) -> R {
        let (constants, ln_normalizer) = self.family.constants_in(&self.parameters);
        self.family.ln_kernel_in(&constants, Site::at(point[0]), point) - ln_normalizer
    }

    /// The log-density of a univariate member, as a function of a site in its support.
    pub fn ln_density_function(&self) -> impl Fn(Site<R>) -> R + use<'a, R> {
        let (family, (constants, ln_normalizer)) =
            (self.family, self.family.constants_in(&self.parameters));
        move |x| family.ln_kernel_in(&constants, x, &[]) - ln_normalizer
    }
}

/// Evaluates `|R| expression`, an `Option<R>` for any [`Precision`] `R`, in as many digits as the
/// tolerance needs, and gives an `Option<Result<Estimate>>`.
#[macro_export]
macro_rules! closed_form {
    ($what:expr, $tolerance:expr, |$real:ident| $body:expr) => {{
        let tolerance: mutua_core::Tolerance = $tolerance;
        let quick = {
            type $real = mutua_numerics::Tracked<f64>;
            $body
        };
        match quick.map($crate::Precision::accurate) {
            None => None,
            Some(found)
                if found.error.is_finite()
                    && found.error <= tolerance.allowed_error(found.value) =>
            {
                Some(mutua_core::Estimate::from_accurate($what, found, tolerance))
            }
            Some(_) => {
                type $real = mutua_numerics::Tracked<mutua_numerics::Wide>;
                $body.map(|found| {
                    mutua_core::Estimate::from_accurate($what, found.into(), tolerance)
                })
            }
        }
    }};
}
