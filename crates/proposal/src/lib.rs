//! Applies a proposed change to a working tree, and takes it back.
