//! Placeholders in place of code.

use super::{check, check_refused};
use crate::Unusable;

const THREE: &str = "def f():\n    return 1\n\ndef g():\n    return 2\n\ndef h():\n    return 3\n";

#[test]
fn a_placeholder_for_lost_code_is_refused() {
    for placeholder in [
        "# ... rest of the code unchanged ...",
        "# g and h are as before",
        "# (other functions stay the same)",
        "# Remaining functions omitted for brevity",
        "# existing code",
        "# Keep g() and h() as they are",
        "# same for g and h",
        "# g och h som tidigare",
        "#...",
        "...",
        "…",
        "... rest of file ...",
        "[rest unchanged]",
        "// ... existing code ...",
        "/* unchanged */",
        "{/* other methods */}",
        "<!-- snip -->",
        "-- etc.",
        "\"\"\"The rest of the module is unchanged.\"\"\"",
        "# 其余代码不变",
        "def g(): ...\ndef h(): ...",
        "def g():\n    ...\n\ndef h():\n    ...",
        "def g():\n    pass  # unchanged\n\ndef h():\n    pass  # unchanged",
    ] {
        check_refused(
            Unusable::Elided,
            &[("a.py", THREE, &format!("def f():\n    return 10\n\n{placeholder}"))],
        );
    }
    check_refused(
        Unusable::Elided,
        &[
            ("a.py", THREE, "# ... existing code ...\ndef h():\n    return 30"),
            ("a.py", THREE, "# f and g unchanged\ndef h():\n    return 30"),
            ("a.py", THREE, "def f():\n    a = 1\n    b = 2\n    c = 3\n    d = 4\n    return a\n# ..."),
            ("a.py", "# ...\na = 1\nb = 2\n", "# ...\na = 1\n# ..."),
            (
                "a.rs",
                "fn f() {\n    a();\n}\nfn g() {\n    b();\n}\n",
                "fn f() {\n    c();\n}\nfn g() { /* same */ }",
            ),
            (
                "a.rs",
                "fn f() {\n    a();\n}\nfn g() {\n    b();\n}\n",
                "fn f() {\n    c();\n}\nfn g() { ... }",
            ),
            ("a.json", "{\n\"a\": 1,\n\"b\": 2,\n\"c\": 3\n}", "{\n\"a\": 5,\n...\n}"),
            ("a.md", "# A\none\n# B\ntwo\n", "# A\nOne\n\n*(The rest of the document is unchanged.)*"),
        ],
    );
}

#[test]
fn look_alikes_that_lose_nothing_pass() {
    for (path, old, new) in [
        (
            "a.py",
            "a = 1\n# ... rest unchanged ...\nb = 2\nc = 3\n",
            "a = 1\n# ... rest unchanged ...\nc = 3\n",
        ),
        (
            "a.py",
            "def f():\n    return 1\n",
            "def f():\n    return 10\n# The rest of the file is unchanged.\n",
        ),
        ("a.py", "class A:\n    x: int\n", "class A:\n    x: int\n    def f(self): ...\n"),
        ("a.py", "def f():\n    pass\n", "def f():\n    ...\n"),
        ("a.py", "b = list(a)\nb.sort()\nreturn b\n", "# Leave the input unchanged.\nreturn sorted(a)\n"),
        (
            "a.py",
            "def f(a):\n    b = a\n    return b\n",
            "def f(a):\n    \"\"\"Return a unchanged.\"\"\"\n    return a\n",
        ),
        ("a.js", "x = {};\nx.a = 1;\nmerge(x, rest);\n", "x = { a: 1,\n...rest };\n"),
        ("a.js", "a();\nb();\nc();\n", "log(\"Loading...\");\n"),
        ("a.js", "f(a);\nf(b);\nf(c);\nf(d);\n", "[\n...rest,\n].map(f);\n"),
        ("a.py", "def g():\n    other(code)\n", "# def g():\n#     other(code)\n"),
        ("a.py", THREE, "def f():\n    return 1\n\n# g and h were removed.\n"),
        ("a.js", " * It is on the same line as befor.\n", " * It is on the same line as before.\n"),
        ("a.c", "x = 0;\ny = x;\n*p = y;\n", "*unchanged = 0;\n"),
        ("a.md", "# More\none\ntwo\nthree\n", "# Other methods\n\nAll in one.\n"),
    ] {
        check(&[(path, old, new, new)]);
    }
}
