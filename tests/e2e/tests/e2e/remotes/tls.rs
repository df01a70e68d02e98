//! A certificate authority of the test's own, which no system trusts.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::server::TlsStream;

use crate::harness::{Output, command};

pub struct Authority {
    /// Its own certificate, as PEM text.
    pub certificate: String,
    /// Serves as 127.0.0.1, git.test and model.test.
    pub acceptor: TlsAcceptor,
}

impl Authority {
    pub fn create(folder: &Path) -> Self {
        let issue = |options: &str| {
            let arguments = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {options}");
            Output::of(command("openssl", folder).args(arguments.split_whitespace())).success();
        };
        issue("-keyout ca.key -out ca.pem -subj /CN=authority");
        issue(
            "-keyout server.key -out server.pem -subj /CN=server -CA ca.pem -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:git.test,DNS:model.test",
        );
        let chain = vec![CertificateDer::from_pem_file(folder.join("server.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(folder.join("server.key")).unwrap();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        Self {
            certificate: std::fs::read_to_string(folder.join("ca.pem")).unwrap(),
            acceptor: Arc::new(config.with_single_cert(chain, key).unwrap()).into(),
        }
    }
}

pub struct TlsListener(pub TcpListener, pub TlsAcceptor);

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
