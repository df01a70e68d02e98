//! A commit's files, laid out as `git diff --stat` does.

use console::measure_text_width;
use pantheon_protocol::FileChange;

use super::text::{BAD, FAINT, GOOD, Text, count, one_line, padded};

const LONGEST_BAR: usize = 30;
const SHORTEST_BAR: usize = 6;

pub fn diffstat(files: &[FileChange], width: usize) -> Vec<Text> {
    let paths: Vec<_> = files.iter().map(|file| one_line(&file.path)).collect();
    let most_lines = files.iter().map(|file| file.additions + file.deletions).max().unwrap_or(0);
    let digits = most_lines.to_string().len();
    let room = width.saturating_sub(digits + "  |  ".len() + 1);
    let longest_path = paths.iter().map(|path| measure_text_width(path)).max().unwrap_or(0);
    let path_width = longest_path.min(room.saturating_sub(SHORTEST_BAR).max(10));
    let bar_width = room.saturating_sub(path_width).clamp(SHORTEST_BAR, LONGEST_BAR).min(most_lines);
    let scaled = |lines: usize| (lines * bar_width).div_ceil(most_lines.max(1));

    let rows = files.iter().zip(&paths).map(|(file, path)| {
        let lines = file.additions + file.deletions;
        Text::plain(format!(" {} | {lines:>digits$} ", padded(&tail(path, path_width), path_width)))
            .and(GOOD, "+".repeat(scaled(file.additions)))
            .and(BAD, "-".repeat(scaled(file.deletions)))
    });
    let added: usize = files.iter().map(|file| file.additions).sum();
    let deleted: usize = files.iter().map(|file| file.deletions).sum();
    let total = format!(" {} changed, +{added} -{deleted}", count(files.len(), "file"));
    rows.chain([Text::styled(FAINT, total)]).collect()
}

/// The end of a path says the most.
fn tail(path: &str, width: usize) -> String {
    if measure_text_width(path) <= width {
        return path.to_owned();
    }
    let mut tails = path.char_indices().map(|(start, _)| &path[start..]);
    format!("…{}", tails.find(|tail| measure_text_width(tail) < width).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use pantheon_protocol::FileStatus;

    use super::*;

    fn rows(files: &[(&str, usize, usize)], width: usize) -> Vec<String> {
        let change = |&(path, additions, deletions): &(&str, _, _)| FileChange {
            path: path.into(),
            status: FileStatus::Modified,
            additions,
            deletions,
        };
        diffstat(&files.iter().map(change).collect::<Vec<_>>(), width).iter().map(Text::unstyled).collect()
    }

    #[test]
    fn columns_line_up_in_any_script() {
        assert_eq!(
            rows(&[("数据.py", 3, 1), ("a.rs", 10, 0), ("logo.png", 0, 0)], 80),
            [
                " 数据.py  |  4 +++-",
                " a.rs     | 10 ++++++++++",
                " logo.png |  0 ",
                " 3 files changed, +13 -1"
            ]
        );
    }

    #[test]
    fn rows_fit_a_narrow_terminal_and_keep_the_file_name() {
        let rows = rows(&[("services/用户/authentication/src/main.rs", 901, 300), ("a", 1, 0)], 36);
        assert!(rows.iter().all(|row| measure_text_width(row) <= 36), "{rows:#?}");
        assert!(rows[0].starts_with(" …") && rows[0].contains("src/main.rs | 1201 +"), "{rows:#?}");
        assert!(rows[1].ends_with("1 +"), "{rows:#?}");
    }
}
