//! Clusters of distributions, and mixtures with fewer components.
//!
//! Within an exponential family KL is a Bregman divergence, so k-means carries over with a centroid
//! in place of the mean (Banerjee, Merugu, Dhillon and Ghosh 2005).

mod direction;
mod features;
mod reduction;
mod search;

use mutua_core::{Error, Estimate, Method, Result, parallel};
use mutua_densities::{Family, Members, MembersView};

pub use direction::Direction;
use features::{ByFormula, Features};
pub use reduction::{Reduced, reduce};
use search::Search;

use crate::centroid::{Weighted, centroid, counted_rows, rounded};

/// The most clusters. The search takes time in proportion to their square.
pub const MAX_CLUSTERS: usize = 10_000;

/// The options of a clustering. A seed gives the same bits on any number of threads.
///
/// ```
/// use mutua_divergences::clustering::Clustering;
/// use mutua_divergences::densities::{Members, Poisson};
///
/// let rows = Members::from_rows(Poisson::new(1.0)?, vec![1.0, 40.0, 3.0, 60.0]).unwrap();
/// let found = Clustering::new(2).fit(&rows, None, &|| {})?;
/// assert_eq!(found.assignments, [0, 1, 0, 1]);
/// assert_eq!(found.centres, [Poisson::new(2.0)?, Poisson::new(50.0)?]);
/// # Ok::<(), mutua_divergences::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Clustering {
    /// How many clusters to find.
    pub clusters: usize,
    /// Which KL is the loss.
    pub direction: Direction,
    /// Chooses the random starts.
    pub seed: u64,
    /// How many searches are made, of which the best is kept. Each moves centres between regions
    /// while that pays, so few are needed.
    pub starts: usize,
    /// The most rounds of Lloyd's algorithm on all the rows.
    pub max_iterations: usize,
    /// Those rounds end when one lowers the loss by no more than this share of it.
    pub tolerance: f64,
}

/// What [`Clustering::fit`] found. The clusters are in the order of their first rows, and are fewer
/// than were asked for only if too few rows differ.
#[derive(Debug, Clone, PartialEq)]
pub struct Clusters<F> {
    /// The centre of each cluster.
    pub centres: Vec<F>,
    /// The nearest centre to each row, counted from 0.
    pub assignments: Vec<usize>,
    /// The KL between each row and that centre.
    pub divergences: Vec<f64>,
    /// Each cluster's share of the weight.
    pub weights: Vec<f64>,
    /// The sum over the rows of the weight times the KL to the nearest centre.
    pub loss: Estimate,
    /// The rounds of Lloyd's algorithm on all the rows.
    pub iterations: usize,
    /// Whether they ended by the tolerance, and not by their limit.
    pub converged: bool,
}

impl Clustering {
    /// The default search for this many `clusters`.
    pub fn new(clusters: usize) -> Self {
        Self {
            clusters,
            direction: Direction::default(),
            seed: 0,
            starts: 2,
            max_iterations: 300,
            tolerance: 1e-5,
        }
    }

    /// Clusters the `members`. Without `weights` each counts once. It calls `progress`, from any
    /// thread, after each round.
    ///
    /// # Errors
    /// The members are not of one exponential family; a weight or an option is out of range; there
    /// are more clusters than rows with weight; or, for the consensus, a cluster's rows share no support.
    pub fn fit<F: Family>(
        &self,
        members: &Members<'_, F>,
        weights: Option<&[f64]>,
        progress: &(dyn Fn() + Sync),
    ) -> Result<Clusters<F>> {
        let rows = counted_rows(members.view(), weights)?;
        let partition = self.partition(members.view(), &rows, progress)?;
        let centres = partition.centres(members.view(), self.direction)?;
        let centres: Vec<F> =
            centres.iter().map(|own| members.like().with_parameters(own)).collect::<Result<_>>()?;
        let (nearest, accuracy) = self.direction.assign(members, &centres)?;
        // Numbering by first appearance also drops a centre that a tie has left with no row.
        let (mut order, mut places) = (Vec::new(), vec![usize::MAX; centres.len()]);
        let mut place = |centre: usize| {
            if places[centre] == usize::MAX {
                places[centre] = order.len();
                order.push(centre);
            }
            places[centre]
        };
        let assignments: Vec<usize> = nearest.iter().map(|own| place(own.column)).collect();
        let (mut shares, mut value) = (vec![0.0; order.len()], 0.0);
        for &(row, share) in &rows {
            shares[assignments[row]] += share;
            value +=
                weights.and_then(|weights| weights.get(row)).unwrap_or(&1.0) * nearest[row].value;
        }
        if !value.is_finite() {
            return Err(Error::Overflow("the loss".into()));
        }
        let error = value * (accuracy + f64::EPSILON * rows.len() as f64);
        Ok(Clusters {
            centres: order.iter().map(|&centre| centres[centre].clone()).collect(),
            assignments,
            divergences: nearest.iter().map(|own| own.value).collect(),
            weights: shares,
            loss: Estimate { value, error, method: Method::ClosedForm },
            iterations: partition.iterations,
            converged: partition.converged,
        })
    }

    fn check(&self, rows: usize) -> Result<()> {
        let counts = [
            ("clusters", self.clusters),
            ("starts", self.starts),
            ("max_iterations", self.max_iterations),
        ];
        if let Some((name, _)) = counts.iter().find(|count| count.1 == 0) {
            return Err(Error::InvalidInput(format!("`{name}` must be at least 1")));
        } else if !(0.0..1.0).contains(&self.tolerance) {
            return Err(Error::invalid_parameter(
                "tolerance",
                "at least 0 and below 1",
                self.tolerance,
            ));
        } else if self.clusters > rows {
            let clusters = self.clusters;
            return Err(Error::InvalidInput(format!(
                "{clusters} clusters need as many rows with weight, but there are {rows}"
            )));
        }
        Error::check_limit("the number of starts", self.starts, 10_000)?;
        Error::check_limit("the number of clusters", self.clusters, MAX_CLUSTERS)
    }

    fn partition(
        &self,
        members: MembersView<'_>,
        rows: &[Weighted],
        progress: &(dyn Fn() + Sync),
    ) -> Result<Partition> {
        self.check(rows.len())?;
        let by_products = Features::new(members, rows, self.direction).and_then(|features| {
            let (partition, loss) =
                Search { costs: &features, options: self, progress }.run(rows)?;
            features.resolves(&partition, loss).then_some(partition)
        });
        let by_formula = || {
            let costs = &ByFormula { members, direction: self.direction };
            Some(Search { costs, options: self, progress }.run(rows)?.0)
        };
        by_products.or_else(by_formula).ok_or_else(no_centre)
    }
}

fn no_centre() -> Error {
    Error::Undefined("the rows of a cluster rule out each other's values, so they have no consensus; cluster them by their population instead".into())
}

/// The rows of each cluster.
struct Partition {
    clusters: Vec<Vec<Weighted>>,
    iterations: usize,
    converged: bool,
}

impl Partition {
    /// The parameters of each centroid.
    fn centres(&self, members: MembersView<'_>, direction: Direction) -> Result<Vec<Vec<f64>>> {
        let centre = |cluster: usize| match centroid(members, &self.clusters[cluster], direction) {
            Err(_) if direction == Direction::Consensus => Err(no_centre()),
            found => Ok(rounded(&found?)),
        };
        parallel::map_indices(self.clusters.len(), centre).into_iter().collect()
    }
}
