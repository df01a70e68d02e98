use std::fmt;
use std::str::FromStr;

use pantheon_protocol::{ErrorCode, Failure};

const LONGEST_NAME: usize = 240;

/// A branch's name that git accepts and cannot take for an option or a refspec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchName(String);

impl BranchName {
    /// Whether the ref could be taken for this branch. Some hosts ignore case, and git prefers a tag of the same name.
    pub fn may_be(&self, reference: &str) -> bool {
        let (name, reference) = (self.0.to_lowercase(), reference.to_lowercase());
        ["refs/heads/", "refs/tags/", "refs/"]
            .iter()
            .any(|space| reference.strip_prefix(space) == Some(&name))
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.0)
    }
}

impl fmt::Display for BranchName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for BranchName {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        let name = text.strip_prefix("refs/heads/").unwrap_or(text);
        // A name that still had the prefix would be another branch each time that it was read.
        let is_plain = name.len() <= LONGEST_NAME && !name.contains('\0') && !name.starts_with("refs/heads/");
        if is_plain && git2::Branch::name_is_valid(name) == Ok(true) {
            return Ok(Self(name.to_owned()));
        }
        let shown: String = text.chars().take(LONGEST_NAME).collect();
        Err(Failure::new(ErrorCode::InvalidRequest, format!("{shown:?} is not a valid branch name."))
            .hint("Use a name like feature/login: no spaces, no `..`, and no `-` at the start."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_branch_names_pass() {
        for name in ["main", "feature/登录", "v1.2", "refs/heads/main"] {
            assert_eq!(
                name.parse::<BranchName>().unwrap().to_string(),
                name.trim_start_matches("refs/heads/")
            );
        }
        for name in [
            "",
            "HEAD",
            "../x",
            "--upload-pack=x",
            "a b",
            "a:b",
            "a*",
            "a\nb",
            "a\0",
            "a.lock",
            &"x".repeat(300),
        ] {
            assert!(name.parse::<BranchName>().is_err(), "{name}");
        }
    }
}
