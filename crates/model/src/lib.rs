//! The gateway between agents and the model provider.
//!
//! An agent holds a [`Pass`] that is good for one job. The provider's key is added here and nowhere else.
//! Each call is admitted, reserved against the budgets, sent, metered and settled on the job's [`Tab`].

mod admission;
mod budget;
mod call;
mod gateway;
mod meter;
mod prices;
mod provider;
mod retry;
mod serve;
mod tab;
mod trial;
mod upstream;

#[cfg(test)]
mod tests;

pub use gateway::{Gateway, GatewaySettings, Pass};
pub use prices::Prices;
pub use provider::{KeyFile, Provider};
pub use tab::Tab;
