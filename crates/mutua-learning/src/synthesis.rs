//! Evidence synthesis, or meta-analysis: random effects for rows of any shape, from raw data and
//! with moderators.
//!
//! Row `i` is the likelihood `Lᵢ` of its own true value, and the true values are drawn from
//! `N(μ, τ²)`. The posterior of μ and τ is the product of the overlaps `∫ Lᵢ(t) N(t; μ, τ²) dt`,
//! times a flat prior in μ and Jeffreys' prior in τ. Start from [`Studies`].
//!
//! ```
//! use mutua_learning::synthesis::{Measure, Settings, Studies};
//!
//! // Events and subjects in each arm of four trials. The odds ratio's likelihood is exact.
//! let trials = [[0., 116., 3., 117.], [2., 208., 9., 195.], [5., 151., 6., 157.], [1., 97., 19., 103.]];
//! let mut rows = Vec::new();
//! for counts in trials {
//!     rows.extend(Measure::OddsRatio.row(&counts)?);
//! }
//! let studies = Studies::of_rows(&rows)?;
//! let found = studies.fit(&Settings::default())?.synthesis()?;
//! assert!(Measure::OddsRatio.reported(found.mean.quantiles.median) < 0.5);
//! # Ok::<(), mutua_learning::Error>(())
//! ```

mod classical;
mod curve;
mod design;
pub(crate) mod digest;
mod exact;
mod fit;
mod influence;
mod lattice;
mod least_squares;
mod marginals;
mod measure;
mod meta_regression;
mod mixture;
mod normal;
mod overlap;
mod pooler;
pub(crate) mod reml;
mod shape;
mod slice;
mod studies;
mod terms;

pub use classical::{Consensus, KnappHartung, LikelihoodRatio, SmallStudy};
pub use design::{MAX_COEFFICIENTS, Moderator, Values};
pub use exact::MAX_EXACT_ROWS;
pub use fit::Fit;
pub use influence::{Influence, Influences};
pub use marginals::{Law, Subgroup, Synthesis};
pub use measure::{Measure, RawColumn};
pub use meta_regression::{Coefficient, MetaRegression};
pub use mixture::Quantiles;
pub use pooler::Pooler;
pub use shape::{Row, Shape};
pub use studies::{Settings, Studies, Tau};
