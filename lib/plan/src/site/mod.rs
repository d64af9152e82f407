//! The site's registry, from which a cluster that caulk did not make pulls the carried images.

mod carriers;

use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_objects::relocation::Relocation;
use caulk_spec::{Entry, ExternalRegistry};
use serde_json::{Value, json};

pub(crate) use self::carriers::Carrier;
use crate::builder::Builder;
use crate::kubernetes::builtins::Builtins;
use crate::kubernetes::{Delivery, Login, Payload, RegistryAccess};
use crate::{Inputs, Task};

/// Sends an image's container images from this machine to the site's registry.
#[derive(Clone, Debug)]
pub struct Push {
    pub image: Digest,
    /// The name of each container image, and its name at the site.
    pub names: Vec<(Reference, Reference)>,
    /// Without one, the operator's stored login is used.
    pub login: Option<Login>,
    pub insecure: bool,
    /// Whether Pods will pull with no login, which the registry must then allow.
    pub is_pulled_anonymously: bool,
}

pub(crate) struct SiteRegistry<'a> {
    inputs: Inputs<'a>,
    pub(crate) settings: &'a ExternalRegistry,
    pub(crate) login: Option<Login>,
    /// The entries that carry container images, in the Spec's order.
    pub(crate) carriers: Vec<Carrier<'a>>,
    /// `None` where names are left alone.
    pub(crate) relocation: Option<Arc<Relocation>>,
}

impl<'a> SiteRegistry<'a> {
    /// For a cluster whose Kubernetes no image brings. Gives `None` if the Spec names no registry.
    pub(crate) fn read(inputs: Inputs<'a>, out: &mut Builder) -> Result<Option<Self>, Diagnostic> {
        let record = inputs.record;
        let Some(settings) = &record.spec.registry.external_registry else { return Ok(None) };
        let carriers = Carrier::all(inputs)?;
        let login = Login::of_external(settings).unwrap_or_else(|refusal| {
            out.plan.refusals.extend(inputs.goal.operation.installs().then_some(refusal));
            None
        });
        let makes_secret =
            login.is_some() && settings.pull_secret.is_none() && !settings.node_login;
        let own = makes_secret.then(|| own_secret(&record.id));
        let relocation = Relocation {
            registry: settings.host() + &settings.path(),
            carried: carriers.iter().flat_map(Carrier::names).collect(),
            pins: carriers.iter().flat_map(|carrier| carrier.pins.clone()).collect(),
            pull_secret: settings.pull_secret.as_ref().map(|name| name.value.clone()).or(own),
            secret_owner: makes_secret.then(|| record.id.clone()),
        };
        let renames = !(settings.mirror || carriers.is_empty());
        if renames && relocation.registry.starts_with('[') {
            return Err(Diagnostic::error("an IPv6 address cannot stand in every manifest")
                .at(settings.domain.span.as_ref())
                .help("give the registry a name, or set `mirror: true`"));
        }
        if renames && inputs.layout.root.contains(':') {
            return Err(Diagnostic::error("a dataRoot with `:` cannot be put on a launch's PATH")
                .help("choose another dataRoot, or set `mirror: true`"));
        }
        let relocation = renames.then(|| Arc::new(relocation));
        Ok(Some(Self { inputs, settings, login, carriers, relocation }))
    }

    pub(crate) fn carrier(&self, entry: &Entry) -> Option<&Carrier<'a>> {
        self.carriers.iter().find(|carrier| carrier.entry.id() == entry.id())
    }

    /// What decides the names that the entry's own images get. If it changes, so must its objects.
    pub(crate) fn inputs_of(&self, entry: &Entry) -> Option<Value> {
        let relocation = self.relocation.as_ref()?;
        let tags = &self.carrier(entry)?.tags;
        let pins = relocation.pins.iter().filter(|(tag, _)| tags.contains_key(*tag));
        Some(json!([relocation.registry, relocation.pull_secret, pins.collect::<Vec<_>>()]))
    }

    /// Makes the task's helm and kubectl rename the images in what they apply.
    pub(crate) fn wrap(&self, task: &mut Task) {
        let Some(relocation) = &self.relocation else { return };
        task.node.delivery = Some(wrappers(self.inputs, Arc::clone(relocation)));
        let login = self.login.clone().filter(|_| relocation.secret_owner.is_some());
        task.node.registry = Some(RegistryAccess { login, ..RegistryAccess::default() });
    }

    /// For scripts and values that caulk's renaming does not reach.
    pub(crate) fn builtins(&self) -> Builtins {
        let mut builtins = Builtins::default();
        builtins.add_site(self.settings);
        if let Some(secret) = self.relocation.as_ref().and_then(|it| it.pull_secret.as_ref()) {
            builtins.set("RegistryPullSecret", secret);
        }
        builtins
    }
}

/// Two of caulk's clusters may share one Kubernetes, and have different logins.
pub(crate) fn own_secret(cluster_id: &str) -> String {
    format!("caulk-registry-{}", cluster_id.get(..8).unwrap_or(cluster_id))
}

pub(crate) fn wrappers(inputs: Inputs<'_>, relocation: Arc<Relocation>) -> Delivery {
    Delivery { folder: inputs.layout.wrappers(), payload: Payload::Wrappers(relocation) }
}
