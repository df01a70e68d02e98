//! Commands that only add documentation.

use super::{apply, assert_hunks_hold, selection};
use crate::{Selection, fit};

/// `safe` is the result of accepting only the hunks without a warning.
#[track_caller]
fn check(path: &str, code: &str, reply: &str, safe: &str) {
    let fitted = fit(Selection { adds_only: true, ..selection(path, code) }, reply).unwrap();
    assert_hunks_hold(code, &fitted);
    let unwarned = fitted.hunks.iter().filter(|hunk| hunk.warning.is_none());
    assert_eq!(apply(code, unwarned), safe, "{:#?}", fitted.hunks);
}

#[test]
fn documentation_has_no_warning() {
    for (path, code, reply) in [
        ("a.py", "def f():\n    x()\n", "def f():\n    \"\"\"F.\n\n    x()\n    \"\"\"\n    x()\n"),
        ("a.py", "def f():\n    '''Old.'''\n", "def f():\n    r'''New.\n\n    More.\n    '''\n"),
        ("a.py", "x = '#'", "# X.\nx = '#'  # why"),
        ("a.ts", "\u{feff}f();\r\n", "\u{feff}/**\r\n * F.\r\n */\r\nf();\r\n"),
        ("a.rs", "fn f<'a>() {}\nfn g() {}\n", "/// F.\nfn f<'a>() {}\n\n/// G's.\nfn g() {}\n"),
        ("a.ex", "def f, do: 1\n", "@doc \"\"\"\nF.\n\"\"\"\ndef f, do: 1\n"),
        ("a.py", "def f():\n    a\n", "def f():\n    '''The rest of the code is unchanged.'''\n    a\n"),
        ("a.sql", "select 1;\n", "-- One.\nselect 1;\n"),
        ("a.md", "# A\n", "# A\n\nAbout A.\n"),
    ] {
        check(path, code, reply, reply);
    }
}

#[test]
fn a_docstring_is_apart_from_a_changed_signature() {
    for (signature, changed) in [
        ("async def f(a):\n", "def f(a):\n"),
        ("@staticmethod\ndef f(a):\n", "def f(a):\n"),
        ("@cache\nasync def f(a):\n", "def f(a: int) -> int:\n"),
        ("def f(a):\n", "@cache\ndef f(a):\n"),
        ("def f(\n    a,\n    b,\n):\n", "def f(a, b):\n"),
        ("def f(a, b):\n", "def f(\n    a,\n    b,\n):\n"),
        ("def f(\n    a, b\n) -> int:\n", "def g(a, b) -> int:\n"),
    ] {
        for body in [
            "    return a\n",
            "    return a + 1\n",
            "    if not a:\n        raise E\n    return a\n",
            "    pass\n",
        ] {
            let doc = "    \"\"\"F.\n\n    More.\n    \"\"\"\n";
            let code = format!("{signature}    return a\n");
            check(
                "a.py",
                &code,
                &format!("{changed}{doc}{body}"),
                &format!("{signature}{doc}    return a\n"),
            );
        }
    }
}

#[test]
fn a_comment_is_apart_from_a_changed_signature() {
    let code = "use a;\n\n#[inline]\nasync fn f() {}\n";
    for reply in [
        "use a;\n\n/// F.\nfn f() {}",
        "use b;\n\n/// F.\n#[cold]\nfn f() {}",
        "use a;\n\n/// F.\nasync fn f() {}",
    ] {
        check("a.rs", code, reply, "use a;\n\n/// F.\n#[inline]\nasync fn f() {}\n");
    }
    check("a.js", "async function f() {}", "/** F. */\nfunction f() {}", "/** F. */\nasync function f() {}");
}

#[test]
fn everything_else_has_a_warning() {
    for (path, code, reply) in [
        ("a.py", "def f():\n    pass\n", "import os\n\ndef f():\n    pass"),
        ("a.py", "x = 1\n", "def g():\n    \"\"\"G.\"\"\"\n    pass\n\nx = 1"),
        ("a.py", "x = 1\n", "x = 1\n\ndef g():\n    \"\"\"G.\"\"\""),
        ("a.rs", "fn f() {}\n", "/// G.\nfn g() {}\n\nfn f() {}"),
        ("a.py", "x = '''\na\n'''\n", "x = '''\n# b\n\na\n'''"),
        ("a.py", "f(\n    a\n)\n", "f(\n    '''b'''\n    a\n)"),
        ("a.py", "if a:\n    b\nc\n", "if a:\n    b\n    c"),
        ("a.py", "a = 1 + \\\n    2\n", "a = 1 + \\\n    # Two.\n    2"),
        ("a.py", "# Keep me.\nx = 1  # noqa\n", "x = 1"),
        ("a.py", "def f():\n    if a:\n        b\n", "def f():\n    if a:\n      '''A.'''\n        b"),
        ("a.c", "int a;\n", "#define A\nint a;"),
        ("a.go", "func f() {}\n", "//go:noinline\nfunc f() {}"),
        ("a.md", "# A\n", "# B"),
    ] {
        check(path, code, reply, code);
    }
}

#[test]
fn documentation_takes_the_selections_step() {
    let reply = "def f(a,\n      b):\n    '''F.'''\n    c";
    let safe = "    @d\n    def f(a,\n          b):\n        '''F.'''\n        c\n";
    check("a.py", &safe.replace("        '''F.'''\n", ""), reply, safe);
    let reply = "def f():\n    \"\"\"F.\"\"\"\n    if a:\n        b";
    check(
        "a.py",
        "  def f():\n    if a:\n      b\n",
        reply,
        "  def f():\n    \"\"\"F.\"\"\"\n    if a:\n      b\n",
    );
    let reply = "def f():\n    \"\"\"F.\"\"\"\n    b";
    check("a.py", "\tasync def f():\n\t\tb\n", reply, "\tasync def f():\n\t\t\"\"\"F.\"\"\"\n\t\tb\n");
}
