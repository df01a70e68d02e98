//! Git's smart HTTP, at `/git/` followed by a remote's URL. Errors are plain text, which git prints.

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use futures_util::TryStreamExt;
use pantheon_protocol::{ErrorCode, Failure, limits};
use pantheon_remote::Service;
use pantheon_workflow::Engine;
use tokio_util::io::{ReaderStream, StreamReader};
use tower_http::decompression::RequestDecompressionLayer;

use super::Door;
use super::auth::{User, sign_in_git};
use super::extract::header_text;
use super::problem::{headers_of, status_of};

const STREAM_BUFFER_BYTES: usize = 64 * 1024;
/// Its name in the audit log.
const ROUTE: &str = "git";

pub fn router(door: Door) -> Router<Engine> {
    let handle = async move |State(engine): State<Engine>, request: Request| {
        let User(user) = sign_in_git(&door, request.headers(), ROUTE).await.map_err(Refused)?;
        let response = serve(&engine, &user, request).await;
        if let Err(failure) = &response {
            door.record_refusal(&user, ROUTE, failure).await;
        }
        response.map_err(Refused)
    };
    // git compresses its longer requests.
    Router::new().route("/git/{*remote}", any(handle)).layer(RequestDecompressionLayer::new())
}

async fn serve(engine: &Engine, user: &str, request: Request) -> Result<Response, Failure> {
    let (head, body) = request.into_parts();
    let protocol = header_text(&head.headers, "git-protocol").unwrap_or_default();
    // As it was sent: the remote's URL has escapes of its own.
    let target = head
        .uri
        .path_and_query()
        .and_then(|target| target.as_str().strip_prefix("/git/"))
        .unwrap_or_default();

    for service in [Service::Fetch, Service::Push] {
        let name = service.name();
        if let (&Method::GET, Some(url)) =
            (&head.method, target.strip_suffix(&format!("/info/refs?service={name}")))
        {
            let refs = engine.advertise(user, url, service, protocol).await?;
            return Ok(answer(service, "advertisement", refs.into()));
        }
        if let (&Method::POST, Some(url)) = (&head.method, target.strip_suffix(&format!("/{name}"))) {
            let result = match service {
                Service::Fetch => fetch(engine, user, url, protocol, body).await?,
                Service::Push => {
                    let push = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
                    engine.relay_push(user, url, push).await?.into()
                }
            };
            return Ok(answer(service, "result", result));
        }
    }
    Err(Failure::new(
        ErrorCode::NotFound,
        "The engine serves only git's smart HTTP protocol here, and not Git LFS.",
    ))
}

async fn fetch(engine: &Engine, user: &str, url: &str, protocol: &str, body: Body) -> Result<Body, Failure> {
    let mirror = engine.remote(user, url).await?;
    let request = axum::body::to_bytes(body, limits::JSON_BODY_BYTES).await;
    let request = request.map_err(|error| {
        Failure::new(ErrorCode::InvalidRequest, format!("The request cannot be read: {error}."))
    })?;
    Ok(Body::from_stream(ReaderStream::with_capacity(
        mirror.upload_pack(protocol, &request).await?,
        STREAM_BUFFER_BYTES,
    )))
}

fn answer(service: Service, kind: &str, body: Body) -> Response {
    let media_type = format!("application/x-{}-{kind}", service.name());
    ([(header::CONTENT_TYPE, media_type.as_str()), (header::CACHE_CONTROL, "no-store")], body).into_response()
}

struct Refused(Failure);

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let failure = pantheon_workflow::name_full_disk(self.0);
        let headers = headers_of(&failure, "Basic realm=\"Pantheon\"");
        let text = format!("{}\n{}", failure.detail, failure.hint.unwrap_or_default());
        (status_of(failure.code), headers, text).into_response()
    }
}
