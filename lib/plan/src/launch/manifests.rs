//! The manifests that one `launch.kube` item takes, in order.

use caulk_base::{Diagnostic, RelPath, did_you_mean};
use caulk_image::App;
use caulk_kustomize::FILE_NAMES as KUSTOMIZATIONS;
use caulk_spec::KubeLaunch;
use caulk_spec::record::Object;

use super::objects::{self, DEFINITION, Kind, NAMESPACE};
use super::{has_extension, in_written_order};
use crate::files::Folder;

pub(super) struct Manifest {
    pub(super) path: RelPath,
    pub(super) objects: Vec<Object>,
    /// Whether an object is too large for client-side apply.
    pub(super) is_large: bool,
}

/// Those that describe no object are left out, since kubectl would refuse them.
pub(super) fn of(
    launch: &KubeLaunch,
    namespace: Option<&String>,
    app: &App,
    folder: &mut Folder<'_>,
) -> Result<Vec<Manifest>, Diagnostic> {
    let read = |path: RelPath| -> Result<Manifest, Diagnostic> {
        let documents = folder.documents(&path)?;
        let is_large = objects::any_is_large(&documents);
        Ok(Manifest { path, objects: objects::of(&documents, namespace)?, is_large })
    };
    let mut named = Vec::new();
    for name in &launch.file_names {
        let path = folder.root.join(name);
        folder.require(&path).map_err(|error| error.at(name.span.as_ref()))?;
        named.push(read(path)?);
    }
    let mut paths = unnamed(launch, app, folder)?;
    paths.retain(|path| !named.iter().any(|manifest| manifest.path == *path));
    let mut found = match kustomization(launch, &paths, folder)? {
        Some(directory) => {
            let (path, documents) = folder.kustomize(&directory)?;
            let is_large = objects::any_is_large(&documents);
            vec![Manifest { path, objects: objects::of(&documents, namespace)?, is_large }]
        }
        None => paths.into_iter().map(read).collect::<Result<Vec<_>, _>>()?,
    };
    // Nobody chose the order of these, and other objects cannot be made without those two kinds.
    found.sort_by_key(|manifest| {
        let lacks = |kind: Kind| !manifest.objects.iter().any(|object| kind.is_kind_of(object));
        (lacks(NAMESPACE), lacks(DEFINITION))
    });
    Ok(named.into_iter().chain(found).filter(|manifest| !manifest.objects.is_empty()).collect())
}

/// The manifests that the launch does not name one by one.
fn unnamed(
    launch: &KubeLaunch,
    app: &App,
    folder: &Folder<'_>,
) -> Result<Vec<RelPath>, Diagnostic> {
    let is_wanted = |name: &str| {
        has_extension(name, &["yaml", "yml", "json"]) || KUSTOMIZATIONS.contains(&name)
    };
    let (paths, place, span) = match &launch.directory {
        None if !launch.file_names.is_empty() => return Ok(Vec::new()),
        None => (in_written_order(app, folder, is_wanted), "its folder".to_owned(), None),
        Some(directory) => {
            let parent = Some(folder.root.join(directory));
            let mut paths = Vec::from_iter(folder.paths());
            paths.retain(|path| path.parent() == parent && is_wanted(path.file_name()));
            (paths, format!("the directory {}", ***directory), directory.span.as_ref())
        }
    };
    if paths.is_empty() {
        let message = format!("{place} holds no .yaml, .yml or .json file");
        return Err(Diagnostic::error(message).at(span));
    }
    Ok(paths)
}

/// The folder to build, if there is a kustomization among `paths`.
fn kustomization(
    launch: &KubeLaunch,
    paths: &[RelPath],
    folder: &Folder<'_>,
) -> Result<Option<RelPath>, Diagnostic> {
    let files = paths.iter().filter(|path| KUSTOMIZATIONS.contains(&path.file_name()));
    let found: Vec<RelPath> = files.filter_map(RelPath::parent).collect();
    if launch.directory.is_some() || found.is_empty() {
        return Ok(found.into_iter().next());
    } else if found.contains(&folder.root) {
        return Ok(Some(folder.root.clone()));
    }
    let choices: Vec<RelPath> = found.iter().map(|it| folder.relative(it)).collect();
    let choices = did_you_mean("", choices.iter().map(RelPath::as_str));
    Err(Diagnostic::error("it has kustomizations below its folder, and none at the top")
        .help(format!("name one as launch.kube's `directory`; {choices}")))
}
