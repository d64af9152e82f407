//! What the cluster's registry holds, and the texts that may name one of its images.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::Diagnostic;
use caulk_spec::Program;

use super::Probe;
use crate::NodePaths;
use crate::script::Script;
use crate::sections::Sections;

const FUNCTIONS: &str = include_str!("../scripts/registry.sh");

/// ReplicaSets and ControllerRevisions hold what `kubectl rollout undo` returns to. Nodes and Events
/// are left out, since they name images that were only used once.
const KINDS: &str = "pods,podtemplates,replicationcontrollers,configmaps,deployments.apps,\
    replicasets.apps,statefulsets.apps,daemonsets.apps,controllerrevisions.apps,jobs.batch,\
    cronjobs.batch";

/// Lists the folder of caulk's registry. A node that has none lists nothing.
pub struct StoredImages;

/// Asks a master for the JSON of every object from which a Pod may come.
pub struct WorkloadObjects;

/// Asks a node for those lines of its runtime's settings and its static Pods that name an image.
pub struct ImageSettings;

/// Paths are relative to `docker/registry/v2`.
#[derive(Clone, Debug, Default)]
pub struct RegistryContents {
    /// The text of each link, by the folder that it lies in.
    pub links: BTreeMap<String, String>,
    /// By their folders, whose names are their digests.
    pub blobs: BTreeMap<String, StoredBlob>,
}

#[derive(Clone, Debug)]
pub struct StoredBlob {
    pub size: u64,
    /// It is empty unless the blob may be a manifest.
    pub content: Vec<u8>,
}

impl Probe for StoredImages {
    type Answer = RegistryContents;
    const PURPOSE: &'static str = "list its registry";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(FUNCTIONS).call("show_registry").program(paths)
    }

    fn parse(&self, output: &str) -> Result<RegistryContents, Diagnostic> {
        let sections = Sections::new(output);
        let links = sections.lines("links").iter().filter_map(|line| line.split_once("/link:"));
        let links = links.map(|(folder, text)| (folder.to_owned(), text.trim().to_owned()));
        let blob = |row: &[&str]| {
            let [path, size, content @ ..] = row else { return None };
            let content = BASE64_STANDARD.decode(content.concat()).ok()?;
            let blob = StoredBlob { size: size.parse().ok()?, content };
            Some((path.strip_suffix("/data")?.to_owned(), blob))
        };
        let blobs = sections.rows("blobs").map(|row| {
            let path = row.first().copied().unwrap_or_default();
            blob(&row)
                .ok_or_else(|| Diagnostic::error(format!("{path:?} is no blob of a registry")))
        });
        Ok(RegistryContents { links: links.collect(), blobs: blobs.collect::<Result<_, _>>()? })
    }
}

impl Probe for WorkloadObjects {
    type Answer = String;
    const PURPOSE: &'static str = "list the workloads";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(FUNCTIONS).call_with("show_objects", [KINDS]).program(paths)
    }

    /// The control plane itself has Pods, so a list with none is not to be believed.
    fn parse(&self, output: &str) -> Result<String, Diagnostic> {
        if !output.contains(r#""kind": "Pod""#) {
            return Err(Diagnostic::error("the API server lists no Pod at all"));
        }
        Ok(output.to_owned())
    }
}

impl Probe for ImageSettings {
    type Answer = String;
    const PURPOSE: &'static str = "read which images its runtime and its static Pods name";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(FUNCTIONS).call("show_image_settings").program(paths)
    }

    fn parse(&self, output: &str) -> Result<String, Diagnostic> {
        Ok(output.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_is_not_whole_is_refused() {
        for blobs in ["blobs/sha256/ab/abc/data", "blobs/sha256/ab/abc/data 2 e", "a b/data 2"] {
            assert!(StoredImages.parse(&format!("#blobs\n{blobs}")).is_err(), "{blobs}");
        }
        assert!(WorkloadObjects.parse(r#"{"items": [], "kind": "List"}"#).is_err());
    }
}
