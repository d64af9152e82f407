//! Turns an app's helmfile into the commands that a host must run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use caulk_base::Diagnostic;
use caulk_helm::Version;
use caulk_secrets::Mask;

use super::sandbox::{Files, Sandbox};
use super::{Chart, INDEX, Index, NOT_CARRIED, OWN_FOLDER, chart_of, input_words, inside};
use crate::run::arguments::first;
use crate::run::job::about;
use crate::run::{Arguments, Event, Flags, Needs, Result, hooks, lock, needs};
use crate::{Helmfile, Hook, Matched, Options, Order, Release, State};

/// The path at which templates see the app's folder.
pub const ROOT: &str = "/app";
/// The helmfile command that hooks see.
const COMMAND: &str = "sync";
const HOOK_EVENTS: [&str; 5] = ["prepare", "preapply", "presync", "postsync", "cleanup"];

/// Paths start from the app's folder, where helm runs.
pub enum Action {
    Hook {
        folder: String,
        words: Vec<String>,
    },
    /// helm's arguments are not the same for helm 3 and 4.
    Upgrade {
        name: String,
        namespace: String,
        chart: String,
        for_helm3: Vec<String>,
        for_helm4: Vec<String>,
    },
    Uninstall {
        name: String,
        namespace: String,
    },
}

#[derive(Default)]
pub struct Launched {
    /// The actions, in the order in which they run.
    pub actions: Vec<Action>,
    /// The files that helm reads, each with its text and whether all of that is secret.
    pub files: BTreeMap<String, (String, bool)>,
    pub warnings: Vec<Diagnostic>,
}

/// Plans the commands for the app's `files`. `add_secrets` gives a mask the secrets that must stay off
/// command lines.
pub fn launch(
    options: Options,
    files: BTreeMap<PathBuf, Vec<u8>>,
    fixed: caulk_template::Fixed,
    add_secrets: &dyn Fn(&Mask),
) -> Result<Launched> {
    let index = match files.get(Path::new(INDEX)).map(|bytes| serde_json::from_slice(bytes)) {
        None => Index::default(),
        Some(Ok(index @ Index { version: 1, .. })) => index,
        Some(_) => {
            return Err(Diagnostic::error(format!("this caulk cannot read {INDEX}"))
                .help("use the caulk that built the image, or build it again"));
        }
    };
    let index = Arc::new(Mutex::new(index));
    let root = PathBuf::from(ROOT);
    let files = Files::Given(files.into_iter().map(|(path, it)| (root.join(path), it)).collect());
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let reporter = Arc::clone(&warnings);
    let helmfile = Helmfile::confined(
        Options { folder: root.clone(), ..options },
        Arc::new(move |warning| lock(&reporter).push(warning)),
        fixed,
        |machine| Arc::new(Sandbox { root, machine, files, index: Arc::clone(&index) }),
    )?;
    add_secrets(helmfile.secrets().mask());

    let mut launcher =
        Launcher { index: &index, launched: Launched::default(), contexts: [].into() };
    let mut has_loaded = false;
    let matched = helmfile.visit(Order::Forward, &mut |state| {
        has_loaded = true;
        launcher.state(state)
    })?;
    // Conditions may disable every release, but a selector that matches none is a mistake.
    if let Matched::None(why) = matched
        && (!has_loaded || !helmfile.options().selectors.is_empty())
    {
        return Err(why);
    }
    launcher.check_contexts(&helmfile)?;
    let warnings = std::mem::take(&mut *lock(&warnings));
    Ok(Launched { warnings, ..launcher.launched })
}

pub(super) fn not_carried(what: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} {NOT_CARRIED}")).help(
        "`caulk build` collects what each environment of the helmfile names: add one that names it",
    )
}

struct Launcher<'a> {
    index: &'a Mutex<Index>,
    launched: Launched,
    contexts: BTreeSet<String>,
}

impl Launcher<'_> {
    fn state(&mut self, state: &State) -> Result<bool> {
        let all = state.releases();
        let waves = needs::waves(&all, &state.selected()?, Needs::Skip)?;
        for fault in needs::on_uninstalled(&all, &waves) {
            state.helmfile.report(fault.into_warning());
        }
        let (wanted, unwanted): (Vec<_>, Vec<_>) =
            waves.concat().into_iter().partition(Release::is_installed);
        self.hooks(state, None, &["prepare"])?;
        for Release { name, namespace, .. } in unwanted.into_iter().rev() {
            self.launched.actions.push(Action::Uninstall { name, namespace });
        }
        for release in &wanted {
            self.release(state, release.clone()).map_err(|error| about(release, error))?;
        }
        self.hooks(state, None, &["cleanup"])?;
        Ok(!waves.is_empty())
    }

    fn release(&mut self, state: &State, mut release: Release) -> Result<()> {
        refuse_unsupported(&release)?;
        let root = &state.helmfile.options().folder;
        let chart = match chart_of(state, &mut release)? {
            Chart::Local(path) => path,
            Chart::Named(name) => match lock(self.index).charts.get(&name) {
                Some(path) => caulk_layers::join(root, path),
                None => {
                    let error = not_carried(&format!("the chart {name}"));
                    return Err(error.at(release.place_of("chart")));
                }
            },
        };
        release.chart_path = inside(root, &chart)?;

        let files = &mut self.launched.files;
        let mut number = 0;
        let stem = release.id().replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', ".");
        let inputs = input_words(state, &release, &mut |text, is_secret| {
            // The name has no .yaml ending, so that nothing takes the file for a manifest.
            let mut free = std::iter::repeat_with(|| {
                number += 1;
                format!("{OWN_FOLDER}/values/{stem}-{number}")
            });
            let path = free.find(|path| !files.contains_key(path)).unwrap_or_default();
            files.insert(path.clone(), (text, is_secret));
            Ok(path)
        })?;
        let upgrade = self.upgrade(state, &release, &inputs)?;
        self.hooks(state, Some(&release), &HOOK_EVENTS[..3])?;
        self.launched.actions.push(upgrade);
        self.hooks(state, Some(&release), &HOOK_EVENTS[3..])
    }

    fn upgrade(&mut self, state: &State, release: &Release, inputs: &[String]) -> Result<Action> {
        let flags = Flags::default();
        let usual = Arguments::new(state, release, Version::new(4, 0, 0), &flags);
        let defaults = &state.spec.helm_defaults;
        let context = first([&release.kube_context, usual.context, &defaults.kube_context]);
        self.contexts.extend((!context.is_empty()).then(|| context.to_owned()));
        let words = |helm| {
            let mut words = Arguments { helm, ..usual }.upgrade(inputs)?;
            if let Some(at) = words.iter().position(|word| word == "--kube-context") {
                words.drain(at..words.len().min(at + 2));
            }
            Ok::<_, Diagnostic>(words)
        };
        let for_helm4 = words(usual.helm)?;
        Ok(Action::Upgrade {
            name: release.name.clone(),
            namespace: release.namespace.clone(),
            chart: release.chart_path.clone(),
            // helm 3 refuses by itself a flag that only helm 4 has.
            for_helm3: words(Version::new(3, 19, 0)).unwrap_or_else(|_| for_helm4.clone()),
            for_helm4,
        })
    }

    fn hooks(&mut self, state: &State, release: Option<&Release>, events: &[&str]) -> Result<()> {
        let all = hooks::of(state, release)?;
        all.iter().try_for_each(refuse_other_events)?;
        for event in events {
            for hook in all.iter().filter(|hook| hook.events.iter().any(|own| own == event)) {
                let words = hooks::command(state, hook, Event::new(event, COMMAND), release);
                let words = words.map_err(|error| error.at(hook.written.span()))?;
                let folder = inside(&state.helmfile.options().folder, &state.folder)?;
                self.launched.actions.push(Action::Hook { folder, words });
            }
        }
        Ok(())
    }

    /// Checks the releases' kube contexts. They name entries of someone's kubeconfig, while an app
    /// always goes to its host's cluster.
    fn check_contexts(&self, helmfile: &Helmfile) -> Result<()> {
        let names = Vec::from_iter(self.contexts.iter().map(String::as_str)).join(", ");
        if self.contexts.len() > 1 {
            return Err(Diagnostic::error(format!(
                "its releases name several kubeContexts: {names}"
            ))
            .help("a launch reaches one cluster; choose its releases with `selectors`"));
        }
        if !names.is_empty() {
            let note = format!("the kubeContext `{names}` is taken to mean this cluster");
            helmfile.report(Diagnostic::warning(note));
        }
        Ok(())
    }
}

/// Refuses the fields that need more than one `helm upgrade` on the host.
fn refuse_unsupported(release: &Release) -> Result<()> {
    let fields = [
        ("jsonPatches", release.json_patches.is_empty()),
        ("strategicMergePatches", release.strategic_merge_patches.is_empty()),
        ("transformers", release.transformers.is_empty()),
        ("forceNamespace", release.force_namespace.is_empty()),
        ("dependencies", release.dependencies.is_empty()),
        ("updateStrategy", release.update_strategy.is_empty()),
    ];
    let Some((field, _)) = fields.iter().find(|(_, is_unset)| !is_unset) else { return Ok(()) };
    Err(Diagnostic::error(format!("a launch does not support `{field}`"))
        .at(release.place_of(field))
        .help("change the chart itself, or launch the output of `caulk helmfile template`"))
}

/// Refuses hooks for other events, since an app is deleted from its record, without its helmfile.
fn refuse_other_events(hook: &Hook) -> Result<()> {
    let Some(event) = hook.events.iter().find(|it| !HOOK_EVENTS.contains(&it.as_str())) else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("a launch runs no `{event}` hook"))
        .at(hook.written.span())
        .help("what must run when the app goes belongs in its `delete.cmds`"))
}
