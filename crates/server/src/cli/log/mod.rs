//! The engine's log, from which secrets are taken out whichever part wrote them.

mod json;
mod scrub;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use self::json::JsonLines;
use self::scrub::Scrubber;
use crate::settings::Settings;

const USUAL_FILTER: &str = "info,sqlx=error,rmcp=off";

static IS_JSON: AtomicBool = AtomicBool::new(false);

pub fn start(settings: &Settings) -> Result<()> {
    let is_json = match settings.text("PANTHEON_LOG_FORMAT").map(str::to_ascii_lowercase).as_deref() {
        Some("json") => true,
        Some("text") | None => false,
        Some(other) => bail!("PANTHEON_LOG_FORMAT is `{other}`. Give text or json."),
    };
    // Of two directives for one target, the later counts.
    let base = if is_json { "fatal=error" } else { "fatal=error,access=off" };
    let asked =
        EnvFilter::try_new(format!("{base},{}", settings.text("PANTHEON_LOG").unwrap_or(USUAL_FILTER)));
    // A bad filter is reported in the format that was asked for.
    let (filter, verdict) = match asked {
        Ok(filter) => (filter, Ok(())),
        Err(error) => (EnvFilter::new(base), Err(error)),
    };
    let scrubber = Scrubber::new(&settings.own_secrets());
    if is_json {
        tracing_subscriber::registry().with(filter).with(JsonLines(scrubber)).init();
    } else {
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
        log.with_writer(Arc::new(scrubber)).with_ansi(io::stderr().is_terminal()).init();
    }
    IS_JSON.store(is_json, Ordering::Relaxed);
    std::panic::set_hook(Box::new(log_panic));
    verdict.context("PANTHEON_LOG is not a log filter")
}

/// Says why the program ends.
pub fn report(error: &anyhow::Error) {
    if IS_JSON.load(Ordering::Relaxed) {
        tracing::error!(target: "fatal", "{error:#}");
    } else {
        eprintln!("error: {error:#}");
    }
}

fn log_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let trace = Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
    tracing::error!(target: "fatal", backtrace = trace.map(tracing::field::display), "The engine {panic}");
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use serde_json::Value;

    use super::*;

    const KEY: &str = r#"a "quoted" key\with\slashes"#;

    /// The log belongs to a process, so the test starts itself again, with a key that tells it so.
    #[test]
    fn a_panic_is_logged_with_its_request_and_without_secrets() {
        let settings = Settings::from_environment();
        if settings.text("PANTHEON_MODEL_KEY") == Some(KEY) {
            start(&settings).unwrap();
            let _request = tracing::error_span!("request", id = "r1").entered();
            tracing::warn!(plain = KEY, debug = ?KEY, json = %serde_json::Value::from(KEY), "Before");
            return drop(std::panic::catch_unwind(|| panic!("at {KEY}\nand after")));
        }
        let log = |format| {
            let mut test = Command::new(std::env::current_exe().unwrap());
            test.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]).env_clear();
            let output = test.env("PANTHEON_MODEL_KEY", KEY).env("PANTHEON_LOG_FORMAT", format).output();
            String::from_utf8(output.unwrap().stderr).unwrap()
        };
        let (text, json) = (log("text"), log("json"));
        for log in [&text, &json] {
            assert!(log.matches("[secret]").count() == 4 && !log.contains("quoted"), "{log}");
        }
        let lines: Vec<Value> = json.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let [_, panic] = &lines[..] else { panic!("{json}") };
        assert!(panic["level"] == "error" && panic["request"] == "r1", "{panic}");
        assert!(panic["message"].as_str().unwrap().ends_with("at [secret]\nand after"), "{panic}");
    }
}
