//! The order of keys in Go's YAML library: signs, then numbers by their value, then letters.

pub(super) fn by_key<T>(entries: Vec<(&str, T)>) -> Vec<(&str, T)> {
    by(entries, |a, b| precedes(a.0, b.0))
}

/// A merge sort of our own, since the order has cycles and the standard sort may panic at one.
pub(in crate::emit) fn by<T>(mut entries: Vec<T>, precedes: fn(&T, &T) -> bool) -> Vec<T> {
    const FEW: usize = 12;
    if entries.len() <= FEW {
        for next in 1..entries.len() {
            let goes_before = |earlier: &&T| precedes(&entries[next], earlier);
            let passed = entries[..next].iter().rev().take_while(goes_before).count();
            entries[next - passed..=next].rotate_right(1);
        }
        return entries;
    }
    let mut later = by(entries.split_off(entries.len() / 2), precedes).into_iter().peekable();
    let mut sorted = Vec::new();
    for entry in by(entries, precedes) {
        sorted.extend(std::iter::from_fn(|| later.next_if(|other| precedes(other, &entry))));
        sorted.push(entry);
    }
    sorted.extend(later);
    sorted
}

pub(in crate::emit) fn precedes(a: &str, b: &str) -> bool {
    let difference = a.char_indices().zip(b.chars()).find(|((_, ours), theirs)| ours != theirs);
    let Some(((at, ours), theirs)) = difference else { return a.len() < b.len() };
    match (ours.is_alphabetic(), theirs.is_alphabetic()) {
        (true, true) => ours < theirs,
        (false, false) => {
            // A zero counts inside a number, and not at its start.
            let mut shared = a[..at].bytes().rev().take_while(u8::is_ascii_digit);
            let inside = (ours == '0' || theirs == '0') && shared.any(|digit| digit != b'0');
            (number(&a[at..], inside), ours) < (number(&b[at..], inside), theirs)
        }
        (_, letter_is_theirs) => letter_is_theirs,
    }
}

/// The value and the length of the digits that the text starts with.
fn number(text: &str, after_a_digit: bool) -> (i64, usize) {
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    digits.fold((after_a_digit.into(), 0), |(value, length), digit| {
        (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), length + 1)
    })
}
