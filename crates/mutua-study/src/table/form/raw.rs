//! Raw data, from which a [`Measure`] makes each study's estimate.

use mutua_learning::synthesis::{Measure, RawColumn};
use mutua_numerics::Numbers;

use super::{Fit, Form, Lack, lack};
use crate::failure::Result;
use crate::table::header::Header;
use crate::table::heading;
use crate::table::layout::Role;
use crate::table::names::{self, listed};
use crate::table::options::{Log, Options};
use crate::table::refuse;

#[derive(Debug)]
pub(in crate::table) struct Raw {
    pub(super) measure: Measure,
    /// Each column, and whether it holds non-events in place of a total.
    columns: Vec<(usize, bool)>,
}

fn columns(measure: Measure, header: &Header) -> Result<Vec<(usize, bool)>, Lack> {
    let find = |known: &[&str]| known.iter().find_map(|name| header.keyed(&names::key(name)));
    let column = |column: &RawColumn| {
        let total = find(column.names).map(|at| (at, false));
        let found = total.or(find(column.non_events).map(|at| (at, true)));
        found.ok_or_else(|| {
            lack(listed(measure.columns().iter().map(|column| column.names[0])), &[])
        })
    };
    measure.columns().iter().map(column).collect()
}

pub(super) fn fit(measure: Measure, header: &Header, options: &Options) -> Result<Fit, Lack> {
    let columns = columns(measure, header)?;
    let read: Vec<_> = columns.iter().map(|&(column, _)| column).collect();
    let is_log_apt = options.log.is_none_or(|log| log == Log::Auto && measure.is_ratio());
    let form = if is_log_apt && options.level.is_none() && options.sd_of.is_none() {
        // Of the two arms' means, sds and sizes, all but the sizes share a unit.
        let mut measured = [1, 3, 4].iter().filter(|_| read.len() == 6);
        let units =
            measured.try_for_each(|&other| heading::check_units(header, read[0], read[other]));
        let is_count = |(column, _): &(&RawColumn, _)| {
            ["events", "total", "n"].iter().any(|stem| column.names[0].starts_with(stem))
        };
        let counts: Vec<_> =
            measure.columns().iter().zip(read.clone()).filter(is_count).map(|(_, at)| at).collect();
        units.and(header.check_counts(&counts)).map(|()| Form::Raw(Raw { measure, columns }))
    } else {
        refuse(
            "--measure makes each estimate from raw data, so --log, --level and --sd-of have no use",
        )
    };
    Ok(Fit::new("normal", &read, Role::Number, form))
}

/// Refuses a table in which raw data explain more columns than the `explained` ones of a family.
pub(super) fn suggest(header: &Header, explained: usize) -> Result<()> {
    let fits = |measure: &Measure| columns(*measure, header).is_ok_and(|all| all.len() > explained);
    let measures = Measure::ALL.into_iter().filter(fits);
    let choices: Vec<_> = measures.map(|measure| format!("--measure {measure}")).collect();
    match choices.is_empty() {
        true => Ok(()),
        false => refuse(format!(
            "the table holds raw data; say what to estimate from them: {}",
            choices.join(" or ")
        )),
    }
}

impl Raw {
    /// The numbers that the measure takes.
    pub(super) fn data(&self, row: &[f64]) -> Numbers {
        let mut previous = 0.0;
        let number = |&(column, is_non_events): &(usize, bool)| {
            previous = row[column] + if is_non_events { previous } else { 0.0 };
            previous
        };
        self.columns.iter().map(number).collect()
    }
}
