//! Line endings, margins and indentation.

use super::{assert_hunks_hold, check, selection};
use crate::fit;

#[test]
fn lines_keep_their_endings() {
    check(&[
        ("a.py", "a=1\r\nb=2\nc=3", "a=1\nb=5\nc=3\n", "a=1\r\nb=5\nc=3"),
        ("a.py", "a\r\nb\r\n", "a\nx\nb\ny", "a\r\nx\r\nb\r\ny\r\n"),
        ("a.py", "a\nb\n", "a\r\nx\r\nb\r\n", "a\nx\nb\n"),
        ("a.py", "a\r\nb", "a\nb\nc\n", "a\r\nb\r\nc"),
        ("a.py", "a\r\nb", "a", "a"),
        ("a.py", "a\rb\r", "a\nx\ny", "a\rx\ry\r"),
        ("a.py", "a\nb\rc\nd\n", "a\nb\rc\ne", "a\nb\rc\ne\n"),
        ("a.py", "a\r\n", "a\nb", "a\r\nb\r\n"),
    ]);
}

#[test]
fn margins_are_the_selections() {
    check(&[
        ("a.py", "\u{feff}a\n", "b", "\u{feff}b\n"),
        ("a.py", "\u{feff}a\n", "```\n\u{feff}# b\na\n```", "\u{feff}# b\na\n"),
        ("a.py", "a\n", "\u{feff}```\nb\n```", "b\n"),
        ("a.py", "\n  \n  a\n\n\n", "b", "\n  \n  b\n\n\n"),
        ("a.py", "a\n    ", "\n\nb\n\n", "b\n    "),
        ("a.py", "a + ", "b +\n", "b + "),
        ("a.py", "", "a\nb\n", "a\nb"),
        ("a.py", "    \n", "a", "    a\n"),
    ]);
}

#[test]
fn trailing_space_goes_only_when_that_is_the_change() {
    check(&[("a.md", "a  \n \nb\n", "a\n\nc", "a  \n \nc\n"), ("a.py", "a  \n \nb\n", "a\n\nb", "a\n\nb\n")]);
}

#[test]
fn lines_return_to_their_depth() {
    const OLD: &str = "    if a:\n        x()\n        y()\n";
    check(&[
        ("a.py", OLD, "if b:\n    x()\n\n    y()", "    if b:\n        x()\n\n        y()\n"),
        ("a.py", OLD, "        if b:\n            x()", "    if b:\n        x()\n"),
        ("a.py", OLD, "if b:\n        x()\n        y()", "    if b:\n        x()\n        y()\n"),
        ("a.py", OLD, "x()\ny()", "    x()\n    y()\n"),
        ("a.py", OLD, "if not a:\n    return\nx()\ny()", "    if not a:\n        return\n    x()\n    y()\n"),
        ("a.py", "if a:\n    x()\n", "assert a\nx()", "assert a\nx()\n"),
        (
            "a.py",
            "if a:\n    x()\n    y()\n",
            "if not a:\n    return\nx()\ny()",
            "if not a:\n    return\nx()\ny()\n",
        ),
        ("a.py", "    'a'\n    'b'\n", "'a'\n    'c'", "    'a'\n    'c'\n"),
        ("a.py", "    x()\n", "with a:\n    x()", "    with a:\n        x()\n"),
        ("a.py", "    x(a, b)\n", "x(a,\n  b)", "    x(a,\n      b)\n"),
        ("a.py", "    x()\n    y()\n", "z()\n    x()\n    y()", "    z()\n    x()\n    y()\n"),
        ("a.py", "        x()\n    y()\n", "    z()\ny()", "        z()\n    y()\n"),
        ("a.py", "        x()\n    y()\n", "    y()", "    y()\n"),
        ("a.js", "  a.b().c();\n", "a\n  .b()\n  .c();", "  a\n    .b()\n    .c();\n"),
        ("a.js", "  f();\n", "/**\n * F.\n */\nf();", "  /**\n   * F.\n   */\n  f();\n"),
        (
            "a.c",
            "    a();\n#if X\n    b();\n#endif\n",
            "a();\n#if X\nb();\nc();\n#endif",
            "    a();\n#if X\n    b();\n    c();\n#endif\n",
        ),
        (
            "a.py",
            "    def f():\n        x\n",
            "import a\n\n    def f():\n        x",
            "    import a\n\n    def f():\n        x\n",
        ),
        ("a.rb", "  a.each { |x| x }\n", "b = a.map do\n  x\nend", "  b = a.map do\n    x\n  end\n"),
        ("a.yml", "  - a: 1\n    b: 2\n", "- a: 1\n  b: 3", "  - a: 1\n    b: 3\n"),
    ]);
}

#[test]
fn a_selection_may_start_within_a_line() {
    for (path, old, expected, replies) in [
        (
            "a.py",
            "def f():\n        return 1",
            "def f():\n        return 2",
            ["def f():\n    return 2", "    def f():\n        return 2"],
        ),
        (
            "a.rs",
            "fn f() {\n        1\n    }",
            "/// F.\n    fn f() {\n        1\n    }",
            ["/// F.\nfn f() {\n    1\n}", "    /// F.\n    fn f() {\n        1\n    }"],
        ),
        (
            "a.py",
            "a = 1\n        b = 2",
            "a = 1\n        b = 3",
            ["a = 1\nb = 3", "        a = 1\n        b = 3"],
        ),
        (
            "a.py",
            "1,\n        2,\n    )",
            "1,\n        3,\n    )",
            ["    1,\n    3,\n)", "        1,\n        3,\n    )"],
        ),
        ("a.py", "pass\n\nclass A:\n    a", "pass\n\nclass B:\n    a", ["    pass\n\nclass B:\n    a"; 2]),
        (
            "a.py",
            "'''A\n    B\n    '''",
            "'''A\n    C\n    '''",
            ["'''A\nC\n'''", "    '''A\n    C\n    '''"],
        ),
        ("a.py", "a()\n    b()", "a()\n    c()", ["a()\nc()", "    a()\n    c()"]),
        ("a.go", "if a {\n\t\tb()\n\t}", "if a {\n\t\tc()\n\t}", ["if a {\n\tc()\n}", "if a {\n    c()\n}"]),
    ] {
        for reply in replies.into_iter().chain([expected]) {
            check(&[(path, old, reply, expected)]);
        }
    }
}

#[test]
fn tabs_and_spaces_are_the_selections() {
    check(&[
        ("a.go", "\tif a {\n\t\tb()\n\t}\n", "if a {\n  b()\n  c()\n}", "\tif a {\n\t\tb()\n\t\tc()\n\t}\n"),
        ("a.go", "\tb()\n", "    b()\n    if c {\n        d()\n    }", "\tb()\n\tif c {\n\t\td()\n\t}\n"),
        ("a.c", "\tf();\n", "/*\n * F.\n */\nf();", "\t/*\n\t * F.\n\t */\n\tf();\n"),
        ("a.c", "\tf(a);\n", "\tf(a,\n\t     b);", "\tf(a,\n\t     b);\n"),
        (
            "a.c",
            "{\n\tf(a,\n\t  b,\n\t  c);\n",
            "{\n    f(a,\n      d,\n      c);",
            "{\n\tf(a,\n\t  d,\n\t  c);\n",
        ),
        ("a.js", " * A\n */\nf(\n\ta\n", " * A\n */\nf(\n    b", " * A\n */\nf(\n\tb\n"),
        ("a.py", "  if a:\n    b\n", "if a:\n\tb\n\tc", "  if a:\n    b\n    c\n"),
        ("a.c", "{\n\ta;\n    b;\n\tc;\n}\n", "{\n    a;\n    b;\n    d;\n}", "{\n\ta;\n    b;\n\td;\n}\n"),
        ("Makefile", "a:\n\tb\n", "a:\n    b\n    c", "a:\n\tb\n\tc\n"),
        ("Makefile", "a:\n", "a:\n  b\n\nc: a\n  d", "a:\n\tb\n\nc: a\n\td\n"),
        ("x.mk", "\tb\n", "b\nc", "\tb\n\tc\n"),
        (
            "Makefile",
            "ifdef X\n  A := 1\n  B := 2\nendif\na:\n\tb\n",
            "ifdef X\n  A := 1\n  B := 3\nendif\na:\n    b\n    c",
            "ifdef X\n  A := 1\n  B := 3\nendif\na:\n\tb\n\tc\n",
        ),
    ]);
}

#[test]
fn strings_keep_their_value() {
    check(&[
        ("a.py", "    q = '''\nA\n  B\n'''\n", "r = '''\nA\n  B\nC\n'''", "    r = '''\nA\n  B\nC\n'''\n"),
        ("a.py", "    q = '''\n      A\n    '''\n", "q = '''\n  B\n'''", "    q = '''\n      B\n    '''\n"),
        (
            "a.py",
            "    q = '''\n      A\n    '''\n",
            "r = '''\n      A\n    '''",
            "    r = '''\n      A\n    '''\n",
        ),
        (
            "a.py",
            "    def f():\n",
            "def f():\n    '''A\n\n    B\n    '''",
            "    def f():\n        '''A\n\n        B\n        '''\n",
        ),
        ("a.go", "\tq := `\n  a\n`\n", "r := `\n  a\n  b\n`", "\tr := `\n  a\n  b\n`\n"),
        (
            "a.rs",
            "    f('\"');\n",
            "f('\"');\ng(r#\"\"\nx\"#);\nh();",
            "    f('\"');\n    g(r#\"\"\nx\"#);\n    h();\n",
        ),
        ("a.sh", "  cat <<EOF\na\nEOF\n", "cat <<EOF\nb\nEOF\nls", "  cat <<EOF\nb\nEOF\n  ls\n"),
    ]);
}

#[test]
fn separate_changes_are_separate_hunks() {
    let hunks = fit(selection("a.py", "\na\nb\nc\nd\n"), "A\nb\nd\ne").unwrap().hunks;
    let hunks: Vec<_> =
        hunks.iter().map(|it| (it.old_start, &*it.old_text, it.new_start, &*it.new_text)).collect();
    assert_eq!(hunks, [(1, "a\n", 1, "A\n"), (3, "c\n", 3, ""), (5, "", 4, "e\n")]);
}

#[test]
fn the_largest_selections_are_handled() {
    const SIZE: usize = pantheon_protocol::limits::SELECTION_BYTES;
    let numbered = |name: &str| {
        (0..SIZE / 32).map(|n| format!("{name}_{n:06} = compute_it({n:06})\n")).collect::<String>()
    };
    let one_line = "'a', ".repeat(SIZE / 5) + "0\n";
    for (old, new) in [(numbered("old"), numbered("new")), (one_line.clone(), one_line.replace('a', "b"))] {
        let fitted = fit(selection("a.py", &old), &new).unwrap();
        assert!(fitted.new_code == new);
        assert_hunks_hold(&old, &fitted);
    }
}
