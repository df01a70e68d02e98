use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use bollard::models::{ContainerConfig, ContainerCreateBody, HostConfig};
use bollard::query_parameters::{CommitContainerOptions, RemoveImageOptions};
use futures_util::TryStreamExt;
use pantheon_protocol::{ErrorCode, Failure, Recipe};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::harness::*;

async fn failure_with(image: &str) -> Failure {
    let recipe = Recipe { image: image.into(), ..recipe(&["true"]) };
    let failure = Yard::new(&[("IMAGES", "*")]).attempt(&order(&recipe), &[]).await.unwrap_err();
    api().remove_image(image, None::<RemoveImageOptions>, None).await.ok();
    assert_eq!(failure.code, ErrorCode::SandboxUnavailable);
    failure
}

/// Serves `bare:latest`, an image of one text file.
fn registry() -> Router {
    let digest = |bytes: &[u8]| format!("sha256:{}", hex::encode(Sha256::digest(bytes)));
    let layer = tree(&[("file", &getrandom::u64().unwrap().to_string())]).to_vec();
    let rootfs = json!({ "type": "layers", "diff_ids": [digest(&layer)] });
    let config = json!({ "os": "linux", "config": {}, "rootfs": rootfs }).to_string().into_bytes();
    let part =
        |kind: &str, bytes: &[u8]| json!({ "mediaType": kind, "size": bytes.len(), "digest": digest(bytes) });
    let kind = "application/vnd.oci.image.manifest.v1+json";
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": kind,
        "config": part("application/vnd.oci.image.config.v1+json", &config),
        "layers": [part("application/vnd.oci.image.layer.v1.tar", &layer)],
    });
    let blob = async move |Path(wanted): Path<String>| if wanted == digest(&layer) { layer } else { config };
    Router::new()
        .route("/v2/", get(async || ""))
        .route(
            "/v2/bare/manifests/{version}",
            get(async move || ([("content-type", kind)], manifest.to_string())),
        )
        .route("/v2/bare/blobs/{digest}", get(blob))
}

#[tokio::test]
async fn a_missing_image_is_pulled_and_one_without_a_shell_is_named() {
    let port = serve("127.0.0.1", registry()).await;
    let failure = failure_with(&format!("127.0.0.1:{port}/bare")).await;
    assert!(failure.detail.contains("has no /bin/sh"), "{failure}");
    let failure = failure_with(&format!("127.0.0.1:{port}/absent")).await;
    assert!(failure.detail.contains("absent` could not be pulled"), "{failure}");
}

#[tokio::test]
async fn an_unused_image_is_removed_only_if_the_sandbox_pulled_it() {
    let image = format!("127.0.0.1:{}/bare", serve("127.0.0.1", registry()).await);
    let yard = Yard::new(&[("IMAGES", "*")]);
    yard.attempt(&order(&Recipe { image: image.clone(), ..recipe(&["true"]) }), &[]).await.unwrap_err();
    yard.run(&recipe(&["true"]), &[]).await;
    yard.docker.stop().await;
    let records = || std::fs::read_dir(yard.cache.path().join("pulled")).unwrap().flatten();
    assert_eq!(records().count(), 1);
    for record in records() {
        std::fs::File::open(record.path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    api().inspect_image(&image).await.unwrap();

    let settings = pantheon_sandbox::Settings::read(|_| None).unwrap();
    let _restarted =
        pantheon_sandbox::Docker::start(&socket(), &yard.name, yard.cache.path(), settings).unwrap();

    let collected = async {
        while records().count() > 0 {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), collected).await.unwrap();
    api().inspect_image(&image).await.unwrap_err();
    api().inspect_image(PYTHON).await.unwrap();
}

#[tokio::test]
async fn an_image_without_tar_is_named() {
    let (api, image) = (api(), format!("pantheon-test/no-tar-{:x}", getrandom::u64().unwrap()));
    let body = ContainerCreateBody {
        image: Some(PYTHON.into()),
        cmd: Some(["sh", "-c", "rm $(command -v tar)"].map(String::from).into()),
        host_config: Some(HostConfig { network_mode: Some("none".into()), ..Default::default() }),
        ..Default::default()
    };
    let id = api.create_container(None, body).await.unwrap().id;
    api.start_container(&id, None).await.unwrap();
    api.wait_container(&id, None).try_collect::<Vec<_>>().await.unwrap();
    let options = CommitContainerOptions {
        container: Some(id.clone()),
        repo: Some(image.clone()),
        ..Default::default()
    };
    api.commit_container(options, ContainerConfig::default()).await.unwrap();
    api.remove_container(&id, None).await.unwrap();
    assert_eq!(failure_with(&image).await.detail, format!("The image `{image}` has no `tar`."));
}

#[tokio::test]
async fn a_compiler_s_output_can_be_run() {
    let recipe = Recipe { image: "rust:1-slim".into(), ..recipe(&["rustc main.rs && ./main"]) };
    let report = Yard::new(&[]).run(&recipe, &[("main.rs", r#"fn main() { print!("built") }"#)]).await;
    assert_eq!(last_output(&report), "built");
}
