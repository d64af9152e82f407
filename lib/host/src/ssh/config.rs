//! The lines of ssh's configuration that apply to one host.

use std::str::FromStr;

use caulk_base::Diagnostic;

use super::client::SshOptions;
use super::config_file::{ConfigFiles, Line};
use super::pattern::list_matches;
use super::route::Named;
use super::tokens::{Tokens, local_user};

/// The keywords that caulk acts on or refuses.
const HONOURED: [&str; 18] = [
    "CertificateFile",
    "ConnectTimeout",
    "GlobalKnownHostsFile",
    "HostKeyAlias",
    "HostName",
    "IdentitiesOnly",
    "IdentityAgent",
    "IdentityFile",
    "Port",
    "ProxyCommand",
    "ProxyJump",
    "ProxyUseFdpass",
    "RevokedHostKeys",
    "ServerAliveCountMax",
    "ServerAliveInterval",
    "StrictHostKeyChecking",
    "User",
    "UserKnownHostsFile",
];

/// The keywords that change how ssh connects or logs in, and that caulk ignores with a warning.
const UNSUPPORTED: [&str; 7] = [
    "BindAddress",
    "BindInterface",
    "CanonicalizeHostname",
    "KnownHostsCommand",
    "PKCS11Provider",
    "PreferredAuthentications",
    "SecurityKeyProvider",
];

/// Many systems set these for every user, so only the user's own file gets a warning for them.
const ALGORITHMS: [&str; 5] =
    ["Ciphers", "HostKeyAlgorithms", "KexAlgorithms", "MACs", "PubkeyAcceptedAlgorithms"];

pub(super) struct HostConfig<'a> {
    named: &'a Named<'a>,
    default_user: &'a str,
    options: &'a SshOptions,
    lines: Vec<&'a Line>,
    pass: Pass,
    pub(super) warnings: Vec<Diagnostic>,
}

/// ssh reads its files a second time if a `Match` says `final`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Only,
    First,
    Final,
}

/// Whether the lines under a `Host` or `Match` apply.
#[derive(Clone, Copy)]
enum Block<'a> {
    Applies,
    Skipped,
    Undecidable(&'a Line),
}

impl<'a> HostConfig<'a> {
    pub(super) fn of(
        files: &'a ConfigFiles,
        named: &'a Named<'a>,
        default_user: &'a str,
        options: &'a SshOptions,
    ) -> Result<Self, Diagnostic> {
        let (lines, warnings) = (Vec::new(), Vec::new());
        let mut config = Self { named, default_user, options, lines, pass: Pass::Only, warnings };
        loop {
            config.gather(&files.user, &ALGORITHMS)?;
            config.gather(&files.system, &[])?;
            if config.pass != Pass::First {
                return Ok(config);
            }
            config.pass = Pass::Final;
        }
    }

    fn gather(&mut self, file: &'a [Line], also_warned: &[&str]) -> Result<(), Diagnostic> {
        let mut block = Block::Applies;
        for line in file {
            let is_among = |keywords: &[&str]| keywords.iter().any(|keyword| line.is(keyword));
            let is_unsupported = is_among(&UNSUPPORTED) || is_among(also_warned);
            match block {
                _ if line.is("Host") => {
                    let name = match self.pass {
                        Pass::Final => self.host_name(),
                        _ => self.named.alias.to_owned(),
                    };
                    let applies = list_matches(line.arguments.iter().map(String::as_str), &name);
                    block = if applies { Block::Applies } else { Block::Skipped };
                }
                _ if line.is("Match") => block = self.judge(line)?,
                Block::Applies if line.is("Include") => {
                    line.included.iter().try_for_each(|file| self.gather(file, also_warned))?;
                }
                Block::Applies if self.lines.iter().any(|it| std::ptr::eq(*it, line)) => {}
                Block::Applies if is_among(&HONOURED) => self.lines.push(line),
                Block::Applies if is_unsupported && line.value() != "no" => {
                    let message =
                        format!("caulk does not support {}, and ignores it", line.keyword);
                    self.warnings.push(Diagnostic::warning(message).at(&line.span));
                }
                Block::Undecidable(condition) if is_among(&HONOURED) || line.is("Include") => {
                    let message = format!("caulk skips this Match, and its {}", line.keyword);
                    let help = "caulk can test `all`, `canonical`, `exec`, `final`, `host`, \
                                `localuser`, `originalhost` and `user`";
                    self.warnings.push(Diagnostic::warning(message).at(&condition.span).help(help));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn judge(&mut self, line: &'a Line) -> Result<Block<'a>, Diagnostic> {
        let mut block = Block::Applies;
        let mut words = line.arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (word, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            let mut argument = || attached.or_else(|| words.next()).unwrap_or_default();
            let mut is = |name: &str| list_matches(argument().split(','), name);
            let holds = match word.trim_start_matches('!').to_lowercase().as_str() {
                "all" => Some(true),
                "host" => Some(is(&self.host_name())),
                "originalhost" => Some(is(self.named.alias)),
                "user" => Some(is(self.user())),
                "localuser" => Some(is(&local_user().unwrap_or_default())),
                "canonical" => Some(self.pass == Pass::Final),
                "final" if self.pass == Pass::Final => Some(true),
                "final" => {
                    self.pass = Pass::First;
                    Some(false)
                }
                "exec" if matches!(block, Block::Applies) => {
                    Some(self.succeeds(argument()).map_err(|error| error.at(&line.span))?)
                }
                _ => {
                    argument();
                    None
                }
            };
            match holds {
                Some(holds) if holds == word.starts_with('!') => return Ok(Block::Skipped),
                Some(_) => {}
                None => block = Block::Undecidable(line),
            }
        }
        Ok(block)
    }

    fn succeeds(&self, command: &str) -> Result<bool, Diagnostic> {
        let command = self.command(command)?;
        let shell = duct::cmd!("/bin/sh", "-c", command).stdin_null().stdout_null().stderr_null();
        Ok(shell.unchecked().run().map_err(Diagnostic::from_io)?.status.success())
    }

    pub(super) fn command(&self, text: &str) -> Result<String, Diagnostic> {
        let (options, alias, host) = (self.options, self.named.alias, &self.host_name());
        let host = host.trim_matches(['[', ']']);
        Tokens { options, alias, host, port: self.port()?, user: self.user() }.command(text)
    }

    pub(super) fn user(&self) -> &'a str {
        self.named.user.or(self.first(&["User"]).map(Line::value)).unwrap_or(self.default_user)
    }

    pub(super) fn port(&self) -> Result<u16, Diagnostic> {
        Ok(self.named.port.or(self.number("Port")?).unwrap_or(22))
    }

    pub(super) fn host_name(&self) -> String {
        let name = self.first(&["HostName"]).map_or("%h", Line::value);
        name.split("%%")
            .map(|part| part.replace("%h", self.named.alias))
            .collect::<Vec<_>>()
            .join("%")
    }

    /// The first line wins, as in ssh.
    pub(super) fn first(&self, keywords: &[&str]) -> Option<&'a Line> {
        self.lines.iter().copied().find(|line| keywords.iter().any(|keyword| line.is(keyword)))
    }

    pub(super) fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Line> {
        self.lines.iter().copied().filter(move |line| line.is(keyword))
    }

    pub(super) fn is_yes(&self, keyword: &str) -> bool {
        self.first(&[keyword]).is_some_and(|line| {
            ["yes", "true"].iter().any(|yes| line.value().eq_ignore_ascii_case(yes))
        })
    }

    pub(super) fn number<T: FromStr>(&self, keyword: &str) -> Result<Option<T>, Diagnostic> {
        let parse = |line: &Line| {
            let message = format!("`{}` is not a number that {keyword} takes", line.value());
            line.value().parse().map_err(|_| line.error(message))
        };
        self.first(&[keyword]).map(parse).transpose()
    }

    /// A time such as `90` or `1m30s`, in seconds. Zero and `none` leave it unset.
    pub(super) fn seconds(&self, keyword: &str) -> Result<Option<u32>, Diagnostic> {
        let Some(line) = self.first(&[keyword]).filter(|line| line.value() != "none") else {
            return Ok(None);
        };
        let add = |sum: u32, part: &str| {
            let digits = part.trim_end_matches(char::is_alphabetic);
            let unit = match &part[digits.len()..] {
                "" | "s" | "S" => 1,
                "m" | "M" => 60,
                "h" | "H" => 3600,
                _ => return None,
            };
            sum.checked_add(digits.parse::<u32>().ok()?.checked_mul(unit)?)
        };
        match line.value().split_inclusive(char::is_alphabetic).try_fold(0, add) {
            Some(seconds) => Ok(Some(seconds).filter(|&seconds| seconds > 0)),
            None => Err(line.error(format!("{keyword} takes a time, such as 30 or 1m30s"))),
        }
    }
}
