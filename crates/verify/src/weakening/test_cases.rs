//! Finds the tests in a source file, and the marks that keep tests from running.

use std::collections::BTreeSet;

use regex::Regex;

use super::name;
use crate::text::indent;

pub struct Test<'a> {
    pub path: &'a str,
    pub name: String,
    /// Of its body.
    pub words: BTreeSet<String>,
}

impl Test<'_> {
    pub fn resembles(&self, other: &Self) -> bool {
        let shared = self.words.intersection(&other.words).count();
        shared * 3 >= self.words.len() * 2 && shared * 3 >= other.words.len()
    }
}

pub fn tests<'a>(path: &'a str, text: &str) -> Vec<Test<'a>> {
    let Some(declaration) = declaration(path) else { return Vec::new() };
    let text = text.trim_start_matches('\u{feff}');
    let code = pattern!(r"(?ms)^[ \t]*/\*.*?\*/").replace_all(text, "");
    let found: Vec<_> = declaration.captures_iter(&code).collect();
    let test = |(index, declared): (usize, &regex::Captures)| {
        let name = declared.iter().skip(1).flatten().next()?;
        let end = found.get(index + 1).map_or(code.len(), |next| next.get_match().start());
        let depth = indent(declared.get_match().as_str());
        let mut lines = code[name.end()..end].lines();
        let first = lines.next();
        let body =
            first.into_iter().chain(lines.take_while(|line| line.trim().is_empty() || indent(line) > depth));
        let words =
            body.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty());
        Some(Test { path, name: name.as_str().to_owned(), words: words.map(String::from).collect() })
    };
    found.iter().enumerate().filter_map(test).collect()
}

pub fn skips<'t>(path: &str, text: &'t str) -> Vec<&'t str> {
    let mark = match extension(path) {
        "py" => pattern!(
            r"^@.*\b(?:skip|skipIf|skipUnless|skipif|xfail|expectedFailure)\b|\b(?:pytest\.(?:skip|xfail|importorskip)|skipTest)\(|raise .*SkipTest|mark\.(?:skip|xfail)|__test__ *= *False"
        ),
        "rs" => pattern!(r"#\[(?:cfg_attr\(.*, *)?ignore\b|#!?\[cfg\((?:any\(\)|false|FALSE)\)\]"),
        "go" => pattern!(r"\.Skip(?:f|Now)?\(|^//go:build "),
        "java" | "kt" => {
            pattern!(r"@(?:[\w.]+\.)?(?:Disabled|Ignore)|enabled *= *false|\bassume(?:True|False)\(")
        }
        _ => pattern!(
            r"\b(?:it|test|describe|suite|context|t|this)(?:\.\w+)?\.(?:skip|skipIf|todo|failing|fails)\b|\bx(?:it|test|describe)\(|\b(?:it|test|describe|suite)\(.*\b(?:skip|todo): *[^f ]"
        ),
    };
    marked(path, text, mark)
}

pub fn focuses<'t>(path: &str, text: &'t str) -> Vec<&'t str> {
    marked(
        path,
        text,
        pattern!(
            r#"^(?:it|test|describe|suite|context)(?:\.\w+)?\.only\b|^f(?:it|describe)\(["'`]|^(?:it|test|describe)\(.*\bonly: *true"#
        ),
    )
}

fn marked<'t>(path: &str, text: &'t str, mark: &Regex) -> Vec<&'t str> {
    if declaration(path).is_none() {
        return Vec::new();
    }
    let is_comment = |line: &str| line.starts_with("# ") || line.starts_with("// ");
    text.lines().map(str::trim).filter(|line| !is_comment(line) && mark.is_match(line)).collect()
}

/// How a test begins, if a runner would look for tests in this file. The first group that matches is its name.
fn declaration(path: &str) -> Option<&'static Regex> {
    let name = name(path);
    Some(match extension(path) {
        "py" if name.starts_with("test") || name.ends_with("_test.py") => {
            pattern!(r"(?m)^[ \t]*(?:async +)?def +(test\w*)")
        }
        "rs" => pattern!(
            r"(?m)^[ \t]*#\[(?:\w+::)*(?:test|rstest)\b[^\n]*?\](?:\s*(?:#\[|//)[^\n]*)*\s*(?:pub +)?(?:async +)?fn +(\w+)"
        ),
        "go" if name.ends_with("_test.go") => {
            pattern!(r"(?m)^func +(?:\([^)\n]*\) *)?((?:Test|Fuzz|Example)\w*)")
        }
        "java" | "kt" => {
            pattern!(r"(?m)^[ \t]*@(?:Test|ParameterizedTest|RepeatedTest)\b[^{]*?\b(?:void|fun) +(\w+)")
        }
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts"
            if pattern!(r"(?:^|[/._-])(?:tests?|specs?|__tests__)[/._-]").is_match(path) =>
        {
            pattern!(
                r#"(?m)^[ \t]*(?:await +|void +)?(?:t\.)?[xf]?(?:it|test)(?:\.\w+)*(?:\([^\n]*\))??\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`)"#
            )
        }
        _ => return None,
    })
}

fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}
