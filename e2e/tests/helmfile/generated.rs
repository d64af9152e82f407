//! Awkward strings and keys, which both tools must quote and sort alike.

use serde_json::{Map, Value, json};

use crate::desk::Desk;

const PIECES: [&str; 56] = [
    "a",
    "B",
    "z",
    "é",
    "😀",
    "0",
    "1",
    "9",
    "10",
    "007",
    "1.5",
    "1e3",
    "0x1F",
    "_",
    "-",
    ".",
    ":",
    " ",
    " ",
    "\n",
    "\n",
    "\t",
    "\r",
    "#",
    "'",
    "\"",
    "\\",
    ",",
    "[",
    "}",
    "&",
    "*",
    "!",
    "|",
    ">",
    "%",
    "@",
    "`",
    "?",
    "=",
    "~",
    "null",
    "true",
    "yes",
    "No",
    "---",
    "...",
    "12:30",
    "2001-02-03",
    "T04:05:06Z",
    "\u{a0}",
    "\u{1b}",
    "\u{7f}",
    "/",
    "+",
    "and some more words to make a long line",
];

fn text(random: &mut fastrand::Rng) -> String {
    (0..random.usize(0..5)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

/// The order of keys has cycles, where helmfile's own result varies, so mappings have two keys.
fn pair(random: &mut fastrand::Rng) -> Value {
    let start = ["", "a", "a1", "a0"][random.usize(..4)];
    let entry = |_| (format!("{start}{}", text(random)), json!(text(random)));
    Value::Object((0..2).map(entry).collect::<Map<_, _>>())
}

#[test]
fn values_are_written_byte_for_byte() {
    let seed = std::env::var("CAULK_E2E_SEED").map_or(1, |seed| seed.parse().unwrap());
    let random = &mut fastrand::Rng::with_seed(seed);
    let values = json!({ "pairs": (0..3000).map(|_| pair(random)).collect::<Vec<_>>() });
    let desk = Desk::default();
    desk.write("v.json", values.to_string().replace('\u{7f}', "\\u007f"));
    desk.write("helmfile.yaml", "releases: [{name: a, chart: x/a, values: [v.json]}]\n");
    desk.agree("write-values --output-file-template /dev/stdout", 0).prints("pairs:");
}
