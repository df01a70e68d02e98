use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use super::{BASE32, BASE62, HEX, generated, key_lines, token, utf16, vault};
use crate::{Finding, added, mask};

fn kinds(text: &str) -> Vec<&'static str> {
    added(b"", text.as_bytes()).into_iter().map(|finding| finding.kind).collect()
}

/// Puts a value where `§` is, and expects exactly that to be hidden.
#[track_caller]
fn check(frame: &str, value: &str, expected: &[&str]) {
    let text = frame.replace('§', value);
    assert_eq!(mask(&text), frame.replace('§', "[secret]"));
    assert_eq!(kinds(&text), expected, "{text}");
}

#[test]
fn providers_keys_are_found_wherever_they_stand() {
    for (kind, prefix, alphabet, length) in [
        ("GitHub token", "ghs_", BASE62, 36),
        ("GitHub token", "ghs_81407_", BASE62, 300),
        ("GitHub token", "github_pat_", BASE62, 82),
        ("GitLab token", "glpat-", BASE62, 20),
        ("AWS access key", "AKIA", BASE32, 16),
        ("Google API key", "AIza", BASE62, 35),
        ("Anthropic key", "sk-ant-api03-", BASE62, 95),
        ("OpenAI key", "sk-proj-", BASE62, 156),
        ("API key", "sk-", BASE62, 48),
        ("Slack token", "xoxb-4071953826-", BASE62, 24),
        ("Stripe key", "sk_live_", BASE62, 24),
        ("npm token", "npm_", BASE62, 36),
        ("PyPI token", "pypi-", BASE62, 150),
        ("Hugging Face token", "hf_", BASE62, 34),
        ("SendGrid key", "SG.", BASE62, 66),
        ("Shopify token", "shpat_", HEX, 32),
        ("JSON Web Token", "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.", BASE62, 43),
    ] {
        let key = format!("{prefix}{}", generated(alphabet, length, 1));
        for frame in ["§", "Use §.", "token = '§'", "\"a\\n§\"", "?q=%20§&b", "\x1b[32m§\x1b[0m", "密钥§。"]
        {
            check(frame, &key, &[kind]);
        }
    }
    check("AccountName=a;AccountKey=§;B=c", &(generated(BASE62, 86, 1) + "=="), &["Azure key"]);
}

#[test]
fn chance_seldom_makes_a_real_key_pass_for_an_example() {
    let missed = |frame: &str, alphabet, length| {
        (0..1000)
            .filter(|seed| kinds(&frame.replace('§', &generated(alphabet, length, *seed))).is_empty())
            .count()
    };
    assert_eq!(missed("ghp_§", BASE62, 36), 0);
    assert_eq!(missed("AKIA§", BASE32, 16), 0);
    assert_eq!(missed("glpat-§", BASE62, 20), 0);
    assert!(missed("api_key = '§'", HEX, 32) <= 10);
    assert!(missed("password = '§'", BASE62, 16) <= 100);
}

#[test]
fn generated_values_are_found_by_their_names() {
    let value = generated(BASE62, 32, 2);
    for frame in [
        "API_KEY=§\r\n",
        "export AWS_SECRET_ACCESS_KEY=§ # live",
        "  client_secret: §",
        "secret_key_base = \"§\"",
        "{\"accessToken\":\"§\",\"a\":1}",
        "\"{\\\"api_key\\\": \\\"§\\\"}\"",
        "const TOKEN: &'static str = \"§\";",
        "var apiKey string = `§`",
        "config['api-key'] = b'§'",
        "'auth_token' => '§',",
        "<apiKey>§</apiKey>",
        "<add key=\"ApiKey\" value=\"§\" />",
        "- name: API_TOKEN\n  value: §",
        "GET /a?access_token=§&b=1",
        "//registry.example.com/:_authToken=§",
        "-H 'X-Api-Key: §'",
    ] {
        check(frame, &value, &["key or token"]);
    }
    check("DB_PASSWORD=§", "k9$Tz&q2(Lw;7xR", &["password"]);
    check("Server=a;Pwd=§;B=c", &value, &["password"]);
    check("postgres://app:§@db.acme.com/app", "v7Kq@2mZp9", &["password in a URL"]);
    check("> Authorization: Bearer §\r\n", &value, &["bearer token"]);
    check("Authorization: token §", &value, &["bearer token"]);
    check(
        "\"authorization\": \"Basic §\"",
        &STANDARD.encode(format!("app:{value}")),
        &["password in a header"],
    );
}

#[test]
fn what_may_be_a_secret_is_hidden_but_stops_no_push() {
    for (frame, value) in [
        ("password = '§'", "swordfish"),
        ("POSTGRES_PASSWORD=§", "letmein"),
        ("password: §", "hunter22"),
        ("define('DB_PASSWORD', '§');", "hunter22"),
        ("passphrase = \"§\"", "correct horse battery"),
        ("password = \"§\"", "пароль2024"),
        ("redis://:§@localhost", "s3cr3tw0rd"),
        ("Authorization: Basic §", "dXNlcjpwYXNz"),
        ("login --password §", &generated(BASE62, 20, 1)),
        ("key = '§'", &generated(HEX, 32, 1)),
        ("Cookie: sessionid=§; a=b", &generated(BASE62, 32, 1)),
        ("§", &format!("sk_test_{}", generated(BASE62, 24, 1))),
    ] {
        check(frame, value, &[]);
    }
}

#[test]
fn examples_and_checksums_stop_no_push() {
    let (hex, base64) = (generated(HEX, 40, 1), generated(BASE62, 86, 1));
    for text in [
        format!("ghp_{}", "x".repeat(36)),
        format!("ghp_{}", &BASE62[..36]),
        format!("AKIA{}EXAMPLE", "IOSFODNN7"),
        format!("aws_secret_access_key = {}EXAMPLEKEY", &base64[..30]),
        format!("sk-ant-{}", "api03-put-the-key-from-the-console-here"),
        format!("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.{}", &base64[..43]),
        format!("\"js-token\": \"sha512-{base64}==\""),
        format!("  AppAuth: {hex}\n  JSONWebToken: {hex}"),
        format!("github.com/acme/token v1.2.0 h1:{}=", &base64[..43]),
        format!("\"LockToken\": \"{hex}\", \"Cloud::Secret\": \"{hex}\""),
        format!("-----BEGIN PRIVATE {}-----\nEXAMPLE{}\n-----END", "KEY", &base64[..57]),
        format!("PublicKeyToken={}", &hex[..32]),
        format!("token_address = '0x{hex}'"),
        format!("-----BEGIN PRIVATE {}-----\n{}...\n-----END", "KEY", &base64[..64]),
    ] {
        assert_eq!(kinds(&text), [""; 0], "{text}");
    }
}

#[test]
fn code_and_stand_ins_are_left_alone() {
    for text in [
        "api_key = '<your key>'",
        "TOKEN=${TOKEN}",
        "password: \"{{ vault_password }}\"",
        "PASSWORD=changeme",
        "PASSWORD=$DB_PASSWORD",
        "postgres://user:password@localhost",
        "http://localhost:8080?to=a@b.com",
        "git@github.com:acme/app.git",
        "password = getPassword2(user)",
        "password = self.password1",
        "token = base64.b64encode(raw)",
        "password: String,",
        "private_key: ed25519.Ed25519PrivateKey,",
        "arn:aws:secretsmanager:*:*:secret:rds-beta-us-east-1!*",
        "TOKEN = r'[!#$%&*+^_|~0-9A-Za-z]{1,}'",
        "id_token: string2().optional(),",
        "pattern: -----BEGIN PRIVATE KEY-----.+, PrivateKeyPassphrase: {",
        "EC_KEY *d2i_ECPrivateKey(EC_KEY **out);",
        "pub const NETLINK_KEY: _bindgen_ty_3 = _bindgen_ty_3::KEY;",
        "a two-pass memchr2+SWAR search",
        "  nToken = sqlite3Strlen30NN(p->u.zToken)+1;",
        "const tokenValue = collectASequenceOfBytes(",
        "highs_and_lows_of_the_week_in_all_the_regions_2",
        "\"password\": \"Enter a password\"",
        "\"password\": \"密码\"",
        "password_file = '/run/secrets/db1'",
        "TOKEN_VARIABLE = 'GITHUB_TOKEN'",
        "\"jsonwebtoken\": \"^9.0.0-beta.1\"",
        "Authorization: Bearer $TOKEN",
        "the bearer authentication scheme",
        "mask-image and task-0123456789abcdef0123456789abcdef",
        "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parsePrivateKeyFromPemEncodedString(pem) }",
        "token = 'PANTHEON_SECRET_3fa91c07be52'",
    ] {
        assert_eq!(mask(text), text);
        assert_eq!(kinds(text), [""; 0], "{text}");
    }
}

#[test]
fn a_private_key_is_one_secret_however_it_is_quoted() {
    let mut fingerprints = Vec::new();
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let lines = key_lines(label);
        let hidden = [&lines[0], "[secret]", "[secret]", "[secret]", "[secret]", &lines[5]];
        for joint in ["\n", "\r\n    ", "\\n", "\\\\r\\\\n", "\\n\" +\n  \"", "');\nb.append('", " ", "\n# "]
        {
            assert_eq!(mask(&lines.join(joint)), hidden.join(joint));
            let [finding] = added(b"", lines.join(joint).as_bytes()).try_into().unwrap();
            assert_eq!((finding.kind, finding.masked.as_str()), ("private key", "********"));
            fingerprints.push(finding.fingerprint);
            assert_eq!(added(lines.join("\n").as_bytes(), lines.join(joint).as_bytes()), []);
        }
        assert_eq!(mask(&lines[..3].join("\n")), hidden[..3].join("\n"));
        assert_eq!(mask(&lines[2..].join("\n")), hidden[2..].join("\n"));
        check("tls: §", &STANDARD.encode(key_lines("RSA PRIVATE KEY").join("\n")), &["private key"]);
    }
    fingerprints.dedup();
    assert_eq!(fingerprints.len(), 1);
    let certificate = key_lines("CERTIFICATE").join("\n");
    assert_eq!(mask(&certificate), certificate);
}

#[test]
fn only_new_values_are_findings() {
    let (old, new) = (token(1), token(2));
    let after = format!("moved = '{old}'\r\n\r\na = '{new}'\r\nb = '{new}'\r\n");
    let expected = [Finding {
        line: 3,
        kind: "GitHub token",
        masked: "ghp_********".to_owned(),
        fingerprint: hex::encode(Sha256::digest(&new)),
    }];
    assert_eq!(added(old.as_bytes(), after.as_bytes()), expected);
    assert_eq!(added(&utf16(&old, u16::to_be_bytes), &utf16(&after, u16::to_le_bytes)), expected);
    assert_eq!(added(old.as_bytes(), &[b"\xFF\xFE", after.as_bytes()].concat()), expected);

    let value = generated(BASE62, 32, 1);
    assert_eq!(added(format!("x = '{value}'").as_bytes(), format!("token = '{value}'").as_bytes()), []);
}

#[test]
fn the_shipped_templates_hold_nothing_to_hide() {
    let templates = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../prompts/templates"));
    let files = templates.into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let texts: Vec<_> = files.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect();
    assert!(!texts.is_empty());
    for text in texts {
        assert_eq!(mask(&text), text);
    }
}

#[test]
fn a_uuid_is_hidden_but_stops_a_push_only_as_a_services_key() {
    let random = [8, 4, 4, 4, 12].map(|length| generated(HEX, length, length + 3)).join("-");
    let printed = "550e8400-e29b-41d4-a716-446655440000";
    for (names, value, findings) in [
        ("reset_token api_key SNYK_TOKEN", printed, 0),
        ("reset_token token inviteToken CSRF_TOKEN", &random, 0),
        ("HEROKU_API_KEY SNYK_TOKEN client_secret serverToken", &random, 1),
    ] {
        for line in names.split(' ').map(|name| format!("{name} = \"{value}\"")) {
            assert_eq!(added(b"", line.as_bytes()).len(), findings, "{line}");
            assert!(!vault().hide(&line).contains(value), "{line}");
        }
    }
}

#[test]
fn a_number_with_its_type_is_no_password() {
    let line = "pub const CANNOT_DECRYPT_PASSWORD: i32 = -2147212282i32;";
    assert_eq!(mask(line), line);
}
