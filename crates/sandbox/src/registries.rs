//! The install's way to package registries: the admin's credentials, proxy and certificates.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use url::Url;

use crate::mask::Mask;
use crate::settings::Variables;

/// Each setting, its file's place in the home folder, and whether the steps need it too: offline, cargo
/// and Maven find a download only under the name of the mirror that it came from.
const FILES: [(&str, &str, bool); 6] = [
    ("PANTHEON_SANDBOX_NPMRC", ".npmrc", false),
    ("PANTHEON_SANDBOX_PIP_CONF", ".config/pip/pip.conf", false),
    ("PANTHEON_SANDBOX_NETRC", ".netrc", false),
    ("PANTHEON_SANDBOX_CARGO_CREDENTIALS", ".cargo/credentials.toml", false),
    ("PANTHEON_SANDBOX_CARGO_CONFIG", ".cargo/config.toml", true),
    ("PANTHEON_SANDBOX_MAVEN_SETTINGS", ".m2/settings.xml", true),
];
/// A shorter one would be found in innocent files, so it is hidden only with the text around it.
const SHORTEST_SECRET: usize = 8;

static SECRET_FORMS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r#"(?i)(?:token|password|_auth|secret-key)["']?[ \t]*=[ \t]*["']?(?:(?:Bearer|Basic) )?([^\s"']+)"#,
        r#"\bpassword\s+"?([^\s"=]+)"#,
        r"<(?:password|passphrase|value)>\s*(?:(?:Bearer|Basic) )?([^<]*[^<\s])",
        r"://(?:[^\s/:@]*:)?([^\s/]+)@",
    ]
    .map(|form| Regex::new(form).expect("it is valid"))
});
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"://([^\s/:@]*):([^\s/]+)@|login\s+(\S+)\s+password\s+(\S+)").expect("it is valid")
});

/// A path in the home folder, and the file's content.
pub type HomeFile = (&'static str, Vec<u8>);

#[derive(Clone)]
pub struct Registries {
    pub files_for_install: Vec<HomeFile>,
    /// With their secrets starred out.
    pub files_for_steps: Vec<HomeFile>,
    /// It may hold a password.
    pub proxy: Option<Url>,
    pub no_proxy: Vec<String>,
    /// PEM text.
    pub extra_ca: Option<String>,
    pub mask: Mask,
}

impl Registries {
    pub fn read(variables: &Variables) -> Result<Self, String> {
        let proxy = proxy(variables)?;
        let mut secrets: Vec<_> = proxy.iter().flat_map(|url| secrets_in(url.as_str())).collect();
        let (mut files_for_install, mut files_for_steps) = (Vec::new(), Vec::new());
        for (name, path, is_for_steps) in FILES {
            let Some(text) = variables.lines(name)?.map(|text| text + "\n") else { continue };
            secrets.extend(secrets_in(&text));
            files_for_steps.extend(is_for_steps.then(|| (path, without_secrets(&text))));
            files_for_install.push((path, text.into_bytes()));
        }
        let extra_ca = variables.lines("PANTHEON_EXTRA_CA")?;
        if extra_ca.as_ref().is_some_and(|text| !text.contains("-----BEGIN CERTIFICATE-----")) {
            return Err("PANTHEON_EXTRA_CA holds no certificate. Give the text that begins with -----BEGIN CERTIFICATE-----, or its file's path in PANTHEON_EXTRA_CA_FILE.".into());
        }
        let listed =
            ["PANTHEON_NO_PROXY", "NO_PROXY", "no_proxy"].iter().find_map(|name| variables.text(name));
        let no_proxy = (listed.unwrap_or_default().split([',', ';', ' ']))
            .filter(|host| !host.is_empty())
            .map(|host| host.trim_start_matches("*.").to_owned())
            .collect();
        Ok(Self { files_for_install, files_for_steps, proxy, no_proxy, extra_ca, mask: Mask::new(secrets)? })
    }
}

fn proxy(variables: &Variables) -> Result<Option<Url>, String> {
    let own = variables.lines("PANTHEON_PROXY")?.map(|text| ("PANTHEON_PROXY", text));
    let usual =
        || ["HTTPS_PROXY", "https_proxy"].into_iter().find_map(|name| Some((name, variables.text(name)?)));
    let Some((name, text)) = own.or_else(usual) else { return Ok(None) };
    let url = Url::parse(&if text.contains("://") { text } else { format!("http://{text}") }).ok();
    let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
    url.map(Some).ok_or_else(|| format!("{name} must be a URL like http://proxy.example.com:3128."))
}

/// As they are written, and as tools print and send them.
fn secrets_in(text: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    for found in SECRET_FORMS.iter().flat_map(|form| form.captures_iter(text)) {
        secrets.push(found[usize::from(found[1].len() >= SHORTEST_SECRET)].to_owned());
        secrets.extend(Some(percent_decoded(&found[1])).filter(|plain| plain.len() >= SHORTEST_SECRET));
    }
    for (_, [user, password]) in LOGIN.captures_iter(text).map(|found| found.extract()) {
        secrets.push(BASE64_STANDARD.encode(percent_decoded(&format!("{user}:{password}"))));
    }
    secrets
}

fn without_secrets(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let secrets =
        SECRET_FORMS.iter().flat_map(|form| form.captures_iter(text)).filter_map(|found| found.get(1));
    secrets.for_each(|secret| bytes[secret.range()].fill(b'*'));
    bytes
}

fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use crate::settings::tests::read;

    #[test]
    fn the_secret_of_each_kind_of_file_is_found() {
        let secret = ["made", "up", "word"].join("-");
        for (name, form) in [
            ("PANTHEON_SANDBOX_NPMRC", "//packages.test/:_authToken=@@"),
            ("PANTHEON_SANDBOX_PIP_CONF", "[global]\\nindex-url = https://me:@@@packages.test/simple"),
            ("PANTHEON_SANDBOX_NETRC", "machine packages.test login me password @@"),
            ("PANTHEON_SANDBOX_CARGO_CREDENTIALS", "[registries.own]\ntoken = \"Bearer @@\""),
            ("PANTHEON_SANDBOX_MAVEN_SETTINGS", "<id>packages.test</id><password>@@</password>"),
            ("PANTHEON_PROXY", "me:@@@proxy.test:3128"),
        ] {
            let mut registries = read(&[(name, &form.replacen("@@", &secret, 1))]).unwrap().registries;
            let shown = registries.mask.whole(format!("packages.test {secret}").as_bytes());
            assert_eq!(shown, b"packages.test ************", "{name}");
        }
    }

    #[test]
    fn the_steps_get_a_mirror_s_name_without_its_password() {
        let text = "<id>own</id><password>pw</password>";
        let registries = read(&[("PANTHEON_SANDBOX_MAVEN_SETTINGS", text)]).unwrap().registries;
        assert_eq!(registries.files_for_steps[0].1, b"<id>own</id><password>**</password>\n");
    }
}
