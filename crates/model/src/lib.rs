//! The gateway between agents and the model provider.
//!
//! An agent holds a [`Pass`] that is good for one job. The provider's key is added here and nowhere else.

mod budget;
mod forward;
mod gateway;
mod provider;
mod tab;
mod trial;

pub use gateway::{Gateway, GatewaySettings, Pass};
pub use provider::{KeyFile, Provider};
pub use tab::Tab;
