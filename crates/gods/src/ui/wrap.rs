//! Breaks styled prose between words.

use console::measure_text_width;

/// A word that is too long, and a command in backquotes, stay whole so that they can be copied.
pub fn wrap(ansi: &str, width: usize, hanging_indent: usize) -> String {
    let indent = " ".repeat(hanging_indent.min(width / 2));
    let mut rows = Vec::new();
    for line in ansi.split('\n') {
        let mut words = words(line);
        let mut row = words.next().unwrap_or_default().to_owned();
        for word in words {
            let used = measure_text_width(&row);
            if used + 1 + measure_text_width(word) > width && used > indent.len() {
                rows.push(std::mem::replace(&mut row, indent.clone()));
            } else {
                row.push(' ');
            }
            row.push_str(word);
        }
        rows.push(row);
    }
    rows.join("\n")
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let quotes_pair_up = line.matches('`').count().is_multiple_of(2);
    let mut quoted = false;
    line.split(move |letter| {
        quoted ^= letter == '`' && quotes_pair_up;
        letter == ' ' && !quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn styles_take_no_room_and_wide_letters_take_two_cells() {
        assert_eq!(wrap("\x1b[1mnote:\x1b[0m 数据 ab cd", 12, 2), "\x1b[1mnote:\x1b[0m 数据\n  ab cd");
    }

    #[test]
    fn commands_and_long_words_stay_whole() {
        assert_eq!(wrap("Try `gods apply 0a` now", 12, 2), "Try\n  `gods apply 0a`\n  now");
        assert_eq!(wrap("  https://host.test/app x", 12, 2), "  https://host.test/app\n  x");
        assert_eq!(wrap("a stray ` does no harm", 12, 0), "a stray `\ndoes no harm");
    }
}
