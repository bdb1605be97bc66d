//! Divergences in several dimensions.
