//! What a word after `caulk run` stands for.

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_image::Reference;

use crate::{Cluster, RunImage};

/// The tag of an image that was built from a folder in order to run it.
const FOLDER_TAG: &str = "folder";

pub enum ImageArgument {
    Stored(RunImage),
    /// To be built under that name.
    Folder(PathBuf, Reference),
    Archive(PathBuf),
}

impl ImageArgument {
    /// An id or an image comes before a path of the same spelling, which `./` can single out.
    pub fn classify(word: &str, cluster: &Cluster<'_>) -> Result<Self, Diagnostic> {
        let spec = &cluster.record.spec;
        let path = Path::new(word);
        let name = word.parse::<Reference>();
        let is_in_store = |name: &Reference| {
            cluster.context.store.resolve(name).is_ok_and(|digest| digest.is_some())
        };
        let recorded = spec.entry(word).filter(|entry| {
            let is_stale_build = entry.name.tag() == Some(FOLDER_TAG) && path.is_dir();
            entry.id.is_some() || !(is_stale_build || name.as_ref().is_ok_and(is_in_store))
        });
        Ok(match (recorded, name) {
            (Some(entry), _) => {
                Self::Stored(RunImage { name: entry.name.value.clone(), id: Some(word.to_owned()) })
            }
            (None, Ok(name)) if is_in_store(&name) || !path.exists() => {
                Self::Stored(RunImage { name, id: None })
            }
            _ if path.is_dir() => Self::Folder(path.to_owned(), folder_name(path)?),
            _ if path.exists() => Self::Archive(path.to_owned()),
            (None, Err(error)) if !word.starts_with(['.', '/']) => {
                return Err(Diagnostic::error(error.to_string()));
            }
            _ => return Err(Diagnostic::error(format!("there is no folder or archive {word}"))),
        })
    }
}

impl Cluster<'_> {
    /// Whether an image is in the store under this name, or is kept there for this cluster.
    pub fn has_image(&self, name: &Reference) -> Result<bool, Diagnostic> {
        let store = &self.context.store;
        let mut recorded = self.record.images.values().filter(|image| image.name == *name);
        Ok(store.resolve(name)?.is_some() || recorded.any(|image| store.contains(&image.digest)))
    }
}

fn folder_name(folder: &Path) -> Result<Reference, Diagnostic> {
    let full = fs_err::canonicalize(folder).map_err(Diagnostic::from_io)?;
    let own = full.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<&str> =
        own.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let named = |name: &str| {
        format!("{name}:{FOLDER_TAG}")
            .parse::<Reference>()
            .ok()
            .filter(|parsed| parsed.path() == name)
    };
    named(&own).or_else(|| named(&words.join("-"))).ok_or_else(|| {
        Diagnostic::error(format!("no image name can be made from the folder {}", full.display()))
            .help("build it with `caulk build -t NAME`, and run that")
    })
}
