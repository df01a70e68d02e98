//! Finding the code among fences and remarks.

use super::{check, check_refused, selection};
use crate::{Selection, Unusable, fit};

const OLD: &str = "def f(a):\n    return a\n";
const NEW: &str = "def f(a):\n    return a + 1\n";

#[test]
fn every_form_of_reply_gives_the_code() {
    for form in [
        "CODE",
        "\n\nCODE\n\n",
        "```\nCODE```",
        "```python\nCODE```\n",
        "``` python title=\"a.py\"\n\nCODE\n```  ",
        "````python\nCODE````",
        "````python\nCODE```",
        "```python\nCODE`````",
        "~~~python\nCODE~~~",
        "Here's `f`, with a = a + 1:\n```python\nCODE```\nIt's simple.",
        "## Result\n\n**a.py**\n```python\nCODE```",
        "```python\nCODE```\n\nExample usage:\n\n```python\nf(1)\n```",
        "```python\nCODE```\n\nIt was:\n\n```\ndef f(a):\n    return a\n```",
        "Here is the updated function:\n\nCODE",
        "Sure!\n\nThe changes are these:\n- It adds one now\n\nCODE",
        "CODE\nThis adds one to `a`.\n\n- Nothing else changed",
        "CODE\nExample usage:\n\n```python\nf(1)\n```",
        "以下是修改后的代码：\n\nCODE\n我加了一。",
        "Voilà la fonction corrigée :\nCODE",
    ] {
        let reply = form.replace("CODE", NEW);
        check(&[("a.py", OLD, &reply, NEW), ("a.py", OLD, &reply.replace('\n', "\r\n"), NEW)]);
    }
    check(&[("a.py", OLD, "1. Use this:\n   ```\n   def f(a):\n       return a + 1\n   ```", NEW)]);
}

#[test]
fn fences_within_the_code_stay() {
    for (path, old, new) in [
        ("a.py", OLD, "def f(a):\n    \"\"\"Use:\n\n    ```\n    f(1)\n    ```\n    \"\"\"\n    return a\n"),
        ("a.py", "x = 1\n", "HELP = \"\"\"\n```\nrun\n```\n\"\"\"\n"),
        ("a.py", "x = '''\n```sh\nls\n```\n'''\n", "x = '''\n```sh\nls -l\n```\n'''\ny = 2\n"),
        ("a.rs", "fn f() {}\n", "/// ```\n/// f();\n/// ```\nfn f() {}\n"),
        ("a.ts", "f();\n", "/*\n```\nf()\n```\n*/\nf();\n"),
        ("a.sh", "echo\n", "cat <<EOF\n```\nls\n```\nEOF\n"),
        ("a.yml", "body: |\n  ```\n  a\n  ```\n", "body: |\n  ```\n  b\n  ```\nend: 1\n"),
        ("a.md", "# Use\n\n```sh\nmake\n```\n\nEnd\n", "# Use\n\n```sh\nmake all\n```\n\nEnd\n"),
        ("a.md", "# Use\n\n```\nmake\n```\n\nEnd\n", "# Usage\n\n```\nmake all\n```\n\nThe end\n"),
        ("a.md", "```sh\nmake\n```\n", "```sh\nmake all\n```\n"),
        ("a.md", "```\na\n```\ntext\n```\nb\n```\n", "```\nA\n```\nText\n```\nB\n```\n"),
        ("a.md", "~~~\na\n~~~\n", "~~~\nb\n~~~\n"),
        ("a.md", "````md\n```\na\n```\n````\n", "````md\n```\nb\n```\n````\n"),
        ("a.md", "Build it.\n", "Build it first.\n\n```sh\nmake\n```\n\nThen run it.\n"),
        ("a.md", "Build it.\n", "Build it:\n\n```\nmake\n```\n"),
        ("a.md", "Run:\n```sh\nmake\n", "Run this:\n```sh\nmake\n"),
        ("a.md", "make\n```\nDone.\n", "make all\n```\nDone.\n"),
        ("a.rst", "Title\n~~~~~\n\nText\n", "A title\n~~~~~~~\n\nMore text\n"),
    ] {
        for form in [
            "CODE",
            "```\nCODE```",
            "`````text\nCODE`````",
            "Here is the updated text:\n\n```md\nCODE```\n\nEnjoy!",
        ] {
            check(&[(path, old, &form.replace("CODE", new), new)]);
        }
    }
}

#[test]
fn a_second_block_after_markdown_is_dropped() {
    check(&[
        ("a.md", "# A\n", "```md\n# B\n```\n\nRender it with:\n\n```\npandoc\n```", "# B\n"),
        ("a.md", "```\na\n```\n", "```md\n```\nb\n```\n```\n\nOr:\n\n```\nc\n```", "```\nb\n```\n"),
    ]);
}

#[test]
fn talk_is_not_code() {
    for talk in [
        "I'm sorry, but I can't help with that.",
        "sorry, i cannot do that",
        "Which function should I change?",
        "The code is already correct, so `f()` needs no change.",
        "No changes needed",
        "Done.",
        "I need more context.\n\n1. What is the type of `a`?\n2. Who calls this function",
        "Lo siento, no puedo ayudar con eso.",
        "Не могу выполнить этот запрос.",
        "抱歉，我无法完成这个请求。",
        "# I can't help with that request.",
    ] {
        check_refused(
            Unusable::Prose,
            &[("a.py", OLD, talk), ("a.py", OLD, &format!("```python\n{talk}\n```"))],
        );
    }
    check_refused(
        Unusable::Prose,
        &[
            ("a.md", "The sky is blue.\n", "I'm sorry, but I can't help with that."),
            ("a.md", "The sky is blue.\n", "I can't do that.\n\nIt would be misleading."),
            ("a.txt", "The sky is blue.\n", "```\nCould you clarify what you want?\n```"),
            ("a.html", "<p>Hi</p>\n", "I cannot make this change."),
            ("a.html", "<p>Hi</p>\n", "The markup is already valid."),
            ("unknown", "x = 1\n", "What should x be?"),
        ],
    );
    check_refused(
        Unusable::Interleaved,
        &[("a.py", "a = 1\nb = 2\n", "a = 3\n\nThen comes the rest.\n\nb = 2")],
    );
}

#[test]
fn code_that_reads_like_talk_is_code() {
    for (path, old, new) in [
        ("a.sql", "select 1\n", "SELECT name FROM users WHERE active\n"),
        ("Dockerfile", "FROM a\n", "FROM a\nCOPY src app .\n"),
        ("a.py", "x = 1\n", "sure = True\n"),
        ("a.py", "x = 1\n", "# x = 1\n"),
        ("a.py", OLD, "\"\"\"Tools.\n\nThis module has one function.\n\"\"\"\ndef f(a):\n    return a\n"),
        ("a.py", "Returns teh sum of both.\n", "Returns the sum of both.\n"),
        ("a.rs", "None\n", "Some(read(path)?)\n"),
        ("a.rs", "x\n", "Self::load(a, b)?\n"),
        (
            "a.yml",
            "Name: a\n",
            "Name: the new name\nDescription: It does things.\nResources:\n  - one two three\n",
        ),
        ("a.tsx", "Sign in", "Sign in to your account"),
        ("a.vb", "Dim x\n", "Dim x As Integer\n"),
        ("a.erl", "ok.\n", "Result.\n"),
        ("a.html", "<p>\nHi\n</p>\n", "<p>\nHello there, world.\n</p>\n"),
        ("a.md", "teh sky\n", "The sky is blue. Is it not?\n"),
        ("a.md", "Install\n", "Here is how to install it:\n"),
        ("a.txt", "sorry i cant come tomorow\n", "Sorry, I can't come tomorrow.\n"),
    ] {
        check(&[(path, old, new, new), (path, old, &format!("```\n{new}\n```"), new)]);
    }
}

#[test]
fn remarks_around_prose_are_dropped() {
    let reply = "Here is the corrected text:\n\nThe sky is blue.\n\nLet me know if you need more.";
    check(&[("a.md", "Teh sky is blue.\n", reply, "The sky is blue.\n")]);
}

#[test]
fn the_editors_language_outranks_the_path() {
    let notes = selection("notes", "todo\n");
    assert_eq!(fit(notes, "Buy some milk."), Err(Unusable::Prose));
    assert!(fit(Selection { language: Some("markdown"), ..notes }, "Buy some milk.").is_ok());
    let script = Selection { language: Some("plaintext"), ..selection("a.py", OLD) };
    assert_eq!(fit(script, "It is fine."), Err(Unusable::Prose));
}

#[test]
fn empty_and_unfinished_replies_are_refused() {
    for reply in ["", " \n\t\n", "\u{feff}", "```\n```", "Here:\n```python\n\n```"] {
        check_refused(Unusable::Empty, &[("a.py", OLD, reply)]);
    }
    check_refused(
        Unusable::Unclosed,
        &[
            ("a.py", OLD, "```python\ndef f(a):\n    ret"),
            ("a.py", OLD, "Here:\n~~~\ndef f(a):\n```"),
            ("a.py", OLD, "```python\ndef f(a):\n    \"\"\"Use:\n    ```\n    f(1)\n    ```"),
            ("a.md", "A\n```sh\nls\n```\nB\n", "```md\nA\n```sh\nls\n```\nB"),
            ("a.md", "A\n```sh\nls\n```\nB\n", "````md\nA\n```sh\nls\n```\n"),
        ],
    );
}
