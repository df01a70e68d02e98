//! What this machine lacks. System packages are the user's to install, so these only say how.

use std::env;
use std::path::{Path, PathBuf};

use crate::docker;
use crate::shell::{Run, command};
use crate::tools::{self, CondaTool};

pub struct Lack {
    pub what: &'static str,
    pub remedy: &'static str,
}

pub fn lacks_for_ssh() -> Vec<Lack> {
    let sshd = setting("PANTHEON_TEST_SSHD").unwrap_or_else(|| "/usr/sbin/sshd".into());
    lacking([(sshd.is_file(), "sshd", "install openssh-server, or set PANTHEON_TEST_SSHD")])
}

pub fn lacks_for_rust() -> Vec<Lack> {
    let mut lacks = lacks_for_tls();
    let has_postgres = test_postgres::programs().is_some();
    lacks.extend(lacking([(
        has_postgres,
        "PostgreSQL",
        "install postgresql, or set PANTHEON_TEST_POSTGRES",
    )]));
    lacks
}

fn lacks_for_tls() -> Vec<Lack> {
    lacking([(has_program("openssl"), "openssl", "install openssl")])
}

pub fn lacks_for_secret_service() -> Vec<Lack> {
    lacking([
        (has_program("dbus-daemon") && has_program("dbus-send"), "D-Bus", "install dbus-daemon and dbus-bin"),
        (has_program("gnome-keyring-daemon"), "GNOME Keyring", "install gnome-keyring"),
        (has_program("secret-tool"), "secret-tool", "install libsecret-tools"),
    ])
}

pub fn lacks_for_packages() -> Vec<Lack> {
    let mut lacks = lacks_for_browser();
    lacks.extend(lacks_for_tls());
    lacks
}

pub fn lacks_for_mounts() -> Vec<Lack> {
    let can_mount =
        command("unshare").args(["--mount", "mount", "-t", "tmpfs", "tmpfs", "/tmp"]).read().is_ok();
    lacking([(can_mount, "the right to mount", "run them as root in a virtual machine")])
}

pub fn lacks_for_go() -> Vec<Lack> {
    lacking([(can_have(&tools::GO), "Go", "install micromamba, or set PANTHEON_TEST_GO")])
}

pub fn lacks_for_gitea() -> Vec<Lack> {
    lacking([(can_have(&tools::GITEA), "Gitea", "install micromamba, or set PANTHEON_TEST_GITEA")])
}

pub fn lacks_for_llama() -> Vec<Lack> {
    lacking([
        (can_have(&tools::LLAMA), "llama.cpp", "install micromamba, or set PANTHEON_TEST_LLAMA"),
        (has_program("curl"), "curl", "install curl"),
    ])
}

pub fn lacks_for_schemathesis() -> Vec<Lack> {
    let has_venv = command("python3").args(["-c", "import ensurepip"]).read().is_ok();
    lacking([(has_venv, "Python with venv", "install python3-venv")])
}

pub fn lacks_for_browser() -> Vec<Lack> {
    let chromium = match setting("PANTHEON_TEST_CHROMIUM") {
        Some(path) => path.is_file(),
        None => ["chromium", "chromium-browser", "google-chrome"].into_iter().any(has_program),
    };
    let mut lacks = lacking([(chromium, "Chromium", "install chromium, or set PANTHEON_TEST_CHROMIUM")]);
    lacks.extend(lacks_for_code_server());
    lacks
}

pub fn lacks_for_docker() -> Vec<Lack> {
    if setting(docker::VARIABLE).is_some() {
        return Vec::new();
    }
    let mut lacks = lacks_for_own_engine();
    lacks.extend(lacks_for_go());
    lacks.extend(lacks_for_code_server());
    lacks
}

pub fn lacks_for_compose() -> Vec<Lack> {
    let mut lacks = lacks_for_browser();
    lacks.extend(lacks_for_tls());
    lacks.extend(lacks_for_gitea());
    lacks.extend(lacks_for_own_engine());
    lacks.extend(lacking([(
        can_have(&tools::CADDY),
        "Caddy",
        "install micromamba, or set PANTHEON_TEST_CADDY",
    )]));
    lacks.extend(lacking([(
        can_have(&tools::COMPOSE),
        "Compose and Buildx",
        "install micromamba, or set PANTHEON_TEST_COMPOSE",
    )]));
    lacks
}

pub fn lacks_for_helm() -> Vec<Lack> {
    lacking([(
        can_have(&tools::KUBERNETES),
        "Helm and kube-apiserver",
        "install micromamba, or set PANTHEON_TEST_KUBERNETES",
    )])
}

pub fn lacks_for_shellcheck() -> Vec<Lack> {
    lacking([(has_program("shellcheck"), "shellcheck", "install shellcheck")])
}

/// A path from the environment. An empty variable counts as unset.
pub fn setting(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

fn lacks_for_code_server() -> Vec<Lack> {
    lacking([(
        can_have(&tools::CODE_SERVER),
        "code-server",
        "install micromamba, or set PANTHEON_TEST_CODE_SERVER",
    )])
}

fn lacks_for_own_engine() -> Vec<Lack> {
    let is_root = command("id").arg("-u").read().is_ok_and(|id| id.trim_ascii() == b"0");
    lacking([
        (cfg!(target_os = "linux") && is_root, "root on Linux", "run them in a Debian 12 virtual machine"),
        (has_program("dockerd") && has_program("docker"), "Docker", "install docker.io"),
        (
            // The tests' own Docker engine would remove this bridge.
            !Path::new("/sys/class/net/docker0").exists(),
            "a machine with no other Docker engine",
            "stop Docker and run `ip link delete docker0`, or use a virtual machine",
        ),
        (has_program("iptables"), "iptables", "install iptables"),
        (has_program("mmdebstrap"), "mmdebstrap", "install mmdebstrap"),
    ])
}

fn can_have(tool: &CondaTool) -> bool {
    match setting(tool.variable) {
        Some(path) => path.exists(),
        None => tool.is_installed() || has_program("micromamba"),
    }
}

fn has_program(name: &str) -> bool {
    find_program(name).is_some()
}

fn lacking<const N: usize>(needs: [(bool, &'static str, &'static str); N]) -> Vec<Lack> {
    needs.into_iter().filter(|(met, ..)| !met).map(|(_, what, remedy)| Lack { what, remedy }).collect()
}
