//! `mutua learn`.

use crate::failure::{Failure, Result};
use crate::session::Session;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {}

pub(super) fn run(_: &Arguments, _: &Session) -> Result<()> {
    Err(Failure::NoAnswer("`mutua learn` is not built yet".into()))
}
