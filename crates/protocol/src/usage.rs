use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What one user's model calls came to in one month.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub user: String,
    /// Such as `2026-12`. Months begin and end in UTC.
    pub month: String,
    #[serde(flatten)]
    pub total: Spending,
    /// Set aside for calls that are still running.
    pub reserved_usd: f64,
    /// The cap per month. Absent if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
    /// The cap per job. Absent if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_budget_usd: Option<f64>,
    /// The dearest first.
    pub lines: Vec<UsageLine>,
}

/// The calls of one command to one model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UsageLine {
    pub command: String,
    pub model: String,
    #[serde(flatten)]
    pub spending: Spending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spending {
    pub jobs: u64,
    pub calls: u64,
    /// Cached ones included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
}

/// Every user who called a model in the month.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UsageList {
    pub users: Vec<Usage>,
}
