//! The scripts with which a rootfs installs and removes its parts.

use caulk_image::ImageKind;
use caulk_spec::{Program, Runtime};

use super::Convention;
use crate::{Image, Line};

/// sealos' names for them, which are also labels.
const SEALOS: [&str; 7] =
    ["check", "init-registry", "init-cri", "init", "clean", "clean-cri", "clean-registry"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hook {
    Check,
    InitRegistry,
    Init,
    Upgrade,
    Clean,
    CleanRegistry,
}

impl Convention {
    pub(crate) fn of(image: &Image) -> Self {
        if image.description.kind == ImageKind::KubeInstaller { Self::Sealer } else { Self::Sealos }
    }
}

/// The lines of a hook, to run in the image's folder. An image need not have any.
pub(crate) fn lines(image: &Image, hook: Hook, runtime: Runtime) -> Vec<Line> {
    let names = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
    let runtime = runtime.name();
    let names: Vec<String> = match (Convention::of(image), hook) {
        (Convention::Sealos, Hook::Check) => names(&["check"]),
        (Convention::Sealos, Hook::InitRegistry) => names(&["init-registry"]),
        (Convention::Sealos, Hook::Init) => names(&["init-cri", "init"]),
        (Convention::Sealos, Hook::Upgrade) => names(&["upgrade"]),
        (Convention::Sealos, Hook::Clean) => names(&["clean", "clean-cri"]),
        (Convention::Sealos, Hook::CleanRegistry) => names(&["clean-registry"]),
        (Convention::Sealer, Hook::Init) => names(&[runtime, "init-kube"]),
        (Convention::Sealer, Hook::Clean) => {
            names(&["clean-kube", &format!("uninstall-{runtime}")])
        }
        (Convention::Sealer, _) => Vec::new(),
    };
    let line = |command: String| {
        let text = format!("bash {command}");
        Line::new(Program::Shell(format!("cd scripts && {text}")), text)
    };
    names.iter().filter_map(|name| command(image, name)).map(line).collect()
}

fn command(image: &Image, name: &str) -> Option<String> {
    let label = image.description.labels.get(name).filter(|value| !value.trim().is_empty());
    // Published images call these two scripts from `init` and `clean`, and so must not get them twice.
    let has_default = !name.ends_with("-cri") && image.gives(&format!("scripts/{name}.sh"));
    label.cloned().or_else(|| has_default.then(|| format!("{name}.sh")))
}

/// The hooks of an image that does not bring Kubernetes, where nothing would run them.
pub(crate) fn stray(image: &Image) -> Vec<&'static str> {
    let is_base = matches!(image.description.kind, ImageKind::Rootfs | ImageKind::KubeInstaller);
    let is_there = |name: &&str| {
        image.description.labels.contains_key(*name) || (is_base && command(image, name).is_some())
    };
    SEALOS.into_iter().filter(is_there).collect()
}
