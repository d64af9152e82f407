//! `.sealignore`, which lists the container images that are not to be included.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Limits};
use caulk_image::Reference;
use caulk_oci::files::NodeKind;
use globset::{Glob, GlobSet};

use super::files;
use crate::build::sources::Origin;

const FILE: &str = ".sealignore";

#[derive(Default)]
pub(in crate::build) struct Exclusions {
    names: BTreeSet<Reference>,
    patterns: GlobSet,
    everything: bool,
}

impl Exclusions {
    /// A line is a name, or a pattern in which `*` stands for any text.
    pub(in crate::build) fn read(folder: &dyn Origin, limits: &Limits) -> Result<Self, Diagnostic> {
        let Some(NodeKind::File(content)) =
            folder.follow(&FILE.parse()?)?.map(|(_, node)| node.kind)
        else {
            return Ok(Self::default());
        };
        let mut exclusions = Self::default();
        let mut patterns = Vec::new();
        for (number, line) in files::listed(&*files::read(FILE, &content, limits)?) {
            let at_line = |error: Diagnostic| error.context(format!("{FILE}:{number}"));
            if line.contains('*') {
                exclusions.everything |= line == "*";
                patterns.push(Glob::new(line).map_err(malformed).map_err(at_line)?);
            } else {
                exclusions.names.insert(line.parse().map_err(Diagnostic::from).map_err(at_line)?);
            }
        }
        Ok(Self { patterns: GlobSet::new(patterns).map_err(malformed)?, ..exclusions })
    }

    pub(super) fn exclude_everything(&self) -> bool {
        self.everything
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
