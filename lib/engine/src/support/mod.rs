//! The file that a site sends to its vendor: plain text, which an officer can read before it leaves.
//!
//! Whatever cannot be had is said in its place, so the file is made however broken the cluster is.

mod anonymize;
mod hosts;
mod pods;

use caulk_base::Diagnostic;
use caulk_secrets::Mask;
use caulk_secrets::mask::settings;
use jiff::Timestamp;

use self::anonymize::Aliases;
use crate::kubernetes::{self, KubernetesStatus};
use crate::{Cluster, Mode, Observer, report};

/// Older runs seldom bear on a fault.
const RUNS_SHOWN: usize = 10;
const LONGEST_LINE: usize = 2000;

pub struct SupportFile {
    heading: String,
    causes: Vec<String>,
    parts: Vec<(String, String)>,
    /// It knows the cluster's Secrets too, if the API has listed them.
    mask: Mask,
    aliases: Aliases,
}

impl SupportFile {
    /// `plan` is what `caulk plan` prints, or why it cannot.
    pub fn gather(
        cluster: &Cluster<'_>,
        plan: String,
        observer: &dyn Observer,
    ) -> Result<Self, Diagnostic> {
        let record = &cluster.record;
        let (version, now) =
            (env!("CARGO_PKG_VERSION"), Timestamp::now().strftime("%Y-%m-%d %H:%M UTC"));
        let mut file = Self {
            heading: format!(
                "Support file of the cluster {}, by caulk {version} on {now}",
                record.name
            ),
            causes: Vec::new(),
            parts: Vec::new(),
            mask: cluster.secrets().mask(),
            aliases: Aliases::of(cluster),
        };
        let (kubernetes, mut fleet) =
            kubernetes::status_and_fleet(cluster, Mode::Online, observer)?;
        let others = record.hosts.keys().copied().filter(|id| !fleet.has_tried(*id)).collect();
        fleet.observe(cluster, &others, observer)?;

        let (mut status, _) = report::status(cluster);
        status.kubernetes = kubernetes;
        let of_hosts = hosts::gather(cluster, &mut fleet, &mut file.causes);
        file.causes.extend(status.kubernetes.iter().flat_map(causes_in));
        let of_cluster = pods::gather(cluster, &mut fleet, &file.mask, &mut file.causes);
        for problem in &status.problems {
            file.causes
                .push(format!("{}: the last run there failed: {}", problem.host, problem.error));
        }

        let history = report::history(cluster)
            .map(|mut runs| runs.split_off(runs.len().saturating_sub(RUNS_SHOWN)));
        file.parts = vec![
            ("Status".to_owned(), as_yaml(&status)),
            ("Plan".to_owned(), plan),
            (
                "History".to_owned(),
                history.map_or_else(|error| error.to_string(), |it| as_yaml(&it)),
            ),
        ];
        file.parts.extend(of_cluster.into_iter().chain(of_hosts));
        Ok(file)
    }

    pub fn causes(&self) -> impl Iterator<Item = String> {
        self.causes.iter().map(|cause| self.hide(cause))
    }

    pub fn into_text(mut self, is_anonymous: bool) -> String {
        let mut head = vec![self.heading.clone(), String::new(), "Likely causes".to_owned()];
        head.extend(self.causes().map(|cause| format!("  - {}", cause.replace('\n', " "))));
        if self.causes.is_empty() {
            head.push("  caulk has found none.".to_owned());
        }
        head.extend([String::new(), "Index".to_owned()]);

        // The index has a line for each part, and each part has two before its title.
        let mut line = head.len() + self.parts.len() + 3;
        let mut body = String::new();
        for ((title, text), number) in self.parts.iter().zip(1..) {
            let text = self.hide(text);
            head.push(format!("  {number}. {title}: line {line}"));
            body += &format!("\n\n==== {number}. {title} ====\n{text}\n");
            line += text.split('\n').count() + 3;
        }
        let text = head.join("\n") + "\n" + &body;
        if is_anonymous { self.aliases.apply(&text) } else { text }
    }

    /// A line is cut only once it is masked, so that no half of a secret stays.
    fn hide(&self, text: &str) -> String {
        let printable = |line: &str| -> String {
            let line = settings(line);
            line.chars().filter(|c| *c == '\t' || !c.is_control()).take(LONGEST_LINE).collect()
        };
        Vec::from_iter(self.mask.hide(text.trim_end()).lines().map(printable)).join("\n")
    }
}

fn causes_in(status: &KubernetesStatus) -> Vec<String> {
    let mut causes = Vec::new();
    // A host that does not answer has been named already.
    for node in status.nodes.iter().filter(|node| node.answers != Some(false)) {
        let has_expired = node.certificates_expire.is_some_and(|time| time <= Timestamp::now());
        let problems = [
            has_expired.then_some("a certificate has expired, which `caulk cert --renew` mends"),
            node.error.as_deref(),
            (node.ready == Some(false)).then_some("it is not Ready"),
            (node.schedulable == Some(false)).then_some("it is cordoned"),
        ];
        causes.extend(
            problems.into_iter().flatten().map(|it| format!("the node {}: {it}", node.name)),
        );
    }
    let unhealthy = status.etcd.iter().filter(|member| member.healthy == Some(false));
    causes.extend(unhealthy.map(|member| format!("etcd on {} is not healthy", member.name)));
    causes
}

fn as_yaml(report: &impl serde::Serialize) -> String {
    caulk_yaml::to_node(report)
        .map_or_else(|error| error.to_string(), |node| caulk_yaml::emit(&node))
}

fn text_of(answer: Result<String, Diagnostic>) -> String {
    answer.unwrap_or_else(|error| error.message)
}
