//! Normal rows, for which the mean integrates out: generalised least squares at each τ.

use mutua_core::{Result, parallel};
use mutua_numerics::{Kernel, Lanes, Real, add_multiple, dispatch, dot};

use super::lattice::{Goal, Lattice, Nodes, TauPrior};
use super::least_squares::Regression;
use super::mixture::{Frame, Mixture};
use super::terms::Terms;

/// The posterior: at each node of the lattice, a normal distribution of the coefficients.
#[derive(Debug, Clone, Default)]
pub(super) struct NormalFit {
    pub(super) lattice: Lattice,
    pub(super) frame: Frame,
    width: usize,
    /// Node after node.
    coefficients: Vec<f64>,
    covariances: Vec<f64>,
}

/// What is believed beforehand, in a frame: of τ, and the mean and variance of the first coefficient.
#[derive(Debug, Clone, Copy)]
pub(super) struct Priors {
    pub(super) tau: TauPrior,
    pub(super) mean: Option<[f64; 2]>,
}

impl NormalFit {
    /// Fits rows without moderators, on lanes and with no allocation once there is room.
    pub(super) fn fit_terms(&mut self, terms: &Terms, priors: Priors, goal: &Goal) -> Result<()> {
        self.plan(terms, 1, priors, goal);
        let Self { lattice, coefficients, covariances, .. } = self;
        lattice.resolve(goal, |nodes| {
            coefficients.resize(nodes.taus.len(), 0.0);
            covariances.resize(nodes.taus.len(), 0.0);
            let Nodes { taus, ln_likelihood, ln_information } = nodes;
            let nodes = Nodes { taus, ln_likelihood, ln_information };
            dispatch(Pool { terms, nodes, means: coefficients, variances: covariances });
            condition(priors.mean, 1, coefficients, covariances, ln_likelihood);
            Ok(())
        })
    }

    pub(super) fn fit_regression(
        &mut self,
        terms: &Terms,
        rows: Regression<'_>,
        priors: Priors,
        goal: &Goal,
    ) -> Result<()> {
        self.plan(terms, rows.design.width(), priors, goal);
        let Self { lattice, coefficients, covariances, width, .. } = self;
        lattice.resolve(goal, |nodes| {
            coefficients.clear();
            covariances.clear();
            let fits =
                parallel::map_indices(nodes.taus.len(), |node| rows.at(nodes.taus[node].powi(2)));
            for (node, fit) in fits.into_iter().enumerate() {
                let fit = fit?;
                coefficients.extend(&fit.coefficients);
                covariances.extend(fit.covariance.entries());
                (nodes.ln_likelihood[node], nodes.ln_information[node]) =
                    (fit.ln_likelihood, fit.ln_information);
            }
            condition(priors.mean, *width, coefficients, covariances, nodes.ln_likelihood);
            Ok(())
        })
    }

    /// The fit with a row taken out, by Sherman and Morrison's formula, if the nodes still serve.
    /// The row has the direction `x`, and this mean, variance and weight.
    pub(super) fn without(
        &self,
        x: &[f64],
        [mean, variance, weight]: [f64; 3],
        goal: &Goal,
    ) -> Option<Self> {
        // A row that leaves the others less than this share would leave the formula few digits.
        const MIN_REST: f64 = 1e-4;
        let (mut rest, width, mut leverage) = (self.clone(), self.width, x.to_vec());
        let nodes =
            rest.coefficients.chunks_mut(width).zip(rest.covariances.chunks_mut(width * width));
        for (node, (beta, covariance)) in nodes.enumerate() {
            let total = variance + self.lattice.taus[node].powi(2);
            leverage
                .iter_mut()
                .zip(covariance.chunks(width))
                .for_each(|(own, row)| *own = dot(row, x));
            let (share, gap) = (1.0 - weight / total * dot(&leverage, x), mean - dot(beta, x));
            let ln_total = total.ln();
            let information =
                1.0 - weight * (-2.0 * ln_total - self.lattice.ln_information[node]).exp();
            if !(share > MIN_REST && information > MIN_REST) {
                return None;
            }
            let gain = weight / total / share;
            add_multiple(beta, -gain * gap, &leverage);
            covariance
                .chunks_mut(width)
                .zip(&leverage)
                .for_each(|(row, own)| add_multiple(row, gain * own, &leverage));
            rest.lattice.ln_likelihood[node] +=
                0.5 * (weight * ln_total + gain * gap * gap - share.ln());
            rest.lattice.ln_information[node] += information.ln();
        }
        (rest.lattice.weigh(goal) == Ok(true)).then_some(rest)
    }

    fn plan(&mut self, terms: &Terms, width: usize, priors: Priors, goal: &Goal) {
        (self.frame, self.width) = (terms.frame, width);
        // Past this weight the posterior is too narrow for the goal's step, and is first searched for.
        let step = if terms.weight > 24.0 { 0.5 } else { goal.step };
        self.lattice.plan(priors.tau, terms.reach(priors), terms.weight - width as f64, step, goal);
    }

    /// The mean of `direction · β` at a node.
    pub(super) fn mean(&self, node: usize, direction: &[f64]) -> f64 {
        dot(&self.coefficients[node * self.width..], direction)
    }

    /// The covariance of `a · β` and `b · β` at a node.
    pub(super) fn covariance(&self, node: usize, a: &[f64], b: &[f64]) -> f64 {
        let rows = self.covariances[node * self.width * self.width..].chunks(self.width);
        a.iter().zip(rows).map(|(a, row)| a * dot(row, b)).sum()
    }

    /// The posterior of `direction · β`, or if `is_new` of a new row's true value about it.
    pub(super) fn mixture(&self, direction: &[f64], is_new: bool) -> Mixture {
        Mixture::new(
            self.frame,
            self.lattice.error,
            self.lattice.iter().map(|(node, weight, tau)| {
                let variance =
                    self.covariance(node, direction, direction) + f64::from(is_new) * tau * tau;
                [weight, self.mean(node, direction), variance]
            }),
        )
    }

    /// As [`mixture`](Self::mixture) where there are no moderators, into room that exists.
    pub(super) fn write_mean(&self, is_new: bool, mixture: &mut Mixture) {
        let (spread, lattice) = (f64::from(is_new), &self.lattice);
        let [means, variances, taus] = [&self.coefficients, &self.covariances, &lattice.taus]
            .map(|all| &all[lattice.kept.clone()]);
        let variances =
            variances.iter().zip(taus).map(|(variance, tau)| variance + spread * tau * tau);
        mixture.set(self.frame, lattice.error, [&lattice.weights, means], variances);
    }
}

/// Multiplies each node's normal distribution by a normal `prior` on its first coefficient.
fn condition(
    prior: Option<[f64; 2]>,
    width: usize,
    coefficients: &mut [f64],
    covariances: &mut [f64],
    ln_likelihood: &mut [f64],
) {
    let Some([mean, variance]) = prior else { return };
    let nodes = coefficients.chunks_mut(width).zip(covariances.chunks_mut(width * width));
    for ((beta, covariance), ln_likelihood) in nodes.zip(ln_likelihood) {
        let (gap, total) = (mean - beta[0], covariance[0] + variance);
        *ln_likelihood -= 0.5 * (f64::ln_2pi() + total.ln() + gap * gap / total);
        add_multiple(beta, gap / total, &covariance[..width]);
        // The first row and column are scaled, since a subtraction would cancel for a tight prior.
        for at in (0..width * width).rev() {
            match (at / width, at % width) {
                (0, _) | (_, 0) => covariance[at] *= variance / total,
                (i, j) => covariance[at] -= covariance[i] * covariance[j] / total,
            }
        }
    }
}

/// Pools the terms at every node, with the nodes across the lanes.
struct Pool<'a> {
    terms: &'a Terms,
    nodes: Nodes<'a>,
    means: &'a mut [f64],
    variances: &'a mut [f64],
}

impl Kernel for Pool<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Terms { terms, weight, multiplies, .. } = self.terms;
        for at in (0..self.nodes.taus.len()).step_by(L::LEN) {
            let tau_squared = L::load_padded(&self.nodes.taus[at..]).square();
            // Precisions are relative to the largest, so that none overflows.
            let reference = tau_squared + 1.0;
            let [mut total, mut first, mut second, mut information, mut ln] = [L::zero(); 5];
            for terms in terms.chunks(8) {
                let mut product = L::one();
                for &[variance, w, wy, wyy] in terms {
                    let precision = reference / (tau_squared + variance);
                    total += precision * w;
                    first = precision.mul_add(L::constant(wy), first);
                    second = precision.mul_add(L::constant(wyy), second);
                    information = (precision * w).mul_add(precision, information);
                    if *multiplies {
                        product *= precision;
                    } else {
                        ln += precision.ln() * w;
                    }
                }
                ln += product.ln();
            }
            let (mean, ln_reference) = (first / total, Real::ln(reference));
            let squares = (second - first * mean) / reference;
            let twice = ln - total.ln() - (ln_reference + f64::ln_2pi()) * (weight - 1.0) - squares;
            (twice * 0.5).store_truncated(&mut self.nodes.ln_likelihood[at..]);
            (information.ln() - ln_reference * 2.0)
                .store_truncated(&mut self.nodes.ln_information[at..]);
            mean.store_truncated(&mut self.means[at..]);
            (reference / total).store_truncated(&mut self.variances[at..]);
        }
    }
}
