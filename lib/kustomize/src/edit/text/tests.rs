use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn read(text: impl AsRef<[u8]>) -> Document {
    Document::read("f".into(), text.as_ref().to_vec(), Limits::default()).unwrap()
}

fn edited(text: &str, change: impl FnOnce(&mut Node)) -> String {
    let document = read(text);
    let mut tree = document.tree.clone();
    change(&mut tree);
    String::from_utf8(document.rewritten(&tree).unwrap()).unwrap()
}

fn list<'a>(tree: &'a mut Node, key: &str) -> &'a mut Vec<Node> {
    tree.get_mut(key).unwrap().as_sequence_mut().unwrap()
}

#[test]
fn an_item_is_added_in_the_manner_of_its_list() {
    let cases = [
        ("l:\n    - a # one\n\n# next\nk: v", "l:\n    - a # one\n    - x\n\n# next\nk: v"),
        ("l:\n- a", "l:\n- a\n- x\n"),
        ("l: [ a,b ] # c\n", "l: [ a,b, x ] # c\n"),
        ("l: [\n  a, # one\n  b # two\n ]\n", "l: [\n  a, # one\n  b, # two\n  x\n ]\n"),
        ("{\"l\": [\"a\"]}", "{\"l\": [\"a\", \"x\"]}"),
        ("---\nl: &l\n- a\n---\n# other\n", "---\nl: &l\n- a\n- x\n---\n# other\n"),
        ("l:\r\n- a\r\nk: v\n", "l:\r\n- a\r\n- x\r\nk: v\n"),
    ];
    for (before, after) in cases {
        assert_eq!(edited(before, |tree| list(tree, "l").push(Node::string("x"))), after);
    }
}

#[test]
fn a_value_keeps_its_quotes_and_its_comment() {
    let cases = [
        ("k:   'a'   # c\n", "k:   '1.10'   # c\n"),
        ("k: a # c\n", "k: \"1.10\" # c\n"),
        ("# h\nk: # c\n", "# h\nk: \"1.10\" # c\n"),
        ("# only\n", "# only\nk: \"1.10\"\n"),
        ("---\n", "---\nk: \"1.10\"\n"),
        ("{}\n", "k: \"1.10\"\n"),
        ("k: &a x\nj: *a\n", "k: &a \"1.10\"\nj: x\n"),
        ("j: |\n  last", "j: |-\n  last\nk: \"1.10\"\n"),
    ];
    for (before, after) in cases {
        assert_eq!(edited(before, |tree| _ = tree.insert("k", Node::string("1.10"))), after);
    }
}

#[test]
fn what_moves_takes_its_comments_along() {
    let before = "new:\n- a\nold: # key\n  # about b\n  - b # beside b\n# tail\n";
    let after = edited(before, |tree| {
        let moved = tree.remove("old").unwrap().as_sequence().unwrap()[0].clone();
        list(tree, "new").push(Node::mapping([("path", moved)]));
    });
    assert_eq!(after, "new:\n- a\n# about b\n- path: b # beside b\n# key\n# tail\n");
}

#[test]
fn an_alias_is_written_out_when_its_anchor_goes() {
    let cases = [
        ("a: &x 1\nb: *x # why\nc: &y 2\nd: *y\n", "b: 1 # why\nc: &y 2\nd: *y\n"),
        ("a: &x [1]\nb:\n- *x\n- 2\n", "b:\n- [1]\n- 2\n"),
        ("a: &x {k: 1}\nb:\n  <<: *x\n", "b:\n  k: 1\n"),
    ];
    for (before, after) in cases {
        let document = read(before);
        let mut tree = document.tree.clone();
        tree.remove("a");
        assert_eq!(String::from_utf8(document.rewritten(&tree).unwrap()).unwrap(), after);
    }
}

#[test]
fn utf16_stays_utf16() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    let document = read(utf16("\u{feff}a: é\r\n"));
    let mut tree = document.tree.clone();
    tree.insert("b", Node::string("ü"));
    assert_eq!(document.rewritten(&tree).unwrap(), utf16("\u{feff}a: é\r\nb: ü\r\n"));
}

/// Writes YAML as people do, with every choice taken from the random numbers.
struct Author {
    random: fastrand::Rng,
    comments: usize,
}

const STRINGS: [&str; 12] =
    ["a", "", "1.10", "no", "a: b", "# x", "a, [b]", "é'\"", "x\ny", "x\n# y\n", "x\n\n", "- x"];

impl Author {
    fn comment(&mut self, lead: &str, tail: &str) -> String {
        self.comments += 1;
        if self.random.u8(..3) == 0 {
            format!("{lead}#c{}.{tail}", self.comments)
        } else {
            String::new()
        }
    }

    fn block(&mut self, is_list: bool, column: usize, depth: usize) -> String {
        let pad = " ".repeat(column);
        let mut out = String::new();
        for index in 0..self.random.usize(1..4) {
            let head = if is_list { "-".to_owned() } else { format!("k{index}:") };
            out += &self.comment(&pad, "\n");
            let beside = self.comment(" ", "");
            let body = match self.random.u8(..if depth < 3 { 10 } else { 6 }) {
                0 => format!(" | {beside}\n{pad}  text\n{pad}  # inside\n"),
                1 => format!("{beside}\n"),
                2 => format!(" [a, 'b', {{k: v}}]{beside}\n"),
                3 => format!(" {{\n{pad}  k: v,{beside}\n{pad}  j: [1]\n{pad} }}\n"),
                4 => format!(" \"q # not\"{beside}\n\n"),
                5 => format!(" plain{beside}\n"),
                6 if is_list => {
                    format!(" {}", self.block(false, column + 2, depth + 1).trim_start())
                }
                6 | 7 => {
                    let indent = self.random.usize(usize::from(is_list)..4);
                    format!("{beside}\n{}", self.block(true, column + indent, depth + 1))
                }
                _ => format!("{beside}\n{}", self.block(false, column + 3, depth + 1)),
            };
            out += &format!("{pad}{head}{body}");
        }
        out
    }

    fn value(&mut self) -> Node {
        let string = Node::string(STRINGS[self.random.usize(..STRINGS.len())]);
        match self.random.u8(..6) {
            0 => Node::sequence([self.value(), string]),
            1 => Node::mapping([("a b", self.value()), ("z", string)]),
            _ => string,
        }
    }

    /// Changes something in or under `node`, and says whether it only added.
    fn change(&mut self, node: &mut Node, may_empty: bool) -> bool {
        let keys: Vec<String> =
            node.as_mapping().iter().flat_map(|it| it.keys()).map(Into::into).collect();
        let length = node.as_sequence().map_or(keys.len(), <[Node]>::len);
        let at = self.random.usize(..length.max(1));
        let choice = self.random.u8(..5);
        match (node.as_sequence_mut(), choice) {
            _ if length == 0 => *node = self.value(),
            (Some(items), 0) => items.insert(self.random.usize(..=length), self.value()),
            (None, 0) => _ = node.insert(format!("n{}", self.random.u32(..)), self.value()),
            (Some(items), 1) => _ = items.remove(at),
            (None, 1) if may_empty || length > 1 => _ = node.remove(&keys[at]),
            (Some(items), _) => return self.change(&mut items[at], true),
            (None, _) => return self.change(node.get_mut(&keys[at]).unwrap(), true),
        }
        length > 0 && choice == 0
    }
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_change_is_made_and_all_else_stays(seed: u64, changes in 1..4) {
        let mut author = Author { random: fastrand::Rng::with_seed(seed), comments: 0 };
        let before = author.block(false, 0, 0) + "# the end\n";
        let document = read(&before);
        let mut tree = document.tree.clone();
        let only_added = (0..changes).fold(true, |so_far, _| author.change(&mut tree, false) && so_far);

        let bytes = document.rewritten(&tree).map_err(|_| TestCaseError::fail(format!("{before}{tree:?}")))?;
        let after = String::from_utf8(bytes.clone()).unwrap();
        let both = format!("\n{before}---\n{after}");
        prop_assert!(read(&bytes).tree == tree, "{both}");
        prop_assert_eq!(read(&bytes).rewritten(&tree).unwrap(), bytes);
        prop_assert!(after.ends_with("# the end\n"), "{both}");
        for comment in (1..=author.comments).map(|number| format!("#c{number}.")) {
            let had = before.matches(&comment).count();
            let has = after.matches(&comment).count();
            prop_assert!(has == had || (has < had && !only_added), "{comment} in {both}");
        }
        // The lines of each field that was left alone are still there, byte for byte.
        for (key, value) in document.tree.as_mapping().unwrap().entries() {
            if tree.get(key.text().unwrap()) == Some(value) && !value.is_null() {
                let lines = key.span().unwrap().range().start..value.span().unwrap().range().end;
                prop_assert!(after.contains(before[lines].trim_end()), "{both}");
            }
        }
    }

    #[test]
    fn odd_yaml_is_changed_rightly_or_refused(seed: u64) {
        const ODDITIES: [&str; 16] = [
            "\r", "\t", "\u{a0}", "é", "#", " #", "? ", "&a ", "*a ", "!t ", "<<: *a\n", "k0: '# x'\n",
            "\n", "...\n", "|+", ",",
        ];
        let mut author = Author { random: fastrand::Rng::with_seed(seed), comments: 0 };
        let mut text = "top: &a {m: 1}\n".to_owned() + &author.block(false, 0, 1);
        for _ in 0..author.random.usize(1..3) {
            let places: Vec<usize> = text.match_indices([' ', '\n']).map(|(at, _)| at + 1).collect();
            let at = places[author.random.usize(..places.len())];
            text.insert_str(at, ODDITIES[author.random.usize(..ODDITIES.len())]);
        }
        let Ok(document) = Document::read("f".into(), text.into(), Limits::default()) else {
            return Ok(());
        };
        let mut tree = document.tree.clone();
        (0..3).for_each(|_| _ = author.change(&mut tree, false));
        if let Ok(bytes) = document.rewritten(&tree) {
            prop_assert!(read(bytes).tree == tree);
        }
    }
}
