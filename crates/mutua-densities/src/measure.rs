//! Densities in the papers' sense, and the two ways of combining them: convolution and the Bayesian product.

mod closed;
mod convolution;
mod density;
mod numeric_convolution;
mod product;

pub use convolution::Convolve;
pub use density::Density;
pub use product::BayesianProduct;
