//! The container images that only a Clusterfile brings to light, by its env, values and Configs.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use caulk_base::{Diagnostic, Diagnostics, RelPath, Source};
use caulk_image::{Digest, Platform, Reference};
use caulk_kubeadm::network_policy::{MEND, PROBLEM};
use caulk_objects::network_policy;
use caulk_oci::{Store, Transaction};

use super::files::{self, REGISTRY, SearchFiles};
use super::findings::Findings;
use super::release::AppFolder;
pub use super::release::Release;
use super::search::is_manifest;
use super::{Containers, Exclusions, FoundImage, exclusions};
use crate::Remote;
use crate::build::BuildOptions;
use crate::build::content::Files;
use crate::build::stage::files_of;

/// An app, or the command of an image, as a Clusterfile has it run.
pub struct Launch {
    pub image: Reference,
    /// What messages call it.
    pub title: String,
    /// What to do if it cannot be rendered here.
    pub help: String,
    pub folder: RelPath,
    /// The files that differ from the image's, by their paths from its root.
    pub changed: BTreeMap<RelPath, Vec<u8>>,
    /// The files that kubectl is given.
    pub manifests: Vec<(RelPath, Vec<u8>)>,
    pub releases: Vec<Release>,
    /// Whether it runs a script or a command, which may use any of the changed files.
    pub has_commands: bool,
}

/// Where the launches are to run.
pub struct Site<'a> {
    /// Every image of the Clusterfile, with its digest in the store.
    pub images: &'a BTreeMap<Reference, Digest>,
    pub platforms: &'a [Platform],
    pub kube_version: Option<&'a str>,
    /// The domain of the registry that serves what the images carry.
    pub registry: Option<&'a str>,
    /// Whether that registry is the site's own, which has other images too.
    pub is_registry_external: bool,
    /// Whether its Pod network enforces no NetworkPolicy, and the Clusterfile does not accept that.
    pub refuses_network_policy: bool,
    /// The Clusterfile's folder, which may hold a `.sealignore`.
    pub folder: &'a Path,
}

/// An image that has been given further container images.
pub struct Completed {
    pub name: Reference,
    pub digest: Digest,
    pub added: Vec<FoundImage>,
}

/// Stages each image anew whose launches need a container image that no image of the site carries.
pub fn complete(
    store: &Store,
    transaction: &Transaction,
    remote: Remote<'_>,
    launches: &[Launch],
    site: &Site<'_>,
) -> Result<(Vec<Completed>, Diagnostics), Diagnostics> {
    let ignore_file = Some(site.folder.join(exclusions::FILE)).filter(|path| path.is_file());
    let limit = store.blobs().limits().file_bytes;
    let ignore_file = ignore_file.map(|path| Source::read(&path, limit)).transpose()?;
    let mut carried = Carried::default();
    let mut images = Vec::new();
    for (name, digest) in site.images {
        let Some(image) = store.blobs().images(digest)?.into_iter().next() else { continue };
        let files = files_of(&Rc::new(store.tree(&image)?))?;
        carried.add(store, digest, &files)?;
        let exclusions = Exclusions::of_image(&image.cluster.labels, ignore_file.as_deref())?;
        images.push((name, digest, files, exclusions));
    }

    let options = BuildOptions::default();
    let mut completed = Vec::new();
    let mut problems = Diagnostics::default();
    for (name, digest, files, exclusions) in images {
        let mut containers = Containers::new(store, transaction, remote, &options, exclusions);
        for launch in launches.iter().filter(|launch| launch.image == *name) {
            let findings = containers.search_launch(launch, &files, site)?;
            containers.report(findings.problems);
            if findings.has_network_policy && site.refuses_network_policy {
                let message = format!("it holds a NetworkPolicy, and {PROBLEM}");
                problems.push(Diagnostic::error(message).context(&launch.title).help(MEND));
            }
            for mention in findings.mentions {
                if !carried.has(&mention.name.reference, site) {
                    containers.want(mention, site.platforms);
                }
            }
        }
        let (added, said) = containers.gather().unwrap_or_else(|errors| (Vec::new(), errors));
        problems.extend(said);
        if !added.is_empty() {
            let digest = problems.keep(attach(transaction, name, digest, &added));
            completed.extend(digest.map(|digest| Completed { name: name.clone(), digest, added }));
        }
    }
    Ok((completed, problems.into_result()?))
}

fn attach(
    transaction: &Transaction,
    name: &Reference,
    image: &Digest,
    added: &[FoundImage],
) -> Result<Digest, Diagnostic> {
    if name.digest().is_some() {
        let names = Vec::from_iter(added.iter().map(|it| it.image.name.as_str())).join(", ");
        return Err(Diagnostic::error(format!("{name} lacks {names}, and its digest is pinned"))
            .help("name the image by its tag, or list those under images/shim/ and build again"));
    }
    let mut containers = transaction.blobs().container_images(image)?;
    containers.extend(added.iter().map(|it| it.image.clone()));
    transaction.attach(image, &containers)
}

impl Containers<'_> {
    fn search_launch(
        &self,
        launch: &Launch,
        image: &Files,
        site: &Site<'_>,
    ) -> Result<Findings, Diagnostic> {
        let Launch { title, folder, changed, .. } = launch;
        let is_searched = !self.exclusions.exclude_everything();
        let mut findings = Findings::default();
        let manifests = launch.manifests.iter().map(|(path, bytes)| (path, bytes));
        let for_commands = changed.iter().filter(|(path, _)| {
            launch.has_commands && is_manifest(path.as_str()) && !path.as_str().ends_with(".tmpl")
        });
        for (path, bytes) in manifests.chain(for_commands).filter(|_| is_searched) {
            // A file that is no text is no manifest either.
            let Ok(source) = Source::decode(path.as_str(), bytes) else { continue };
            findings.extend(Findings::in_file(source.text(), &format!("{title}: {path}")));
        }
        // A command may never apply the file that has one.
        findings.has_network_policy = launch
            .manifests
            .iter()
            .any(|(_, bytes)| network_policy::is_in(&String::from_utf8_lossy(bytes)));
        if launch.releases.is_empty() {
            return Ok(findings);
        }

        let mut files = files::in_folder(image, folder)?;
        files.extend(changed.iter().map(|(path, bytes)| (path.to_string(), bytes[..].into())));
        let Self { transaction, remote, .. } = *self;
        let changed = changed.keys().collect();
        let folder = AppFolder { path: folder, files, changed, transaction, remote };
        for release in &launch.releases {
            let searched = folder.require_dependencies(release).and_then(|()| match is_searched {
                true => folder.search(release, site.kube_version, title),
                false => Ok(Findings::default()),
            });
            findings.extend(searched.unwrap_or_else(|error| {
                let help = error.help.iter().chain([&launch.help]).cloned();
                let help = Vec::from_iter(help).join("; ");
                error.context(title).help(help).into()
            }));
        }
        Ok(findings)
    }
}

/// The container images that the site's registry gets.
#[derive(Default)]
struct Carried {
    attached: Vec<(Reference, Digest)>,
    /// The files of the images' `registry/` folders.
    in_folders: SearchFiles,
}

impl Carried {
    fn add(&mut self, store: &Store, image: &Digest, files: &Files) -> Result<(), Diagnostic> {
        for container in store.blobs().container_images(image)? {
            self.attached.push((container.name.parse()?, container.digest));
        }
        // An image may have anything else under the name `registry`.
        self.in_folders.extend(files::in_folder(files, &REGISTRY.parse()?).unwrap_or_default());
        Ok(())
    }

    fn has(&self, name: &Reference, site: &Site<'_>) -> bool {
        let domain = name.registry().map(|it| it.rsplit_once(':').map_or(it, |(host, _)| host));
        let names_the_registry = domain.is_some() && domain == site.registry;
        let is_it = |(other, digest): &(Reference, Digest)| {
            let origin = other.registry().unwrap_or("docker.io");
            let is_same_repository = if names_the_registry {
                let path = name.path().strip_prefix(&format!("{origin}/")).unwrap_or(name.path());
                path.trim_start_matches("library/") == other.repository()
            } else {
                (name.registry(), name.path()) == (other.registry(), other.path())
            };
            is_same_repository && name.digest().map_or(name.tag() == other.tag(), |it| it == digest)
        };
        names_the_registry && site.is_registry_external
            || self.attached.iter().any(is_it)
            || files::is_in_registry_folder(&self.in_folders, name)
    }
}
