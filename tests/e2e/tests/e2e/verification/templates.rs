//! The shipped services, installed from their real registries, tested offline, started and probed.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;
use crate::harness::{Output, command};

/// The tests' containers have no way out, so installs get a proxy at the machine's address on a bridge of its own.
struct WayOut {
    network: String,
    proxy: String,
}

impl WayOut {
    async fn open() -> Self {
        let network = format!("pantheon-templates-{}", std::process::id());
        docker(&["network", "create", &network]).success();
        let address =
            docker(&["network", "inspect", "--format", "{{(index .IPAM.Config 0).Gateway}}", &network]);
        let listener = TcpListener::bind((address.stdout.trim(), 0)).await.unwrap();
        let proxy = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(tunnel(client));
            }
        });
        Self { network, proxy }
    }
}

impl Drop for WayOut {
    fn drop(&mut self) {
        docker(&["network", "rm", &self.network]);
    }
}

fn docker(args: &[&str]) -> Output {
    let socket = std::env::var("PANTHEON_TEST_DOCKER").unwrap();
    Output::of(command("docker", &std::env::temp_dir()).args(["--host", &socket]).args(args))
}

async fn tunnel(mut client: TcpStream) -> io::Result<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(client.read_u8().await?.into());
    }
    let target = head.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next());
    let target = target.filter(|target| target.ends_with(":443")).ok_or(io::ErrorKind::InvalidInput)?;
    let mut server = TcpStream::connect(target).await?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

#[tokio::test]
#[ignore = "slow: run with --full"]
async fn each_service_template_passes_verification_with_docker() {
    let way_out = WayOut::open().await;
    let builder = Engine::with_sandbox().env("PANTHEON_PROXY", &way_out.proxy).without("PANTHEON_MODEL_KEY");
    let engine = builder.env("PANTHEON_EXTRA_CA_FILE", "/etc/ssl/certs/ca-certificates.crt").start().await;
    let remote = engine.remote("app");

    for lang in ["python", "typescript", "go", "rust"] {
        let request = json!({ "command": "scaffold:service", "args": [format!("{lang}-api")], "lang": lang, "repoUrl": remote.url() });
        let submit =
            engine.api.request("POST", "/execute/git-flow").header("prefer", "respond-async").json(&request);
        let id = text(&Reply::to(submit).await.json(202)["jobId"]).to_owned();
        // Compiling takes longer than the harness waits. The sandbox's time limit ends the job.
        let job = loop {
            match engine.api.get(&format!("/jobs/{id}")).await.ok() {
                job if job.get("finishedAt").is_some() => break job,
                _ => tokio::time::sleep(std::time::Duration::from_secs(1)).await,
            }
        };

        let log = all_about(&engine.api, &id).await;
        assert_eq!(job["verification"], "passed", "{lang}: {log}");
        assert_eq!(log.matches("Verifying ").count(), 1, "only the new service is verified: {log}");
    }
}
