//! The audit log's entries, and the chain that shows a change to them.
