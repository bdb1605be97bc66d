//! Estimates with error bars.

use super::Kind;
use crate::failure::Result;
use crate::group::Context;

pub(super) fn kind(_: &Context) -> Result<Box<dyn Kind>> {
    Ok(Box::new(super::other::Other))
}
