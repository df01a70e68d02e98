//! The line that a terminal redraws while a step runs.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::text::{FAINT, GOOD, PLAIN, Text, one_line};

pub struct Spinner {
    bar: ProgressBar,
    step: String,
}

impl Spinner {
    pub fn start(step: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner:.cyan} {wide_msg} {elapsed:>3.dim} ")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let step = one_line(step);
        let bar = ProgressBar::new_spinner().with_style(style).with_message(step.clone());
        bar.enable_steady_tick(Duration::from_millis(80));
        Self { bar, step }
    }

    pub fn show_activity(&self, activity: &str) {
        let activity = console::style(one_line(activity)).for_stderr().dim();
        self.bar.set_message(format!("{}  {activity}", self.step));
    }

    /// Takes the line off the screen while `print` runs.
    pub fn make_way(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    /// The line that stays once the step has gone well.
    pub fn done(self) -> Text {
        let seconds = self.bar.elapsed().as_secs();
        let took = if seconds == 0 { String::new() } else { format!(" ({seconds}s)") };
        Text::styled(GOOD, "✓ ").and(PLAIN, &self.step).and(FAINT, took)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
