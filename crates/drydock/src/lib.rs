//! The service that alone holds the Docker socket, and its client.

mod remote;
mod secret;
mod service;
mod wire;

#[cfg(test)]
mod tests;

pub use remote::Remote;
pub use secret::Secret;
pub use service::router;
pub use wire::HEALTH;
