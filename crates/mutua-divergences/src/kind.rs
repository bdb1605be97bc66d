//! Which divergence, and by which route.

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
