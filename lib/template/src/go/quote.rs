//! Go's quoted strings, and its view of the characters in a string.

/// The characters of a string. As in Go, each byte that is not UTF-8 stands alone, as an `Err`.
pub(crate) fn runes(bytes: &[u8]) -> impl Iterator<Item = Result<char, u8>> {
    bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(Ok).chain(chunk.invalid().iter().copied().map(Err))
    })
}

/// Like [`runes`], with U+FFFD for each stray byte.
pub(crate) fn chars(bytes: &[u8]) -> impl Iterator<Item = char> {
    runes(bytes).map(|rune| rune.unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// The bytes of each of [`runes`].
pub(crate) fn rune_slices(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = bytes;
    runes(bytes).filter_map(move |rune| rest.split_off(..rune.map_or(1, char::len_utf8)))
}

/// `strconv.Quote`, or `QuoteRune` when the mark is `'`.
pub(crate) fn quote(bytes: &[u8], mark: char, ascii_only: bool) -> String {
    let mut out = String::from(mark);
    for rune in runes(bytes) {
        match rune {
            Err(byte) => out += &format!("\\x{byte:02x}"),
            Ok(c) if c == mark || c == '\\' => out.extend(['\\', c]),
            Ok(c) if is_printable(c) && (c.is_ascii() || !ascii_only) => out.push(c),
            Ok(c @ '\x07'..='\r') => out.extend(['\\', b"abtnvfr"[c as usize - 7].into()]),
            Ok(c @ '\0'..='\x7f') => out += &format!("\\x{:02x}", u32::from(c)),
            Ok(c @ '\u{80}'..='\u{ffff}') => out += &format!("\\u{:04x}", u32::from(c)),
            Ok(c) => out += &format!("\\U{:08x}", u32::from(c)),
        }
    }
    out.push(mark);
    out
}

pub(super) fn fits_backticks(bytes: &[u8]) -> bool {
    let fits = |c: char| c == '\t' || !(c.is_ascii_control() || matches!(c, '`' | '\u{feff}'));
    runes(bytes).all(|rune| rune.is_ok_and(fits))
}

/// `unicode.IsPrint`: letters, marks, numbers, punctuation, symbols and the plain space.
pub(crate) fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Rust escapes the same classes, and also a mark that starts a string, hence the `a`.
    String::from_iter(['a', c]).escape_debug().count() == 2
}
