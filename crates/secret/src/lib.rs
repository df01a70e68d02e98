//! Keeps keys and passwords from models, and out of commits.
