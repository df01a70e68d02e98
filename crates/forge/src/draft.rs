//! A pull request's text, made to fit a forge and to stay text there.

use crate::Kind;

/// GitLab's and Gitea's limit. GitHub allows one more.
const TITLE_CHARS: usize = 255;
/// GitHub's limit, and the smallest.
const BODY_CHARS: usize = 65_536;

/// A pull request to open.
#[derive(Clone, Copy, Debug)]
pub struct Draft<'a> {
    /// The branch with the change.
    pub head: &'a str,
    /// The branch that it is meant for.
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

impl Draft<'_> {
    /// The title and the body to send.
    pub(crate) fn text_for(&self, kind: Kind) -> (String, String) {
        let title = match one_line(self.title) {
            title if title.is_empty() => self.head.to_owned(),
            title if marks_a_draft(kind, &title) => format!("\"{}\"", shorten(&title, TITLE_CHARS - 2, "…")),
            title => title,
        };
        // PostgreSQL cannot store a NUL, and GitLab drops carriage returns before it looks for quick actions.
        let mut body = self.body.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
        if kind == Kind::GitLab {
            body = disarm_quick_actions(&body);
        }
        (shorten(&title, TITLE_CHARS, "…"), shorten(&body, BODY_CHARS, "\n\n(The rest was too long.)"))
    }
}

/// Whether the forge would take the title's start as an order to hold the pull request back.
fn marks_a_draft(kind: Kind, title: &str) -> bool {
    let marks: &[&str] = match kind {
        Kind::GitHub => &[],
        Kind::GitLab => &["draft:", "[draft]", "(draft)"],
        Kind::Gitea => &["wip:", "[wip]"],
    };
    marks.iter().any(|mark| title.to_lowercase().starts_with(mark))
}

/// GitLab runs a line such as `/merge` with the token's rights. It looks only at the first column, and a
/// space there does not show in prose and hardly in code. The text's own start could be trimmed, so it gets
/// Markdown's backslash instead.
fn disarm_quick_actions(body: &str) -> String {
    let lines = body.trim_start().split('\n').enumerate().map(|(index, line)| {
        let is_action = line.strip_prefix('/').is_some_and(|name| name.starts_with(char::is_alphabetic));
        match (is_action, index) {
            (false, _) => line.to_owned(),
            (true, 0) => format!("\\{line}"),
            (true, _) => format!(" {line}"),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters, of which `ending` is the last if any were dropped.
pub(crate) fn shorten(text: &str, limit: usize, ending: &str) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit - ending.chars().count()).chain(ending.chars()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(kind: Kind, title: &str, body: &str) -> (String, String) {
        Draft { head: "topic", base: "main", title, body }.text_for(kind)
    }

    #[test]
    fn a_title_is_one_line_and_never_empty() {
        assert_eq!(text(Kind::GitHub, " Add\r\n\tcafé\0 ", "").0, "Add café");
        assert_eq!(text(Kind::GitHub, "\n", "").0, "topic");
    }

    #[test]
    fn text_is_cut_at_the_limits_by_characters() {
        let (title, body) = ("語".repeat(TITLE_CHARS), "語".repeat(BODY_CHARS));
        assert_eq!(text(Kind::GitHub, &title, &body), (title.clone(), body.clone()));
        for kind in [Kind::GitHub, Kind::GitLab, Kind::Gitea] {
            let (title, body) = text(kind, &format!("Draft: {title}"), &format!("{body}!"));
            assert_eq!((title.chars().count(), body.chars().count()), (TITLE_CHARS, BODY_CHARS));
            assert!(title.contains('…') && body.ends_with("too long.)"));
        }
    }

    #[test]
    fn a_title_does_not_make_a_draft() {
        for (kind, title, sent) in [
            (Kind::GitLab, "Draft: save posts", "\"Draft: save posts\""),
            (Kind::GitLab, " [DRAFT] save posts", "\"[DRAFT] save posts\""),
            (Kind::GitLab, "Draft the manual", "Draft the manual"),
            (Kind::Gitea, "wip: count", "\"wip: count\""),
            (Kind::GitHub, "Draft: save posts", "Draft: save posts"),
        ] {
            assert_eq!(text(kind, title, "").0, sent);
        }
    }

    #[test]
    fn quick_actions_stay_text() {
        for (body, sent) in [
            ("/merge", "\\/merge"),
            ("\n /close", "\\/close"),
            ("Done.\n\n/MERGE\n/assign @me\n", "Done.\n\n /MERGE\n /assign @me\n"),
            ("a\r\n/merge\n\r/close\n\0/lock", "a\n /merge\n\n /close\n /lock"),
            ("a/b\n// note\n/* note */", "a/b\n// note\n/* note */"),
        ] {
            assert_eq!(text(Kind::GitLab, "t", body).1, sent);
        }
        assert_eq!(text(Kind::GitHub, "t", "/merge").1, "/merge");
    }
}
