use std::fmt;
use std::str::FromStr;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

/// A calendar month in UTC, written as `2026-12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Month(Date);

#[derive(Debug, thiserror::Error)]
#[error("Give a month as a year and two digits, such as 2026-03.")]
pub struct NotAMonth;

impl Month {
    pub fn current() -> Self {
        Self(TimeZone::UTC.to_datetime(Timestamp::now()).date().first_of_month())
    }

    pub fn first_day(self) -> Date {
        self.0
    }

    /// The first day of the month after it.
    pub fn renewal(self) -> Date {
        self.0.saturating_add(1.month())
    }
}

impl FromStr for Month {
    type Err = NotAMonth;

    fn from_str(text: &str) -> Result<Self, NotAMonth> {
        let month = format!("{text}-01").parse().ok().map(Self);
        month.filter(|month| month.to_string() == text).ok_or(NotAMonth)
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}", self.0.year(), self.0.month())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_has_one_spelling() {
        assert_eq!("2026-12".parse::<Month>().unwrap().renewal().to_string(), "2027-01-01");
        for text in ["", "2026", "2026-13", "2026-1", "202612", "2026-12-01", "December", "2026-12-01T10"] {
            assert!(text.parse::<Month>().is_err(), "{text}");
        }
    }
}
