//! Exec plugins: programs in the plugin home, found by their `apiVersion` and `kind`.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use caulk_base::{Diagnostic, RelPath};
use caulk_yaml::{Node, emit_as_kubernetes};

use super::Plugin;
use crate::Result;
use crate::tree::text_of;

/// Linux refuses to start a program with a longer variable.
const LONGEST_VARIABLE: usize = 131_000;

/// The program gets the file of its settings and its arguments, and the objects on its input.
pub(super) fn run(plugin: &mut Plugin<'_>, input: &[Node]) -> Result<Vec<Node>> {
    let program = find(plugin)?;
    let settings = emit_as_kubernetes(plugin.config);
    let mut file = tempfile::NamedTempFile::new().map_err(Diagnostic::from_io)?;
    file.write_all(settings.as_bytes()).map_err(Diagnostic::from_io)?;
    let arguments = arguments(plugin)?.into_iter().map(OsString::from);
    let mut command = duct::cmd(program, [file.path().into()].into_iter().chain(arguments))
        .env("KUSTOMIZE_PLUGIN_CONFIG_ROOT", &plugin.root.folder);
    if settings.len() <= LONGEST_VARIABLE {
        command = command.env("KUSTOMIZE_PLUGIN_CONFIG_STRING", settings);
    }
    plugin.start(&command, input.iter().map(emit_as_kubernetes).collect::<Vec<_>>().join("---\n"))
}

/// On the real disk, whichever file system holds the kustomization.
fn find(plugin: &Plugin<'_>) -> Result<PathBuf> {
    let Plugin { name, config, options, .. } = plugin;
    let version = text_of(config, "apiVersion");
    let kind = text_of(config, "kind");
    let place: RelPath = format!("./{version}/{}/{kind}", kind.to_lowercase()).parse()?;
    let home = options.home.as_ref().ok_or_else(|| {
        Diagnostic::error(format!("{name} is not installed: there is no plugin home")).help(
            format!("put it at {place} in ~/.config/kustomize/plugin or KUSTOMIZE_PLUGIN_HOME"),
        )
    })?;
    let program = place.under(home);
    let shown = program.display();
    match program.metadata() {
        Ok(file) if file.is_file() && file.permissions().mode() & 0o111 != 0 => Ok(program),
        Ok(_) => Err(Diagnostic::error(format!("{shown} is not executable")).help("chmod +x it")),
        Err(_) if program.with_added_extension("so").exists() => {
            Err(Diagnostic::error(format!("{name} is a Go plugin, which caulk cannot load"))
                .help("make it an exec plugin or a KRM function"))
        }
        Err(_) => {
            Err(Diagnostic::error(format!("{name} is not installed: {shown} does not exist")))
        }
    }
}

/// The words of `argsOneLiner`, and the lines of the file `argsFromFile`.
fn arguments(plugin: &Plugin<'_>) -> Result<Vec<String>> {
    let mut arguments = words(text_of(plugin.config, "argsOneLiner"))
        .ok_or_else(|| Diagnostic::error("`argsOneLiner` has a quote that is not closed"))?;
    let file = text_of(plugin.config, "argsFromFile");
    if !file.is_empty() {
        let source = plugin.root.source(file)?;
        let lines = source.text().lines().map(str::trim_start).filter(|line| !line.is_empty());
        arguments.extend(lines.map(str::to_owned));
    }
    Ok(arguments)
}

/// Splits at spaces, minding quotes, backslashes and `#`, and expands nothing.
fn words(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => word.get_or_insert_default().push(characters.next()?),
            (_, Some(open)) if c == open => quote = None,
            ('"' | '\'', None) => (quote, word) = (Some(c), Some(word.unwrap_or_default())),
            ('#', None) if word.is_none() => break,
            (_, None) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
