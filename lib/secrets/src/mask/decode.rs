//! Undoes one layer of quoting or encoding, and remembers where each byte came from.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

/// A shorter run of base64 is too often an ordinary word.
const SHORTEST_BASE64: usize = 12;

/// Programs wrap base64 and hex at 60, 64 or 76 columns.
pub(super) const NARROWEST_WRAP: usize = 60;

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The length of an escape sequence, and its meaning.
type Sequence = (usize, Vec<u8>);

/// A way of writing some bytes as others.
pub(super) struct Escape {
    /// Each escape sequence starts with one of these.
    starts: &'static [u8],
    /// Reads the sequence at a place of the text, if there is one.
    read: fn(&[u8], usize) -> Option<Sequence>,
}

/// Each is tried by itself, since a secret may hold what another would take for an escape.
pub(super) const ESCAPES: [Escape; 9] = [
    Escape { starts: b"\\", read: backslash },
    Escape { starts: b"%", read: percent },
    Escape { starts: b"%+", read: query },
    Escape { starts: b"&", read: entity },
    Escape { starts: b"'", read: |text, at| literal(&text[at..], br"'\''", b"'") },
    Escape { starts: b"'", read: |text, at| literal(&text[at..], br#"'"'"'"#, b"'") },
    Escape { starts: b"'", read: |text, at| literal(&text[at..], b"''", b"'") },
    Escape { starts: b"\"", read: |text, at| literal(&text[at..], b"\"\"", b"\"") },
    Escape { starts: b"$", read: |text, at| literal(&text[at..], b"$$", b"$") },
];

/// YAML breaks a long string at a space, and indents the rest.
pub(super) const FOLDING: Escape = Escape { starts: b"\n", read: folded };

/// Long base64 and hex are broken into lines.
pub(super) const WRAPPING: Escape = Escape { starts: b"\n", read: wrapped };

pub(super) struct Decoded {
    pub(super) text: Vec<u8>,
    /// Where the meaning of each escape stands in `text`, and where the escape stood.
    escapes: Vec<(Range<usize>, Range<usize>)>,
}

impl Escape {
    /// `None` if the text holds no such escape.
    pub(super) fn undo(&self, text: &[u8]) -> Option<Decoded> {
        let first = *self.starts.first()?;
        let last = *self.starts.last()?;
        if !text.contains(&first) && !text.contains(&last) {
            return None;
        }
        let mut decoded = Decoded { text: Vec::new(), escapes: Vec::new() };
        let mut copied = 0;
        let mut at = 0;
        while at < text.len() {
            let may_start = text[at] == first || text[at] == last;
            if may_start && let Some((length, meaning)) = (self.read)(text, at) {
                decoded.text.extend_from_slice(&text[copied..at]);
                let start = decoded.text.len();
                decoded.text.extend(meaning);
                decoded.escapes.push((start..decoded.text.len(), at..at + length));
                at += length;
                copied = at;
            } else {
                at += 1;
            }
        }
        (copied > 0).then(|| {
            decoded.text.extend_from_slice(&text[copied..]);
            decoded
        })
    }
}

impl Decoded {
    /// The stretch of the original that a stretch of the decoded text stands for.
    pub(super) fn origin(&self, range: &Range<usize>) -> Range<usize> {
        self.origin_of_byte(range.start).start..self.origin_of_byte(range.end - 1).end
    }

    fn origin_of_byte(&self, at: usize) -> Range<usize> {
        let before = self.escapes.partition_point(|(meaning, _)| meaning.start <= at);
        let start = match self.escapes[..before].last() {
            Some((meaning, escape)) if at < meaning.end => return escape.clone(),
            Some((meaning, escape)) => escape.end + at - meaning.end,
            None => at,
        };
        start..start + 1
    }
}

/// Whether a byte is a digit of base64 in either alphabet. That covers base32 and hex too.
pub(super) fn is_digit(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'+' | b'/' | b'-' | b'_')
}

/// The whole run of digits around `range`, with its padding.
pub(super) fn run_around(text: &[u8], range: Range<usize>) -> Range<usize> {
    let before = text[..range.start].iter().rev().take_while(|byte| is_digit(**byte)).count();
    let end = range.end + text[range.end..].iter().take_while(|byte| is_digit(**byte)).count();
    range.start - before..end + text[end..].iter().take_while(|byte| **byte == b'=').count()
}

/// The runs of base64 in a text that stand for text, and what each says.
pub(super) fn base64_texts(text: &[u8]) -> Vec<(Range<usize>, Vec<u8>)> {
    let mut texts = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while at <= text.len() {
        if at == text.len() || !is_digit(text[at]) {
            // A diff puts a sign before each line.
            let signs = if at - start >= SHORTEST_BASE64 { 2 } else { 0 };
            if let Some(decoded) = (0..signs).find_map(|sign| base64_text(&text[start + sign..at]))
            {
                texts.push((run_around(text, start..at), decoded));
            }
            start = at + 1;
        }
        at += 1;
    }
    texts
}

fn base64_text(digits: &[u8]) -> Option<Vec<u8>> {
    let decode = |digits: &[u8]| {
        let whole = &digits[..digits.len() - usize::from(digits.len() % 4 == 1)];
        let standard = whole.iter().map(|digit| match digit {
            b'-' => b'+',
            b'_' => b'/',
            other => *other,
        });
        let bytes = LENIENT_BASE64.decode(standard.collect::<Vec<u8>>()).ok()?;
        // The last character may have been cut in two.
        let is_text = str::from_utf8(&bytes).err().is_none_or(|error| error.error_len().is_none());
        is_text.then_some(bytes)
    };
    // The first digits are tried alone, which rules out most words and digests cheaply.
    decode(digits.get(..8)?).and_then(|_| decode(digits))
}

fn literal(text: &[u8], escape: &[u8], meaning: &[u8]) -> Option<Sequence> {
    text.starts_with(escape).then(|| (escape.len(), meaning.to_vec()))
}

fn number(digits: Option<&[u8]>, radix: u32) -> Option<u32> {
    let digits = digits.filter(|digits| digits.iter().all(u8::is_ascii_hexdigit))?;
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn character(code: u32) -> Option<Vec<u8>> {
    Some(char::from_u32(code)?.to_string().into_bytes())
}

/// The escapes of JSON, YAML, TOML, Go, JavaScript, regular expressions and shells.
fn backslash(text: &[u8], at: usize) -> Option<Sequence> {
    let text = &text[at..];
    let hex = |range: Range<usize>| number(text.get(range), 16);
    let byte = |code: u32| Some((4, vec![u8::try_from(code).ok()?]));
    let pair = || {
        let low = hex(8..12).filter(|_| &text[6..8] == br"\u")?;
        let units = [u16::try_from(hex(2..6)?).ok()?, u16::try_from(low).ok()?];
        Some((12, String::from_utf16(&units).ok()?.into_bytes()))
    };
    let named = |meaning: &str| Some((2, meaning.into()));
    let letter = *text.get(1)?;
    let escape = match letter {
        b'x' => hex(2..4).and_then(byte),
        b'0'..=b'3' => number(text.get(1..4), 8).and_then(byte),
        b'u' => hex(2..6).and_then(character).map(|it| (6, it)).or_else(pair),
        b'U' => hex(2..10).and_then(character).map(|it| (10, it)),
        b'n' => named("\n"),
        b'r' => named("\r"),
        b't' => named("\t"),
        b'a' => named("\x07"),
        b'b' => named("\x08"),
        b'v' => named("\x0b"),
        b'f' => named("\x0c"),
        b'e' | b'E' => named("\x1b"),
        b'N' => named("\u{85}"),
        b'_' => named("\u{a0}"),
        b'L' => named("\u{2028}"),
        b'P' => named("\u{2029}"),
        _ => None,
    };
    escape.or(Some((2, vec![letter])))
}

fn percent(text: &[u8], at: usize) -> Option<Sequence> {
    Some((3, vec![u8::try_from(number(text.get(at + 1..at + 3), 16)?).ok()?]))
}

/// In a URL's query, a plus stands for a space.
fn query(text: &[u8], at: usize) -> Option<Sequence> {
    literal(&text[at..], b"+", b" ").or_else(|| percent(text, at))
}

/// The entities of HTML and XML.
fn entity(text: &[u8], at: usize) -> Option<Sequence> {
    let end = text[at..].iter().take("&#x10ffff;".len()).position(|&byte| byte == b';')?;
    let meaning = match &text[at + 1..at + end] {
        b"amp" => b"&".into(),
        b"lt" => b"<".into(),
        b"gt" => b">".into(),
        b"quot" => b"\"".into(),
        b"apos" => b"'".into(),
        [b'#', b'x' | b'X', digits @ ..] => character(number(Some(digits), 16)?)?,
        [b'#', digits @ ..] => character(number(Some(digits), 10)?)?,
        _ => return None,
    };
    Some((end + 1, meaning))
}

fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|byte| **byte == b' ').count()
}

fn folded(text: &[u8], at: usize) -> Option<Sequence> {
    let indentation = indentation(&text[at + 1..]);
    (indentation > 0).then(|| (1 + indentation, b" ".into()))
}

fn wrapped(text: &[u8], at: usize) -> Option<Sequence> {
    let before = &text[at.checked_sub(NARROWEST_WRAP)?..at];
    let length = 1 + indentation(&text[at + 1..]);
    if !before.iter().all(|byte| is_digit(*byte)) {
        return None;
    }
    // The next line of a manifest starts with a key, which is no part of the value.
    let next = run_around(&text[at + length..], 0..0).end;
    let goes_on = next > 0 && text.get(at + length + next).is_none_or(|it| b"\r\n\"'".contains(it));
    goes_on.then(|| (length, Vec::new()))
}
