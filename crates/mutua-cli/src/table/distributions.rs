//! A table that is read whole, as a list of distributions.

use std::io::{self, Write};
use std::path::Path;

use mutua::densities::Distribution;

use super::{Batch, Data, Options, Request, Texts, Weights, read};
use crate::failure::Result;
use crate::files;

/// A table's rows, held whole.
#[derive(Debug, Default)]
pub(crate) struct Distributions {
    /// A row with no label of its own is labelled by its number.
    pub(crate) labels: Vec<String>,
    pub(crate) members: Vec<Distribution>,
}

/// All the rows at `path`. What was skipped or ignored is noted on standard error.
pub(crate) fn distributions(path: &Path, options: &Options) -> Result<Distributions> {
    let request = Request {
        by: None,
        angles: &[],
        weights: Weights::Ignored,
        keeps_labels: true,
        mixes_families: true,
    };
    let members = |batch: Batch| match batch.data {
        Data::Members(members) => Ok((members, batch.labels)),
        data => {
            let members = (0..data.len()).map(|index| Ok(data.member(index)?.into_owned()));
            Ok((members.collect::<Result<_>>()?, batch.labels))
        }
    };
    let (mut all, mut all_labels) = (Vec::new(), Texts::default());
    let reading = read(path, options, &request, members, |(members, labels): (Vec<_>, Texts)| {
        labels.iter().for_each(|label| all_labels.push(label));
        all.extend(members);
        Ok(())
    })?;
    for note in &reading.notes {
        writeln!(io::stderr(), "note: {}: {note}", files::name(path))?;
    }
    let labels = (0..all.len()).map(|index| all_labels.label(index).into()).collect();
    Ok(Distributions { labels, members: all })
}
