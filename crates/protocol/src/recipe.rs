use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How one project of a tree is built and tested. Commands are given to `sh -c`, in `folder`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Recipe {
    /// From the tree's root. Empty for the root.
    pub folder: String,
    pub image: String,
    /// For every command. `$HOME` in a value stands for the sandbox's home folder.
    pub env: BTreeMap<String, String>,
    /// Fetch the dependencies, with the network. What they add to the home folder and the tree is cached.
    pub install: Vec<String>,
    /// The files, from the tree's root, on which the result of `install` depends.
    pub manifests: Vec<String>,
    /// In order. They stop at the first failure, unless that is of a `lint` step.
    pub steps: Vec<Step>,
    /// The steps ask for the network.
    pub network: bool,
    pub services: Vec<SideService>,
    /// Runs after the steps, if they pass.
    pub probe: Option<Probe>,
    /// Glob patterns, from `folder`, for the JUnit XML that the steps write.
    pub reports: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub kind: StepKind,
    pub command: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum StepKind {
    Install,
    Build,
    Lint,
    Test,
    Probe,
    /// The user's own command.
    #[serde(other)]
    Run,
}

/// A container beside the steps', such as a database. They reach it by its name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SideService {
    pub name: String,
    pub image: String,
    pub env: BTreeMap<String, String>,
    /// A command in its container that succeeds once it is ready.
    pub ready: Option<String>,
}

/// Starts the project as a server, and expects a 2xx answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Probe {
    pub start: String,
    pub port: u16,
    /// Such as `/healthz`.
    pub route: String,
}
