//! A cache for each thread. What depends only on the number of rows is most of the cost of a small
//! group, and a million groups have few sizes between them.

use std::cell::RefCell;
use std::collections::BTreeMap;

const MAX_REMEMBERED: usize = 1024;

/// The latest values of a pure function of `N` numbers.
pub(super) struct Recent<const N: usize, V>(RefCell<BTreeMap<[u64; N], V>>);

impl<const N: usize, V: Clone> Recent<N, V> {
    pub(super) const fn new() -> Self {
        Self(RefCell::new(BTreeMap::new()))
    }

    pub(super) fn get(&self, key: [f64; N], find: impl FnOnce() -> V) -> V {
        let mut known = self.0.borrow_mut();
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        known.entry(key.map(f64::to_bits)).or_insert_with(find).clone()
    }
}
