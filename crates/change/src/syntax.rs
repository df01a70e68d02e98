//! Just enough about each language to tell code from comments and strings.

/// How a family of languages writes comments and strings.
#[derive(Debug)]
pub(crate) struct Syntax {
    pub content: Content,
    pub line_comments: &'static [&'static str],
    pub block_comments: &'static [(&'static str, &'static str)],
    /// Delimiters of strings that can span lines.
    pub long_quotes: &'static [&'static str],
    /// Delimiters of strings that end with their line.
    pub short_quotes: &'static [&'static str],
    /// A long string is documentation when one of these is all that precedes it on its line.
    pub docstring_prefixes: &'static [&'static str],
    pub dialect: Dialect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Code,
    /// Code in which sentences are at home, such as HTML.
    Markup,
    Prose,
}

/// Rules that no table of delimiters can express.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Plain,
    /// Raw strings, and apostrophes that open no string.
    Rust,
    Heredocs,
    /// Recipes must start with a tab.
    Make,
}

impl Syntax {
    pub fn detect(path: &str, language: Option<&str>) -> &'static Self {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        // Editors call every file that they do not know plain text.
        let language = language.filter(|id| *id != "plaintext");
        let (stem, extension) = file.rsplit_once('.').unwrap_or((file, file));
        let whole_name = ["makefile", "gnumakefile", "dockerfile", "cmakelists"]
            .into_iter()
            .find(|name| stem.eq_ignore_ascii_case(name));
        [language, whole_name, Some(extension)]
            .into_iter()
            .flatten()
            .find_map(Self::named)
            .unwrap_or(&UNKNOWN)
    }

    /// Looks up a language id, a file extension or a fence's label.
    pub fn named(name: &str) -> Option<&'static Self> {
        let has_name = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
        NAMES.iter().find(|(names, _)| has_name(names)).map(|(_, syntax)| *syntax)
    }
}

const NAMES: &[(&str, &Syntax)] = &[
    ("python py pyi pyw starlark bzl", &PYTHON),
    ("rust rs", &RUST),
    ("javascript javascriptreact js jsx mjs cjs typescript typescriptreact ts tsx mts cts go", &BACKTICKS),
    ("c h cpp cc cxx hpp hh objective-c objective-cpp cuda-cpp csharp cs java kotlin kt kts", &C),
    ("scala swift dart groovy gradle zig proto solidity sol json jsonc css scss less", &C),
    ("php terraform tf hcl", &PHP),
    ("shellscript shell sh bash zsh perl pl pm dockerfile", &SHELL),
    ("ruby rb rake", &RUBY),
    ("powershell ps1 psm1", &POWERSHELL),
    ("elixir ex exs", &ELIXIR),
    ("julia jl graphql gql", &JULIA),
    ("yaml yml dockercompose toml r cmake cmakelists nix", &HASH),
    ("makefile gnumakefile make mk mak", &MAKE),
    ("sql", &SQL),
    ("lua", &LUA),
    ("haskell hs elm", &HASKELL),
    ("ocaml ml mli fsharp fs", &ML),
    ("clojure clj cljs lisp el scheme scm", &LISP),
    ("erlang erl hrl matlab", &PERCENT),
    ("vb vbs", &BASIC),
    ("html htm xml svg xsl vue svelte astro", &MARKUP),
    ("markdown md mdx restructuredtext rst asciidoc adoc latex tex org text txt plaintext", &PROSE),
    ("git-commit readme license changelog", &PROSE),
];

const C: Syntax = Syntax {
    content: Content::Code,
    line_comments: &["//"],
    block_comments: &[("/*", "*/")],
    long_quotes: &["\"\"\""],
    short_quotes: &["\"", "'"],
    docstring_prefixes: &[],
    dialect: Dialect::Plain,
};
const UNKNOWN: Syntax = Syntax { line_comments: &["//", "# ", "## ", "-- ", ";;"], ..C };
const BACKTICKS: Syntax = Syntax { long_quotes: &["`"], ..C };
const RUST: Syntax = Syntax { long_quotes: &["\""], short_quotes: &[], dialect: Dialect::Rust, ..C };
const PHP: Syntax = Syntax { line_comments: &["//", "# "], dialect: Dialect::Heredocs, ..C };
const HASH: Syntax =
    Syntax { line_comments: &["#"], block_comments: &[], long_quotes: &["\"\"\"", "'''"], ..C };
const PYTHON: Syntax = Syntax { docstring_prefixes: &["", "r", "u"], ..HASH };
const JULIA: Syntax = Syntax { block_comments: &[("#=", "=#")], ..PYTHON };
const ELIXIR: Syntax = Syntax { docstring_prefixes: &["@doc ", "@moduledoc ", "@typedoc "], ..HASH };
const SHELL: Syntax = Syntax { long_quotes: &[], dialect: Dialect::Heredocs, ..HASH };
const RUBY: Syntax = Syntax { block_comments: &[("=begin", "=end")], ..SHELL };
const POWERSHELL: Syntax = Syntax { block_comments: &[("<#", "#>")], long_quotes: &[], ..HASH };
const MAKE: Syntax = Syntax { long_quotes: &[], dialect: Dialect::Make, ..HASH };
const SQL: Syntax = Syntax { line_comments: &["--"], long_quotes: &[], ..C };
const LUA: Syntax = Syntax { block_comments: &[("--[[", "]]")], ..SQL };
const HASKELL: Syntax =
    Syntax { block_comments: &[("{- ", "-}"), ("{-|", "-}")], short_quotes: &["\""], ..SQL };
const ML: Syntax = Syntax { block_comments: &[("(*", "*)")], short_quotes: &["\""], ..C };
const LISP: Syntax = Syntax { line_comments: &[";"], block_comments: &[], ..ML };
const PERCENT: Syntax = Syntax { line_comments: &["%"], ..LISP };
const BASIC: Syntax = Syntax { line_comments: &["'"], ..LISP };
const MARKUP: Syntax = Syntax {
    content: Content::Markup,
    block_comments: &[("<!--", "-->"), ("/**", "*/"), ("/* ", "*/")],
    long_quotes: &[],
    short_quotes: &["\""],
    ..C
};
const PROSE: Syntax =
    Syntax { content: Content::Prose, line_comments: &[], block_comments: &[], short_quotes: &[], ..MARKUP };
