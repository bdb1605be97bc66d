//! Matrices of divergences, and nearest neighbours.
