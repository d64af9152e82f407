//! Asks the host's helm which objects a release has now, and which it would have after an upgrade.

use caulk_base::Diagnostic;
use caulk_host::{Answer, Place};
use caulk_objects::manifest::{self, Declared};
use caulk_plan::{Release, Upgrade};
use caulk_spec::record::Created;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::{Access, Api, output, scratch_file};
use super::definitions::{self, Definition};
use super::pending::{IN_PROGRESS, Pending};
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

pub(super) const SKIP_SCHEMA: &str = "--skip-schema-validation";

/// Versions of helm say one of these when they cannot fetch what a schema's `$ref` names.
const UNREACHABLE_SCHEMA: [&str; 3] =
    ["failing loading \"http", "Get \"http", "Could not read schema from HTTP"];

/// A dry run says one of these when the cluster is not ready for a chart that may well be sound.
const NOT_READY: [&str; 4] =
    ["invalid ownership metadata", IN_PROGRESS, "no matches for kind", "error validating data"];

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
    pub(super) last_revision: u64,
    pub(super) was_deployed: bool,
    pub(super) pending: Option<Pending>,
}

pub(super) struct Rendered {
    /// The rendered objects, including hooks, or helm's error.
    pub(super) objects: std::result::Result<Vec<Declared>, Diagnostic>,
    /// The CRDs in the chart's `crds` folder, which appear in no manifest.
    pub(super) definitions: Vec<Definition>,
    /// What helm's dry run made of the chart. Without it, `objects` come from `helm template`, which
    /// does not see the cluster.
    pub(super) dry_run: Option<DryRun>,
    /// Whether the chart's schema refers to one that the host cannot fetch.
    pub(super) lacks_schema: bool,
}

#[derive(Deserialize)]
struct Revision {
    revision: u64,
    status: String,
    #[serde(default)]
    updated: String,
}

#[derive(Deserialize)]
pub(super) struct DryRun {
    #[serde(default)]
    pub(super) manifest: String,
    /// helm 4 says `ssa` here if it applies the release on the server.
    #[serde(default)]
    pub(super) apply_method: String,
    #[serde(default)]
    hooks: Vec<DryRun>,
}

impl Placed {
    pub(super) fn id(&self) -> Created {
        Created::Release { name: self.name.clone(), namespace: Some(self.namespace.clone()) }
    }

    pub(super) fn helm(&self, words: &[&str]) -> Vec<String> {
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

    /// kubectl's command to apply a file on the server, as helm 4 does.
    pub(super) fn apply_as_helm(&self, file: &str, namespace: Option<&String>) -> Vec<String> {
        let words = ["apply", "--server-side", "--force-conflicts", "--field-manager=helm"];
        self.kubectl(&[&words[..], &["--filename", file]].concat(), namespace)
    }

    fn dry_run(&self, upgrade: &Upgrade) -> Vec<String> {
        // Before helm 3.13 a dry run cannot look objects up, and before 3.17 it cannot accept
        // objects that the release does not own.
        let dry_run = if self.helm < Some((3, 13)) { "--dry-run" } else { "--dry-run=server" };
        let ownership = (self.helm >= Some((3, 17))).then_some("--take-ownership");
        let more = [dry_run, "--output=json"].into_iter().chain(ownership).map(str::to_owned);
        self.words(upgrade).iter().cloned().chain(more).collect()
    }

    fn template(&self, upgrade: &Upgrade, lacks_schema: bool) -> Vec<String> {
        let Placed { name, namespace } = self.place(&upgrade.release);
        let fixed = ["helm", "template", &name, &upgrade.chart, "--namespace", &namespace];
        let pairs = self.words(upgrade).windows(2);
        let values = pairs.filter(|pair| RENDERING_FLAGS.contains(&pair[0].as_str())).flatten();
        let skips = lacks_schema || self.words(upgrade).iter().any(|word| word == SKIP_SCHEMA);
        let fixed = fixed.into_iter().chain(skips.then_some(SKIP_SCHEMA)).map(str::to_owned);
        fixed.chain(values.cloned()).collect()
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
        let pending = last.status.starts_with("pending-").then(|| Pending {
            release: release.clone(),
            revision: last.revision,
            status: last.status.clone(),
            began: last.updated.parse().ok(),
        });
        Ok(Some(Installed {
            current,
            attempted: manifests.pop().unwrap_or_default(),
            last_revision: last.revision,
            was_deployed: history
                .iter()
                .any(|it| ["deployed", "superseded"].contains(&&*it.status)),
            pending,
        }))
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
        for (upgrade, is_installed) in upgrades {
            let (Some(dry_run), Some(crds)) = (answers.next(), answers.next()) else { break };
            rendered.push(self.complete(place, upgrade, *is_installed, dry_run, &crds.stdout)?);
        }
        Ok(rendered)
    }

    /// Reads an upgrade's dry run and its chart's `crds`, and asks helm for what they leave open.
    fn complete(
        &mut self,
        place: Place<'_>,
        upgrade: &Upgrade,
        is_installed: bool,
        mut answer: Answer,
        crds: &str,
    ) -> Result<Rendered> {
        let access = self.access;
        let limits = self.limits;
        let namespace = access.place(&upgrade.release).namespace;
        let mut lacks_schema = self.lacks_schema(&answer);
        if lacks_schema {
            let command = [access.dry_run(upgrade), vec![SKIP_SCHEMA.to_owned()]].concat();
            answer = self.run(place, vec![command])?.remove(0);
        }
        // A first dry run fails on objects of the kinds that the chart itself defines.
        let is_early = !is_installed || NOT_READY.iter().any(|it| answer.stderr.contains(it));
        let dry_run = output("helm's dry run", answer).and_then(|text| json::<DryRun>(&text));
        let dry_run = dry_run.map_err(Diagnostic::from);
        let mut objects = dry_run.as_ref().map_err(Clone::clone).and_then(|release| {
            let hooks = release.hooks.iter().map(|hook| hook.manifest.as_str());
            let texts: Vec<&str> = hooks.chain([release.manifest.as_str()]).collect();
            manifest::objects(&texts.join("\n---\n"), &namespace, limits)
        });
        if dry_run.is_err() && is_early {
            let mut answer = self.run(place, vec![access.template(upgrade, lacks_schema)])?;
            if self.lacks_schema(&answer[0]) {
                lacks_schema = true;
                answer = self.run(place, vec![access.template(upgrade, true)])?;
            }
            if answer[0].succeeded {
                objects = manifest::objects(&answer[0].stdout, &namespace, limits);
            }
        }

        let mut definitions = definitions::parse(&manifest::separated(crds), &namespace, limits);
        if !definitions.is_empty() {
            // `helm show crds` prints those of every subchart, and this only those that are on.
            let mut command = access.template(upgrade, lacks_schema);
            command.push("--include-crds".to_owned());
            let answer = self.run(place, vec![command])?.remove(0);
            if answer.succeeded {
                let enabled = manifest::objects(&answer.stdout, &namespace, limits);
                let enabled = enabled.unwrap_or_default();
                definitions.retain(|it| enabled.iter().any(|on| on.object == it.declared.object));
                definitions.iter_mut().for_each(|it| it.is_enabled = true);
            }
        }
        Ok(Rendered { objects, definitions, dry_run: dry_run.ok(), lacks_schema })
    }

    /// helm can leave a schema out from 3.16 on.
    fn lacks_schema(&self, answer: &Answer) -> bool {
        self.access.helm >= Some((3, 16))
            && answer.stderr.contains("specifications of the schema")
            && UNREACHABLE_SCHEMA.iter().any(|phrase| answer.stderr.contains(phrase))
    }

    /// What the server objects to in a release's manifest. helm's own dry run sends it no object.
    pub(super) fn objections(&mut self, release: &Placed, manifest: &str) -> Result<String> {
        let files = [scratch_file("./release.yaml", manifest)];
        let mut command = self.access.apply_as_helm("./release.yaml", Some(&release.namespace));
        command.push("--dry-run=server".to_owned());
        Ok(self.run(Place::Scratch(&files), vec![command])?.remove(0).stderr)
    }
}

/// helm prints its JSON on one line, and may print notices on others.
fn json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let line = text.lines().rfind(|line| line.starts_with(['{', '['])).unwrap_or_default();
    serde_json::from_str(line).map_err(|_| {
        Fault::Cluster(Diagnostic::error("helm did not print the JSON that it was asked for"))
    })
}
