//! Evidence synthesis: raw data, the random-effects posterior and moderators.
