//! Finds the apps in a folder.

use std::fmt;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Limits, Source};
use caulk_helmfile::run::app::is_helmfile;

/// Deep enough for `deploy/helm/charts/web`.
const DEEPEST: usize = 4;
/// These hold other projects' files, or files that were made from the project's own.
const SKIPPED: [&str; 5] = ["node_modules", "target", "testdata", "third_party", "vendor"];
/// The API groups of Clusterfiles, which look like manifests.
const OWN_GROUPS: [&str; 4] = ["caulk/", "sealos.io/", "sealer.io/", "sealer.cloud/"];
/// helm's limit for the name of a release.
const LONGEST_NAME: usize = 53;

pub(super) struct App {
    pub(super) name: String,
    pub(super) kind: Kind,
    /// Relative to the folder that was searched, and empty for that folder itself.
    pub(super) folder: PathBuf,
    /// The manifests in it, if it also holds files that are not the app's.
    pub(super) files: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Helmfile,
    Chart,
    Kustomization,
    /// Kustomizations in `overlays`, of which the Clusterfile must choose one.
    Overlays,
    Manifests,
}

impl App {
    pub(super) fn is_whole_folder(&self) -> bool {
        self.folder.as_os_str().is_empty() && self.files.is_none()
    }

    pub(super) fn place(&self) -> String {
        match self.folder.to_string_lossy().as_ref() {
            "" => ".".to_owned(),
            folder => folder.to_owned(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Helmfile => "a helmfile",
            Self::Chart => "a Helm chart",
            Self::Kustomization => "a kustomization",
            Self::Overlays => "kustomize overlays",
            Self::Manifests => "manifests",
        })
    }
}

/// The apps in the order of their paths, each with a name of its own. No link to a folder is followed.
pub(super) fn find(top: &Path, limits: &Limits) -> Result<Vec<App>, Diagnostic> {
    let mut apps: Vec<App> = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        let path = top.join(&folder);
        let (files, folders) = entries(&path)?;
        let mut add = |kind, files| {
            let name = unused(&name_of(&path), &apps);
            apps.push(App { name, kind, folder: folder.clone(), files });
        };
        if let Some(kind) = kind_of(&path, &files, &folders) {
            add(kind, None);
            continue;
        }
        let manifests: Vec<String> =
            files.iter().filter(|name| is_manifest(&path.join(name), limits)).cloned().collect();
        if !manifests.is_empty() {
            let is_all = path != top && folders.is_empty() && manifests == files;
            add(Kind::Manifests, (!is_all).then_some(manifests));
        }
        if folder.components().count() < DEEPEST {
            let is_own =
                |name: &&String| !name.starts_with('.') && !SKIPPED.contains(&name.as_str());
            pending.extend(folders.iter().filter(is_own).rev().map(|name| folder.join(name)));
        }
    }
    Ok(apps)
}

/// A name that fits an image, a cluster and a release of helm's.
pub(super) fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-");
    // Room is left for a number.
    name.truncate(LONGEST_NAME - 4);
    Some(name.trim_end_matches('-')).filter(|name| !name.is_empty()).unwrap_or("app").to_owned()
}

fn unused(name: &str, apps: &[App]) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|it| format!("{name}-{it}")));
    names.find(|name| apps.iter().all(|app| app.name != *name)).unwrap_or_default()
}

/// The names of a folder's files and of its folders, each in order.
fn entries(folder: &Path) -> Result<(Vec<String>, Vec<String>), Diagnostic> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for entry in fs_err::read_dir(folder).map_err(Diagnostic::from_io)? {
        let entry = entry.map_err(Diagnostic::from_io)?;
        let is_folder = entry.file_type().map_err(Diagnostic::from_io)?.is_dir();
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_folder { &mut folders } else { &mut files }.push(name);
    }
    files.sort();
    folders.sort();
    Ok((files, folders))
}

/// The kind of app that takes the whole of a folder.
fn kind_of(path: &Path, files: &[String], folders: &[String]) -> Option<Kind> {
    let has_folder = |name| folders.iter().any(|folder| folder == name);
    let has_kustomization =
        |folder: &Path| caulk_kustomize::FILE_NAMES.iter().any(|it| folder.join(it).is_file());
    let overlays = || path.join("overlays").read_dir().into_iter().flatten().flatten();
    if files.iter().any(|file| is_helmfile(file)) || has_folder("helmfile.d") {
        Some(Kind::Helmfile)
    } else if files.iter().any(|file| file == "Chart.yaml") {
        Some(Kind::Chart)
    } else if has_kustomization(path) {
        Some(Kind::Kustomization)
    } else {
        overlays().any(|it| has_kustomization(&it.path())).then_some(Kind::Overlays)
    }
}

fn is_manifest(path: &Path, limits: &Limits) -> bool {
    let is_yaml = path.extension().is_some_and(|it| it == "yaml" || it == "yml") && path.is_file();
    let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
    let read = || Source::read(path, limits.file_bytes).ok();
    (is_yaml && !is_hidden).then(read).flatten().is_some_and(|source| {
        let field = |key| source.text().lines().find_map(|line| line.strip_prefix(key));
        let is_own = |version: &str| OWN_GROUPS.iter().any(|group| version.contains(group));
        field("kind:").is_some() && field("apiVersion:").is_some_and(|it| !is_own(it))
    })
}
