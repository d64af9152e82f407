//! KRM functions in containers, which docker runs with no more rights than they are given.

use std::io::Write;
use std::path::Path;

use caulk_base::{Diagnostic, RelPath};
use serde::Deserialize;
use tempfile::NamedTempFile;

use super::Plugin;
use crate::Result;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Container {
    pub(super) image: String,
    network: bool,
    mounts: Vec<Mount>,
    /// Each is `KEY=value`, or `KEY` to pass it on.
    envs: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Mount {
    r#type: String,
    src: String,
    dst: String,
    rw: bool,
}

impl Container {
    /// The command, and the file of variables that it reads: values stay off its command line.
    pub(super) fn command(&self, plugin: &Plugin<'_>) -> Result<(duct::Expression, NamedTempFile)> {
        let Plugin { name, options, root, .. } = plugin;
        let network = match &options.network {
            _ if !self.network => "none",
            Some(network) => network,
            None => {
                return Err(Diagnostic::error(format!("{name} asks for the network"))
                    .help("build with --network"));
            }
        };
        let user = options.user.as_deref().unwrap_or("nobody");
        let mut arguments = vec!["run".to_owned(), "--rm".to_owned(), "--interactive".to_owned()];
        arguments.extend([format!("--network={network}"), format!("--user={user}")]);
        arguments.push("--security-opt=no-new-privileges".to_owned());
        for mount in &self.mounts {
            arguments.push(mount.confined(plugin)?.flag(&root.folder)?);
        }
        for mount in &options.mounts {
            arguments.push(Mount::parse(mount)?.flag(&root.folder)?);
        }

        let mut file = NamedTempFile::new().map_err(Diagnostic::from_io)?;
        let given = self.envs.iter().chain(&options.env).map(String::as_str);
        for variable in ["LOG_TO_STDERR=true", "STRUCTURED_RESULTS=true"].into_iter().chain(given) {
            if variable.contains(['\n', '\r']) {
                let key = variable.split('=').next().unwrap_or_default();
                return Err(Diagnostic::error(format!("the variable {key} has several lines"))
                    .help(format!("export it, and name only {key}")));
            }
            writeln!(file, "{variable}").map_err(Diagnostic::from_io)?;
        }
        arguments.push(format!("--env-file={}", file.path().display()));
        arguments.extend(["--".to_owned(), self.image.clone()]);
        Ok((duct::cmd("docker", arguments), file))
    }
}

impl Mount {
    fn parse(text: &str) -> Result<Self> {
        let mut mount = Self::default();
        for setting in text.split(',') {
            match setting.split_once('=').unwrap_or((setting, "")) {
                ("type", value) => value.clone_into(&mut mount.r#type),
                ("src" | "source", value) => value.clone_into(&mut mount.src),
                ("dst" | "target", value) => value.clone_into(&mut mount.dst),
                ("rw", value) => mount.rw = value == "true",
                _ => {
                    return Err(Diagnostic::error(format!("`{setting}` is no setting of a mount"))
                        .help(
                            "write type=bind,src=FOLDER,dst=FOLDER, and rw=true to write there",
                        ));
                }
            }
        }
        Ok(mount)
    }

    /// A kustomization may mount only its own files.
    fn confined(&self, plugin: &Plugin<'_>) -> Result<Self> {
        let folder = &plugin.root.folder;
        let source = self.src.parse::<RelPath>()?.under(folder);
        if self.r#type != "bind" {
            return Ok(self.clone());
        }
        match source.canonicalize() {
            Ok(real) if plugin.root.files.is_disk() && real.starts_with(folder) => {
                Ok(Self { src: real.to_string_lossy().into_owned(), ..self.clone() })
            }
            _ => Err(Diagnostic::error(format!("cannot mount {}", self.src))
                .help("name a file or folder on disk, in or below the kustomization's folder")),
        }
    }

    fn flag(&self, folder: &Path) -> Result<String> {
        let Self { r#type: kind, src, dst, rw } = self;
        let source =
            if kind == "bind" { folder.join(src).display().to_string() } else { src.clone() };
        if [kind, &source, dst].iter().any(|part| part.contains([',', '"', '\n'])) {
            return Err(Diagnostic::error(format!("cannot mount {src} at {dst}"))
                .help("docker takes no comma or quote in a mount"));
        }
        let source = if source.is_empty() { source } else { format!(",source={source}") };
        Ok(format!(
            "--mount=type={kind}{source},target={dst}{}",
            if *rw { "" } else { ",readonly" }
        ))
    }
}
