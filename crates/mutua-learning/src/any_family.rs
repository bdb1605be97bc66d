//! Posteriors of mutual learning for any family, by integration.
