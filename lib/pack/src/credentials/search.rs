//! Finds forbidden bytes in a stream of any size.

use std::io::{self, Read};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use caulk_base::Diagnostic;

use super::{Findings, Forbidden};

const CHUNK_BYTES: u64 = 256 << 10;

pub(crate) struct Search<'a> {
    pub(super) forbidden: &'a Forbidden,
    patterns: AhoCorasick,
    /// The credential that each pattern finds.
    pattern_infos: Vec<PatternInfo<'a>>,
}

#[derive(Clone, Copy)]
struct PatternInfo<'a> {
    what: &'a str,
    /// A password matches only where no letter or digit is next to it.
    is_password: bool,
}

/// What to search for. Passwords are looked for only in what the operator wrote, since other
/// people's files may hold word lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Keys,
    Everything,
}

impl<'a> Search<'a> {
    pub(crate) fn new(forbidden: &'a Forbidden) -> Result<Self, Diagnostic> {
        let keys = forbidden.keys.iter().map(|(bytes, what)| (&bytes[..], what, false));
        let passwords = forbidden.passwords.iter().filter(|(text, _)| is_distinctive(text));
        let passwords = passwords.map(|(text, what)| (text.as_bytes(), what, true));
        let mut patterns = Vec::new();
        let mut pattern_infos = Vec::new();
        for (bytes, what, is_password) in keys.chain(passwords) {
            let info = PatternInfo { what, is_password };
            patterns.push(bytes.to_vec());
            pattern_infos.push(info);
            for encoded in in_base64(bytes, is_password) {
                patterns.push(encoded.into_bytes());
                pattern_infos.push(info);
            }
        }
        let patterns =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns);
        let patterns = patterns.map_err(|error| Diagnostic::error(error.to_string()))?;
        Ok(Self { forbidden, patterns, pattern_infos })
    }

    pub(super) fn has_keys(&self) -> bool {
        !self.forbidden.keys.is_empty()
    }

    pub(super) fn stream(
        &self,
        mut reader: impl Read,
        place: &str,
        wanted: Wanted,
        findings: &mut Findings,
    ) -> io::Result<()> {
        if self.pattern_infos.is_empty() {
            return Ok(());
        }
        // Chunks overlap, so that a match and the bytes on both sides of it are always in one
        // chunk.
        let mut chunk = vec![b' '];
        let overlap = self.patterns.max_pattern_len() + 1;
        loop {
            let has_ended = (&mut reader).take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0;
            chunk.extend(has_ended.then_some(b' '));
            for found in self.patterns.find_iter(&chunk) {
                let PatternInfo { what, is_password } = self.pattern_infos[found.pattern()];
                let is_edge = |at: Option<usize>| {
                    at.and_then(|at| chunk.get(at)).is_some_and(|it| !it.is_ascii_alphanumeric())
                };
                let stands_alone =
                    is_edge(found.start().checked_sub(1)) && is_edge(Some(found.end()));
                if !is_password || (stands_alone && wanted == Wanted::Everything) {
                    findings.refuse(place, what);
                }
            }
            if has_ended {
                return Ok(());
            }
            chunk.drain(..chunk.len().saturating_sub(overlap));
        }
    }
}

/// Whether a password is unusual enough to search for. One such as `password` or `12345678` occurs
/// in unrelated files.
fn is_distinctive(password: &str) -> bool {
    let is_all = |class: fn(&u8) -> bool| password.as_bytes().iter().all(class);
    let is_plain = is_all(u8::is_ascii_lowercase) || is_all(u8::is_ascii_digit);
    password.len() >= if is_plain { 16 } else { 8 }
}

/// The base64 forms that a Secret could hold: of a password by itself, or of a key's line at any
/// offset in its file.
fn in_base64(bytes: &[u8], is_alone: bool) -> Vec<String> {
    if is_alone {
        return vec![BASE64_STANDARD_NO_PAD.encode(bytes)];
    }
    let whole_groups = |skip: usize| &bytes[skip..][..(bytes.len() - skip) / 3 * 3];
    (0..3).map(|skip| BASE64_STANDARD_NO_PAD.encode(whole_groups(skip))).collect()
}
