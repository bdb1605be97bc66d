//! The closed forms of an erased member, with rounding bounds, in `f64` or in extended precision.

use mutua_numerics::special::ln_add_exp;
use mutua_numerics::{Accurate, Numbers, Real, Scalar, Tracked, Wide};

use super::{View, outside};
use crate::{Family, KernelKind, Moment, Moments, Site, Tail};

/// The generic methods of [`Family`], at one type.
pub(super) trait FormulasIn<R> {
    fn parameters_in(&self) -> Numbers<R>;
    fn kl_in(&self, p: &[R], q: &[R]) -> Option<R>;
    fn chernoff_in(&self, p: &[R], q: &[R], order: R) -> Option<R>;
    fn natural_in(&self, parameters: &[R]) -> Option<Numbers<R>>;
    fn parameters_for_natural(&self, natural: &[R]) -> Option<Numbers<R>>;
    fn entropy_in(&self, parameters: &[R]) -> Option<R>;
    fn moment_in(&self, parameters: &[R], moment: Moment<R>) -> Option<R>;
    fn cross_entropy_in(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R>;
    fn tails_in(&self, parameters: &[R]) -> Option<[Tail<R>; 2]>;
    fn constants_in(&self, parameters: &[R]) -> (Numbers<R>, R);
    fn ln_kernel_at_in(&self, constants: &[R], x: Site<R>) -> R;
    fn ln_density_in(&self, parameters: &[R], point: &[R]) -> R;
}

impl<F: Family, R: Precision> FormulasIn<R> for F {
    fn parameters_in(&self) -> Numbers<R> {
        self.precise_parameters()
    }

    fn kl_in(&self, p: &[R], q: &[R]) -> Option<R> {
        self.kl_formula(p, q)
    }

    fn chernoff_in(&self, p: &[R], q: &[R], order: R) -> Option<R> {
        self.chernoff_formula(p, q, order)
    }

    fn natural_in(&self, parameters: &[R]) -> Option<Numbers<R>> {
        self.natural_parameters(parameters)
    }

    fn parameters_for_natural(&self, natural: &[R]) -> Option<Numbers<R>> {
        self.parameters_from_natural(natural)
    }

    fn entropy_in(&self, parameters: &[R]) -> Option<R> {
        self.entropy_formula(parameters)
    }

    fn moment_in(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        self.moment_formula(parameters, moment)
    }

    fn cross_entropy_in(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        self.cross_entropy_formula(q, of_p)
    }

    fn tails_in(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        self.tails(parameters)
    }

    #[inline(never)]
    fn constants_in(&self, parameters: &[R]) -> (Numbers<R>, R) {
        if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            return (Numbers::new(), R::zero());
        }
        (self.kernel_constants(parameters), self.ln_normalizer(parameters))
    }

    #[inline(never)]
    fn ln_kernel_at_in(&self, constants: &[R], x: Site<R>) -> R {
        if const { matches!(F::KERNEL, KernelKind::OfComponents) } {
            return of_components(self.view(), x);
        }
        self.ln_kernel_at(constants, x)
    }

    fn ln_density_in(&self, parameters: &[R], point: &[R]) -> R {
        if const { matches!(F::KERNEL, KernelKind::Any) } {
            return self.ln_kernel(parameters, point) - self.ln_normalizer(parameters);
        }
        let (constants, ln_normalizer) = self.constants_in(parameters);
        self.ln_kernel_at_in(&constants, Site::at(point[0])) - ln_normalizer
    }
}

/// The log-density of a univariate mixture.
fn of_components<R: Precision>(mixture: View<'_>, x: Site<R>) -> R {
    let present = mixture.parts::<R>().into_iter().filter(|(_, part)| !outside(&part.support(), x));
    let terms =
        present.map(|(weight, part)| weight.ln() + R::formulas(part).ln_density_function()(x));
    terms.reduce(ln_add_exp).unwrap_or(R::constant(f64::NEG_INFINITY))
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
pub struct Formulas<'a, R> {
    family: &'a dyn FormulasIn<R>,
    parameters: Numbers<R>,
}

impl<'a, R: Scalar> Formulas<'a, R> {
    fn new(family: &'a dyn FormulasIn<R>) -> Self {
        Self { family, parameters: family.parameters_in() }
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

    pub(crate) fn moment(&self, moment: Moment<R>) -> Option<R> {
        self.family.moment_in(&self.parameters, moment)
    }

    pub(super) fn tails(&self) -> Option<[Tail<R>; 2]> {
        self.family.tails_in(&self.parameters)
    }

    pub(super) fn ln_density(&self, point: &[R]) -> R {
        self.family.ln_density_in(&self.parameters, point)
    }

    /// The log-density of a univariate member, as a function of a site in its support.
    pub fn ln_density_function(&self) -> impl Fn(Site<R>) -> R + use<'a, R> {
        let (family, (constants, ln_normalizer)) =
            (self.family, self.family.constants_in(&self.parameters));
        move |x| family.ln_kernel_at_in(&constants, x) - ln_normalizer
    }
}

/// Evaluates `|R| expression`, an `Option<R>` for any [`Precision`] `R`, in as many digits as the
/// tolerance needs, and gives an `Option<Result<Estimate>>`.
#[doc(hidden)]
#[macro_export]
macro_rules! closed_form {
    ($what:expr, $tolerance:expr, |$real:ident| $body:expr) => {{
        let tolerance: mutua_core::Tolerance = $tolerance;
        let quick = {
            type $real = mutua_numerics::Tracked<f64>;
            $body
        };
        match quick.map($crate::internal::Precision::accurate) {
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
