//! What a support file is made from.

use std::collections::BTreeSet;

use caulk_base::Diagnostic;
use caulk_spec::Program;
use serde_json::Value;

use super::Probe;
use crate::NodePaths;
use crate::script::{SUPPORT, Script};
use crate::sections::Sections;

/// Asks how the node's units stand, and how full the file systems of these directories are.
pub struct Vitals(pub Vec<String>);

#[derive(Debug, Default, PartialEq, Eq)]
pub struct VitalSigns {
    /// Each unit that the host has and that is not active, with its state.
    pub stopped_units: Vec<(String, String)>,
    /// Each mount point with the percentage that is used of its space, or of its inodes.
    pub space: BTreeSet<(String, u8)>,
    pub inodes: BTreeSet<(String, u8)>,
}

/// Text for people to read.
#[derive(Clone, Debug)]
pub enum Excerpt {
    Facts,
    Journals,
    ControlPlaneLogs,
    Objects,
    Events,
    PodLog { namespace: String, pod: String, container: String, is_previous: bool },
}

/// Lists a kind of object in all namespaces.
#[derive(Clone, Copy)]
pub enum Listing {
    Pods,
    /// Only so that their values can be hidden. helm's own hold whole releases, in no form that a log has.
    Secrets,
}

impl Probe for Vitals {
    type Answer = VitalSigns;
    const PURPOSE: &'static str = "look at its units and disks";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(SUPPORT).call_with("show_vitals", &self.0).program(paths)
    }

    fn parse(&self, output: &str) -> Result<VitalSigns, Diagnostic> {
        let sections = Sections::new(output);
        let usage = |line: &&str| {
            let (before, point) = line.split_once("% ")?;
            Some((point.trim().to_owned(), before.rsplit(' ').next()?.parse().ok()?))
        };
        let units = sections.lines("units").iter().filter_map(|line| line.split_once(' '));
        let stopped = units.filter(|(_, state)| *state != "active");
        Ok(VitalSigns {
            stopped_units: stopped
                .map(|(unit, state)| (unit.to_owned(), state.to_owned()))
                .collect(),
            space: sections.lines("disks").iter().filter_map(usage).collect(),
            inodes: sections.lines("inodes").iter().filter_map(usage).collect(),
        })
    }
}

impl Probe for Excerpt {
    type Answer = String;
    const PURPOSE: &'static str = "gather this";

    fn program(&self, paths: &NodePaths) -> Program {
        let script = Script::with(SUPPORT);
        let script = match self {
            Self::Facts => script.call("show_facts"),
            Self::Journals => script.call("show_journals"),
            Self::ControlPlaneLogs => script.call("show_control_plane_logs"),
            Self::Objects => script.call("show_objects"),
            Self::Events => script.call("show_events"),
            Self::PodLog { namespace, pod, container, is_previous } => script
                .call_with("show_pod_log", [namespace, pod, container, &is_previous.to_string()]),
        };
        script.program(paths)
    }

    fn parse(&self, output: &str) -> Result<String, Diagnostic> {
        Ok(output.to_owned())
    }
}

impl Probe for Listing {
    type Answer = Value;
    const PURPOSE: &'static str = "ask the API";

    fn program(&self, paths: &NodePaths) -> Program {
        let words: &[&str] = match self {
            Self::Pods => &["pods"],
            Self::Secrets => &["secrets", "--field-selector=type!=helm.sh/release.v1"],
        };
        Script::with(SUPPORT).call_with("print_json", words).program(paths)
    }

    fn parse(&self, output: &str) -> Result<Value, Diagnostic> {
        // The parser's own message could quote a Secret.
        serde_json::from_str(output).map_err(|_| Diagnostic::error("kubectl did not print JSON"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_counts_once_and_one_without_inodes_not_at_all() {
        let output = "#units\nkubelet inactive\ncontainerd active\n#disks\n/dev/a 10 10 0 100% /my disk\n\
                      /dev/a 10 10 0 100% /my disk\n#inodes\n/dev/a 0 0 0 - /my disk\n";
        let expected = VitalSigns {
            stopped_units: vec![("kubelet".to_owned(), "inactive".to_owned())],
            space: [("/my disk".to_owned(), 100)].into(),
            inodes: BTreeSet::new(),
        };
        assert_eq!(Vitals(Vec::new()).parse(output).unwrap(), expected);
    }
}
