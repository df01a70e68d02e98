//! How much is kept of jobs, snapshots and caches.

use std::time::Duration;

use anyhow::{Result, anyhow};
use pantheon_store::Retention;
use pantheon_workflow::Keep;

use super::Settings;

const NO_LIMIT: &str = "unlimited";

impl Settings {
    pub fn keep(&self) -> Result<Keep> {
        let days = |name, default| {
            anyhow::Ok(self.limit_to_keep(name, default, 36_500)?.map(|days| Duration::from_hours(24 * days)))
        };
        let bytes =
            |name, default| anyhow::Ok(self.limit_to_keep(name, default, 1 << 30)?.map(|mb| mb << 20));
        Ok(Keep {
            jobs: Retention {
                age: days("PANTHEON_KEEP_JOBS_DAYS", 365)?,
                size: self.limit_to_keep("PANTHEON_KEEP_JOBS_COUNT", 1_000_000, 1_000_000_000)?,
            },
            snapshots: Retention {
                age: days("PANTHEON_KEEP_SNAPSHOTS_DAYS", 30)?,
                size: bytes("PANTHEON_KEEP_SNAPSHOTS_MB", 10_240)?,
            },
            caches: Retention {
                age: days("PANTHEON_KEEP_CACHES_DAYS", 30)?,
                size: bytes("PANTHEON_KEEP_CACHES_MB", 20_480)?,
            },
        })
    }

    /// 0 is refused, since some would mean "none" by it and others "all".
    fn limit_to_keep(&self, name: &str, default: u64, most: u64) -> Result<Option<u64>> {
        if self.text(name).is_some_and(|text| text.eq_ignore_ascii_case(NO_LIMIT)) {
            return Ok(None);
        }
        let number = self.number(name, default, 1..=most);
        number.map(Some).map_err(|error| anyhow!("{error} To keep all, give `{NO_LIMIT}`."))
    }
}

#[cfg(test)]
mod tests {
    use crate::settings::tests::settings;

    #[test]
    fn a_limit_is_turned_off_by_a_word_and_not_by_zero() {
        let keep = |days| settings(&[("PANTHEON_KEEP_JOBS_DAYS", days)]).keep();
        assert_eq!(keep("2").unwrap().jobs.age.unwrap().as_secs(), 2 * 86_400);
        assert_eq!(keep("Unlimited").unwrap().jobs.age, None);
        let error = keep("0").err().unwrap().to_string();
        assert!(error.contains("PANTHEON_KEEP_JOBS_DAYS") && error.contains("`unlimited`"), "{error}");
    }
}
