//! What the search needs to know of a metric.

use mutua_core::Result;
use mutua_numerics::{Kernel, Lanes, dispatch};
use nalgebra::DMatrix;

/// A metric, evaluated at all the nodes at once. Each list holds one coordinate after another.
pub(super) trait Lagrangian {
    /// The first of the coordinates that are logarithms, on which the metric depends exponentially.
    /// All after it are too.
    fn first_logarithm(&self) -> usize {
        0
    }

    fn evaluate(&self, position: &[f64], velocity: &[f64], terms: &mut Terms) -> Result<()>;
}

/// What a [`Lagrangian`] finds at the nodes.
#[derive(Debug, Clone)]
pub(super) struct Terms {
    /// `g(v, v)` at each node.
    pub(super) squared_speed: Vec<f64>,
    /// `g v`.
    pub(super) momentum: Vec<f64>,
    /// The gradient of `g(v, v)/2` in the position.
    pub(super) force: Vec<f64>,
    /// The diagonal of `g`, roughly.
    pub(super) stiffness: Vec<f64>,
    /// `g` at each node, where it is far from diagonal.
    pub(super) dense: Vec<DMatrix<f64>>,
}

impl Terms {
    pub(super) fn zeros(nodes: usize, dimension: usize) -> Self {
        let blank = || vec![0.0; nodes * dimension];
        Self {
            squared_speed: vec![0.0; nodes],
            momentum: blank(),
            force: blank(),
            stiffness: blank(),
            dense: Vec::new(),
        }
    }

    /// Divides the metric at each node by its entry of `divisors`.
    pub(super) fn divide(&mut self, divisors: &[f64]) {
        for values in
            [&mut self.squared_speed, &mut self.momentum, &mut self.force, &mut self.stiffness]
        {
            values.iter_mut().zip(divisors.iter().cycle()).for_each(|(value, by)| *value /= by);
        }
        self.dense.iter_mut().zip(divisors).for_each(|(metric, &by)| *metric /= by);
    }

    /// Fills each node in turn from a function of its position and velocity.
    pub(super) fn fill(
        &mut self,
        position: &[f64],
        velocity: &[f64],
        at_node: impl Fn(&[f64], &[f64]) -> Result<NodeTerms>,
    ) -> Result<()> {
        let nodes = self.squared_speed.len();
        for node in 0..nodes {
            let gather = |values: &[f64]| -> Vec<f64> {
                values[node..].iter().step_by(nodes).copied().collect()
            };
            let found = at_node(&gather(position), &gather(velocity))?;
            self.squared_speed[node] = found.squared_speed;
            for i in 0..found.force.len() {
                self.momentum[i * nodes + node] = found.momentum[i];
                self.force[i * nodes + node] = found.force[i];
                self.stiffness[i * nodes + node] = found.metric[(i, i)];
            }
            self.dense.push(found.metric);
        }
        Ok(())
    }
}

/// The [`Terms`] of one node, for a metric that is far from diagonal.
pub(super) struct NodeTerms {
    pub(super) squared_speed: f64,
    pub(super) momentum: Vec<f64>,
    pub(super) force: Vec<f64>,
    pub(super) metric: DMatrix<f64>,
}

/// A Lagrangian that is written for a block of nodes.
pub(super) trait Vectorised: Copy {
    const FIRST_LOGARITHM: usize;

    /// Writes each coordinate's `[momentum, force, stiffness]`, and returns the squared speed. It may
    /// overwrite the position.
    fn terms<L: Lanes>(self, position: &mut [L], velocity: &[L], terms: &mut [[L; 3]]) -> L;
}

struct AtNodes<'a, V> {
    metric: V,
    position: &'a [f64],
    velocity: &'a [f64],
    terms: &'a mut Terms,
}

impl<V: Vectorised> Kernel for AtNodes<'_, V> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Terms { squared_speed, momentum, force, stiffness, .. } = self.terms;
        let (nodes, dimension) = (squared_speed.len(), momentum.len() / squared_speed.len());
        let (mut state, mut terms) =
            (vec![L::zero(); 2 * dimension], vec![[L::zero(); 3]; dimension]);
        let (position, velocity) = state.split_at_mut(dimension);
        for first in (0..nodes).step_by(L::LEN) {
            for i in 0..dimension {
                position[i] = L::load(&self.position[i * nodes + first..]);
                velocity[i] = L::load(&self.velocity[i * nodes + first..]);
            }
            self.metric.terms(position, velocity, &mut terms).store(&mut squared_speed[first..]);
            for (i, found) in terms.iter().enumerate() {
                found[0].store(&mut momentum[i * nodes + first..]);
                found[1].store(&mut force[i * nodes + first..]);
                found[2].store(&mut stiffness[i * nodes + first..]);
            }
        }
    }
}

impl<V: Vectorised> Lagrangian for V {
    fn first_logarithm(&self) -> usize {
        V::FIRST_LOGARITHM
    }

    fn evaluate(&self, position: &[f64], velocity: &[f64], terms: &mut Terms) -> Result<()> {
        dispatch(AtNodes { metric: *self, position, velocity, terms });
        Ok(())
    }
}
