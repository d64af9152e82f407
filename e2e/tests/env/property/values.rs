//! Values made of what a shell would act on.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// If a shell ever reads one of these as a command, it leaves this file in its working folder.
pub(super) const TRACE: &str = "executed";

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "'", "\"", "\\", "`", "$", "$$", " ", "  ", "\t", "\n", "\r", "\\\n", "'\\''", "\\\"", "$'",
    ";", "&", "|", "<", ">", "(", ")", "{", "}", "[", "]", "#", "!", "~", "*", "?", "=", ",", "%s", "-n",
    "$(V)", "$$(V)", "$V", "${V}", "$1", "$@", "{a,b}", "\nEOF\n", "\\c", "\\0", "\u{1}", "\u{7f}", "é", "ぁ",
    "$(>executed)", "`>executed`", ";>executed;", "';>executed;'", "\";>executed;\"", "\n>executed\n",
    "a[$(>executed)]",
];

/// Any text that a process can be given.
pub(super) fn value() -> impl Strategy<Value = String> {
    let fragment = prop_oneof![
        6 => select(FRAGMENTS).prop_map(str::to_owned),
        1 => any::<char>().prop_filter("NUL ends a string", |&c| c != '\0').prop_map(String::from),
        1 => "[a-c0-9]",
    ];
    vec(fragment, 0..8).prop_map(|fragments| fragments.concat())
}

/// Words, and one text that spells them out with quotes and backslashes.
pub(super) fn quoted_words() -> impl Strategy<Value = (Vec<String>, String)> {
    vec((value(), 0..3, select(&[" ", "\t", "\n", "  "][..])), 0..4).prop_map(|words| {
        let spelled =
            words.iter().map(|(word, style, space)| spell(word, *style) + space).collect();
        (words.into_iter().map(|(word, ..)| word).collect(), spelled)
    })
}

fn spell(word: &str, style: i32) -> String {
    let escaped = |special: &str| -> String {
        word.chars()
            .flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c]))
            .collect()
    };
    match style {
        // A backslash cannot spell a newline, or nothing at all.
        0 if !word.is_empty() && !word.contains('\n') => escaped("\\'\" \t"),
        1 => format!("\"{}\"", escaped("\\\"")),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
