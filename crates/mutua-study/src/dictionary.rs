//! String interning: a number for each distinct name, with no allocation for each.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::table::Texts;

/// Names, numbered from 0 in order of first appearance.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dictionary {
    names: Texts,
    /// Each name's hash is kept beside its number, so that growing does not read the names again.
    numbers: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
    latest: usize,
}

/// The table takes its tag from a hash's top bits and its place from the bottom ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Dictionary {
    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn name(&self, number: usize) -> &str {
        self.names.get(number)
    }

    /// The number of `name`, which is added if it is new.
    pub(crate) fn number(&mut self, name: &str) -> usize {
        // Tables mostly repeat a name, or go through the names in one order again and again.
        let mut guesses = self.latest..self.len().min(self.latest + 2);
        self.latest = guesses.find(|&guess| self.name(guess) == name).unwrap_or_else(|| {
            let hash = self.hasher.hash_one(name) as u32;
            let is_it = |&(own, number): &(u32, u32)| {
                own == hash && self.names.get(number as usize) == name
            };
            let entry = self.numbers.entry(widen(hash), is_it, |&(hash, _)| widen(hash));
            let added = || {
                self.names.push(name);
                (hash, self.names.len() as u32 - 1)
            };
            entry.or_insert_with(added).get().1 as usize
        });
        self.latest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_numbered_in_order_of_first_appearance() {
        let mut dictionary = Dictionary::default();
        let numbers = ["b", "b", "", "a", "b", "", "c", "a"].map(|name| dictionary.number(name));
        assert_eq!(numbers, [0, 0, 1, 2, 0, 1, 3, 2]);
        assert_eq!(dictionary.name(3), "c");
    }
}
