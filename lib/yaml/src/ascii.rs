//! Looks for control characters in a long text, eight bytes at a time.

const EACH: u64 = u64::from_ne_bytes([1; 8]);

/// Whether the text has an ASCII control character other than a tab or a line feed.
pub(crate) fn has_odd_controls(text: &str) -> bool {
    let (words, rest) = text.as_bytes().as_chunks::<8>();
    let mut last = [b' '; 8];
    last[..rest.len()].copy_from_slice(rest);
    words.iter().fold(odd_controls(&last), |found, word| found | odd_controls(word)) != 0
}

/// Sets the top bit of each byte that is one.
fn odd_controls(word: &[u8; 8]) -> u64 {
    let word = u64::from_ne_bytes(*word);
    // With its top bit cleared, a byte carries into that bit and never into its neighbour.
    let from = |least: u8| (word & (EACH * 0x7f)) + EACH * u64::from(0x80 - least);
    let usual = (from(b' ') & !from(0x7f)) | (from(b'\t') & !from(b'\n' + 1));
    !(usual | word) & (EACH * 0x80)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_character_is_judged_alike_in_each_place() {
        for (c, before) in ('\0'..='\u{17f}').flat_map(|c| (0..20).map(move |before| (c, before))) {
            let text = format!("{}{c}é\n", "~".repeat(before));
            let is_odd = c.is_ascii_control() && !matches!(c, '\t' | '\n');
            assert_eq!(has_odd_controls(&text), is_odd, "{text:?}");
        }
    }
}
