//! What the engine counts, in Prometheus's format. Like the log, the counts belong to the process.
//!
//! A label's value must come from a fixed set or from the admin's settings: each one is kept for ever.

mod counts;
mod process;

use std::time::Duration;

use prometheus_client::encoding::prometheus_text;
pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

pub use self::counts::{Call, Job, Request, Running};

/// How the engine stands at a scrape.
pub struct State {
    pub is_draining: bool,
    /// Absent while the database does not answer.
    pub queue: Option<Queue>,
}

/// The jobs that wait for a worker, on all engines.
#[derive(Clone, Copy)]
pub struct Queue {
    pub jobs: i64,
    pub oldest: Duration,
}

/// The answer to a scrape.
pub fn page(State { is_draining, queue }: State) -> String {
    let mut registry = Registry::default();
    process::register(&mut registry);
    let own = registry.sub_registry_with_prefix("pantheon");
    own.register("build", "The engine's version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
    own.register("draining", "1 while the engine is stopping", ConstGauge::new(i64::from(is_draining)));
    own.register("database_up", "1 while the database answers", ConstGauge::new(i64::from(queue.is_some())));
    if let Some(Queue { jobs, oldest }) = queue {
        own.register("queue_jobs", "Jobs that wait for a worker, on all engines", ConstGauge::new(jobs));
        let oldest = ConstGauge::new(oldest.as_secs_f64());
        own.register("queue_oldest_seconds", "How long the first of them has waited", oldest);
    }
    counts::register(own);
    let mut page = String::new();
    prometheus_text::encode(&mut page, &registry).expect("a string takes any text");
    page
}
