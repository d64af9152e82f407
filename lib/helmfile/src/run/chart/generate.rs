//! Makes a chart of a folder of manifests, of a kustomization, or of a chart that is to be changed.
//!
//! The files have the names that helmfile gives them, since those show in `# Source:` lines.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Limit, RelPath, Source};
use caulk_yaml::Node;
use flate2::read::GzDecoder;

use super::download::chart_in;
use super::{CHART_FILE, Origin, files, kustomize, namespace};
use crate::Release;
use crate::run::Result;
use crate::run::arguments::{Words, first};
use crate::run::job::Job;

/// Where the objects of a chart and its subcharts are.
const CONTENT: [&str; 3] = ["templates", "charts", "crds"];

/// The commands under which a chart's `lookup` may ask the cluster.
const ONLINE: [&str; 3] = ["diff", "apply", "sync"];

pub(super) fn changes_chart(release: &Release) -> bool {
    kustomize::has_patches(release)
        || !release.force_namespace.is_empty()
        || !release.dependencies.is_empty()
}

pub(super) fn without_changes(release: &Release) -> Release {
    Release {
        json_patches: Vec::new(),
        strategic_merge_patches: Vec::new(),
        transformers: Vec::new(),
        force_namespace: String::new(),
        dependencies: Vec::new(),
        ..release.clone()
    }
}

impl Job<'_> {
    /// Generates the chart. `original` is a folder or a package, and is not changed.
    pub(super) fn generate(
        &self,
        release: &Release,
        original: &Path,
        origin: Origin,
    ) -> Result<PathBuf> {
        let mut chart = self.new_path("chart");
        let mut namespace = release.force_namespace.as_str();
        let is_chart = original.is_file() || original.join(CHART_FILE).is_file();
        if original.is_file() {
            chart = unpack(original, &chart, self.options.limits.file_bytes)?;
        } else if is_chart {
            files::copy_folder(original, &chart).map_err(Diagnostic::from_io)?;
        } else {
            let objects =
                if caulk_kustomize::FILE_NAMES.iter().any(|name| original.join(name).is_file()) {
                    vec![("kustomized.yaml".into(), self.build_kustomization(release, original)?)]
                } else {
                    namespace = first([namespace, &release.namespace]);
                    self.manifests(release, original)?
                };
            wrap(&chart, &description(release, original), &objects).map_err(Diagnostic::from_io)?;
        }
        self.complete(release, &chart, original, origin)?;
        if is_chart && namespace.is_empty() && !kustomize::has_patches(release) {
            return Ok(chart);
        }

        let mut objects = self.render(release, &chart)?;
        if !namespace.is_empty() {
            for (name, text) in &mut objects {
                let source = Source::new(name.display().to_string(), std::mem::take(text));
                *text = namespace::set_where_missing(&source, namespace, &self.options.limits)?;
            }
        }
        if kustomize::has_patches(release) {
            objects = self.patch(release, &chart, objects)?;
        }
        self.list(&chart, &[])?;
        replace_content(&chart, &objects).map_err(Diagnostic::from_io)?;
        Ok(chart)
    }

    /// Each YAML file in and below the folder. One that ends in `.gotmpl` is rendered first.
    fn manifests(&self, release: &Release, folder: &Path) -> Result<Objects> {
        let layers = self.runner.helmfile.layers();
        let data = self.state.release_data(release);
        let mut objects = Vec::new();
        for file in files::list(folder).map_err(Diagnostic::from_io)? {
            let is_template = file.extension().is_some_and(|it| it == "gotmpl");
            let name = if is_template { file.with_extension("") } else { file.clone() };
            if name.extension().is_some_and(|it| it == "yaml" || it == "yml") {
                let source = Source::read(&folder.join(file), self.options.limits.file_bytes)?;
                let text = match is_template {
                    true => layers.render(&source, &data, folder)?.text().to_owned(),
                    false => source.text().to_owned(),
                };
                objects.push((name, text));
            }
        }
        Ok(objects)
    }

    fn render(&self, release: &Release, chart: &Path) -> Result<Objects> {
        let arguments = self.arguments(release);
        let flags = &self.flags.render;
        let folder = self.new_path("rendered");
        let own_values = chart.join("values.yaml");
        let is_online = ONLINE.contains(&self.command);
        let words = Words::of(&["template", &release.name, &chart.display().to_string()])
            .value("--output-dir", &folder.display().to_string())
            .switch("--include-crds", !flags.skip_crds)
            .switch("--validate", flags.validate)
            .switch("--dry-run=server", is_online && !flags.validate)
            .switch("--skip-schema-validation", arguments.skips_schema())
            .switch("--enable-dns", arguments.enables_dns())
            .and(arguments.capabilities())
            .and(arguments.place())
            .and(arguments.for_rendering())
            .values(
                "--values",
                own_values.is_file().then(|| own_values.display().to_string()).as_slice(),
            )
            .and(self.inputs(release)?);
        self.ask(&self.call(words.and(self.global_arguments())))?;

        let read = |file: PathBuf| {
            // helm writes the files below a folder with the chart's name, which is dropped here.
            Ok((file.iter().skip(1).collect(), fs_err::read_to_string(folder.join(&file))?))
        };
        files::list(&folder)
            .and_then(|files| files.into_iter().map(read).collect())
            .map_err(Diagnostic::from_io)
    }
}

/// Files of manifests, by their paths in a chart.
pub(super) type Objects = Vec<(PathBuf, String)>;

/// Only plain files are taken, so that no link leads a later write out of the folder.
fn unpack(package: &Path, folder: &Path, limit: Limit) -> Result<PathBuf> {
    let unpacked = || {
        let mut archive = tar::Archive::new(GzDecoder::new(fs_err::File::open(package)?));
        let mut size = 0_usize;
        for entry in archive.entries()? {
            let mut entry = entry?;
            size = size.saturating_add(entry.size() as usize);
            limit.check(size).map_err(io::Error::other)?;
            if entry.header().entry_type().is_file() {
                let name: RelPath =
                    entry.path()?.to_string_lossy().parse().map_err(io::Error::other)?;
                let mut content = Vec::new();
                entry.read_to_end(&mut content)?;
                files::write(&name.under(folder), content)?;
            }
        }
        Ok(())
    };
    unpacked().map_err(|error: io::Error| {
        Diagnostic::error(format!("cannot unpack {}: {error}", package.display()))
    })?;
    chart_in(folder)
}

fn description(release: &Release, folder: &Path) -> Node {
    let folder = caulk_layers::clean(folder);
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let version = first([&release.version, "1.0.0"]);
    let fields =
        [("apiVersion", "v2"), ("name", &name), ("version", version), ("appVersion", version)];
    Node::mapping(fields.map(|(key, value)| (key, Node::string(value))))
}

fn wrap(chart: &Path, description: &Node, objects: &Objects) -> io::Result<()> {
    files::write(&chart.join(CHART_FILE), caulk_yaml::emit(description))?;
    objects
        .iter()
        .try_for_each(|(name, text)| place(chart, &Path::new("templates").join(name), text))
}

fn replace_content(chart: &Path, objects: &Objects) -> io::Result<()> {
    // `.helmignore` is removed too, since it could hide the files that are added.
    let obsolete = CONTENT.into_iter().chain(["files", ".helmignore"]);
    obsolete.map(|name| chart.join(name)).try_for_each(|path| files::remove(&path))?;
    objects.iter().try_for_each(|(name, text)| place(chart, name, text))
}

/// Stores a manifest as a plain file, with a template that only reads it, so that no `{{` in it is
/// rendered again.
fn place(chart: &Path, name: &Path, text: &str) -> io::Result<()> {
    if name.starts_with("crds") {
        return files::write(&chart.join(name), text);
    }
    let stored = Path::new("files").join(name);
    let template = if name.starts_with("templates") {
        name.to_owned()
    } else {
        Path::new("templates").join(name)
    };
    files::write(&chart.join(&stored), text)?;
    let quoted = serde_json::Value::from(stored.to_string_lossy());
    files::write(&chart.join(template), format!("{{{{ .Files.Get {quoted} }}}}"))
}
