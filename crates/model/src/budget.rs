//! What the gateway says about budgets.

use pantheon_protocol::{Check, CheckState, ErrorCode, Failure, Usage};
use pantheon_store::spending::{Dollars, Month, Overrun, Standing};

use crate::Gateway;

impl Gateway {
    /// A quick refusal, before a job exists. The caps themselves are kept call by call.
    pub async fn check_budget(&self, user: &str) -> Result<(), Failure> {
        let (store, caps, month) = (&self.shared.store, self.shared.settings.caps, Month::current());
        if let Some(cap) = store.budget(user).await?.cap(caps.monthly)
            && let Some(overrun) = store.standing(user, month).await?.overrun(Some(cap))
        {
            return Err(over_monthly_cap(user, month, overrun));
        }
        Standing::default().overrun(caps.job).map_or(Ok(()), |overrun| Err(over_job_cap(overrun)))
    }

    /// One user's month, or the month of everyone who made a call in it. The current month by default.
    pub async fn usage(&self, user: Option<&str>, month: Option<&str>) -> Result<Vec<Usage>, Failure> {
        let month = month.map_or(Ok(Month::current()), str::parse).map_err(|error| {
            Failure::new(ErrorCode::InvalidRequest, "The month cannot be read.").hint(format!("{error}"))
        })?;
        let (store, caps) = (&self.shared.store, self.shared.settings.caps);
        let users = match user {
            Some(user) => vec![user.to_owned()],
            None => store.spenders(month).await?,
        };
        let mut usages = Vec::new();
        for user in users {
            let (total, lines) = store.spending(&user, month).await?;
            usages.push(Usage {
                month: month.to_string(),
                total,
                reserved_usd: store.standing(&user, month).await?.reserved.as_f64(),
                budget_usd: store.budget(&user).await?.cap(caps.monthly).map(Dollars::as_f64),
                job_budget_usd: caps.job.map(Dollars::as_f64),
                lines,
                user,
            });
        }
        Ok(usages)
    }

    pub fn checks(&self) -> Vec<Check> {
        let settings = &self.shared.settings;
        let caps = settings.caps;
        let words = |cap: Option<Dollars>| cap.map_or_else(|| "no cap".to_owned(), |cap| cap.to_string());
        let in_force =
            format!("{} per job; by default {} per user and month", words(caps.job), words(caps.monthly));
        let unpriced = settings.models().filter(|model| !settings.prices.knows(model)).map(|model| {
            let price = settings.prices.of(model);
            let detail = format!(
                "{model} has no price, so it is charged as the dearest model is: {} for a million tokens in, {} out.",
                price.input, price.output
            );
            let hint = format!("Add PANTHEON_PRICES={model}=INPUT/OUTPUT to .env, in dollars per million tokens.");
            Check::of("prices", CheckState::Warning, Failure::new(ErrorCode::ModelNotConfigured, detail).hint(hint))
        });
        std::iter::once(Check::ok("budgets", in_force)).chain(unpriced).collect()
    }
}

pub(crate) fn over_monthly_cap(user: &str, month: Month, Overrun { spent, cap }: Overrun) -> Failure {
    let detail = format!("The monthly budget of {user} is used up: {spent} of {cap} is spent in {month}.");
    let raise = format!("raise it with `pantheon-engine user set {user} --budget USD`");
    Failure::new(ErrorCode::BudgetExceeded, detail).hint(match cap {
        Dollars::ZERO => format!("An admin can {raise}."),
        _ => format!("It renews on {} (UTC). An admin can {raise}.", month.renewal()),
    })
}

pub(crate) fn over_job_cap(Overrun { spent, cap }: Overrun) -> Failure {
    Failure::new(
        ErrorCode::BudgetExceeded,
        format!("The job's budget is used up: {spent} of {cap} is spent."),
    )
    .hint("Ask for a smaller change. An admin can raise PANTHEON_JOB_BUDGET_USD.")
}
