//! Normal rows, for which the mean integrates out: generalised least squares at each τ.

use mutua_core::{Error, Result, parallel};
use mutua_numerics::{Kernel, Lanes, Matrix, Real, add_multiple, dispatch, dot};

use super::design::Design;
use super::digest::{Digest, Term};
use super::lattice::{Goal, Lattice, Nodes, TauPrior};
use super::mixture::{Frame, Mixture};

pub(super) const LN_2PI: f64 = 1.837_877_066_409_345_5;

/// Rows as plain slices, of one length.
#[derive(Debug, Clone, Copy)]
pub(super) struct Columns<'a> {
    pub(super) means: &'a [f64],
    pub(super) sds: &'a [f64],
    pub(super) weights: Option<&'a [f64]>,
}

impl Columns<'_> {
    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The number, mean, sd and weight of each row that has any weight.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, f64, f64, f64)> + Clone {
        let rows = self.means.iter().zip(self.sds).enumerate();
        rows.map(|(row, (&mean, &sd))| (row, mean, sd, self.weight(row))).filter(|row| row.3 != 0.0)
    }

    /// The frame whose origin is the consensus, and whose unit is the least sd.
    pub(super) fn frame(&self) -> Frame {
        let most_precise = |best: Frame, (_, origin, unit, _)| {
            if unit < best.unit { Frame { origin, unit } } else { best }
        };
        let frame = self.iter().fold(Frame { origin: 0.0, unit: f64::INFINITY }, most_precise);
        let [total, moment] =
            self.iter().fold([0.0; 2], |[total, moment], (_, mean, sd, weight)| {
                let precision = weight * (frame.unit / sd).powi(2);
                [total + precision, moment + precision * (mean - frame.origin)]
            });
        Frame { origin: frame.origin + moment / total, ..frame }
    }
}

/// Rows without moderators, in their frame. Its room is kept from one group to the next.
#[derive(Debug, Clone, Default)]
pub(super) struct Terms {
    pub(super) frame: Frame,
    /// With variances in place of the sds.
    terms: Vec<Term>,
    pub(super) weight: f64,
    /// The largest sd, or twice the rows' scatter about the origin.
    reach: f64,
    /// Whether eight rows' logarithms can be taken as one, of their product.
    multiplies: bool,
}

impl Terms {
    pub(super) fn load_rows(&mut self, rows: Columns<'_>) {
        let frame = rows.frame();
        let scale = frame.unit.recip();
        self.load(
            frame,
            rows.iter().map(|(_, mean, sd, weight)| {
                let y = (mean - frame.origin) * scale;
                [sd * scale, weight, weight * y, weight * y * y]
            }),
        );
    }

    /// As [`load_rows`](Self::load_rows), but bins a long table if it `may_bin`, and says if it did.
    pub(super) fn load_many(&mut self, rows: Columns<'_>, may_bin: bool) -> bool {
        // Up to here a fit takes 2 ms.
        const MAX_UNBINNED: usize = 1 << 15;
        if !may_bin || rows.means.len() <= MAX_UNBINNED {
            self.load_rows(rows);
            return false;
        }
        let Frame { origin, unit } = rows.frame();
        self.load_digest(
            &Digest::of(rows.means, rows.sds, rows.weights, origin / unit, unit),
            origin / unit,
            unit,
        );
        true
    }

    /// Of a digest in this `unit`, whose rows have their consensus at `origin`.
    pub(super) fn load_digest(&mut self, digest: &Digest, origin: f64, unit: f64) {
        let terms = digest.terms(origin, unit);
        let least = terms.clone().fold(f64::INFINITY, |least, term| least.min(term[0]));
        let rescaled =
            terms.map(|[sd, w, wy, wyy]| [sd / least, w, wy / least, wyy / least / least]);
        self.load(Frame { origin: origin * unit, unit: least * unit }, rescaled);
    }

    /// The largest scale in the problem.
    pub(super) fn reach(&self, priors: Priors) -> f64 {
        self.reach.max(priors.mean.map_or(0.0, |[mean, _]| mean.abs()))
    }

    /// The least sd must be 1 in the frame.
    fn load(&mut self, frame: Frame, terms: impl Iterator<Item = Term>) {
        self.terms.clear();
        self.terms.extend(terms.map(|[sd, w, wy, wyy]| [sd * sd, w, wy, wyy]));
        let (mut reach, mut squares) = (0.0_f64, 0.0);
        (self.frame, self.weight, self.multiplies) = (frame, 0.0, true);
        for &[variance, weight, _, own] in &self.terms {
            (self.weight, squares, reach) =
                (self.weight + weight, squares + own, reach.max(variance));
            self.multiplies &= weight == 1.0 && variance < 1e36;
        }
        self.reach = reach.max(4.0 * squares / self.weight).sqrt();
    }
}

/// A weighted least-squares fit, with weights `w / (sd² + τ²)`, in a frame.
#[derive(Debug, Clone)]
pub(super) struct LeastSquares {
    pub(super) coefficients: Vec<f64>,
    pub(super) covariance: Matrix,
    /// The weighted sum of the squared residuals.
    pub(super) squares: f64,
    /// With the coefficients integrated out.
    pub(super) ln_likelihood: f64,
    pub(super) ln_information: f64,
}

/// Rows with moderators.
#[derive(Debug, Clone, Copy)]
pub(super) struct Regression<'a> {
    pub(super) rows: Columns<'a>,
    pub(super) design: &'a Design,
    pub(super) frame: Frame,
}

impl Regression<'_> {
    /// Each row's direction, mean, `sd² + τ²` and weight.
    pub(super) fn iter(&self, tau_squared: f64) -> impl Iterator<Item = (&[f64], f64, f64, f64)> {
        self.rows.iter().map(move |(row, mean, sd, weight)| {
            let variance = (sd / self.frame.unit).powi(2) + tau_squared;
            (self.design.row(row), self.frame.inward(mean), variance, weight)
        })
    }

    fn equations(&self, tau_squared: f64) -> Equations {
        let mut equations = Equations::new(self.design.width());
        self.iter(tau_squared)
            .for_each(|(x, y, variance, w)| equations.add(x, w / variance, w / variance * y));
        equations
    }

    pub(super) fn at(&self, tau_squared: f64) -> Result<LeastSquares> {
        let (width, reference) = (self.design.width(), 1.0 + tau_squared);
        let (coefficients, covariance, ln_determinant) = self.equations(tau_squared).solve()?;
        let [mut squares, mut ln_variances, mut information] = [0.0; 3];
        for (x, y, variance, weight) in self.iter(tau_squared) {
            squares += weight * (y - dot(x, &coefficients)).powi(2) / variance;
            ln_variances += weight * (LN_2PI + variance.ln());
            information += weight * (reference / variance).powi(2);
        }
        let ln_likelihood = 0.5 * (width as f64 * LN_2PI - ln_determinant - ln_variances - squares);
        let ln_information = information.ln() - 2.0 * reference.ln();
        Ok(LeastSquares { coefficients, covariance, squares, ln_likelihood, ln_information })
    }
}

/// `xᵀ matrix x`.
pub(super) fn quadratic(matrix: &Matrix, x: &[f64]) -> f64 {
    (0..x.len()).map(|i| x[i] * dot(matrix.row(i), x)).sum()
}

/// The normal equations `(Σ precision · x xᵀ) β = Σ pull · x`.
pub(super) struct Equations {
    matrix: Matrix,
    right: Vec<f64>,
}

impl Equations {
    pub(super) fn new(width: usize) -> Self {
        Self { matrix: Matrix::zeros(width, width), right: vec![0.0; width] }
    }

    pub(super) fn add(&mut self, x: &[f64], precision: f64, pull: f64) {
        add_multiple(&mut self.right, pull, x);
        for i in 0..x.len() {
            (0..=i).for_each(|j| self.matrix[(i, j)] += precision * x[i] * x[j]);
        }
    }

    /// The solution, the matrix's inverse, and the logarithm of its determinant.
    pub(super) fn solve(&self) -> Result<(Vec<f64>, Matrix, f64)> {
        // A pivot that has cancelled further leaves the solution under six digits.
        const MIN_PIVOT: f64 = 1e-10;
        let (factor, width) = (self.matrix.cholesky(), self.right.len());
        if !(0..width).all(|i| factor[(i, i)].powi(2) > MIN_PIVOT * self.matrix[(i, i)]) {
            return Err(Error::Undefined(
                "the rows do not determine every coefficient: those that carry the weight are collinear in the moderators".into(),
            ));
        }
        let whitening = factor.solve_lower(Matrix::identity(width));
        let inverse = whitening.transpose().times(&whitening);
        let solution = (0..width).map(|i| dot(inverse.row(i), &self.right)).collect();
        Ok((solution, inverse, 2.0 * factor.ln_diagonal_product()))
    }
}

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

    /// With one node, and no lattice.
    pub(super) fn at_one_tau(
        rows: Regression<'_>,
        tau_squared: f64,
        priors: Priors,
    ) -> Result<Self> {
        let (mut coefficients, covariance, _) = rows.equations(tau_squared).solve()?;
        let (width, mut covariances) = (coefficients.len(), covariance.entries().to_vec());
        condition(priors.mean, width, &mut coefficients, &mut covariances, &mut [0.0]);
        Ok(Self {
            lattice: Lattice::default(),
            frame: rows.frame,
            width,
            coefficients,
            covariances,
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
        let spread = f64::from(is_new);
        mixture.set(
            self.frame,
            self.lattice.error,
            self.lattice.iter().map(|(node, weight, tau)| {
                [weight, self.coefficients[node], self.covariances[node] + spread * tau * tau]
            }),
        );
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
        *ln_likelihood -= 0.5 * (LN_2PI + total.ln() + gap * gap / total);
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
            let twice = ln - total.ln() - (ln_reference + LN_2PI) * (weight - 1.0) - squares;
            (twice * 0.5).store_truncated(&mut self.nodes.ln_likelihood[at..]);
            (information.ln() - ln_reference * 2.0)
                .store_truncated(&mut self.nodes.ln_information[at..]);
            mean.store_truncated(&mut self.means[at..]);
            (reference / total).store_truncated(&mut self.variances[at..]);
        }
    }
}
