//! Secrets that are known by their shape: private keys, and the passwords in URLs.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::HIDDEN;
use super::decode::is_digit;

const PEM_BEGIN: &str = "-----BEGIN ";
const PEM_END: &str = "-----END ";
const AGE_KEY: &str = "AGE-SECRET-KEY-";
const AFTER_SCHEME: &str = "://";

/// The longest label of a PEM block that is looked at, such as `PGP PRIVATE KEY BLOCK`.
const LONGEST_LABEL: usize = 64;
const LONGEST_LOGIN: usize = 2048;
/// No word of a sentence is as long as this, and every full line of a key is longer.
const SHORTEST_KEY_LINE: usize = 20;

static MARKERS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::new([PEM_BEGIN, AGE_KEY, AFTER_SCHEME]).expect("three short patterns")
});

/// Why a text is taken for a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credential {
    /// A PEM block, as OpenSSL, OpenSSH and PGP write them, or an age key.
    PrivateKey,
    UrlPassword,
    /// The name of its variable calls it a password, token, key or secret.
    Named,
}

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PrivateKey => "a private key",
            Self::UrlPassword => "a URL with a password",
            Self::Named => "a password, token or key",
        })
    }
}

/// Carries a private key over from one stretch of a stream to the next.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyBlock {
    is_open: bool,
}

pub(super) fn find(text: &[u8], key: &mut KeyBlock) -> Vec<(Range<usize>, Credential)> {
    let mut found = Vec::new();
    let mut done = if key.is_open { key.end(text, 0) } else { 0 };
    found.extend((done > 0).then_some((0..done, Credential::PrivateKey)));
    for marker in MARKERS.find_iter(text) {
        let start = marker.start();
        let after = marker.end();
        let shape = match &text[marker.range()] {
            _ if start < done => None,
            it if it == AFTER_SCHEME.as_bytes() => url_password(&text[after..])
                .map(|it| (after + it.start..after + it.end, Credential::UrlPassword)),
            it if it == AGE_KEY.as_bytes() => {
                let length = text[after..].iter().take_while(|byte| is_digit(**byte)).count();
                (length >= 8).then_some((start..after + length, Credential::PrivateKey))
            }
            _ => private_label(&text[after..])
                .map(|length| (start..key.end(text, after + length), Credential::PrivateKey)),
        };
        if let Some((range, Credential::PrivateKey)) = &shape {
            done = range.end;
        }
        found.extend(shape);
    }
    found
}

fn position(text: &[u8], wanted: &str) -> Option<usize> {
    text.windows(wanted.len()).position(|window| window == wanted.as_bytes())
}

/// The length of a block's label with its closing dashes, if it is that of a private key.
fn private_label(text: &[u8]) -> Option<usize> {
    let length = position(&text[..text.len().min(LONGEST_LABEL)], "-----")?;
    position(&text[..length], "PRIVATE KEY").map(|_| length + "-----".len())
}

impl KeyBlock {
    /// Where the key that goes on at `from` ends: with its last marker, or before a sentence. A
    /// message that only quotes the first marker must not hide all that comes after it.
    fn end(&mut self, text: &[u8], mut from: usize) -> usize {
        self.is_open = false;
        while from < text.len() {
            let rest = &text[from..];
            let is_end =
                |at: &usize| rest[*at] == b'\n' || rest[*at..].starts_with(PEM_END.as_bytes());
            let length = (0..rest.len()).find(is_end).unwrap_or(rest.len());
            if let Some(label) = rest[length..].strip_prefix(PEM_END.as_bytes()) {
                return from + length + PEM_END.len() + private_label(label).unwrap_or(0);
            }
            if is_sentence(&rest[..length]) {
                return from;
            }
            from += length + 1;
        }
        self.is_open = true;
        text.len()
    }
}

/// A line of a key may come after a log's prefix, and may be a header such as `Proc-Type: 4`.
fn is_sentence(line: &[u8]) -> bool {
    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let is_word = |word: &&[u8]| word.iter().all(u8::is_ascii_alphabetic);
    let is_header = |name: &&str| position(line, name).is_some();
    words.filter(is_word).count() >= 3
        && !line.trim_ascii_end().ends_with(b"=")
        && !line.split(|byte| !is_digit(*byte)).any(|run| run.len() >= SHORTEST_KEY_LINE)
        && !["Proc-Type:", "DEK-Info:", "Version:", "Comment:"].iter().any(is_header)
}

/// The password in `user:password@host`. People leave `/` and `@` in it unescaped.
fn url_password(text: &[u8]) -> Option<Range<usize>> {
    let is_end = |at: &usize| {
        text[*at].is_ascii_whitespace() || text[*at..].starts_with(AFTER_SCHEME.as_bytes())
    };
    let most = text.len().min(LONGEST_LOGIN);
    let url = &text[..(0..most).find(is_end).unwrap_or(most)];
    let start = url.iter().position(|byte| b":/[\"'<>,?#".contains(byte))? + 1;
    let rest = url[start - 1..].strip_prefix(b":")?;
    let first = rest.iter().position(|&byte| byte == b'@')?;
    let authority = rest[first..].iter().take_while(|byte| !b"/\"'".contains(byte)).count();
    let end = rest[..first + authority].iter().rposition(|&byte| byte == b'@')?;
    let password = &rest[..end];
    let host = &rest[end + 1..];

    let digits = password.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_port = digits > 0 && password.get(digits).is_some_and(|it| b"/\"',;?\\".contains(it));
    let is_tag = host.starts_with(b"sha256:") || host.starts_with(b"sha512:");
    let is_password = !(password.is_empty() || is_port || is_tag || is_placeholder(password));
    is_password.then_some(start..start + end)
}

/// It says where the password comes from, or that it is hidden already.
fn is_placeholder(password: &[u8]) -> bool {
    let is_name =
        |name: &[u8]| name.iter().all(|it| matches!(it, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    match password {
        [b'$', b'(' | b'{', ..] | [b'{', b'{', ..] | [b'<', .., b'>'] | [b'%', b's'] => true,
        [b'$', name @ ..] => is_name(name),
        _ => password == HIDDEN.as_bytes(),
    }
}
