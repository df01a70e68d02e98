//! What looks like a secret in a job's commit.

use console::measure_text_width;
use pantheon_protocol::{ErrorCode, Job, SecretFinding};

use crate::ui::text::{CAUTION, FAINT, PLAIN, Text, one_line, padded};

pub fn can_be_allowed(job: &Job) -> bool {
    job.error.as_ref().is_some_and(|error| error.code == ErrorCode::SecretFound)
}

/// Every finding, since one allowance covers them all.
pub fn list(job: &Job) -> Vec<Text> {
    let secrets = &job.outcome.secrets;
    let heading = match secrets.len() {
        0 => return Vec::new(),
        1 => "The commit adds what looks like a secret:".into(),
        many => format!("The commit adds what look like {many} secrets:"),
    };
    let column = secrets.iter().map(|finding| measure_text_width(&place(finding))).max().unwrap_or(0);
    let rows = secrets.iter().map(|finding| {
        Text::plain(format!("  {}  ", padded(&place(finding), column)))
            .and(PLAIN, one_line(&finding.kind))
            .and(FAINT, format!("  {}", one_line(&finding.masked)))
    });
    [Text::styled(CAUTION.bold(), heading)].into_iter().chain(rows).collect()
}

pub fn place(finding: &SecretFinding) -> String {
    format!("{}:{}", one_line(&finding.path), finding.line)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_finding_cannot_steer_the_terminal_or_pose_as_two() {
        let job = json!({"jobId": "0a", "kind": "flow", "command": "a:b", "args": [], "status": "failed",
            "message": "", "createdAt": "",
            "secrets": [{"path": "a\n\u{1b}[2J", "line": 3, "kind": "key\nb:1", "masked": "ab\r…"}]});
        let lines: Vec<_> = list(&serde_json::from_value(job).unwrap()).iter().map(Text::unstyled).collect();
        assert_eq!(lines[1..], [r"  a \u{1b}[2J:3  key b:1  ab\r…"]);
    }
}
