//! The system's secret store, through the system's own program: `secret-tool`, or `security` on macOS.
//!
//! A child can be ended when a locked store keeps it waiting, which a library's call cannot.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::ui::text::one_line;

const SERVICE: &str = "pantheon";
const MACOS: bool = cfg!(target_os = "macos");
const PROGRAM: &str = if MACOS { "/usr/bin/security" } else { "secret-tool" };
/// Long enough to type a password into the store's dialog.
const PATIENCE: Duration = Duration::from_secs(15);

/// The error ends a sentence about the store, such as "it is locked".
type Outcome<T> = Result<T, String>;

pub fn read(engine: &str) -> Outcome<String> {
    let token = if MACOS {
        run(&["find-generic-password", "-s", SERVICE, "-a", engine, "-w"], "")
    } else {
        run(&["lookup", "service", SERVICE, "engine", engine], "")
    };
    Ok(token?.trim().to_owned())
}

/// The token goes by standard input, since anyone can list a program's arguments.
pub fn write(engine: &str, token: &str) -> Outcome<()> {
    if MACOS {
        // Neither an address nor a token holds a space or a quote.
        run(&["-i"], &format!("add-generic-password -U -s {SERVICE} -a {engine} -w {token}\n"))?;
    } else {
        let label = format!("--label=Pantheon at {engine}");
        run(&["store", &label, "service", SERVICE, "engine", engine], token)?;
    }
    if read(engine)? == token { Ok(()) } else { Err("it did not keep the token".into()) }
}

pub fn remove(engine: &str) -> Outcome<()> {
    if MACOS {
        run(&["delete-generic-password", "-s", SERVICE, "-a", engine], "").map(drop)
    } else {
        run(&["clear", "service", SERVICE, "engine", engine], "").map(drop)
    }
}

fn run(args: &[&str], input: &str) -> Outcome<String> {
    run_within(PATIENCE, Command::new(PROGRAM).args(args), input)
}

fn run_within(patience: Duration, command: &mut Command, input: &str) -> Outcome<String> {
    command.env_remove("PANTHEON_TOKEN").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!("{PROGRAM} is not installed"),
        _ => format!("{PROGRAM} could not be started: {error}"),
    })?;
    let (pid, input) = (Pid::from_child(&child), input.to_owned());
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || {
        if let Some(mut stdin) = child.stdin.take() {
            // If it leaves without reading, its status says why.
            let _ = stdin.write_all(input.as_bytes());
        }
        let _ = sender.send(child.wait_with_output());
    });
    let Ok(output) = ended.recv_timeout(patience) else {
        let _ = kill_process(pid, Signal::KILL);
        return Err(format!("it gave no answer in {} seconds", patience.as_secs()));
    };
    let output = output.map_err(|error| format!("{PROGRAM} broke off: {error}"))?;
    match one_line(&String::from_utf8_lossy(&output.stderr)).trim().trim_end_matches('.') {
        _ if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        "" => Err("it is locked, or has no such entry".into()),
        words => Err(format!("it cannot be used ({words})")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_never_answers_is_given_up() {
        let outcome = run_within(Duration::from_millis(50), Command::new("sleep").arg("600"), "");
        assert!(outcome.unwrap_err().contains("no answer"));
    }
}
