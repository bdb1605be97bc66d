//! Double contingency, systems of systems, realisability, and the paper's coordinates for normals.

mod contingency;
mod realisability;
mod stereograph;
