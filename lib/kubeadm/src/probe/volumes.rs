//! The volumes that are tied to a node, as the API server has them and as their hosts do.

use caulk_base::Diagnostic;
use caulk_spec::Program;
use serde_json::Value;

use super::Probe;
use crate::NodePaths;
use crate::script::{Script, VOLUMES};
use crate::sections::Sections;
use crate::volumes::{HOSTNAME_LABEL, OWN_LABEL};

/// Lists the PersistentVolumes that only one node can use, whoever has made them.
pub struct LocalVolumes;

/// Describes these directories, which need not exist.
pub struct VolumeDirectories(pub Vec<String>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LocalVolume {
    pub name: String,
    pub node: String,
    pub directory: String,
    pub capacity: String,
    /// The claim that it serves, has served or waits for, as `NAMESPACE/NAME`.
    pub claim: Option<String>,
    pub is_bound: bool,
    pub is_released: bool,
    pub is_caulks: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VolumeDirectory {
    /// Its path with no symbolic link.
    pub resolved: String,
    /// A part of its path that is there, and is no directory.
    pub obstacle: Option<String>,
    /// A place above it at which `/etc/fstab` has a disk, and none is mounted.
    pub unmounted: Option<String>,
    pub file_system_bytes: u64,
    pub holds_files: bool,
    /// The claim that it is noted to have served, as `NAMESPACE/NAME`.
    pub claim: Option<String>,
}

impl Probe for LocalVolumes {
    type Answer = Vec<LocalVolume>;
    const PURPOSE: &'static str = "list the PersistentVolumes";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(VOLUMES).call("show_persistent_volumes").program(paths)
    }

    fn parse(&self, output: &str) -> Result<Vec<LocalVolume>, Diagnostic> {
        let list: Value = serde_json::from_str(output).map_err(|error| {
            Diagnostic::error(format!("kubectl did not list the volumes as JSON: {error}"))
        })?;
        Ok(list["items"].as_array().into_iter().flatten().filter_map(LocalVolume::read).collect())
    }
}

impl LocalVolume {
    fn read(object: &Value) -> Option<Self> {
        let text = |pointer: &str| Some(object.pointer(pointer)?.as_str()?.to_owned());
        let terms = object.pointer("/spec/nodeAffinity/required/nodeSelectorTerms")?.as_array()?;
        let [term] = terms.as_slice() else { return None };
        let on_node =
            term["matchExpressions"].as_array()?.iter().find(|it| it["key"] == HOSTNAME_LABEL)?;
        let [node] = on_node["values"].as_array()?.as_slice() else { return None };
        let claim = text("/spec/claimRef/namespace").zip(text("/spec/claimRef/name"));
        let name = text("/metadata/name")?;
        let directory = text("/spec/local/path").or_else(|| text("/spec/hostPath/path"));
        Some(Self {
            node: node.as_str()?.to_owned(),
            directory: directory.unwrap_or_else(|| name.clone()),
            name,
            capacity: text("/spec/capacity/storage").unwrap_or_default(),
            claim: claim.map(|(namespace, name)| format!("{namespace}/{name}")),
            is_bound: object["status"]["phase"] == "Bound",
            is_released: object["status"]["phase"] == "Released",
            is_caulks: object["metadata"]["labels"][OWN_LABEL] == "true",
        })
    }
}

impl Probe for VolumeDirectories {
    /// They are in the order in which they were asked for.
    type Answer = Vec<VolumeDirectory>;
    const PURPOSE: &'static str = "look at its volumes";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(VOLUMES).call_with("show_volumes", &self.0).program(paths)
    }

    fn parse(&self, output: &str) -> Result<Vec<VolumeDirectory>, Diagnostic> {
        let sections = Sections::new(output);
        let read = |(position, directory): (usize, &String)| {
            VolumeDirectory::read(sections.lines(&format!("volume-{position}"))).ok_or_else(|| {
                Diagnostic::error(format!("cannot tell the size of the file system of {directory}"))
            })
        };
        self.0.iter().enumerate().map(read).collect()
    }
}

impl VolumeDirectory {
    fn read(lines: &[&str]) -> Option<Self> {
        let field = |name: &str| {
            lines
                .iter()
                .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(' ')?.to_owned()))
        };
        let blocks = field("blocks")?;
        let (count, size) = blocks.split_once(' ')?;
        let is_name = |it: &str| caulk_spec::is_host_name(it);
        let is_claim =
            |it: &String| it.split_once('/').is_some_and(|(a, b)| is_name(a) && is_name(b));
        // A person may have written the note, with any editor.
        let claim = field("claim").map(|it| it.trim_start_matches('\u{feff}').trim().to_owned());
        Some(Self {
            resolved: field("resolved")?,
            obstacle: field("obstacle"),
            unmounted: field("unmounted"),
            file_system_bytes: count.parse::<u64>().ok()?.checked_mul(size.parse().ok()?)?,
            holds_files: field("used").is_some(),
            claim: claim.filter(is_claim),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::volumes::{self, NewVolume};

    #[test]
    fn a_volume_that_caulk_makes_is_read_back_and_one_for_any_node_is_passed_over() {
        let [name, node, directory, capacity] = ["v", "n", "/srv/1", "2Gi"].map(str::to_owned);
        let claim = Some("shop/data".to_owned());
        let expected = LocalVolume {
            name,
            node,
            directory,
            capacity,
            claim,
            is_caulks: true,
            ..Default::default()
        };
        let LocalVolume { name, node, directory, capacity, claim, .. } = expected.clone();
        let mut list = volumes::list(&[NewVolume { name, node, directory, capacity, claim }]);
        list["items"]
            .as_array_mut()
            .unwrap()
            .push(json!({"metadata": {"name": "nfs"}, "spec": {}}));
        assert_eq!(LocalVolumes.parse(&list.to_string()).unwrap(), [expected]);
    }

    #[test]
    fn a_note_counts_only_if_it_names_a_claim() {
        for (note, expected) in [("\u{feff}shop/data-0\r", Some("shop/data-0")), ("data-0", None)] {
            let output =
                format!("#volume-0\nresolved /a b\nblocks 10 4096\nused yes\nclaim {note}\n");
            let found = VolumeDirectories(vec!["/a".to_owned()]).parse(&output).unwrap().remove(0);
            assert_eq!((found.claim.as_deref(), found.file_system_bytes), (expected, 40960));
            assert!(found.holds_files && found.resolved == "/a b");
        }
    }
}
