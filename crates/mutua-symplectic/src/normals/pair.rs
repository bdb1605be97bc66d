//! The product of two leaves, its hypersurface `N`, and the field `Y`.

use mutua_core::{Error, Result};
use mutua_numerics::Real;

use super::gaussian::underflow;
use super::{Chart, Leaf, quarters};
use crate::check::{check_dimension, check_finite, check_positive};
use crate::{Contact, Form, Function, Map, Poisson, Submanifold, Symbol, Symplectic, VectorField};

/// Which of two structures: `ω₁ + ω₂` or `ω₁ − ω₂`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The sum.
    Plus,
    /// The difference.
    Minus,
}

impl Sign {
    /// Both.
    pub const BOTH: [Self; 2] = [Self::Plus, Self::Minus];

    fn value(self) -> f64 {
        if self == Self::Plus { 1.0 } else { -1.0 }
    }
}

/// The three nested foliations of `U₁ × U₂`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Foliation {
    /// By the products `L(r) × L(R)`, of dimension `4n`.
    Primary,
    /// By their submanifolds `F(ε)`, of dimension `3n`.
    Secondary,
    /// By the correspondences `F(ε, δ)`, of dimension `2n`.
    Tertiary,
}

/// The product `L(r) × L(R)` of two [`Leaf`]s, with the `4n` coordinates `(m, s, M, S)`.
///
/// The whole of `U₁ × U₂` has the `n(n + 3)` coordinates `(m, s, M, S, r, R)`. The hypersurface `N`
/// has the `4n − 1` that are left without `Sₙ`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LeafPair<C> {
    leaf: Leaf<C>,
    n: usize,
}

impl<C: Chart> LeafPair<C> {
    /// The product for `n`-variate normals.
    ///
    /// # Errors
    /// Unless `n` is from 1 to 64.
    pub fn new(n: usize, chart: C) -> Result<Self> {
        Ok(Self { leaf: Leaf::new(n, chart)?, n })
    }

    /// Either factor.
    pub fn leaf(&self) -> &Leaf<C> {
        &self.leaf
    }

    /// `λ± = 2 Σ (dmᵢ/sᵢ ± dMᵢ/Sᵢ)`.
    pub fn lambda(&self, sign: Sign) -> Form {
        let n = self.n;
        Form::new(4 * n, |x| {
            let term = |k: usize, factor: f64| ([k], 2.0 * factor / x[k + n]);
            (0..n).flat_map(|i| [term(i, 1.0), term(2 * n + i, sign.value())]).collect::<Vec<_>>()
        })
    }

    /// `dλ±`, which is `ω₁ ± ω₂`.
    pub fn symplectic(&self, sign: Sign) -> Symplectic {
        Symplectic(self.lambda(sign).d())
    }

    /// `Π± = ½ Σ (sᵢ² ∂mᵢ ∧ ∂sᵢ ± Sᵢ² ∂Mᵢ ∧ ∂Sᵢ)`, on the whole of `U₁ × U₂`.
    pub fn poisson(&self, sign: Sign) -> Poisson {
        let n = self.n;
        Poisson::new(n * (n + 3), |x| {
            let term = |k: usize, factor: f64| ([k, k + n], 0.5 * factor * x[k + n].square());
            (0..n).flat_map(|i| [term(i, 1.0), term(2 * n + i, sign.value())]).collect::<Vec<_>>()
        })
    }

    /// The functions on `U₁ × U₂` that are constant on the leaves of a foliation: `(r, R)`, then
    /// `ε = M + m S / s`, then `δ = s S`, as far as the foliation goes.
    pub fn leaf_labels(&self, foliation: Foliation) -> Map {
        let n = self.n;
        Map::new(n * (n + 3), |x| {
            let [m, s, big_m, big_s] = quarters(x, n);
            let mut labels = x[4 * n..].to_vec();
            if foliation != Foliation::Primary {
                labels.extend((0..n).map(|i| big_m[i] + m[i] * big_s[i] / s[i]));
            }
            if foliation == Foliation::Tertiary {
                labels.extend((0..n).map(|i| s[i] * big_s[i]));
            }
            labels
        })
    }

    /// The leaf of a foliation through a point of `U₁ × U₂`.
    ///
    /// # Errors
    /// As for [`Map::at`].
    pub fn leaf_through(&self, foliation: Foliation, point: &[f64]) -> Result<Submanifold> {
        let labels = self.leaf_labels(foliation);
        let values = labels.at(point)?;
        Ok(Submanifold::zero_set(Map::new(point.len(), |x| {
            labels.apply(x).into_iter().zip(values).map(|(label, value)| label - value)
        })))
    }

    /// The map `φ(ε, ζ)`: `ζ₂ᵢ₋₁` scales `(mᵢ, sᵢ)`, and `ζ₂ᵢ` scales `(Mᵢ − εᵢ, Sᵢ)`. It preserves λ±.
    ///
    /// # Errors
    /// Unless ε is `n` finite numbers and ζ is `2n` positive ones.
    pub fn scaling(&self, epsilon: &[f64], zeta: &[f64]) -> Result<Map> {
        check_dimension(epsilon.len(), self.n)?;
        check_dimension(zeta.len(), 2 * self.n)?;
        check_finite("epsilon", epsilon)?;
        check_positive("zeta", zeta)?;
        Ok(self.componentwise(&|i, [m, s, big_m, big_s]| {
            let (first, second) = (zeta[2 * i], zeta[2 * i + 1]);
            [first * m, first * s, epsilon[i] + second * (big_m - epsilon[i]), second * big_s]
        }))
    }

    /// `H = ln Π sᵢSᵢ`, whose zero set is `N`.
    pub fn height(&self) -> Function {
        Function::new(4 * self.n, |x| {
            let [_, s, _, big_s] = quarters(x, self.n);
            s.iter().chain(big_s).map(|scale| scale.ln()).sum()
        })
    }

    /// The inclusion of `N = {Π sᵢSᵢ = 1}`, which supplies `Sₙ`.
    pub fn hypersurface(&self) -> Map {
        let n = self.n;
        Map::new(4 * n - 1, |x| {
            let others: Symbol = x[n..2 * n].iter().chain(&x[3 * n..]).copied().product();
            [x, &[others.recip()]].concat()
        })
    }

    /// The contact form `η±`: λ± restricted to `N`. Its [`integrator`](Contact::integrator) works in
    /// the canonical coordinates `(m, M; 2/s, ±2/S)`.
    pub fn contact(&self, sign: Sign) -> Contact {
        let n = self.n;
        let projection = Map::new(4 * n, |x| {
            let [m, big_m, first, second] = quarters(x, n);
            let signed = second.iter().map(|&momentum| momentum * sign.value());
            let momenta: Vec<_> = first.iter().copied().chain(signed).collect();
            let mean = (momenta.iter().map(|p| p.ln()).sum::<Symbol>() / (2 * n) as f64).exp();
            let scales: Vec<_> = momenta.iter().map(|&momentum| mean / momentum).collect();
            [m, &scales[..n], big_m, &scales[n..2 * n - 1]].concat()
        });
        Contact {
            form: self.lambda(sign).pull_back(&self.hypersurface()),
            projection: Some(projection),
        }
    }

    /// `h = Σ mᵢ / sᵢ`.
    pub fn hamiltonian(&self) -> Function {
        Function::new(4 * self.n, |x| (0..self.n).map(|i| x[i] / x[self.n + i]).sum())
    }

    /// The field `Y` on `N`, solved for as the contact Hamiltonian field of `h`. By Theorem 1 it is
    /// the same for both signs.
    pub fn contact_field(&self, sign: Sign) -> VectorField {
        self.contact(sign).hamiltonian_field(&self.hamiltonian().pull_back(&self.hypersurface()))
    }

    /// `¼ Σ (2mᵢ ∂mᵢ + sᵢ ∂sᵢ − Sᵢ ∂Sᵢ)`, which extends `Y` from `N` to the whole product.
    pub fn extended_field(&self) -> VectorField {
        let components = self.componentwise(&|_, [m, s, _, big_s]| {
            [0.5 * m, 0.25 * s, Symbol::zero(), -0.25 * big_s]
        });
        VectorField::new(4 * self.n, |x| components.apply(x))
    }

    /// The exact flow of that field: `(m, s, M, S) ↦ (K m, √K s, M, S/√K)` with `K = e^(time/2)`.
    ///
    /// # Errors
    /// The time is not finite, or `K` or `1/K` is beyond the range of `f64`.
    pub fn flow(&self, time: f64) -> Result<Map> {
        let (copies, root) = (copies(time)?, (0.25 * time).exp());
        Ok(self
            .componentwise(&|_, [m, s, big_m, big_s]| [copies * m, root * s, big_m, big_s / root]))
    }

    /// The map that treats each `(mᵢ, sᵢ, Mᵢ, Sᵢ)` on its own.
    fn componentwise(&self, rule: &dyn Fn(usize, [Symbol; 4]) -> [Symbol; 4]) -> Map {
        let n = self.n;
        Map::new(4 * n, |x| {
            let images: Vec<_> =
                (0..n).map(|i| rule(i, quarters(x, n).map(|part| part[i]))).collect();
            (0..4 * n).map(move |k| images[k % n][k / n])
        })
    }
}

/// `K = e^(time/2)`.
pub(super) fn copies(time: f64) -> Result<f64> {
    check_finite("time", &[time])?;
    let what = || format!("the number of copies, exp({time:?} / 2),");
    match (0.5 * time).exp() {
        copies if copies.is_normal() => Ok(copies),
        _ if time > 0.0 => Err(Error::Overflow(what())),
        _ => Err(underflow(&what())),
    }
}
