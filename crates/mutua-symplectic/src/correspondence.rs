//! Lagrangian correspondences.

use mutua_core::Result;

use crate::check::{check_dimension, check_point};
use crate::{Map, Submanifold, Symplectic};

/// A relation between two symplectic spaces: a submanifold of their product, which is Lagrangian
/// when `ω₁ − ω₂` vanishes on it and it has half the dimension.
///
/// ```
/// use mutua_symplectic::{Correspondence, Map, Symplectic};
///
/// let plane = Symplectic::canonical(1);
/// let shear = Correspondence::graph(&plane, &plane, &Map::new(2, |x| [x[0], x[1] + x[0] * x[0]]))?;
/// let twice = shear.then(&shear)?;
/// assert!(twice.lagrangian_residual(&[vec![1.0; 4]])? < 1e-14);
/// assert!((twice.partner(&[3.0, 0.0], &[1.0; 4])?[1] - 18.0).abs() < 1e-13);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Correspondence {
    pub(crate) source: Symplectic,
    pub(crate) target: Symplectic,
    pub(crate) graph: Submanifold,
}

impl Correspondence {
    /// The relation with this graph, whose first ambient coordinates are those of the source.
    ///
    /// # Errors
    /// The graph does not lie in the product of the two spaces.
    pub fn new(source: &Symplectic, target: &Symplectic, graph: Submanifold) -> Result<Self> {
        check_dimension(graph.chart.target_dimension(), source.dimension() + target.dimension())?;
        Ok(Self { source: source.clone(), target: target.clone(), graph })
    }

    /// The graph of a map, which is Lagrangian just when the map is symplectic. Its parameters are
    /// the source's coordinates.
    ///
    /// # Errors
    /// The map does not go from the one space to the other.
    pub fn graph(source: &Symplectic, target: &Symplectic, map: &Map) -> Result<Self> {
        check_dimension(map.dimension(), source.dimension())?;
        let chart = Map::new(map.dimension(), |x| [x, &map.apply(x)].concat());
        Self::new(source, target, Submanifold::image(chart))
    }

    /// Its graph in the product.
    pub fn submanifold(&self) -> &Submanifold {
        &self.graph
    }

    /// The same relation, read from the target to the source.
    #[must_use]
    pub fn transpose(&self) -> Self {
        let chart = Map::new(self.graph.parameters(), |x| {
            let mut point = self.graph.chart.apply(x);
            point.rotate_left(self.source.dimension());
            point
        });
        let graph = Submanifold { chart, equations: self.graph.equations.clone() };
        Self { source: self.target.clone(), target: self.source.clone(), graph }
    }

    /// The composition: `a` is related to `c` when `self` relates `a` to some `b` that `next`
    /// relates to `c`. Its parameters are those of `self`, then those of `next`.
    ///
    /// # Errors
    /// The target of `self` and the source of `next` differ in dimension.
    pub fn then(&self, next: &Self) -> Result<Self> {
        check_dimension(next.source.dimension(), self.target.dimension())?;
        let (first, second) = (&self.graph, &next.graph);
        let (split, parameters) = (first.parameters(), first.parameters() + second.parameters());
        let (source, middle) = (self.source.dimension(), self.target.dimension());
        let chart = Map::new(parameters, |x| {
            [&first.chart.apply(&x[..split])[..source], &second.chart.apply(&x[split..])[middle..]]
                .concat()
        });
        let equations = Map::new(parameters, |x| {
            let (u, v) = x.split_at(split);
            let arrivals = first.chart.apply(u).into_iter().skip(source);
            let gaps = arrivals.zip(second.chart.apply(v)).map(|(a, b)| a - b).collect();
            [first.equations.apply(u), second.equations.apply(v), gaps].concat()
        });
        Self::new(&self.source, &next.target, Submanifold { chart, equations })
    }

    /// A point of the target that is related to `point`, found from a seed.
    ///
    /// # Errors
    /// As for [`Submanifold::point_near`], which includes the case that there is none.
    pub fn partner(&self, point: &[f64], seed: &[f64]) -> Result<Vec<f64>> {
        check_point(point, self.source.dimension())?;
        let Submanifold { chart, equations } = &self.graph;
        let equations = Map::new(self.graph.parameters(), |x| {
            let gaps = chart.apply(x).into_iter().zip(point).map(|(at, &wanted)| at - wanted);
            [equations.apply(x), gaps.collect()].concat()
        });
        let fibre = Submanifold { chart: chart.clone(), equations };
        Ok(fibre.point_near(seed)?.split_off(point.len()))
    }

    /// How far the graph is from Lagrangian for `ω₁ − ω₂`.
    ///
    /// # Errors
    /// As for [`Submanifold::lagrangian_residual`].
    pub fn lagrangian_residual(&self, seeds: &[Vec<f64>]) -> Result<f64> {
        self.graph.lagrangian_residual(&self.source.product(&self.target.opposite()), seeds)
    }
}
