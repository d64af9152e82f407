//! One instruction: its keyword, its flags and the rest of its text.

use caulk_base::{Diagnostic, Span, did_you_mean};

use super::lines::Line;
use super::{Variables, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Add,
    App,
    AppCmds,
    AppEnv,
    Arg,
    Cmd,
    Cmds,
    Cni,
    Copy,
    Csi,
    Entrypoint,
    Env,
    Expose,
    From,
    KubeVersion,
    Label,
    Launch,
    Maintainer,
    StopSignal,
    User,
    Volume,
    Workdir,
}

/// Each keyword with its spelling and the flags that it takes.
const KEYWORDS: [(&str, Keyword, &[&str]); 22] = [
    ("ADD", Keyword::Add, &["checksum", "chmod", "chown", "link"]),
    ("APP", Keyword::App, &[]),
    ("APPCMDS", Keyword::AppCmds, &[]),
    ("APPENV", Keyword::AppEnv, &[]),
    ("ARG", Keyword::Arg, &[]),
    ("CMD", Keyword::Cmd, &[]),
    ("CMDS", Keyword::Cmds, &[]),
    ("CNI", Keyword::Cni, &[]),
    ("COPY", Keyword::Copy, &["chmod", "chown", "from", "link"]),
    ("CSI", Keyword::Csi, &[]),
    ("ENTRYPOINT", Keyword::Entrypoint, &[]),
    ("ENV", Keyword::Env, &[]),
    ("EXPOSE", Keyword::Expose, &[]),
    ("FROM", Keyword::From, &["platform"]),
    ("KUBEVERSION", Keyword::KubeVersion, &[]),
    ("LABEL", Keyword::Label, &[]),
    ("LAUNCH", Keyword::Launch, &[]),
    ("MAINTAINER", Keyword::Maintainer, &[]),
    ("STOPSIGNAL", Keyword::StopSignal, &[]),
    ("USER", Keyword::User, &[]),
    ("VOLUME", Keyword::Volume, &[]),
    ("WORKDIR", Keyword::Workdir, &[]),
];

/// The instructions that need a container, each with advice on what to do instead.
const REFUSED: [(&str, &str); 4] = [
    (
        "RUN",
        "run the command before the build and COPY its result, or put it in CMD to run on the host",
    ),
    ("SHELL", "remove it: shell lines run under bash, or else sh"),
    ("ONBUILD", "put the instruction in the Kubefile that builds on this image"),
    ("HEALTHCHECK", "remove it: a cluster image is never started as a container"),
];

pub struct Instruction {
    pub keyword: Keyword,
    /// The keyword in capitals.
    pub name: &'static str,
    /// The text after the keyword and the flags, which is never empty.
    pub text: String,
    pub span: Span,
    flags: Vec<(String, String)>,
    escape: char,
}

impl Instruction {
    pub(super) fn parse(line: Line) -> Result<Self, Diagnostic> {
        let span = line.span.clone();
        Self::read(line).map_err(|error| error.at(&span))
    }

    fn read(line: Line) -> Result<Self, Diagnostic> {
        let (word, mut rest) = first_word(&line.text);
        let (name, keyword, known_flags) = keyword(word)?;
        if matches!(keyword, Keyword::Add | Keyword::Copy) && line.has_here_document() {
            return Err(Diagnostic::error(format!("{name} from a here-document is not supported"))
                .help("put the text in a file of the build folder"));
        }
        let mut flags = Vec::new();
        while !known_flags.is_empty()
            && let Some(flagged) = rest.strip_prefix("--")
        {
            let (flag, after) = first_word(flagged);
            let (flag, value) = flag.split_once('=').unwrap_or((flag, ""));
            if !known_flags.contains(&flag) {
                return Err(Diagnostic::error(format!("{name} --{flag} is not supported"))
                    .help(did_you_mean(flag, known_flags.iter().copied())));
            }
            flags.push((flag.to_owned(), value.to_owned()));
            rest = after;
        }
        if rest.is_empty() {
            return Err(Diagnostic::error(format!("{name} has nothing after it"))
                .help("complete the line, or remove it"));
        }
        Ok(Self {
            keyword,
            name,
            text: rest.to_owned(),
            span: line.span,
            flags,
            escape: line.escape,
        })
    }

    /// Reads `text`, which is a part of this instruction.
    pub fn words<'a>(&self, text: &'a str, variables: &'a dyn Variables) -> Words<'a> {
        Words::new(text, self.escape, variables)
    }

    /// The expanded value of `--name=value`.
    pub fn flag(
        &self,
        name: &str,
        variables: &dyn Variables,
    ) -> Result<Option<String>, Diagnostic> {
        let flag = self.flags.iter().rfind(|(flag, _)| flag == name);
        flag.map(|(_, value)| self.words(value, variables).rest()).transpose()
    }

    /// The expanded items of a JSON list, or else the expanded words.
    pub fn items(&self, variables: &dyn Variables) -> Result<Vec<String>, Diagnostic> {
        match Self::list(&self.text) {
            Ok(Some(items)) => {
                items.iter().map(|item| self.words(item, variables).quoted_rest()).collect()
            }
            // A pattern such as `[ab].yaml` also starts with `[`, so only `["` proves that a list
            // was meant.
            Err(error) if self.text.starts_with("[\"") => Err(error),
            _ => self.words(&self.text, variables).all(),
        }
    }

    /// The first word, and the text after it.
    pub fn subject(&self) -> (&str, &str) {
        first_word(&self.text)
    }

    /// The items of `text`, if it is written as a JSON list.
    ///
    /// A mistyped list is an error. docker would run it as a shell line, which here would fail only
    /// on a host.
    pub fn list(text: &str) -> Result<Option<Vec<String>>, Diagnostic> {
        let is_shell_test =
            text.starts_with("[[") || text.starts_with("[ ") && !text.contains("\",");
        match serde_json::from_str(text) {
            Ok(items) => Ok(Some(items)),
            Err(error) if text.starts_with('[') && !is_shell_test => {
                let reason = error.to_string();
                let reason = reason.split(" at line ").next().unwrap_or_default();
                Err(Diagnostic::error(format!("the list is not valid JSON: {reason}")).help(
                    r#"write ["one", "two"], with straight double quotes and \\ for a backslash"#,
                ))
            }
            Err(_) => Ok(None),
        }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn keyword(word: &str) -> Result<(&'static str, Keyword, &'static [&'static str]), Diagnostic> {
    if let Some((name, help)) = REFUSED.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
        let message = format!("{name} is not supported: caulk builds without running anything");
        return Err(Diagnostic::error(message).help(*help));
    }
    KEYWORDS.into_iter().find(|(name, ..)| name.eq_ignore_ascii_case(word)).ok_or_else(|| {
        let word: String = word.chars().take(40).collect();
        Diagnostic::error(format!("`{word}` is not an instruction"))
            .help(did_you_mean(&word, KEYWORDS.map(|(name, ..)| name)))
    })
}
