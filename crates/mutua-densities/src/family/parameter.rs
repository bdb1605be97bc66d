//! How a family describes its parameters.

use mutua_core::{Error, Result, Space};

use crate::view::contains;

/// One named parameter: a number, a vector or a matrix.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// Its name, in text, JSON and column headers.
    pub name: &'static str,
    /// Where it lies. It takes [`Space::width`] entries of [`parameters`](crate::Family::parameters).
    pub space: Space,
    /// How it acts on the distribution.
    pub role: Role,
}

impl Parameter {
    /// A [location](Role::Location), which is any number.
    pub const fn location(name: &'static str) -> Self {
        Self { name, space: Space::LINE, role: Role::Location }
    }

    /// A [scale](Role::Scale), which is positive.
    pub const fn scale(name: &'static str) -> Self {
        Self { name, space: Space::POSITIVE, role: Role::Scale }
    }

    /// A positive [shape](Role::Shape).
    pub const fn shape(name: &'static str) -> Self {
        Self { name, space: Space::POSITIVE, role: Role::Shape }
    }

    /// Checks that the flattened `parameters` lie in the spaces of a `signature`. The ends of an
    /// interval are left out.
    ///
    /// ```
    /// use mutua_densities::Parameter;
    ///
    /// let signature = [Parameter::location("centre"), Parameter::scale("width")];
    /// assert!(Parameter::check_all(&signature, &[-1.0, 2.0]).is_ok());
    /// let error = Parameter::check_all(&signature, &[-1.0, 0.0]).unwrap_err();
    /// assert!(error.to_string().contains("`width`"));
    /// assert!(Parameter::check_all(&signature, &[-1.0]).is_err());
    /// ```
    ///
    /// # Errors
    /// Their number is wrong, or one is out of range; the error names it.
    pub fn check_all(signature: &[Self], mut parameters: &[f64]) -> Result<()> {
        let (count, found) =
            (signature.iter().map(|it| it.space.width()).sum::<usize>(), parameters.len());
        if found != count {
            return Err(Error::InvalidInput(format!(
                "the family takes {count} numbers as parameters, not {found}"
            )));
        }
        for Self { name, space, .. } in signature {
            let own;
            (own, parameters) = parameters.split_at(space.width());
            let Some(&first) = own.first() else { continue };
            let is_an_end =
                matches!(*space, Space::Interval { low, high } if first == low || first == high);
            if is_an_end || !contains(space, own) {
                return Err(Error::invalid_parameter(*name, format!("inside {space}"), first));
            }
        }
        Ok(())
    }

    /// Whether two members have as many parameters, and the same [fixed](Role::Fixed) ones.
    pub(crate) fn agree_where_fixed(signature: &[Self], own: &[f64], other: &[f64]) -> bool {
        let roles = signature.iter().flat_map(|it| std::iter::repeat_n(it.role, it.space.width()));
        own.len() == other.len()
            && roles.zip(own.iter().zip(other)).all(|(role, (a, b))| role != Role::Fixed || a == b)
    }
}

/// How a parameter acts on its distribution.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Adding to it shifts the distribution by as much.
    Location,
    /// Multiplying it stretches the distribution by as much, about its location if it has one.
    Scale,
    /// Any other coordinate of the family.
    Shape,
    /// Not a coordinate: it chooses the family, as a binomial's `trials` does.
    Fixed,
}
