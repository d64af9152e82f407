//! What a search of manifests comes to: the names in them, and the problems on the way.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_objects::images::{self, Certainty, Placeholder};
use caulk_objects::network_policy;

use super::Mention;
use super::files::LISTS;

#[derive(Default)]
pub(super) struct Findings {
    pub(super) mentions: Vec<Mention>,
    pub(super) problems: Diagnostics,
    pub(super) has_network_policy: bool,
}

impl Findings {
    pub(super) fn in_file(text: &str, path: &str) -> Self {
        Self::in_text(text, |line| format!("{path}:{line}"))
    }

    /// Searches what helm or kustomize has printed, whose line numbers are of no use to anybody.
    pub(super) fn in_output(text: &str, source: &str) -> Self {
        Self::in_text(text, |_| source.to_owned())
    }

    fn in_text(text: &str, place_of: impl Fn(usize) -> String) -> Self {
        let (mentions, placeholders) = images::find_with_placeholders(text);
        let mut findings =
            Self { has_network_policy: network_policy::is_in(text), ..Self::default() };
        for images::Mention { name, line, certainty, .. } in mentions {
            let name = findings.problems.keep(name.parse());
            let mention = |name| Mention { name, place: place_of(line), certainty, archive: None };
            findings.mentions.extend(name.map(mention));
        }
        for Placeholder { text, line } in placeholders {
            let message = format!("`{text}` is no image name, so it does not ride along");
            let help = format!("list what it stands for in a file under {LISTS}");
            findings.problems.push(Diagnostic::warning(message).context(place_of(line)).help(help));
        }
        findings
    }

    /// The same findings, of which none can fail a build.
    pub(super) fn into_doubtful(mut self) -> Self {
        self.mentions.iter_mut().for_each(|mention| mention.certainty = Certainty::Doubtful);
        let mut problems = Diagnostics::default();
        problems.extend(self.problems.into_iter().map(Diagnostic::into_warning));
        Self { problems, ..self }
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.mentions.extend(other.mentions);
        self.problems.extend(other.problems);
        self.has_network_policy |= other.has_network_policy;
    }
}

impl From<Diagnostic> for Findings {
    fn from(problem: Diagnostic) -> Self {
        Self { problems: problem.into(), ..Self::default() }
    }
}
