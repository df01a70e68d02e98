use std::io::{Seek, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::server::TlsStream;

use super::{assert_not_recorded, restart_with, scaffold};
use crate::flows::assert_mentions;
use crate::harness::{Engine, Output, command};

const TOKEN: &str = "dummy-git-token-41c9";

/// Serves the engine's remotes to whoever has the token. `/moved/…` redirects.
struct Server {
    host: String,
    certificate: PathBuf,
    /// Each request's `Authorization`, or an empty text.
    logins: Arc<Mutex<Vec<String>>>,
}

impl Server {
    async fn start(root: &Path) -> Self {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
                       -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
        Output::of(command("openssl", root).args(request.split_whitespace())).success();
        let (certificate, key) =
            (root.join("cert.pem"), PrivateKeyDer::from_pem_file(root.join("key.pem")).unwrap());
        let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let tls = Arc::new(
            config
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(chain, key)
                .unwrap(),
        );
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server =
            Self { host: listener.local_addr().unwrap().to_string(), certificate, logins: Arc::default() };

        let (remotes, logins) = (root.join("remotes"), server.logins.clone());
        let handle = async move |request: Parts, body: Bytes| {
            let login = request.headers.get("authorization").map_or("", |value| value.to_str().unwrap());
            logins.lock().unwrap().push(login.to_owned());
            if let Some(rest) = request.uri.to_string().strip_prefix("/moved") {
                Redirect::permanent(rest).into_response()
            } else if login == format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}")))
            {
                http_backend(&remotes, &request, &body)
            } else {
                Response::builder()
                    .status(401)
                    .header("www-authenticate", "Basic")
                    .body(Body::empty())
                    .unwrap()
            }
        };
        tokio::spawn(
            axum::serve(TlsListener(listener, tls.into()), axum::Router::new().fallback(handle))
                .into_future(),
        );
        server
    }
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

struct TlsListener(TcpListener, TlsAcceptor);

impl axum::serve::Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (connection, address) = self.0.accept().await.unwrap();
            if let Ok(connection) = self.1.accept(connection).await {
                return (connection, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

async fn start() -> (Engine, Server) {
    let mut engine =
        Engine::builder().env("PANTHEON_REPOS", "127.0.0.1/*").env("GITHUB_TOKEN", TOKEN).start().await;
    let server = Server::start(engine.root()).await;
    let certificate = server.certificate.to_str().unwrap();
    restart_with(&mut engine, &[("PANTHEON_GITHUB_HOST", &server.host), ("GIT_SSL_CAINFO", certificate)])
        .await;
    (engine, server)
}

#[tokio::test]
async fn a_commit_is_pushed_over_https_with_the_engines_token() {
    let (engine, server) = start().await;
    let remote = engine.remote("app");

    let job = scaffold(&engine, &format!("https://me:the-users-password@{}/app.git", server.host), "api")
        .await
        .ok();

    assert_eq!(remote.git(&["rev-parse", "main"]), job["commit"]);
    assert_eq!(job["repoUrl"], format!("https://{}/app.git", server.host));
    assert_not_recorded(&engine, TOKEN);
    assert_not_recorded(&engine, "the-users-password");
}

#[tokio::test]
async fn the_token_goes_only_to_its_own_host_and_only_if_that_proves_itself() {
    let (mut engine, server) = start().await;
    engine.remote("app");
    let fails_with = async |engine: &Engine, path: &str, words: &str| {
        server.logins.lock().unwrap().clear();
        let reply = scaffold(engine, &format!("https://{}/{path}", server.host), "api").await;
        assert_mentions(&reply.problem("remote_failed"), words);
        server.logins.lock().unwrap().clone()
    };

    assert_eq!(fails_with(&engine, "moved/app.git", "308").await.len(), 1);

    restart_with(&mut engine, &[("PANTHEON_GITHUB_HOST", "")]).await;
    assert_eq!(fails_with(&engine, "app.git", "PANTHEON_GITHUB_HOST").await, [""]);

    restart_with(&mut engine, &[("PANTHEON_GITHUB_HOST", &server.host), ("GIT_SSL_CAINFO", "")]).await;
    assert!(fails_with(&engine, "app.git", "certificate").await.is_empty());
}
