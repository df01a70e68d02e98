//! Writes out the new text with the selection's line endings, and cuts it into hunks.

use pantheon_protocol::Hunk;

use crate::Fitted;
use crate::align::Edit;
use crate::scan::Line;
use crate::source::Source;

pub(crate) fn assemble(source: &Source<'_>, new: &[Line<'_>], edits: &[Edit]) -> Fitted {
    let old = &source.lines;
    let last_ending = old.last().map_or("", |line| line.ending);
    let render = |at: usize, ending: &str| {
        let ending = match ending {
            _ if at + 1 == new.len() && (ending.is_empty() || last_ending.is_empty()) => last_ending,
            "" => source.newline,
            ending => ending,
        };
        with_ending(&new[at], ending)
    };
    let mut cutter = Cutter::default();
    cutter.keep(source.head);
    let (mut old_at, mut new_at) = (0, 0);
    let end = Edit { old: old.len()..old.len(), new: new.len()..new.len(), warning: None };
    for edit in edits.iter().chain([&end]) {
        for (line, at) in old[old_at..edit.old.start].iter().zip(new_at..) {
            cutter.push(&with_ending(line, line.ending), &render(at, line.ending), None);
        }
        let replaced = &old[edit.old.clone()];
        let ending = |at: usize| {
            let inherited = replaced.get(at - edit.new.start).map(|line| line.ending);
            match (inherited, new[at].ending) {
                // Among other endings, a lone CR is a character of the text.
                (_, "\r") if inherited == Some("\r") => "\r",
                (Some("\r") | None, _) => "",
                (Some(ending), _) => ending,
            }
        };
        let before: String = replaced.iter().map(|line| with_ending(line, line.ending)).collect();
        let after: String = edit.new.clone().map(|at| render(at, ending(at))).collect();
        cutter.push(&before, &after, edit.warning);
        (old_at, new_at) = (edit.old.end, edit.new.end);
    }
    cutter.keep(source.tail);
    cutter.finish()
}

fn with_ending(line: &Line<'_>, ending: &str) -> String {
    [&line.indent, line.text, ending].concat()
}

/// Gathers pieces of old and new text until both end a line, since hunks hold whole lines.
///
/// A byte order mark, a lone CR or a missing final newline so draws its neighbour into the hunk.
#[derive(Default)]
struct Cutter {
    new_code: String,
    hunks: Vec<Hunk>,
    old_line: usize,
    new_line: usize,
    old_text: String,
    new_text: String,
    warning: Option<&'static str>,
}

impl Cutter {
    fn keep(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            self.push(line, line, None);
        }
    }

    fn push(&mut self, old: &str, new: &str, warning: Option<&'static str>) {
        self.old_text.push_str(old);
        self.new_text.push_str(new);
        self.warning = self.warning.or(warning);
        if [&self.old_text, &self.new_text].iter().all(|text| text.is_empty() || text.ends_with('\n')) {
            self.cut();
        }
    }

    fn cut(&mut self) {
        let (old_text, new_text) = (std::mem::take(&mut self.old_text), std::mem::take(&mut self.new_text));
        let warning = self.warning.take().map(str::to_owned);
        let (old_start, new_start) = (self.old_line, self.new_line);
        let (old_lines, new_lines) =
            (old_text.split_inclusive('\n').count(), new_text.split_inclusive('\n').count());
        self.old_line += old_lines;
        self.new_line += new_lines;
        self.new_code.push_str(&new_text);
        match self.hunks.last_mut() {
            _ if old_text == new_text => {}
            Some(last) if last.old_start + last.old_lines == old_start && last.warning == warning => {
                last.old_lines += old_lines;
                last.new_lines += new_lines;
                last.old_text.push_str(&old_text);
                last.new_text.push_str(&new_text);
            }
            _ => self.hunks.push(Hunk {
                old_start,
                old_lines,
                new_start,
                new_lines,
                old_text,
                new_text,
                warning,
            }),
        }
    }

    fn finish(mut self) -> Fitted {
        self.cut();
        Fitted { new_code: self.new_code, hunks: self.hunks }
    }
}
