use std::ops::RangeInclusive;

use crate::{Head, Link, PublicKey, Sealed};

/// Reads a log entry by entry, and stops at the first that is not as it was written.
pub struct Verifier {
    keys: Vec<PublicKey>,
    heads: Vec<Head>,
    first: i64,
    expected: Link,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("Entry {number} {problem}.")]
pub struct Fault {
    pub number: i64,
    pub problem: &'static str,
}

impl Verifier {
    /// Each entry must be signed by one of the keys, and the log must pass through each of the heads.
    pub fn new(keys: Vec<PublicKey>, heads: Vec<Head>) -> Self {
        Self { keys, heads, first: 1, expected: Link { number: 1, previous: String::new() } }
    }

    /// For a part of a log, which goes on from an earlier head.
    #[must_use]
    pub fn after(self, start: &Head) -> Self {
        let first = start.number + 1;
        Self { first, expected: Link { number: first, previous: start.hash.clone() }, ..self }
    }

    pub fn next(&mut self, sealed: &Sealed) -> Result<(), Fault> {
        let hash = sealed.hash();
        if !self.keys.iter().any(|key| key.signed(&hash, &sealed.signature)) {
            return Err(self.fault("has been changed, or was signed with another key"));
        }
        let link: Link = serde_json::from_str(&sealed.entry).map_err(|_| self.unreadable())?;
        if link.number != self.expected.number {
            return Err(self.fault("is missing: another stands in its place"));
        }
        if link.previous != self.expected.previous {
            return Err(self.fault("does not follow from the one before it"));
        }
        if self.heads.iter().any(|head| head.number == link.number && head.hash != hash) {
            return Err(self.fault("is not the one that the head names, so the log was cut and written anew"));
        }
        self.expected = Link { number: link.number + 1, previous: hash };
        Ok(())
    }

    /// The fault of a next entry that is none.
    pub fn unreadable(&self) -> Fault {
        self.fault("cannot be read")
    }

    /// The numbers of the entries, all of which are whole.
    pub fn finish(self) -> Result<RangeInclusive<i64>, Fault> {
        if self.heads.iter().any(|head| head.number >= self.expected.number) {
            return Err(self.fault("is missing: the log's end has been cut off"));
        }
        Ok(self.first..=self.expected.number - 1)
    }

    fn fault(&self, problem: &'static str) -> Fault {
        Fault { number: self.expected.number, problem }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Event, Key};

    fn key() -> Key {
        Key::from_secret("the audit key")
    }

    /// Adds an entry for each user, and passes all through their text form.
    fn extend(log: &[Sealed], key: &Key, users: &[&str]) -> Vec<Sealed> {
        let mut log = log.to_vec();
        for user in users {
            let link = Link {
                number: log.len() as i64 + 1,
                previous: log.last().map(Sealed::hash).unwrap_or_default(),
            };
            log.push(Sealed::new(key, &link, Some(user), &Event::UserPardoned).unwrap());
        }
        log.iter().map(|sealed| sealed.to_string().parse().unwrap()).collect()
    }

    fn head(log: &[Sealed]) -> Head {
        Head { number: log.len() as i64, hash: log.last().unwrap().hash(), public_key: key().public() }
    }

    fn first_bad(log: &[Sealed], heads: &[Head]) -> Option<i64> {
        let mut verifier = Verifier::new(vec![key().public()], heads.to_vec());
        let read = log.iter().try_for_each(|sealed| verifier.next(sealed));
        read.and_then(|()| verifier.finish()).err().map(|fault| fault.number)
    }

    #[test]
    fn each_kind_of_change_is_found_at_its_entry() {
        let log = extend(&[], &key(), &["a", "b \"数据\"\n", "c", "d"]);
        let changed = |change: &dyn Fn(&mut Vec<Sealed>)| {
            let mut log = log.clone();
            change(&mut log);
            first_bad(&log, &[])
        };
        assert_eq!(changed(&|_| {}), None);
        assert_eq!(changed(&|log| log[2].entry = log[2].entry.replace("\"c\"", "\"x\"")), Some(3));
        assert_eq!(changed(&|log| drop(log.remove(0))), Some(1));
        assert_eq!(changed(&|log| drop(log.remove(1))), Some(2));
        assert_eq!(changed(&|log| log.swap(2, 3)), Some(3));
        assert_eq!(changed(&|log| log.insert(2, log[1].clone())), Some(3));
        assert_eq!(changed(&|log| *log = extend(&log[..2], &Key::from_secret("another"), &["x"])), Some(3));
        assert_eq!(changed(&|log| log[2] = extend(&[], &key(), &["x", "y", "z"]).remove(2)), Some(3));
    }

    #[test]
    fn only_a_head_shows_a_cut_tail() {
        let log = extend(&[], &key(), &["a", "b", "c"]);
        let heads = [head(&log)];
        assert_eq!(first_bad(&log[..1], &[]), None);
        assert_eq!(first_bad(&log[..2], &heads), Some(3));
        assert_eq!(first_bad(&extend(&log[..1], &key(), &["x", "y", "z"]), &heads), Some(3));
        assert_eq!(first_bad(&extend(&log, &key(), &["d"]), &heads), None);
    }

    #[test]
    fn a_part_goes_on_from_a_head() {
        let log = extend(&[], &key(), &["a", "b", "c"]);
        let resumed = || Verifier::new(vec![key().public()], Vec::new()).after(&head(&log[..1]));
        let mut verifier = resumed();
        log[1..].iter().try_for_each(|sealed| verifier.next(sealed)).unwrap();
        assert_eq!(verifier.finish(), Ok(2..=3));
        assert_eq!(resumed().next(&log[2]).unwrap_err().number, 2);
    }
}
