//! From a table's batches to one pool for each group.

use std::ops::Range;
use std::path::Path;

use mutua::densities::Distribution;
use mutua::learning::{Summary, faded_weights};

use crate::failure::{Failure, Result};
use crate::files;
use crate::invocation::{Clock, Invocation, Phase};
use crate::study::{Groups, Pool, Study};
use crate::table::{self, Batch, Data, Request};

pub(super) struct Gathering<'a> {
    pub(super) request: Request<'a>,
    pub(super) keeps_rows: bool,
    pub(super) forgetting: Option<f64>,
}

impl Gathering<'_> {
    pub(super) fn study(
        &self,
        path: &Path,
        options: &table::Options,
        invocation: &Invocation,
    ) -> Result<Study> {
        let mut groups = Groups::default();
        let reading = Clock::share(invocation, Phase::Read, |clock| match self.request.by {
            // Each batch is summarised by the thread that parsed it, while it is still in the cache.
            None => {
                let summarise = |batch| clock.computing_beside_others(|| self.pool(batch));
                table::read(path, options, &self.request, summarise, |later| {
                    clock.computing(|| match groups.first_mut() {
                        Some((_, pool)) => self.append(pool, later),
                        None => {
                            groups.insert(String::new(), later);
                            Ok(())
                        }
                    })
                })
            }
            Some(_) => {
                let mut rows_before = 0;
                table::read(path, options, &self.request, Ok, |batch: Batch| {
                    clock.computing(|| self.distribute(&batch, rows_before, &mut groups))?;
                    rows_before += batch.data.len();
                    Ok(())
                })
            }
        })?;
        if let (Some(factor), true) = (self.forgetting, self.keeps_rows) {
            invocation.timed(Phase::Compute, || {
                groups.values_mut().try_for_each(|pool| pool.fade_rows(factor))
            })?;
        }
        let totals = groups.values().map(|pool| pool.summary().weight());
        if self.forgetting.is_none() {
            reading
                .weights
                .check_totals(totals)
                .map_err(|failure| failure.at(files::name(path)))?;
        }
        let by = self.request.by.map(str::to_owned);
        Ok(Study { meaning: reading.meaning, by, groups, notes: reading.notes })
    }

    fn empty_pool(&self, data: &Data) -> Result<Pool> {
        let mut summary = match *data {
            Data::Bearings { concentration, .. } => Summary::of_bearings(concentration)?,
            _ => Summary::<Distribution>::new(&*data.member(0)?),
        };
        if !self.request.angles.is_empty() {
            summary = summary
                .with_angles(self.request.angles)
                .map_err(|error| Failure::from(error).at("--wrap"))?;
        }
        Ok(Pool::new(summary, self.keeps_rows))
    }

    /// Rows that are kept are faded at the end; a summary must fade as the rows go by.
    fn running_factor(&self) -> Option<f64> {
        self.forgetting.filter(|_| !self.keeps_rows)
    }

    /// One batch's rows, which all belong together.
    fn pool(&self, mut batch: Batch) -> Result<Pool> {
        let (mut pool, rows) = (self.empty_pool(&batch.data)?, batch.data.len());
        if let Some(factor) = self.running_factor() {
            batch.weights = faded_weights((0..rows).map(|row| batch.weight(row)), factor);
        }
        let weights = |weights: Vec<f64>| (!weights.is_empty()).then_some(weights);
        match batch.data {
            // The pool takes these columns as they are, since they come by the million.
            Data::Estimates { means, sds } => {
                pool.add_columns(vec![means, sds], weights(batch.weights))?
            }
            _ => add_run(&mut pool, &batch, 0..rows)?,
        }
        pool.labels = batch.labels;
        Ok(pool)
    }

    fn append(&self, pool: &mut Pool, later: Pool) -> Result<()> {
        if let Some(factor) = self.running_factor() {
            pool.forget(factor.powf(later.summary().rows() as f64))?;
        }
        pool.merge(later)
    }

    /// Adds each run of rows that share a group to that group's pool.
    fn distribute(&self, batch: &Batch, rows_before: usize, groups: &mut Groups) -> Result<()> {
        let mut start = 0;
        while start < batch.data.len() {
            let group = batch.groups.get(start);
            let index = match groups.get_index_of(group) {
                Some(index) => index,
                None => groups.insert_full(group.into(), self.empty_pool(&batch.data)?).0,
            };
            let (pool, mut end) = (&mut groups[index], start + 1);
            match self.running_factor() {
                Some(factor) => pool.forget(factor)?,
                None => {
                    end += (end..batch.data.len())
                        .take_while(|&row| batch.groups.get(row) == group)
                        .count()
                }
            }
            add_run(pool, batch, start..end)?;
            // A row with no label is known by its number in the table, not in its group.
            for row in (start..end).filter(|_| self.keeps_rows) {
                match batch.labels.get(row) {
                    "" => pool.labels.push(&(rows_before + row + 1).to_string()),
                    label => pool.labels.push(label),
                }
            }
            start = end;
        }
        Ok(())
    }
}

fn add_run(pool: &mut Pool, batch: &Batch, run: Range<usize>) -> Result<()> {
    let weights = batch.weights.get(run.clone());
    let mut add_columns = |columns: &[&Vec<f64>]| {
        let parts = columns.iter().map(|column| column[run.clone()].to_vec());
        pool.add_columns(parts.collect(), weights.map(<[f64]>::to_vec))
    };
    match &batch.data {
        Data::Estimates { means, sds } => add_columns(&[means, sds]),
        Data::Bearings { angles, .. } => add_columns(&[angles]),
        Data::Members(members) => pool.add_all(&members[run], weights),
        Data::Votes { votes, ballots } => run.into_iter().try_for_each(|row| {
            pool.add_all(std::slice::from_ref(&ballots[votes[row]]), Some(&[batch.weight(row)]))
        }),
    }
}
