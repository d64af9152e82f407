//! `apply`: all that a file asks and the hosts lack.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Diagnostics, did_you_mean};
use caulk_plan::{Goal, Operation};
use caulk_spec::edit::{self, Merged};
use caulk_spec::record::AppliedBundle;
use caulk_spec::{Concealed, Secret, Spec, Ssh};

use super::{Editor, EnvRequest, Intent};

#[derive(Debug, Default)]
pub struct ApplyRequest {
    /// A file's name and its Spec. With none, the recorded Spec is applied.
    pub file: Option<(String, Spec)>,
    /// The texts of that Spec that secrets went into.
    pub concealed: Concealed,
    /// The bundle that brought the images, for the history.
    pub bundle: Option<AppliedBundle>,
    pub login: Ssh,
    pub env: EnvRequest,
    /// Names of images and apps.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub prune: bool,
    pub force: bool,
    /// Does not resume unfinished steps.
    pub from_start: bool,
}

impl Editor<'_> {
    pub(super) fn apply(&mut self, mut request: ApplyRequest) -> Result<Intent, Diagnostics> {
        let mut intent = Intent { description: "apply".to_owned(), ..Intent::default() };
        intent.bundle = request.bundle.take();
        let (mut spec, asked) = match request.file.take() {
            Some((name, file)) => {
                intent.description = format!("apply {name}");
                let Merged { spec, retained } = self.merge_file(file, &request)?;
                intent.retained = retained;
                (spec, ids_of(&self.record.last_file))
            }
            None => (self.record.spec.clone(), ids_of(&self.record.spec)),
        };
        spec.ssh = request.login.over(&spec.ssh);
        self.complete_registry_login(&mut spec)?;
        request.env.apply_to(&mut spec, &asked, self.observer)?;
        let held: BTreeSet<String> = ids_of(&spec).iter().flat_map(|id| self.apps_of(id)).collect();
        spec.skip_apps.retain(|name| held.contains(name));
        self.want(spec)?;
        self.pin_via()?;
        self.record.check_commands(request.force)?;

        intent.goal = self.select(&request)?;
        intent.removes_strays = request.only.is_empty();
        intent.goal.once = request.env.once;
        // A failed `run` of an image that the file does not name must not hold up the file.
        for entry in
            self.record.spec.image.iter().filter(|entry| !asked.iter().any(|id| id == entry.id()))
        {
            if request.only.is_empty() && self.record.unfinished(entry.id()).next().is_some() {
                let warning = Diagnostic::warning(format!(
                    "{} is left alone: its last run is unfinished",
                    entry.name
                ));
                self.observer.notice(&warning.help(format!(
                    "`caulk run {0}` resumes it, and `caulk uninstall {0}` removes it",
                    entry.id()
                )));
                intent.goal.skipped_images.insert(entry.id().to_owned());
            }
        }
        if request.from_start {
            intent.finished_images().iter().for_each(|id| self.record.abandon_run(id));
        }
        Ok(intent)
    }

    fn merge_file(
        &mut self,
        mut file: Spec,
        request: &ApplyRequest,
    ) -> Result<Merged, Diagnostics> {
        file = self.reveal_file(file, &request.concealed)?;
        if !self.record.is_new() {
            let reached = Spec {
                ssh: request.login.over(&file.ssh),
                hosts: file.hosts.clone(),
                ..Spec::default()
            };
            edit::check_same_cluster(&self.record.name, &self.record.spec, &reached)?;
        }
        let pins = self.resolve(&mut file.image)?;
        self.pin(pins);
        let merged = edit::merge(&self.record.spec, &self.record.last_file, &file, request.prune);
        // The next merge asks only which fields this file set.
        file.secrets_mut().for_each(Secret::hide);
        self.record.last_file = file;
        Ok(merged)
    }

    /// Everything, narrowed by `--only` and `--skip`.
    fn select(&self, request: &ApplyRequest) -> Result<Goal, Diagnostic> {
        let mut goal = Goal::for_all(Operation::Converge, &self.record);
        (goal.skipped_images, goal.skipped_apps) = self.named(&request.skip, "--skip")?;
        goal.images.retain(|id| !goal.skipped_images.contains(id));
        if !request.only.is_empty() {
            (goal.images, goal.apps) = self.named(&request.only, "--only")?;
            goal.hosts.clear();
        }
        Ok(goal)
    }

    /// Takes in a file's secrets, and gives its references the values that the recorded Spec has.
    fn reveal_file(&mut self, mut file: Spec, own: &Concealed) -> Result<Spec, Diagnostic> {
        if file.reference_to_secret().is_some() {
            let mut referable = self.credentials.concealed.held_by(&self.record.spec);
            referable.add_typed(&self.record.spec)?;
            file = referable.reveal_in(file)?;
            file.require_secrets()?;
        }
        self.credentials.learn(own, &mut self.record)?;
        Ok(file)
    }

    /// Sorts names into entries and apps. A name that is both means the entry.
    fn named(
        &self,
        names: &[String],
        flag: &str,
    ) -> Result<(BTreeSet<String>, BTreeSet<String>), Diagnostic> {
        let mut images = BTreeSet::new();
        let mut apps = BTreeSet::new();
        let held: BTreeSet<String> = self
            .record
            .images
            .keys()
            .filter(|_| !names.is_empty())
            .flat_map(|id| self.apps_of(id))
            .collect();
        for name in names {
            let ids = self.ids_named(name);
            if !ids.is_empty() {
                images.extend(ids);
            } else if held.contains(name) {
                apps.insert(name.clone());
            } else {
                let known = self.record.images.keys().chain(&held).map(String::as_str);
                return Err(Diagnostic::error(format!(
                    "{flag} names {name}, which is no image or app of this cluster"
                ))
                .help(did_you_mean(name, known)));
            }
        }
        Ok((images, apps))
    }

    /// The recorded entries that a user may mean by `name`.
    pub(super) fn ids_named(&self, name: &str) -> Vec<String> {
        let images = &self.record.images;
        if images.contains_key(name) {
            return vec![name.to_owned()];
        }
        let reference = name.parse().ok();
        images
            .iter()
            .filter(|(_, image)| Some(&image.name) == reference.as_ref())
            .map(|(id, _)| id.clone())
            .collect()
    }
}

fn ids_of(spec: &Spec) -> Vec<String> {
    spec.image.iter().map(|entry| entry.id().to_owned()).collect()
}
