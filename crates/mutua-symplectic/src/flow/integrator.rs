//! Integrators of fixed step that preserve a symplectic form or a contact structure.

use mutua_core::{Error, Result};
use mutua_numerics::{Lanes, Mask, dot, outlined};
use mutua_quadrature::ode::{Collocation, Tableau, distance, size};

use super::batch::apply_batch;
use super::{Arrival, FlowMap, Outcome, admit, stalled};
use crate::check::check_finite;
use crate::symbol::{Machine, Program};
use crate::{Contact, Function, Map, Symplectic, VectorField, residual};

/// A step short enough for its stages to converge is exact to rounding at this order.
const MAX_ORDER: usize = 20;
/// 1 GiB of numbers.
const MAX_HELD_COORDINATES: usize = 1 << 27;

/// A Gauss–Legendre method whose every step preserves the structure, up to rounding. It comes from
/// [`Symplectic::integrator`] or [`Contact::integrator`].
///
/// ```
/// use mutua_symplectic::{Function, Real, Symplectic};
///
/// let pendulum = Function::new(2, |x| 0.5 * x[1] * x[1] - x[0].cos());
/// let integrator = Symplectic::canonical(1).integrator(&pendulum, 8)?;
/// let end = integrator.advance(&[1.0, 0.0], 0.1, 1000)?;
/// assert!((pendulum.at(&end.point)? + 1_f64.cos()).abs() < 1e-13 && end.error < 1e-10);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Integrator {
    field: VectorField,
    /// The method itself, and the one of the next order that estimates its error.
    tableaux: [Tableau; 2],
    /// For a contact flow, the maps into the symplectisation and back.
    lift_and_projection: Option<[Map; 2]>,
}

impl Symplectic {
    /// The symplectic integrator of this order for a Hamiltonian. Order 2 is the implicit midpoint
    /// rule.
    ///
    /// # Errors
    /// The order is not one of 2, 4, … 20; or the coefficients of ω are not constant, in which case
    /// the method would not preserve it: pull ω and the Hamiltonian back to coordinates where they are.
    pub fn integrator(&self, hamiltonian: &Function, order: usize) -> Result<Integrator> {
        if !(2..=MAX_ORDER).contains(&order) || !order.is_multiple_of(2) {
            let requirement = format!("even, from 2 to {MAX_ORDER}");
            return Err(Error::invalid_parameter("order", requirement, order as f64));
        }
        if !self.form().coefficients().program()?.is_constant() {
            return Err(Error::InvalidInput(
                "a symplectic integrator needs coordinates in which ω has constant coefficients"
                    .into(),
            ));
        }
        let field = self.hamiltonian_field(hamiltonian);
        field.as_map().program()?;
        Ok(Integrator {
            field,
            tableaux: [order / 2, order / 2 + 1].map(Tableau::new),
            lift_and_projection: None,
        })
    }
}

impl Contact {
    /// The contact integrator of this order for a Hamiltonian `h`.
    ///
    /// It takes symplectic steps for `eᵗ h` in the symplectisation. They commute with the shift of
    /// `t`, so they descend to maps that preserve the kernel of η.
    ///
    /// # Errors
    /// The order is not one of 2, 4, … 20, or the form lacks what
    /// [`with_projection`](Self::with_projection) describes.
    pub fn integrator(&self, hamiltonian: &Function, order: usize) -> Result<Integrator> {
        let (positions, coefficients) = (self.form().indices(), self.form().coefficients());
        let half = self.dimension() / 2 + 1;
        let Some(projection) = self.projection.clone().filter(|_| positions.len() == half) else {
            return Err(Error::InvalidInput(format!(
                "a contact integrator needs a form with just {half} terms, and the projection from \
                 its symplectisation"
            )));
        };
        let lift = Map::new(self.dimension(), |x| {
            positions
                .iter()
                .map(|index| x[index[0]])
                .chain(coefficients.apply(x))
                .collect::<Vec<_>>()
        });
        let homogeneous = Function::new(2 * half, |y| {
            let x = projection.apply(y);
            let form = coefficients.apply(&x);
            dot(&form, &y[half..]) / dot(&form, &form) * hamiltonian.apply(&x)
        });
        let integrator = Symplectic::canonical(half).integrator(&homogeneous, order)?;
        Ok(Integrator { lift_and_projection: Some([lift, projection]), ..integrator })
    }
}

impl Integrator {
    /// The start, and the point after each of `steps` steps of length `step`.
    ///
    /// These are the iterates of the method itself; [`advance`](Self::advance) says how far the
    /// last is from the true flow.
    ///
    /// # Errors
    /// As for [`advance`](Self::advance); or they would hold more than 2²⁷ coordinates.
    pub fn orbit(&self, start: &[f64], step: f64, steps: usize) -> Result<Vec<Vec<f64>>> {
        let held = steps.saturating_mul(start.len().max(1));
        Error::check_limit("the orbit's number of coordinates", held, MAX_HELD_COORDINATES)?;
        let fixed_steps = self.fixed_steps(step, steps)?;
        self.admit(start)?;
        let mut orbit = vec![start.to_vec()];
        let observe = &mut |point: &[f64]| orbit.push(point.to_vec());
        let stopped = fixed_steps.run(&self.tableaux[0], &mut start.to_vec(), observe);
        if stopped.is_finite() { Err(stalled(stopped)) } else { Ok(orbit) }
    }

    /// The point after `steps` steps of length `step`, which may be negative. Its error is
    /// estimated by the method of the next order.
    ///
    /// # Errors
    /// The start or the step is unfit, or the step is too long for its equations to be solved.
    pub fn advance(&self, start: &[f64], step: f64, steps: usize) -> Result<Arrival> {
        let fixed_steps = self.fixed_steps(step, steps)?;
        self.admit(start)?;
        let mut point = start.to_vec();
        fixed_steps.apply(&mut point).arrival(point)
    }

    /// [`advance`](Self::advance) for each start, on SIMD lanes and threads.
    ///
    /// # Errors
    /// The step is not finite.
    pub fn advance_batch(
        &self,
        starts: &[Vec<f64>],
        step: f64,
        steps: usize,
    ) -> Result<Vec<Result<Arrival>>> {
        Ok(apply_batch(&self.fixed_steps(step, steps)?, starts, &|start| self.admit(start)))
    }

    fn fixed_steps(&self, step: f64, steps: usize) -> Result<FixedSteps<'_>> {
        check_finite("step", &[step, step * steps as f64])?;
        let lift_and_projection = match &self.lift_and_projection {
            Some([lift, projection]) => Some([lift.program()?, projection.program()?]),
            None => None,
        };
        let field = self.field.as_map().program()?;
        Ok(FixedSteps { field, lift_and_projection, tableaux: &self.tableaux, step, steps })
    }

    fn admit(&self, start: &[f64]) -> Result<()> {
        let Some([lift, projection]) = &self.lift_and_projection else {
            return admit(self.field.as_map(), start);
        };
        let mut lifted = lift.at(start)?;
        let half = lifted.len() / 2;
        lifted[half..].iter_mut().for_each(|momentum| *momentum *= 2.0);
        if residual(&projection.at(&lifted)?, start)? > 1e-10 {
            let cause = "the projection does not take the symplectisation back to the start";
            return Err(Error::InvalidInput(cause.into()));
        }
        admit(self.field.as_map(), &lifted)
    }
}

struct FixedSteps<'a> {
    field: &'a Program,
    lift_and_projection: Option<[&'a Program; 2]>,
    tableaux: &'a [Tableau; 2],
    step: f64,
    steps: usize,
}

impl FixedSteps<'_> {
    /// Moves `points` to the end, and returns the time at which each lane had to stop, or infinity.
    fn run<L: Lanes>(
        &self,
        tableau: &Tableau,
        points: &mut [L],
        observe: &mut dyn FnMut(&[L]),
    ) -> L {
        outlined!(L, {
            let mut machine = Machine::new(self.field);
            let field = &mut |point: &[L], slope: &mut [L]| machine.evaluate(point, slope);
            let mut lift_and_projection =
                self.lift_and_projection.map(|programs| programs.map(Machine::new));
            let mut lifted = points.to_vec();
            lifted.resize(self.field.inputs(), L::zero());
            let mut stepper = Collocation::new(field, tableau, &lifted);
            let mut stopped = L::constant(f64::INFINITY);
            for index in 0..self.steps {
                mutua_core::parallel::checkpoint();
                if let Some([lift, _]) = &mut lift_and_projection {
                    // Lifting anew keeps eᵗ near 1, where a damped flow would let it overflow.
                    lift.evaluate(points, &mut lifted);
                    stepper.restart(&lifted);
                }
                let running = !stopped.below(f64::INFINITY);
                let settled = stepper.solve(L::select(running, L::constant(self.step), L::zero()));
                stopped = L::select(settled, stopped, L::constant(index as f64 * self.step));
                if !(running & settled).any() {
                    break;
                }
                stepper.commit(running & settled);
                match &mut lift_and_projection {
                    Some([_, projection]) => projection.evaluate(stepper.point(), points),
                    None => points.copy_from_slice(stepper.point()),
                }
                observe(points);
            }
            stopped
        })
    }
}

impl FlowMap for FixedSteps<'_> {
    #[inline(always)]
    fn apply<L: Lanes>(&self, points: &mut [L]) -> Outcome<L> {
        let mut finer = points.to_vec();
        let first = self.run(&self.tableaux[0], points, &mut |_| {});
        let second = self.run(&self.tableaux[1], &mut finer, &mut |_| {});
        let rounding = size(points) * (f64::EPSILON * self.steps as f64);
        let error = distance(points, &finer) * 2.0 + rounding;
        Outcome { error, stopped: L::select(first.below(f64::INFINITY), first, second) }
    }
}
