//! Centroids of a set of distributions.
