//! Finding distributions that have given divergences.
