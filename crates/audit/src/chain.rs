use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::{Event, Key, PublicKey};

/// An entry's place in the chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// Counted from 1.
    pub number: i64,
    /// The hash of the entry before. Empty for the first.
    pub previous: String,
}

/// An entry as it is stored. Its text form is a line of an export.
#[derive(Clone, Debug, PartialEq)]
pub struct Sealed {
    /// JSON. These very bytes are hashed, so no reader has to write JSON as the engine does.
    pub entry: String,
    /// Of the hash's hex digits.
    pub signature: String,
}

/// The end of the log at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub number: i64,
    pub hash: String,
    pub public_key: PublicKey,
}

impl Sealed {
    pub fn new(key: &Key, link: &Link, user: Option<&str>, event: &Event<'_>) -> serde_json::Result<Self> {
        #[derive(Serialize)]
        struct Entry<'a> {
            number: i64,
            time: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            user: Option<&'a str>,
            #[serde(flatten)]
            event: &'a Event<'a>,
            previous: &'a str,
        }
        let time = format!("{:.3}", jiff::Timestamp::now());
        let entry = serde_json::to_string(&Entry {
            number: link.number,
            time,
            user,
            event,
            previous: &link.previous,
        })?;
        Ok(Self { signature: key.sign(&hash(&entry)), entry })
    }

    pub fn hash(&self) -> String {
        hash(&self.entry)
    }
}

impl fmt::Display for Sealed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r#"{{"entry":{},"signature":"{}"}}"#, self.entry, self.signature)
    }
}

impl FromStr for Sealed {
    type Err = serde_json::Error;

    fn from_str(line: &str) -> serde_json::Result<Self> {
        /// Nothing may stand beside the entry, where it would look signed.
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Line<'a> {
            #[serde(borrow)]
            entry: &'a RawValue,
            signature: String,
        }
        let Line { entry, signature } = serde_json::from_str(line)?;
        Ok(Self { entry: entry.get().to_owned(), signature })
    }
}

fn hash(entry: &str) -> String {
    hex::encode(Sha256::digest(entry))
}
