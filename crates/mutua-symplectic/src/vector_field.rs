//! Vector fields.

use mutua_core::Result;

use crate::map::fitted;
use crate::{Function, Map, Symbol};

/// A vector field `Σ Xⁱ ∂ᵢ`.
///
/// ```
/// use mutua_symplectic::VectorField;
///
/// let slide = VectorField::new(1, |_| [1.0.into()]);
/// let stretch = VectorField::new(1, |x| [x[0]]);
/// assert_eq!(slide.bracket(&stretch).residual(&slide, &[vec![0.3]])?, 0.0);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct VectorField(Map);

impl VectorField {
    /// The field with these `dimension` components.
    pub fn new<I: IntoIterator<Item = Symbol>>(
        dimension: usize,
        components: impl FnOnce(&[Symbol]) -> I,
    ) -> Self {
        Self(Map::new(dimension, |x| fitted(components(x), dimension)))
    }

    /// The dimension of the space.
    pub fn dimension(&self) -> usize {
        self.0.dimension()
    }

    /// Its components, for use inside the closure of another object.
    pub fn apply(&self, x: &[Symbol]) -> Vec<Symbol> {
        self.0.apply(x)
    }

    /// Its components at a point.
    ///
    /// # Errors
    /// As for [`Map::at`].
    pub fn at(&self, point: &[f64]) -> Result<Vec<f64>> {
        self.0.at(point)
    }

    /// The derivative `X f`.
    pub fn derivative_of(&self, function: &Function) -> Function {
        Function::new(self.dimension(), |x| function.as_map().slopes(x, &self.apply(x))[0])
    }

    /// `dφ(X)` as a map on the domain of φ: the derivative of each component of φ along the field.
    pub fn push_forward(&self, map: &Map) -> Map {
        Map::new(self.dimension(), |x| map.slopes(x, &self.apply(x)))
    }

    /// The Lie bracket `[X, Y] = X Y − Y X`, which is also the Lie derivative of `Y` along `X`.
    #[must_use]
    pub fn bracket(&self, other: &Self) -> Self {
        Self::new(self.dimension(), |x| {
            let forward = other.0.slopes(x, &self.apply(x));
            forward.into_iter().zip(self.0.slopes(x, &other.apply(x))).map(|(a, b)| a - b)
        })
    }

    /// The field times a number.
    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        Self::new(self.dimension(), |x| self.apply(x).into_iter().map(move |entry| entry * factor))
    }

    /// The largest [`residual`](crate::residual) between the two fields at these points.
    ///
    /// # Errors
    /// As for [`Map::residual`].
    pub fn residual(&self, other: &Self, points: &[Vec<f64>]) -> Result<f64> {
        self.0.residual(&other.0, points)
    }

    /// The residual of `dφ(X) = Y ∘ φ`, for `X` this field and `Y` the other. With `X` for `Y`, it
    /// says how far φ is from preserving the field.
    ///
    /// # Errors
    /// As for [`Map::residual`].
    pub fn related_residual(&self, map: &Map, other: &Self, points: &[Vec<f64>]) -> Result<f64> {
        self.push_forward(map).residual(&map.then(&other.0), points)
    }

    /// The field as the map from a point to its components.
    pub fn as_map(&self) -> &Map {
        &self.0
    }
}
