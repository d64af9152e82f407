//! `run`: named images, again, with what they remember.

use crate::Observer;
use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Diagnostics, did_you_mean};
use caulk_image::Reference;
use caulk_plan::{Goal, Operation};
use caulk_spec::record::Fingerprint;
use caulk_spec::{Command, Config, Entry, Host, Spec, Ssh, edit};
use serde_json::json;

use super::{Editor, EnvRequest, Intent, SpentUninstalls, joined};

#[derive(Clone, Debug)]
pub struct RunImage {
    pub name: Reference,
    pub id: Option<String>,
}

#[derive(Debug, Default)]
pub struct RunRequest {
    pub images: Vec<RunImage>,
    pub hosts: Vec<Host>,
    pub login: Ssh,
    pub env: EnvRequest,
    /// For the first image. An empty one returns it to its own.
    pub command: Option<Command>,
    /// The only apps to launch now. Those already installed stay.
    pub apps: Option<Vec<String>>,
    pub configs: Vec<Config>,
    pub force: bool,
    /// Sets `spec.registry.direct`.
    pub pulls_directly: bool,
    /// Does not resume an unfinished run.
    pub from_start: bool,
}

impl Editor<'_> {
    pub(super) fn run(&mut self, request: RunRequest) -> Result<Intent, Diagnostics> {
        let mut spec = self.spec_with(&request.login);
        if !self.record.is_new() && !request.hosts.is_empty() {
            let given =
                Spec { hosts: request.hosts.clone(), ssh: spec.ssh.clone(), ..Spec::default() };
            edit::check_same_cluster(&self.record.name, &self.record.spec, &given)?;
        }
        if request.pulls_directly && spec.registry.external_registry.is_some() {
            let refusal =
                Diagnostic::error("--direct-pulls is given, but the cluster has a registry");
            return Err(refusal
                .help("leave it out, or apply a Clusterfile with no externalRegistry")
                .into());
        }
        spec.registry.direct |= request.pulls_directly;
        edit::add_hosts(&mut spec, request.hosts.clone());
        edit::add_configs(&mut spec, request.configs);

        let mut entries = request
            .images
            .into_iter()
            .map(|image| entry_for(image, &spec))
            .collect::<Result<Vec<_>, _>>()?;
        let pins = self.resolve(&mut entries)?;
        self.pin(pins);
        let ids: Vec<String> = entries.iter().map(|entry| entry.id().to_owned()).collect();
        let description = format!("run {}", joined(entries.iter().map(|entry| &entry.name)));
        for entry in entries {
            match spec.image.iter_mut().find(|known| known.id() == entry.id()) {
                Some(known) => {
                    known.name = entry.name;
                    known.id = entry.id;
                }
                None => spec.image.push(entry),
            }
        }
        SpentUninstalls::of(&self.record, &request.env)
            .forget(ids.iter().map(String::as_str), &mut spec.image);
        request.env.apply_to(&mut spec, &ids, self.observer)?;
        let first =
            spec.image.iter_mut().find(|entry| ids.first().is_some_and(|id| id == entry.id()));
        if let Some((entry, command)) = first.zip(request.command.clone()) {
            entry.set_command(Some(command));
        }
        let skipped_apps = match &request.apps {
            Some(named) => self.choose_apps(&mut spec, &ids, named)?,
            None => BTreeSet::new(),
        };
        self.want(spec)?;
        self.pin_via()?;
        self.record.check_commands(request.force)?;

        for (position, id) in ids.iter().enumerate() {
            if request.from_start {
                self.record.abandon_run(id);
            }
            let spec = &self.record.spec;
            let inputs = json!([
                ids,
                self.record.images[id].digest,
                spec.entry(id),
                spec.configs,
                request.env.once,
                request.apps
            ]);
            let resumes = self.record.want_rerun(id, Fingerprint::of(&inputs));
            if let Some(entry) = self.record.spec.entry(id) {
                let gives_command = position == 0 && request.command.is_some();
                tell_what_is_remembered(entry, &request.env, gives_command, resumes, self.observer);
            }
        }
        let hosts = self.hosts_among(&request.hosts);
        let mut skipped_images =
            if hosts.is_empty() { BTreeSet::new() } else { self.never_succeeded() };
        skipped_images.retain(|id| !ids.contains(id));
        let images = ids.into_iter().collect();
        let goal = Goal {
            operation: Operation::Rerun,
            images,
            hosts,
            skipped_images,
            skipped_apps,
            once: request.env.once,
            ..Goal::default()
        };
        Ok(Intent { goal, description, ..Intent::default() })
    }

    /// Makes each image's apps those that it has installed and those named, and gives back the rest.
    fn choose_apps(
        &self,
        spec: &mut Spec,
        ids: &[String],
        named: &[String],
    ) -> Result<BTreeSet<String>, Diagnostic> {
        let mut held = BTreeSet::new();
        for entry in spec.image.iter_mut().filter(|entry| ids.iter().any(|id| id == entry.id())) {
            let own = self.apps_of(entry.id());
            let installed = self
                .record
                .apps
                .iter()
                .filter(|app| app.image == entry.id() && !named.contains(&app.name));
            let chosen = installed
                .map(|app| &app.name)
                .chain(named.iter().filter(|name| own.contains(name)));
            entry.apps = Some(chosen.cloned().collect());
            held.extend(own);
        }
        if let Some(unknown) = named.iter().find(|name| !held.contains(*name)) {
            let help = did_you_mean(unknown, held.iter().map(String::as_str));
            return Err(Diagnostic::error(format!(
                "--apps names {unknown}, which is not an app of {}",
                joined(ids)
            ))
            .help(help));
        }
        spec.skip_apps.retain(|skipped| !named.contains(skipped));
        held.retain(|name| !named.contains(name));
        Ok(held)
    }
}

/// An image whose only entry has an id of its own means that entry, and not a second one.
fn entry_for(image: RunImage, spec: &Spec) -> Result<Entry, Diagnostic> {
    let mut entry = Entry::new(image.name);
    let repository = entry.name.repository().to_owned();
    let relatives: Vec<&str> = spec
        .image
        .iter()
        .filter(|other| other.name.repository() == repository)
        .map(Entry::id)
        .collect();
    let id = match (image.id, relatives.as_slice()) {
        (Some(id), _) => id,
        (None, [only]) => (*only).to_owned(),
        (None, several) if several.is_empty() || several.contains(&repository.as_str()) => {
            repository.clone()
        }
        (None, several) => {
            return Err(Diagnostic::error(format!(
                "{repository} is installed more than once: as {}",
                joined(several)
            ))
            .help("say which is meant with --id"));
        }
    };
    Entry::check_id(&id).map_err(Diagnostic::error)?;
    entry.id = Some(id).filter(|id| *id != repository);
    Ok(entry)
}

fn tell_what_is_remembered(
    entry: &Entry,
    env: &EnvRequest,
    gives_command: bool,
    resumes: bool,
    observer: &dyn Observer,
) {
    let note = |text: String| observer.notice(&Diagnostic::note(format!("{} {text}", entry.name)));
    let keys = env.remembered(entry);
    if !keys.is_empty() {
        note(format!("uses remembered env: {}", joined(keys)));
    }
    if !gives_command && entry.own_command().is_some() {
        note("uses its remembered command".to_owned());
    }
    if resumes {
        note("resumes its unfinished run; --from-start would begin anew".to_owned());
    }
}
