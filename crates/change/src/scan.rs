//! A forgiving lexer that says, line by line, what is code and what is comment or string.

use std::borrow::Cow;

use crate::syntax::{Dialect, Syntax};

/// A line without its ending.
#[derive(Clone, Debug)]
pub(crate) struct Line<'a> {
    pub indent: Cow<'a, str>,
    /// Everything after the indentation.
    pub text: &'a str,
    /// `\n`, `\r\n`, `\r` or nothing.
    pub ending: &'a str,
    /// The trimmed text without comments and docstrings.
    pub code: String,
    /// The text of the last comment on the line, with its markers.
    pub comment: &'a str,
    pub role: Role,
    /// The line starts inside a string, a docstring or a block comment.
    pub inside: bool,
    /// The line starts inside brackets.
    pub bracketed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Blank,
    Comment,
    Docstring,
    Code,
}

impl<'a> Line<'a> {
    pub fn content(&self) -> &'a str {
        self.text.trim_end()
    }

    pub fn is_code(&self) -> bool {
        self.role == Role::Code
    }

    /// Whether the line's indentation says something about the nesting of the code.
    pub fn is_structural(&self) -> bool {
        !self.inside && self.role != Role::Blank
    }
}

/// A line's text and its ending.
pub(crate) type RawLine<'a> = (&'a str, &'a str);

/// Splits after `\n`, `\r\n` and a lone `\r`.
pub(crate) fn split_lines(mut text: &str) -> Vec<RawLine<'_>> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let end = text.bytes().position(|byte| matches!(byte, b'\r' | b'\n'));
        let (line, rest) = text.split_at(end.unwrap_or(text.len()));
        let (ending, rest) = rest.split_at(if rest.starts_with("\r\n") { 2 } else { rest.len().min(1) });
        lines.push((line, ending));
        text = rest;
    }
    lines
}

pub(crate) fn split_indent(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len())
}

pub(crate) fn scan<'a>(
    syntax: &'static Syntax,
    lines: impl IntoIterator<Item = RawLine<'a>>,
) -> Vec<Line<'a>> {
    let mut scanner = Scanner::new(syntax);
    lines.into_iter().map(|line| scanner.line(line)).collect()
}

pub(crate) struct Scanner {
    syntax: &'static Syntax,
    open: Option<Open>,
    brackets: usize,
}

/// Something that goes on until its closing delimiter.
struct Open {
    close: Cow<'static, str>,
    role: Role,
    ends: Ends,
}

#[derive(Clone, Copy, PartialEq)]
enum Ends {
    Anywhere,
    Unescaped,
    UnescapedOrWithLine,
    AtLineStart,
}

/// Comments that a tool acts on.
const DIRECTIVES: &[&str] = &["#!", "//go:", "// +build"];

impl Scanner {
    pub fn new(syntax: &'static Syntax) -> Self {
        Self { syntax, open: None, brackets: 0 }
    }

    pub fn is_inside(&self) -> bool {
        self.open.is_some()
    }

    pub fn is_in_string(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.role == Role::Code)
    }

    pub fn line<'a>(&mut self, (raw, ending): RawLine<'a>) -> Line<'a> {
        let (indent, text) = split_indent(raw);
        let mut line = Line {
            indent: indent.into(),
            text,
            ending,
            code: String::with_capacity(text.len()),
            comment: "",
            role: self.open.as_ref().map_or(Role::Blank, |open| open.role),
            inside: self.is_inside(),
            bracketed: self.brackets > 0,
        };
        let mut rest = line.content();
        if !line.inside && DIRECTIVES.iter().any(|directive| rest.starts_with(directive)) {
            line.code = std::mem::take(&mut rest).to_owned();
        }
        let mut heredoc = None;
        while !rest.is_empty() {
            let (length, role) = if self.is_inside() {
                self.continuation(rest, 0)
            } else {
                heredoc = heredoc.or_else(|| self.heredoc(rest));
                self.token(rest, &mut line.code)
            };
            let (token, after) = rest.split_at(length);
            match role {
                Role::Code => line.code.push_str(token),
                Role::Comment => line.comment = token,
                Role::Docstring | Role::Blank => {}
            }
            if line.role == Role::Blank && role != Role::Code {
                line.role = role;
            }
            rest = after;
        }
        self.open = self.open.take().filter(|open| open.ends != Ends::UnescapedOrWithLine).or(heredoc);
        line.code.truncate(line.code.trim_end().len());
        if !line.code.is_empty() {
            line.role = Role::Code;
        }
        line
    }

    /// The length and role of what `rest` starts with. `code` is the line's code so far.
    fn token(&mut self, rest: &str, code: &mut String) -> (usize, Role) {
        let syntax = self.syntax;
        // Every delimiter begins with punctuation, but that of Rust's raw strings.
        let may_delimit = |c: char| c.is_ascii_punctuation() || (c == 'r' && syntax.dialect == Dialect::Rust);
        if let plain @ 1.. = rest.find(may_delimit).unwrap_or(rest.len()) {
            return (plain, Role::Code);
        }
        if let Some((start, open)) = self.opening(rest, code) {
            if open.role == Role::Docstring {
                code.clear();
            }
            self.open = Some(open);
            return self.continuation(rest, start);
        }
        // `$#`, `a#b` and `https://` start no comment.
        let glued = |marker: &str| match marker {
            "#" => !code.is_empty() && !code.ends_with([' ', '\t']),
            _ => code.ends_with([':', '\\']),
        };
        if syntax.line_comments.iter().any(|marker| rest.starts_with(marker) && !glued(marker)) {
            return (rest.len(), Role::Comment);
        }
        match rest.as_bytes() {
            [b'(' | b'[' | b'{', ..] => self.brackets += 1,
            [b')' | b']' | b'}', ..] => self.brackets = self.brackets.saturating_sub(1),
            [b'\'', b'\\', b'"', b'\'', ..] => return (4, Role::Code),
            [b'\'', b'"' | b'(' | b')' | b'[' | b']' | b'{' | b'}', b'\'', ..] => return (3, Role::Code),
            _ => {}
        }
        (rest.chars().next().map_or(0, char::len_utf8), Role::Code)
    }

    /// The string or block comment that `rest` opens, and the length of its opening delimiter.
    fn opening(&self, rest: &str, code: &str) -> Option<(usize, Open)> {
        let syntax = self.syntax;
        let open =
            |start: usize, close: Cow<'static, str>, role, ends| Some((start, Open { close, role, ends }));
        if syntax.dialect == Dialect::Rust
            && let Some(raw) = rest.strip_prefix('r')
            && let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()]
            && raw[hashes.len()..].starts_with('"')
        {
            return open(hashes.len() + 2, format!("\"{hashes}").into(), Role::Code, Ends::Anywhere);
        }
        if let Some((start, close)) = syntax.block_comments.iter().find(|(start, _)| rest.starts_with(start))
        {
            return open(start.len(), (*close).into(), Role::Comment, Ends::Anywhere);
        }
        if let Some(quote) = syntax.long_quotes.iter().find(|quote| rest.starts_with(**quote)) {
            let documents = self.brackets == 0 && syntax.docstring_prefixes.contains(&code);
            let role = if documents { Role::Docstring } else { Role::Code };
            return open(quote.len(), (*quote).into(), role, Ends::Unescaped);
        }
        let quote = syntax.short_quotes.iter().find(|quote| rest.starts_with(**quote))?;
        open(quote.len(), (*quote).into(), Role::Code, Ends::UnescapedOrWithLine)
    }

    /// Reads on from `start` to the end of what is open, or of the line.
    fn continuation(&mut self, rest: &str, start: usize) -> (usize, Role) {
        let Some(open) = self.open.take() else { return (start, Role::Code) };
        let (bytes, close, role) = (rest.as_bytes(), open.close.as_bytes(), open.role);
        let mut at = start;
        while at < bytes.len() {
            if bytes[at..].starts_with(close) {
                return (at + close.len(), role);
            }
            at += match open.ends {
                Ends::AtLineStart => break,
                Ends::Unescaped | Ends::UnescapedOrWithLine if bytes[at] == b'\\' => 2,
                _ => 1,
            };
        }
        self.open = Some(open);
        (rest.len(), role)
    }

    fn heredoc(&self, rest: &str) -> Option<Open> {
        let tag = rest.strip_prefix("<<").filter(|_| self.syntax.dialect == Dialect::Heredocs)?;
        let tag = tag.strip_prefix(['<', '-', '~']).unwrap_or(tag);
        let tag = tag.strip_prefix(['\'', '"']).unwrap_or(tag);
        let tag = tag.split(|c: char| !c.is_ascii_uppercase() && c != '_').next()?;
        (tag.len() > 1).then(|| Open {
            close: tag.to_owned().into(),
            role: Role::Code,
            ends: Ends::AtLineStart,
        })
    }
}
