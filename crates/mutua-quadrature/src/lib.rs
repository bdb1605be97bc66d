//! SIMD quadrature and cubature with error estimates.
