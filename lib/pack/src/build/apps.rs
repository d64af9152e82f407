//! sealer's apps: named folders in an image, each with its own way of being launched.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, RelPath, did_you_mean};
use caulk_helmfile::run::app::is_helmfile;
use caulk_image::{App, AppKind};
use caulk_kustomize::FILE_NAMES;
use caulk_oci::SealerApp;

use super::builder::Inputs;
use super::copy::Copying;
use super::stage::Stage;
use crate::kubefile::{Instruction, Keyword};

pub(super) const KUBE_VERSION_LABEL: &str = "app.alpha.sealer.io/supported-kube-version";

/// Carries out `APP`, `CNI` or `CSI`, given its expanded words.
pub(super) fn add(
    instruction: &Instruction,
    words: &[String],
    inputs: Inputs<'_>,
    stage: &mut Stage,
) -> Result<(), Diagnostic> {
    let usage = format!("write {} NAME local://PATH…", instruction.name);
    let [name, sources @ ..] = words else {
        return Err(Diagnostic::error("the app has no name").help(usage));
    };
    if !App::is_valid_name(name) {
        return Err(Diagnostic::error(format!("`{name}` cannot be the name of an app's folder"))
            .help(usage));
    }
    if sources.is_empty() {
        return Err(Diagnostic::error(format!("the app `{name}` has no files")).help(usage));
    }
    let local = |source: &String| source.strip_prefix("local://").unwrap_or(source).to_owned();
    let sources: Vec<String> = sources.iter().map(local).collect();
    let folder = App { name: name.clone(), ..App::default() }.folder();
    let destination = &format!("/{folder}/");
    let copying = Copying {
        origin: inputs.context,
        sources: &sources,
        destination,
        mode: None,
        unpack_in: None,
        downloads: Some(inputs.downloads),
        checksum: None,
    };
    let copied = copying.apply(stage)?;

    let files = rendered_names(&copied, &stage.files.resolve(&folder)?);
    let kind = detect(&files).map(AppKind::name).unwrap_or_default().to_owned();
    let app = SealerApp {
        name: name.clone(),
        kind,
        files,
        version: "v1".to_owned(),
        ..SealerApp::default()
    };
    match find(stage, name) {
        Ok(earlier) => *earlier = app,
        Err(_) => stage.sealer().applications.push(app),
    }
    match instruction.keyword {
        Keyword::Cni => stage.label(format!("cluster.alpha.sealer.io/kube-cni-{name}"), "true"),
        Keyword::Csi => stage.label(format!("cluster.alpha.sealer.io/kube-csi-{name}"), "true"),
        _ => {}
    }
    Ok(())
}

/// Carries out `APPCMDS`.
pub(super) fn set_commands(instruction: &Instruction, stage: &mut Stage) -> Result<(), Diagnostic> {
    let (name, text) = instruction.subject();
    let app = find(stage, name)?;
    if text.is_empty() {
        return Err(
            Diagnostic::error("APPCMDS has no command").help(r#"write APPCMDS NAME ["COMMAND"]"#)
        );
    }
    app.cmds = Instruction::list(text)?.unwrap_or_else(|| vec![text.to_owned()]);
    Ok(())
}

pub(super) fn find<'a>(stage: &'a mut Stage, name: &str) -> Result<&'a mut SealerApp, Diagnostic> {
    let apps = &mut stage.sealer().applications;
    match apps.iter().position(|app| app.name == name) {
        Some(position) => Ok(&mut apps[position]),
        None => Err(Diagnostic::error(format!("no APP above is named `{name}`"))
            .help(did_you_mean(name, apps.iter().map(|app| app.name.as_str())))),
    }
}

/// The names in the app's folder once its templates are rendered.
fn rendered_names(paths: &[RelPath], folder: &RelPath) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let names = paths.iter().filter_map(|path| path.strip_prefix(folder));
    let names =
        names.map(|path| path.as_str().strip_suffix(".tmpl").unwrap_or(path.as_str()).to_owned());
    names.filter(|name| seen.insert(name.clone())).collect()
}

fn detect(files: &[String]) -> Option<AppKind> {
    let all_end_with = |suffixes: &[&str]| {
        let fits =
            |file: &String| suffixes.iter().any(|suffix| file.to_lowercase().ends_with(suffix));
        !files.is_empty() && files.iter().all(fits)
    };
    let is_kustomization =
        |file: &String| file.rsplit('/').next().is_some_and(|name| FILE_NAMES.contains(&name));
    if files.iter().any(|file| is_helmfile(file)) {
        Some(AppKind::Helmfile)
    } else if files.iter().any(|file| file == "Chart.yaml") {
        Some(AppKind::Helm)
    } else if all_end_with(&[".yaml", ".yml"]) || files.iter().any(is_kustomization) {
        Some(AppKind::Kube)
    } else {
        all_end_with(&[".sh"]).then_some(AppKind::Shell)
    }
}
