//! Differential forms.

mod terms;

use std::collections::{BTreeMap, BTreeSet};

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Real};

use terms::{Terms, factors};

use crate::check::check_dimension;
use crate::linear::rank;
use crate::map::fitted;
use crate::symbol::fail;
use crate::{Function, Map, Symbol, VectorField};

/// A differential form of any degree. Only the terms that can be non-zero are held.
///
/// `dx ∧ dy` is 1 on `(∂x, ∂y)`. Mistakes are reported as for a [`Map`].
///
/// ```
/// use mutua_symplectic::{Form, random_points};
///
/// // On the half-plane, d(dm / s) = dm ∧ ds / s².
/// let primitive = Form::new(2, |x| [([0], 1.0 / x[1])]);
/// let area = Form::new(2, |x| [([0, 1], 1.0 / (x[1] * x[1]))]);
/// let points = random_points(&[-2.0..2.0, 0.5..2.0], 10, 1);
/// assert!(primitive.d().residual(&area, &points)? < 1e-15);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Form {
    degree: usize,
    indices: Vec<Vec<usize>>,
    coefficients: Map,
}

impl Form {
    /// The sum of the terms `([i, j, …], c)`, each of which is `c dxᵢ ∧ dxⱼ ∧ …`. Indices count from
    /// 0, and may be in any order.
    pub fn new<const DEGREE: usize, I: IntoIterator<Item = ([usize; DEGREE], Symbol)>>(
        dimension: usize,
        terms: impl FnOnce(&[Symbol]) -> I,
    ) -> Self {
        Self::record(dimension, DEGREE, |x| {
            terms(x).into_iter().map(|(indices, term)| (indices.to_vec(), term)).collect()
        })
    }

    fn record(dimension: usize, degree: usize, terms: impl FnOnce(&[Symbol]) -> Terms) -> Self {
        let mut indices = Vec::new();
        let coefficients = Map::new(dimension, |x| kept(terms(x), dimension, &mut indices));
        Self { degree, indices, coefficients }
    }

    fn terms(&self, x: &[Symbol]) -> Terms {
        Terms(self.indices.iter().cloned().zip(self.coefficients.apply(x)).collect())
    }

    /// The dimension of the space.
    pub fn dimension(&self) -> usize {
        self.coefficients.dimension()
    }

    /// The number of vectors that it takes.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// Its terms at a point, by their increasing indices. A term that is left out is zero.
    ///
    /// # Errors
    /// As for [`Map::at`].
    pub fn at(&self, point: &[f64]) -> Result<BTreeMap<Vec<usize>, f64>> {
        Ok(self.indices.iter().cloned().zip(self.coefficients.at(point)?).collect())
    }

    /// The sum of two forms of one degree.
    #[must_use]
    pub fn plus(&self, other: &Self) -> Self {
        Self::record(self.dimension(), self.degree, |x| {
            other.check_degree(self.degree).unwrap_or_else(fail);
            self.terms(x).0.into_iter().chain(other.terms(x).0).collect()
        })
    }

    /// The form times a number.
    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        self.times(&Function::new(self.dimension(), |_| factor.into()))
    }

    /// The form times a function.
    #[must_use]
    pub fn times(&self, function: &Function) -> Self {
        self.wedge(&function.into())
    }

    /// The exterior product `self ∧ other`.
    #[must_use]
    pub fn wedge(&self, other: &Self) -> Self {
        Self::record(self.dimension(), self.degree + other.degree, |x| {
            self.terms(x).wedge(&other.terms(x))
        })
    }

    /// `self ∧ … ∧ self`, with `count` factors.
    #[must_use]
    pub fn power(&self, count: usize) -> Self {
        let one = Self::new(self.dimension(), |_| [([], Symbol::one())]);
        (0..count).fold(one, |power, _| power.wedge(self))
    }

    /// The exterior derivative.
    #[must_use]
    pub fn d(&self) -> Self {
        Self::record(self.dimension(), self.degree + 1, |x| {
            let slopes = self.coefficients.jacobian(x);
            let mut derivative = Terms::default();
            for (term, indices) in self.indices.iter().enumerate() {
                for (i, &slope) in slopes.row(term).iter().enumerate() {
                    derivative.add([&[i], &indices[..]].concat(), slope);
                }
            }
            derivative
        })
    }

    /// The interior product `ι_X`, which puts the field in the first place. On a 0-form it is 0.
    #[must_use]
    pub fn interior(&self, field: &VectorField) -> Self {
        Self::record(self.dimension(), self.degree.saturating_sub(1), |x| {
            let vector = fitted(field.apply(x), x.len());
            let mut contracted = Terms::default();
            for (indices, coefficient) in self.terms(x).0 {
                for (i, rest, sign) in factors(&indices) {
                    contracted.add(rest, coefficient * vector[i] * sign);
                }
            }
            contracted
        })
    }

    /// The Lie derivative `L_X = ι_X d + d ι_X`.
    #[must_use]
    pub fn lie_derivative(&self, field: &VectorField) -> Self {
        let along = self.d().interior(field);
        if self.degree == 0 { along } else { along.plus(&self.interior(field).d()) }
    }

    /// The pull-back `φ* self`, a form on the domain of φ.
    #[must_use]
    pub fn pull_back(&self, map: &Map) -> Self {
        Self::record(map.dimension(), self.degree, |x| {
            let (image, jacobian) = (map.apply(x), map.jacobian(x));
            let differential = |i: usize| -> Terms {
                jacobian.row(i).iter().enumerate().map(|(j, &slope)| (vec![j], slope)).collect()
            };
            let pulled = |(indices, coefficient): (Vec<usize>, Symbol)| {
                let scalar = Terms::from_iter([(vec![], coefficient)]);
                indices.iter().fold(scalar, |product, &i| product.wedge(&differential(i))).0
            };
            // If the dimensions do not fit, the coefficients are zeros and the fault is recorded.
            let terms = self.terms(&image).0.into_iter().filter(|(_, term)| !term.vanishes());
            terms.flat_map(pulled).collect()
        })
    }

    /// The largest [`residual`](crate::residual) between the coefficients of the two forms.
    ///
    /// # Errors
    /// As for [`Map::residual`]; or the degrees differ.
    pub fn residual(&self, other: &Self, points: &[Vec<f64>]) -> Result<f64> {
        other.check_degree(self.degree)?;
        check_dimension(other.dimension(), self.dimension())?;
        let all: BTreeSet<_> = self.indices.iter().chain(&other.indices).collect();
        let [left, right] = [self, other].map(|form| {
            Map::new(form.dimension(), |x| {
                let terms = form.terms(x);
                all.iter().map(move |&indices| terms.coefficient(indices))
            })
        });
        left.residual(&right, points)
    }

    /// The largest coefficient at these points: the residual of `self = 0`.
    ///
    /// # Errors
    /// As for [`Map::size`].
    pub fn size(&self, points: &[Vec<f64>]) -> Result<f64> {
        self.coefficients.size(points)
    }

    /// The rank of `v ↦ ι_v self` at a point. The form is non-degenerate where that is the dimension.
    ///
    /// # Errors
    /// As for [`Map::at`].
    pub fn rank_at(&self, point: &[f64]) -> Result<usize> {
        let mut rows: BTreeMap<Vec<usize>, Vec<f64>> = BTreeMap::new();
        for (indices, coefficient) in self.at(point)? {
            for (i, rest, sign) in factors(&indices) {
                rows.entry(rest).or_insert_with(|| vec![0.0; point.len()])[i] = sign * coefficient;
            }
        }
        let rows: Vec<_> = rows.into_values().collect();
        Ok(rank(&Matrix::from_fn(rows.len(), point.len(), |i, j| rows[i][j])))
    }

    pub(crate) fn check_degree(&self, expected: usize) -> Result<()> {
        if self.degree == expected {
            return Ok(());
        }
        let found = self.degree;
        Err(Error::InvalidInput(format!("a form has degree {found} where {expected} is needed")))
    }

    /// The indices of each term.
    pub(crate) fn indices(&self) -> &[Vec<usize>] {
        &self.indices
    }

    /// The map to the coefficient of each term.
    pub(crate) fn coefficients(&self) -> &Map {
        &self.coefficients
    }

    /// The components of a 1-form.
    pub(crate) fn covector(&self, x: &[Symbol]) -> Vec<Symbol> {
        self.check_degree(1).unwrap_or_else(fail);
        let terms = self.terms(x);
        (0..x.len()).map(|i| terms.coefficient(&[i])).collect()
    }

    /// The antisymmetric matrix of a 2-form.
    pub(crate) fn matrix(&self, x: &[Symbol]) -> Matrix<Symbol> {
        let terms = self.terms(x);
        let upper = |i, j| terms.coefficient(&[i, j]);
        Matrix::from_fn(x.len(), x.len(), |i, j| upper(i, j) - upper(j, i))
    }

    /// That matrix as a map, row by row.
    pub(crate) fn matrix_map(&self) -> Map {
        Map::new(self.dimension(), |x| self.matrix(x).entries().to_vec())
    }
}

/// The coefficients that are worth holding; their indices go to `indices`.
fn kept(terms: Terms, dimension: usize, indices: &mut Vec<Vec<usize>>) -> Vec<Symbol> {
    let mut coefficients = Vec::new();
    for (term, coefficient) in terms.0 {
        if let Some(index) = term.last().filter(|&&index| index >= dimension) {
            fail(Error::InvalidInput(format!(
                "there is no coordinate {index} among {dimension}; they count from 0"
            )));
        } else if !coefficient.vanishes() {
            indices.push(term);
            coefficients.push(coefficient);
        }
    }
    coefficients
}

impl From<&Function> for Form {
    fn from(function: &Function) -> Self {
        Self::new(function.dimension(), |x| [([], function.apply(x))])
    }
}
