//! The ring ℤ[θ] of a totally real polynomial, and its units.

use mutua_core::{Error, Result, parallel};
use mutua_numerics::{Matrix, Real, Wide};
use num_bigint::BigInt;

use super::roots::{Enclosure, isolate, scaled_value, to_wide};

/// Of a coefficient, and of the highest power of a root in the lattice.
const MAX_BITS: usize = 1000;
const MAX_UNIT_COEFFICIENTS: usize = 128;
/// Binary places of each root, enough for the 74 digits of the lattice.
const PLACES: usize = 256;

pub(super) struct NumberField<'a> {
    polynomial: &'a [BigInt],
    roots: Vec<Enclosure>,
}

fn check_coefficients(coefficients: &[BigInt]) -> Result<()> {
    let bits = coefficients.iter().map(BigInt::bits).max().unwrap_or(0);
    Error::check_limit("the number of bits in a coefficient", bits as usize, MAX_BITS)
}

impl<'a> NumberField<'a> {
    pub(super) fn new(polynomial: &'a [BigInt]) -> Result<Self> {
        check_coefficients(polynomial)?;
        if polynomial.last() != Some(&BigInt::from(1)) {
            let cause = "the polynomial must be monic: its last coefficient must be 1";
            return Err(Error::InvalidInput(cause.into()));
        }
        // Fujiwara's bound on the roots, as a power of two.
        let terms = polynomial.iter().rev().zip(0..).skip(1);
        let bound =
            terms.map(|(term, k)| (term.bits() as usize).div_ceil(k)).max().unwrap_or(0) + 1;
        let bits = bound * (polynomial.len() - 2);
        Error::check_limit("the number of bits in the powers of a root", bits, MAX_BITS)?;
        let roots = isolate(polynomial, bound)?;
        let roots = parallel::map_indices(roots.len(), |j| {
            let mut root = roots[j].clone();
            root.narrow(polynomial, PLACES);
            root
        });
        Ok(Self { polynomial, roots })
    }

    /// The matrix of `θⱼˡ`.
    pub(super) fn embedded_basis(&self) -> Matrix<Wide> {
        let roots: Vec<_> =
            self.roots.iter().map(|root| to_wide(&root.left, root.places)).collect();
        Matrix::from_fn(roots.len(), roots.len(), |j, l| roots[j].powi(l as i32))
    }

    fn times_root(&self, mut element: Vec<BigInt>) -> Vec<BigInt> {
        element.insert(0, BigInt::ZERO);
        let overflow = element.pop().unwrap_or_default();
        element
            .iter_mut()
            .zip(self.polynomial)
            .for_each(|(entry, term)| *entry -= &overflow * term);
        element
    }

    /// The rows of the matrix of multiplication by an element, in the basis `1, θ, θ², …`.
    pub(super) fn multiplication(&self, element: &[BigInt]) -> Vec<Vec<BigInt>> {
        let degree = self.roots.len();
        let mut column = vec![BigInt::ZERO; degree];
        for coefficient in element.iter().rev() {
            column = self.times_root(column);
            column[0] += coefficient;
        }
        let mut rows = vec![Vec::with_capacity(degree); degree];
        for _ in 0..degree {
            rows.iter_mut().zip(&column).for_each(|(row, entry)| row.push(entry.clone()));
            column = self.times_root(column);
        }
        rows
    }

    /// An element's value at a root, to a relative 1e-18, or 0 if it is far below the range of `f64`.
    fn conjugate(&self, element: &[BigInt], root: &mut Enclosure) -> f64 {
        let reach = to_wide(&root.left, root.places).abs() + 1.0;
        let (_, slope) =
            element.iter().rfold((Wide::zero(), Wide::zero()), |(size, slope), term| {
                (size * reach + to_wide(term, 0).abs(), slope * reach + size)
            });
        loop {
            let scaled = scaled_value(element, &root.left, root.places);
            let value = to_wide(&scaled, root.places * element.len().saturating_sub(1));
            let error = slope * Wide::from(0.5).powi(root.places as i32);
            if error.less(value.abs() * 1e-18) || f64::from(error) == 0.0 {
                return value.into();
            }
            root.narrow(self.polynomial, root.places * 3 / 2);
        }
    }

    /// The conjugates of each unit, which are checked to be those of a totally positive one.
    pub(super) fn conjugates_of_units(&self, units: &[Vec<BigInt>]) -> Result<Vec<Vec<f64>>> {
        for unit in units {
            Error::check_limit(
                "a unit's number of coefficients",
                unit.len(),
                MAX_UNIT_COEFFICIENTS,
            )?;
            check_coefficients(unit)?;
        }
        let by_root = parallel::map_indices(self.roots.len(), |j| {
            let mut root = self.roots[j].clone();
            units.iter().map(|unit| self.conjugate(unit, &mut root)).collect::<Vec<_>>()
        });
        let checked = |k: usize| {
            let conjugates: Vec<_> = by_root.iter().map(|values| values[k]).collect();
            let refuse = |cause: &str| Err(Error::InvalidInput(format!("unit {}: {cause}", k + 1)));
            // The norm is an integer, so even a rough product says whether it is ±1.
            let norm = conjugates.iter().fold(Wide::one(), |product, &factor| product * factor);
            if !conjugates.iter().all(|conjugate| conjugate.is_normal()) {
                refuse("a conjugate is zero, or beyond the range of 64-bit numbers")
            } else if norm.abs().above(1.5) {
                refuse(&format!("its norm is {:.3e}, so it is not a unit", f64::from(norm)))
            } else if conjugates.iter().any(|&conjugate| conjugate < 0.0) {
                refuse("it has a negative conjugate; use its square")
            } else {
                Ok(conjugates)
            }
        };
        (0..units.len()).map(checked).collect()
    }
}
