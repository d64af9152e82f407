//! One cluster, as its folder describes it.

use std::collections::BTreeSet;
use std::path::Path;

use caulk_base::{Code, Diagnostic, did_you_mean, random};
use caulk_image::{Digest, Platform};
use caulk_plan::Layout;
use caulk_spec::record::KubernetesState;
use caulk_spec::{ClusterName, Concealed, Credentials, Draws, Record, Spec};

use crate::kubernetes::Check;
use crate::storage::{Folder, Lock};
use crate::{Context, RunOptions, Secrets};

/// Whatever only looks at a cluster takes it by a shared reference, and so cannot change its record.
pub struct Cluster<'a> {
    pub(crate) context: &'a Context,
    pub(crate) folder: Folder,
    pub(crate) record: Record,
    pub(crate) credentials: Credentials,
    pub(crate) lock: Option<Lock>,
    pub(crate) ignored_checks: Vec<Check>,
    pub(crate) options: RunOptions,
}

impl<'a> Cluster<'a> {
    /// Opens a cluster to look at. One that was never run has an empty record.
    pub fn open(context: &'a Context, name: &ClusterName) -> Result<Self, Diagnostic> {
        let folder = Folder::new(&context.clusters, name);
        let record = folder
            .record()?
            .map_or_else(|| random::hex(8).map(|id| Record::new(name.clone(), id)), Ok)?;
        let credentials = folder.credentials()?.unwrap_or_default();
        let options = RunOptions::default();
        Ok(Self {
            context,
            folder,
            record,
            credentials,
            lock: None,
            ignored_checks: Vec::new(),
            options,
        })
    }

    /// Opens a cluster to change, and keeps every other caulk on this machine from doing so.
    pub fn lock(context: &'a Context, name: &ClusterName) -> Result<Self, Diagnostic> {
        let lock = Folder::new(&context.clusters, name).lock(name)?;
        let mut cluster = Self { lock: Some(lock), ..Self::open(context, name)? };
        // A cluster that is only looked at gets none, so that its plan is the same each time.
        if cluster.credentials.template_seed.is_empty() {
            cluster.credentials.template_seed = random::hex(32)?;
        }
        Ok(cluster)
    }

    #[must_use]
    pub fn with_options(self, options: RunOptions) -> Self {
        Self { options, ..self }
    }

    /// Makes the errors of these checks of hosts warnings.
    #[must_use]
    pub fn ignoring(self, ignored_checks: Vec<Check>) -> Self {
        Self { ignored_checks, ..self }
    }

    /// What repeats the random values and times that a Clusterfile's templates drew when it was
    /// last loaded. A new cluster has had none.
    pub fn draws(&self) -> Option<Draws> {
        let seed = self.credentials.template_seed.clone();
        let times = self.record.template_times.clusterfile.clone();
        (!self.record.is_new()).then(|| Draws::new(seed, times))
    }

    /// `draws` served the loading of the file that is about to be applied.
    #[must_use]
    pub fn with_draws(mut self, draws: Option<&Draws>) -> Self {
        if let Some(draws) = draws {
            self.record.template_times.clusterfile = draws.times();
            if self.record.is_new() {
                draws.seed().clone_into(&mut self.credentials.template_seed);
            }
        }
        self
    }

    /// The clusters that have a record.
    pub fn names(context: &Context) -> Result<Vec<ClusterName>, Diagnostic> {
        Folder::names(&context.clusters)
    }

    /// Refuses to start a cluster on this machine where its user may have meant one on other hosts.
    pub fn check_not_mistaken(&self) -> Result<(), Diagnostic> {
        if !self.record.is_new() {
            return Ok(());
        }
        for other in Self::names(self.context)? {
            if !Self::open(self.context, &other).is_ok_and(|other| other.record.is_local()) {
                let name = &self.record.name;
                let message =
                    format!("there is no cluster named {name}, so this would run on this machine");
                return Err(Diagnostic::coded(Code::ClusterNotNamed, message).help(format!(
                    "give --cluster {other} for that cluster, or --cluster {name} to mean this machine"
                )));
            }
        }
        Ok(())
    }

    /// Fails unless the cluster has a record.
    pub fn recorded(self) -> Result<Self, Diagnostic> {
        self.require_record().map(|()| self)
    }

    pub(crate) fn require_record(&self) -> Result<(), Diagnostic> {
        if !self.record.is_new() {
            return Ok(());
        }
        let name = &self.record.name;
        let others = Self::names(self.context)?;
        let help = if others.is_empty() {
            "`caulk run` or `caulk apply -f` makes one".to_owned()
        } else {
            format!(
                "name one with --cluster; {}",
                did_you_mean(name.as_str(), others.iter().map(ClusterName::as_str))
            )
        };
        Err(Diagnostic::coded(Code::ClusterNotFound, format!("there is no cluster named {name}"))
            .help(help))
    }

    pub(crate) fn require_kubernetes(&self) -> Result<&KubernetesState, Diagnostic> {
        self.require_record()?;
        self.record.kubernetes.as_ref().ok_or_else(|| {
            Diagnostic::error(format!("the cluster {} has no Kubernetes", self.name()))
                .help("run a Kubernetes rootfs, or record a running one with `caulk adopt`")
        })
    }

    /// The platforms of its hosts, for which a container image is to go into its registry. It fails
    /// if the cluster has none.
    pub fn platforms_to_serve(&self) -> Result<Vec<Platform>, Diagnostic> {
        self.require_record()?;
        if self.record.kubernetes.is_none() && self.spec().registry.external_registry.is_none() {
            return Err(Diagnostic::error(format!("the cluster {} has no registry", self.name()))
                .help("name the site's as spec.registry.externalRegistry, and apply that"));
        }
        let known = self.record.hosts.values().filter_map(|host| host.platform.clone());
        Ok(Vec::from_iter(BTreeSet::from_iter(known)))
    }

    pub fn name(&self) -> &ClusterName {
        &self.record.name
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn spec(&self) -> &Spec {
        &self.record.spec
    }

    /// The texts of its Spec that must not be shown.
    pub fn concealed(&self) -> &Concealed {
        &self.credentials.concealed
    }

    pub fn secrets(&self) -> Secrets<'_> {
        Secrets { record: &self.record, credentials: &self.credentials }
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::new(&self.record, &self.folder.local_root())
    }
}

/// The images that any cluster's record depends on.
#[derive(Default)]
pub struct PinnedImages {
    pub in_use: BTreeSet<Digest>,
    /// Those in use, and those that a rollback may need.
    pub all: BTreeSet<Digest>,
}

pub fn pinned_images(clusters: &Path) -> Result<PinnedImages, Diagnostic> {
    let mut pinned = PinnedImages::default();
    for name in Folder::names(clusters)? {
        if let Some(record) = Folder::new(clusters, &name).record()? {
            pinned.in_use.extend(record.digests_in_use().cloned());
            pinned.all.extend(record.digests().cloned());
        }
    }
    Ok(pinned)
}
