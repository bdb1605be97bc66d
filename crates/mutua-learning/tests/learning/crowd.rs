//! Annotators and items, on simulated crowds.
