//! Densities in the papers' sense: positive functions against a named volume form.
