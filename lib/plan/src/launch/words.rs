//! Command lines for kubectl and helm, in which users' text stays text.

use caulk_base::RelPath;
use caulk_spec::{Program, mask, quote};

use crate::Line;
use crate::files::Folder;

pub(super) fn words<const N: usize>(fixed: [&str; N], namespace: Option<&String>) -> Vec<String> {
    let namespace = namespace.into_iter().flat_map(|namespace| ["--namespace", namespace]);
    fixed.into_iter().chain(namespace).map(str::to_owned).collect()
}

/// A path from the app's folder that no program takes for an option.
pub(super) fn argument(folder: &Folder<'_>, path: &RelPath) -> String {
    format!("./{}", folder.relative(path).as_str())
}

/// kubectl and helm read `-f` as a line of CSV.
pub(super) fn as_csv(field: String) -> String {
    if field.contains([',', '"', '\n']) {
        format!("\"{}\"", field.replace('"', "\"\""))
    } else {
        field
    }
}

pub(super) fn as_shell(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

pub(super) fn argv_line(words: Vec<String>) -> Line {
    let text = mask::argv(&words);
    Line::new(Program::Argv(words), text)
}

pub(super) fn script_line(text: String, script: String) -> Line {
    Line::new(Program::Shell(script), text)
}

/// Runs `command`, and takes a failure that says `phrase` for success.
pub(super) fn tolerating(command: &str, phrase: &str) -> String {
    format!(
        "if said=$({command} 2>&1); then [ -z \"$said\" ] || printf '%s\\n' \"$said\"\n\
         else case $said in (*{}*) ;; (*) printf '%s\\n' \"$said\" >&2; exit 1 ;; esac; fi\n",
        quote(phrase)
    )
}
