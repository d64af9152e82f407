//! Judges surveys. An error is what would stop Kubernetes; all else is a warning.

mod comparison;
mod kernel;
mod leftovers;
mod network;
mod resources;
mod system;
#[cfg(test)]
mod tests;

use caulk_plan::kubernetes::Kubernetes;
use caulk_spec::record::Node;

pub(super) use self::network::subnets;
use super::Finding;
use super::rootfs::Rootfs;
use caulk_kubeadm::survey::{Questions, Survey};

/// What is asked of every host.
pub(super) struct Needs<'a> {
    pub(super) kubernetes: &'a Kubernetes,
    pub(super) rootfs: &'a Rootfs,
    pub(super) data_root: &'a str,
}

/// A host of the cluster, as far as it is known.
pub(super) struct Subject<'a> {
    pub(super) host: String,
    pub(super) stage: Stage,
    pub(super) is_master: bool,
    pub(super) node: Option<&'a Node>,
    pub(super) survey: Option<&'a Survey>,
    /// Otherwise it is there for others to be compared with.
    pub(super) is_judged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Untouched,
    /// caulk has started to make it a node, so what runs and lies there may be caulk's own.
    Begun,
    Member,
}

/// One host, to be judged by itself.
struct Case<'a> {
    needs: &'a Needs<'a>,
    subject: &'a Subject<'a>,
    survey: &'a Survey,
}

pub(super) fn questions(data_root: &str) -> Questions {
    Questions {
        folders: resources::folders(data_root),
        tools: system::tools(),
        modules: kernel::modules(),
        paths: leftovers::paths().chain([system::SYSTEMD]).collect(),
    }
}

pub(super) fn judge(needs: &Needs<'_>, subjects: &[Subject<'_>]) -> Vec<Finding> {
    let mut findings = comparison::judge(subjects);
    for subject in subjects.iter().filter(|subject| subject.is_judged) {
        let Some(survey) = subject.survey else { continue };
        let case = Case { needs, subject, survey };
        let rules =
            [system::judge, kernel::judge, resources::judge, network::judge, leftovers::judge];
        findings.extend(rules.iter().flat_map(|rule| rule(&case)).map(|it| it.on(&subject.host)));
    }
    findings
}

/// The first few, and how many more there are.
fn some_of(items: impl IntoIterator<Item = impl ToString, IntoIter: ExactSizeIterator>) -> String {
    const SHOWN: usize = 8;
    let items = items.into_iter();
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
