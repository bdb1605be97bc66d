//! The macro that gives a built-in family its type, constructor and notation.

use mutua_core::{Error, Result, Space};

/// The values that a scalar parameter may take.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Range {
    Finite,
    Positive,
    NonNegative,
    Probability,
    PositiveProbability,
    Angle,
    Count,
}

impl Range {
    #[inline]
    pub(crate) fn check(self, name: &str, value: f64) -> Result<f64> {
        let (holds, requirement) = match self {
            Self::Finite | Self::Angle => (value.is_finite(), "a finite number"),
            Self::Positive => (value > 0.0 && value.is_finite(), "positive and finite"),
            Self::NonNegative => {
                (value >= 0.0 && value.is_finite(), "zero or positive, and finite")
            }
            Self::Probability => ((0.0..=1.0).contains(&value), "a probability from 0 to 1"),
            Self::PositiveProbability => (value > 0.0 && value <= 1.0, "above 0 and at most 1"),
            Self::Count => (
                (0.0..=1e15).contains(&value) && value.fract() == 0.0,
                "a whole number from 0 to 1e15",
            ),
        };
        // Adding zero turns −0 into 0.
        if holds {
            Ok(value + 0.0)
        } else {
            Err(Error::invalid_parameter(name, requirement, value))
        }
    }

    /// A value for the parameter in this `place`. They rise, as the ends of an interval must.
    pub(crate) fn example(self, place: Option<u8>) -> f64 {
        match self {
            Self::Finite | Self::Angle => place.map_or(0.0, f64::from),
            Self::Positive | Self::NonNegative | Self::Count => 1.0,
            Self::Probability | Self::PositiveProbability => 0.5,
        }
    }

    pub(crate) fn space(self) -> Space {
        match self {
            Self::Finite => Space::LINE,
            Self::Positive | Self::NonNegative => Space::POSITIVE,
            Self::Probability | Self::PositiveProbability => Space::UNIT_INTERVAL,
            Self::Angle => Space::Circle,
            Self::Count => Space::NATURAL_NUMBERS,
        }
    }
}

/// Defines a family of scalar parameters: its type, checked constructor, accessors and notation,
/// and a macro `basics!()` for the methods of `Family` that follow from them. A parameter's name
/// may be followed by a list of the names that its column can have in a table.
macro_rules! family {
    (
        $(#[$doc:meta])*
        $type:ident = $name:literal {
            $($field:ident $([$($column:literal),+])?: $range:ident, $role:ident;)+
        }
        $(where $relation:expr)?
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub struct $type {
            $($field: f64),+
        }

        impl $type {
            /// The member with these parameters.
            ///
            /// # Errors
            /// A parameter is out of range; the error names it.
            #[inline]
            pub fn new($($field: f64),+) -> mutua_core::Result<Self> {
                let member = Self {
                    $($field: $crate::univariate::definition::Range::$range.check(stringify!($field), $field)?),+
                };
                $($relation(&member)?;)?
                Ok(member)
            }

            $(
                #[doc = concat!("The parameter `", stringify!($field), "`.")]
                #[inline]
                pub fn $field(&self) -> f64 {
                    self.$field
                }
            )+
        }

        impl $crate::notation::Notation for $type {
            const NAME: &'static str = $name;
            const PARAMETERS: &'static [&'static str] = &[$(stringify!($field)),+];
            const SHAPES: &'static [$crate::Shape] = &[$crate::Shape::Number; Self::PARAMETERS.len()];
            const COLUMNS: &'static [&'static [&'static str]] = &[$(&[$($($column),+)?]),+];

            fn from_arguments(given: &mut $crate::notation::Arguments) -> mutua_core::Result<Self> {
                Self::new($(given.number(stringify!($field))?),+)
            }

            fn like(_size: usize) -> mutua_core::Result<Self> {
                let mut places = 0..;
                Self::new($($crate::univariate::definition::Range::$range.example(places.next())),+)
            }
        }

        macro_rules! basics {
            () => {
                const KERNEL: $crate::KernelKind = $crate::KernelKind::AtSites;

                fn name(&self) -> &'static str {
                    $name
                }

                fn has_stable_kernel(&self) -> bool {
                    true
                }

                // Inlined, it would compile the whole erased family again in the crate that calls it.
                #[inline(never)]
                fn view(&self) -> $crate::View<'_> {
                    $crate::View::new(self)
                }

                fn is_same_family(&self, other: &Self) -> bool {
                    $(($crate::Role::$role != $crate::Role::Fixed || self.$field == other.$field))&&+
                }

                fn signature(&self) -> Vec<$crate::Parameter> {
                    vec![$($crate::Parameter {
                        name: stringify!($field),
                        space: $crate::univariate::definition::Range::$range.space(),
                        role: $crate::Role::$role,
                    }),+]
                }

                #[inline]
                fn parameters(&self) -> mutua_numerics::Numbers {
                    smallvec::smallvec![$(self.$field),+]
                }

                #[inline(always)]
                fn precise_parameters<R: Real>(&self) -> mutua_numerics::Numbers<R> {
                    smallvec::smallvec![$(R::constant(self.$field)),+]
                }

                #[inline]
                fn with_parameters(&self, parameters: &[f64]) -> mutua_core::Result<Self> {
                    match *parameters {
                        [$($field),+] => Self::new($($field),+),
                        _ => Err($crate::univariate::definition::wrong_count(self, parameters.len())),
                    }
                }

                #[inline(always)]
                fn ln_kernel_given<R: Real>(&self, constants: &[R], point: &[R]) -> R {
                    self.ln_kernel_at(constants, $crate::Site::at(point[0]))
                }

                #[inline(always)]
                fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
                    self.ln_kernel_at(&self.kernel_constants(parameters), $crate::Site::at(point[0]))
                }
            };
        }
    };
}
pub(crate) use family;

/// The error for a slice of `found` parameters that does not fit `family`.
pub(crate) fn wrong_count(family: &impl crate::Family, found: usize) -> Error {
    let (name, count) = (family.name(), family.parameters().len());
    Error::InvalidInput(format!("this `{name}` takes {count} numbers as parameters, not {found}"))
}
