//! Follows everything that one job's model writes.

use std::sync::Arc;
use std::{fmt, mem};

use crate::marks::Marks;
use crate::scanner::{DEPTH, Findings, Scanner};
use crate::trails::Trails;
use crate::{Coverage, Leak, Private};

/// The most supplied text that is kept to be read later.
const UNREAD_BYTES: usize = 256 << 10;

/// Everything that one job's model wrote, in any order and any number of pieces.
pub struct Watch {
    private: Arc<Private>,
    written: Marks,
    excused: Marks,
    /// Supplied texts. They can only lift a verdict, so they are read when there is one to lift.
    unread: Vec<Vec<u8>>,
    room: usize,
    /// Stands until either of the marks has changed.
    coverage: Coverage,
    stream: Stream,
}

struct Stream {
    scanner: Scanner,
    trails: Trails,
    released_bytes: usize,
    held: String,
}

impl Watch {
    pub fn new(private: Arc<Private>) -> Self {
        let excused = private.public.clone();
        let written = Marks::none_like(&excused);
        Self {
            private,
            written,
            excused,
            unread: Vec::new(),
            room: UNREAD_BYTES,
            coverage: Coverage::default(),
            stream: Stream::new(),
        }
    }

    /// Text that the user supplied is no leak, in any disguise. It works before and after observing.
    pub fn excuse(&mut self, supplied: &[u8]) {
        match self.room.checked_sub(supplied.len()) {
            Some(room) => {
                self.room = room;
                self.unread.push(supplied.to_vec());
            }
            None => self.private.mark(supplied, &mut self.excused),
        }
        self.measure();
    }

    /// One whole text: a file, a file's name, an event, a summary, an error. A second time changes nothing.
    pub fn observe(&mut self, written: &[u8]) {
        self.private.mark(written, &mut self.written);
        self.measure();
    }

    /// The verdict on all that was observed or pushed so far.
    pub fn check(&self) -> Result<(), Leak> {
        self.coverage.verdict()
    }

    /// What the verdict rests on, for measuring how near honest text comes.
    pub fn coverage(&self) -> Coverage {
        let mut excused = self.excused.clone();
        self.unread.iter().for_each(|supplied| self.private.mark(supplied, &mut excused));
        Coverage::measure(&self.private, &self.written, &excused)
    }

    /// Returns the text of a stream that may be released now. The rest is held back, also after an error.
    pub fn push(&mut self, delta: &str) -> Result<String, Leak> {
        let Stream { scanner, trails, released_bytes, held } = &mut self.stream;
        let mut found = Findings { private: &self.private, trails, marks: &mut self.written };
        scanner.read(delta.as_bytes(), *released_bytes + held.len(), &mut found);
        held.push_str(delta);
        self.measure();
        self.check()?;
        Ok(self.stream.release(&self.private))
    }

    /// The stream has ended: returns what was held back.
    pub fn flush(&mut self) -> Result<String, Leak> {
        let Stream { scanner, trails, released_bytes, held } = &mut self.stream;
        let mut found = Findings { private: &self.private, trails, marks: &mut self.written };
        scanner.end(*released_bytes + held.len(), &mut found);
        self.measure();
        self.check()?;
        Ok(mem::replace(&mut self.stream, Stream::new()).held)
    }

    /// The stream begins again, and what is held back is never released. All that was pushed still counts.
    pub fn restart(&mut self) {
        self.stream = Stream::new();
    }

    fn measure(&mut self) {
        if self.written.take_change() | self.excused.take_change() {
            self.coverage = Coverage::measure(&self.private, &self.written, &self.excused);
        }
        if self.check().is_err() && !self.unread.is_empty() {
            self.unread.drain(..).for_each(|supplied| self.private.mark(&supplied, &mut self.excused));
            self.measure();
        }
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("coverage", &self.coverage).finish_non_exhaustive()
    }
}

impl Stream {
    fn new() -> Self {
        Self {
            scanner: Scanner::new(DEPTH),
            trails: Trails::default(),
            released_bytes: 0,
            held: String::new(),
        }
    }

    fn release(&mut self, private: &Private) -> String {
        let now = self.released_bytes + self.held.len();
        let unsettled = self.scanner.unsettled_since(private, now);
        let settled = self.trails.growing_since(unsettled).map_or(unsettled, |since| since.min(unsettled));
        let bytes = self.held.floor_char_boundary(settled.saturating_sub(self.released_bytes));
        self.released_bytes += bytes;
        self.held.drain(..bytes).as_str().to_owned()
    }
}
