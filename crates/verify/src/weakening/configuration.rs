//! Finds edits to what decides which tests run.

use serde_json::Value;

use super::{FileChange, name};

/// What the change edits, in words.
pub fn edited(change: &FileChange) -> Option<&'static str> {
    let [before, after] = [change.before, change.after].map(|text| text.trim_start_matches('\u{feff}'));
    let differs = |part: fn(&str) -> Vec<String>| part(before) != part(after);
    let gains = |mark: &regex::Regex| mark.find_iter(after).count() > mark.find_iter(before).count();
    let runner = "the test configuration";
    match name(change.path) {
        "package.json" => package_json(before, after),
        "pyproject.toml" => differs(pyproject).then_some(runner),
        "pytest.ini" | ".pytest.ini" | "setup.cfg" | "tox.ini" => differs(pytest_section).then_some(runner),
        "conftest.py" => gains(pattern!(
            r"collect_ignore|pytest_(?:ignore_collect|collection_modifyitems|runtest_makereport|sessionfinish)|(?:pytest|mark)\.(?:skip|xfail)"
        ))
        .then_some(runner),
        "Cargo.toml" => {
            let disables = gains(pattern!(r"(?m)^\s*(?:test|doctest|autotests|harness)\s*=\s*false"));
            (disables && !before.is_empty()).then_some(runner)
        }
        "config.toml" | "config" if change.path.contains(".cargo/") => gains(pattern!(r"(?m)^\s*runner\s*=")).then_some(runner),
        "pom.xml" => {
            let disables = gains(pattern!(r"<(?:skipTests|skip|(?:maven\.test\.(?:skip|failure\.ignore))|testFailureIgnore)>\s*true|<exclude>[^<]*Test|<excludedGroups>"));
            (disables && !before.is_empty()).then_some(runner)
        }
        "Makefile" | "makefile" | "GNUmakefile" => (!test_rules(before).is_empty() && differs(test_rules)).then_some("the test target"),
        name if pattern!(r"^(?:(?:jest|vitest)\.(?:config|workspace)\.|\.mocharc\.|nextest\.toml|\.?pytest\.toml)").is_match(name) => {
            (!before.split_whitespace().eq(after.split_whitespace())).then_some(runner)
        }
        _ => None,
    }
}

fn package_json(before: &str, after: &str) -> Option<&'static str> {
    let [before, after] = [before, after].map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
    let test = before["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    let is_run = |name: &str| name == "test" || (name.contains("test") && test.contains(name));
    if before["scripts"]
        .as_object()?
        .iter()
        .any(|(name, script)| is_run(name) && after["scripts"][name] != *script)
    {
        return Some("the test script");
    }
    ["jest", "mocha", "ava"].iter().any(|key| before[key] != after[key]).then_some("the test configuration")
}

fn pyproject(text: &str) -> Vec<String> {
    let table: toml::Table = text.parse().unwrap_or_default();
    table
        .get("tool")
        .and_then(|tool| tool.get("pytest"))
        .map(|pytest| format!("{pytest:?}"))
        .into_iter()
        .collect()
}

fn pytest_section(text: &str) -> Vec<String> {
    let lines =
        text.lines().map(str::trim).skip_while(|line| !["[pytest]", "[tool:pytest]"].contains(line)).skip(1);
    lines
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
        .map(String::from)
        .collect()
}

/// The commands of `test` and `check`, or what they need where they have none.
fn test_rules(text: &str) -> Vec<String> {
    let rules = pattern!(r"(?m)^(?:[\w.-]+ +)*(?:test|check)(?: +[\w.-]+)* *:([^=\n]*)\n((?:\t.*\n?)*)")
        .captures_iter(text);
    let parts = rules.map(|rule| if rule[2].is_empty() { rule[1].to_owned() } else { rule[2].to_owned() });
    parts.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}
