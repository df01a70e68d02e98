//! Reads what a build printed, and judges it.
