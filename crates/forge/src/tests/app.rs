use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use secrecy::ExposeSecret;
use serde_json::json;

use super::*;
use crate::GitHubApp;

const INSTALLATION: &str = "GET /api/v3/repos/acme/app/installation";
const ISSUE: &str = "POST /api/v3/app/installations/42/access_tokens";

/// One new RSA key, in several forms.
struct Key {
    pkcs1: String,
    pkcs8: String,
    public: String,
    encrypted: String,
}

#[allow(clippy::disallowed_methods, reason = "a test may start a program directly")]
static KEY: LazyLock<Key> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let keygen = |args: &[&str]| {
        let mut command = std::process::Command::new("ssh-keygen");
        let output = command.current_dir(&folder).args(["-q", "-f", "key"]).args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        (
            std::fs::read_to_string(folder.path().join("key")).unwrap(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    Key {
        pkcs1: keygen(&["-t", "rsa", "-b", "2048", "-N", "", "-m", "PEM"]).0,
        public: keygen(&["-e", "-m", "PKCS8"]).1,
        pkcs8: keygen(&["-p", "-P", "", "-N", "", "-m", "PKCS8"]).0,
        encrypted: keygen(&["-p", "-P", "", "-N", "passphrase", "-m", "PEM"]).0,
    }
});

fn app() -> GitHubApp {
    GitHubApp::new("1234", &KEY.pkcs1.as_str().into()).unwrap()
}

fn installed(request: &str) -> Exchange {
    let permissions = json!({"contents": "write", "pull_requests": "write", "administration": "write"});
    on(request, 200, json!({"id": 42, "permissions": permissions}))
}

fn issued(token: &str, minutes: i64) -> Exchange {
    let expires = Timestamp::now() + SignedDuration::from_mins(minutes);
    on(ISSUE, 201, json!({"token": token, "expires_at": expires.to_string()}))
}

#[tokio::test]
async fn the_app_signs_in_with_its_key_in_any_usual_form() {
    assert!(KEY.pkcs1.contains("BEGIN RSA PRIVATE KEY") && KEY.pkcs8.contains("BEGIN PRIVATE KEY"));
    for (id, key, issuer) in [
        ("1234", KEY.pkcs1.clone(), json!(1234)),
        (" Iv1.ab12 ", KEY.pkcs8.clone(), json!("Iv1.ab12")),
        ("1234", KEY.pkcs1.replace('\n', "\r\n"), json!(1234)),
        ("1234", KEY.pkcs1.replace('\n', "\\n"), json!(1234)),
    ] {
        let server = Server::start([on("GET /api/v3/app", 200, json!({"slug": "helper"}))]).await;
        let app = GitHubApp::new(id, &key.into()).unwrap();

        assert_eq!(app.identify(&client(), &server.web).await.unwrap(), "GitHub, as the app helper");

        let jwt = server.header(0, "authorization").unwrap().replace("Bearer ", "");
        let public = DecodingKey::from_rsa_pem(KEY.public.as_bytes()).unwrap();
        let claims = jsonwebtoken::decode::<Value>(&jwt, &public, &Validation::new(Algorithm::RS256));
        let (claims, now) = (claims.unwrap().claims, Timestamp::now().as_second());
        assert_eq!(claims["iss"], issuer);
        assert!(claims["iat"].as_i64().unwrap() <= now - 60 && claims["exp"].as_i64().unwrap() < now + 600);
    }
}

#[test]
fn an_unusable_key_or_id_is_refused_and_not_quoted() {
    let line = KEY.pkcs1.lines().nth(3).unwrap();
    for key in ["", "key.pem", &KEY.public, &KEY.encrypted, &KEY.pkcs1.replace(line, "")] {
        let error = GitHubApp::new("1234", &key.into()).err().unwrap();
        assert_eq!(error, "the app's key is not an unencrypted RSA private key (the .pem file from GitHub)");
    }
    for id in ["", &KEY.pkcs1] {
        let error = GitHubApp::new(id, &KEY.pkcs1.as_str().into()).err().unwrap();
        assert!(error.contains("App ID") && !error.contains(line), "{error}");
    }
}

#[tokio::test]
async fn a_token_is_for_one_repository_and_is_kept_until_it_nears_its_end() {
    let other = installed("GET /api/v3/repos/acme/other/installation");
    let first = [installed(INSTALLATION), issued("ending", 5), installed(INSTALLATION), issued("fresh", 60)];
    let server = Server::start(first.into_iter().chain([other, issued("other", 60)])).await;
    let (app, client) = (app(), client());
    let token = async |name| app.token(&client, &server.web, name).await.unwrap().expose_secret().to_owned();

    assert_eq!(token("acme/app").await, "ending");
    assert_eq!(tokio::join!(token("acme/app"), token("acme/app")), ("fresh".into(), "fresh".into()));
    assert_eq!(token("acme/other").await, "other");
    assert_eq!(token("Acme/App").await, "fresh");

    let permissions = json!({"contents": "write", "pull_requests": "write"});
    assert_eq!(server.body(1), json!({"repositories": ["app"], "permissions": permissions}));
}

#[tokio::test]
async fn each_obstacle_to_a_token_is_named() {
    let says = |request, status, message: &str| on(request, status, json!({"message": message}));
    let late = "'Expiration time' claim ('exp') is too far in the future";
    let suspended = says(ISSUE, 403, "This installation has been suspended");
    for (script, words) in [
        (vec![says(INSTALLATION, 404, "Not Found")], "is not installed on acme/app"),
        (vec![says(INSTALLATION, 404, "Integration not found")], "_APP_ID"),
        (vec![says(INSTALLATION, 401, "A JSON web token could not be decoded")], "_APP_KEY"),
        (vec![says(INSTALLATION, 401, late)], "clock"),
        (vec![on(INSTALLATION, 200, json!({"id": 42, "permissions": {"metadata": "read"}}))], "\"Contents\""),
        (vec![installed(INSTALLATION), suspended], "Unsuspend"),
    ] {
        let server = Server::start(script).await;
        assert_failure(
            app().token(&client(), &server.web, "acme/app").await,
            ErrorCode::RemoteFailed,
            &[words],
        );
    }
}
