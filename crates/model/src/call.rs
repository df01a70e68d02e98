//! One admitted call: its tries, each of them reserved, sent and settled.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use pantheon_protocol::Failure;
use pantheon_store::spending::{Admission, Dollars, Month, NewCall, Reservation, Tokens};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::admission::Admitted;
use crate::advance::Advance;
use crate::budget::{over_job_cap, over_monthly_cap};
use crate::fault::Fault;
use crate::gateway::{Grant, Shared};
use crate::incoming::Incoming;
use crate::meter::Meter;
use crate::retry::{self, Remedy};
use crate::{Provider, Purpose, lock, upstream};

/// How soon a waiting call notices what another engine has settled.
const BUDGET_POLL: Duration = Duration::from_secs(1);
const BUFFERED_CHUNKS: usize = 16;
/// What follows a chunk this closely goes on with it. Each chunk wakes several tasks, and an agent's process.
const GATHER: Duration = Duration::from_millis(2);
const GATHERED_BYTES: usize = 64 * 1024;

/// Gives the reply's beginning, unless the tab is closed first. Dropping the future or the response ends the call.
pub(crate) async fn start(shared: Arc<Shared>, grant: Arc<Grant>, request: Admitted) -> Option<Response> {
    // The call has a task of its own, so that it is settled even if the caller hangs up.
    let (stop, account) = (grant.revoked.child_token(), grant.account.clone());
    let stop_on_hang_up = stop.clone().drop_guard();
    let (respond, response) = oneshot::channel();
    account.calls.spawn(Call { shared, grant, request, stop }.run(respond).in_current_span());
    Some(response.await.ok()?.map(|body| {
        Body::from_stream(body.into_data_stream().inspect(move |_| {
            let _lives_as_long_as_the_body = &stop_on_hang_up;
        }))
    }))
}

struct Call {
    shared: Arc<Shared>,
    grant: Arc<Grant>,
    request: Admitted,
    /// The job has ended, or the caller has hung up.
    stop: CancellationToken,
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
    /// It was reserved with the job's start, and is settled with the job's end or before its next try.
    has_advance: bool,
    meter: Meter,
    sent: Instant,
    /// For the metrics.
    outcome: &'static str,
}

/// A reply that has begun well, and is past being tried again.
struct Reply<'a> {
    beginning: Bytes,
    rest: Incoming<'a>,
}

impl Call {
    async fn run(self, respond: oneshot::Sender<Response>) {
        match self.try_models().await {
            Ok((mut unpaid, reply)) => {
                self.grant.record_success();
                self.stop.run_until_cancelled(self.relay(reply, &mut unpaid, respond)).await;
                self.settle(unpaid).await;
            }
            Err(Halt::Fault(fault)) => drop(respond.send(fault.report(&self.grant))),
            Err(Halt::Stopped) => {}
        }
    }

    fn provider(&self) -> &Provider {
        let settings = &self.shared.settings;
        settings.find(self.request.purpose).expect("a request is admitted for a provider of the settings")
    }

    async fn try_models(&self) -> Result<(Try<'_>, Reply<'_>), Halt> {
        let account = &self.grant.account;
        let Some(fallback) = self.shared.settings.fallback_of(self.provider()) else {
            return self.try_with_retries(&self.request.model).await;
        };
        if self.request.model != fallback && !account.is_on_fallback() {
            match self.try_with_retries(&self.request.model).await {
                Err(Halt::Fault(fault)) if fault.remedy != Remedy::None && self.request.is_metered() => {
                    tracing::warn!(job = account.job_id(), "{fault} Moving to {fallback}.");
                    account.move_to_fallback();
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

    async fn try_with_retries<'a>(&'a self, model: &'a str) -> Result<(Try<'a>, Reply<'a>), Halt> {
        // An agent guesses a count that it does not get, and a late completion is of no use.
        let is_worth_a_wait = self.request.is_metered() && self.request.purpose != Purpose::Completion;
        let retries = if is_worth_a_wait { self.shared.settings.retries } else { 0 };
        let mut retried = 0;
        loop {
            match self.try_once(model).await {
                Err(Halt::Fault(fault)) if fault.remedy == Remedy::Retry && retried < retries => {
                    let wait = retry::wait(retried, fault.asked_wait);
                    tracing::info!(job = self.grant.account.job_id(), "{fault} Trying again in {wait:.1?}.");
                    self.unless_stopped(tokio::time::sleep(wait)).await?;
                    retried += 1;
                }
                result => return result,
            }
        }
    }

    async fn try_once<'a>(&'a self, model: &'a str) -> Result<(Try<'a>, Reply<'a>), Halt> {
        // Refused here, a call is not mistaken for one that the budget holds up.
        self.provider().key().map_err(|failure| Fault::own(StatusCode::BAD_GATEWAY, failure))?;
        let (meter, sent) = (Meter::new(self.request.size), Instant::now());
        let mut unpaid =
            Try { model, reservation: None, has_advance: false, meter, sent, outcome: "answered" };
        if self.request.is_metered() {
            let worst_case = self.shared.settings.price(self.provider(), model).worst_case(self.request.size);
            let advance = self.grant.account.spend_advance(model, worst_case);
            unpaid.has_advance = advance.is_some();
            unpaid.reservation = Some(match advance {
                Some(advance) => advance,
                None => self.reserve(model, worst_case).await?,
            });
        }
        unpaid.sent = Instant::now();
        let begun = self.unless_stopped(self.begin(model, &mut unpaid.meter)).await;
        match begun.and_then(|begun| Ok(begun?)) {
            Ok(reply) => Ok((unpaid, reply)),
            Err(halt) => {
                let outcome = if matches!(halt, Halt::Stopped) { "stopped" } else { "failed" };
                // The wait for the next try may be long, and others may need the room.
                self.settle(Try { has_advance: false, outcome, ..unpaid }).await;
                Err(halt)
            }
        }
    }

    /// The database's work is never dropped half-way: a reservation could be made and not be known of.
    async fn reserve(&self, model: &str, worst_case: Dollars) -> Result<Reservation, Halt> {
        let (settings, account) = (&self.shared.settings, &self.grant.account);
        let (cause, is_free) = (account.cause(), self.provider().is_local);
        while !self.stop.is_cancelled() {
            self.shared.settle_advance(account).await;
            let (settled, month) = (self.shared.settled.notified(), Month::current());
            let call = NewCall { cause, owner: &account.user, month, model, worst_case, is_free };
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
    async fn begin(&self, model: &str, meter: &mut Meter) -> Result<Reply<'_>, Box<Fault>> {
        meter.start();
        let begun = self.read_beginning(model, meter).await;
        if let Err(fault) = &begun
            && (fault.is_refusal || !fault.is_from_provider)
        {
            meter.no_work_was_done();
            meter.read_document(fault.body.as_bytes());
        }
        begun
    }

    async fn read_beginning(&self, model: &str, meter: &mut Meter) -> Result<Reply<'_>, Box<Fault>> {
        let mut rest = upstream::send(&self.shared, self.provider(), &self.request, model).await?;
        let (is_stream, mut beginning) = (upstream::is_stream(&rest.headers()), Vec::new());
        while !meter.has_begun()
            && let Some(chunk) = rest.chunk().await?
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
            Some(error) => Err(Fault::of_event(self.provider(), error)),
            None => Ok(Reply { beginning: beginning.into(), rest }),
        }
    }

    async fn relay(
        &self,
        reply: Reply<'_>,
        unpaid: &mut Try<'_>,
        respond: oneshot::Sender<Response>,
    ) -> Option<()> {
        let Reply { beginning, mut rest } = reply;
        let (sender, mut receiver) = mpsc::channel::<io::Result<Bytes>>(BUFFERED_CHUNKS);
        let body = Body::from_stream(futures_util::stream::poll_fn(move |task| receiver.poll_recv(task)));
        sender.send(Ok(beginning)).await.ok()?;
        respond.send((rest.headers(), body).into_response()).ok()?;
        loop {
            let mut chunks = Vec::new();
            let goes_on = gather(&mut rest, &mut unpaid.meter, &mut chunks).await;
            if !chunks.is_empty() {
                sender.send(Ok(chunks.into())).await.ok()?;
            }
            match goes_on {
                Ok(true) => {}
                Ok(false) => return Some(()),
                Err(fault) => {
                    unpaid.outcome = "failed";
                    self.grant.record(fault.failure);
                    return sender.send(Err(io::Error::other("the reply was cut"))).await.ok();
                }
            }
        }
    }

    async fn settle(&self, Try { model, reservation, has_advance, meter, sent, outcome }: Try<'_>) {
        let Some(reservation) = reservation else { return };
        let (account, price) = (&self.grant.account, self.shared.settings.price(self.provider(), model));
        let charge = meter.tokens().map(|tokens| (tokens, price.cost(tokens)));
        count(model, outcome, sent.elapsed(), charge.unwrap_or_default());
        let settlement = match charge {
            Some((tokens, cost)) => reservation.charged(tokens, cost),
            None => reservation.unused(),
        };
        if has_advance {
            *lock(&account.advance) = Some(Advance::Spent(settlement));
        } else {
            self.shared.settle(account, settlement).await;
        }
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.stop.run_until_cancelled(work).await.ok_or(Halt::Stopped)
    }
}

fn count(model: &str, outcome: &str, took: Duration, (tokens, cost): (Tokens, Dollars)) {
    let Tokens { input, cache_write, cache_read, output } = tokens;
    let tokens =
        [("input", input), ("cache_write", cache_write), ("cache_read", cache_read), ("output", output)];
    pantheon_metrics::Call { model, outcome, took, tokens, dollars: cost.as_f64() }.count();
}

/// Reads the next chunk and those close behind it, and says whether the reply goes on.
async fn gather(
    reply: &mut Incoming<'_>,
    meter: &mut Meter,
    chunks: &mut Vec<u8>,
) -> Result<bool, Box<Fault>> {
    let mut next = reply.chunk().await?;
    let mut time_is_up = pin!(tokio::time::sleep(GATHER));
    while let Some(chunk) = next {
        meter.read_events(&chunk);
        chunks.extend_from_slice(&chunk);
        if chunks.len() >= GATHERED_BYTES {
            return Ok(true);
        }
        next = tokio::select! {
            biased;
            next = reply.chunk() => next?,
            () = &mut time_is_up => return Ok(true),
        };
    }
    Ok(false)
}
