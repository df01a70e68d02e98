//! A thread that lives as long as the program, for children that ask to die with their parent.
//!
//! To the kernel that parent is the thread that started them, and tokio lets its own threads come and go.

use std::io;
use std::sync::{LazyLock, mpsc};

use tokio::process::{Child, Command};
use tokio::runtime::Handle;

type Order = (Command, Handle, mpsc::Sender<io::Result<Child>>);

static ORDERS: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
    let (sender, orders) = mpsc::channel::<Order>();
    std::thread::spawn(move || {
        for (mut command, runtime, reply) in orders {
            let _context = runtime.enter();
            drop(reply.send(command.spawn()));
        }
    });
    sender
});

/// Blocks for as long as starting a child does anyway.
pub(crate) fn spawn(command: Command) -> io::Result<Child> {
    let (reply, child) = mpsc::channel();
    drop(ORDERS.send((command, Handle::current(), reply)));
    child.recv().map_err(|_| io::Error::other("the thread that starts children has ended"))?
}
