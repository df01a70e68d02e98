//! Locks on files, which keep the programs that share a data folder out of each other's way.

use std::fs::{File, TryLockError};
use std::io;

/// Held until it is dropped, or the process ends.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    pub fn wait_for(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }

    pub fn share(file: File) -> io::Result<Self> {
        file.lock_shared().map(|()| Self(file))
    }

    /// `None` if another holds it.
    pub fn take(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is starting has a copy of the descriptor until its `exec`.
    fn drop(&mut self) {
        let _closing_follows = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_when_it_is_dropped_though_its_descriptor_has_a_copy() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let take = || Lock::take(file.reopen().unwrap()).unwrap();
        let lock = take().unwrap();
        let _a_childs_copy = lock.0.try_clone().unwrap();
        assert!(take().is_none());

        drop(lock);
        assert!(take().is_some());
    }
}
