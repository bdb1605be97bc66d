//! Bayesian learning on any space with a volume form.
