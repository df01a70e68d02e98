//! The audit log's entries, and the chain that shows a change to them. It does no I/O.
//!
//! Each entry holds the hash of the one before, and is signed. So whoever lacks the key can cut off the end
//! of the log, and do nothing else unnoticed. A [`Head`] that is kept elsewhere shows the cut too.

mod chain;
mod event;
mod key;
mod verifier;

pub use chain::{Head, Link, Sealed};
pub use event::{Cause, Event, ModelUse, RefUpdate};
pub use key::{Key, PublicKey};
pub use verifier::{Fault, Verifier};
