//! The command lines of sealos and sealer, where caulk's own grammar does not take them.

mod advice;

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::args::Arguments;

/// How much of a file is read to tell a Clusterfile from an archive.
const HEAD_BYTES: u64 = 64 << 10;

/// Turns sealer's `run -f FILE` into `apply`, and drops its `alpha` before a command that caulk has.
pub(crate) fn translate(mut words: Vec<OsString>) -> Vec<OsString> {
    let Some(at) = words.iter().skip(1).position(|word| word != "--debug" && word != "-d") else {
        return words;
    };
    let (command, rest) = (&words[at + 1], &words[at + 2..]);
    if command == "run" && names_clusterfile(rest) {
        words[at + 1] = "apply".into();
    } else if command == "alpha" && rest.first().is_some_and(|it| it == "exec" || it == "manifest")
    {
        words.remove(at + 1);
    }
    words
}

/// `-f` is `--force` to sealos and to caulk, so only the word after it tells what is meant.
fn names_clusterfile(words: &[OsString]) -> bool {
    let mut flags = words.iter().enumerate().take_while(|(_, word)| *word != "--");
    flags.any(|(at, word)| match word.to_string_lossy().split('=').collect::<Vec<_>>()[..] {
        ["--Clusterfile", ..] | ["-f", _, ..] => true,
        ["-f"] => words.get(at + 1).is_some_and(|next| is_clusterfile(Path::new(next))),
        _ => false,
    })
}

fn is_clusterfile(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named_so =
        name.starts_with("Clusterfile") || [".yaml", ".yml"].iter().any(|it| name.ends_with(it));
    let reads_so = || {
        let mut head = Vec::new();
        File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_ok()
            && !head.contains(&0)
            && String::from_utf8_lossy(&head).contains("kind:")
    };
    path == Path::new("-") || (is_named_so && !path.is_dir()) || (path.is_file() && reads_so())
}

/// If a usage error is about a command or flag of theirs, its guesses give way to caulk's way.
pub(crate) fn advise(mut error: clap::Error, words: &[OsString]) -> clap::Error {
    let Some(advice) = advice_on(&error, words) else { return error };
    for guess in [ContextKind::SuggestedArg, ContextKind::SuggestedSubcommand] {
        error.remove(guess);
    }
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    error
}

fn advice_on(error: &clap::Error, words: &[OsString]) -> Option<&'static str> {
    let words: Vec<_> = words.iter().skip(1).map(|word| word.to_string_lossy()).collect();
    let mut names = words.iter().filter(|word| !word.starts_with('-')).peekable();
    let top = Arguments::command();
    let (mut command, mut path) = (&top, Vec::new());
    while let Some(below) = names.peek().and_then(|name| command.find_subcommand(&***name)) {
        path.push(below.get_name());
        command = below;
        names.next();
    }
    if error.kind() == ErrorKind::InvalidSubcommand {
        path.extend(names.take(2).map(|name| &**name));
        return advice::on_command(&path.join(" "));
    }
    // An argument is shown as `--flag <VALUE>` or `[NAME]`, and an unknown one as it was typed.
    let ContextValue::String(shown) = error.get(ContextKind::InvalidArg)? else { return None };
    let argument = match shown.split([' ', '=']).next()? {
        word if error.kind() == ErrorKind::UnknownArgument && !word.starts_with('-') => "WORD",
        word => word.trim_matches(['[', ']', '<', '>', '.']),
    };
    advice::on_argument(&path.join(" "), argument)
}
