//! Charts, eigenvalues, estimates, fields and interrupts.

mod charts;
mod eigenvalues;
mod estimates;
mod fields;
mod interrupts;
