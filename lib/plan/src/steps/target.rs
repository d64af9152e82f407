//! One image, or one of its apps, as one host gets it.

use std::collections::BTreeMap;
use std::sync::Arc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, Digest};
use caulk_spec::record::{Fingerprint, HostId, StepKey, StepKind, Success};
use caulk_spec::{Command, Config, Entry, Env};
use caulk_template::Fixed;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::progress::Fingerprints;
use crate::files::{self, Rendering};
use crate::kubernetes::Wanted;
use crate::kubernetes::builtins::Builtins;
use crate::site::SiteRegistry;
use crate::{Image, Inputs, Placement, RenderedFile};

/// Makes targets. Where there is Kubernetes, they get its built-in variables.
#[derive(Clone, Copy)]
pub(crate) struct Targets<'a> {
    pub(crate) inputs: Inputs<'a>,
    pub(crate) kubernetes: Option<&'a Wanted<'a>>,
    /// Only a cluster whose Kubernetes no image brings has this.
    pub(crate) site: Option<&'a SiteRegistry<'a>>,
}

pub(crate) struct Target<'a> {
    targets: Targets<'a>,
    pub(crate) entry: &'a Entry,
    pub(crate) digest: &'a Digest,
    pub(crate) image: Arc<Image>,
    pub(crate) host: HostId,
    /// The Configs that bear on this image, with their paths from its root.
    pub(crate) configs: Vec<Config>,
}

/// An env in the three forms that fingerprints need.
pub(crate) struct Layers {
    /// It lacks the host's own variables.
    pub(crate) portable: Env,
    /// It lacks `--once` values and built-in variables.
    pub(crate) lasting: Env,
    /// This is what lines and templates get.
    pub(crate) exact: Env,
}

impl<'a> Targets<'a> {
    pub(crate) fn get(self, entry: &'a Entry, host: HostId) -> Result<Target<'a>, Diagnostic> {
        let record = self.inputs.record;
        let on_host = |error: Diagnostic| match record.hosts.get(&host) {
            Some(host) => error.context(format_args!("on {host}")),
            None => error,
        };
        let image = self.inputs.image(entry, host).map_err(on_host)?;
        let configs = files::configs_for(&record.spec, entry, &image, self.inputs.limits)?;
        let digest = &record.images[entry.id()].digest;
        Ok(Target { targets: self, entry, digest, image, host, configs })
    }

    /// The wanted Kubernetes, if `entry` is the rootfs that brings it.
    pub(crate) fn kubernetes_from(self, entry: &Entry) -> Option<&'a Wanted<'a>> {
        self.kubernetes.filter(|wanted| wanted.entry.id() == entry.id())
    }
}

impl Layers {
    pub(super) fn fingerprints(&self, inputs: &Value) -> Fingerprints {
        let with = |env: &Env| {
            Fingerprint::of(
                &json!({"inputs": inputs, "env": env.iter().collect::<BTreeMap<_, _>>()}),
            )
        };
        Fingerprints {
            lasting: with(&self.lasting),
            exact: with(&self.exact),
            portable: Some(with(&self.portable)),
        }
    }
}

impl<'a> Target<'a> {
    pub(super) fn inputs(&self) -> Inputs<'a> {
        self.targets.inputs
    }

    /// The Kubernetes that this image brings, if it is that rootfs.
    pub(super) fn kubernetes(&self) -> Option<&'a Wanted<'a>> {
        self.targets.kubernetes_from(self.entry)
    }

    pub(super) fn command(&self) -> Command {
        self.entry.own_command().unwrap_or_else(|| Command::default_of(&self.image.description))
    }

    pub(super) fn site(&self) -> Option<&'a SiteRegistry<'a>> {
        self.targets.site
    }

    /// Adds what decides the names of the image's containers, where they are renamed. Elsewhere the
    /// inputs stay as they are, so that nothing runs again.
    pub(super) fn with_renaming(&self, mut inputs: Value) -> Value {
        if let Some(renaming) = self.site().and_then(|site| site.inputs_of(self.entry)) {
            inputs["renaming"] = renaming;
        }
        inputs
    }

    fn builtins(&self) -> Option<Builtins> {
        let of_kubernetes = self.targets.kubernetes.map(|wanted| wanted.builtins_on(self.host));
        of_kubernetes.or_else(|| self.site().map(SiteRegistry::builtins))
    }

    pub(crate) fn layers(&self, app: Option<&App>) -> Layers {
        let Inputs { record, goal, .. } = self.inputs();
        let mut env = Env::from(self.image.description.env.as_slice());
        // It is the PATH of the image's builder, which means nothing on a host.
        env.unset("PATH");
        if let Some(app) = app {
            env.overlay(&Env::from(app.env.as_slice()));
        }
        let mut given = Env::layered([&record.spec.env, &self.entry.env]);
        if let Some(app) = app.and_then(|app| record.spec.app(&app.name)) {
            given.overlay(&app.env);
            if let Some(shell) = &app.launch.shell {
                given.overlay(&shell.envs);
            }
        }
        env.overlay(&given);
        let of_host = record.host_spec(self.host).map(|host| &host.env);
        let lasting = Env::layered([&env].into_iter().chain(of_host));
        let is_for_this_run = goal.images.contains(self.entry.id()) || app.is_some();
        let once = Some(&goal.once).filter(|_| is_for_this_run);
        let mut exact = Env::layered([&lasting].into_iter().chain(once));
        if let Some(builtins) = self.builtins() {
            let given = Env::layered([&given].into_iter().chain(of_host).chain(once));
            builtins.lay_over(&mut exact, &given);
        }
        Layers { exact, lasting, portable: env }
    }

    /// Whether a success of a step that any master can do had today's inputs.
    ///
    /// It is judged as its own host would get the step now, so that falling back on another
    /// master, which may have another env, reruns nothing.
    pub(super) fn still_holds(
        &self,
        success: &Success,
        fingerprints: impl Fn(&Self) -> Fingerprints,
    ) -> bool {
        let hosts = &self.inputs().record.hosts;
        let is_still_here = hosts.get(&success.host).is_some_and(|host| !host.leaving);
        match self.targets.get(self.entry, success.host) {
            Ok(there) if is_still_here => fingerprints(&there).lasting == success.fingerprint,
            _ => fingerprints(self).portable == success.portable,
        }
    }

    /// Random values and the time stay the same for one entry, and where `per_host`, one host.
    pub(crate) fn rendering<'t>(&'t self, env: &'t Env, per_host: bool) -> Rendering<'t> {
        let inputs = self.inputs();
        let host = per_host.then_some(self.host);
        let seed = Sha256::digest(json!([inputs.template_seed, self.entry.id(), host]).to_string());
        let now = inputs.record.template_times.of(self.entry.id(), host);
        Rendering::new(&self.image, env, Fixed { seed: seed.into(), now }, inputs.limits)
    }

    /// What the files outside the apps' folders are made from, besides the env.
    pub(super) fn file_inputs(&self) -> Value {
        let apps = &self.image.description.apps;
        let is_an_apps =
            |path: &RelPath| apps.iter().any(|app| path.strip_prefix(&app.folder()).is_some());
        let has_command = !self.command().is_empty();
        let configs = self.configs.iter().filter(|config| has_command || !is_an_apps(&config.path));
        json!({"image": self.digest, "configs": configs.collect::<Vec<_>>()})
    }

    pub(super) fn copy_key(&self) -> StepKey {
        StepKey::of_image(StepKind::Copy, self.entry.id(), Some(self.host))
    }

    pub(super) fn copy_fingerprints(&self) -> Fingerprints {
        let mut inputs = self.file_inputs();
        if let Some(wanted) = self.kubernetes() {
            let builtins = wanted.builtins_on(self.host);
            let mut env: BTreeMap<_, _> = builtins.env().iter().collect();
            // A newer caulk may follow a newer sealos, and must not copy the rootfs again for that.
            env.remove("SEALOS_SYS_SEALOS_VERSION");
            inputs["kubernetes"] = json!([env, self.inputs().record.spec.plugins]);
        }
        Fingerprints { portable: None, ..self.layers(None).fingerprints(&inputs) }
    }

    /// Whether the host's working copy was made from today's inputs.
    pub(super) fn has_files(&self) -> bool {
        let record = self.inputs().record;
        let key = self.copy_key();
        let is_current = |done: &Success| done.fingerprint == self.copy_fingerprints().lasting;
        record.attempt(&key).is_none() && record.success(&key).is_some_and(is_current)
    }

    /// Gives `parts` of the working copy the image's files, with `files` over them.
    pub(super) fn placement(&self, parts: Vec<RelPath>, files: Vec<RenderedFile>) -> Placement {
        Placement {
            image: self.digest.clone(),
            folder: self.inputs().layout.image(self.entry.id()),
            parts,
            keep: Vec::new(),
            files,
            omit: self.image.registry_folder(),
            resend_pristine_files: false,
        }
    }
}
