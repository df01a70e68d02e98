//! Moves between files and git objects, for both the engine and `gods`.

pub mod pack;
