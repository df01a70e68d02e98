//! Keys that their providers give a prefix, so that they can be recognised.

use std::ops::RangeInclusive;

use super::value::{is_base64, is_made_up, is_name_like, is_random, is_url_safe, variety};
use super::{Cursor, Hit, Verdict};
use Alphabet::{Base32, Base62, Base64, Dotted, Hex, Path, UrlSafe};

const ANY: usize = usize::MAX;

pub(super) struct Format {
    kind: &'static str,
    pub prefixes: &'static [&'static str],
    alphabet: Alphabet,
    /// Of what follows the prefix.
    length: RangeInclusive<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Alphabet {
    Hex,
    Base32,
    Base62,
    Base64,
    UrlSafe,
    Dotted,
    Path,
}

const fn format(
    kind: &'static str,
    prefixes: &'static [&'static str],
    alphabet: Alphabet,
    length: RangeInclusive<usize>,
) -> Format {
    Format { kind, prefixes, alphabet, length }
}

pub(super) static FORMATS: &[Format] = &[
    format("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Base62, 30..=255),
    // GitHub allows itself more characters than its tokens have so far.
    format("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Dotted, 36..=ANY),
    format("GitHub token", &["github_pat_"], UrlSafe, 50..=255),
    format(
        "GitLab token",
        &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glagent-"],
        Dotted,
        20..=ANY,
    ),
    format("AWS access key", &["AKIA", "ASIA"], Base32, 16..=16),
    format("Amazon Bedrock key", &["ABSK"], Base64, 100..=280),
    format("Google API key", &["AIza"], UrlSafe, 35..=35),
    format("Google OAuth secret", &["GOCSPX-"], UrlSafe, 28..=28),
    format("Google access token", &["ya29."], Dotted, 40..=ANY),
    format("Azure key", &["AccountKey=", "SharedAccessKey="], Base64, 43..=88),
    format("Anthropic key", &["sk-ant-"], UrlSafe, 32..=ANY),
    format("OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], UrlSafe, 32..=ANY),
    format("OpenRouter key", &["sk-or-v1-"], Hex, 64..=64),
    format("API key", &["sk-"], Base62, 32..=128),
    format("Groq key", &["gsk_"], Base62, 48..=56),
    format("xAI key", &["xai-"], Base62, 70..=90),
    format("Hugging Face token", &["hf_"], Base62, 34..=40),
    format(
        "Slack token",
        &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"],
        UrlSafe,
        24..=ANY,
    ),
    format("Slack webhook", &["hooks.slack.com/services/"], Path, 40..=80),
    format("Discord webhook", &["discord.com/api/webhooks/"], Path, 70..=120),
    format("Stripe key", &["sk_live_", "rk_live_"], Base62, 20..=255),
    format("Stripe test key", &["sk_test_", "rk_test_"], Base62, 20..=255),
    format("Webhook secret", &["whsec_"], Base64, 32..=128),
    format("npm token", &["npm_"], Base62, 36..=36),
    format("PyPI token", &["pypi-"], UrlSafe, 85..=ANY),
    format("RubyGems key", &["rubygems_"], Hex, 48..=48),
    format("Docker token", &["dckr_pat_", "dckr_oat_"], UrlSafe, 27..=64),
    format("SendGrid key", &["SG."], Dotted, 66..=66),
    format("Shopify token", &["shpat_", "shpss_", "shpca_", "shppa_"], Hex, 32..=32),
    format("DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], Hex, 64..=64),
    format("Databricks token", &["dapi"], Hex, 32..=32),
    format("Vault token", &["hvs.", "hvb."], UrlSafe, 24..=ANY),
    format("Grafana token", &["glsa_"], UrlSafe, 41..=41),
    format("Linear key", &["lin_api_"], Base62, 40..=40),
    format("Atlassian token", &["ATATT3"], UrlSafe, 100..=ANY),
    format("age key", &["AGE-SECRET-KEY-1"], Base32, 58..=58),
    // PEM headers in base64, as Kubernetes keeps them: PKCS #8, RSA, EC and OpenSSH.
    format("private key", &["LS0tLS1CRUdJTiBQUklW", "LS0tLS1CRUdJTiBSU0EgUFJJ"], Base64, 100..=ANY),
    format("private key", &["LS0tLS1CRUdJTiBFQyBQUklW", "LS0tLS1CRUdJTiBPUEVOU1NI"], Base64, 100..=ANY),
];

impl Format {
    pub(super) fn read(&self, cursor: &mut Cursor, start: usize) -> Option<Hit> {
        let text = cursor.text;
        let prefix = *self.prefixes.iter().find(|prefix| prefix.as_bytes() == &text[start..cursor.at])?;
        // These are seldom chance, even in the middle of a word.
        let is_unmistakable = prefix.len() > 6 || prefix.starts_with("gh") && self.alphabet == Base62;
        if !is_unmistakable && !starts_a_word(&text[..start]) {
            return None;
        }
        let mut span = cursor.run(|byte| self.alphabet.has(byte));
        // A sentence's full stop.
        span.end -= text[span.clone()].iter().rev().take_while(|byte| **byte == b'.').count();
        let body = &text[span.clone()];
        let goes_on = text.get(span.end).is_some_and(u8::is_ascii_alphanumeric);
        if !self.length.contains(&body.len()) || goes_on || variety(body) < 6 {
            return None;
        }
        // In these alphabets, ordinary names have the right form too.
        let is_name = !matches!(self.alphabet, Hex | Base32) && is_name_like(body);
        if is_name && !is_unmistakable {
            return None;
        }
        let is_live = !is_made_up(body)
            && !prefix.ends_with("_test_")
            && !is_name
            && (is_unmistakable || !is_inside_base64(text, start));
        // A setting's name or a host is no part of the secret.
        let start = if prefix.ends_with(['=', '/']) { span.start } else { start };
        Some(Hit { prefix, ..Hit::new(self.kind, start..span.end, Verdict::certain_if(is_live)) })
    }
}

impl Alphabet {
    fn has(self, byte: u8) -> bool {
        match self {
            Hex => byte.is_ascii_hexdigit(),
            Base32 => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Base62 => byte.is_ascii_alphanumeric(),
            Base64 => is_base64(byte),
            UrlSafe => is_url_safe(byte),
            Dotted => is_url_safe(byte) || byte == b'.',
            Path => is_url_safe(byte) || byte == b'/',
        }
    }
}

/// A JSON Web Token: two objects in base64, and a signature.
pub(super) fn web_token(cursor: &mut Cursor, start: usize) -> Option<Hit> {
    /// `{"sub":"1234567890`, which tutorials take from jwt.io.
    const TUTORIAL: &[u8] = b"eyJzdWIiOiIxMjM0NTY3ODkw";

    let text = cursor.text;
    if !text[start..].starts_with(b"eyJ") {
        return None;
    }
    cursor.run(is_url_safe);
    let claims = &text[cursor.eat(".").then(|| cursor.run(is_url_safe))?];
    let signature = &text[cursor.eat(".").then(|| cursor.run(is_url_safe))?];
    if !claims.starts_with(b"ey") || signature.len() < 16 {
        return None;
    }
    let is_live = !claims.starts_with(TUTORIAL) && is_random(signature) && !is_made_up(signature);
    Some(Hit { prefix: "eyJ", ..Hit::new("JSON Web Token", start..cursor.at, Verdict::certain_if(is_live)) })
}

/// Also after `\n`, `%20` or a terminal's colour code.
fn starts_a_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'%', _, _] | [.., b'[' | b';', b'0'..=b'9', b'm'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Enough encoded data holds every short prefix somewhere.
fn is_inside_base64(text: &[u8], start: usize) -> bool {
    let before = &text[start.saturating_sub(32)..start];
    before.len() == 32
        && before.iter().all(|byte| *byte != b'=' && (is_base64(*byte) || is_url_safe(*byte)))
        && is_random(before)
}
