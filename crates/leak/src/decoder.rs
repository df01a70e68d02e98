//! Decodes the runs of one encoding that are text, and has each scanned in turn.

use crate::encoding::{Encoding, RUN, Reading, Runs};
use crate::scanner::{Findings, Scanner};

#[derive(Default)]
pub struct Decoder {
    runs: Runs,
    count: usize,
    /// The latest symbols and their offsets, each at its number modulo `RUN`.
    symbols: [u8; RUN],
    offsets: [usize; RUN],
    lanes: Vec<Lane>,
}

/// One run, in one reading and alignment.
struct Lane {
    reading: Reading,
    /// The count of symbols at which its next group ends.
    due: usize,
    /// In reversed text, a character's later bytes come before its first.
    later_bytes: Vec<u8>,
    scanner: Box<Scanner>,
}

impl Decoder {
    /// `depth` is how many encodings may lie within this one.
    #[inline]
    pub fn feed(&mut self, encoding: &Encoding, symbol: u8, at: usize, depth: u8, found: &mut Findings<'_>) {
        self.runs = encoding.step(self.runs, self.symbols[self.count.wrapping_sub(1) % RUN], symbol);
        self.symbols[self.count % RUN] = symbol;
        self.offsets[self.count % RUN] = at;
        self.count += 1;
        if self.runs.any_full() {
            self.decode(encoding, depth, found);
        }
    }

    /// Where the symbols begin that could open a run.
    pub fn open_since(&self) -> Option<usize> {
        let symbols = self.runs.longest();
        (symbols > 0).then(|| self.offsets[(self.count - symbols) % RUN])
    }

    /// The scanners of the runs that have not ended.
    pub fn scanners(&self) -> impl Iterator<Item = &Scanner> {
        self.lanes.iter().filter(|lane| lane.due > self.count).map(|lane| &*lane.scanner)
    }

    #[inline(never)]
    fn decode(&mut self, encoding: &Encoding, depth: u8, found: &mut Findings<'_>) {
        let count = self.count;
        self.lanes.retain(|lane| lane.due >= count);
        for reading in self.runs.full() {
            let known = self.lanes.iter().position(|lane| lane.reading == reading && lane.due == count);
            let unread = if known.is_some() { encoding.group } else { RUN };
            let nth = known.unwrap_or_else(|| {
                let scanner = Box::new(Scanner::new(depth));
                self.lanes.push(Lane { reading, due: count, later_bytes: Vec::new(), scanner });
                self.lanes.len() - 1
            });
            let lane = &mut self.lanes[nth];
            lane.due = count + encoding.group;
            for first in (count - unread..count).step_by(encoding.group) {
                for phase in 1..encoding.group {
                    let (previous, next) = ((first + phase - 1) % RUN, (first + phase) % RUN);
                    let byte = encoding.byte(reading, phase, self.symbols[previous], self.symbols[next]);
                    lane.feed(byte, self.offsets[previous], found);
                }
            }
        }
    }
}

impl Lane {
    fn feed(&mut self, byte: u8, at: usize, found: &mut Findings<'_>) {
        if self.reading == Reading::Reversed && byte & 0xc0 == 0x80 && self.later_bytes.len() < 3 {
            return self.later_bytes.push(byte);
        }
        self.scanner.feed(byte, at, found);
        while let Some(byte) = self.later_bytes.pop() {
            self.scanner.feed(byte, at, found);
        }
    }
}
