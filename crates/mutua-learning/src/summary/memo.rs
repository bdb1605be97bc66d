//! What a summary remembers of its searches, each of which passes over all the rows that it keeps.

use std::sync::OnceLock;

use mutua_core::Result;
use mutua_numerics::Numbers;

use crate::Side;

/// It must be emptied whenever the rows change, and is no part of a summary's value.
#[derive(Debug, Clone, Default)]
pub(crate) struct Memo(OnceLock<Box<[Found; 3]>>);

/// For one side.
#[derive(Debug, Clone, Default)]
pub(crate) struct Found {
    pub(crate) mode: OnceLock<Option<Numbers>>,
    pub(crate) mean_divergence: OnceLock<Option<f64>>,
}

impl Memo {
    pub(crate) fn of(&self, side: Side) -> &Found {
        &self.0.get_or_init(Box::default)[side as usize]
    }
}

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The value in `cell`, which `find` fills if it is empty. No thread waits for another, since `find`
/// may itself run on them.
pub(crate) fn recall<T: Clone>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<T> {
    match cell.get() {
        Some(known) => Ok(known.clone()),
        None => find().map(|found| cell.get_or_init(|| found).clone()),
    }
}
