//! Puts what happens in the sandbox into a job's log.

use std::time::Duration;

use pantheon_protocol::{Failure, JobEvent};
use pantheon_sandbox::Progress;
use tokio::sync::mpsc::Receiver;
use tokio::time::MissedTickBehavior;

use super::leaks::LeakGuard;
use crate::run::Run;

/// Each event is a commit in the database, so output is gathered for this long.
const GATHER: Duration = Duration::from_millis(250);
/// How much of a step's output is logged as it comes, and how much more of its end.
const KEPT_BYTES: usize = 64 * 1024;

pub(super) async fn record(
    run: &Run,
    guard: &LeakGuard,
    mut progress: Receiver<Progress>,
) -> Result<(), Failure> {
    let log = async |text: String| {
        if text.is_empty() {
            Ok(())
        } else {
            run.log(JobEvent::Output { text: guard.words(&text).await? }).await
        }
    };
    let (mut output, mut timer) = (StepOutput::default(), tokio::time::interval(GATHER));
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let next = tokio::select! {
            next = progress.recv() => next,
            _ = timer.tick() => {
                log(output.take_lines()).await?;
                continue;
            }
        };
        let message = match next {
            Some(Progress::Output(piece)) => {
                output.push(&piece.text);
                continue;
            }
            Some(Progress::Preparing { message }) => message,
            Some(Progress::Step(step)) => format!("$ {}", step.command),
            None => return log(output.finish()).await,
        };
        log(std::mem::take(&mut output).finish()).await?;
        run.log(JobEvent::Activity { message: guard.words(&message).await? }).await?;
    }
}

/// The start and the end of one step's output. It is given out in whole lines, so that no secret is cut in two.
#[derive(Default)]
struct StepOutput {
    start: String,
    start_bytes: usize,
    end: String,
    left_out: usize,
}

impl StepOutput {
    fn push(&mut self, text: &str) {
        let room = if self.end.is_empty() { KEPT_BYTES - self.start_bytes } else { 0 };
        let (start, end) = text.split_at(text.floor_char_boundary(room));
        self.start += start;
        self.start_bytes += start.len();
        self.end += end;
        if self.end.len() > 2 * KEPT_BYTES {
            self.left_out +=
                self.end.drain(..self.end.ceil_char_boundary(self.end.len() - KEPT_BYTES)).as_str().len();
        }
    }

    fn take_lines(&mut self) -> String {
        self.start.drain(..self.start.rfind('\n').map_or(0, |at| at + 1)).collect()
    }

    fn finish(mut self) -> String {
        let mut text = match self.left_out {
            0 => self.start + &self.end,
            _ => {
                let (start, (cut, end)) =
                    (self.take_lines(), self.end.split_once('\n').unwrap_or((&self.end, "")));
                format!("{start}[{} bytes left out]\n{end}", self.start.len() + self.left_out + cut.len() + 1)
            }
        };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(text: &str) -> String {
        let (mut output, mut logged) = (StepOutput::default(), String::new());
        for piece in text.chars().collect::<Vec<_>>().chunks(1000) {
            output.push(&String::from_iter(piece));
            let lines = output.take_lines();
            assert!(lines.is_empty() || lines.ends_with('\n'));
            logged += &lines;
        }
        logged + &output.finish()
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end_in_whole_lines() {
        let lines = |count: usize| (0..count).map(|number| format!("行 {number}\n")).collect::<String>();
        assert_eq!(logged(&lines(12_000)), lines(12_000));
        assert_eq!(logged("no end"), "no end\n");

        let (flood, logged) = (lines(100_000), logged(&lines(100_000)));
        let (start, rest) = logged.split_once('[').unwrap();
        let (count, end) = rest.split_once(" bytes left out]\n").unwrap();
        assert!(
            flood.starts_with(start) && flood.ends_with(&format!("\n{end}")) && end.len() > KEPT_BYTES / 2
        );
        assert_eq!(start.len() + count.parse::<usize>().unwrap() + end.len(), flood.len());
        assert!(logged.len() < 4 * KEPT_BYTES);
    }
}
