//! A git host: git's own HTTP backend, behind a login.

use std::io::{Seek, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::harness::command;

pub const TOKEN: &str = "dummy-git-token-41c9";

/// The path and the `Authorization` of each request.
pub type Log = Arc<Mutex<Vec<(String, String)>>>;

/// Serves a folder of repositories to whoever has the token. `/moved/…` redirects.
pub fn router(remotes: &Path) -> (Router, Log) {
    let (remotes, log) = (remotes.to_owned(), Log::default());
    let requests = log.clone();
    let handle = async move |request: Parts, body: Bytes| {
        let login = request.headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        requests.lock().unwrap().push((request.uri.path().to_owned(), login.to_owned()));
        if let Some(rest) = request.uri.to_string().strip_prefix("/moved") {
            Redirect::permanent(rest).into_response()
        } else if login == format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"))) {
            http_backend(&remotes, &request, &body)
        } else {
            Response::builder().status(401).header("www-authenticate", "Basic").body(Body::empty()).unwrap()
        }
    };
    (Router::new().fallback(handle), log)
}

/// Runs `git http-backend` as a CGI program.
fn http_backend(remotes: &Path, request: &Parts, body: &[u8]) -> Response {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(body).and_then(|()| input.rewind()).unwrap();
    let mut git = command("git", remotes);
    git.arg("http-backend").stdin(input).env("GIT_PROJECT_ROOT", remotes).env("GIT_HTTP_EXPORT_ALL", "1");
    git.env("REMOTE_USER", "engine").env("REQUEST_METHOD", request.method.as_str());
    git.env("PATH_INFO", request.uri.path()).env("QUERY_STRING", request.uri.query().unwrap_or_default());
    for (variable, header) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ] {
        git.envs(request.headers.get(header).map(|value| (variable, value.to_str().unwrap())));
    }
    let output = git.output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let mut response = Response::builder();
    for (name, value) in
        str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": "))
    {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    response.body(Body::from(output[end + 4..].to_vec())).unwrap()
}
