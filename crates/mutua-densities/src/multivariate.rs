//! Families on classes, vectors, the simplex, the sphere and matrices.
