//! How apps' objects differ from their manifests, and putting them back.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Limits};
use caulk_host::{Host, Place};
use caulk_image::Digest;
use caulk_objects::drift::{self, Change};
use caulk_objects::live::{DEFINITION, NAMESPACE, RELEASE_NAME, RELEASE_NAMESPACE};
use caulk_objects::manifest::{Declared, MOST_BYTES_APPLIED};
use caulk_spec::record::Created;
use serde_json::{Value, json};

use super::Result;
use super::api::{Api, output, scratch_file};
use super::inventory::{Found, Holder, Inventory};
use super::releases::Placed;

/// The differences of one app.
#[derive(Default)]
pub(crate) struct Differences {
    pub(crate) missing_releases: Vec<Created>,
    pub(crate) objects: Vec<Difference>,
}

pub(crate) struct Difference {
    /// The object's name, with a namespace unless it is known to have none.
    pub(crate) id: Created,
    /// There are none if the object is missing.
    pub(crate) changes: Vec<Change>,
    declared: Declared,
    release: Option<Placed>,
    live: Option<caulk_objects::live::Live>,
}

impl Inventory {
    /// The differences of each of its apps, in their order.
    pub(crate) fn differences(&self, host: &mut Host, limits: &Limits) -> Result<Vec<Differences>> {
        let found = self.fetch(host, limits)?;
        Ok(self.apps.iter().map(|holder| Differences::of(holder, &found)).collect())
    }

    /// Makes the missing objects, and gives the changed ones their declared values. An object that
    /// has changed again since it was read is refused by the server, and not overwritten.
    pub(crate) fn put_back(
        &self,
        host: &mut Host,
        differences: &Differences,
        limits: &Limits,
    ) -> Result<()> {
        if !self.access.has_kubectl && !differences.objects.is_empty() {
            return Err(Diagnostic::error("objects must be put back, and the host has no kubectl")
                .help("install kubectl beside helm, or launch the app again with `caulk run`")
                .into());
        }
        let mut ordered: Vec<&Difference> = differences.objects.iter().collect();
        // The others cannot be made without these two kinds.
        ordered
            .sort_by_key(|it| [NAMESPACE, DEFINITION].map(|kind| it.declared.object.kind != kind));
        let mut files = Vec::new();
        let mut commands = Vec::new();
        for (number, difference) in ordered.into_iter().enumerate() {
            let path = format!("./{number}.json");
            let text = difference.object_to_send().to_string();
            let object = &difference.declared.object;
            let words = difference.kubectl_words(self.access.helm, text.len());
            let words = [&words[..], &["--validate=false", "--filename", &path]].concat();
            commands.push(self.access.kubectl(&words, object.namespace.as_ref()));
            if object.kind == DEFINITION {
                // `kubectl wait` fails at once on a definition that has no conditions yet.
                let wait =
                    ["wait", "--for=jsonpath={.status.acceptedNames.kind}", "--filename", &path];
                commands.push(self.access.kubectl(&wait, None));
                commands.push(
                    self.access.kubectl(
                        &["wait", "--for=condition=Established", "--filename", &path],
                        None,
                    ),
                );
            }
            files.push(scratch_file(&path, &text));
        }
        let waits: Vec<bool> =
            commands.iter().map(|words| words.iter().any(|it| it == "wait")).collect();
        let answers =
            Api { host, access: &self.access, limits }.run(Place::Scratch(&files), commands)?;
        let mut acts = answers.into_iter().zip(waits).filter(|(_, is_wait)| !is_wait);
        acts.try_for_each(|(answer, _)| output("kubectl", answer).map(drop))
    }
}

impl Differences {
    fn of(holder: &Holder, found: &Found) -> Self {
        let compare = |(declared, release): &(Declared, Option<Placed>)| {
            let live = found.get(declared);
            let changes = live.map(|live| drift::changes(declared, live)).unwrap_or_default();
            // Without its manifest an object cannot be made again.
            let is_missing =
                live.is_none() && !declared.value.is_null() && !drift::runs_once(declared);
            (is_missing || !changes.is_empty()).then(|| Difference {
                id: live.map_or_else(|| declared.id(), |live| live.id()),
                changes,
                declared: declared.clone(),
                release: release.clone(),
                live: live.cloned(),
            })
        };
        Self {
            missing_releases: holder.missing_releases.iter().map(Placed::id).collect(),
            objects: holder.objects.iter().filter_map(compare).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.missing_releases.is_empty() && self.objects.is_empty()
    }

    /// A hash of each difference. `salt` keeps a short secret from being guessed by its hash.
    pub(crate) fn hashes(&self, salt: &str) -> BTreeSet<String> {
        let mut hashes = BTreeSet::new();
        for object in &self.objects {
            hashes.extend(object.is_missing().then(|| hash(salt, object, None)));
            hashes.extend(object.changes.iter().map(|change| hash(salt, object, Some(change))));
        }
        hashes
    }

    /// The same, for the changed fields alone.
    pub(crate) fn hashes_of_changes(&self, salt: &str) -> BTreeSet<String> {
        let missing =
            self.objects.iter().filter(|it| it.is_missing()).map(|it| hash(salt, it, None));
        &self.hashes(salt) - &missing.collect()
    }

    /// Drops the differences that a run has left, which are no drift.
    pub(crate) fn forget(&mut self, as_left: &BTreeSet<String>, salt: &str) {
        self.objects.retain_mut(|object| {
            if object.is_missing() {
                return !as_left.contains(&hash(salt, object, None));
            }
            let mut changes = std::mem::take(&mut object.changes);
            changes.retain(|change| !as_left.contains(&hash(salt, object, Some(change))));
            object.changes = changes;
            !object.changes.is_empty()
        });
    }
}

impl Difference {
    pub(crate) fn is_missing(&self) -> bool {
        self.live.is_none()
    }

    pub(crate) fn is_secret(&self) -> bool {
        self.declared.object.kind == "Secret"
    }

    /// The object is written as its launch would write it, under the same field manager. So the
    /// next launch meets no conflict, and a field still goes once it leaves the manifest.
    fn kubectl_words(&self, helm: Option<(u32, u32)>, size: usize) -> Vec<&'static str> {
        const HELM: &str = "--field-manager=helm";
        const KUBECTL: &str = "--field-manager=kubectl-client-side-apply";
        match (self.is_missing(), self.release.is_some()) {
            (true, true) if helm >= Some((4, 0)) => vec!["apply", "--server-side", HELM],
            (true, true) => vec!["create", HELM],
            (true, false) if size < MOST_BYTES_APPLIED => {
                vec!["create", KUBECTL, "--save-config"]
            }
            (true, false) => vec!["create", KUBECTL],
            (false, true) => vec!["replace", HELM],
            (false, false) => vec!["replace", KUBECTL],
        }
    }

    fn object_to_send(&self) -> Value {
        if let Some(live) = &self.live {
            return drift::repaired(live, &self.changes);
        }
        let mut object = Value::clone(&self.declared.value);
        // helm adds these as it installs, and takes no object without them for its own.
        if let Some(Placed { name, namespace }) = &self.release {
            let owner = [
                ("labels", "app.kubernetes.io/managed-by", "Helm"),
                ("annotations", RELEASE_NAME, name),
                ("annotations", RELEASE_NAMESPACE, namespace),
            ];
            for (map, key, value) in owner {
                if !object["metadata"][map].is_object() {
                    object["metadata"][map] = json!({});
                }
                object["metadata"][map][key] = value.into();
            }
        }
        object
    }
}

fn hash(salt: &str, object: &Difference, change: Option<&Change>) -> String {
    let change = change.map(|change| (change.field(), &change.live));
    let inputs = json!([salt, object.declared.id(), change]);
    Digest::of(inputs.to_string().as_bytes()).hex()[..16].to_owned()
}
