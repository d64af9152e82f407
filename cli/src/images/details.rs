//! What `inspect` prints. The JSON is a stable format: fields may be added, but never changed.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, AppKind, Digest, FileEntry, FileKind, Reference};
use caulk_oci::{Blobs, Image, Tree};
use indicatif::DecimalBytes;
use serde::Serialize;
use serde_json::json;

use super::find::Found;
use super::platform_name;
use crate::terminal::printable;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Details {
    version: u32,
    names: Vec<Reference>,
    digest: Digest,
    size: u64,
    platforms: Vec<String>,
    container_images: Vec<Container>,
    /// This and the following fields describe one platform's image.
    platform: String,
    manifest: Digest,
    #[serde(rename = "type")]
    kind: &'static str,
    env: Vec<String>,
    entrypoint: Vec<String>,
    cmd: Vec<String>,
    labels: BTreeMap<String, String>,
    apps: Vec<AppDetails>,
    launch_apps: Option<Vec<String>>,
    launch_cmds: Vec<String>,
    layers: Vec<Layer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<File>>,
}

#[derive(Serialize)]
struct Container {
    name: String,
    digest: Digest,
}

#[derive(Serialize)]
struct AppDetails {
    name: String,
    #[serde(rename = "type")]
    kind: Option<&'static str>,
    files: Vec<String>,
    env: Vec<String>,
    cmds: Vec<String>,
}

#[derive(Serialize)]
struct Layer {
    digest: Digest,
    size: u64,
}

#[derive(Serialize)]
struct File {
    path: RelPath,
    mode: String,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Content {
    Folder,
    File { size: u64, digest: Digest },
    Link { target: String },
}

impl Details {
    pub(super) fn of(
        blobs: &Blobs,
        found: Found,
        image: Image,
        tree: Option<&Tree>,
    ) -> Result<Self, Diagnostic> {
        let Found { digest, names } = found;
        let containers = blobs.container_images(&digest)?.into_iter();
        let layers = image.document.layers.iter();
        Ok(Self {
            version: 1,
            names,
            size: blobs.closure(&digest)?.iter().map(|blob| blob.size).sum(),
            platforms: blobs.images(&digest)?.iter().map(platform_name).collect(),
            container_images: containers
                .map(|it| Container { name: it.name, digest: it.digest })
                .collect(),
            digest,
            platform: platform_name(&image),
            layers: layers
                .map(|layer| Layer { digest: layer.digest.clone(), size: layer.size })
                .collect(),
            manifest: image.manifest,
            kind: image.cluster.kind.name(),
            env: assignments(image.cluster.env),
            entrypoint: image.cluster.entrypoint,
            cmd: image.cluster.cmd,
            labels: image.cluster.labels,
            apps: image.cluster.apps.into_iter().map(AppDetails::from).collect(),
            launch_apps: image.cluster.launch_apps,
            launch_cmds: image.cluster.launch_cmds,
            files: tree.map(|tree| tree.entries().iter().map(File::from).collect()),
        })
    }

    pub(super) fn to_text(&self) -> String {
        let list = |items: &[String]| {
            Vec::from_iter((!items.is_empty()).then(|| json!(items).to_string()))
        };
        let containers =
            self.container_images.iter().map(|it| format!("{} ({})", it.name, it.digest.short()));
        let sections = [
            ("Name", self.names.iter().map(Reference::to_string).collect()),
            ("Digest", vec![self.digest.to_string()]),
            ("Type", vec![self.kind.to_owned()]),
            ("Platforms", vec![self.platforms.join(", ")]),
            ("Shown", Vec::from_iter((self.platforms.len() > 1).then(|| self.platform.clone()))),
            ("Size", vec![DecimalBytes(self.size).to_string()]),
            ("Env", self.env.clone()),
            ("Entrypoint", list(&self.entrypoint)),
            ("Cmd", list(&self.cmd)),
            ("Labels", assignments(self.labels.clone())),
            ("Apps", self.apps.iter().flat_map(AppDetails::lines).collect()),
            ("Launch", self.launch_apps.iter().map(|apps| json!(apps).to_string()).collect()),
            ("Cmds", self.launch_cmds.clone()),
            ("Containers", containers.collect()),
            ("Files", self.files.iter().flatten().map(File::line).collect()),
        ];
        let mut text = String::new();
        for (title, lines) in sections {
            for (number, line) in lines.iter().enumerate() {
                let title = if number == 0 { title } else { "" };
                text += &format!("{title:<12}{}\n", printable(line).replace('\n', r"\n"));
            }
        }
        text
    }
}

impl From<App> for AppDetails {
    fn from(App { name, kind, files, env, cmds }: App) -> Self {
        Self { name, kind: kind.map(AppKind::name), files, env: assignments(env), cmds }
    }
}

impl AppDetails {
    fn lines(&self) -> impl Iterator<Item = String> {
        let title = format!("{} ({})", self.name, self.kind.unwrap_or("no type"));
        let env = self.env.iter().map(|assignment| format!("  env {assignment}"));
        let cmds = (!self.cmds.is_empty()).then(|| format!("  cmd {}", self.cmds.join(" ")));
        std::iter::once(title).chain(env).chain(cmds)
    }
}

impl From<&FileEntry> for File {
    fn from(entry: &FileEntry) -> Self {
        let content = match entry.kind.clone() {
            FileKind::Folder => Content::Folder,
            FileKind::File { size, digest } => Content::File { size, digest },
            FileKind::Link { target } => Content::Link { target },
        };
        Self { path: entry.path.clone(), mode: format!("{:04o}", entry.mode), content }
    }
}

impl File {
    fn line(&self) -> String {
        let Self { path, mode, content } = self;
        match content {
            Content::Folder => format!("{mode} {path}/"),
            Content::File { size, .. } => format!("{mode} {path} ({})", DecimalBytes(*size)),
            Content::Link { target } => format!("{mode} {path} -> {target}"),
        }
    }
}

fn assignments(pairs: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    pairs.into_iter().map(|(key, value)| format!("{key}={value}")).collect()
}
