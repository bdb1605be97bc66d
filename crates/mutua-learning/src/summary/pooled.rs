//! The summary of any exponential family: for each side a weight, a centroid and a spread.

mod flat;

use mutua_core::{Error, Result};
use mutua_densities::{Precision, View};
use mutua_numerics::{Numbers, Real, Tracked, Wide};

use self::flat::{Chart, Flat, converted};
use super::function::{Function, Peak, Terms};
use super::items::Items;
use super::total::Total;
use crate::Side;

/// Finding a centroid takes an iteration, so rows wait until there are this many numbers.
const MAX_WAITING: usize = 8192;
/// Past these [conditions](Flat::condition), formulas run in extended precision. A row's rounding is
/// averaged away, but a centroid's is carried through every later merge.
const MAX_PLAIN_ROWS: f64 = 1e5;
const MAX_PLAIN_CENTROIDS: f64 = 1e2;

#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Pooled {
    #[cfg_attr(feature = "serde", serde(skip))]
    waiting: Items,
    consensus: Pool,
    population: Pool,
    conventional: Pool,
    /// Why some row shrinks to no point.
    no_point: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Pool {
    centroids: Vec<Centroid>,
    /// What no centroid stands for: rows with infinite coordinates, or points that are all equal.
    loose: Items,
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Centroid {
    weight: Total,
    /// The mean of the natural parameters for the consensus, and of the expectation parameters or
    /// the sufficient statistics otherwise.
    coordinates: Vec<Total>,
    /// Minus the logarithm of the side's function at the centroid.
    spread: Total,
}

/// Whether the family states enough for its rows to be pooled.
pub(crate) fn is_exponential(like: View<'_>) -> bool {
    let formulas = Tracked::<f64>::formulas(like);
    like.has_fixed_support()
        && formulas.natural().and(formulas.expectation()).is_some()
        && formulas.kl(&formulas).is_some()
}

impl From<Items> for Pooled {
    fn from(rows: Items) -> Self {
        Self { waiting: rows, ..Self::default() }
    }
}

impl Pooled {
    pub(crate) fn merge(&mut self, like: View<'_>, other: &Self) {
        self.waiting.extend(&other.waiting);
        for side in Side::ALL {
            let (pool, theirs) = (self.pool_mut(side), other.pool(side));
            pool.centroids.extend_from_slice(&theirs.centroids);
            pool.loose.extend(&theirs.loose);
        }
        self.no_point = self.no_point.take().or_else(|| other.no_point.clone());
        if self.waiting.numbers.len() >= MAX_WAITING || self.population.centroids.len() > 16 {
            self.settle(like);
        }
    }

    /// Reduces each side to one centroid, as far as that can be done.
    pub(crate) fn settle(&mut self, like: View<'_>) {
        for side in Side::ALL {
            match self.with_waiting(like, side) {
                Ok(pool) => *self.pool_mut(side) = pool,
                Err(error) => {
                    self.no_point = Some(error.to_string());
                    self.conventional = Pool::default();
                }
            }
        }
        self.waiting = Items::default();
    }

    fn with_waiting(&self, like: View<'_>, side: Side) -> Result<Pool> {
        let mut pool = self.pool(side).clone();
        match (side, &self.no_point) {
            (Side::Conventional, Some(reason)) => return Err(Error::Undefined(reason.clone())),
            (Side::Conventional, None) => pool.loose.extend(&self.waiting.shrunk(like)?),
            _ => pool.loose.extend(&self.waiting),
        }
        Ok(pool.reduced(&Flat::new(like, side)).unwrap_or(pool))
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.waiting.reweigh(factor);
        for side in Side::ALL {
            let pool = self.pool_mut(side);
            pool.loose.reweigh(factor);
            for centroid in &mut pool.centroids {
                centroid.weight = centroid.weight.scaled(factor);
                centroid.spread = centroid.spread.scaled(factor);
            }
            pool.centroids.retain(|centroid| centroid.weight.value() > 0.0);
        }
    }

    /// Takes a row out. If the rows cannot have held it, what is left is not [valid](Self::is_valid).
    pub(crate) fn remove(&mut self, like: View<'_>, row: &[f64], weight: f64) -> Result<()> {
        let weight = self.waiting.withdraw(row, weight);
        if weight == 0.0 {
            return Ok(());
        }
        self.settle(like);
        let rows = Items { numbers: row.to_vec(), weights: vec![weight] };
        let points = if self.no_point.is_none() { rows.shrunk(like)? } else { Items::default() };
        for side in Side::ALL {
            let pool = self.pool_mut(side);
            for (item, weight) in if side == Side::Conventional { &points } else { &rows }.iter() {
                let uncovered = pool.loose.withdraw(item, weight);
                pool.loose.push(item, -uncovered);
            }
        }
        self.settle(like);
        Ok(())
    }

    pub(crate) fn weight(&self) -> f64 {
        let pooled = self.population.centroids.iter().map(|part| part.weight.value());
        pooled.chain(self.population.loose.iter().chain(self.waiting.iter()).map(|row| row.1)).sum()
    }

    pub(crate) fn sizes(&self, weight: f64) -> Vec<f64> {
        let spread =
            |pool: &Pool| pool.centroids.iter().map(|part| part.spread.value()).sum::<f64>();
        vec![weight + spread(&self.consensus), weight + spread(&self.population)]
    }

    pub(crate) fn is_valid(&self, like: View<'_>) -> bool {
        let coordinates =
            Tracked::<f64>::formulas(like).natural().map_or(0, |natural| natural.len());
        let fits = |centroid: &Centroid| {
            centroid.weight.is_size()
                && centroid.spread.is_finite()
                && centroid.coordinates.len() == coordinates
                && centroid.coordinates.iter().all(|entry| entry.is_finite())
        };
        Side::ALL.into_iter().all(|side| self.pool(side).centroids.iter().all(fits))
            && self.consensus.loose.are_members(like)
            && self.population.loose.are_members(like)
            && self.conventional.loose.is_valid(like.support().width())
    }

    pub(crate) fn function(&self, like: View<'_>, side: Side) -> Result<Function> {
        let Pool { centroids, loose } = self.with_waiting(like, side)?;
        let flat = Flat::new(like, side);
        let peak_of = |centroid: &Centroid| {
            let coordinates = converted(&centroid.coordinates);
            let chart = flat.chart(flat.condition(&coordinates) <= MAX_PLAIN_CENTROIDS);
            let member = chart.member(&coordinates).ok_or_else(|| {
                Error::NotConverged(format!("the search for the {} centroid", like.name()))
            })?;
            Ok(Peak::new(converted(&member), centroid.weight.value(), &[-centroid.spread.value()]))
        };
        let mut terms = Terms::default();
        match (&centroids[..], side) {
            ([only], _) if loose.is_empty() => return peak_of(only).map(Function::Pooled),
            (_, Side::Conventional) => terms.points = loose,
            _ => terms.rows = loose,
        }
        for centroid in &centroids {
            terms.multiply(&peak_of(centroid)?.into());
        }
        Ok(Function::Terms(terms))
    }

    fn pool(&self, side: Side) -> &Pool {
        match side {
            Side::Consensus => &self.consensus,
            Side::Population => &self.population,
            Side::Conventional => &self.conventional,
        }
    }

    fn pool_mut(&mut self, side: Side) -> &mut Pool {
        match side {
            Side::Consensus => &mut self.consensus,
            Side::Population => &mut self.population,
            Side::Conventional => &mut self.conventional,
        }
    }
}

impl Pool {
    /// The same function with one centroid, or `None` if there is no such member.
    fn reduced(&self, flat: &Flat<'_>) -> Option<Self> {
        let mut pool = Self::default();
        let mut inside = Items::default();
        for (item, weight) in self.loose.iter() {
            let finite = flat.chart(true).coordinates(item)?.iter().all(|entry| entry.is_finite());
            if finite { &mut inside } else { &mut pool.loose }.push(item, weight);
        }
        // One point alone has no centroid, though rounding may seem to give it one.
        let lone_point = flat.side == Side::Conventional && inside.weights.len() == 1;
        if inside.is_empty() && self.centroids.len() < 2 || lone_point && self.centroids.is_empty()
        {
            return None;
        }

        let (mut weight, mut mean) = self.mean(flat.chart(true), &inside)?;
        let condition = flat.condition(&mean);
        let [of_rows, of_centroids] =
            [MAX_PLAIN_ROWS, MAX_PLAIN_CENTROIDS].map(|most| flat.chart(condition <= most));
        if condition > MAX_PLAIN_ROWS || condition.is_nan() {
            (weight, mean) = self.mean(of_rows, &inside)?;
        }
        let member = of_centroids.member(&mean)?;
        let mut spread = of_rows.cost(&inside, &member)?;
        for part in &self.centroids {
            let apart = of_centroids
                .divergence(&of_centroids.member(&converted(&part.coordinates))?, &member)?;
            spread += apart * Wide::from(part.weight) + Wide::from(part.spread);
        }
        let coordinates = mean.into_iter().map(Total::from).collect();
        pool.centroids.push(Centroid { weight: weight.into(), coordinates, spread: spread.into() });
        spread.is_finite().then_some(pool)
    }

    /// The total weight and the mean coordinates of the centroids and `items`.
    fn mean(&self, chart: &dyn Chart, items: &Items) -> Option<(Wide, Numbers<Wide>)> {
        let (mut total, mut sums) = (Wide::zero(), Numbers::new());
        let mut add = |coordinates: Numbers<Wide>, weight: Wide| {
            sums.resize(coordinates.len(), Wide::zero());
            sums.iter_mut().zip(coordinates).for_each(|(sum, entry)| *sum += entry * weight);
            total += weight;
        };
        for part in &self.centroids {
            add(converted(&part.coordinates), part.weight.into());
        }
        for (item, weight) in items.iter() {
            add(chart.coordinates(item)?, weight.into());
        }
        total.above(0.0).then(|| (total, sums.into_iter().map(|sum| sum / total).collect()))
    }
}
