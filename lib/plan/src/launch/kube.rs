//! `launch.kube`: one kubectl for each manifest.

use std::collections::HashSet;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::App;
use caulk_spec::record::{Created, Object};
use caulk_spec::{KubeAction, KubeLaunch, Program, quote};
use caulk_yaml::Spanned;

use super::{argument, argv_line, as_csv, as_shell, in_written_order, names, objects, words};
use crate::Line;
use crate::files::Folder;

/// `held` is what the app has made before.
pub(super) fn lines(
    launch: &KubeLaunch,
    app: &App,
    folder: &Folder<'_>,
    held: &[Created],
) -> Result<Vec<Line>, Diagnostic> {
    let namespace = namespace(launch.namespace.as_ref())?;
    let read = |path: RelPath| Ok((objects::of(&folder.documents(&path)?, namespace)?, path));
    let mut manifests = Vec::new();
    for name in &launch.file_names {
        let path = folder.root.join(name);
        folder.require(&path).map_err(|error| error.at(name.span.as_ref()))?;
        manifests.push(read(path)?);
    }
    let mut found = found_manifests(launch, app, folder)?
        .into_iter()
        .map(read)
        .collect::<Result<Vec<_>, Diagnostic>>()?;
    // Nobody chose the order of these, and the other objects cannot be made without those two kinds.
    let holds = |objects: &[Object], kind: &str| objects.iter().any(|object| object.kind == kind);
    found.sort_by_key(|(objects, _)| {
        (!holds(objects, "Namespace"), !holds(objects, "CustomResourceDefinition"))
    });
    found.retain(|(_, path)| !manifests.iter().any(|(_, named)| named == path));

    let held: HashSet<&Created> = held.iter().collect();
    let mut lines = Vec::new();
    for (objects, path) in
        manifests.into_iter().chain(found).filter(|(objects, _)| !objects.is_empty())
    {
        let file = as_csv(argument(folder, &path));
        let kubectl = |action: &str| words(["kubectl", action, "--filename", &file], namespace);
        let creates: Vec<Created> = objects.iter().cloned().map(Created::Object).collect();
        match launch.action {
            KubeAction::Apply => lines.push(argv_line(kubectl("apply"), creates)),
            KubeAction::Create => {
                let new =
                    objects.iter().zip(&creates).filter(|(_, created)| !held.contains(created));
                let new: Vec<&Object> = new.map(|(object, _)| object).collect();
                let mut create = argv_line(kubectl("create"), creates);
                if new.len() < objects.len() {
                    let [create_new, replace_all] =
                        ["create", "replace"].map(|action| as_shell(&kubectl(action)));
                    create.program =
                        Program::Shell(format!("{create_new} 2>/dev/null || {replace_all}"));
                }
                lines.extend([absence_check(&new, &file), create]);
            }
        }
    }
    Ok(lines)
}

pub(super) fn namespace(given: Option<&Spanned<String>>) -> Result<Option<&String>, Diagnostic> {
    let Some(name) = given.filter(|name| !name.is_empty()) else { return Ok(None) };
    names::label(name, "a namespace").map_err(|error| error.at(name.span.as_ref()))?;
    Ok(Some(name))
}

/// The manifests that the launch does not name one by one.
fn found_manifests(
    launch: &KubeLaunch,
    app: &App,
    folder: &Folder<'_>,
) -> Result<Vec<RelPath>, Diagnostic> {
    let is_manifest =
        |name: &str| [".yaml", ".yml", ".json"].iter().any(|suffix| name.ends_with(suffix));
    let (paths, span): (Vec<RelPath>, _) = match &launch.directory {
        None if !launch.file_names.is_empty() => return Ok(Vec::new()),
        None => (
            in_written_order(app, folder, |name| is_manifest(name) || name == "Kustomization"),
            None,
        ),
        Some(directory) => {
            let parent = Some(folder.root.join(directory));
            let is_wanted = |path: &RelPath| {
                path.parent() == parent
                    && (is_manifest(path.file_name()) || path.file_name() == "Kustomization")
            };
            (folder.paths().into_iter().filter(is_wanted).collect(), directory.span.as_ref())
        }
    };
    let is_kustomization = |path: &&RelPath| {
        ["kustomization.yaml", "kustomization.yml", "Kustomization"].contains(&path.file_name())
    };
    if let Some(path) = paths.iter().find(is_kustomization) {
        return Err(Diagnostic::error(format!(
            "caulk cannot yet build the kustomization {}",
            folder.relative(path)
        ))
        .at(span)
        .help("launch it with `cmds: [kubectl apply -k DIR]`, and give delete.cmds"));
    }
    if paths.is_empty() {
        let place = launch
            .directory
            .as_ref()
            .map_or("its folder".to_owned(), |directory| format!("the directory {}", ***directory));
        return Err(
            Diagnostic::error(format!("{place} holds no .yaml, .yml or .json file")).at(span)
        );
    }
    Ok(paths)
}

/// Objects are recorded before they are made, so one that is somebody else's must be found first.
fn absence_check(objects: &[&Object], file: &str) -> Line {
    let mut script = String::from(":\n");
    for object in objects {
        let resource = objects::resource(object);
        let get = as_shell(&words(["kubectl", "get", &resource], object.namespace.as_ref()));
        let complaint = format!("{resource} already exists, and this app did not create it");
        script += &format!(
            "if {get} >/dev/null 2>&1; then printf '%s\\n' {} >&2; exit 1; fi\n",
            quote(&complaint)
        );
    }
    let text = format!("check that the new objects of {file} do not exist");
    Line { text, program: Program::Shell(script), creates: Vec::new() }
}
