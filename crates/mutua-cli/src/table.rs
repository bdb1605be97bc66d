//! Any table that an analyst holds, as rows of distributions.
