//! Changes the text of a YAML file to hold another tree, touching only the lines that must change.
//!
//! The caller changes a clone of [`Document::tree`]. Nodes keep their spans, which tell what stayed
//! and what moved; a node that moved takes its comments along.

mod aliases;
mod block;
mod flow;
mod layout;
mod pairing;
mod render;
mod saved;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source, Span};
use caulk_yaml::{Node, parse_allowing_repeats};

use self::layout::Layout;
use self::render::Blocks;
use crate::Result;

/// The first document of a file.
pub(crate) struct Document {
    bytes: Vec<u8>,
    pub(crate) source: Arc<Source>,
    pub(crate) tree: Node,
    limits: Limits,
}

impl Document {
    pub(crate) fn read(name: String, bytes: Vec<u8>, limits: Limits) -> Result<Self> {
        let source = Source::decode(name, &bytes)?;
        Ok(Self { tree: first(&source, &limits)?, bytes, source, limits })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The file with the mapping `wanted` in it, in its own encoding and with its own line ends.
    pub(crate) fn rewritten(&self, wanted: &Node) -> Result<Vec<u8>> {
        if let Some(at) = self.source.text().find('\r').filter(|_| self.tree != *wanted) {
            return Err(Diagnostic::error("cannot edit a file in which a lone CR ends a line")
                .at(&Span::new(&self.source, at..at))
                .help("save it with LF or CRLF line ends"));
        }
        let source = self.edited(wanted, wanted);
        let source = source.or_else(|| self.edited(&aliases::blanked(&self.tree, wanted), wanted));
        Ok(saved::like(&self.bytes, source.ok_or_else(|| self.cannot_edit())?.text()))
    }

    /// Edits the text to hold `at_first`, and then `wanted`. Gives `None` if that breaks it.
    fn edited(&self, at_first: &Node, wanted: &Node) -> Option<Arc<Source>> {
        let mut source = Arc::clone(&self.source);
        let mut tree = self.tree.clone();
        // An edit can have side effects, through an alias or on a neighbouring block of text. Each
        // further round corrects those that it finds.
        let mut rounds = [
            (at_first, Blocks::Allowed),
            (wanted, Blocks::Allowed),
            (wanted, Blocks::Quoted),
            (wanted, Blocks::Quoted),
        ]
        .into_iter();
        while tree != *wanted {
            let (goal, blocks) = rounds.next()?;
            let layout = Layout::of(&source, &tree);
            let text = render::apply(&layout, block::edits(&layout, &tree, goal), blocks);
            source = Source::new(source.name(), text);
            tree = first(&source, &self.limits).ok()?;
        }
        Some(source)
    }

    fn cannot_edit(&self) -> Diagnostic {
        Diagnostic::error(format!("cannot make this change to {} safely", self.source.name()))
            .help("it would undo an anchor or a merge key that the file needs; make it by hand")
    }
}

fn first(source: &Arc<Source>, limits: &Limits) -> Result<Node> {
    let documents = parse_allowing_repeats(source, limits, &mut Vec::new())?;
    Ok(documents.into_iter().next().unwrap_or_default())
}
