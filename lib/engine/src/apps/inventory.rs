//! The objects that apps declare, and fetching them all with a few requests.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use caulk_base::Limits;
use caulk_host::{Host, Place};
use caulk_objects::live::{Live, resource};
use caulk_objects::manifest::{self, Declared};
use caulk_objects::release::Stored;
use caulk_plan::{PlannedApp, Release};
use caulk_spec::Record;
use caulk_spec::record::{Created, Object};

use super::Result;
use super::api::{Access, Api, OBJECTS_AT_ONCE, objects_in, output};
use super::identity::CHOOSING_KEYS;
use super::releases::Placed;

/// kubectl asks once for each name, so a kind with more objects than this is listed whole.
const MOST_BY_NAME: usize = 8;
/// A kind that stands in more namespaces than this is listed for the whole cluster.
const MOST_NAMESPACES: usize = 3;

/// Apps that one host reaches through the same kubeconfig, with what each declares.
pub(crate) struct Inventory {
    pub(super) access: Access,
    /// They stand in the order of their group.
    pub(super) apps: Vec<Holder>,
}

/// What one app holds.
pub(super) struct Holder {
    /// Each comes with its release, if helm made it.
    pub(super) objects: Vec<(Declared, Option<Placed>)>,
    pub(super) missing_releases: Vec<Placed>,
}

/// Live objects by their identity.
#[derive(Default)]
pub(super) struct Found(HashMap<Object, Live>);

impl Inventory {
    /// Sorts the apps that hold anything by the host and the kubeconfig through which they are seen.
    pub(crate) fn groups<'a>(
        apps: impl IntoIterator<Item = &'a Arc<PlannedApp>>,
        record: &Record,
    ) -> Vec<Vec<(Arc<PlannedApp>, Vec<Created>)>> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for app in apps {
            let held =
                record.installed_for(&app.key).map(|it| it.created.clone()).unwrap_or_default();
            let keys = CHOOSING_KEYS.iter().chain(&["HELM_NAMESPACE", "HELM_DRIVER", "PATH"]);
            let way: Vec<_> = keys.map(|key| app.env.get(key)).collect();
            if !held.is_empty() {
                groups
                    .entry((app.host, way, has_release(&held)))
                    .or_default()
                    .push((Arc::clone(app), held));
            }
        }
        groups.into_values().collect()
    }

    /// `group` is one of [`Self::groups`].
    pub(crate) fn take(
        host: &mut Host,
        group: &[(Arc<PlannedApp>, Vec<Created>)],
        limits: &Limits,
    ) -> Result<Self> {
        let (first, held) = &group[0];
        let access = Access::find(host, &first.env, has_release(held), limits)?;
        let releases: Vec<Vec<Placed>> =
            group.iter().map(|(_, held)| releases(held, &access)).collect();
        let manifests =
            Api { host, access: &access, limits }.deployed_manifests(&releases.concat())?;
        let mut apps = Vec::new();
        for ((app, held), releases) in group.iter().zip(releases) {
            let objects =
                applied(app, held, &access, limits).into_iter().map(|it| (it, None)).collect();
            let mut holder = Holder { objects, missing_releases: Vec::new() };
            for release in releases {
                let Some(text) = manifests.get(&release.id()) else {
                    holder.missing_releases.push(release);
                    continue;
                };
                let objects = manifest::objects(text, &release.namespace, limits)?;
                holder.objects.extend(objects.into_iter().map(|it| (it, Some(release.clone()))));
            }
            apps.push(holder);
        }
        Ok(Self { access, apps })
    }

    /// From here on, kubectl is the wrapper in `folder`, with the registry's `login` in its env.
    pub(crate) fn use_wrappers(&mut self, folder: String, login: Vec<(String, String)>) {
        self.access.wrappers = Some(folder);
        self.access.env.extend(login);
    }

    pub(super) fn fetch(&self, host: &mut Host, limits: &Limits) -> Result<Found> {
        let wanted = self.apps.iter().flat_map(|holder| &holder.objects).map(|(it, _)| it);
        let found = Api { host, access: &self.access, limits }.get_many(wanted.collect())?;
        Ok(Found(found.into_iter().map(|live| (live.object.clone(), live)).collect()))
    }
}

impl Found {
    /// Only the server knows whether a kind has namespaces, so both are tried.
    pub(super) fn get(&self, declared: &Declared) -> Option<&Live> {
        let without_namespace = || Object { namespace: None, ..declared.object.clone() };
        self.0.get(&declared.object).or_else(|| self.0.get(&without_namespace()))
    }
}

fn has_release(held: &[Created]) -> bool {
    held.iter().any(|it| matches!(it, Created::Release { .. }))
}

fn releases(held: &[Created], access: &Access) -> Vec<Placed> {
    let placed = |held: &Created| match held.clone() {
        Created::Release { name, namespace } => Some(access.place(&Release { name, namespace })),
        Created::Object(_) => None,
    };
    held.iter().filter_map(placed).collect()
}

/// The objects that kubectl made. One that no manifest at hand declares is known by its name alone.
fn applied(app: &PlannedApp, held: &[Created], access: &Access, limits: &Limits) -> Vec<Declared> {
    let mut declared = HashMap::new();
    for file in app.manifests.iter().flatten() {
        let namespace = file.namespace.as_deref().unwrap_or(access.namespace());
        let objects = manifest::objects_of_file(&file.name, &file.bytes, namespace, limits);
        let by_name = |it: Declared| (Object { namespace: None, ..it.object.clone() }, it);
        for (name, object) in objects.into_iter().flatten().map(by_name) {
            declared.entry(name).or_insert_with(Vec::new).push(object);
        }
    }
    let mut seen = BTreeSet::new();
    let objects = held.iter().filter(|it| seen.insert(*it)).filter_map(|held| match held {
        Created::Object(object) => Some(object),
        Created::Release { .. } => None,
    });
    let complete = |object: &Object| {
        let namespace = Some(object.namespace.as_deref().unwrap_or(access.namespace()).to_owned());
        let namesakes = declared.get(&Object { namespace: None, ..object.clone() });
        let namesakes: &[Declared] = namesakes.map_or(&[], Vec::as_slice);
        // The record has no namespace for a Namespace or a definition, whatever the launch says.
        let found = namesakes.iter().rfind(|it| it.object.namespace == namespace);
        let found = found.or(namesakes.last().filter(|_| object.namespace.is_none()));
        found.cloned().unwrap_or_else(|| Declared::from(&Object { namespace, ..object.clone() }))
    };
    objects.map(complete).collect()
}

impl Api<'_> {
    /// The manifest of each release's deployed revision. A release that is not installed has none.
    fn deployed_manifests(&mut self, releases: &[Placed]) -> Result<HashMap<Created, String>> {
        let mut stored: Vec<Stored> = Vec::new();
        if self.access.has_kubectl && !releases.is_empty() {
            let names: BTreeSet<&str> = releases.iter().map(|it| it.name.as_str()).collect();
            let names = Vec::from_iter(names).join(",");
            let selector = format!("--selector=owner=helm,status=deployed,name in ({names})");
            let namespaces = releases.iter().map(|it| &it.namespace).collect();
            let commands = self.listings(&["secrets", &selector], &namespaces);
            for answer in
                self.run(Place::Folder("/"), commands)?.into_iter().filter(|it| it.succeeded)
            {
                stored.extend(objects_in(&answer.stdout)?.iter().filter_map(Stored::in_secret));
            }
        }
        stored.sort_by_key(|release| release.version);
        let by_id =
            |Stored { name, namespace, manifest, .. }| (Placed { name, namespace }.id(), manifest);
        let mut manifests: HashMap<Created, String> = stored.into_iter().map(by_id).collect();

        // helm itself is asked where it stores releases in another way, or none was ever deployed.
        let rest: Vec<&Placed> =
            releases.iter().filter(|it| !manifests.contains_key(&it.id())).collect();
        let commands =
            rest.iter().flat_map(|it| [it.helm(&["status"]), it.helm(&["get", "manifest"])]);
        let mut answers = self.run(Place::Folder("/"), commands.collect())?.into_iter();
        for release in rest {
            let (Some(status), Some(manifest)) = (answers.next(), answers.next()) else { break };
            if !(status.stderr.contains("release: not found")
                || status.stdout.contains("STATUS: uninstalled"))
            {
                manifests.insert(release.id(), output("helm get manifest", manifest)?);
            }
        }
        Ok(manifests)
    }

    /// Fetches the objects in the versions that they are declared in. It may return others too.
    fn get_many(&mut self, wanted: Vec<&Declared>) -> Result<Vec<Live>> {
        if !self.access.has_kubectl {
            return self.get(&wanted);
        }
        let mut by_kind: BTreeMap<String, Vec<&Declared>> = BTreeMap::new();
        wanted.into_iter().for_each(|it| by_kind.entry(versioned_kind(it)).or_default().push(it));
        let mut found = Vec::new();
        let mut by_name: BTreeMap<Option<&String>, Vec<&Declared>> = BTreeMap::new();
        let mut commands = Vec::new();
        let mut listed = Vec::new();
        for (kind, objects) in &by_kind {
            let mut words = vec![kind.as_str()];
            words.extend((kind == "Secret").then_some("--field-selector=type!=helm.sh/release.v1"));
            let namespaces = objects.iter().filter_map(|it| it.object.namespace.as_ref()).collect();
            let listings = if objects.len() > MOST_BY_NAME {
                self.listings(&words, &namespaces)
            } else {
                Vec::new()
            };
            listed.push((objects, listings.len()));
            commands.extend(listings);
        }
        let mut answers = self.run(Place::Folder("/"), commands)?.into_iter();
        for (objects, count) in listed {
            let answers: Vec<_> = answers.by_ref().take(count).collect();
            // A user who may not list a kind may still get its objects.
            if answers.is_empty() || answers.iter().any(|answer| !answer.succeeded) {
                objects.iter().for_each(|it| {
                    by_name.entry(it.object.namespace.as_ref()).or_default().push(it)
                });
                continue;
            }
            for answer in answers {
                found.extend(objects_in(&answer.stdout)?);
            }
        }

        let batches: Vec<&[&Declared]> =
            by_name.values().flat_map(|it| it.chunks(OBJECTS_AT_ONCE)).collect();
        let command = |batch: &&[&Declared]| {
            let fixed = ["get", "--ignore-not-found", "--output=json", "--show-managed-fields"];
            let mut words = self.access.kubectl(&fixed, batch[0].object.namespace.as_ref());
            words.push("--".to_owned());
            words.extend(
                batch.iter().map(|it| format!("{}/{}", versioned_kind(it), it.object.name)),
            );
            words
        };
        let answers = self.run(Place::Folder("/"), batches.iter().map(command).collect())?;
        for (batch, answer) in batches.into_iter().zip(answers) {
            // The server may lack a kind, or no longer serve that version of it.
            found.extend(if answer.succeeded {
                objects_in(&answer.stdout)?
            } else {
                self.get(batch)?
            });
        }
        Ok(found)
    }

    fn listings(&self, what: &[&str], namespaces: &BTreeSet<&String>) -> Vec<Vec<String>> {
        let words = [&["get", "--output=json", "--show-managed-fields"], what].concat();
        if namespaces.len() > MOST_NAMESPACES {
            return vec![self.access.kubectl(&[&words[..], &["--all-namespaces"]].concat(), None)];
        }
        namespaces.iter().map(|namespace| self.access.kubectl(&words, Some(namespace))).collect()
    }
}

/// The kind as kubectl is told it, such as `Deployment.v1.apps`.
fn versioned_kind(declared: &Declared) -> String {
    match declared.api_version.split_once('/') {
        Some((group, version)) => format!("{}.{version}.{group}", declared.object.kind),
        None => resource(&declared.object).split('/').next().unwrap_or_default().to_owned(),
    }
}
