//! Clusters of distributions, and mixtures with fewer components.
