//! Requests, jobs and model calls.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

/// From a read of one row to a long build.
const SECONDS: [f64; 12] = [0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 180.0, 600.0, 3600.0];

static COUNTS: LazyLock<Counts> = LazyLock::new(|| Counts {
    requests: Family::default(),
    request_seconds: durations(),
    jobs: Family::default(),
    job_seconds: durations(),
    running: Gauge::default(),
    calls: Family::default(),
    call_seconds: durations(),
    tokens: Family::default(),
    dollars: Family::default(),
});

type Labels<const N: usize> = [(&'static str, String); N];

struct Counts {
    requests: Family<Labels<3>, Counter>,
    request_seconds: Family<Labels<2>, Histogram>,
    jobs: Family<Labels<4>, Counter>,
    job_seconds: Family<Labels<2>, Histogram>,
    running: Gauge,
    calls: Family<Labels<2>, Counter>,
    call_seconds: Family<Labels<1>, Histogram>,
    tokens: Family<Labels<2>, Counter>,
    dollars: Family<Labels<1>, Counter<f64, AtomicU64>>,
}

pub struct Request<'a> {
    pub method: &'a str,
    /// Its pattern, never the path.
    pub route: &'a str,
    pub status: &'a str,
    pub took: Duration,
}

/// One that has ended.
pub struct Job<'a> {
    pub kind: &'a str,
    pub command: &'a str,
    pub status: &'a str,
    /// Its failure's. Empty if it has none.
    pub code: &'a str,
    pub took: Duration,
}

/// One try at a model.
pub struct Call<'a> {
    pub model: &'a str,
    pub outcome: &'a str,
    pub took: Duration,
    /// By type.
    pub tokens: [(&'a str, u32); 4],
    pub dollars: f64,
}

/// A job counts as running until this is dropped.
pub struct Running(());

impl Request<'_> {
    pub fn count(self) {
        let Self { method, route, status, took } = self;
        COUNTS
            .requests
            .get_or_create(&labels([("method", method), ("route", route), ("status", status)]))
            .inc();
        let route = labels([("method", method), ("route", route)]);
        COUNTS.request_seconds.get_or_create(&route).observe(took.as_secs_f64());
    }
}

impl Job<'_> {
    pub fn count(self) {
        let Self { kind, command, status, code, took } = self;
        let ending = labels([("kind", kind), ("command", command), ("status", status), ("code", code)]);
        COUNTS.jobs.get_or_create(&ending).inc();
        let command = labels([("kind", kind), ("command", command)]);
        COUNTS.job_seconds.get_or_create(&command).observe(took.as_secs_f64());
    }
}

impl Call<'_> {
    pub fn count(self) {
        let Self { model, outcome, took, tokens, dollars } = self;
        COUNTS.calls.get_or_create(&labels([("model", model), ("outcome", outcome)])).inc();
        for (kind, count) in tokens {
            COUNTS.tokens.get_or_create(&labels([("model", model), ("type", kind)])).inc_by(count.into());
        }
        let model = labels([("model", model)]);
        COUNTS.call_seconds.get_or_create(&model).observe(took.as_secs_f64());
        COUNTS.dollars.get_or_create(&model).inc_by(dollars);
    }
}

impl Running {
    #[must_use]
    pub fn job() -> Self {
        COUNTS.running.inc();
        Self(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        COUNTS.running.dec();
    }
}

pub(crate) fn register(registry: &mut Registry) {
    let Counts {
        requests,
        request_seconds,
        jobs,
        job_seconds,
        running,
        calls,
        call_seconds,
        tokens,
        dollars,
    } = &*COUNTS;
    registry.register("http_requests", "Requests, apart from probes and scrapes", requests.clone());
    registry.register("http_request_duration_seconds", "Until the response begins", request_seconds.clone());
    registry.register("jobs", "Jobs that this engine has ended", jobs.clone());
    registry.register("job_duration_seconds", "From a job's request to its end", job_seconds.clone());
    registry.register("jobs_running", "Jobs that this engine is working on", running.clone());
    registry.register("model_calls", "Tries at a model", calls.clone());
    registry.register("model_call_duration_seconds", "Until the reply ends", call_seconds.clone());
    registry.register("model_tokens", "Tokens that were charged", tokens.clone());
    registry.register("model_cost_dollars", "What they cost", dollars.clone());
}

fn durations<const N: usize>() -> Family<Labels<N>, Histogram> {
    let histogram: fn() -> Histogram = || Histogram::new(SECONDS);
    Family::new_with_constructor(histogram)
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels<N> {
    pairs.map(|(name, value)| (name, value.to_owned()))
}
