//! HTTP: the client, and what its failures mean to the user.

use std::error::Error;
use std::time::Duration;

use pantheon_protocol::{ErrorCode, Failure, Problem, revision};
use reqwest::header::{HeaderMap, HeaderName, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use url::Url;

use super::settings::NEW_TOKEN;
use super::{limit, proxy};
use crate::Result;
use crate::login::Authority;

const CHECK_ADDRESS: &str =
    "Check that the engine is running, and that `gods login` or PANTHEON_URL has its address.";
/// What engines of every age say of a route that they lack. Its code is that of an unknown job too.
const NO_SUCH_ROUTE: &str = "There is no such route.";

pub fn client(url: &Url, authority: Option<&Authority>) -> ClientBuilder {
    let protocol = (HeaderName::from_static(revision::HEADER), revision::CURRENT.into());
    let mut client = Client::builder()
        .default_headers(HeaderMap::from_iter([protocol]))
        .user_agent(concat!("gods/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(Duration::from_secs(5));
    if url.scheme() == "http" {
        // Loading the system's certificates takes time, and fails where there are none.
        client = client.tls_certs_only([]);
    } else if let Some(authority) = authority {
        // In place of the system's, as for git: a CA that works here must work there.
        client = client.tls_certs_only(authority.certificates.clone());
    }
    if proxy::is_bypassed(url) { client.no_proxy() } else { client }
}

/// Sends a request. Any status but success is a failure.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await.map_err(|error| unreachable(&error))?;
    let (status, origin) = (response.status(), response.url().origin().ascii_serialization());
    if status.is_success() {
        return Ok(response);
    }
    let retry_after_secs =
        response.headers().get(RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
    Err(match response.json::<Problem>().await {
        Ok(Problem { failure, .. }) if status == StatusCode::UNAUTHORIZED && failure.hint.is_none() => {
            failure.hint(NEW_TOKEN)
        }
        Ok(problem) if problem.failure.detail == NO_SUCH_ROUTE => too_old(&origin),
        Ok(problem) => limit::with_wait(problem.failure),
        // A proxy before the engine may have a limit of its own.
        Err(_) if status == StatusCode::TOO_MANY_REQUESTS => {
            let failure = Failure::new(ErrorCode::RateLimited, format!("{origin} answered {status}."));
            limit::with_wait(Failure { retry_after_secs, ..failure })
        }
        Err(_) => {
            let detail = format!("{origin} answered {status}, and not as a Pantheon engine does.");
            Failure::new(ErrorCode::EngineUnreachable, detail).hint(CHECK_ADDRESS)
        }
    })
}

pub async fn bytes(request: RequestBuilder) -> Result<Vec<u8>> {
    Ok(send(request).await?.bytes().await.map_err(|error| unreachable(&error))?.into())
}

pub async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    decode(&bytes(request).await?)
}

pub fn decode<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        Failure::internal(format!("The engine's answer was not understood: {error}."))
            .hint("Check the address in your login or PANTHEON_URL, and that gods is as new as the engine.")
    })
}

/// Repeats a request that is safe to repeat, for a few seconds, while the engine does not answer.
pub async fn retrying<T>(request: impl AsyncFn() -> Result<T>) -> Result<T> {
    for pause in [200, 1000, 3000] {
        match request().await {
            Err(failure) if is_outage(&failure) => {
                tokio::time::sleep(Duration::from_millis(pause)).await;
            }
            outcome => return outcome,
        }
    }
    request().await
}

/// The engine or its database did not answer, so the request may have been carried out or not.
pub fn is_outage(failure: &Failure) -> bool {
    failure.code == ErrorCode::EngineUnreachable
        || (failure.code == ErrorCode::StorageUnavailable && failure.retry_after_secs.is_some())
}

fn unreachable(error: &reqwest::Error) -> Failure {
    let at = error.url().map(|url| format!(" at {}", url.origin().ascii_serialization())).unwrap_or_default();
    let mut cause: &dyn Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    if let Some(fault) = cause.to_string().strip_prefix("invalid peer certificate: ") {
        return untrusted(&at, fault);
    }
    Failure::new(ErrorCode::EngineUnreachable, format!("The engine{at} did not answer: {cause}."))
        .hint(CHECK_ADDRESS)
}

/// `fault` is in rustls's words. The extension asks for a CA file when the hint names `--ca`.
fn untrusted(at: &str, fault: &str) -> Failure {
    let says = |words: &[&str]| words.iter().any(|word| fault.contains(word));
    let (fault, hint) = if says(&["not valid for name", "NotValidForName"]) {
        (fault, "Use a name that the certificate has, or have your admin issue one for this name.")
    } else if says(&["expired", "Expired", "not valid yet", "NotValidYet"]) {
        (fault, "Check this machine's clock. If that is right, your admin must renew the certificate.")
    } else if says(&["CaUsedAsEndEntity"]) {
        ("it is a CA's own", "Your admin must give the server a certificate that the CA has signed.")
    } else {
        (
            if says(&["UnknownIssuer", "BadSignature"]) { "no known CA has signed it" } else { fault },
            "If your team has a private CA, get its certificate from your admin, and run `gods login URL --ca FILE`.",
        )
    };
    let detail = format!("The certificate of the engine{at} is not trusted: {fault}.");
    Failure::new(ErrorCode::EngineUnreachable, detail).hint(hint)
}

fn too_old(origin: &str) -> Failure {
    let detail =
        format!("The engine at {origin} lacks a route that this gods needs, so it is probably older.");
    Failure::new(ErrorCode::IncompatibleClient, detail).hint(
        "An admin updates it with `git pull && docker compose up -d --build`. \
         If it is up to date, check the address in your login or PANTHEON_URL for a path too many.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ca_is_asked_for_only_where_it_would_help() {
        let asks = |fault: &str| untrusted("", fault).hint.unwrap().contains("--ca FILE");
        assert_eq!(["UnknownIssuer", "BadSignature"].map(asks), [true; 2]);
        let others = ["Expired", "certificate expired: at 1", "Other(OtherError(CaUsedAsEndEntity))"];
        assert_eq!(others.map(asks), [false; 3]);
    }
}
