use axum::Router;
use axum::routing::get;
use pantheon_protocol::{ErrorCode, Probe, Recipe, SideService, StepKind};

use crate::harness::*;

fn postgres(variables: Pairs) -> SideService {
    SideService {
        name: "db".into(),
        image: "postgres:17".into(),
        env: variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        ready: Some("pg_isready -h 127.0.0.1".into()),
    }
}

fn with_probe(start: &str, route: &str) -> Recipe {
    Recipe { probe: Some(Probe { start: start.into(), port: 8000, route: route.into() }), ..recipe(&[]) }
}

#[tokio::test]
async fn steps_reach_a_database_by_its_name_and_not_the_machine() {
    let port = serve("0.0.0.0", Router::new().route("/", get(async || "the machine"))).await;
    // PostgreSQL answers a request for TLS with one letter.
    let ask = "python -c 'import socket; s = socket.create_connection((\"db\", 5432)); \
               s.send(bytes.fromhex(\"0000000804d2162f\")); assert s.recv(1) in (b\"N\", b\"S\")'";
    let recipe = Recipe {
        services: vec![postgres(&[("POSTGRES_PASSWORD", "test")])],
        ..recipe(&[ask, &format!("PATIENCE=2 ./fetch {port}")])
    };
    let report = Yard::new(&[("READY_SECS", "300")]).run(&recipe, &[FETCH]).await;
    assert_eq!(codes(&report), [0, 1], "{report:?}");
    assert!(last_output(&report).contains("sock.connect"), "{report:?}");
}

#[tokio::test]
async fn a_service_is_as_confined_as_the_steps() {
    let (yard, service) =
        (Yard::new(&[]), SideService { ready: None, ..postgres(&[("POSTGRES_PASSWORD", "test")]) });
    let both =
        yard.meanwhile(&Recipe { services: vec![service], ..recipe(&[WAIT]) }, containers(&yard.name)).await;
    yard.docker.stop().await;
    let confinement = |index: usize| {
        assert_eq!(both[index].mounts, Some(vec![]));
        bollard::models::HostConfig { tmpfs: None, ..both[index].host_config.clone().unwrap() }
    };
    assert_eq!(confinement(0), confinement(1));
}

#[tokio::test]
async fn a_service_that_does_not_start_shows_its_output() {
    let recipe = Recipe { services: vec![postgres(&[])], ..recipe(&["true"]) };
    let failure = Yard::new(&[]).attempt(&order(&recipe), &[]).await.unwrap_err();
    assert_eq!(failure.code, ErrorCode::SandboxUnavailable);
    assert!(
        failure.detail.contains("`db` ended") && failure.detail.contains("POSTGRES_PASSWORD"),
        "{failure}"
    );
}

#[tokio::test]
async fn a_limit_that_a_service_hits_is_named() {
    let recipe = Recipe { services: vec![postgres(&[("POSTGRES_PASSWORD", "test")])], ..recipe(&["true"]) };
    let report = Yard::new(&[("DISK_MB", "2")]).run(&recipe, &[]).await;
    assert_limit(&report, "DISK_MB");
    assert!(report.steps[0].result.limit.as_ref().unwrap().starts_with("its service `db`"));
}

#[tokio::test]
async fn steps_get_the_network_if_both_sides_want_it() {
    let port = serve("0.0.0.0", Router::new().route("/", get(async || "outside"))).await;
    let recipe = Recipe { network: true, ..recipe(&[&format!("./fetch {port}; echo $https_proxy")]) };
    let refusal = Yard::new(&[]).attempt(&order(&recipe), &[FETCH]).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::SandboxRefused);
    let yard = Yard::new(&[("NETWORK", "true"), ("PANTHEON_PROXY", "me:pw@proxy.test")]);
    assert_eq!(last_output(&yard.run(&recipe, &[FETCH]).await), "outside\nhttp://proxy.test:80\n");
}

#[tokio::test]
async fn the_probe_passes_on_a_2xx_answer() {
    let recipe = with_probe("sleep 0.5; python -m http.server -b 127.0.0.1 8000", "/healthz?a=1&b=%20");
    let report = Yard::new(&[]).run(&recipe, &[("healthz", "ok")]).await;
    assert_eq!((report.steps[0].result.kind, codes(&report)), (StepKind::Probe, vec![0]), "{report:?}");
}

#[tokio::test]
async fn the_probe_fails_with_the_output_of_a_server_that_ends() {
    let report = Yard::new(&[]).run(&with_probe("echo no settings", "/"), &[]).await;
    assert_eq!(codes(&report), [1]);
    assert_eq!(last_output(&report), "no settings\nThe server ended before / gave a 2xx answer.\n");
}

#[tokio::test]
async fn the_probe_gives_up_on_a_route_that_is_never_healthy() {
    let report = Yard::new(&[("READY_SECS", "4")])
        .run(&with_probe("python -m http.server 8000", "/absent"), &[])
        .await;
    assert_limit(&report, "READY_SECS");
    assert!(last_output(&report).contains("GET /absent: "), "{report:?}");
}
