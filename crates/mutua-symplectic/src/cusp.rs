//! Hilbert modular cusps: quotients of a leaf `ℍⁿ × ℍⁿ` by scalings, and then by a lattice.

mod bundle;
mod field;
mod roots;

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Wide};
use num_bigint::BigInt;

pub use bundle::{Bundle, Reduced};
use field::NumberField;

use crate::check::{check_dimension, check_point};
use crate::linear::solve_vector;
use crate::normals::{LeafPair, Sigma, check_variables};
use crate::{Map, Symbol};

/// A bundle of tori `T²ⁿ` over `T²ⁿ⁻¹ × ℝ`, from a totally real field of degree `2n`.
///
/// The field's `2n` real embeddings, in increasing order of the root θ, are the coordinates
/// `m₁, M₁ − ε₁, m₂, …` of the fibre. The lattice is ℤ\[θ\], and the scalings are the conjugates of
/// `2n − 1` independent, totally positive units. λ± and `H = ln Π sᵢSᵢ` descend to the quotient.
///
/// ```
/// use mutua_symplectic::Cusp;
///
/// let cusp = Cusp::new(1)?;
/// assert_eq!(format!("{:?}", cusp.polynomial()), "[-2, 0, 1]");
/// assert_eq!(format!("{:?}", cusp.monodromies()), "[[[3, 4], [2, 3]]]");
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Cusp {
    polynomial: Vec<BigInt>,
    monodromies: Vec<Vec<Vec<BigInt>>>,
    lattice: Matrix<Wide>,
    bundle: Bundle,
}

impl Cusp {
    /// The largest `n`. A little beyond it the scalings leave the range of `f64`.
    pub const MAX_VARIABLES: usize = 32;

    /// A cusp for `n`-variate normals, with ε = 0.
    ///
    /// The polynomial is `Π (x − aₖ) − 1` over the `2n` odd numbers `aₖ` nearest zero. It makes each
    /// `θ − aₖ` a unit, and the squares of all but the last are the scalings.
    ///
    /// # Errors
    /// Unless `n` is from 1 to [`MAX_VARIABLES`](Self::MAX_VARIABLES).
    pub fn new(n: usize) -> Result<Self> {
        Self::check_size(n)?;
        let nodes: Vec<i64> = (1 - 2 * n as i64..2 * n as i64).step_by(2).collect();
        let mut polynomial = vec![BigInt::from(1)];
        for &node in &nodes {
            polynomial.insert(0, BigInt::ZERO);
            for k in 1..polynomial.len() {
                let term = &polynomial[k] * node;
                polynomial[k - 1] -= term;
            }
        }
        polynomial[0] -= 1;
        let square = |&node: &i64| [node * node, -2 * node, 1].map(BigInt::from).to_vec();
        Self::from_units(&polynomial, &nodes[..2 * n - 1].iter().map(square).collect::<Vec<_>>())
    }

    /// The cusp of a monic polynomial of degree `2n` and `2n − 1` units, each a polynomial in its
    /// root. Coefficients come constant term first.
    ///
    /// Roots and units are checked in integer arithmetic. That the polynomial is irreducible follows
    /// from Dirichlet's theorem: a product of fields has fewer independent units.
    ///
    /// # Errors
    /// The roots are not all real and distinct; a unit is not one, or has a negative conjugate; the
    /// units are dependent; or a coefficient, a power of a root or a conjugate is beyond `f64`.
    pub fn from_units(polynomial: &[BigInt], units: &[Vec<BigInt>]) -> Result<Self> {
        let degree = polynomial.len().saturating_sub(1);
        if degree == 0 || !degree.is_multiple_of(2) {
            return Err(Error::invalid_parameter("degree", "even and positive", degree as f64));
        }
        Self::check_size(degree / 2)?;
        if units.len() != degree - 1 {
            return Err(Error::InvalidInput(format!(
                "a field of degree {degree} needs {} of its units, not {}",
                degree - 1,
                units.len()
            )));
        }
        let field = NumberField::new(polynomial)?;
        let scalings = field.conjugates_of_units(units)?;
        Ok(Self {
            bundle: Bundle::new(&vec![0.0; degree / 2], scalings)?,
            monodromies: units.iter().map(|unit| field.multiplication(unit)).collect(),
            lattice: field.embedded_basis(),
            polynomial: polynomial.to_vec(),
        })
    }

    fn check_size(n: usize) -> Result<()> {
        Error::check_limit("the number of variables", n, Self::MAX_VARIABLES)?;
        check_variables(n)
    }

    /// The same cusp with its second factor centred on ε.
    ///
    /// # Errors
    /// Unless ε is `n` finite numbers.
    pub fn with_epsilon(self, epsilon: &[f64]) -> Result<Self> {
        Ok(Self { bundle: Bundle::new(epsilon, self.bundle.scalings().to_vec())?, ..self })
    }

    /// The field's polynomial, constant term first.
    pub fn polynomial(&self) -> &[BigInt] {
        &self.polynomial
    }

    /// The rows of each `Aₖ`, with `diag(ζ(k)) B = B Aₖ`. They commute and have determinant 1.
    pub fn monodromies(&self) -> &[Vec<Vec<BigInt>>] {
        &self.monodromies
    }

    /// The rows of `B`, whose columns `1, θ, θ², …` are a basis of the lattice.
    pub fn lattice(&self) -> Vec<Vec<f64>> {
        let row = |j| self.lattice.row(j).iter().map(|&entry| entry.into()).collect();
        (0..self.lattice.rows()).map(row).collect()
    }

    /// The quotient by the scalings alone, which holds them.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    /// The translation of `(m, s, M, S)` by the lattice vector with these coordinates.
    ///
    /// # Errors
    /// Unless there are `2n` of them.
    pub fn translation(&self, steps: &[i64]) -> Result<Map> {
        let shift = self.lattice_vector(steps)?;
        Ok(Map::new(2 * steps.len(), |x| {
            let mut moved = x.to_vec();
            for (j, &shift) in shift.iter().enumerate() {
                moved[self.bundle.location(j)] += Symbol::from(f64::from(shift));
            }
            moved
        }))
    }

    fn lattice_vector(&self, steps: &[i64]) -> Result<Vec<Wide>> {
        check_dimension(steps.len(), self.lattice.rows())?;
        let steps: Vec<_> = steps.iter().map(|&step| roots::to_wide(&step.into(), 0)).collect();
        Ok(self.lattice.times(&Matrix::from_column(&steps)).entries().to_vec())
    }

    /// The equivalent of a point `(m, s, M, S)` in the fundamental domain: that of the
    /// [`Bundle`] for the scales, and for the fibre the cell `B · [−½, ½]²ⁿ`.
    ///
    /// # Errors
    /// As for [`Bundle::reduce`]; or the point is so many cells away that `f64` cannot tell them apart.
    pub fn reduce(&self, point: &[f64]) -> Result<Reduced> {
        let mut reduced = self.bundle.reduce(point)?;
        let places = 0..self.lattice.rows();
        let fibre: Vec<_> = places
            .map(|j| Wide::from(reduced.point[self.bundle.location(j)]) - self.bundle.centre(j))
            .collect();
        for cells in solve_vector(&self.lattice, &fibre).into_iter().map(f64::from) {
            if cells.is_nan() || cells.abs() > 1e15 {
                return Err(Error::Undefined(format!(
                    "the point is {cells:.1e} cells from the fundamental domain, so its digits do \
                     not say where in a cell it lies"
                )));
            }
            reduced.steps.push(cells.round() as i64);
        }
        for (j, shift) in self.lattice_vector(&reduced.steps)?.into_iter().enumerate() {
            reduced.point[self.bundle.location(j)] =
                (fibre[j] - shift + self.bundle.centre(j)).into();
        }
        Ok(reduced)
    }

    /// Follows the field `Y` for `time` from this lift of a point, and reduces the end.
    ///
    /// `Y` does not descend, because translations of `m` change it: another lift of the same point
    /// leads elsewhere.
    ///
    /// # Errors
    /// As for [`reduce`](Self::reduce); or the flow leaves the range of `f64`.
    pub fn follow(&self, point: &[f64], time: f64) -> Result<Reduced> {
        check_point(point, 2 * self.lattice.rows())?;
        let pair = LeafPair::new(self.lattice.rows() / 2, Sigma)?;
        self.reduce(&pair.flow(time)?.at(point)?)
    }
}
