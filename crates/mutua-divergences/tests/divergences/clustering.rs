//! Clusters and reduced mixtures.
