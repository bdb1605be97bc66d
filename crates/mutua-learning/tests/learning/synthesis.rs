//! Evidence synthesis, against outside programs.
