//! The view of a tree that an agent works in.
