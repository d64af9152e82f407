//! `index.json`: the store's names and its version.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_image::Reference;

use crate::format::{from_json, to_json};
use crate::{Descriptor, Index};

pub(crate) const NAME_ANNOTATION: &str = "org.opencontainers.image.ref.name";
/// The content of the file `oci-layout`.
pub(crate) const LAYOUT_MARKER: &[u8] = br#"{"imageLayoutVersion":"1.0.0"}"#;

const VERSION_ANNOTATION: &str = "caulk.store.version";
const VERSION: &str = "1";

pub(super) type Names = BTreeMap<Reference, Descriptor>;

pub(super) fn file(root: &Path) -> PathBuf {
    root.join("index.json")
}

pub(super) fn read(root: &Path) -> Result<Names, Diagnostic> {
    let path = file(root);
    let index: Index = match fs_err::read(&path) {
        Ok(bytes) => from_json(&path.display().to_string(), &bytes)
            .map_err(|error| error.help("move it away, and load or build the images again"))?,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Names::new()),
        Err(error) => return Err(Diagnostic::from_io(error)),
    };
    if let Some(version) = index.annotations.get(VERSION_ANNOTATION).filter(|&v| v != VERSION) {
        let store = root.display();
        return Err(Diagnostic::error(format!("the image store {store} has version {version}"))
            .help(format!("this caulk reads version {VERSION}; use the newer one that wrote it")));
    }
    let entry = |mut descriptor: Descriptor| {
        let name = descriptor.annotations.remove(NAME_ANNOTATION).unwrap_or_default();
        let name = name.parse().map_err(|error| Diagnostic::from(error).context(path.display()))?;
        Ok((name, descriptor))
    };
    index.manifests.into_iter().map(entry).collect()
}

pub(super) fn encode(names: Names) -> Result<Vec<u8>, Diagnostic> {
    let entry = |(name, mut descriptor): (Reference, Descriptor)| {
        descriptor.annotations.insert(NAME_ANNOTATION.to_owned(), name.to_string());
        descriptor
    };
    let mut index = Index::new(names.into_iter().map(entry).collect());
    index.annotations.insert(VERSION_ANNOTATION.to_owned(), VERSION.to_owned());
    to_json(&index)
}
