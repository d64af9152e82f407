//! Asks the real syft for the packages in an image.

use std::io::{self, ErrorKind};
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_image::Reference;
use caulk_oci::{Blobs, Image, Index, Transaction};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::cyclonedx::SPEC_VERSION;

pub struct Syft<'a> {
    version: String,
    /// It lends room on the store's disk.
    scratch: &'a Transaction,
    on_scan: &'a dyn Fn(&Reference),
}

impl<'a> Syft<'a> {
    /// Finds syft on the `PATH`. `on_scan` is told of each image before it is read.
    pub fn find(
        scratch: &'a Transaction,
        on_scan: &'a dyn Fn(&Reference),
    ) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct About {
            version: String,
        }
        let About { version } = answer(duct::cmd!("syft", "version", "--output", "json"))?;
        Ok(Self { version, scratch, on_scan })
    }

    pub(super) fn version(&self) -> &str {
        &self.version
    }

    /// The packages, as CycloneDX components.
    pub(super) fn packages(
        &self,
        blobs: &Blobs,
        name: &Reference,
        image: &Image,
    ) -> Result<Vec<Map<String, Value>>, Diagnostic> {
        #[derive(Deserialize)]
        struct Scan {
            #[serde(default)]
            components: Vec<Map<String, Value>>,
        }
        (self.on_scan)(name);
        let layout = self.scratch.scratch_path();
        write_layout(blobs, image, &layout)?;
        let format = format!("cyclonedx-json@{SPEC_VERSION}");
        let scan = duct::cmd!("syft", "scan", "--from", "oci-dir", &layout, "--output", format);
        let Scan { mut components } = answer(scan.env("SYFT_FILE_METADATA_SELECTION", "none"))?;
        fs_err::remove_dir_all(layout).map_err(Diagnostic::from_io)?;
        components.retain(|it| it.get("type").is_some_and(|class| class != "file"));
        Ok(components)
    }
}

/// syft reads a layout only if it holds a single manifest.
fn write_layout(blobs: &Blobs, image: &Image, layout: &Path) -> Result<(), Diagnostic> {
    let folder = layout.join("blobs/sha256");
    fs_err::create_dir_all(&folder).map_err(Diagnostic::from_io)?;
    for blob in blobs.closure(&image.manifest)? {
        let mut content = blobs.open_unverified(&blob.digest)?;
        let copy = fs_err::File::create(folder.join(blob.digest.hex()));
        copy.and_then(|mut copy| io::copy(&mut content, &mut copy)).map_err(Diagnostic::from_io)?;
    }
    let index = Index::new(vec![blobs.document(&image.manifest)?.0]);
    let index = serde_json::to_vec(&index).map_err(io::Error::from);
    (index.and_then(|index| fs_err::write(layout.join("index.json"), index)))
        .and_then(|()| {
            fs_err::write(layout.join("oci-layout"), r#"{"imageLayoutVersion":"1.0.0"}"#)
        })
        .map_err(Diagnostic::from_io)
}

fn answer<T: DeserializeOwned>(command: duct::Expression) -> Result<T, Diagnostic> {
    // Otherwise syft asks the internet for a newer release.
    let command = command.env("SYFT_CHECK_FOR_APP_UPDATE", "false").stdin_null().unchecked();
    let output = command.stdout_capture().stderr_capture().run().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Diagnostic::error("--sbom needs syft, which is not on the PATH")
            .help("install it; without --sbom, the list has images, charts and programs, but no packages"),
        _ => Diagnostic::error(format!("cannot run syft: {error}")),
    })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Diagnostic::error(format!(
            "syft failed ({}): {}",
            output.status,
            complaint.trim()
        )));
    }
    serde_json::from_slice(&output.stdout).map_err(|error| {
        Diagnostic::error(format!("syft's answer cannot be read: {error}"))
            .help("use syft 1.8 or later")
    })
}
