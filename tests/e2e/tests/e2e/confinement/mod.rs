//! What an agent can reach.
