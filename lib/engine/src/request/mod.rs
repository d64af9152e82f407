//! What each command asks: an edit of the recorded Spec, and a goal for the plan.

mod adopt;
mod alt_names;
mod apply;
mod argument;
mod env;
mod hosts;
mod images;
mod maintain;
mod readdress;
mod rebuild;
mod registry_login;
mod restore;
mod rollback;
mod run;
mod undone;
mod uninstall;
mod uninstall_key;
mod via;

use caulk_base::{Diagnostic, Diagnostics, Limits};
use caulk_plan::{Goal, Operation};
use caulk_spec::edit::Retained;
use caulk_spec::record::AppliedBundle;
use caulk_spec::{Address, Credentials, Host, Moves, Record, Spec, Ssh};

pub use adopt::AdoptRequest;
pub use apply::ApplyRequest;
pub use argument::ImageArgument;
pub use env::EnvRequest;
pub use maintain::MaintainRequest;
pub use rebuild::RebuildRequest;
pub use restore::RestoreRequest;
pub use rollback::RollbackRequest;
pub use run::{RunImage, RunRequest};
use uninstall_key::SpentUninstalls;

use crate::catalog::StoreCatalog;
use crate::kubernetes::SnapshotFile;
use crate::storage::Folder;
use crate::{Cluster, Context, Observer};

/// `login` is what the command line says of SSH.
pub enum Request {
    Run(Box<RunRequest>),
    Apply(Box<ApplyRequest>),
    Adopt(Box<AdoptRequest>),
    Add {
        hosts: Vec<Host>,
        login: Ssh,
    },
    /// With `force`, a host that cannot be cleaned for any reason is forgotten.
    Delete {
        addresses: Vec<Address>,
        login: Ssh,
        force: bool,
    },
    Uninstall {
        images: Vec<String>,
        apps: Vec<String>,
        login: Ssh,
    },
    Reset {
        login: Ssh,
        force: bool,
    },
    /// More names for the API servers' certificates.
    AltNames(Vec<String>),
    RenewCertificates,
    Restore(RestoreRequest),
    Rebuild(Box<RebuildRequest>),
    Readdress {
        moves: Vec<Moves>,
        login: Ssh,
    },
    Rollback(RollbackRequest),
    Maintain(MaintainRequest),
    PruneRegistry,
}

#[derive(Default)]
pub(crate) struct Intent {
    pub(crate) goal: Goal,
    /// What the history shows of the request. It holds names, and never a value.
    pub(crate) description: String,
    pub(crate) bundle: Option<AppliedBundle>,
    pub(crate) retained: Vec<Retained>,
    /// Whether the user has given `--force`.
    pub(crate) force: bool,
    /// Whether the goal is to remove every image that the Spec lacks, even one found later.
    pub(crate) removes_strays: bool,
    pub(crate) spent_uninstalls: SpentUninstalls,
    /// The file that a restore or a rebuild reads.
    pub(crate) snapshot: Option<SnapshotFile>,
}

impl Intent {
    pub(crate) fn ends_cluster(&self) -> bool {
        self.goal.operation == Operation::Reset
    }

    /// The images that have nothing left to do once the plan has succeeded.
    pub(crate) fn finished_images(&self) -> Vec<String> {
        self.goal.images.difference(&self.goal.skipped_images).cloned().collect()
    }
}

/// Writes a request into a copy of the record. It asks no host.
struct Editor<'a> {
    record: Record,
    credentials: &'a mut Credentials,
    context: &'a Context,
    folder: &'a Folder,
    catalog: &'a StoreCatalog,
    observer: &'a dyn Observer,
}

impl Request {
    /// Returns the record with the wanted Spec in it. The cluster gains only the request's secrets.
    pub(crate) fn interpret(
        self,
        cluster: &mut Cluster<'_>,
        catalog: &StoreCatalog,
        observer: &dyn Observer,
    ) -> Result<(Record, Intent), Diagnostics> {
        match &self {
            Self::Run(_) | Self::Adopt(_) => {}
            Self::Apply(request) if request.file.is_some() => {}
            Self::AltNames(_)
            | Self::RenewCertificates
            | Self::Restore(_)
            | Self::Rebuild(_)
            | Self::Maintain(_) => {
                cluster.require_kubernetes()?;
            }
            Self::PruneRegistry => _ = cluster.require_kubernetes()?,
            _ => cluster.require_record()?,
        }
        let is_rollback = matches!(self, Self::Rollback(_));
        let is_finished = is_rollback && cluster.has_finished_its_images(catalog);
        let mut editor = Editor {
            record: cluster.record_with_present_state(catalog)?,
            credentials: &mut cluster.credentials,
            context: cluster.context,
            folder: &cluster.folder,
            catalog,
            observer,
        };
        let env = self.env();
        let mut intent = match self {
            Self::Run(request) => editor.run(*request)?,
            Self::Apply(request) => editor.apply(*request)?,
            Self::Adopt(request) => editor.adopt(*request)?,
            Self::Add { hosts, login } => editor.add(hosts, login)?,
            Self::Delete { addresses, login, force } => {
                Intent { force, ..editor.delete(&addresses, &login)? }
            }
            Self::Uninstall { images, apps, login } => editor.uninstall(&images, &apps, &login)?,
            Self::Reset { login, force } => Intent { force, ..editor.reset(&login)? },
            Self::AltNames(names) => editor.alt_names(&names)?,
            Self::RenewCertificates => Intent {
                goal: Goal::of(Operation::RenewCertificates),
                description: "cert --renew".to_owned(),
                ..Intent::default()
            },
            Self::Restore(request) => editor.restore(&request)?,
            Self::Rebuild(request) => editor.rebuild(*request)?,
            Self::Readdress { moves, login } => editor.readdress(&moves, &login)?,
            Self::Maintain(request) => editor.maintain(request)?,
            Self::PruneRegistry => Intent {
                goal: Goal::of(Operation::PruneRegistry),
                description: "registry prune".to_owned(),
                ..Intent::default()
            },
            Self::Rollback(request) => editor.rollback(&request, is_finished)?,
        };
        if !is_rollback {
            editor.record.rolled_back_to = cluster
                .record
                .rolled_back_to
                .filter(|_| editor.record.asks_for(&cluster.record.present_state()));
        }
        intent.spent_uninstalls = SpentUninstalls::of(&editor.record, &env);
        intent.goal.done_by_hand.clone_from(&cluster.options.done_by_hand);
        intent.goal.skips_wait = cluster.options.skips_wait;
        intent.goal.batch = cluster.options.batch;
        Ok((editor.record, intent))
    }
}

impl Editor<'_> {
    /// The recorded Spec, with the command line's login over its own.
    fn spec_with(&self, login: &Ssh) -> Spec {
        let mut spec = self.record.spec.clone();
        spec.ssh = login.over(&spec.ssh);
        spec
    }

    /// An adopted record may refer to secrets that this machine has not been given.
    fn want(&mut self, spec: Spec) -> Result<(), Diagnostic> {
        spec.require_secrets()?;
        set_spec(&mut self.record, self.credentials, spec, &self.context.limits)
    }
}

/// Every Spec enters the record here, which is where its credentials are taken out.
pub(crate) fn set_spec(
    record: &mut Record,
    credentials: &mut Credentials,
    mut spec: Spec,
    limits: &Limits,
) -> Result<(), Diagnostic> {
    limits.hosts.check(spec.hosts.len())?;
    if spec.hosts.is_empty() && spec.ssh != Ssh::default() {
        return Err(Diagnostic::error(
            "SSH settings are given, but no host, which would mean this machine",
        )
        .help("name the hosts with --masters or --nodes, or leave the SSH settings out"));
    }
    for secret in spec.secrets_mut() {
        credentials.store(secret);
        credentials.reveal(secret)?;
    }
    // A key is found again by a later command, from whichever folder that is given in.
    for login in spec.hosts.iter_mut().map(|host| &mut host.ssh).chain([&mut spec.ssh]) {
        if let Some(path) = login.pk.as_mut().filter(|path| !path.starts_with(['~', '/']))
            && let Ok(absolute) = std::path::absolute(&*path)
        {
            *path = absolute.to_string_lossy().into_owned();
        }
    }
    record.want(spec)
}

fn joined(names: impl IntoIterator<Item = impl ToString>) -> String {
    names.into_iter().map(|name| name.to_string()).collect::<Vec<_>>().join(", ")
}
