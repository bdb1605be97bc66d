//! The answer as CSV: one row for each group, or one for each of the table's rows.

mod groups;
mod sources;

use mutua::learning::parameter_names;

pub(super) use self::groups::write_groups;
pub(super) use self::sources::write_sources;
use super::Study;

/// The parameters' names, with classes under their own.
fn entry_names(study: &Study) -> Vec<String> {
    match &study.meaning.classes[..] {
        [] => parameter_names(study.groups[0].summary().like()),
        classes => classes.to_vec(),
    }
}

fn truth(truth: bool) -> &'static str {
    if truth { "true" } else { "false" }
}
