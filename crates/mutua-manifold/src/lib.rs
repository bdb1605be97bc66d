#![doc = include_str!("../README.md")]

mod chart;
mod cholesky;
mod connection;
mod contrast;
mod distance;
mod flat;
mod geodesic;
mod geometry;
mod grid;
mod information;
mod mean;
mod pairing;
mod precision;
mod projection;
mod shortest;
mod symmetry;
mod tensor;
mod vectors;
mod volume;

pub use cholesky::{Axis, CholeskyKl, CholeskyPoint};
pub use contrast::Contrast;
pub use distance::{Distances, FisherRao, distance};
pub use geodesic::{Geodesic, Transported, geodesic};
pub use geometry::Geometry;
pub use mean::{FrechetMean, frechet_mean};
pub use mutua_core::{Error, Estimate, Field, Method, Result, Space, Tolerance, Volume};
pub use mutua_densities as densities;
pub use mutua_numerics as numerics;
pub use projection::{e_projection, m_projection};
pub use shortest::{DistanceBounds, distance_bounds};
pub use tensor::Tensor;
pub use volume::{fisher_rao_volume, fisher_rao_volume_of};
