//! How a family describes its parameters.

use mutua_core::Space;

/// One named parameter: a number, a vector or a matrix.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// Its name, in text, JSON and column headers.
    pub name: &'static str,
    /// Where it lies. It takes [`Space::width`] entries of [`parameters`](crate::Family::parameters).
    pub space: Space,
    /// How it acts on the distribution.
    pub role: Role,
}

/// How a parameter acts on its distribution.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Adding to it shifts the distribution by as much.
    Location,
    /// Multiplying it stretches the distribution by as much, about its location if it has one.
    Scale,
    /// Any other coordinate of the family.
    Shape,
    /// Not a coordinate: it chooses the family, as a binomial's `trials` does.
    Fixed,
}
