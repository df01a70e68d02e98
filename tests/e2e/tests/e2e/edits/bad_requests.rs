//! Requests that the engine refuses.

use pantheon_protocol::limits::SELECTION_BYTES;

use super::*;

#[tokio::test]
async fn are_refused_by_name_before_the_model_is_asked() {
    let engine = Engine::start().await;
    for (fields, status, code, cause) in [
        (json!({ "command": "refacter" }), 400, "unknown_command", "refacter"),
        (json!({ "command": "../flow/scaffold-service" }), 400, "unknown_command", "../flow"),
        (json!({ "command": "scaffold:service" }), 400, "unknown_command", "is a flow"),
        (json!({ "command": "edit-selection" }), 400, "invalid_request", "instruction"),
        (json!({ "code": 7 }), 400, "invalid_request", "code"),
        (json!({ "code": "" }), 400, "invalid_request", "empty"),
        (json!({ "code": "x".repeat(SELECTION_BYTES + 1) }), 413, "too_large", "limit is 1048576"),
    ] {
        let problem = engine.api.post(ROUTE, &request_with(fields)).await.problem(code);
        assert_eq!(problem["status"], status, "{problem}");
        assert_says(&problem, cause);
    }
    for body in [&b"{"[..], b"", b"[]", b"{\"command\":\"refactor\",\"filePath\":\"a\",\"code\":\"caf\xE9\"}"]
    {
        let request = engine.api.request("POST", ROUTE).header("content-type", "application/json").body(body);
        assert_eq!(Reply::to(request).await.problem("invalid_request")["status"], 400);
    }
    assert!(engine.model.requests().is_empty());
}

#[tokio::test]
async fn a_client_that_sends_far_too_much_before_it_listens_still_hears_why() {
    let engine = Engine::start().await;
    let (body, mut answer) = (vec![b' '; 40 << 20], String::new());
    let head = format!(
        "POST {ROUTE} HTTP/1.1\r\nHost: engine\r\nAuthorization: Bearer {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        engine.api.token,
        body.len()
    );
    let mut connection = std::net::TcpStream::connect(engine.api.url.trim_start_matches("http://")).unwrap();

    std::io::Write::write_all(&mut connection, &[head.as_bytes(), &body].concat()).unwrap();
    std::io::Read::read_to_string(&mut connection, &mut answer).unwrap();

    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("16 MiB"), "{answer}");
}

#[tokio::test]
async fn every_route_but_the_probes_needs_a_token() {
    let engine = Engine::start().await;
    let foreign = Engine::start().await.api.token.clone();
    let openapi: Value =
        serde_json::from_slice(&std::fs::read(repository().join("docs/openapi.json")).unwrap()).unwrap();
    let paths = openapi["paths"].as_object().unwrap();
    assert!(paths.contains_key(ROUTE));

    for (path, methods) in paths.iter().filter(|(path, _)| !["/healthz", "/readyz"].contains(&path.as_str()))
    {
        let path = path.replace("{id}", "0123456789abcdef");
        for method in methods.as_object().unwrap().keys() {
            for token in ["", "not.a.token", &foreign] {
                let reply =
                    Reply::to(engine.api.with_token(token).request(&method.to_uppercase(), &path)).await;
                assert_eq!(reply.status, 401, "{method} {path} with {token:?}");
                reply.problem("unauthorized");
            }
        }
    }
    engine.api.with_token("").get("/healthz").await.ok();
}

#[tokio::test]
async fn a_revoked_token_stops_working_at_once() {
    let engine = Engine::start().await;
    let bob = engine.api_for("bob");
    engine.run(&["token", "revoke", "alice"]).success();

    edit(&engine).await.problem("unauthorized");
    bob.get("/commands").await.ok();
    engine.api_for("alice").get("/commands").await.ok();
}
