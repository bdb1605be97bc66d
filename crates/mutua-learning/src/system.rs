//! Two learners coupled through a potential, and systems of such systems.
