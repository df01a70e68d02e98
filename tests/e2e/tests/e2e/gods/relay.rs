//! The network between `gods` and the engine, to listen to and to break.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::Desk;

pub struct Relay {
    url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    sent: Vec<u8>,
    connections: Vec<TcpStream>,
    /// The starts of requests that reach the engine, but whose replies are lost. Each applies once.
    doomed: Vec<&'static str>,
    rewrite: Option<(String, String)>,
}

impl Relay {
    pub fn to(desk: &Desk) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let (engine, state) = (desk.engine.api.url.replace("http://", ""), Arc::clone(&relay.state));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                join(client, TcpStream::connect(&engine).unwrap(), Arc::clone(&state));
            }
        });
        relay
    }

    pub fn gods_command(&self, desk: &Desk, args: &[&str]) -> Command {
        let mut command = desk.engine.gods_command(desk.clone.path(), args);
        command.env("PANTHEON_URL", &self.url);
        command
    }

    /// All that `gods` has sent.
    pub fn sent(&self) -> String {
        String::from_utf8_lossy(&self.state.lock().unwrap().sent).into_owned()
    }

    pub fn lose_the_reply_to(&self, request: &'static str) {
        self.state.lock().unwrap().doomed.push(request);
    }

    /// From now on, the engine gets `to` wherever a request holds `from`.
    pub fn rewrite(&self, from: &str, to: &str) {
        self.state.lock().unwrap().rewrite = Some((from.into(), to.into()));
    }

    pub fn cut_all_connections(&self) {
        for connection in self.state.lock().unwrap().connections.drain(..) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }
}

fn join(client: TcpStream, engine: TcpStream, state: Arc<Mutex<State>>) {
    state.lock().unwrap().connections.push(client.try_clone().unwrap());
    let doomed = Arc::new(AtomicBool::new(false));
    let lose_reply = Arc::clone(&doomed);
    copy(engine.try_clone().unwrap(), client.try_clone().unwrap(), move |chunk| {
        (!lose_reply.load(Ordering::SeqCst)).then(|| chunk.to_vec())
    });
    copy(client, engine, move |chunk| {
        let mut state = state.lock().unwrap();
        state.sent.extend(chunk);
        if let Some(place) = state.doomed.iter().position(|start| chunk.starts_with(start.as_bytes())) {
            state.doomed.remove(place);
            doomed.store(true, Ordering::SeqCst);
        }
        Some(match (&state.rewrite, str::from_utf8(chunk)) {
            (Some((from, to)), Ok(text)) => text.replace(from, to).into(),
            _ => chunk.to_vec(),
        })
    });
}

/// Copies what `pass` makes of each chunk, until it gives nothing.
fn copy(mut from: TcpStream, mut to: TcpStream, pass: impl Fn(&[u8]) -> Option<Vec<u8>> + Send + 'static) {
    std::thread::spawn(move || {
        let mut chunk = [0; 16 * 1024];
        while let Ok(length @ 1..) = from.read(&mut chunk) {
            if pass(&chunk[..length]).is_none_or(|passed| to.write_all(&passed).is_err()) {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
