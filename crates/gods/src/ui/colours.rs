//! Makes a program's output safe for a terminal.

use anstyle_parse::{Params, Parser, Perform};

use super::text::steers;

/// Keeps text and colours, and drops every other escape, also one that is split between pieces.
#[derive(Default)]
pub struct OnlyColours(Parser);

impl OnlyColours {
    pub fn filter(&mut self, piece: &str) -> String {
        let mut kept = Kept(String::new());
        for byte in piece.bytes() {
            // A title or the like that never ends would otherwise swallow all that follows.
            if byte == b'\n' {
                self.0 = Parser::default();
            }
            self.0.advance(&mut kept, byte);
        }
        kept.0
    }
}

/// Whole lines of output without any escape, each as it was last redrawn.
pub fn plain_lines(output: &str) -> Vec<String> {
    let text = anstream::adapter::strip_str(&OnlyColours::default().filter(output)).to_string();
    text.lines()
        .map(|line| line.rsplit('\r').find(|drawn| !drawn.is_empty()).unwrap_or_default().into())
        .collect()
}

struct Kept(String);

impl Perform for Kept {
    fn print(&mut self, letter: char) {
        if !steers(letter) {
            self.0.push(letter);
        }
    }

    fn execute(&mut self, control: u8) {
        if matches!(control, b'\n' | b'\t' | b'\r') {
            self.0.push(control.into());
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], is_overlong: bool, action: u8) {
        if action == b'm' && intermediates.is_empty() && !is_overlong {
            let param = |parts: &[u16]| parts.iter().map(u16::to_string).collect::<Vec<_>>().join(":");
            self.0 += &format!("\x1b[{}m", params.iter().map(param).collect::<Vec<_>>().join(";"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_pass_wherever_the_output_is_cut() {
        let output = "\x1b[1;38:5:9m数据\x1b[0m\x1b[2J\x1b]52;c;aGk=\x07\x1bPq\x1b\\\x1b[>4;2m\x1bc\x07\u{9b}\u{202e}\tok\r\n";
        for (cut, _) in output.char_indices() {
            let mut colours = OnlyColours::default();
            let shown = colours.filter(&output[..cut]) + &colours.filter(&output[cut..]);
            assert_eq!(shown, "\x1b[1;38:5:9m数据\x1b[0m\tok\r\n", "cut at {cut}");
        }
    }

    #[test]
    fn an_escape_that_never_ends_hides_only_its_own_line() {
        assert_eq!(OnlyColours::default().filter("a\n\x1b]0;title\nerror\n"), "a\n\nerror\n");
    }

    #[test]
    fn a_log_has_each_line_as_it_was_left() {
        assert_eq!(plain_lines("\x1b[31m10%\r100%\x1b[0m\r\n\nnext\n"), ["100%", "", "next"]);
    }
}
