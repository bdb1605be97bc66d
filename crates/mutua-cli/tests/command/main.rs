//! The `mutua` command, as an analyst meets it.

mod ambiguous;
mod collections;
mod destinations;
mod divergence;
mod documents;
mod formats;
mod forms;
mod headings;
mod manifold;
mod merging;
mod mutations;
mod outputs;
mod pairwise;
mod pooling;
mod saved_forms;
mod support;
mod symplectic;
mod systems;
mod workbooks;
