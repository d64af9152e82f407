//! Asks the host's helm which objects a release has now, and which it would have after an upgrade.

use caulk_base::Diagnostic;
use caulk_host::{Answer, Place};
use caulk_plan::{Release, Upgrade};
use caulk_spec::record::Created;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::{Access, Api, output};
use super::manifest::{self, Declared};
use super::{Fault, Result};

/// The flags of `helm upgrade` that take a value and bear on what `helm template` prints.
const RENDERING_FLAGS: [&str; 8] = [
    "--values",
    "--set",
    "--set-string",
    "--set-file",
    "--set-json",
    "--set-literal",
    "--post-renderer",
    "--post-renderer-args",
];

/// A release whose namespace is known.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Placed {
    pub(super) name: String,
    pub(super) namespace: String,
}

/// A release that helm has a record of.
pub(super) struct Installed {
    /// The objects that an upgrade starts from: those of the deployed revision, or else of the
    /// last.
    pub(super) current: Vec<Declared>,
    /// The objects of the last revision, if that is a later one that was not deployed.
    pub(super) attempted: Vec<Declared>,
}

pub(super) struct Rendered {
    /// The rendered objects, including hooks, or helm's error.
    pub(super) objects: std::result::Result<Vec<Declared>, Diagnostic>,
    /// The CRDs in the chart's `crds` folder, which appear in no manifest.
    pub(super) definitions: Vec<Declared>,
}

#[derive(Deserialize)]
struct Revision {
    revision: u64,
    status: String,
}

#[derive(Deserialize)]
struct DryRun {
    #[serde(default)]
    manifest: String,
    #[serde(default)]
    hooks: Vec<DryRun>,
}

impl Placed {
    pub(super) fn id(&self) -> Created {
        Created::Release { name: self.name.clone(), namespace: Some(self.namespace.clone()) }
    }

    fn helm(&self, words: &[&str]) -> Vec<String> {
        let place = ["--namespace", &self.namespace, "--", &self.name];
        ["helm"].iter().chain(words).chain(&place).map(|word| (*word).to_owned()).collect()
    }
}

impl Access {
    pub(super) fn place(&self, release: &Release) -> Placed {
        let namespace = release.namespace.as_deref().unwrap_or(self.helm_namespace());
        Placed { name: release.name.clone(), namespace: namespace.to_owned() }
    }

    /// The upgrade's command line for this host's version of helm.
    pub(super) fn words<'u>(&self, upgrade: &'u Upgrade) -> &'u [String] {
        if self.helm < Some((4, 0)) { &upgrade.for_helm3 } else { &upgrade.for_helm4 }
    }

    fn dry_run(&self, upgrade: &Upgrade) -> Vec<String> {
        // Before helm 3.13 a dry run cannot look objects up, and before 3.17 it cannot accept
        // objects that the release does not own.
        let dry_run = if self.helm < Some((3, 13)) { "--dry-run" } else { "--dry-run=server" };
        let ownership = (self.helm >= Some((3, 17))).then_some("--take-ownership");
        let more = [dry_run, "--output=json"].into_iter().chain(ownership).map(str::to_owned);
        self.words(upgrade).iter().cloned().chain(more).collect()
    }

    fn template(&self, upgrade: &Upgrade) -> Vec<String> {
        let Placed { name, namespace } = self.place(&upgrade.release);
        let fixed = ["helm", "template", &name, &upgrade.chart, "--namespace", &namespace];
        let pairs = self.words(upgrade).windows(2);
        let values = pairs.filter(|pair| RENDERING_FLAGS.contains(&pair[0].as_str())).flatten();
        fixed.map(str::to_owned).into_iter().chain(values.cloned()).collect()
    }
}

impl Api<'_> {
    pub(super) fn installed(&mut self, release: &Placed) -> Result<Option<Installed>> {
        let history = release.helm(&["history", "--output=json", "--max=1000000"]);
        let answer = self.run(Place::Folder("/"), vec![history])?.remove(0);
        if !answer.succeeded && answer.stderr.contains("release: not found") {
            return Ok(None);
        }
        let mut history: Vec<Revision> = json(&output("helm history", answer)?)?;
        history.sort_by_key(|it| it.revision);
        let Some(last) = history.last().filter(|it| it.status != "uninstalled") else {
            return Ok(None);
        };
        let current = history.iter().rfind(|it| it.status == "deployed").unwrap_or(last);
        let mut revisions = vec![current.revision, last.revision];
        revisions.dedup();
        let get = |number| release.helm(&["get", "manifest", &format!("--revision={number}")]);
        let mut manifests = Vec::new();
        for answer in self.run(Place::Folder("/"), revisions.into_iter().map(get).collect())? {
            let text = output("helm get manifest", answer)?;
            manifests.push(manifest::objects(&text, &release.namespace, self.limits)?);
        }
        let current = manifests.remove(0);
        Ok(Some(Installed { current, attempted: manifests.pop().unwrap_or_default() }))
    }

    /// Renders each upgrade, whose flag says whether its release is installed. `place` holds the
    /// app's files.
    pub(super) fn render(
        &mut self,
        place: Place<'_>,
        upgrades: &[(&Upgrade, bool)],
    ) -> Result<Vec<Rendered>> {
        let access = self.access;
        let commands = upgrades.iter().flat_map(|(upgrade, _)| {
            let show = ["helm", "show", "crds", &upgrade.chart].map(str::to_owned);
            [access.dry_run(upgrade), show.into()]
        });
        let mut answers = self.run(place, commands.collect())?.into_iter();
        let mut rendered = Vec::new();
        let mut retries = Vec::new();
        for (upgrade, is_installed) in upgrades {
            let (Some(dry_run), Some(crds)) = (answers.next(), answers.next()) else { break };
            // A first dry run fails on objects of the kinds that the chart itself defines.
            let is_conflict = dry_run.stderr.contains("invalid ownership metadata");
            if !dry_run.succeeded && (!is_installed || is_conflict) {
                retries.push((rendered.len(), *upgrade));
            }
            let namespace = access.place(&upgrade.release).namespace;
            let crds = manifest::separated(&crds.stdout);
            rendered.push(Rendered {
                objects: self.objects_of(dry_run, &namespace).map_err(Diagnostic::from),
                // helm reads these files only for a new release, so they need not be valid.
                definitions: manifest::objects(&crds, &namespace, self.limits).unwrap_or_default(),
            });
        }
        let commands = retries.iter().map(|(_, upgrade)| access.template(upgrade)).collect();
        for ((at, upgrade), answer) in retries.iter().zip(self.run(place, commands)?) {
            if answer.succeeded {
                let namespace = access.place(&upgrade.release).namespace;
                rendered[*at].objects = manifest::objects(&answer.stdout, &namespace, self.limits);
            }
        }
        Ok(rendered)
    }

    fn objects_of(&self, dry_run: Answer, namespace: &str) -> Result<Vec<Declared>> {
        let release: DryRun = json(&output("helm's dry run", dry_run)?)?;
        let hooks = release.hooks.iter().map(|hook| hook.manifest.as_str());
        let texts: Vec<&str> = hooks.chain([release.manifest.as_str()]).collect();
        Ok(manifest::objects(&texts.join("\n---\n"), namespace, self.limits)?)
    }
}

/// helm prints its JSON on one line, and may print notices on others.
fn json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let line = text.lines().rfind(|line| line.starts_with(['{', '['])).unwrap_or_default();
    serde_json::from_str(line).map_err(|_| {
        Fault::Cluster(Diagnostic::error("helm did not print the JSON that it was asked for"))
    })
}
