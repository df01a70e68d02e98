//! Keeps an agent to its own folders, off the network, and within limits.
