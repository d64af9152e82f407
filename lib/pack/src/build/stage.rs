//! A build stage: an image that is being assembled.

use std::collections::BTreeMap;
use std::rc::Rc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Digest, FileKind, Platform};
use caulk_oci::files::NodeKind;
use caulk_oci::{
    ContainerImage, Descriptor, Image, ImageConfig, Manifest, PlatformFields, SealerExtension,
    Transaction, Tree, media_type,
};

use super::binaries::Binaries;
use super::content::{Content, Files, Node, Place};
use super::layer::{Layer, StoredLayer};
use super::variables::{Values, VariableUsage};

#[derive(Clone, Default)]
pub(super) struct Stage {
    pub(super) files: Files,
    pub(super) layers: Vec<Layer>,
    /// Its env, platform and layers are filled in at the end.
    pub(super) config: ImageConfig,
    pub(super) env: Values,
    pub(super) arguments: Values,
    pub(super) sealer: Option<SealerExtension>,
    pub(super) containers: Vec<ContainerImage>,
    /// The platform that its base ties it to.
    pub(super) platform: Option<Platform>,
    annotations: BTreeMap<String, String>,
}

impl Stage {
    pub(super) fn from_image(image: Image, tree: Tree) -> Result<Self, Diagnostic> {
        let is_native = !image.config.runs_on_any_platform();
        let layers = image.document.layers.iter().zip(&image.config.rootfs.diff_ids);
        let layers = layers.map(|(blob, diff_id)| {
            let media_type = media_type::oci_layer(&blob.media_type).to_owned();
            let blob = Descriptor { media_type, ..blob.clone() };
            Layer::Inherited(StoredLayer { blob, diff_id: diff_id.clone() })
        });
        let mut stage = Self {
            files: files_of(&Rc::new(tree))?,
            layers: layers.collect(),
            sealer: SealerExtension::of(&image.document, &image.config)?,
            platform: is_native.then(|| image.platform()),
            config: ImageConfig { created: None, ..image.config },
            env: image.cluster.env.into_iter().collect(),
            annotations: image.document.annotations,
            ..Self::default()
        };
        stage.config.config.labels = image.cluster.labels;
        // Other annotations, such as the time of the build, are true only of the base.
        stage.annotations.retain(|key, _| key.starts_with("sealer."));
        Ok(stage)
    }

    /// A path in the image, which may be relative to `WORKDIR`.
    pub(super) fn absolute(&self, path: &str) -> Result<RelPath, Diagnostic> {
        let workdir = if path.starts_with('/') { "" } else { &self.config.config.working_dir };
        format!("./{workdir}/{path}").parse().map_err(|_| {
            Diagnostic::error(format!("`{path}` lies outside the image")).help("take out the `..`")
        })
    }

    pub(super) fn sealer(&mut self) -> &mut SealerExtension {
        self.sealer.get_or_insert_with(SealerExtension::app_installer)
    }

    pub(super) fn label(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.config.config.labels.insert(key.into(), value.into());
    }

    /// The layers that come from its base.
    pub(super) fn inherited_layers(&self) -> Vec<Digest> {
        let digest = |layer: &Layer| match layer {
            Layer::Inherited(stored) => Some(stored.blob.digest.clone()),
            Layer::New(_) => None,
        };
        self.layers.iter().filter_map(digest).collect()
    }

    /// Writes the layers, the configuration and the manifest.
    pub(super) fn store(
        mut self,
        transaction: &Transaction,
        platform: &Platform,
        may_run_anywhere: bool,
        usage: &VariableUsage,
    ) -> Result<Descriptor, Diagnostic> {
        let mut binaries = Binaries::default();
        let layers = self.layers.iter().map(|layer| layer.store(transaction, &mut binaries));
        let layers = layers.collect::<Result<Vec<_>, _>>()?;
        if let Some(warning) = binaries.mismatch(platform) {
            usage.warn(warning, None);
        }
        if let Some(mut sealer) = self.sealer.take() {
            sealer.env = self.env.clone().into_iter().collect();
            sealer.labels = self.config.config.labels.clone();
            self.label(SealerExtension::KEY, sealer.to_text()?);
            self.annotations.insert(SealerExtension::KEY.to_owned(), sealer.to_text()?);
        }
        let mut config = self.config;
        config.platform = PlatformFields::from(platform);
        config.config.env = self.env.iter().map(|(key, value)| format!("{key}={value}")).collect();
        config.rootfs.diff_ids = layers.iter().map(|layer| layer.diff_id.clone()).collect();
        config.set_any_platform(may_run_anywhere && binaries.is_empty());

        let blobs = layers.into_iter().map(|layer| layer.blob).collect();
        let manifest = Manifest::new(transaction.put_json(media_type::CONFIG, &config)?, blobs);
        let manifest = Manifest { annotations: self.annotations, ..manifest };
        let descriptor = transaction.put_json(media_type::MANIFEST, &manifest)?;
        Ok(Descriptor { platform: Some(config.platform), ..descriptor })
    }
}

pub(super) fn files_of(tree: &Rc<Tree>) -> Result<Files, Diagnostic> {
    let mut files = Files::default();
    for entry in tree.entries() {
        let kind = match &entry.kind {
            FileKind::Folder => NodeKind::Folder,
            FileKind::Link { target } => NodeKind::Link(target.clone()),
            FileKind::File { size, .. } => {
                let place = Place::Image { tree: Rc::clone(tree), path: entry.path.clone() };
                NodeKind::File(Content { size: *size, place })
            }
        };
        files.put(&entry.path, Node { mode: entry.mode, kind })?;
    }
    Ok(files)
}
