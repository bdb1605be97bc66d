//! `mutua learn` and `mutua merge`, as an analyst meets them.

mod ambiguous;
mod documents;
mod forms;
mod merging;
mod mutations;
mod outputs;
mod pooling;
mod saved_forms;
mod support;
