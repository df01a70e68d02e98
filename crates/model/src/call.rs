//! One admitted call: its tries, each of them reserved, sent and settled.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pantheon_protocol::Failure;
use pantheon_store::spending::{Admission, Month, NewCall, Reservation};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::admission::Admitted;
use crate::budget::{over_job_cap, over_monthly_cap};
use crate::gateway::{Grant, Shared};
use crate::meter::Meter;
use crate::retry::{self, Remedy};
use crate::upstream::{self, Fault};

/// How soon a waiting call notices what another engine has settled.
const BUDGET_POLL: Duration = Duration::from_secs(1);
const BUFFERED_CHUNKS: usize = 16;

pub(crate) struct Call {
    pub shared: Arc<Shared>,
    pub grant: Arc<Grant>,
    pub request: Admitted,
    /// The job has ended, or the agent has hung up.
    pub stop: CancellationToken,
}

/// Why a call has no reply.
enum Halt {
    Stopped,
    Fault(Box<Fault>),
}

impl From<Box<Fault>> for Halt {
    fn from(fault: Box<Fault>) -> Self {
        Self::Fault(fault)
    }
}

/// A try that has yet to be paid for.
struct Try<'a> {
    model: &'a str,
    /// None for counting tokens, which is free.
    reservation: Option<Reservation>,
    meter: Meter,
}

/// A reply that has begun well, and is past being tried again.
struct Reply {
    beginning: Bytes,
    rest: reqwest::Response,
}

impl Call {
    pub async fn run(self, respond: oneshot::Sender<Response>) {
        match self.try_models().await {
            Ok((mut unpaid, reply)) => {
                self.grant.record_success();
                self.stop.run_until_cancelled(self.relay(reply, &mut unpaid.meter, respond)).await;
                self.settle(unpaid).await;
            }
            Err(Halt::Fault(fault)) => drop(respond.send(fault.report(&self.grant))),
            Err(Halt::Stopped) => {}
        }
    }

    async fn try_models(&self) -> Result<(Try<'_>, Reply), Halt> {
        let account = &self.grant.account;
        let Some(fallback) = &self.shared.settings.fallback_model else {
            return self.try_with_retries(&self.request.model).await;
        };
        if self.request.model != *fallback && !account.is_on_fallback.load(Ordering::Relaxed) {
            match self.try_with_retries(&self.request.model).await {
                Err(Halt::Fault(fault)) if fault.remedy != Remedy::None && self.request.is_metered() => {
                    tracing::warn!(job = account.job_id, "{fault} Moving to {fallback}.");
                    account.is_on_fallback.store(true, Ordering::Relaxed);
                }
                result => return result,
            }
        }
        let mut result = self.try_with_retries(fallback).await;
        if let Err(Halt::Fault(fault)) = &mut result
            && fault.is_from_provider
        {
            fault.failure.detail += &format!(" That was the fallback model, {fallback}.");
        }
        result
    }

    async fn try_with_retries<'a>(&'a self, model: &'a str) -> Result<(Try<'a>, Reply), Halt> {
        // An agent guesses a count that it does not get.
        let retries = if self.request.is_metered() { self.shared.settings.retries } else { 0 };
        let mut retried = 0;
        loop {
            match self.try_once(model).await {
                Err(Halt::Fault(fault)) if fault.remedy == Remedy::Retry && retried < retries => {
                    let wait = retry::wait(retried, fault.asked_wait);
                    tracing::info!(job = self.grant.account.job_id, "{fault} Trying again in {wait:.1?}.");
                    self.unless_stopped(tokio::time::sleep(wait)).await?;
                    retried += 1;
                }
                result => return result,
            }
        }
    }

    async fn try_once<'a>(&'a self, model: &'a str) -> Result<(Try<'a>, Reply), Halt> {
        let reservation = if self.request.is_metered() { Some(self.reserve(model).await?) } else { None };
        let mut unpaid = Try { model, reservation, meter: Meter::new(self.request.size) };
        let begun = self.unless_stopped(self.begin(model, &mut unpaid.meter)).await;
        match begun.and_then(|begun| Ok(begun?)) {
            Ok(reply) => Ok((unpaid, reply)),
            Err(halt) => {
                self.settle(unpaid).await;
                Err(halt)
            }
        }
    }

    /// The database's work is never dropped half-way: a reservation could be made and not be known of.
    async fn reserve(&self, model: &str) -> Result<Reservation, Halt> {
        let (settings, account) = (&self.shared.settings, &self.grant.account);
        let worst_case = settings.prices.of(model).worst_case(self.request.size);
        while !self.stop.is_cancelled() {
            let (settled, month) = (self.shared.settled.notified(), Month::current());
            let call = NewCall { job_id: &account.job_id, owner: &account.user, month, model, worst_case };
            let failure: Failure = match self.shared.store.reserve(call, settings.caps).await {
                Ok(Admission::Reserved(reservation)) => return Ok(reservation),
                Ok(Admission::Wait) => {
                    self.stop.run_until_cancelled(tokio::time::timeout(BUDGET_POLL, settled)).await;
                    continue;
                }
                Ok(Admission::OverMonthlyCap(overrun)) => over_monthly_cap(&account.user, month, overrun),
                Ok(Admission::OverJobCap(overrun)) => over_job_cap(overrun),
                Err(error) => error.into(),
            };
            return Err(Fault::own(StatusCode::FORBIDDEN, failure).into());
        }
        Err(Halt::Stopped)
    }

    /// Reads a stream up to its first event, which may be an error, and any other reply to its end.
    async fn begin(&self, model: &str, meter: &mut Meter) -> Result<Reply, Box<Fault>> {
        let request = &self.request;
        meter.start();
        let sent =
            upstream::send(&self.shared, request.target, &request.betas, request.body_for(model)).await;
        let mut rest = sent.inspect_err(|fault| {
            if !fault.is_from_provider {
                meter.no_work_was_done();
            }
        })?;
        if !rest.status().is_success() {
            meter.no_work_was_done();
            let fault = Fault::of_response(&self.shared, rest).await;
            meter.read_document(fault.body.as_bytes());
            return Err(fault);
        }

        let (is_stream, mut beginning) = (upstream::is_stream(&rest), Vec::new());
        while !meter.has_begun()
            && let Some(chunk) = rest.chunk().await.map_err(|error| Fault::of_cut(&error))?
        {
            beginning.extend_from_slice(&chunk);
            if is_stream {
                meter.read_events(&chunk);
            }
        }
        if !is_stream {
            meter.read_document(&beginning);
        }
        match meter.opening_error() {
            Some(error) => Err(Fault::of_event(&self.shared, error)),
            None => Ok(Reply { beginning: beginning.into(), rest }),
        }
    }

    async fn relay(&self, reply: Reply, meter: &mut Meter, respond: oneshot::Sender<Response>) -> Option<()> {
        let Reply { beginning, mut rest } = reply;
        let (sender, mut receiver) = mpsc::channel::<io::Result<Bytes>>(BUFFERED_CHUNKS);
        let body = Body::from_stream(futures_util::stream::poll_fn(move |task| receiver.poll_recv(task)));
        sender.send(Ok(beginning)).await.ok()?;
        respond.send((upstream::headers_for_agent(&rest), body).into_response()).ok()?;
        loop {
            match rest.chunk().await.transpose()? {
                Ok(chunk) => {
                    meter.read_events(&chunk);
                    sender.send(Ok(chunk)).await.ok()?;
                }
                Err(error) => {
                    self.grant.record(Fault::of_cut(&error).failure);
                    return sender.send(Err(io::Error::other("the reply was cut"))).await.ok();
                }
            }
        }
    }

    async fn settle(&self, Try { model, reservation, meter }: Try<'_>) {
        let Some(reservation) = reservation else { return };
        let (store, price) = (&self.shared.store, self.shared.settings.prices.of(model));
        let settled = match meter.tokens() {
            Some(tokens) => store.settle(reservation, tokens, price.cost(tokens)).await,
            None => store.give_back(reservation).await,
        };
        if let Err(error) = settled {
            tracing::error!(job = self.grant.account.job_id, %error, "a call stays charged at its worst case");
        }
        self.shared.settled.notify_waiters();
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.stop.run_until_cancelled(work).await.ok_or(Halt::Stopped)
    }
}
