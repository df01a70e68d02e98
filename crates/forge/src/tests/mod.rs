//! The crate against loopback servers that answer as the forges' documentation and source say.
//! A real Gitea is in the end-to-end tests.

mod app;
mod gitea;
mod github;
mod gitlab;
mod transport;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum::response::Response;
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::SecretString;
use serde_json::Value;
use url::Url;

use crate::{Draft, Forge, Kind};

const TOKEN: &str = "dummy-forge-token-52e1";
const DRAFT: Draft = Draft { head: "pantheon/a&b", base: "main", title: "Add the api", body: "Why." };

/// A request that must come next, and its answer.
struct Exchange {
    request: String,
    response: Response<String>,
}

/// A JSON string is sent as plain text.
fn on(request: &str, status: u16, body: Value) -> Exchange {
    let body = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
    Exchange { request: request.to_owned(), response: Response::builder().status(status).body(body).unwrap() }
}

impl Exchange {
    fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.response.headers_mut().insert(name, value.to_string().parse().unwrap());
        self
    }
}

#[derive(Default)]
struct Record {
    script: VecDeque<Exchange>,
    heard: Vec<(HeaderMap, Value)>,
    unexpected: Vec<String>,
}

/// Fails the test, when dropped, unless it heard exactly its script.
struct Server {
    web: Url,
    record: Arc<Mutex<Record>>,
}

impl Server {
    async fn start(script: impl IntoIterator<Item = Exchange>) -> Self {
        let record =
            Arc::new(Mutex::new(Record { script: script.into_iter().collect(), ..Record::default() }));
        let shared = record.clone();
        let answer = async move |request: Parts, body: Bytes| {
            let mut record = shared.lock().unwrap();
            let line = format!("{} {}", request.method, request.uri);
            record.heard.push((request.headers, serde_json::from_slice(&body).unwrap_or_default()));
            let next = record.script.pop_front_if(|next| next.request == line);
            record.unexpected.extend(next.is_none().then_some(line));
            next.map(|next| next.response).unwrap_or_default()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let web = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { web, record }
    }

    async fn forge(&self, kind: Kind) -> Forge {
        Forge::locate(client(), self.web.clone(), Some(kind)).await.unwrap()
    }

    fn header(&self, request: usize, name: &str) -> Option<String> {
        self.record.lock().unwrap().heard[request].0.get(name).map(|value| value.to_str().unwrap().to_owned())
    }

    fn body(&self, request: usize) -> Value {
        self.record.lock().unwrap().heard[request].1.clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let record = self.record.lock().unwrap();
        let missing: Vec<_> = record.script.iter().map(|exchange| &exchange.request).collect();
        let is_as_scripted = missing.is_empty() && record.unexpected.is_empty();
        assert!(is_as_scripted || std::thread::panicking(), "heard {:?}, not {missing:?}", record.unexpected);
    }
}

fn client() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

fn token() -> SecretString {
    TOKEN.into()
}

async fn check(
    kind: Kind,
    repository: &str,
    script: impl IntoIterator<Item = Exchange>,
) -> Result<(), Failure> {
    let server = Server::start(script).await;
    server.forge(kind).await.check(&token(), repository).await
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Failure>, words: &[&str]) {
    assert_failure(result, ErrorCode::PullRequestFailed, words);
}

#[track_caller]
fn assert_failure<T: std::fmt::Debug>(result: Result<T, Failure>, code: ErrorCode, words: &[&str]) {
    let failure = result.unwrap_err();
    let text = failure.to_string();
    assert!(failure.code == code && !text.contains(TOKEN), "{failure:?}");
    words.iter().for_each(|words| assert!(text.contains(words), "{words:?} is not in: {text}"));
}
