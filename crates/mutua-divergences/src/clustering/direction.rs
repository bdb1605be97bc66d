//! The two directions of KL between a row and a centre.

use std::fmt;
use std::str::FromStr;

use mutua_core::{Error, Result};
use mutua_densities::{Family, Formulas, Members};
use mutua_numerics::{Numbers, Scalar};

use crate::centroid::{centroid, counted_rows, rounded};
use crate::{Neighbour, Pairwise, PairwiseMatrix};

/// Which KL a centre minimises, by the posterior whose mode that centre is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Direction {
    /// KL(row ‖ centre). The centre covers its rows: it is their [`right_centroid`](crate::right_centroid).
    #[default]
    Population,
    /// KL(centre ‖ row). The centre is what its rows agree on: their [`left_centroid`](crate::left_centroid).
    Consensus,
}

impl Direction {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Population, Self::Consensus];

    /// The name that it is written and parsed by.
    pub fn name(self) -> &'static str {
        if self == Self::Population { "population" } else { "consensus" }
    }

    /// The centroid of `members`. Without `weights`, all count equally.
    ///
    /// # Errors
    /// As for [`left_centroid`](crate::left_centroid).
    pub fn centroid<F: Family>(
        self,
        members: &Members<'_, F>,
        weights: Option<&[f64]>,
    ) -> Result<F> {
        let rows = counted_rows(members.view(), weights)?;
        members.like().with_parameters(&rounded(&centroid(members.view(), &rows, self)?))
    }

    /// The KL between each of the `rows` and each of the `centres`, row by row.
    ///
    /// # Errors
    /// As for [`Pairwise::matrix`].
    pub fn divergences<F: Family>(self, rows: &Members<'_, F>, centres: &[F]) -> Result<Vec<f64>> {
        let (matrix, count) = (self.matrix(rows, centres)?, centres.len());
        Ok((0..rows.len() * count).map(|k| self.entry(&matrix, k / count, k % count)).collect())
    }

    /// The nearest of the `centres` to each of the `rows`, and the largest relative error of their KL.
    ///
    /// # Errors
    /// There are no centres, or a KL has no answer.
    pub fn assign<F: Family>(
        self,
        rows: &Members<'_, F>,
        centres: &[F],
    ) -> Result<(Vec<Neighbour>, f64)> {
        /// The entries of the matrix that are held at a time: 32 MB.
        const MAX_ENTRIES: usize = 1 << 22;
        let none = || Error::InvalidInput("there are no centres".into());
        let length = MAX_ENTRIES.checked_div(centres.len()).ok_or_else(none)?.max(1);
        let (mut nearest, mut accuracy) = (Vec::with_capacity(rows.len()), 0.0_f64);
        for first in (0..rows.len()).step_by(length) {
            let part = rows.slice(first..rows.len().min(first + length));
            let matrix = self.matrix(&part, centres)?;
            accuracy = accuracy.max(matrix.accuracy().relative_error);
            nearest.extend((0..part.len()).map(|row| self.nearest(&matrix, row, centres.len())));
        }
        Ok((nearest, accuracy))
    }

    fn matrix<F: Family>(self, rows: &Members<'_, F>, centres: &[F]) -> Result<PairwiseMatrix> {
        match self {
            Self::Population => Pairwise::of(rows).against(centres).matrix(),
            Self::Consensus => Pairwise::new(centres).against_members(rows).matrix(),
        }
    }

    fn entry(self, matrix: &PairwiseMatrix, row: usize, centre: usize) -> f64 {
        let [i, j] = self.ordered(row, centre);
        matrix.row(i)[j]
    }

    fn nearest(self, matrix: &PairwiseMatrix, row: usize, centres: usize) -> Neighbour {
        let all =
            (0..centres).map(|column| Neighbour { column, value: self.entry(matrix, row, column) });
        all.reduce(|best, own| if own.value < best.value { own } else { best }).unwrap_or_default()
    }

    /// The two arguments of KL.
    pub(super) fn ordered<T>(self, row: T, centre: T) -> [T; 2] {
        if self == Self::Population { [row, centre] } else { [centre, row] }
    }

    pub(super) fn opposite(self) -> Self {
        self.ordered(Self::Consensus, Self::Population)[0]
    }

    /// The coordinates in which the centroid is the mean.
    pub(crate) fn coordinates<R: Scalar>(self, member: &Formulas<'_, R>) -> Option<Numbers<R>> {
        if self == Self::Population { member.expectation() } else { member.natural() }
    }

    /// The member of the family of `like` that has these `coordinates`.
    pub(crate) fn member<'a, R: Scalar>(
        self,
        like: &Formulas<'a, R>,
        coordinates: &[R],
    ) -> Option<Formulas<'a, R>> {
        if self == Self::Population {
            like.with_expectation(coordinates)
        } else {
            like.with_natural(coordinates)
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Direction {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|own| own.name() == name).ok_or_else(|| {
            Error::InvalidInput(format!(
                "the direction must be `population` or `consensus`, not `{name}`"
            ))
        })
    }
}
