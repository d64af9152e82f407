//! The files in which container images are looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, RelPath, Source};
use caulk_image::Reference;
use caulk_oci::files::NodeKind;

use crate::build::content::{Content, Files};
use crate::build::context::Context;
use crate::build::layer::Layer;
use crate::build::sources::{Origin, StageFiles};
use crate::build::stage::Stage;

pub(super) const MANIFESTS: &str = "manifests/";
pub(super) const CHARTS: &str = "charts/";
pub(super) const LISTS: &str = "images/shim/";
pub(super) const ARCHIVES: &str = "images/skopeo/";
pub(super) const APPS: &str = "application/apps/";
/// The file in which sealer lists container images.
pub(super) const IMAGE_LIST: &str = "imageList";
pub(super) const REGISTRY: &str = "registry/docker/registry/v2/repositories/";
/// A chart may be a link to a folder that links to a shared subchart. This limit ends any loop.
const MOST_FOLDER_LINKS: usize = 2;

/// The files to search, by path, with links followed.
pub(in crate::build) type SearchFiles = BTreeMap<String, Content>;

/// The files to search in the build folder, and the paths of those that its ignore file keeps out
/// of the image. As in sealos, these are searched too.
pub(super) fn in_build_folder(
    folder: &Context,
) -> Result<(SearchFiles, BTreeSet<String>), Diagnostic> {
    let whole = folder.ignoring_nothing();
    let mut files = SearchFiles::new();
    for top in [MANIFESTS, CHARTS, LISTS, ARCHIVES, IMAGE_LIST] {
        let top = top.parse()?;
        add(&whole, &top, &top, 0, &mut files)?;
    }
    let is_ignored = |path: &str| path.parse().is_ok_and(|path| folder.hidden_by(&path).is_some());
    // File managers and editors leave hidden files behind, such as `._a.yaml` and `.DS_Store`.
    let is_litter = |path: &str| path.rsplit('/').next().is_some_and(|it| it.starts_with('.'));
    // A chart that goes into the image is rendered as it will be there.
    let is_cut_from_chart = |path: &str| {
        let chart = path.strip_prefix(CHARTS).and_then(|rest| rest.split_once('/'));
        chart.is_some_and(|(name, _)| !is_ignored(&format!("{CHARTS}{name}/Chart.yaml")))
    };
    files.retain(|path, _| !(is_ignored(path) && (is_litter(path) || is_cut_from_chart(path))));
    let ignored = files.keys().filter(|path| is_ignored(path)).cloned().collect();
    Ok((files, ignored))
}

/// The searchable files that this build put into the image. A base image has already brought its
/// own container images.
pub(in crate::build) fn copied_files(stage: &Stage) -> Result<SearchFiles, Diagnostic> {
    let origin = StageFiles { name: String::new(), files: &stage.files };
    let new = stage.layers.iter().filter_map(|layer| match layer {
        Layer::New(files) => Some(files.iter()),
        Layer::Inherited(_) => None,
    });
    let is_searched = |path: &RelPath| {
        [MANIFESTS, CHARTS, LISTS, APPS, REGISTRY].iter().any(|top| path.as_str().starts_with(top))
    };
    let mut files = SearchFiles::new();
    for (path, node) in new.flatten().filter(|(path, node)| is_searched(path) && !node.is_folder())
    {
        let added = add(&origin, path, path, 0, &mut files);
        // A broken link is no error, since it may be meant to resolve only on a host.
        if !matches!(node.kind, NodeKind::Link(_)) {
            added?;
        }
    }
    Ok(files)
}

impl Stage {
    /// All the stage's files in a folder, including those from its base.
    pub(in crate::build) fn searched(&self, folder: &RelPath) -> Result<SearchFiles, Diagnostic> {
        in_folder(&self.files, folder)
    }
}

pub(super) fn in_folder(image: &Files, folder: &RelPath) -> Result<SearchFiles, Diagnostic> {
    let mut files = SearchFiles::new();
    add(&StageFiles { name: String::new(), files: image }, folder, folder, 0, &mut files)?;
    Ok(files)
}

/// Adds the file or the files below `path`, listing them under the path `shown`.
fn add(
    origin: &dyn Origin,
    path: &RelPath,
    shown: &RelPath,
    links: usize,
    files: &mut SearchFiles,
) -> Result<(), Diagnostic> {
    let Some((real, node)) = origin.follow(path)? else { return Ok(()) };
    if let NodeKind::File(content) = node.kind {
        files.insert(shown.to_string(), content);
    } else if node.is_folder() && links <= MOST_FOLDER_LINKS {
        for (below, node) in origin.below(&real)? {
            let shown = shown.join(&below.strip_prefix(&real).unwrap_or_default());
            match node.kind {
                NodeKind::File(content) => _ = files.insert(shown.to_string(), content),
                NodeKind::Link(_) => _ = add(origin, &below, &shown, links + 1, files),
                NodeKind::Folder | NodeKind::Special(_) => {}
            }
        }
    }
    Ok(())
}

pub(super) fn under<'a>(
    files: &'a SearchFiles,
    folder: &'a str,
) -> impl Iterator<Item = (&'a String, &'a Content)> {
    files.range(folder.to_owned()..).take_while(move |(path, _)| path.starts_with(folder))
}

/// Whether the cluster image already has the container image, in a `registry/` folder that sealos
/// filled.
pub(super) fn is_in_registry_folder(files: &SearchFiles, name: &Reference) -> bool {
    let link = match (name.digest(), name.tag()) {
        (Some(digest), _) => format!("revisions/sha256/{}/link", digest.hex()),
        (None, tag) => format!("tags/{}/current/link", tag.unwrap_or_default()),
    };
    let has = |prefix| {
        files.contains_key(&format!("{REGISTRY}{prefix}{}/_manifests/{link}", name.repository()))
    };
    has("") || has("library/")
}

pub(super) fn read(
    path: &str,
    content: &Content,
    limits: &Limits,
) -> Result<Arc<Source>, Diagnostic> {
    Source::from_reader(
        path.to_owned(),
        content.open().map_err(Diagnostic::from_io)?,
        limits.file_bytes,
    )
}

/// The lines of a list with their numbers, without blank lines, comments and quotes.
pub(super) fn listed(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let lines = source.text().lines().map(|line| line.split('#').next().unwrap_or_default());
    let lines = lines.map(|line| line.trim().trim_matches(['"', '\'']));
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}
