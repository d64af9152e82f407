//! Generators, transformers and validators that are programs of their own.

mod container;
mod function;
mod installed;

use caulk_base::{Diagnostic, Source};
use caulk_yaml::{Node, parse_allowing_repeats};

use self::function::Function;
use crate::files::Root;
use crate::tree::text_of;
use crate::{PluginOptions, Result};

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
    root: &Root<'_>,
    role: Role,
    config: &Node,
    input: Vec<Node>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>> {
    let name = format!("the plugin {}", text_of(config, "kind"));
    let run = || {
        let options = root.options.plugins.as_ref().ok_or_else(|| {
            Diagnostic::error(format!("{name} is not built in, and other plugins are off"))
                .help("build with --enable-alpha-plugins, if you trust this kustomization")
        })?;
        let mut plugin = Plugin { root, options, config, name, warnings };
        match Function::of(config, &root.options.limits)? {
            Some(function) => function.run(&mut plugin, role, input),
            None => installed::run(&mut plugin, &input),
        }
    };
    run().map_err(|error| error.at(config.span()))
}

struct Plugin<'a> {
    root: &'a Root<'a>,
    options: &'a PluginOptions,
    config: &'a Node,
    name: String,
    warnings: &'a mut Vec<Diagnostic>,
}

impl Plugin<'_> {
    /// Runs a program in the kustomization's folder, and reads what it prints.
    fn start(&mut self, program: &duct::Expression, input: String) -> Result<Vec<Node>> {
        let Self { root, name, warnings, .. } = self;
        let program =
            if root.files.is_disk() { program.dir(&root.folder) } else { program.clone() };
        let ended = program.stdin_bytes(input).stdout_capture().stderr_capture().unchecked().run();
        let ended =
            ended.map_err(|error| Diagnostic::error(format!("{name} does not start: {error}")))?;
        let read = || {
            let source = Source::decode(format!("the output of {name}"), &ended.stdout)?;
            Ok(parse_allowing_repeats(&source, &root.options.limits, &mut Vec::new())?)
        };
        let said = String::from_utf8_lossy(&ended.stderr);
        if !ended.status.success() {
            let results = read().unwrap_or_default();
            let said = [said.trim().to_owned()].into_iter().chain(function::results(&results));
            let said: String =
                said.filter(|it| !it.is_empty()).map(|it| format!("\n{it}")).collect();
            return Err(Diagnostic::error(format!("{name} failed with {}{said}", ended.status)));
        }
        if !said.trim().is_empty() {
            warnings.push(Diagnostic::note(format!("{name} says: {}", said.trim())));
        }
        read().map(|documents| documents.into_iter().filter(|it| !it.is_null()).collect())
    }
}
