//! What depends only on the number of rows is most of the cost of a small group, and a million groups
//! have few sizes between them. So each thread remembers it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

const MOST_REMEMBERED: usize = 1024;

/// The latest values of a pure function.
pub(super) struct Recent<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    pub(super) fn get(&self, key: K, find: impl FnOnce() -> V) -> V {
        let mut known = self.0.borrow_mut();
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.entry(key).or_insert_with(find).clone()
    }
}
