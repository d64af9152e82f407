//! Layered files, as helmfiles and Clusterfiles are, and state values in HCL.

use std::io;
use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limit, Source};
use caulk_layers::{Chain, Dialect, Kind, Layers, Outside, Overrides, Request, Settings};
use caulk_template::Fixed;
use caulk_yaml::Node;

use crate::low_limits;

const FOLDER: &str = "/site";
const TOP_FILE: &str = "top.yaml.gotmpl";

/// One folder in memory. The trait's defaults refuse commands, remote files and secrets.
struct Files(Vec<(&'static str, Vec<u8>)>);

impl Files {
    fn find(&self, path: &Path) -> Option<&[u8]> {
        let name = path.strip_prefix(FOLDER).ok()?;
        self.0.iter().find(|(own, _)| Path::new(own) == name).map(|(_, bytes)| bytes.as_slice())
    }
}

impl Outside for Files {
    fn read(&self, path: &Path, _: Limit) -> io::Result<Vec<u8>> {
        Ok(self.find(path).ok_or(io::ErrorKind::NotFound)?.to_vec())
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        self.find(path).map(|_| Kind::File)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = self.0.iter().map(|(name, _)| (*name).to_owned());
        Ok(if folder == Path::new(FOLDER) { names.collect() } else { Vec::new() })
    }

    fn report(&self, _: Diagnostic) {}
}

struct AnyDocument;

impl Dialect for AnyDocument {}

pub fn check(input: &[u8]) -> bool {
    let Ok(source) = Source::decode(TOP_FILE, input) else { return false };
    let parts = caulk_layers::split(&source);
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.text())).join("\n---\n"), source.text());

    let files = [(TOP_FILE, input), ("base.yaml", b"values: [{a: [1]}]"), ("site.yaml", b"b: 2")];
    load_twice(&files).is_ok()
}

pub fn check_hcl(input: &[u8]) -> bool {
    let result = load_twice(&[(TOP_FILE, b"values: [input.hcl]"), ("input.hcl", input)]);
    if let Err(error) = &result {
        assert!(error.to_string().contains("input.hcl"), "a refusal names no file: {error}");
    }
    result.is_ok()
}

fn load_twice(files: &[(&'static str, &[u8])]) -> Result<(), Diagnostic> {
    let written = || load(files).map(|documents| caulk_yaml::emit_all(&documents));
    let first = written()?;
    assert_eq!(written().ok(), Some(first));
    Ok(())
}

/// Returns the merged document and its state values.
fn load(files: &[(&'static str, &[u8])]) -> Result<[Node; 2], Diagnostic> {
    let folder = Path::new(FOLDER);
    let settings = Settings {
        folder: folder.into(),
        limits: low_limits(),
        // This also keeps templates from looking up host names.
        fixed: Some(Fixed { seed: [1; 32], now: Some(Default::default()) }),
        ..Settings::default()
    };
    let files = Files(files.iter().map(|(name, bytes)| (*name, bytes.to_vec())).collect());
    let layers = Layers::new(settings, Arc::new(files));
    let path = folder.join(TOP_FILE);
    let loaded = layers.load(Request {
        dialect: &AnyDocument,
        source: &layers.read(&path)?,
        folder,
        chain: &Chain::default().to(&path, None, &layers)?,
        environment: "default",
        namespace: "",
        overrides: &Overrides::default(),
    })?;
    Ok([loaded.environment.merged(), loaded.document])
}
