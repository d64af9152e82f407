//! Decodes one document, and collects what is wrong with it.

use std::collections::HashSet;

use caulk_base::{Diagnostic, Diagnostics, Span, closest};
use caulk_yaml::{Node, Style, from_node};
use serde::de::DeserializeOwned;

use super::dialect::Dialect;

pub(super) struct Reader<'a> {
    pub(super) dialect: Dialect,
    pub(super) problems: &'a mut Diagnostics,
    /// The first unknown field, if there was one.
    pub(super) unknown_field: Option<(String, Option<Span>)>,
}

impl Reader<'_> {
    pub(super) fn decode<T: DeserializeOwned>(&mut self, node: &Node) -> Option<T> {
        let decoded = self.problems.keep(from_node::<T>(node))?;
        for field in decoded.unknown {
            let help = match closest(&field.name, field.known.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("the fields here are {}", field.known.join(", ")),
            };
            let mistake = self.dialect.mistake(format!("the field `{}` is unknown", field.name));
            self.problems.push(mistake.at(field.span.as_ref()).help(help));
            self.unknown_field.get_or_insert((field.name, field.span));
        }
        Some(decoded.value)
    }

    /// Warns where the `env` list of `owner` may not mean what its writer meant.
    pub(super) fn review_env(&mut self, owner: &mut Node) {
        let Some(items) = owner.get_mut("env").and_then(Node::as_sequence_mut) else { return };
        let mut keys = HashSet::new();
        let is_sealos_or_sealer = self.dialect != Dialect::Caulk;
        items.retain(|item| {
            let Some(text) = item.text() else { return true };
            let mut warn = |message: String, help: &str| {
                self.problems.push(Diagnostic::warning(message).at(item.span()).help(help));
            };
            let Some((key, _)) = text.split_once('=') else {
                if is_sealos_or_sealer {
                    let help = "write KEY=value; inside [ ], quote an entry that holds a comma";
                    warn("an env entry has no `=`, and is ignored".to_owned(), help);
                }
                return !is_sealos_or_sealer;
            };
            if is_sealos_or_sealer && !keys.insert(key.to_owned()) {
                let message = format!("{key} is repeated, which makes it a list");
                warn(message, "sealos and sealer keep only the last; remove the others for that");
            }
            if item.style() == Style::Plain
                && item.span().is_some_and(|at| at.text().contains('\n'))
            {
                let message = format!("the value of {key} runs on into the next line");
                warn(message, "start each entry with `- `, or quote a value of several lines");
            }
            true
        });
    }
}
