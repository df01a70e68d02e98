//! What the gateway admits, retries and charges.
