//! Calls to the engine, in plain JSON so that the tests also pin the wire format.

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use sse_stream::SseByteStream;

use super::{PATIENCE, eventually};

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: String,
    client: Client,
}

impl Api {
    pub(super) fn new(url: &str, token: &str) -> Self {
        // No certificates are needed, and loading the system's is slow.
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(2 * PATIENCE).build().unwrap();
        Self { url: url.to_owned(), token: token.to_owned(), client }
    }

    /// An empty token sends no `Authorization` header.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    /// For other headers or bodies. Send it with [`Reply::to`] or [`Events::of`].
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request("GET", path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        Reply::to(self.request("POST", path).json(body)).await
    }

    /// The job, once it is neither queued nor running.
    pub async fn finished_job(&self, id: &str) -> Value {
        eventually("the job is finished", async || {
            let job = self.get(&format!("/jobs/{id}")).await.ok();
            (job["status"] != "queued" && job["status"] != "running").then_some(job)
        })
        .await
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::read(request.send().await.unwrap()).await
    }

    async fn read(response: Response) -> Self {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.bytes().await.unwrap().into() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body of a 200.
    #[track_caller]
    pub fn ok(&self) -> Value {
        self.json(200)
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }

    /// The body of a failure, which must be a problem document with this code.
    #[track_caller]
    pub fn problem(&self, code: &str) -> Value {
        let problem = self.json(self.status);
        assert!(
            self.status >= 400 && problem["code"] == code,
            "expected {code}, got {}: {problem}",
            self.status
        );
        assert_eq!(self.headers[CONTENT_TYPE], "application/problem+json");
        assert_eq!(problem["status"], self.status);
        assert!(problem["detail"].as_str().is_some_and(|detail| !detail.is_empty()), "{problem}");
        problem
    }
}

/// Server-sent events, read as they come. Dropping it hangs up.
pub struct Events(BoxStream<'static, Event>);

#[derive(Debug)]
pub struct Event {
    pub name: String,
    pub id: Option<String>,
    pub data: Value,
}

impl Events {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.header(ACCEPT, "text/event-stream").send().await.unwrap();
        assert!(response.status() == 200, "no stream: {}", Reply::read(response).await.text());
        assert_eq!(response.headers()[CONTENT_TYPE], "text/event-stream");
        let events = SseByteStream::new(response.bytes_stream()).try_filter_map(async |event| {
            let data = event.data.map(|data| serde_json::from_str(&data).unwrap());
            Ok(data.map(|data| Event { name: event.event.unwrap_or_default(), id: event.id, data }))
        });
        Self(events.map(Result::unwrap).boxed())
    }

    /// Skips to the next event of that name. Panics if the stream ends first.
    pub async fn until(&mut self, name: &str) -> Event {
        let mut skipped = Vec::new();
        while let Some(event) = self.0.next().await {
            if event.name == name {
                return event;
            }
            skipped.push(event);
        }
        panic!("the stream ended without `{name}`, after {skipped:#?}");
    }

    /// All events up to the stream's end.
    pub async fn rest(self) -> Vec<Event> {
        self.0.collect().await
    }
}
