//! CSV files in which text stays text when a spreadsheet opens them.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use csv::{QuoteStyle, Terminator, WriterBuilder};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use jiff::civil::Date;
use pantheon_protocol::Failure;
use serde_json::{Value, json};

use super::text::reveal;

/// How many rows an export reads at once.
pub const BATCH: u32 = 2_000;
/// Without it, Excel takes UTF-8 for the local code page.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const MONTHS: &str = "january february march april may june july august september october november december";

/// Each row is a JSON array. A failure on the way breaks the download off, so that half a file passes for none.
pub fn download(
    name: &str,
    columns: &[&str],
    batches: impl Stream<Item = Result<Vec<Value>, Failure>> + Send + 'static,
) -> Response {
    let start = lines(&[Value::from(columns)]).map(|heading| [BYTE_ORDER_MARK, &heading].concat());
    let chunks = stream::iter([start]).chain(batches.map(|rows| lines(&rows?)));
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"pantheon-{name}.csv\"")),
    ];
    (headers, Body::from_stream(chunks.map_err(|failure| std::io::Error::other(failure.detail))))
        .into_response()
}

pub fn download_whole(name: &str, columns: &[&str], rows: Vec<Value>) -> Response {
    download(name, columns, stream::iter([Ok(rows)]))
}

/// A cell that a spreadsheet may take for a date, as it may no text.
pub fn date(day: Date) -> Value {
    json!({"date": day.to_string()})
}

fn lines(rows: &[Value]) -> Result<Vec<u8>, Failure> {
    let mut writer = WriterBuilder::new()
        .quote_style(QuoteStyle::NonNumeric)
        .terminator(Terminator::CRLF)
        .from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.as_array().into_iter().flatten().map(cell)).map_err(Failure::internal)?;
    }
    writer.into_inner().map_err(Failure::internal)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => inert(&reveal(text)),
        other => other["date"].as_str().map_or_else(|| other.to_string(), str::to_owned),
    }
}

/// Puts an apostrophe before what would be run as a formula, or turned into a number or a date.
fn inert(text: &str) -> String {
    // Where lists are separated by semicolons, Excel minds no quotes after the first column, and begins cells here.
    let pieces = text.split_inclusive([';', '\t', '\n']);
    let is_formula = |piece: &str| {
        piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS)
    };
    let text: String = pieces.flat_map(|piece| [if is_formula(piece) { "'" } else { "" }, piece]).collect();
    if is_value(&text) { format!("'{text}") } else { text }
}

/// Whether a spreadsheet in English may read it as a number, an amount, a date, a time or a truth value.
fn is_value(text: &str) -> bool {
    let text = text.trim().to_ascii_lowercase();
    let is_mark = |c: char| c.is_ascii_digit() || ".,/:+-%()$€£¥ ".contains(c);
    let is_part = |word: &str| {
        matches!(word, "" | "e" | "am" | "pm")
            || (word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word)))
    };
    matches!(text.as_str(), "true" | "false")
        || (text.contains(|c: char| c.is_ascii_digit()) && text.split(is_mark).all(is_part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        for (value, written) in [
            (json!("=1+1"), r#""'=1+1""#),
            (json!(" @SUM(A1)"), r#""' @SUM(A1)""#),
            (json!("＝1"), r#""'＝1""#),
            (json!("\t-2"), "\"\t'-2\""),
            (json!("\r=1"), r#""⟨U+000D⟩=1""#),
            (json!("a;=1\n+b"), "\"a;'=1\n'+b\""),
            (json!("0012e4567890"), r#""'0012e4567890""#),
            (json!("say \"数据\", a-b"), r#""say ""数据"", a-b""#),
            (json!("2026-12-31T10:00:00.000Z"), r#""2026-12-31T10:00:00.000Z""#),
            (json!("2026-12-31"), r#""'2026-12-31""#),
            (date(jiff::civil::date(2026, 12, 31)), r#""2026-12-31""#),
            (json!(".5"), r#""'.5""#),
            (json!(" 5"), r#""' 5""#),
            (json!("$5"), r#""'$5""#),
            (json!("5 €"), r#""'5 €""#),
            (json!("(12)"), r#""'(12)""#),
            (json!("1E+5"), r#""'1E+5""#),
            (json!("Jan 5"), r#""'Jan 5""#),
            (json!("5-March"), r#""'5-March""#),
            (json!("3:30 PM"), r#""'3:30 PM""#),
            (json!("TRUE"), r#""'TRUE""#),
            (json!("may"), r#""may""#),
            (json!("fix 5"), r#""fix 5""#),
            (json!(true), r#""true""#),
            (json!(0.25), "0.25"),
        ] {
            let line = String::from_utf8(lines(&[json!([value, 1])]).unwrap()).unwrap();
            assert_eq!(line, format!("{written},1\r\n"));
        }
    }
}
