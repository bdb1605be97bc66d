//! Charts, estimates and fields.

mod charts;
mod estimates;
mod fields;
