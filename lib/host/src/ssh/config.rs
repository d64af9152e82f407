//! The lines of `~/.ssh/config` that apply to one host.

use std::str::FromStr;

use caulk_base::Diagnostic;

use super::config_file::Line;
use super::pattern::list_matches;

/// The keywords that caulk acts on or refuses.
const HONOURED: [&str; 15] = [
    "ConnectTimeout",
    "HostKeyAlias",
    "HostName",
    "IdentitiesOnly",
    "IdentityAgent",
    "IdentityFile",
    "Port",
    "ProxyCommand",
    "ProxyJump",
    "RevokedHostKeys",
    "ServerAliveCountMax",
    "ServerAliveInterval",
    "StrictHostKeyChecking",
    "User",
    "UserKnownHostsFile",
];

/// The keywords that change how ssh connects or logs in, and that caulk ignores with a warning.
const UNSUPPORTED: [&str; 14] = [
    "BindAddress",
    "BindInterface",
    "CanonicalizeHostname",
    "CertificateFile",
    "Ciphers",
    "GlobalKnownHostsFile",
    "HostKeyAlgorithms",
    "KexAlgorithms",
    "KnownHostsCommand",
    "MACs",
    "PKCS11Provider",
    "PreferredAuthentications",
    "PubkeyAcceptedAlgorithms",
    "SecurityKeyProvider",
];

pub(super) struct HostConfig<'a> {
    alias: &'a str,
    lines: Vec<&'a Line>,
    pub(super) warnings: Vec<Diagnostic>,
}

/// Whether the lines under a `Host` or `Match` apply.
#[derive(Clone, Copy)]
enum Block<'a> {
    Applies,
    Skipped,
    Undecidable(&'a Line),
}

impl<'a> HostConfig<'a> {
    pub(super) fn of(file: &'a [Line], alias: &'a str) -> Self {
        let mut config = Self { alias, lines: Vec::new(), warnings: Vec::new() };
        config.gather(file);
        config
    }

    fn gather(&mut self, file: &'a [Line]) {
        let mut block = Block::Applies;
        for line in file {
            let is_among = |keywords: &[&str]| keywords.iter().any(|keyword| line.is(keyword));
            match block {
                _ if line.is("Host") => {
                    let patterns = line.arguments.iter().map(String::as_str);
                    let applies = list_matches(patterns, self.alias);
                    block = if applies { Block::Applies } else { Block::Skipped };
                }
                _ if line.is("Match") => block = self.judge(line),
                Block::Applies if line.is("Include") => {
                    line.included.iter().for_each(|file| self.gather(file));
                }
                Block::Applies if is_among(&HONOURED) => self.lines.push(line),
                Block::Applies if is_among(&UNSUPPORTED) && line.value() != "no" => {
                    let message =
                        format!("caulk does not support {}, and ignores it", line.keyword);
                    self.warnings.push(Diagnostic::warning(message).at(&line.span));
                }
                Block::Undecidable(condition) if is_among(&HONOURED) || line.is("Include") => {
                    let message = format!("caulk skips this Match, and its {}", line.keyword);
                    let help = "caulk can test `all`, `host` and `originalhost`";
                    self.warnings.push(Diagnostic::warning(message).at(&condition.span).help(help));
                }
                _ => {}
            }
        }
    }

    fn judge(&self, line: &'a Line) -> Block<'a> {
        let mut block = Block::Applies;
        let mut words = line.arguments.iter().flat_map(|word| word.splitn(2, '='));
        while let Some(word) = words.next() {
            let criterion = word.trim_start_matches('!').to_lowercase();
            let mut is = |name: &str| list_matches(words.next().unwrap_or("").split(','), name);
            let holds = match criterion.as_str() {
                "all" => Some(true),
                "host" => Some(is(&self.host_name())),
                "originalhost" => Some(is(self.alias)),
                "canonical" | "final" => None,
                _ => words.next().and(None),
            };
            match holds {
                Some(holds) if holds == word.starts_with('!') => return Block::Skipped,
                Some(_) => {}
                None => block = Block::Undecidable(line),
            }
        }
        block
    }

    pub(super) fn host_name(&self) -> String {
        let name = self.first(&["HostName"]).map_or("%h", Line::value);
        name.split("%%").map(|part| part.replace("%h", self.alias)).collect::<Vec<_>>().join("%")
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
