//! Symplectic, Poisson and contact geometry, with the space of normal distributions as its instance.
