//! Reads `~/.ssh/config`, the system's `ssh_config`, and the files that they include.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Includes, Limits, Source, Span};

use super::client::SshOptions;
use super::pattern;

/// OpenSSH has the same limit.
const INCLUDE_DEPTH: usize = 16;

pub(super) struct Line {
    /// The keyword, in the case in which it was typed.
    pub(super) keyword: String,
    pub(super) arguments: Vec<String>,
    /// All after the keyword, as it was typed.
    pub(super) text: String,
    pub(super) span: Span,
    /// For `Include`, the lines of each file.
    pub(super) included: Vec<Vec<Line>>,
}

impl Line {
    pub(super) fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }

    pub(super) fn value(&self) -> &str {
        self.arguments.first().map_or("", String::as_str)
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span)
    }
}

pub(super) struct ConfigFiles {
    pub(super) user: Vec<Line>,
    pub(super) system: Vec<Line>,
}

pub(super) fn read(options: &SshOptions) -> Result<ConfigFiles, Diagnostic> {
    let read = |folder: &Path, name| match folder.join(name) {
        path if path.exists() => read_nested(&path, folder, options, 0, &mut Includes::default()),
        _ => Ok(Vec::new()),
    };
    let user = options.home.as_ref().map(|home| read(&home.join(".ssh"), "config")).transpose()?;
    Ok(ConfigFiles { user: user.unwrap_or_default(), system: read(&options.system, "ssh_config")? })
}

/// A relative path in an `Include` starts at `folder`.
fn read_nested(
    path: &Path,
    folder: &Path,
    options: &SshOptions,
    depth: usize,
    includes: &mut Includes,
) -> Result<Vec<Line>, Diagnostic> {
    let limits = Limits::default();
    let source = Source::read(path, limits.file_bytes)?;
    let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    includes.add(&real_path, source.text().len(), &limits).map_err(|over| {
        over.context(path.display()).help("see which files include it, and how often")
    })?;
    let mut lines = parse(&source);
    for line in lines.iter_mut().filter(|line| line.is("Include")) {
        if depth == INCLUDE_DEPTH {
            return Err(line
                .error(format!("Include is nested more than {INCLUDE_DEPTH} levels deep"))
                .help("see whether a file includes itself"));
        }
        let patterns = line.arguments.iter().flat_map(|it| options.expand_home(Path::new(it)));
        let files = patterns.flat_map(|pattern| matching_files(&folder.join(pattern)));
        line.included = files
            .map(|file| read_nested(&file, folder, options, depth + 1, includes))
            .collect::<Result<_, _>>()?;
    }
    Ok(lines)
}

fn matching_files(pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for component in pattern {
        let Some(wild) = component.to_str().filter(|text| text.contains(['*', '?'])) else {
            found.iter_mut().for_each(|path| path.push(component));
            continue;
        };
        let fits = |name: &str| {
            pattern::matches(wild, name) && (wild.starts_with('.') || !name.starts_with('.'))
        };
        let children = found.iter().flat_map(fs::read_dir).flatten().flatten();
        let children = children.filter(|child| child.file_name().to_str().is_some_and(fits));
        found = children.map(|child| child.path()).collect();
    }
    found.retain(|path| path.is_file());
    found.sort();
    found
}

pub(super) fn parse(source: &Arc<Source>) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut offset = 0;
    for whole in source.text().split_inclusive('\n') {
        let start = offset + whole.len() - whole.trim_start().len();
        offset += whole.len();
        let text = whole.trim();
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let (keyword, rest) = text.split_at(text.find([' ', '\t', '=']).unwrap_or(text.len()));
        let rest = rest.trim_start();
        let rest = rest.strip_prefix('=').unwrap_or(rest).trim_start();
        lines.push(Line {
            keyword: keyword.to_owned(),
            arguments: words(rest),
            text: rest.to_owned(),
            span: Span::new(source, start..start + text.len()),
            included: Vec::new(),
        });
    }
    lines
}

/// Splits as OpenSSH does: with either quote, few escapes, and a comment only where a word starts.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quote = None;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('#', None) if word.is_none() => break,
            (' ' | '\t', None) => words.extend(word.take()),
            ('"' | '\'', None) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (_, Some(open)) if character == open => quote = None,
            ('\\', _) => {
                let escaped = characters.next_if(|next| "\\\"' ".contains(*next));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}
