//! The two orders of the arguments of KL.

use crate::Side;

/// Which way a divergence runs between one member and some rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// `KL(member ‖ row)`.
    ToRows,
    /// `KL(row ‖ member)`.
    FromRows,
}

impl Direction {
    /// The two arguments of KL.
    pub(crate) fn order<T>(self, member: T, row: T) -> (T, T) {
        match self {
            Self::ToRows => (member, row),
            Self::FromRows => (row, member),
        }
    }
}

impl From<Side> for Direction {
    fn from(side: Side) -> Self {
        match side {
            Side::Consensus => Self::ToRows,
            Side::Population | Side::Conventional => Self::FromRows,
        }
    }
}
