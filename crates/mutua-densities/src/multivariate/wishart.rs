//! The Wishart and inverse Wishart families.

pub(super) mod formulas;

use mutua_core::{Error, Estimate};

use super::comparison::{Comparison, estimate};
use super::definite::{
    Definite, factor_of, from_coefficients, if_definite, inverse_of, ln_determinant, positions,
    to_coefficients,
};
use super::prelude::*;

/// The distribution of a sum of `df` outer products of centred normal vectors with covariance
/// `scale`. Its mean is `df · scale`. A point is the upper triangle of a matrix `X`, row by row.
///
/// Its sufficient statistic is `ln det X` and then that triangle, and its first natural parameter is `df / 2`.
#[derive(Debug, Clone, PartialEq)]
pub struct Wishart {
    df: f64,
    scale: Definite,
}

/// The distribution of the inverse of a [`Wishart`] matrix whose scale is the inverse of `scale`.
/// Its mean is `scale / (df − d − 1)`.
///
/// Its sufficient statistic and natural parameters are those of that Wishart matrix.
#[derive(Debug, Clone, PartialEq)]
pub struct InverseWishart {
    df: f64,
    scale: Definite,
}

/// The items that the two families share word for word.
macro_rules! df_and_scale {
    ($family:ident, $name:literal) => {
        impl $family {
            /// The distribution with `df` degrees of freedom, and these rows of its `d × d` `scale`.
            ///
            /// # Errors
            /// `df` is not finite and above `d − 1`, or `scale` is not a valid covariance for
            /// [`MultivariateNormal::new`](crate::MultivariateNormal::new).
            pub fn new(df: f64, scale: &[impl AsRef<[f64]>]) -> Result<Self> {
                let scale = Definite::from_rows("scale", scale)?;
                Ok(Self { df: checked_df(df, scale.size())?, scale })
            }

            pub(super) fn from_parameters(size: usize, parameters: &[f64]) -> Result<Self> {
                let scale = Definite::from_triangle("scale", size, &parameters[1..])?;
                Ok(Self { df: checked_df(parameters[0], size)?, scale })
            }

            /// The degrees of freedom.
            pub fn df(&self) -> f64 {
                self.df
            }

            /// The scale matrix.
            pub fn scale(&self) -> Matrix {
                self.scale.matrix()
            }

            /// How many rows a point has.
            pub fn dimension(&self) -> usize {
                self.scale.size()
            }
        }

        impl Notation for $family {
            const NAME: &'static str = $name;
            const PARAMETERS: &'static [&'static str] = &["df", "scale"];
            const SHAPES: &'static [Shape] = &[Shape::Number, Shape::Matrix];

            fn like(size: usize) -> Result<Self> {
                Ok(Self { scale: Definite::identity("scale", size)?, df: size as f64 })
            }

            fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
                Self::new(arguments.number("df")?, &arguments.matrix("scale")?)
            }
        }
    };
    (Family) => {
        basics!();

        fn signature(&self) -> Vec<Parameter> {
            let above = Space::Interval { low: self.dimension() as f64 - 1.0, high: f64::INFINITY };
            vec![
                Parameter { name: "df", space: above, role: Role::Shape },
                Parameter { name: "scale", space: self.support(), role: Role::Shape },
            ]
        }

        fn parameters(&self) -> Numbers {
            [&[self.df], self.scale.triangle()].concat().into()
        }

        fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
            checks::count(self, parameters, 1 + self.scale.triangle().len())?;
            Self::from_parameters(self.dimension(), parameters)
        }

        fn support(&self) -> Space {
            Space::PositiveDefinite { size: self.dimension() }
        }

        fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
            formulas::ln_normalizer(self.dimension(), parameters[0])
        }
    };
}
df_and_scale!(Wishart, "wishart");
df_and_scale!(InverseWishart, "inverse_wishart");

// It comes after the macro, which it uses.
mod inverse;

fn checked_df(df: f64, size: usize) -> Result<f64> {
    let least = size - 1;
    if df > least as f64 && df.is_finite() {
        return Ok(df);
    }
    Err(Error::invalid_parameter("df", format!("finite and above {least} in dimension {size}"), df))
}

fn prefixed<R: Real>(first: R, rest: impl IntoIterator<Item = R>) -> Numbers<R> {
    [first].into_iter().chain(rest).collect()
}

/// The row and column of each entry of a point, unless their covariances would be too many.
fn entry_covariances(size: usize, entry: impl Fn([usize; 4]) -> f64) -> Result<Matrix> {
    let positions: Vec<_> = positions(size).collect();
    checks::covariances(positions.len(), |a, b| {
        entry([positions[a].0, positions[a].1, positions[b].0, positions[b].1])
    })
}

/// Bartlett's triangular `A`, for which `A Aᵀ` is a Wishart matrix of unit scale.
fn bartlett_factor(rng: &mut dyn Rng, df: f64, size: usize) -> Matrix {
    Matrix::from_fn(size, size, |i, j| match j.cmp(&i) {
        std::cmp::Ordering::Less => draws::standard_normal(rng),
        std::cmp::Ordering::Equal => {
            (0.5 * (draws::ln_gamma_variate(rng, 0.5 * (df - i as f64)) + f64::ln_2())).exp()
        }
        std::cmp::Ordering::Greater => 0.0,
    })
}

/// Writes the upper triangle of `root rootᵀ`.
pub(super) fn write_square(root: &Matrix, point: &mut [f64]) -> Result<()> {
    let point = checks::room(point, root.rows() * (root.rows() + 1) / 2)?;
    for (entry, value) in point.iter_mut().zip(root.times(&root.transpose()).upper_triangle()) {
        *entry = value;
    }
    checks::representable("a random matrix", point)
}

impl Family for Wishart {
    df_and_scale!(Family);

    fn facts(&self) -> Facts {
        Facts::of(Metric::Wishart { size: self.dimension(), inverse: false })
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        let (size, df) = (self.dimension(), parameters[0]);
        let mean: Numbers<R> = parameters[1..].iter().map(|&entry| entry * df).collect();
        let point = factor_of(size, point);
        let volume = ln_determinant(&point) * (size + 1) as f64;
        (Comparison::of_factors(point, &factor_of(size, &mean), [&[], &[]]).divergence * df
            + volume)
            * -0.5
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(formulas::kl(
            p[0],
            q[0],
            &Comparison::new(self.dimension(), &p[1..], &q[1..], [&[], &[]]),
        ))
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        let mean_ln_determinant = self.expectation_parameters(parameters)?[0];
        Some(formulas::entropy(self.dimension(), parameters[0], mean_ln_determinant))
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let inverse = inverse_of(self.dimension(), &parameters[1..]);
        Some(prefixed(
            parameters[0] * 0.5,
            to_coefficients(self.dimension(), inverse.upper_triangle()),
        ))
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(formulas::expectation(self.dimension(), parameters[0], &parameters[1..]))
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(prefixed(ln_determinant(&factor_of(self.dimension(), point)), point.iter().copied()))
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        Some(inverted(self.dimension(), &inverse_from_natural(self.dimension(), natural)?))
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        formulas::from_expectation(self.dimension(), expectation)
    }

    fn mean_vector(&self) -> Result<Numbers> {
        let mean: Numbers = self.scale.triangle().iter().map(|entry| entry * self.df).collect();
        checks::representable("the mean", &mean).map(|()| mean)
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let v = self.scale();
        entry_covariances(self.dimension(), |[i, j, k, l]| {
            self.df * (v[(i, k)] * v[(j, l)] + v[(i, l)] * v[(j, k)])
        })
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        write_square(
            &self.scale.factor().times(&bartlett_factor(rng, self.df, self.dimension())),
            point,
        )
    }
}

/// The same `df`, and the inverse of the scale.
fn inverted<R: Real>(size: usize, parameters: &[R]) -> Numbers<R> {
    prefixed(parameters[0], inverse_of(size, &parameters[1..]).upper_triangle())
}

/// The parameters of the inverse Wishart distribution with these natural parameters.
fn inverse_from_natural<R: Scalar>(size: usize, natural: &[R]) -> Option<Numbers<R>> {
    let (df, scale) =
        (natural[0] * 2.0, if_definite(size, from_coefficients(size, &natural[1..]))?);
    df.above(size as f64 - 1.0).then(|| prefixed(df, scale))
}

impl Shortcuts for Wishart {
    fn quick_kl(&self, other: View<'_>) -> Option<Estimate> {
        let other: &Self = other.downcast_ref()?;
        let scales = Comparison::quick(&self.scale, &other.scale, [&[], &[]]);
        estimate(formulas::kl(Tracked::exact(self.df), Tracked::exact(other.df), &scales))
    }
}
