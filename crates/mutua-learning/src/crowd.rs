//! Votes from annotators whose reliability is unknown.
