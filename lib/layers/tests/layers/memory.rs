//! Loading from files that are only in memory.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Limit, Limits, Source};
use caulk_layers::{
    Chain, Dialect, Kind, Layers, LoadError, Loaded, Outside, Overrides, Request, Settings,
};
use caulk_yaml::Node;

const ROOT: &str = "/site";

struct Memory(BTreeMap<PathBuf, String>);

impl Outside for Memory {
    fn read(&self, path: &Path, _: Limit) -> io::Result<Vec<u8>> {
        Ok(self.0.get(path).ok_or(io::ErrorKind::NotFound)?.clone().into_bytes())
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        self.0.contains_key(path).then_some(Kind::File)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let inside = self.0.keys().filter(|path| path.parent() == Some(folder));
        Ok(inside.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()).collect())
    }

    fn report(&self, diagnostic: Diagnostic) {
        panic!("unexpected: {diagnostic}");
    }
}

struct Plain;

impl Dialect for Plain {}

/// Loads the first file.
pub(crate) fn load(
    files: &[(&str, &str)],
    environment: &str,
    overrides: &Overrides,
) -> Result<Loaded, LoadError> {
    let folder = Path::new(ROOT);
    let memory = files.iter().map(|(name, text)| (folder.join(name), (*text).to_owned()));
    let settings = Settings { folder: folder.into(), ..Settings::default() };
    let layers = Layers::new(settings, Arc::new(Memory(memory.collect())));
    let path = folder.join(files[0].0);
    let source = &layers.read(&path)?;
    let chain = &Chain::default().to(&path, None, &layers)?;
    let dialect = &Plain;
    layers.load(Request { dialect, source, folder, chain, environment, namespace: "", overrides })
}

pub(crate) fn loaded(files: &[(&str, &str)]) -> Loaded {
    load(files, "default", &Overrides::default()).unwrap()
}

pub(crate) fn failure(files: &[(&str, &str)]) -> String {
    Diagnostic::from(load(files, "default", &Overrides::default()).err().unwrap()).to_string()
}

pub(crate) fn yaml(text: &str) -> Node {
    caulk_yaml::parse(&Source::new("test", text), &Limits::default()).unwrap().remove(0)
}
