//! Any built-in family, chosen at run time.

use mutua_core::{Error, Result, Space};
use mutua_numerics::special::Shares;
use mutua_numerics::{Matrix, Numbers, Real, Scalar, outlined};
use rand::Rng;

use crate::multivariate::with_multivariate_families;
use crate::notation::Notation;
use crate::univariate::with_univariate_families;
use crate::{
    Bulk, Facts, Family, FamilyName, Moment, Moments, Parameter, Shortcuts, Site, Tail, Value, View,
};

/// Declares and exports each family, and defines a macro that adds their types to a list.
macro_rules! register {
    ($list:ident: $($module:ident: $($type:ident),+;)+) => {
        $(
            pub(crate) mod $module;
            $(pub use $module::$type;)+
        )+

        macro_rules! $list {
            ($callback:ident, $others:tt) => {
                $callback! { [$($($type)+)+] $others }
            };
        }
        pub(crate) use $list;
    };
}
pub(crate) use register;

/// Lets `rng.sample(&member)` draw a point.
macro_rules! random_points {
    ($type:ident, $output:ty, |$point:ident| $convert:expr) => {
        /// An entry that is beyond the range of `f64` is infinite.
        impl rand::distr::Distribution<$output> for crate::$type {
            fn sample<R: Rng + ?Sized>(&self, mut rng: &mut R) -> $output {
                let mut $point = Numbers::from_elem(f64::INFINITY, self.support().width());
                // With room for the point, a built-in family fails only by overflowing.
                let _ = self.draw(&mut rng, &mut $point);
                $convert
            }
        }
    };
}
random_points!(Distribution, Vec<f64>, |point| point.into_vec());
random_points!(Mixture, Vec<f64>, |point| point.into_vec());

macro_rules! define_distribution {
    ([$($univariate:ident)+] [$($other:ident)+]) => {
        define_distribution!($($univariate)+ $($other)+ Mixture);
        $(random_points!($univariate, f64, |point| point[0]);)+
        $(random_points!($other, Vec<f64>, |point| point.into_vec());)+
    };
    ($($type:ident)+) => {
        /// A member of any built-in family.
        ///
        /// It is parsed from `normal(0, 1)` or `normal(mean=0, sd=1)`, and with the feature `serde`
        /// from `{"family":"normal","mean":0,"sd":1}`. It is displayed in the second way.
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub enum Distribution {
            $(
                #[doc = concat!("A [`", stringify!($type), "`](crate::", stringify!($type), ").")]
                $type(crate::$type),
            )+
        }

        $(
            impl From<crate::$type> for Distribution {
                fn from(member: crate::$type) -> Self {
                    Self::$type(member)
                }
            }

            impl TryFrom<Distribution> for crate::$type {
                type Error = Error;

                fn try_from(member: Distribution) -> Result<Self> {
                    match member {
                        Distribution::$type(member) => Ok(member),
                        other => Err(Error::InvalidInput(format!(
                            "expected a `{}`, but found a `{}`",
                            Self::NAME,
                            other.name()
                        ))),
                    }
                }
            }

            impl std::fmt::Display for crate::$type {
                fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    Distribution::$type(Clone::clone(self)).fmt(formatter)
                }
            }

            #[cfg(feature = "serde")]
            crate::notation::serialization::through_distribution!($type);
        )+

        const FAMILIES: &[FamilyName] = &[$(FamilyName::of::<crate::$type>()),+];

        /// Evaluates `body` with `member` bound to the member inside.
        macro_rules! inside {
            ($distribution:expr, $member:ident => $body:expr) => {
                match $distribution {
                    $(Distribution::$type($member) => $body,)+
                }
            };
        }
    };
}
macro_rules! with_all_families {
    ($multivariate:tt []) => {
        with_univariate_families!(define_distribution, $multivariate);
    };
}
with_multivariate_families!(with_all_families, []);

impl Distribution {
    /// Every built-in family, with the names of its parameters.
    pub fn families() -> &'static [FamilyName] {
        FAMILIES
    }

    /// The parameters as they are written: by name, with vectors and matrices whole.
    pub fn arguments(&self) -> Vec<(&'static str, Value)> {
        inside!(self, member => member.arguments())
    }

    /// The member inside, if it is of the family `F`.
    pub fn downcast_ref<F: Family>(&self) -> Option<&F> {
        self.view().downcast_ref()
    }
}

/// Forwards methods. Each arm of a generic one is outlined, so that a caller on lanes stays small.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)+) => {$(
        fn $name(&self, $($argument: $type),*) -> $output {
            inside!(self, member => Family::$name(member, $($argument),*))
        }
    )+};
    ($(fn $name:ident<R: $bound:ident>($($argument:ident: $type:ty),*) -> $output:ty;)+) => {$(
        fn $name<R: $bound>(&self, $($argument: $type),*) -> $output {
            inside!(self, member => outlined!(R, Family::$name::<R>(member, $($argument),*)))
        }
    )+};
}

impl Family for Distribution {
    forward! {
        fn name() -> &'static str;
        fn signature() -> Vec<Parameter>;
        fn parameters() -> Numbers;
        fn support() -> Space;
        fn has_fixed_support() -> bool;
        fn has_stable_kernel() -> bool;
        fn shares_formula(x: f64) -> Option<Shares>;
        fn quantile_formula(shares: Shares) -> Option<f64>;
        fn bulk() -> Option<Bulk>;
        fn facts() -> Facts;
        fn shortcuts() -> &dyn Shortcuts;
        fn view() -> View<'_>;
        fn mean_vector() -> Result<Numbers>;
        fn covariance_matrix() -> Result<Matrix>;
        fn draw(rng: &mut dyn Rng, point: &mut [f64]) -> Result<()>;
        fn shrunk() -> Result<Vec<(f64, Numbers)>>;
    }

    forward! {
        fn precise_parameters<R: Real>() -> Numbers<R>;
        fn ln_kernel<R: Real>(parameters: &[R], point: &[R]) -> R;
        fn ln_normalizer<R: Real>(parameters: &[R]) -> R;
        fn kernel_constants<R: Real>(parameters: &[R]) -> Numbers<R>;
        fn ln_kernel_at<R: Real>(constants: &[R], x: Site<R>) -> R;
        fn ln_kernel_given<R: Real>(constants: &[R], point: &[R]) -> R;
        fn kl_formula<R: Real>(p: &[R], q: &[R]) -> Option<R>;
        fn natural_parameters<R: Real>(parameters: &[R]) -> Option<Numbers<R>>;
        fn expectation_parameters<R: Real>(parameters: &[R]) -> Option<Numbers<R>>;
        fn sufficient_statistic<R: Real>(point: &[R]) -> Option<Numbers<R>>;
        fn parameters_from_natural<R: Scalar>(natural: &[R]) -> Option<Numbers<R>>;
        fn parameters_from_expectation<R: Scalar>(expectation: &[R]) -> Option<Numbers<R>>;
        fn chernoff_formula<R: Scalar>(p: &[R], q: &[R], order: R) -> Option<R>;
        fn entropy_formula<R: Scalar>(parameters: &[R]) -> Option<R>;
        fn moment_formula<R: Scalar>(parameters: &[R], moment: Moment<R>) -> Option<R>;
        fn cross_entropy_formula<R: Scalar>(q: &[R], of_p: Moments<'_, R>) -> Option<R>;
        fn tails<R: Scalar>(parameters: &[R]) -> Option<[Tail<R>; 2]>;
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        inside!(self, member => member.with_parameters(parameters).map(Self::from))
    }

    fn is_same_family(&self, other: &Self) -> bool {
        self.view().is_same_family(other.view())
    }
}
