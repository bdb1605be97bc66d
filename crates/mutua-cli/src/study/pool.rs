//! The rows of one group: their summary, and the rows themselves if diagnostics need them.

use mutua::densities::Distribution;
use mutua::learning::{Rows, Summary, faded_weights};

use crate::failure::Result;
use crate::table::Texts;

#[derive(Debug)]
pub(crate) struct Pool {
    held: Held,
    /// Empty if the rows have no labels, or are not kept.
    pub(crate) labels: Texts,
}

/// Boxed, since a map of a million groups moves its entries as it grows.
#[derive(Debug)]
enum Held {
    Summary(Box<Summary<Distribution>>),
    Rows(Box<Rows<Distribution>>),
}

impl From<Summary<Distribution>> for Pool {
    fn from(summary: Summary<Distribution>) -> Self {
        Self { held: Held::Summary(summary.into()), labels: Texts::default() }
    }
}

impl Pool {
    /// A pool for the rows that the `empty` summary is set up for.
    pub(crate) fn new(empty: Summary<Distribution>, keeps_rows: bool) -> Self {
        if keeps_rows {
            Self { held: Held::Rows(Rows::new(&empty).into()), labels: Texts::default() }
        } else {
            empty.into()
        }
    }

    pub(crate) fn summary(&self) -> &Summary<Distribution> {
        match &self.held {
            Held::Summary(summary) => summary,
            Held::Rows(rows) => rows.summary(),
        }
    }

    pub(super) fn rows(&self) -> Option<&Rows<Distribution>> {
        if let Held::Rows(rows) = &self.held { Some(rows) } else { None }
    }

    pub(crate) fn add_all(
        &mut self,
        members: &[Distribution],
        weights: Option<&[f64]>,
    ) -> Result<()> {
        Ok(match &mut self.held {
            Held::Summary(summary) => summary.add_all(members, weights),
            Held::Rows(rows) => rows.add_all(members, weights),
        }?)
    }

    pub(crate) fn add_columns(
        &mut self,
        mut columns: Vec<Vec<f64>>,
        mut weights: Option<Vec<f64>>,
    ) -> Result<()> {
        Ok(match &mut self.held {
            Held::Summary(summary) => summary.add_columns(&columns, weights.as_deref()),
            Held::Rows(rows) => {
                columns.iter_mut().chain(&mut weights).for_each(Vec::shrink_to_fit);
                rows.add_columns(columns, weights)
            }
        }?)
    }

    /// Adds the rows of `later`, which is of the same kind.
    pub(crate) fn merge(&mut self, later: Self) -> Result<()> {
        later.labels.iter().for_each(|label| self.labels.push(label));
        match (&mut self.held, later.held) {
            (Held::Rows(rows), Held::Rows(later)) => rows.merge(*later)?,
            (Held::Summary(summary), Held::Summary(later)) => summary.merge(&later)?,
            _ => unreachable!("the pools of one study are all of one kind"),
        }
        Ok(())
    }

    /// Multiplies the weight of a summary by `factor`.
    pub(crate) fn forget(&mut self, factor: f64) -> Result<()> {
        if let Held::Summary(summary) = &mut self.held {
            summary.forget(factor)?;
        }
        Ok(())
    }

    /// Multiplies the weight of each kept row by `factor`, once for every row after it.
    pub(crate) fn fade_rows(&mut self, factor: f64) -> Result<()> {
        if let Held::Rows(rows) = &mut self.held {
            let weights: Vec<_> =
                (0..rows.len()).map(|row| rows.weight(row)).collect::<Result<_, _>>()?;
            **rows = rows.reweighted(&faded_weights(weights.into_iter(), factor))?;
        }
        Ok(())
    }
}
