//! The images that a plan is made from.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, OnceLock};

use caulk_base::{Diagnostic, Limit, Limits, RelPath};
use caulk_image::{ClusterImage, Digest, FileEntry, FileKind, Platform, Reference};

const REPOSITORIES: &str = "registry/docker/registry/v2/repositories";

/// Content by digest, so that equal inputs give equal plans.
pub trait Catalog {
    /// A host that was never seen has no platform, and gets any.
    fn image(&self, digest: &Digest, platform: Option<&Platform>)
    -> Result<Arc<Image>, Diagnostic>;

    /// The bytes of a file that an earlier run rendered.
    fn placed(&self, digest: &Digest) -> Result<Vec<u8>, Diagnostic>;

    /// The container images that an image carries, for all of its platforms.
    fn carried(&self, digest: &Digest) -> Result<Arc<[Carried]>, Diagnostic>;
}

#[derive(Clone, Debug)]
pub struct Carried {
    pub name: Reference,
    /// One in a `registry` folder has usually lost the name of its registry.
    pub is_in_folder: bool,
    /// What a registry has once it is pushed. `None` if the platforms' folders differ in it.
    pub digest: Option<Digest>,
}

type Reader = dyn Fn(&RelPath) -> io::Result<Vec<u8>> + Send + Sync;

pub struct Image {
    pub description: ClusterImage,
    entries: BTreeMap<RelPath, FileEntry>,
    reader: Box<Reader>,
    /// The names and digests of the container images that are attached to it.
    attached_containers: Vec<(String, Digest)>,
    calls: OnceLock<Calls>,
}

/// The programs that a script seems to run, of those that it gets only if it does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Calls {
    pub(crate) sealos: bool,
    pub(crate) kubectl: bool,
}

impl Calls {
    pub(crate) fn in_text(text: &str) -> Self {
        let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
        Self {
            sealos: has_any(&["sealos exec", "sealos scp", "sealos --debug"]),
            kubectl: has_any(&["kubectl ", "helm "]),
        }
    }

    pub(crate) fn with(self, other: Self) -> Self {
        Self { sealos: self.sealos || other.sealos, kubectl: self.kubectl || other.kubectl }
    }
}

impl Image {
    pub fn new(description: ClusterImage, entries: &[FileEntry], reader: Box<Reader>) -> Self {
        let entries = entries.iter().map(|entry| (entry.path.clone(), entry.clone())).collect();
        Self {
            description,
            entries,
            reader,
            attached_containers: Vec::new(),
            calls: OnceLock::new(),
        }
    }

    #[must_use]
    pub fn with_attached_containers(self, attached_containers: Vec<(String, Digest)>) -> Self {
        Self { attached_containers, ..self }
    }

    pub(crate) fn has_containers(&self) -> bool {
        !self.attached_containers.is_empty() || self.registry_folder().is_some()
    }

    /// What each tag of its container images means, by the full name. A name in the `registry`
    /// folder has no origin, and so starts with `/`.
    pub(crate) fn container_tags(
        &self,
        limits: &Limits,
    ) -> Result<BTreeMap<String, Digest>, Diagnostic> {
        let mut tags = BTreeMap::new();
        for entry in self.below(&REPOSITORIES.parse()?) {
            let link = entry.path.as_str().strip_prefix(REPOSITORIES);
            let name = link
                .and_then(|it| it.strip_suffix("/current/link")?.split_once("/_manifests/tags/"));
            if let Some((repository, tag)) = name {
                let text = self.read(&entry.path, limits.file_bytes)?.unwrap_or_default();
                let digest = String::from_utf8_lossy(&text).trim().parse().ok();
                tags.extend(digest.map(|digest| (format!("{repository}:{tag}"), digest)));
            }
        }
        for (name, digest) in &self.attached_containers {
            let name: Reference = name.parse()?;
            if name.digest().is_none() {
                tags.insert(name.in_full(), digest.clone());
            }
        }
        Ok(tags)
    }

    /// What its scripts run. A file that cannot be read fails when it is copied.
    pub(crate) fn calls(&self, limits: &Limits) -> Calls {
        const LARGEST_SCRIPT: u64 = 1 << 20;
        let is_script = |entry: &&FileEntry| {
            let name = entry.path.file_name().trim_end_matches(".tmpl");
            let is_small =
                matches!(entry.kind, FileKind::File { size, .. } if size < LARGEST_SCRIPT);
            let is_named_so = match name.rsplit_once('.') {
                Some((_, extension)) => ["sh", "bash"].contains(&extension),
                None => entry.mode & 0o100 != 0 && !entry.path.as_str().starts_with("registry/"),
            };
            is_small && is_named_so
        };
        *self.calls.get_or_init(|| {
            let scripts = self.entries.values().filter(is_script);
            let texts = scripts.filter_map(|it| self.read(&it.path, limits.file_bytes).ok()?);
            let calls = texts.map(|bytes| Calls::in_text(&String::from_utf8_lossy(&bytes)));
            calls.fold(Calls::default(), Calls::with)
        })
    }

    /// Where sealos and sealer keep container images. Only the registry gets it.
    pub fn registry_folder(&self) -> Option<RelPath> {
        "registry".parse().ok().filter(|_| self.has(REPOSITORIES))
    }

    /// Whether a host gets the file, itself or from a template.
    pub(crate) fn gives(&self, path: &str) -> bool {
        self.has(path) || self.has(&format!("{path}.tmpl"))
    }

    pub(crate) fn entry(&self, path: &RelPath) -> Option<&FileEntry> {
        self.entries.get(path)
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        path.parse().is_ok_and(|path| self.entries.contains_key(&path))
    }

    /// All that lies below `folder`, at any depth.
    pub(crate) fn below<'a>(&'a self, folder: &'a RelPath) -> impl Iterator<Item = &'a FileEntry> {
        let from_folder = self.entries.range(folder.clone()..).map(|(_, entry)| entry);
        from_folder
            .take_while(|entry| entry.path.as_str().starts_with(folder.as_str()))
            .filter(|entry| entry.path.strip_prefix(folder).is_some_and(|rest| !rest.is_root()))
    }

    /// A file's bytes, through any links that stay inside the image.
    pub(crate) fn read(&self, path: &RelPath, limit: Limit) -> Result<Option<Vec<u8>>, Diagnostic> {
        const LONGEST_CHAIN: usize = 40;
        let mut real = path.clone();
        for _ in 0..LONGEST_CHAIN {
            match self.entry(&real).map(|entry| &entry.kind) {
                None | Some(FileKind::Folder) => return Ok(None),
                Some(FileKind::File { size, .. }) => {
                    let size = usize::try_from(*size).unwrap_or(usize::MAX);
                    limit.check(size).map_err(|error| error.context(path))?;
                    let unreadable =
                        |error| Diagnostic::error(format!("cannot read {path}: {error}"));
                    return (self.reader)(&real).map(Some).map_err(unreadable);
                }
                Some(FileKind::Link { target }) => {
                    let beside =
                        format!("./{}/{target}", real.parent().unwrap_or_default().as_str());
                    match beside.parse() {
                        Ok(next) if !target.starts_with('/') => real = next,
                        _ => break,
                    }
                }
            }
        }
        Err(Diagnostic::error(format!("{path} is a link that leads to no file of the image"))
            .help("copy the file itself into the image"))
    }
}
