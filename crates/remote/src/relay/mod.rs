//! Git's smart HTTP protocol, for users whose own git has no credentials.
//!
//! A fetch is answered from the mirror, after that has been brought up to date. A push is judged and passed
//! on, and is reported as done only if the remote took it.

mod packet;
mod push;

use std::io::{self, Seek, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use pantheon_process::Process;
use pantheon_protocol::Failure;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::process::{ChildStdout, Command};

pub use self::push::{PushRequest, PushRights, Relayed, Update};
use crate::Mirror;
use crate::git::{TRANSFER_TIMEOUT, words};

const SERVING: &[&str] = &[
    "transfer.hideRefs=refs/mirror",
    "receive.advertisePushOptions=true",
    "uploadpack.allowFilter=true",
    // Partial clones ask for files by id. The mirror holds only what the remote gave.
    "uploadpack.allowAnySHA1InWant=true",
];

/// Large, and seldom wanted, so they are fetched only when a client asks for them.
const ON_DEMAND: [&str; 3] = ["refs/pull/", "refs/merge-requests/", "refs/notes/"];
const MOST_ON_DEMAND: usize = 100;
/// The last that `git upload-pack` sends when it cannot read an object.
const GIVING_UP: &[u8] = b"possible repository corruption on the remote side.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Fetch,
    Push,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fetch => "git-upload-pack",
            Self::Push => "git-receive-pack",
        }
    }
}

impl Mirror {
    /// The answer to `info/refs`. `protocol` is the client's `Git-Protocol` header.
    pub async fn advertise(&self, service: Service, protocol: &str) -> Result<Vec<u8>, Failure> {
        self.synchronize().await?;
        let mut command = self.serve(service, protocol)?;
        let output = pantheon_process::run(command.args(["--advertise-refs", "."]), TRANSFER_TIMEOUT)
            .await
            .map_err(Failure::internal)?;
        if !output.status.success() {
            return Err(Failure::internal(format!(
                "git cannot list the mirror's refs: {}",
                words(&output.stderr)
            )));
        }
        let mut answer = Vec::new();
        if !output.stdout.starts_with(b"000eversion 2") {
            packet::write(&mut answer, format!("# service={}\n", service.name()).as_bytes());
            answer.extend(packet::FLUSH);
        }
        Ok([answer, output.stdout].concat())
    }

    /// The answer to one request of a fetch, as git writes it. Dropping it stops git.
    pub async fn upload_pack(
        self: &Arc<Self>,
        protocol: &str,
        request: &[u8],
    ) -> Result<impl AsyncRead + Send + use<>, Failure> {
        let wanted = wanted_on_demand(request).await;
        if !wanted.is_empty() {
            self.fetch_refs(&wanted).await?;
        }
        let mut command = self.serve(Service::Fetch, protocol)?;
        let mut start = || {
            let mut input = tempfile::tempfile_in(self.repository().map_err(io::Error::other)?)?;
            input.write_all(request).and_then(|()| input.rewind())?;
            let mut process =
                Process::spawn(command.arg(".").stdin(input).stderr(std::process::Stdio::null()))?;
            io::Result::Ok(Streaming {
                output: process.stdout()?,
                is_suspect: self.health.is_suspect.clone(),
                _process: process,
                _in_use: self.clone(),
            })
        };
        start().map_err(Failure::internal)
    }

    fn serve(&self, service: Service, protocol: &str) -> Result<Command, Failure> {
        let mut command = self.git().command(self.repository()?);
        command.args(SERVING.iter().flat_map(|setting| ["-c", setting])).env("GIT_PROTOCOL", protocol);
        // The mirror's copies may be old, and a push must not build on them.
        command
            .args(ON_DEMAND.iter().flat_map(|space| ["-c".to_owned(), format!("receive.hideRefs={space}")]));
        command.args([service.name().trim_start_matches("git-"), "--stateless-rpc"]);
        Ok(command)
    }
}

/// Patterns for the on-demand refs that an `ls-refs` request asks about.
async fn wanted_on_demand(mut request: &[u8]) -> Vec<String> {
    let lines = packet::read_section(&mut request, usize::MAX).await.unwrap_or_default();
    let prefixes = lines.iter().filter_map(|line| line.strip_prefix("ref-prefix "));
    let is_wanted = |prefix: &&str| {
        ON_DEMAND.iter().any(|space| prefix.starts_with(space))
            && git2::Reference::is_valid_name(&format!("{prefix}x"))
    };
    prefixes.filter(is_wanted).take(MOST_ON_DEMAND).map(|prefix| format!("{prefix}*")).collect()
}

struct Streaming {
    output: ChildStdout,
    is_suspect: Arc<AtomicBool>,
    _process: Process,
    _in_use: Arc<Mirror>,
}

impl AsyncRead for Streaming {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.output).poll_read(context, buffer);
        if buffer.filled().trim_ascii_end().ends_with(GIVING_UP) {
            self.is_suspect.store(true, Ordering::Relaxed);
        }
        read
    }
}
