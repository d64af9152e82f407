//! What a first `apply` would hand to kubectl and helm, for a bundle that must carry their images.
//!
//! Unlike a plan, it takes each app by itself, and leaves the names of container images as the app
//! has them.

use std::sync::Arc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, Reference};
use caulk_spec::AppSpec;

use crate::builder::Builder;
use crate::kubernetes::{Kubernetes, Wanted};
use crate::launch::{Holdings, Launcher, manifest_paths};
use crate::projected::ProjectedState;
use crate::steps::{Target, Targets};
use crate::{Effect, Inputs, RenderedFile, Upgrade, selection};

pub struct Rendered {
    pub kubernetes: Option<Arc<Kubernetes>>,
    pub parts: Vec<Part>,
}

/// An app that is launched, or the files of an image's own command.
pub struct Part {
    pub image: Reference,
    /// The app's name, or else the id of the image's entry.
    pub name: String,
    pub is_app: bool,
    pub contents: Result<Contents, Diagnostic>,
}

#[derive(Default)]
pub struct Contents {
    pub folder: RelPath,
    /// The files that templates, Configs and `appFiles` have made or changed.
    pub changed: Vec<RenderedFile>,
    /// The files that kubectl is given.
    pub manifests: Vec<(RelPath, Vec<u8>)>,
    pub upgrades: Vec<Upgrade>,
    /// Whether it runs a script or a command of its own.
    pub has_commands: bool,
}

pub fn render(inputs: Inputs<'_>) -> Result<Rendered, Diagnostic> {
    let master = ProjectedState::new(inputs).any_master(None);
    let wanted = Wanted::read(inputs, master, &mut Builder::default())?;
    let targets = Targets { inputs, kubernetes: wanted.as_ref(), site: None };
    let mut parts = Vec::new();
    for entry in &inputs.record.spec.image {
        let target = targets.get(entry, master).map_err(|error| error.context(&entry.name))?;
        let mut add = |name: &str, is_app, contents| {
            let image = entry.name.value.clone();
            parts.push(Part { image, name: name.to_owned(), is_app, contents });
        };
        // The files of a rootfs set up nodes, and its own list names the images of Kubernetes.
        if !inputs.is_rootfs(entry) {
            add(entry.id(), false, of_command(&target));
        }
        for app in selection::selected(inputs.record, entry, &target.image.description) {
            add(&app.name, true, of_app(&target, app, inputs));
        }
    }
    Ok(Rendered { kubernetes: wanted.map(|wanted| wanted.model), parts })
}

fn of_command(target: &Target<'_>) -> Result<Contents, Diagnostic> {
    let env = target.layers(None).exact;
    let changed = target.rendering(&env, false).render(None, &target.configs, &[])?.into_files();
    Ok(Contents { changed, has_commands: true, ..Contents::default() })
}

fn of_app(target: &Target<'_>, app: &App, inputs: Inputs<'_>) -> Result<Contents, Diagnostic> {
    let unlisted = AppSpec::default();
    let spec = inputs.record.spec.app(&app.name).unwrap_or(&unlisted);
    let env = &target.layers(Some(app)).exact;
    let rendering = target.rendering(env, false);
    let mut folder = rendering.render(Some(app), &target.configs, &spec.app_files)?;
    let (image, concealed) = (target.entry.id(), inputs.concealed);
    let is_sealers = target.image.description.is_sealers;
    let launcher = Launcher { image, app, given: &spec.launch, env, concealed, is_sealers };
    let mut holdings = Holdings::of(inputs.record);
    let launch = launcher.lines(&mut folder, &mut holdings, &mut Builder::default())?;

    let mut manifests = Vec::new();
    for (path, _) in manifest_paths(app, &spec.launch, &mut folder)? {
        let bytes = folder.read(&path)?;
        manifests.push((path, bytes));
    }
    let upgrades = launch.lines.into_iter().filter_map(|line| match line.effect {
        Effect::Upgrade(upgrade) => Some(*upgrade),
        _ => None,
    });
    Ok(Contents {
        folder: app.folder(),
        changed: folder.into_files(),
        manifests,
        upgrades: upgrades.collect(),
        has_commands: launch.kinds.iter().any(|kind| kind == "cmds" || kind == "shell"),
    })
}
