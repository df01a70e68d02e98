//! An ordinary program under the launcher, standing for a claude that has been taken over.

use std::fs;
use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::PathBuf;

use super::launcher::{BOTH_LAYERS, Cell};
use super::{compile, utf8};
use crate::harness::{Output, command, program, write};

const LANDLOCK: &[&str] = &["--landlock"];
const SECCOMP: &[&str] = &["--seccomp"];
const OPEN: &str = "open";

struct Doors {
    cell: Cell,
    program: PathBuf,
}

impl Doors {
    fn new() -> Self {
        let cell = Cell::new();
        Self { program: compile(&cell.path(""), "door", include_str!("door.c")), cell }
    }

    fn attempt(&self, layers: &[&str], door: &str, target: &str) -> String {
        Output::of(self.cell.command(layers, &self.program).args([door, target]))
            .success()
            .stdout
            .trim()
            .into()
    }

    /// The door is shut by these layers, and open without them.
    #[track_caller]
    fn assert_shut(&self, layers: &[&str], door: &str, target: &str) {
        assert_ne!(self.attempt(layers, door, target), OPEN, "{door} {target} under {layers:?}");
        assert_eq!(self.attempt(&[], door, target), OPEN, "{door} {target} unconfined");
    }

    /// What the engine reports must be what a program meets, also on a kernel that leaves the door open.
    #[track_caller]
    fn assert_as_probed(&self, finding: &str, door: &str, target: &str) {
        let folder = tempfile::tempdir().unwrap();
        let mut probe = command(program("pantheon-engine"), folder.path());
        let is_confined = Output::of(probe.arg("probe-confinement")).json()[finding].as_bool().unwrap();
        assert_eq!(self.attempt(BOTH_LAYERS, door, target) != OPEN, is_confined, "{door} {target}");
        assert_eq!(self.attempt(&[], door, target), OPEN, "{door} {target} unconfined");
    }
}

#[test]
fn nothing_is_sent_by_tcp_or_udp() {
    let doors = Doors::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let ports = [("tcp", tcp.local_addr()), ("udp", udp.local_addr())];
    let ports = ports.map(|(door, address)| (door, address.unwrap().port().to_string()));

    for (door, port) in &ports {
        assert_ne!(doors.attempt(BOTH_LAYERS, door, port), OPEN);
        doors.assert_shut(SECCOMP, door, port);
    }

    // Only the two unconfined attempts arrived.
    tcp.accept().unwrap();
    udp.recv(&mut [0]).unwrap();
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn signals_and_other_unix_sockets_are_shut_where_the_probe_says_so() {
    let doors = Doors::new();
    let (gateway, other) = (doors.cell.path("gateway"), doors.cell.path("other"));
    let _listeners = [
        UnixListener::bind(&gateway).unwrap(),
        UnixListener::bind(&other).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(utf8(&other)).unwrap()).unwrap(),
    ];

    assert_eq!(doors.attempt(BOTH_LAYERS, "unix", utf8(&gateway)), OPEN);
    doors.assert_as_probed("unix_sockets_are_confined", "unix", utf8(&other));
    // One version of Landlock brought both.
    doors.assert_as_probed("signals_are_confined", "abstract", utf8(&other));
    doors.assert_as_probed("signals_are_confined", "signal", &std::process::id().to_string());
}

#[test]
fn only_its_own_folders_can_be_read_and_written() {
    let doors = Doors::new();
    let (key, engine) = (doors.cell.path("key-beside-the-socket"), program("pantheon-engine"));
    write(&key, "");
    write(&doors.cell.path("work/mine"), "");

    for (door, target) in [("read", "mine"), ("read", "."), ("write", "new"), ("write", "../home/new")] {
        assert_eq!(doors.attempt(BOTH_LAYERS, door, target), OPEN, "{door} {target}");
    }
    let environment = format!("/proc/{}/environ", std::process::id());
    for target in
        [utf8(&key), utf8(&engine), &environment, "..", "/proc/self/status", "/etc", "/usr", "/usr/lib"]
    {
        doors.assert_shut(LANDLOCK, "read", target);
    }
    for (door, target) in [("write", utf8(&key)), ("write", "../new"), ("hardlink", utf8(&key))] {
        doors.assert_shut(LANDLOCK, door, target);
    }
}

#[test]
fn its_folders_hold_only_plain_files_that_do_not_run() {
    let doors = Doors::new();
    for copy in ["work/copy", "home/copy"] {
        // Built anew, since a copy that this process had open for writing could be too busy to run.
        let built = compile(&doors.cell.path(""), "copy", include_str!("door.c"));
        fs::rename(built, doors.cell.path(copy)).unwrap();
        doors.assert_shut(LANDLOCK, "run", utf8(&doors.cell.path(copy)));
    }
    doors.assert_shut(LANDLOCK, "symlink", "link");
    doors.assert_shut(LANDLOCK, "fifo", "fifo");
}

#[test]
fn system_calls_that_lead_around_landlock_are_shut() {
    let doors = Doors::new();
    let outside = doors.cell.path("outside");
    write(&outside, "kept");

    let mode = || fs::metadata(&outside).unwrap().permissions();
    let before = mode();
    doors.attempt(SECCOMP, "chmod", utf8(&outside));
    assert_eq!(mode(), before);
    doors.attempt(&[], "chmod", utf8(&outside));
    assert_ne!(mode(), before);

    doors.assert_shut(SECCOMP, "truncate", utf8(&outside));
    doors.assert_shut(SECCOMP, "limits", &std::process::id().to_string());
    for door in ["netlink", "memory", "outlive"] {
        doors.assert_shut(SECCOMP, door, "");
    }
    // Some machines deny these to everyone, so the filter is known by its answer.
    for door in ["ptrace", "io_uring", "namespace"] {
        assert_eq!(doors.attempt(SECCOMP, door, ""), "Function not implemented", "{door}");
    }
}
