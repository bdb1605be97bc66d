//! Which divergence.

use mutua_core::{Error, Result};

/// A measure of how far one distribution `p` is from another `q`. Logarithms are natural.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[non_exhaustive]
pub enum Kind {
    /// `KL(p ‖ q) = ∫ p ln(p/q)`.
    #[default]
    Kl,
    /// `−∫ p ln q`. Without a closed form, its tolerance is a fraction of `|H(p)| + KL(p ‖ q)`.
    CrossEntropy,
    /// `KL(p ‖ q) + KL(q ‖ p)`.
    Jeffreys,
    /// `½ KL(p ‖ m) + ½ KL(q ‖ m)` for `m = (p + q)/2`, with no square root.
    JensenShannon,
    /// The squared Hellinger distance `½ ∫ (√p − √q)²`.
    Hellinger,
    /// `−ln ∫ √(pq)`.
    Bhattacharyya,
    /// The Chernoff information: the greatest `−ln ∫ pᵅ q¹⁻ᵅ` for α between 0 and 1.
    Chernoff,
    /// `½ ∫ |p − q|`.
    TotalVariation,
    /// `ln (∫ pᵅ q¹⁻ᵅ) / (α − 1)` for this order α, or its limit: `−ln Q(p > 0)` at 0, KL at 1, and
    /// `ln sup p/q` at infinity. For a negative order it is not positive.
    Renyi(f64),
}

impl Kind {
    /// The kinds that take no order, by name.
    const PLAIN: [(&'static str, Self); 8] = [
        ("kl", Self::Kl),
        ("cross_entropy", Self::CrossEntropy),
        ("jeffreys", Self::Jeffreys),
        ("jensen_shannon", Self::JensenShannon),
        ("hellinger", Self::Hellinger),
        ("bhattacharyya", Self::Bhattacharyya),
        ("chernoff", Self::Chernoff),
        ("total_variation", Self::TotalVariation),
    ];

    /// The kind with this [`name`](Self::name), in which a hyphen may stand for an underscore.
    ///
    /// ```
    /// # use mutua_divergences::Kind;
    /// assert_eq!(Kind::named("renyi", Some(2.0)), Ok(Kind::Renyi(2.0)));
    /// assert!(Kind::named("kl", Some(2.0)).is_err());
    /// ```
    ///
    /// # Errors
    /// There is no such kind, or `order` is not given for `renyi` and for no other.
    pub fn named(name: &str, order: Option<f64>) -> Result<Self> {
        let plain = Self::PLAIN.into_iter().find(|kind| kind.0 == name.replace('-', "_"));
        let message = match (plain, order) {
            (Some((_, kind)), None) => return Ok(kind),
            (Some(_), Some(_)) => "an order goes with the kind `renyi`".into(),
            (None, Some(order)) if name == "renyi" && !order.is_nan() => {
                return Ok(Self::Renyi(order));
            }
            (None, _) if name == "renyi" => "the kind `renyi` needs a number as its order".into(),
            (None, _) => {
                let names = Self::PLAIN.map(|kind| kind.0).join(", ");
                format!("there is no divergence `{name}`: the kinds are {names} and renyi")
            }
        };
        Err(Error::InvalidInput(message))
    }

    /// Its name in snake case, such as `jensen_shannon`.
    pub fn name(self) -> &'static str {
        Self::PLAIN.into_iter().find(|kind| kind.1 == self).map_or("renyi", |kind| kind.0)
    }
}
