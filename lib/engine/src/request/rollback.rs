//! `rollback`: the images, env and files of an earlier good run.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, did_you_mean};
use caulk_plan::{Goal, Operation};
use caulk_spec::edit::{self, Part};
use caulk_spec::record::{GoodState, HostId};
use caulk_spec::{Config, Env, Spec, Ssh};

use super::{Editor, Intent, joined};
use crate::report::require_run;

#[derive(Debug, Default)]
pub struct RollbackRequest {
    /// The number of a run. With none, it is the last good one before the latest change.
    pub run: Option<u64>,
    /// Names of images and apps.
    pub only: Vec<String>,
    pub login: Ssh,
}

impl Editor<'_> {
    /// `is_finished` says whether all that the recorded Spec asks of its images has succeeded.
    pub(super) fn rollback(
        &mut self,
        request: &RollbackRequest,
        is_finished: bool,
    ) -> Result<Intent, Diagnostic> {
        let run = match request.run {
            Some(run) => run,
            None => self.default_run(is_finished)?,
        };
        let state = self.state_of(run)?;
        let mut spec = self.spec_with(&request.login);
        let mut description = format!("rollback to run {run}");
        let goal = if request.only.is_empty() {
            self.return_all(&mut spec, &state)?
        } else {
            description += &format!(", only {}", joined(&request.only));
            self.return_only(&mut spec, &state, &request.only)?
        };
        if let Some(field) = spec.reference_to_secret() {
            let message = format!("this machine lacks the secret `{field}` as run {run} had it");
            return Err(Diagnostic::error(message).help(
                "the masters keep no secret; roll back on the machine that made that run, or \
                 first give `caulk adopt -f` a Clusterfile that has the value",
            ));
        }
        self.want(spec)?;
        // The plan shows each command that is replaced, and a rollback always asks.
        self.record.check_commands(true)?;
        self.record.rolled_back_to = Some(run);
        let removes_strays = request.only.is_empty();
        Ok(Intent { goal, description, removes_strays, ..Intent::default() })
    }

    /// A rollback is no change to go back from, so giving the command again only finishes it.
    fn default_run(&self, is_finished: bool) -> Result<u64, Diagnostic> {
        let record = &self.record;
        if let Some(run) = record.rolled_back_to.filter(|run| record.good_state(*run).is_some()) {
            return Ok(run);
        }
        let has_update_succeeded = is_finished && record.is_at_last_good_state();
        let state = record.good_states.iter().rev().nth(usize::from(has_update_succeeded));
        state.map(GoodState::run).ok_or_else(|| {
            let name = &record.name;
            Diagnostic::error(format!("the cluster {name} has no earlier good state to return to"))
                .help("`caulk run` or `caulk apply -f` installs the version that you name")
        })
    }

    fn state_of(&self, run: u64) -> Result<GoodState, Diagnostic> {
        require_run(&self.record, run)?;
        self.record.good_state(run).cloned().ok_or_else(|| {
            let kept: Vec<u64> = self.record.good_states.iter().map(GoodState::run).collect();
            let help = match kept.as_slice() {
                [] => "no run has left one so far".to_owned(),
                runs => format!("name one of these runs: {}", joined(runs)),
            };
            Diagnostic::error(format!(
                "no state of run {run} is kept: it left work undone, or is older than the last \
                 three good states"
            ))
            .help(help)
        })
    }

    fn return_all(&mut self, spec: &mut Spec, state: &GoodState) -> Result<Goal, Diagnostic> {
        let ids = self.record.images.keys().cloned();
        let images: BTreeSet<String> = ids.filter(|id| self.record.is_rootfs(id)).collect();
        let apps = images.iter().flat_map(|id| self.apps_of(id)).collect();
        let rootfs = Part { images, apps };
        let present = self.record.present_state();
        edit::return_all_but(spec, &state.spec, &rootfs);
        edit::return_all_but(&mut self.record.last_file, &state.last_file, &rootfs);
        for (id, host) in self.record.hosts.keys().zip(&mut spec.hosts) {
            if id.0 <= state.hosts_issued {
                host.env = state.host_env.get(id).cloned().unwrap_or_default();
            }
        }
        self.record.template_times.clusterfile.clone_from(&state.template_times.clusterfile);
        state.images.keys().try_for_each(|id| self.pin_as_in(state, id))?;

        let shares_changes = present.spec.env != state.spec.env
            || present.host_env != self.host_env_in(spec)
            || shared_configs(&present.spec) != shared_configs(&state.spec);
        if shares_changes && !rootfs.images.is_empty() {
            let note =
                Diagnostic::note("the rootfs is left as it is, though it shares what changes");
            let help = "the next `caulk apply` gives it the env and the Configs of the Spec";
            self.observer.notice(&note.help(help));
        }
        let images = self.record.images.keys().filter(|id| !rootfs.images.contains(*id));
        Ok(Goal {
            images: images.cloned().collect(),
            skipped_images: rootfs.images,
            ..Goal::of(Operation::Converge)
        })
    }

    fn host_env_in(&self, spec: &Spec) -> BTreeMap<HostId, Env> {
        let hosts = self.record.hosts.keys().zip(&spec.hosts);
        let with_env = hosts.filter(|(_, host)| !host.env.is_empty());
        with_env.map(|(id, host)| (*id, host.env.clone())).collect()
    }

    fn return_only(
        &mut self,
        spec: &mut Spec,
        state: &GoodState,
        names: &[String],
    ) -> Result<Goal, Diagnostic> {
        let mut goal = Goal::of(Operation::Converge);
        let mut part = Part::default();
        let mut ids: BTreeSet<String> = self.record.images.keys().cloned().collect();
        ids.extend(state.images.keys().cloned());
        for name in names {
            let mut named = self.ids_named(name);
            let earlier = state.spec.image.iter().filter(|entry| entry.answers_to(name));
            named.extend(earlier.map(|entry| entry.id().to_owned()));
            goal.images.extend(named.iter().cloned());
            if named.is_empty() {
                let holds = |id: &&String| self.apps_now_and_in(state, id).contains(name);
                named.extend(ids.iter().filter(holds).cloned());
                goal.apps.insert(name.clone());
            }
            if named.is_empty() {
                let apps = ids.iter().flat_map(|id| self.apps_now_and_in(state, id));
                let known: Vec<String> = apps.chain(ids.iter().cloned()).collect();
                return Err(Diagnostic::error(format!(
                    "--only names {name}, which is no image or app of this cluster"
                ))
                .help(did_you_mean(name, known.iter().map(String::as_str))));
            }
            if named.iter().any(|id| self.record.is_rootfs(id)) {
                return Err(Diagnostic::error(format!(
                    "--only names {name}, but a rollback leaves the rootfs and its apps as they are"
                ))
                .help("name other images, or leave --only out"));
            }
            part.images.extend(named);
        }
        part.apps = part.images.iter().flat_map(|id| self.apps_now_and_in(state, id)).collect();
        self.tell_what_stays(state, &part, &goal);
        edit::return_only(spec, &state.spec, &part);
        edit::return_only(&mut self.record.last_file, &state.last_file, &part);
        part.images.iter().try_for_each(|id| self.pin_as_in(state, id))?;
        Ok(goal)
    }

    /// Names what `--only` cannot take back without changing something that it does not name.
    fn tell_what_stays(&self, state: &GoodState, part: &Part, goal: &Goal) {
        let present = self.record.present_state();
        let new_keys = present.spec.env.keys().filter(|key| !state.spec.env.contains(key));
        let mut shared: Vec<String> = new_keys.map(|key| format!("spec.env's new {key}")).collect();
        if shared_configs(&present.spec) != shared_configs(&state.spec) {
            shared.push("the Configs that name no image or app".to_owned());
        }
        if present.host_env != state.host_env {
            shared.push("the hosts' own env".to_owned());
        }
        if !shared.is_empty() {
            let warning = format!("--only leaves what all images share: {}", joined(shared));
            let help = "a rollback without --only returns these too";
            self.observer.notice(&Diagnostic::warning(warning).help(help));
        }
        let others = self.record.apps.iter().filter(|app| {
            part.images.contains(&app.image)
                && !goal.images.contains(&app.image)
                && !goal.apps.contains(&app.name)
        });
        let others = joined(others.map(|app| &app.name));
        if !others.is_empty() {
            let note = format!("these apps of the same image are not launched now: {others}");
            let help =
                "the Spec has one version of an image, which the next `caulk apply` gives them";
            self.observer.notice(&Diagnostic::note(note).help(help));
        }
    }

    /// The apps that an entry's image holds now, and those that it held in `state`.
    fn apps_now_and_in(&self, state: &GoodState, id: &str) -> Vec<String> {
        let earlier = state.images.get(id).and_then(|it| self.catalog.open(&it.digest, None).ok());
        let held = earlier.iter().flat_map(|opened| &opened.image.description.apps);
        held.map(|app| app.name.clone()).chain(self.apps_of(id)).collect()
    }

    /// Gives an entry the image that it had in `state`, whatever its name means today.
    fn pin_as_in(&mut self, state: &GoodState, id: &str) -> Result<(), Diagnostic> {
        let Some(image) = state.images.get(id) else { return Ok(()) };
        if !self.context.store.contains(&image.digest) {
            return Err(Diagnostic::error(format!(
                "the store lacks {} as run {} had it: {}",
                image.name,
                state.run(),
                image.digest
            ))
            .help("`caulk adopt` fetches it from the masters, and `caulk load` from an archive"));
        }
        self.record.pin(id, image.name.clone(), image.digest.clone(), false);
        self.record.images[id].rerun = None;
        self.record.template_times.return_to(&state.template_times, id);
        Ok(())
    }
}

fn shared_configs(spec: &Spec) -> Vec<&Config> {
    spec.configs.iter().filter(|it| it.image.is_none() && it.app_name.is_none()).collect()
}
