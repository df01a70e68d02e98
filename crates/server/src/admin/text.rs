//! How texts, times and amounts are written for a reader.

use jiff::Timestamp;

/// Writes out the characters that would hide, move or reorder text. Tabs and line breaks stay.
pub fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_hidden(character) {
            shown += &format!("⟨U+{:04X}⟩", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Not the joiners, which Persian, Indic scripts and emoji need.
fn is_hidden(character: char) -> bool {
    (character.is_control() && !matches!(character, '\t' | '\n'))
        || matches!(
            character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}'
        )
}

/// An RFC 3339 time in a `strftime` form, in UTC.
pub fn time(text: &str, form: &str) -> String {
    text.parse::<Timestamp>().map_or_else(|_| text.to_owned(), |time| time.strftime(form).to_string())
}

/// From one RFC 3339 time to another, or until now.
pub fn lasting(start: &str, end: Option<&str>) -> String {
    let [start, end] =
        [Some(start), end].map(|time| time.and_then(|it| it.parse().ok()).unwrap_or_else(Timestamp::now));
    let milliseconds = end.duration_since(start).as_millis().max(0);
    match milliseconds / 1000 {
        0..10 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// An edit may cost less than a cent, which must not look free.
pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.009_95 {
        return format!("${amount:.4}");
    }
    let cents = (amount * 100.0).round() as i64;
    format!("${}.{:02}", count(cents / 100), cents % 100)
}

pub fn count(number: i64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn in_query(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_written_out_and_scripts_stay() {
        assert_eq!(reveal("a\u{202e}b\u{1b}[0m\rc\r\n"), "a⟨U+202E⟩b⟨U+001B⟩[0m⟨U+000D⟩c\n");
        assert_eq!(reveal("می\u{200c}خواهم\t数据"), "می\u{200c}خواهم\t数据");
    }

    #[test]
    fn amounts_and_durations_are_readable() {
        assert_eq!(
            [0.0, 0.0012, 0.999, 1_234_005.5].map(dollars),
            ["$0.00", "$0.0012", "$1.00", "$1,234,005.50"]
        );
        let until = |end| lasting("2026-01-01T00:00:00Z", Some(&format!("2026-01-01T{end}Z")));
        assert_eq!(["00:00:01.5", "00:02:05", "03:04:05"].map(until), ["1.5 s", "2 min 5 s", "3 h 4 min"]);
    }
}
