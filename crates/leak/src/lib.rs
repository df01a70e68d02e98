//! Finds private prompts in what a model wrote. No I/O.
//!
//! Text is read once, a byte at a time, so a stream's verdict cannot depend on how it was split. It is
//! reduced to its letters, as it stands and through base64 and hex, and looked up in an index that holds the
//! prompt in several orders and in ROT13. What matches marks its place in the prompt, and the marks of a
//! whole job make the verdict.

mod coverage;
mod decoder;
mod encoding;
mod fold;
mod index;
mod letters;
mod marks;
mod private;
mod rearranged;
mod scanner;
mod trails;
mod units;
mod watch;
mod window;

#[cfg(test)]
mod tests;

use std::fmt;

pub use coverage::Coverage;
pub use private::Private;
pub use watch::Watch;

/// A model wrote private text. It holds none of that text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leak {
    /// How many of the prompt's letters matched.
    pub characters: usize,
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the model repeated {} characters of a private prompt", self.characters)
    }
}

impl std::error::Error for Leak {}
