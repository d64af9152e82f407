//! Builds kustomizations, since their `images` and patches decide which container images run.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;

use caulk_base::{Diagnostic, Limits};
use caulk_kustomize::model::Kustomization;
use caulk_kustomize::{
    Entry, EntryKind, FILE_NAMES, FileSystem, Kustomizer, LoadRestrictions, Options, clean_path,
};

use super::files::{self, APPS, MANIFESTS, SearchFiles, under};
use crate::build::content::Content;

const TEMPLATE: &str = ".tmpl";

pub(super) struct Built<'a> {
    /// The kustomization file.
    pub(super) path: &'a str,
    pub(super) output: Result<String, Diagnostic>,
    /// The files that the build read, including the kustomization file.
    pub(super) inputs: BTreeSet<&'a str>,
}

/// Builds the kustomizations that no other one uses. An image that a base names may be only a
/// placeholder.
pub(super) fn outermost<'a>(files: &'a SearchFiles, limits: &Limits) -> Vec<Built<'a>> {
    let load_restrictions = LoadRestrictions::None;
    let kustomizer =
        Kustomizer::new(Options { load_restrictions, limits: *limits, ..Options::default() });
    let is_component = |path: &str, content: &Content| {
        let parsed = files::read(path, content, limits)
            .and_then(|it| Kustomization::parse(&it, limits, &mut Vec::new()));
        parsed.is_ok_and(|it| *it.kind == "Component")
    };
    let mut all = Vec::new();
    let mut used = BTreeSet::<&str>::new();
    for (path, content) in under(files, MANIFESTS).chain(under(files, APPS)) {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let is_kustomization = FILE_NAMES.contains(&name.trim_end_matches(TEMPLATE));
        if !is_kustomization || used.contains(path.as_str()) || is_component(path, content) {
            continue;
        }
        let reader = Reader { files, read: RefCell::default() };
        let output = kustomizer.build(&reader, folder).map(|output| output.to_yaml());
        let inputs = reader.read.into_inner();
        used.extend(inputs.iter().copied().filter(|input| input != path));
        all.push(Built { path, output, inputs });
    }
    all.retain(|built| !used.contains(built.path));
    all
}

/// The searched files, in which a template stands in for its output.
struct Reader<'a> {
    files: &'a SearchFiles,
    read: RefCell<BTreeSet<&'a str>>,
}

impl<'a> Reader<'a> {
    fn file(&self, key: &str) -> Option<(&'a String, &'a Content)> {
        self.files
            .get_key_value(key)
            .or_else(|| self.files.get_key_value(&format!("{key}{TEMPLATE}")))
    }
}

fn key(path: &Path) -> String {
    clean_path(&Path::new("/").join(path)).to_string_lossy().trim_start_matches('/').to_owned()
}

impl FileSystem for Reader<'_> {
    fn resolve(&self, path: &Path) -> io::Result<Entry> {
        let key = key(path);
        let folder = || under(self.files, &format!("{key}/")).next().map(|_| EntryKind::Folder);
        let kind = self.file(&key).map(|_| EntryKind::File).or_else(folder);
        Ok(Entry { kind: kind.ok_or(io::ErrorKind::NotFound)?, path: Path::new("/").join(key) })
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let (path, content) = self.file(&key(path)).ok_or(io::ErrorKind::NotFound)?;
        self.read.borrow_mut().insert(path);
        let mut bytes = Vec::new();
        content.open()?.take(most as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
