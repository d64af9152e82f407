//! Generators, transformers and validators that are programs of their own.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use crate::Result;
use crate::files::Root;

/// The field of the kustomization that names a plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Generator,
    Transformer,
    Validator,
}

/// Runs the exec plugin or KRM function that `config` describes, and gives what it printed.
///
/// A generator's `input` is empty.
pub(crate) fn run(
    _root: &Root<'_>,
    _role: Role,
    config: &Node,
    _input: Vec<Node>,
    _warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>> {
    Err(Diagnostic::error("exec plugins and KRM functions are not implemented").at(config.span()))
}
