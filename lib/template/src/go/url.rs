//! URLs as Go's `net/url` splits, joins and escapes them.

use bstr::ByteSlice;

/// Each part of a URL leaves other signs unescaped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    User,
    Host,
    Path,
    Query,
    Fragment,
}

impl Part {
    fn allows(self, byte: u8) -> bool {
        let signs: &[u8] = match self {
            Self::User => b"$&+,;=",
            Self::Host => b"!$&'()*+,;=:[]<>\"",
            Self::Path => b"$&+,/:;=@",
            Self::Query => b"",
            Self::Fragment => b"$&+,/:;=?@!()*",
        };
        byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || signs.contains(&byte)
    }
}

pub(crate) fn escape(text: &[u8], part: Part) -> String {
    let mut out = String::with_capacity(text.len());
    for &byte in text {
        match byte {
            _ if part.allows(byte) => out.push(byte.into()),
            b' ' if part == Part::Query => out.push('+'),
            _ => out += &format!("%{byte:02X}"),
        }
    }
    out
}

type Result<T> = std::result::Result<T, &'static str>;

fn unescape(text: &str) -> Result<Vec<u8>> {
    let mut pieces = text.as_bytes().split_str("%");
    let mut out = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| hex::decode(digits).ok());
        out.extend(byte.ok_or("a `%` is not followed by two hexadecimal digits")?);
        out.extend(&piece[2..]);
    }
    Ok(out)
}

/// The host, path and fragment are unescaped. The rest are as they stand in the URL.
#[derive(Default)]
pub(crate) struct Url {
    pub(crate) scheme: String,
    pub(crate) opaque: String,
    pub(crate) userinfo: String,
    pub(crate) host: Vec<u8>,
    pub(crate) path: Vec<u8>,
    pub(crate) query: String,
    pub(crate) fragment: Vec<u8>,
}

impl Url {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        if text.contains(|c: char| c.is_ascii_control()) {
            return Err("it holds a control character");
        }
        let (scheme, rest) =
            text.split_once(':').filter(|(start, _)| is_scheme(start)).unwrap_or(("", text));
        let (mut rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let scheme = scheme.to_ascii_lowercase();
        let query = query.to_owned();
        let mut url = Self { scheme, query, fragment: unescape(fragment)?, ..Self::default() };
        if !url.scheme.is_empty() && !rest.starts_with('/') {
            return Ok(Self { opaque: rest.to_owned(), ..url });
        }
        if first_segment_has_colon(rest) {
            return Err("what stands before its `:` is not a scheme");
        }
        let may_have_host = !url.scheme.is_empty() || !rest.starts_with("///");
        if let Some(after) = rest.strip_prefix("//").filter(|_| may_have_host) {
            let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            (url.userinfo, url.host, rest) = (userinfo(user)?, parse_host(host)?, path);
        }
        Ok(Self { path: unescape(rest)?, ..url })
    }

    /// The host without its port and brackets.
    pub(crate) fn hostname(&self) -> &[u8] {
        let parts =
            self.host.rsplit_once_str(":").filter(|(_, port)| port.iter().all(u8::is_ascii_digit));
        let name = parts.map_or(self.host.as_slice(), |(name, _)| name);
        name.strip_prefix(b"[").and_then(|inner| inner.strip_suffix(b"]")).unwrap_or(name)
    }

    pub(crate) fn join(&self) -> String {
        let mut out =
            if self.scheme.is_empty() { String::new() } else { self.scheme.clone() + ":" };
        if self.opaque.is_empty() {
            self.write_hierarchy(&mut out);
        }
        out += &self.opaque;
        for (mark, text) in [("?", &self.query), ("#", &escape(&self.fragment, Part::Fragment))] {
            if !text.is_empty() {
                out.extend([mark, text]);
            }
        }
        out
    }

    fn write_hierarchy(&self, out: &mut String) {
        let path = if self.path == b"*" { "*".to_owned() } else { escape(&self.path, Part::Path) };
        let has_authority = !self.host.is_empty() || !self.userinfo.is_empty();
        if has_authority || (!self.scheme.is_empty() && !path.is_empty()) {
            let at = if self.userinfo.is_empty() { "" } else { "@" };
            out.extend(["//", &self.userinfo, at, &escape(&self.host, Part::Host)]);
        }
        if !self.host.is_empty() && !path.is_empty() && !path.starts_with('/') {
            out.push('/');
        } else if out.is_empty() && first_segment_has_colon(&path) {
            out.push_str("./");
        }
        out.push_str(&path);
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

fn first_segment_has_colon(path: &str) -> bool {
    path.split('/').next().is_some_and(|segment| segment.contains(':'))
}

/// A user's name and password, escaped afresh.
pub(crate) fn userinfo(text: &str) -> Result<String> {
    if !text.bytes().all(|byte| Part::User.allows(byte) || b":!'()*%@".contains(&byte)) {
        return Err("its user or password has a character that must be escaped");
    }
    let parts = text.splitn(2, ':').map(|part| Ok(escape(&unescape(part)?, Part::User)));
    Ok(parts.collect::<Result<Vec<_>>>()?.join(":"))
}

fn parse_host(text: &str) -> Result<Vec<u8>> {
    let port = match text.strip_prefix('[') {
        Some(inside) => inside.rsplit_once(']').ok_or("its `[` is not closed")?.1,
        None => &text[text.rfind(':').unwrap_or(text.len())..],
    };
    let is_port = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(is_port) {
        return Err("its port is not a number");
    }
    if !text.bytes().all(|byte| Part::Host.allows(byte) || byte == b'%' || !byte.is_ascii()) {
        return Err("its host has a character that a host cannot have");
    }
    unescape(text)
}
