//! The coordinates in which the papers write the normal family.
