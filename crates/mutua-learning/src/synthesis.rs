//! Evidence synthesis: random effects for rows of any shape, raw data and moderators.
