//! Splits a value into words as a shell would, honouring quotes and expanding nothing.

/// A quote that is never closed is an ordinary character, as in `it's`.
pub(super) fn split(value: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut rest = value;
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        if matches!(first, ' ' | '\t' | '\n') {
            words.extend(word.take());
            continue;
        }
        let quoted = match first {
            '\'' => rest.split_once('\'').map(|(inside, tail)| (inside.to_owned(), tail)),
            '"' => double_quoted(rest),
            '\\' => rest.chars().next().map(|c| (c.to_string(), &rest[c.len_utf8()..])),
            _ => None,
        };
        let (text, tail) = quoted.unwrap_or_else(|| (first.to_string(), rest));
        rest = tail;
        let continues_line = first == '\\' && text == "\n";
        if !continues_line {
            word.get_or_insert_default().push_str(&text);
        }
    }
    words.extend(word);
    words
}

/// The text up to the closing quote, and what follows it.
fn double_quoted(text: &str) -> Option<(String, &str)> {
    let mut inside = String::new();
    let mut chars = text.char_indices().peekable();
    while let Some((offset, c)) = chars.next() {
        match c {
            '"' => return Some((inside, &text[offset + 1..])),
            '\\' => inside.push(
                chars.next_if(|(_, next)| "\"\\$`".contains(*next)).map_or(c, |(_, next)| next),
            ),
            _ => inside.push(c),
        }
    }
    None
}

/// Whether splitting `value` into `words` has lost anything but the spaces between them.
pub(super) fn drops_characters(value: &str, words: &[String]) -> bool {
    match words {
        [] => false,
        [word] => word != value,
        _ => !value.split([' ', '\t', '\n']).filter(|part| !part.is_empty()).eq(words),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_and_nothing_expands() {
        assert_eq!(
            split(r#" -a 'b c'd "e \" \n" $X;* # f\ g '' "#),
            ["-a", "b cd", r#"e " \n"#, "$X;*", "#", "f g", ""]
        );
        assert_eq!(split("it's \\\n \"so\\"), ["it's", "\"so\\"]);
    }
}
