//! The software bill of materials of a bundle, in CycloneDX.
//!
//! It is written with the bundle and signed with it. So it is whole even in an update, which leaves
//! out layers that it describes.

mod cyclonedx;
mod payload;
mod syft;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::{Blobs, Document};
use serde_json::Value;

pub(super) use self::cyclonedx::identify;
use self::cyclonedx::{Bom, Component, ROOT};
use self::payload::{Found, Item};
pub use self::syft::Syft;
use super::Table;
use super::table::{Container, Image};

const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";

/// Describes what `table` lists. With `syft`, each image also gets its packages.
pub(super) fn describe(
    table: &Table,
    blobs: &Blobs,
    syft: Option<&Syft<'_>>,
) -> Result<Value, Diagnostic> {
    let mut survey = Survey { table, blobs, syft, bom: Bom::default() };
    for file in table.files.iter().chain(&table.omitted_files) {
        if let Some(platform) = file.binary_platform() {
            let caulk = Component::new("program", "application", "caulk").hash(&file.digest);
            survey.bom.add(ROOT, &file.path, caulk.property("platform", platform));
        }
    }
    for image in &table.images {
        survey.cluster_image(image).map_err(|error| error.context(&image.name))?;
    }
    let mut tools = vec![("caulk", table.made_by.as_str())];
    tools.extend(syft.map(|syft| ("syft", syft.version())));
    Ok(survey.bom.finish(&table.cluster, &tools))
}

struct Survey<'a> {
    table: &'a Table,
    blobs: &'a Blobs,
    syft: Option<&'a Syft<'a>>,
    bom: Bom,
}

impl Survey<'_> {
    fn cluster_image(&mut self, image: &Image) -> Result<(), Diagnostic> {
        let id = image_id(&image.name, &image.digest);
        self.bom.add(ROOT, &id, Component::image("image", &image.name, &image.digest));
        for own in self.blobs.images(&image.digest)? {
            if self.table.blobs().any(|blob| *blob == own.manifest) {
                for found in payload::search(self.blobs, &own)? {
                    self.add_file(&id, found);
                }
                self.add_packages(&id, &image.name, &own)?;
            }
        }
        image.containers.iter().try_for_each(|container| {
            self.container(&id, container).map_err(|error| error.context(&container.name))
        })
    }

    fn container(&mut self, parent: &str, container: &Container) -> Result<(), Diagnostic> {
        let name: Reference = container.name.parse()?;
        let id = image_id(&name, &container.digest);
        let component = match self.blobs.document(&container.digest)?.1 {
            Document::Manifest(manifest) if manifest.config.media_type == CHART_CONFIG => {
                Component::image("chart", &name, &container.digest).with_type("application")
            }
            _ => Component::image("container", &name, &container.digest),
        };
        if !self.bom.add(parent, &id, component) {
            return Ok(());
        }
        // A chart or another artifact has no image for any platform.
        let platforms = self.table.platforms.iter();
        let mut images: Vec<_> =
            platforms.filter_map(|it| self.blobs.image(&container.digest, it).ok()).collect();
        images.dedup_by(|a, b| a.manifest == b.manifest);
        images.iter().try_for_each(|image| self.add_packages(&id, &name, image))
    }

    fn add_file(&mut self, parent: &str, Found { path, item }: Found) {
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let (mark, component) = match item {
            Item::Container { name, digest } => {
                let component = Component::image("container", &name, &digest);
                self.bom.add(parent, &image_id(&name, &digest), component);
                return;
            }
            Item::Chart { name, version } => {
                let chart = Component::new("chart", "application", &name);
                (version.clone().unwrap_or_default(), chart.version(version))
            }
            Item::Program { digest } => {
                (digest.short(), Component::new("program", "application", file_name).hash(&digest))
            }
        };
        // The mark tells apart the files that two platforms have at one path.
        self.bom.add(parent, &format!("{parent}/{path}#{mark}"), component.property("path", &path));
    }

    fn add_packages(
        &mut self,
        parent: &str,
        name: &Reference,
        image: &caulk_oci::Image,
    ) -> Result<(), Diagnostic> {
        let Some(syft) = self.syft else { return Ok(()) };
        for (number, package) in syft.packages(self.blobs, name, image)?.into_iter().enumerate() {
            let package = Component::from(package).property("kind", "package");
            let id = format!("{}#{number}", image.manifest);
            self.bom.add(parent, &id, package.property("platform", image.platform()));
        }
        Ok(())
    }
}

fn image_id(name: &Reference, digest: &Digest) -> String {
    match name.digest() {
        Some(_) => name.in_full(),
        None => format!("{}@{digest}", name.in_full()),
    }
}
