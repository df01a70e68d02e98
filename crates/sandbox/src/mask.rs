//! Stars out known secrets in a stream, keeping its length.

use aho_corasick::AhoCorasick;

#[derive(Clone, Default)]
pub struct Mask {
    secrets: Vec<String>,
    finder: Option<AhoCorasick>,
    /// The last bytes, which may be the start of a secret, as they came and as they will leave.
    held: Vec<u8>,
    held_masked: Vec<u8>,
}

impl Mask {
    pub fn new(secrets: Vec<String>) -> Result<Self, String> {
        let finder = (!secrets.is_empty()).then(|| AhoCorasick::new(&secrets)).transpose();
        let finder = finder.map_err(|_| "The sandbox's registry settings are too long. Shorten them.")?;
        Ok(Self { secrets, finder, ..Self::default() })
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let Some(finder) = &self.finder else { return bytes.to_vec() };
        self.held.extend(bytes);
        self.held_masked.extend(bytes);
        finder.find_overlapping_iter(&self.held).for_each(|found| self.held_masked[found.range()].fill(b'*'));
        let begun = |secret: &String| {
            (1..secret.len()).rev().find(|length| self.held.ends_with(&secret.as_bytes()[..*length]))
        };
        let safe = self.held.len() - self.secrets.iter().filter_map(begun).max().unwrap_or(0);
        self.held.drain(..safe);
        self.held_masked.drain(..safe).collect()
    }

    pub fn finish(&mut self) -> Vec<u8> {
        self.held.clear();
        std::mem::take(&mut self.held_masked)
    }

    pub fn whole(&mut self, bytes: &[u8]) -> Vec<u8> {
        [self.feed(bytes), self.finish()].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_wherever_the_chunks_end() {
        for size in 1..20 {
            let mut mask = Mask::new(vec!["abcdef".into(), "efgh".into()]).unwrap();
            let mut shown: Vec<u8> =
                b"1 abcdefgh abcdef abc".chunks(size).flat_map(|part| mask.feed(part)).collect();
            shown.extend(mask.finish());
            assert_eq!(shown, b"1 ******** ****** abc");
        }
    }
}
