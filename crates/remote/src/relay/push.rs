//! A user's own push, passed on to the remote.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::Path;
use std::process::Stdio;

use git2::{Oid, Repository};
use pantheon_process::{Process, Scratch};
use pantheon_protocol::{ErrorCode, Failure};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::packet::{self, Band};
use crate::git::{TRANSFER_TIMEOUT, explain, verdicts, words};
use crate::{BranchName, Mirror};

const MOST_REFS: usize = 5000;
const MOST_OPTIONS: usize = 100;
const LONGEST_NAME: usize = 255;
/// GitHub's own limit for a push.
const MOST_PACK_BYTES: u64 = 2 << 30;

const REWRITE_ADVICE: &str =
    "Force pushes and deletions need a grant: `pantheon-engine user set USER --force-push true`.\n";
const DEFAULT_BRANCH_ADVICE: &str = "You may not push to the default branch. Push to another, or ask for a grant: \
    `pantheon-engine user set USER --default-branch true`.\n";

/// What a user may do beyond making refs, and adding commits on top of old ones.
#[derive(Clone, Copy)]
pub struct PushRights {
    /// Force pushes and deletions.
    pub rewrite: bool,
    /// Any change to the default branch.
    pub default_branch: bool,
}

/// A push that has been dealt with.
pub struct Relayed {
    /// The answer to git.
    pub report: Vec<u8>,
    pub updates: Vec<Update>,
}

/// What comes before a push's objects.
pub struct PushRequest {
    updates: Vec<Update>,
    capabilities: Vec<String>,
    options: Vec<String>,
}

/// What a push asked of one ref, and what came of it.
pub struct Update {
    pub reference: String,
    /// Absent for a new ref.
    pub old: Option<Oid>,
    /// Absent for a deletion.
    pub new: Option<Oid>,
    /// It stays an error until the remote says otherwise.
    pub result: Result<(), String>,
}

impl Mirror {
    /// Reads the rest of a push as it streams in, and passes on what the user may do.
    pub async fn receive_pack(
        &self,
        mut request: PushRequest,
        mut body: impl AsyncRead + Unpin,
        rights: PushRights,
        scratch: &Path,
    ) -> Relayed {
        let messages = match self.pass_on(&mut request, &mut body, rights, scratch).await {
            Ok(messages) => messages,
            Err(failure) => format!("{}\n{}", failure.detail, failure.hint.unwrap_or_default()),
        };
        // git reads the report only once it has sent everything.
        let _gone_anyway = tokio::io::copy(&mut body.take(MOST_PACK_BYTES), &mut tokio::io::sink()).await;
        Relayed { report: request.report(&messages), updates: request.updates }
    }

    /// Fills in each update's result, and returns what to show the user.
    async fn pass_on(
        &self,
        request: &mut PushRequest,
        pack: &mut (impl AsyncRead + Unpin),
        rights: PushRights,
        scratch: &Path,
    ) -> Result<String, Failure> {
        // The user's objects stay out of the mirror, which others fetch from, unless the remote takes them.
        let quarantine = Scratch::create(scratch).map_err(Failure::internal)?;
        pantheon_snapshot::overlay(self.repository()?, quarantine.path())?;
        if request.updates.iter().any(|update| update.new.is_some()) {
            self.index_pack(pack, quarantine.path()).await?;
        }

        let (atomic, count) = (request.has("atomic"), request.updates.len());
        let barred = if rights.default_branch { None } else { self.find_default_branch().await? };
        let (mut allowed, mut messages) =
            admit(&mut request.updates, rights, barred.as_ref(), quarantine.path())?;
        if allowed.is_empty() || (atomic && allowed.len() < count) {
            return Ok(messages);
        }

        let mut arguments: Vec<_> = ["push", "--porcelain"]
            .into_iter()
            .chain(atomic.then_some("--atomic"))
            .map(str::to_owned)
            .collect();
        arguments.extend(request.options.iter().map(|option| format!("--push-option={option}")));
        arguments.extend(allowed.iter().filter_map(|update| update.lease()));
        arguments.extend(["--".to_owned(), self.access().route.to_string()]);
        arguments.extend(allowed.iter().map(|update| update.refspec()));
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        for update in &mut allowed {
            update.result =
                Err("no clear answer from the remote; fetch to see whether it arrived".to_owned());
        }
        let output = self.git().run(self.access(), quarantine.path(), &arguments, TRANSFER_TIMEOUT).await?;

        let verdicts = verdicts(&output.stdout);
        if verdicts.is_empty() {
            return Err(explain(self.access(), &output.stderr).await);
        }
        for update in &mut allowed {
            match verdicts.get(update.reference.as_str()) {
                Some(verdict) => update.result = verdict.map_err(str::to_owned),
                // A host may take a push to `refs/for/main` and report it under another name.
                None if output.status.success() => update.result = Ok(()),
                None => {}
            }
        }
        let from_the_remote = output.stderr.lines().filter_map(|line| line.strip_prefix("remote: "));
        messages.extend(from_the_remote.flat_map(|line| [line.trim_end(), "\n"]));
        Ok(messages)
    }

    async fn index_pack(
        &self,
        pack: &mut (impl AsyncRead + Unpin),
        quarantine: &Path,
    ) -> Result<(), Failure> {
        let mut command = self.git().command(quarantine);
        command.args(["index-pack", "--stdin", "--fix-thin", &format!("--max-input-size={MOST_PACK_BYTES}")]);
        let mut process = Process::spawn(command.stdin(Stdio::piped())).map_err(Failure::internal)?;
        let mut input = process.stdin().map_err(Failure::internal)?;
        // If git stops reading, its own error says why.
        let feed = async move { drop(tokio::io::copy(pack, &mut input).await) };
        let ((), output) = tokio::join!(feed, process.finish());
        match output.map_err(Failure::internal)? {
            output if output.status.success() => Ok(()),
            output => Err(Failure::new(
                ErrorCode::InvalidRequest,
                format!("The engine cannot take the push: {}", words(&output.stderr)),
            )),
        }
    }
}

/// Returns the updates that the user may make, and the way to the grants that the others need.
fn admit<'a>(
    updates: &'a mut [Update],
    rights: PushRights,
    barred: Option<&BranchName>,
    quarantine: &Path,
) -> Result<(Vec<&'a mut Update>, String), Failure> {
    let repository = Repository::open_bare(quarantine).map_err(Failure::internal)?;
    let (mut allowed, mut advice) = (Vec::new(), BTreeSet::new());
    for update in updates {
        if barred.is_some_and(|branch| branch.may_be(&update.reference)) {
            update.result = Err("the default branch needs a grant".to_owned());
            advice.insert(DEFAULT_BRANCH_ADVICE);
        } else if let Some(what) = update.rewriting(&repository).filter(|_| !rights.rewrite) {
            update.result = Err(format!("{what} needs a grant"));
            advice.insert(REWRITE_ADVICE);
        } else {
            allowed.push(update);
        }
    }
    Ok((allowed, advice.into_iter().collect()))
}

impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old, new] =
            [self.old, self.new].map(|id| id.map_or_else(|| "none".to_owned(), |id| id.to_string()));
        write!(f, "{} from {old} to {new}: ", self.reference)?;
        match &self.result {
            Ok(()) => f.write_str("done"),
            Err(reason) => write!(f, "not done: {}", words(reason)),
        }
    }
}

impl PushRequest {
    pub async fn read(body: &mut (impl AsyncRead + Unpin)) -> Result<Self, Failure> {
        Self::parse(body).await.map_err(|error| {
            Failure::new(ErrorCode::InvalidRequest, format!("The push cannot be read: {error}."))
        })
    }

    pub fn updates(&self) -> &[Update] {
        &self.updates
    }

    async fn parse(body: &mut (impl AsyncRead + Unpin)) -> std::io::Result<Self> {
        let mut request = Self { updates: Vec::new(), capabilities: Vec::new(), options: Vec::new() };
        // A shallow clone lists where its history ends. The mirror has all of it.
        for line in
            packet::read_section(body, MOST_REFS).await?.iter().filter(|line| !line.starts_with("shallow "))
        {
            let (update, capabilities) = line.split_once('\0').unwrap_or((line, ""));
            request.capabilities.extend(capabilities.split_whitespace().map(str::to_owned));
            request.updates.push(
                Update::parse(update)
                    .ok_or_else(|| std::io::Error::other("a ref or an id in it is not valid"))?,
            );
        }
        // git would apply one line's lease to the other's commit.
        let names: HashSet<_> = request.updates.iter().map(|update| &update.reference).collect();
        if names.len() < request.updates.len() {
            return Err(std::io::Error::other("it names a ref twice"));
        }
        if request.has("push-options") {
            request.options = packet::read_section(body, MOST_OPTIONS).await?;
        }
        Ok(request)
    }

    fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|given| given == capability)
    }

    fn report(&self, messages: &str) -> Vec<u8> {
        let mut status = Vec::new();
        packet::write(&mut status, b"unpack ok\n");
        for Update { reference, result, .. } in &self.updates {
            let line = match result {
                Ok(()) => format!("ok {reference}\n"),
                Err(reason) => format!("ng {reference} {}\n", words(reason)),
            };
            packet::write(&mut status, line.as_bytes());
        }
        status.extend(packet::FLUSH);
        if !self.has("side-band-64k") {
            return status;
        }
        let mut report = Vec::new();
        packet::write_band(&mut report, Band::Message, messages.as_bytes());
        packet::write_band(&mut report, Band::Data, &status);
        report.extend(packet::FLUSH);
        report
    }
}

impl Update {
    fn parse(line: &str) -> Option<Self> {
        let [old, new, reference] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let id = |hex: &str| {
            hex.parse::<Oid>().ok().filter(|_| hex.len() == 40).map(|id| Some(id).filter(|id| !id.is_zero()))
        };
        let is_valid = reference.len() <= LONGEST_NAME
            && reference.starts_with("refs/")
            && git2::Reference::is_valid_name(reference);
        let result = Err("not passed on to the remote".to_owned());
        Some(Self { reference: reference.to_owned(), old: id(old)?, new: id(new)?, result })
            .filter(|_| is_valid)
    }

    /// What the update would do that can lose someone's work, if anything.
    fn rewriting(&self, repository: &Repository) -> Option<&'static str> {
        match (self.old, self.new) {
            (_, None) => Some("a deletion"),
            // It makes git show another object in place of one that is there.
            _ if self.reference.starts_with("refs/replace/") => Some("replacing an object"),
            (None, _) => None,
            (Some(old), Some(new)) if old == new => None,
            _ if self.reference.starts_with("refs/tags/") => Some("moving a tag"),
            (Some(old), Some(new)) => {
                (repository.graph_descendant_of(new, old) != Ok(true)).then_some("a force push")
            }
        }
    }

    /// `old` is only the client's word. The lease holds the remote to it, and without one git forces nothing.
    fn lease(&self) -> Option<String> {
        Some(format!("--force-with-lease={}:{}", self.reference, self.old?))
    }

    fn refspec(&self) -> String {
        format!("{}:{}", self.new.map(|id| id.to_string()).unwrap_or_default(), self.reference)
    }
}
