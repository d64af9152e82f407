//! Percent-encoding, which Go's `net/url` does differently for each part of a URL.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Query,
}

pub(crate) fn escape(text: &[u8], part: Part) -> String {
    let mut out = String::with_capacity(text.len());
    for &byte in text {
        match byte {
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte.into()),
            b' ' if part == Part::Query => out.push('+'),
            _ => out += &format!("%{byte:02X}"),
        }
    }
    out
}
