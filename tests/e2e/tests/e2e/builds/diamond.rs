//! The whole way, on a real sandbox.

use super::*;

const REQUIREMENTS: &str = "# Calculator\n\nIt adds and multiplies, and later divides.\n";
const PLAN: &str = r#"tasks:
  - {id: core, title: Add the core, description: do-core., files: [core.py], verify: ["python3 -c 'import core'"]}
  - {id: add, title: Add addition, description: do-add., depends_on: [core], files: [ops.py], verify: ["python3 -c 'from ops import add'"]}
  - {id: mul, title: Add multiplication, description: do-mul., depends_on: [core], files: [ops.py], verify: ["python3 -c 'from ops import mul'"]}
  - {id: app, title: Add the app, description: do-app., depends_on: [add, mul], files: [app.py], verify: [python3 app.py]}
  - {id: div, title: Add division, description: do-div., depends_on: [app], files: [div.py], verify: [python3 div.py]}
  - {id: docs, title: Describe division, description: do-docs., depends_on: [div], files: [docs.txt]}
"#;
const ADD: &str = "import core\ndef add(a, b): return a + b\n";
const MUL: &str = "import core\ndef mul(a, b): return a * b\n";
const BOTH: &str = "import core\ndef add(a, b): return a + b\ndef mul(a, b): return a * b\n";
const APP: &str = "from ops import add, mul\nassert mul(add(1, 2), 3) == 9\n";

#[tokio::test]
async fn a_diamond_outlasts_a_conflict_a_failure_and_a_crash_with_docker() {
    let mut yard = Yard::at(Engine::with_sandbox().start().await, &[]);
    std::fs::remove_file(yard.clone.path().join("plan.yaml")).unwrap();
    yard.clone.write("REQUIREMENTS.md", REQUIREMENTS);
    yard.engine.model.says(PLAN);
    yard.engine.gods(yard.clone.path(), &["plan", "REQUIREMENTS.md", "--auto"]).success();
    yard.engine.gods(yard.clone.path(), &["validate", "plan.yaml"]).success();
    let first = [
        (SETTLE, read("ops.py")),
        ("core", Step::write("core.py", "ZERO = 0\n")),
        ("add", Step::write("ops.py", ADD)),
        ("mul", Step::write("ops.py", MUL)),
        ("app", Step::write("app.py", APP).hold_after(0)),
        ("div", Step::write("div.py", "print(1 / 0)\n")),
    ];
    let second = Step::text("Wrote it.").case(SETTLE, Step::write("ops.py", BOTH));
    yard.engine.model.script([first_turn(&[], first), second, Step::text("Kept both.")]);

    let terminal = Running::start(yard.command(&[]));
    yard.has_started("app", 1).await;
    drop(terminal);
    yard.engine.kill().await;
    assert_eq!(history(&yard.remote, "main").len(), 3);
    yard.engine.serve().await;
    let rejoined = Running::start(yard.command(&["--resume", "--json"]));
    rejoined.shows("The build was interrupted").await;
    yard.has_started("app", 2).await;
    yard.engine.model.release();
    let failed = rejoined.ends().await.exits(1).json();

    assert_eq!(states(&failed), "core:done add:done mul:done app:done div:failed docs:blocked");
    assert_eq!(
        [yard.starts("core"), yard.starts("add") + yard.starts("mul"), yard.starts("docs")],
        [1, 3, 0]
    );
    let heard = |words| yard.engine.model.requests().iter().any(|request| request.heard(words));
    assert!(heard(">>>>>>> this task") && heard("ZeroDivisionError"));
    let settled = failed["tasks"].as_array().unwrap().iter().filter_map(|task| task["settled"].as_str());
    assert_eq!(settled.collect::<Vec<_>>(), ["It conflicts with the work that came meanwhile, in ops.py."]);
    assert_eq!(yard.remote.git(&["show", "main:ops.py"]), BOTH.trim_end());
    assert_eq!(
        (files(&yard.remote, "main").as_str(), text(&failed["verification"])),
        ("app.py core.py ops.py", "passed")
    );
    let kept = yard.engine.gods(yard.clone.path(), &["show", text(&failed["tasks"][4]["jobId"])]).success();
    assert!(kept.stdout.contains("+print(1 / 0)"), "{}", kept.stdout);

    yard.script(&["docs"], [("div", Step::write("div.py", "print(1 / 1)\n"))]);
    let done = yard.build(&["--resume"]).success().json();

    assert_eq!(states(&done), "core:done add:done mul:done app:done div:done docs:done");
    assert_eq!(yard.engine.model.requests().len(), 4, "only two tasks ran");
    assert!(yard.engine.model.requests()[0].heard("It failed: "), "the failure has become a lesson");
    let mut landed = history(&yard.remote, "main");
    landed[1..3].sort();
    assert_eq!(landed, ["core", "add", "mul", "app", "div", "docs"]);
    assert_eq!(yard.remote.git(&["rev-list", "--count", "--all"]), "7");
    assert_eq!(yard.clone.git(&["rev-parse", "HEAD"]), yard.remote.git(&["rev-parse", "main"]));
    assert_eq!(yard.remote.git(&["log", "-1", "--format=%s", "main"]), "feat: describe division");
    yard.engine.run(&["audit", "verify"]).success();
}

/// cases.md A6: each passes alone, and they touch no file in common.
#[tokio::test]
async fn the_merged_tree_is_verified_again_by_both_tasks_checks_with_docker() {
    let tasks = [("a", "verify: ['test -e a.txt -a ! -e b.txt']"), ("b", "verify: ['test -e b.txt']")];
    let yard = Yard::at(Engine::with_sandbox().start().await, &tasks);
    yard.script(
        &["a"],
        [(SETTLE, Step::text("It cannot be done.")), ("b", Step::write("b.txt", "b").hold_after(0))],
    );

    let running = Running::start(yard.command(&["--json"]));
    running.shows("✓ a").await;
    yard.engine.model.release();
    let job = running.ends().await.exits(1).json();

    assert_eq!((states(&job).as_str(), files(&yard.remote, "main").as_str()), ("a:done b:failed", "a.txt"));
    assert_mentions(&job["tasks"][1]["message"], "no longer passes");
    assert_eq!(yard.starts("b"), 2);
}
