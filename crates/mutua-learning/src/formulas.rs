//! The formulas of a family, with its type erased so that what uses them is compiled only once.

mod vast;

use mutua_core::{Points, Result};
use mutua_densities::internal::View;
use mutua_densities::{Family, Parameter};
use mutua_numerics::{Kernel, Lanes, Numbers, Real, Tracked, Wide, add_multiple, dispatch};
use smallvec::SmallVec;

pub(crate) use self::vast::Vast;
use crate::Side;

/// Which way a divergence runs between one member and some rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// `KL(member ‖ row)`.
    ToRows,
    /// `KL(row ‖ member)`.
    FromRows,
}

impl Direction {
    /// The two arguments of KL.
    #[inline(always)]
    pub(crate) fn order<T>(self, member: T, row: T) -> (T, T) {
        match self {
            Self::ToRows => (member, row),
            Self::FromRows => (row, member),
        }
    }

    pub(crate) fn reversed(self) -> Self {
        match self {
            Self::ToRows => Self::FromRows,
            Self::FromRows => Self::ToRows,
        }
    }
}

impl From<Side> for Direction {
    fn from(side: Side) -> Self {
        match side {
            Side::Consensus => Self::ToRows,
            Side::Population | Side::Conventional => Self::FromRows,
        }
    }
}

/// The formulas of a family in one type of number.
pub(crate) trait FormulasIn<R> {
    /// The closed form of `KL(p ‖ q)`, or NaN.
    fn closed_kl(&self, p: &[R], q: &[R]) -> R;
    fn ln_density_of(&self, parameters: &[R], point: &[R]) -> R;
}

/// One member of a family, standing for all of them.
pub(crate) trait Formulas:
    Sync + FormulasIn<Tracked<f64>> + FormulasIn<Vast> + FormulasIn<Wide>
{
    fn member(&self) -> View<'_>;
    fn own_parameters(&self) -> Numbers;
    fn layout(&self) -> Vec<Parameter>;
    fn support_moves(&self) -> bool;
    fn has_closed_kl(&self) -> bool;
    /// Writes the closed form of KL, or NaN, between the parameters `member` and each of the rows
    /// that `columns` hold. It runs on SIMD lanes.
    fn closed_kls(
        &self,
        member: &[f64],
        direction: Direction,
        columns: &[&[f64]],
        values: &mut [f64],
    );
    fn lend(&self, parameters: &[f64], task: &mut dyn FnMut(View<'_>)) -> Result<()>;
}

/// Subtracts `Σ w KL` over a few weighted `rows` from the value at each of the `members`.
pub(crate) fn subtract_closed_kls(
    family: &dyn Formulas,
    members: Points<'_>,
    direction: Direction,
    rows: impl Iterator<Item = (Numbers, f64)>,
    values: &mut [f64],
) {
    let columns: SmallVec<[_; 8]> = (0..members.width()).map(|at| members.coordinate(at)).collect();
    let mut terms = vec![0.0; members.count()];
    for (row, weight) in rows {
        // The lanes run along the members, so the two change places.
        family.closed_kls(&row, direction.reversed(), &columns, &mut terms);
        add_multiple(values, -weight, &terms);
    }
}

impl dyn Formulas + '_ {
    /// What `task` makes of the member that has these parameters.
    pub(crate) fn with<T>(
        &self,
        parameters: &[f64],
        task: impl FnOnce(View<'_>) -> T,
    ) -> Result<T> {
        let (mut task, mut found) = (Some(task), None);
        self.lend(parameters, &mut |member| found = task.take().map(|task| task(member)))?;
        Ok(found.expect("a member that is valid is lent once"))
    }
}

impl<F: Family, R: Real> FormulasIn<R> for F {
    fn closed_kl(&self, p: &[R], q: &[R]) -> R {
        self.kl_formula(p, q).unwrap_or(R::constant(f64::NAN))
    }

    fn ln_density_of(&self, parameters: &[R], point: &[R]) -> R {
        self.ln_kernel(parameters, point) - self.ln_normalizer(parameters)
    }
}

struct ClosedKls<'a, F> {
    family: &'a F,
    member: &'a [f64],
    direction: Direction,
    columns: &'a [&'a [f64]],
    values: &'a mut [f64],
}

impl<F: Family> Kernel for ClosedKls<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let mut member = Numbers::from_elem(L::zero(), self.member.len());
        for (lanes, &entry) in member.iter_mut().zip(self.member) {
            *lanes = L::constant(entry);
        }
        let mut row = member.clone();
        for (block, values) in self.values.chunks_mut(L::LEN).enumerate() {
            for (lanes, column) in row.iter_mut().zip(self.columns) {
                *lanes = L::load_padded(&column[block * L::LEN..]);
            }
            let (p, q) = self.direction.order(&member[..], &row[..]);
            self.family.kl_formula(p, q).unwrap_or(L::constant(f64::NAN)).store_truncated(values);
        }
    }
}

impl<F: Family> Formulas for F {
    fn member(&self) -> View<'_> {
        self.view()
    }

    fn own_parameters(&self) -> Numbers {
        self.parameters()
    }

    fn layout(&self) -> Vec<Parameter> {
        self.signature()
    }

    fn support_moves(&self) -> bool {
        !self.has_fixed_support()
    }

    fn has_closed_kl(&self) -> bool {
        self.kl_formula(&self.parameters(), &self.parameters()).is_some()
    }

    fn closed_kls(
        &self,
        member: &[f64],
        direction: Direction,
        columns: &[&[f64]],
        values: &mut [f64],
    ) {
        dispatch(ClosedKls { family: self, member, direction, columns, values });
    }

    fn lend(&self, parameters: &[f64], task: &mut dyn FnMut(View<'_>)) -> Result<()> {
        self.with_parameters(parameters).map(|member| task(member.view()))
    }
}
