//! `.sealignore`, which lists the container images that are not to be included.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Limits, Source};
use caulk_image::Reference;
use caulk_oci::files::NodeKind;
use globset::{Glob, GlobSet};

use super::files;
use crate::build::sources::Origin;

pub(super) const FILE: &str = ".sealignore";
/// The label that tells `bundle create` what a build was asked to leave out.
const LABEL: &str = "caulk.containers.ignored";
const EVERYTHING: &str = "*";

#[derive(Clone, Default)]
pub(in crate::build) struct Exclusions {
    lines: BTreeSet<String>,
    names: BTreeSet<Reference>,
    patterns: GlobSet,
}

impl Exclusions {
    pub(in crate::build) fn read(folder: &dyn Origin, limits: &Limits) -> Result<Self, Diagnostic> {
        match folder.follow(&FILE.parse()?)?.map(|(_, node)| node.kind) {
            Some(NodeKind::File(content)) => Self::parse([&*files::read(FILE, &content, limits)?]),
            _ => Ok(Self::default()),
        }
    }

    /// Those that an image was built with, and those of a further file.
    pub(super) fn of_image(
        labels: &BTreeMap<String, String>,
        file: Option<&Source>,
    ) -> Result<Self, Diagnostic> {
        let lines = labels.get(LABEL).map(|words| words.replace(' ', "\n"));
        Self::parse([&*Source::new(LABEL, lines.unwrap_or_default())].into_iter().chain(file))
    }

    /// A line is a name, or a pattern in which `*` stands for any text.
    fn parse<'s>(sources: impl IntoIterator<Item = &'s Source>) -> Result<Self, Diagnostic> {
        let mut exclusions = Self::default();
        let mut patterns = Vec::new();
        for source in sources {
            for (number, line) in files::listed(source) {
                let at_line = |it: Diagnostic| it.context(format!("{}:{number}", source.name()));
                if line.contains('*') {
                    patterns.push(Glob::new(line).map_err(malformed).map_err(at_line)?);
                } else {
                    let name = line.parse().map_err(Diagnostic::from).map_err(at_line)?;
                    exclusions.names.insert(name);
                }
                exclusions.lines.insert(line.to_owned());
            }
        }
        Ok(Self { patterns: GlobSet::new(patterns).map_err(malformed)?, ..exclusions })
    }

    /// Adds them to those that the labels have from a base. A base that left out everything says
    /// nothing about the apps that are added to it.
    pub(in crate::build) fn record(&self, labels: &mut BTreeMap<String, String>, skips_all: bool) {
        let inherited = labels.remove(LABEL).unwrap_or_default();
        let mut words = BTreeSet::from_iter(inherited.split_whitespace());
        words.remove(EVERYTHING);
        words.extend(self.lines.iter().map(String::as_str).filter(|line| !line.contains(' ')));
        words.extend(skips_all.then_some(EVERYTHING));
        if !words.is_empty() {
            labels.insert(LABEL.to_owned(), Vec::from_iter(words).join(" "));
        }
    }

    pub(super) fn exclude_everything(&self) -> bool {
        self.lines.contains(EVERYTHING)
    }

    /// A name with a tag and a digest is also known by its tag alone, as in sealos.
    pub(super) fn exclude(&self, name: &Reference) -> bool {
        let text = name.to_string();
        let by_tag = name.tag().and_then(|_| text.split('@').next()?.parse().ok());
        self.names.contains(name)
            || by_tag.is_some_and(|name| self.names.contains(&name))
            || self.patterns.is_match(&text)
            || self.patterns.is_match(name.in_full())
    }
}

fn malformed(error: globset::Error) -> Diagnostic {
    Diagnostic::error(format!("the pattern is malformed: {}", error.kind()))
}
