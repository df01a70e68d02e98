//! Rows of names and figures, under a heading.

use console::{Alignment, measure_text_width, pad_str};

use super::text::{FAINT, PLAIN, Text, one_line};

/// The first `names` columns are set flush left, and the figures after them flush right.
pub fn table(heading: &[&str], names: usize, rows: &[Vec<String>]) -> Vec<Text> {
    let heading: Vec<_> = heading.iter().map(ToString::to_string).collect();
    let cleaned = |row: &Vec<String>| row.iter().map(|cell| one_line(cell)).collect::<Vec<_>>();
    let rows: Vec<_> = [&heading].into_iter().chain(rows).map(cleaned).collect();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..heading.len()).map(width).collect();
    let line = |(place, row): (usize, &Vec<String>)| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            pad_str(cell, width, if column < names { Alignment::Left } else { Alignment::Right }, None)
        });
        Text::styled(if place == 0 { FAINT } else { PLAIN }, cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().enumerate().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_a_name_holds() {
        let rows = [["数据", "7"], ["a\n\x07", "12,000"]].map(|row| row.map(String::from).to_vec());
        let lines: Vec<_> = table(&["User", "Jobs"], 1, &rows).iter().map(Text::unstyled).collect();
        assert_eq!(lines, ["User       Jobs", "数据          7", r"a \u{7}  12,000"]);
    }
}
