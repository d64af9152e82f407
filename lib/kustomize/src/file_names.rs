//! The names that objects get when each is written to a file of its own.

use std::collections::HashSet;

use caulk_base::Diagnostic;

use crate::{Object, Output, Result};

impl Output {
    /// A file name for each object, as `kustomize build -o FOLDER` gives them:
    /// `[NAMESPACE_][GROUP_]VERSION_KIND_NAME.yaml`, with the namespace if there are several.
    ///
    /// # Errors
    ///
    /// If a name would be a path, or two objects would share one.
    pub fn file_names(&self) -> Result<Vec<String>> {
        let namespaces: HashSet<&str> = self.objects.iter().filter_map(namespace).collect();
        let mut taken = HashSet::new();
        let names = self.objects.iter().map(|object| {
            let (group, version) = object.api_version().split_once('/').unzip();
            let parts = [
                namespace(object).filter(|_| namespaces.len() > 1),
                group,
                version.or(Some(object.api_version())),
                Some(object.kind()),
                Some(object.name()),
            ];
            let parts: Vec<&str> =
                parts.into_iter().flatten().filter(|it| !it.is_empty()).collect();
            let name = parts.join("_").to_lowercase() + ".yaml";
            let fault = match (name.contains(['/', '\0']), taken.insert(name.clone())) {
                (true, _) => "is no file name",
                (false, false) => "is another object's file too",
                (false, true) => return Ok(name),
            };
            let kind = object.kind();
            let own = object.name();
            Err(Diagnostic::error(format!("cannot write {kind} {own}: {name} {fault}"))
                .at(object.node().span())
                .help("rename the object, or write all objects to one file"))
        });
        names.collect()
    }
}

fn namespace(object: &Object) -> Option<&str> {
    (!object.is_cluster_scoped()).then(|| object.namespace().unwrap_or("default"))
}
