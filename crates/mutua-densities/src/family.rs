//! What divergences, geometry and learning need to know about a family of distributions.

mod facts;
mod hints;
mod parameter;
mod shortcuts;
mod site;

use std::fmt::Debug;

use mutua_core::{Estimate, Points, Result, Space};
use mutua_numerics::special::Shares;
use mutua_numerics::{Matrix, Numbers, Real, Scalar};
use rand::Rng;

pub use facts::{DefaultVolume, Facts, Metric, Pooling};
pub use hints::{Bulk, Growth, Moment, Moments, Tail};
pub use parameter::{Parameter, Role};
pub use shortcuts::Shortcuts;
pub use site::Site;

use crate::View;

/// Which form of its kernel a built-in family is asked for, so that the others are not compiled.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum KernelKind {
    /// Any; this is right for every family of your own.
    Any,
    /// Only [`Family::ln_kernel_at`], with at most three parameters and eight constants.
    AtSites,
    /// Those of the components of a mixture.
    OfComponents,
}

/// A distribution, together with the family of those that differ from it only in their parameters.
///
/// The generic methods are formulas of the `parameters` that they are given, laid out as
/// [`parameters`](Family::parameters) lays them out; `self` tells them only sizes. So each serves
/// one point, SIMD lanes, automatic differentiation and extended precision alike.
///
/// A family of your own needs seven methods:
///
/// - [`name`](Family::name) and [`signature`](Family::signature), which describe it;
/// - [`parameters`](Family::parameters) and [`with_parameters`](Family::with_parameters), which turn
///   a member into numbers and back;
/// - [`support`](Family::support), [`ln_kernel`](Family::ln_kernel) and
///   [`ln_normalizer`](Family::ln_normalizer), which give its density.
///
/// A univariate family gets the rest numerically. Three kinds of method make the same answers faster:
///
/// - closed forms: those named `…_formula`, the parameters of an exponential family,
///   [`bulk`](Family::bulk) and [`tails`](Family::tails);
/// - [`facts`](Family::facts), which tell geometry and learning what is known of the family;
/// - [`shortcuts`](Family::shortcuts), which use what a member has stored.
///
/// The methods from [`ln_density`](Family::ln_density) on are the answers themselves.
pub trait Family: Clone + Debug + PartialEq + Send + Sync + 'static {
    /// Which kernel a [`View`] calls. Leave it as it is.
    const KERNEL: KernelKind = KernelKind::Any;

    /// The family's name, such as `normal`.
    fn name(&self) -> &'static str;

    /// The parameters' names and ranges, in order.
    fn signature(&self) -> Vec<Parameter>;

    /// This member's parameters, flattened: a symmetric matrix gives its upper triangle, row by row.
    /// Make the list with `Numbers::from_slice(&[…])`.
    fn parameters(&self) -> Numbers;

    /// The member of the same family that has these parameters. [`Parameter::check_all`] checks them.
    ///
    /// # Errors
    /// A parameter is out of range, or their number is wrong.
    fn with_parameters(&self, parameters: &[f64]) -> Result<Self>;

    /// Where this member's density is positive. The density is against that space's coordinate volume.
    fn support(&self) -> Space;

    /// Whether the support is the same for all members inside the range of the parameters.
    fn has_fixed_support(&self) -> bool {
        true
    }

    /// The part of the log-density that depends on `point`, which must be in the support.
    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R;

    /// What to subtract from [`ln_kernel`](Family::ln_kernel) to get the log-density.
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R;

    /// KL(p ‖ q) between two members, if the family has a closed form for it.
    fn kl_formula<R: Real>(&self, _p: &[R], _q: &[R]) -> Option<R> {
        None
    }

    /// The natural parameters θ of an exponential family, whose density is `exp(θ·T − A(θ)) h`.
    fn natural_parameters<R: Real>(&self, _parameters: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The expectation parameters η, the mean of T, of an exponential family.
    fn expectation_parameters<R: Real>(&self, _parameters: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The sufficient statistic T of an exponential family, at `point`.
    fn sufficient_statistic<R: Real>(&self, _point: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The parameters of the member with these natural parameters, if there is one.
    fn parameters_from_natural<R: Scalar>(&self, _natural: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The parameters of the member with these expectation parameters, if there is one.
    fn parameters_from_expectation<R: Scalar>(&self, _expectation: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The parameters to the precision and range of `R`. They differ from
    /// [`parameters`](Family::parameters) only where that rounds, as in renormalised probabilities.
    fn precise_parameters<R: Real>(&self) -> Numbers<R> {
        self.parameters().iter().map(|&value| R::constant(value)).collect()
    }

    /// Whether `other` differs from this member only in parameters that are not [`Role::Fixed`].
    fn is_same_family(&self, other: &Self) -> bool {
        Parameter::agree_where_fixed(&self.signature(), &self.parameters(), &other.parameters())
    }

    /// `−ln ∫ pᵅ q¹⁻ᵅ` for two members and the `order` α, if it has a closed form. It is `−∞` where
    /// the integral diverges. An exponential family needs none: it follows from the family's KL.
    fn chernoff_formula<R: Scalar>(&self, _p: &[R], _q: &[R], _order: R) -> Option<R> {
        None
    }

    /// The entropy `−∫ p ln p`, if it has a closed form.
    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        self.cross_entropy_formula(parameters, &|moment| self.moment_formula(parameters, moment))
    }

    /// A [`Moment`] of a univariate member, if it has a closed form. It is only asked for one that
    /// the [`tails`](Family::tails) make finite.
    fn moment_formula<R: Scalar>(&self, _parameters: &[R], _moment: Moment<R>) -> Option<R> {
        None
    }

    /// `−∫ p ln q` for the member `q`, from the moments of any `p` that lies inside its support.
    /// With [`moment_formula`](Family::moment_formula) it gives KL across families in closed form.
    fn cross_entropy_formula<R: Scalar>(&self, _q: &[R], _of_p: Moments<'_, R>) -> Option<R> {
        None
    }

    /// The mass up to and including `x`, and above it, if they have a closed form. `x` is inside
    /// the support and below its upper end, and whole for counts.
    fn shares_formula(&self, _x: f64) -> Option<Shares> {
        None
    }

    /// The inverse of [`shares_formula`](Family::shares_formula), for positive shares.
    fn quantile_formula(&self, _shares: Shares) -> Option<f64> {
        None
    }

    /// Where the mass of a univariate member is. By default it is searched for.
    fn bulk(&self) -> Option<Bulk> {
        None
    }

    /// How a univariate density behaves at the lower and the upper end of its support. By default
    /// it is measured far out, in extended precision.
    fn tails<R: Scalar>(&self, _parameters: &[R]) -> Option<[Tail<R>; 2]> {
        None
    }

    /// What the kernel needs of the parameters, worked out once for many points. A family that
    /// overrides it overrides [`ln_kernel_at`](Family::ln_kernel_at) if it is univariate, and
    /// [`ln_kernel_given`](Family::ln_kernel_given) otherwise.
    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        Numbers::from_slice(parameters)
    }

    /// The [`ln_kernel`](Family::ln_kernel) from the constants.
    #[inline(always)]
    fn ln_kernel_given<R: Real>(&self, constants: &[R], point: &[R]) -> R {
        self.ln_kernel(constants, point)
    }

    /// The [`ln_kernel`](Family::ln_kernel) of a univariate family, at a point that is known more
    /// precisely than one number can hold it.
    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        self.ln_kernel_given(constants, &[x.value()])
    }

    /// Whether the kernel and the normaliser are written so that their terms do not cancel, for any
    /// parameters. Integrals then need no running bound on their rounding, and are faster.
    fn has_stable_kernel(&self) -> bool {
        false
    }

    /// Its metric, its default volume, and how its rows pool.
    fn facts(&self) -> Facts {
        let default_volume = DefaultVolume::for_support(self.has_fixed_support());
        Facts { default_volume, ..Facts::default() }
    }

    /// Its [`Shortcuts`]. A family that implements them returns `self`.
    fn shortcuts(&self) -> &dyn Shortcuts {
        &()
    }

    /// This member with its type erased, for code that should be compiled only once.
    fn view(&self) -> View<'_> {
        View::new(self)
    }

    /// The logarithm of the density at `point`, which is `−∞` outside the support.
    ///
    /// # Errors
    /// The point has the wrong number of entries, or one is NaN.
    fn ln_density(&self, point: &[f64]) -> Result<f64> {
        self.view().ln_density(point)
    }

    /// The logarithm of the density at each of the `points`, which come one after another as
    /// [`sample`](Family::sample) gives them. It is computed on SIMD lanes and threads.
    ///
    /// # Errors
    /// As for [`ln_density`](Family::ln_density), or the numbers are not whole points.
    fn ln_densities_of(&self, points: &[f64]) -> Result<Vec<f64>> {
        self.view().ln_densities_of(points)
    }

    /// The same for [`Points`], which hold one *coordinate* after another, written to `values`.
    ///
    /// # Errors
    /// As for [`ln_density`](Family::ln_density), or `values` is not as long as the batch.
    fn ln_densities(&self, points: Points<'_>, values: &mut [f64]) -> Result<()> {
        self.view().ln_densities(points, values)
    }

    /// The entropy `−∫ p ln p` in nats, against the coordinate volume of the support.
    ///
    /// # Errors
    /// There is no formula, and the integral misses the default tolerance or is not univariate.
    fn entropy(&self) -> Result<Estimate> {
        self.view().entropy()
    }

    /// The mean of each entry of a point. For an angle it is the circular mean.
    ///
    /// # Errors
    /// [`Undefined`](mutua_core::Error::Undefined) if it is infinite or does not exist.
    fn mean_vector(&self) -> Result<Numbers> {
        Ok(Numbers::from_slice(&[self.view().mean()?]))
    }

    /// The covariances of the entries of a point. For an angle it is `−2 ln R`, where `R` is the
    /// length of the mean of `(cos x, sin x)`.
    ///
    /// # Errors
    /// As for [`mean_vector`](Family::mean_vector).
    fn covariance_matrix(&self) -> Result<Matrix> {
        Ok(Matrix::from_column(&[self.view().variance()?]))
    }

    /// The mean of a univariate member.
    ///
    /// # Errors
    /// As for [`mean_vector`](Family::mean_vector), or the member is not univariate.
    fn mean(&self) -> Result<f64> {
        self.view().mean()
    }

    /// The variance of a univariate member.
    ///
    /// # Errors
    /// As for [`mean`](Family::mean).
    fn variance(&self) -> Result<f64> {
        self.view().variance()
    }

    /// `P(X ≤ x)`. An angle runs from half a turn before its [`mean`](Family::mean) to half a turn
    /// after it.
    ///
    /// # Errors
    /// `x` is NaN, the member is not univariate, or an integral misses its tolerance.
    fn cdf(&self, x: f64) -> Result<f64> {
        Ok(self.view().shares(x)?.below)
    }

    /// `P(X > x)`, which keeps its digits in the upper tail.
    ///
    /// # Errors
    /// As for [`cdf`](Family::cdf).
    fn survival(&self, x: f64) -> Result<f64> {
        Ok(self.view().shares(x)?.above)
    }

    /// The least `x` with `P(X ≤ x) ≥ probability`; for 0, the lower end of the support.
    ///
    /// # Errors
    /// As for [`cdf`](Family::cdf), or `probability` is not in [0, 1], or `x` is too large for `f64`.
    fn quantile(&self, probability: f64) -> Result<f64> {
        self.view().quantile(Shares::from_below(probability))
    }

    /// The least `x` with `P(X > x) ≤ probability`, which keeps its digits in the upper tail.
    ///
    /// # Errors
    /// As for [`quantile`](Family::quantile).
    fn upper_quantile(&self, probability: f64) -> Result<f64> {
        self.view().quantile(Shares::from_above(probability))
    }

    /// Writes one random point, which takes [`Space::width`] entries. By default it inverts the CDF.
    ///
    /// # Errors
    /// As for [`quantile`](Family::quantile), or `point` is too short.
    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        self.view().draw_by_inversion(rng, point)
    }

    /// `count` random points, one after another, as [`ln_densities_of`](Family::ln_densities_of)
    /// takes them. The same `seed` gives the same points.
    ///
    /// # Errors
    /// As for [`draw`](Family::draw), or they would be more than 2³⁰ numbers.
    fn sample(&self, count: usize, seed: u64) -> Result<Vec<f64>> {
        self.view().sample(count, seed)
    }

    /// What this member shrinks to in the conventional posterior, as weights and points: its mean,
    /// its median if it has no mean, and its modes, sharing equally, if the mean is not in the support.
    ///
    /// # Errors
    /// That point cannot be found, or does not exist.
    fn shrunk(&self) -> Result<Vec<(f64, Numbers)>> {
        self.view().centre()
    }
}
