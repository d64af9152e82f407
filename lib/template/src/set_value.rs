//! helm's `--set`.

use std::iter::Peekable;
use std::str::Chars;

use caulk_base::Diagnostic;
use caulk_yaml::Node;

/// helm's bounds on a position in a list, and on the steps of a path.
const LAST_POSITION: usize = 65_536;
const LONGEST_PATH: usize = 30;

enum Step {
    Key(String),
    Position(usize),
}

/// Applies assignments such as `a.b[0]=1,c={x,y}`. A backslash makes any character plain.
///
/// `true`, `false`, `null` and whole numbers are typed, and the rest are strings. On an error,
/// `values` is as it was.
pub fn set_value(values: &mut Node, assignment: &str) -> Result<(), Diagnostic> {
    let mut reader = Reader(assignment.chars().peekable());
    let mut assignments = Vec::new();
    while reader.0.peek().is_some() {
        assignments.push((reader.path()?, reader.value()?));
    }
    for (path, value) in assignments {
        *path.iter().fold(&mut *values, descend) = value;
    }
    Ok(())
}

/// Whatever is in the way is replaced, as in a merge.
fn descend<'a>(node: &'a mut Node, step: &Step) -> &'a mut Node {
    let child = match step {
        Step::Key(key) => {
            if node.get(key).is_none() {
                node.insert(key, Node::null());
            }
            node.get_mut(key)
        }
        Step::Position(position) => {
            if node.as_sequence().is_none() {
                *node = Node::sequence([]);
            }
            node.as_sequence_mut().map(|items| {
                items.resize(items.len().max(position + 1), Node::null());
                &mut items[*position]
            })
        }
    };
    child.expect("it was made if it was missing")
}

struct Reader<'a>(Peekable<Chars<'a>>);

impl Reader<'_> {
    /// The text up to one of `stops`, and that stop.
    fn until(&mut self, stops: &str) -> (String, Option<char>) {
        let mut text = String::new();
        while let Some(c) = self.0.next() {
            match c {
                '\\' => text.extend(self.0.next()),
                _ if stops.contains(c) => return (text, Some(c)),
                _ => text.push(c),
            }
        }
        (text, None)
    }

    /// Reads up to and with the `=`.
    fn path(&mut self) -> Result<Vec<Step>, Diagnostic> {
        let mut path = Vec::new();
        loop {
            let (key, mut stop) = self.until("=[,.");
            if key.is_empty() {
                return Err(invalid("a key is empty"));
            }
            path.push(Step::Key(key));
            while stop == Some('[') {
                path.push(self.position()?);
                stop = self.0.next();
            }
            match stop {
                _ if path.len() > LONGEST_PATH => {
                    return Err(invalid(&format!("a path has more than {LONGEST_PATH} steps")));
                }
                Some('=') => return Ok(path),
                Some('.') => {}
                // The key is not quoted, since it may be the tail of a password that has a comma in
                // it.
                _ => return Err(invalid("a key has no `=` and value after it")),
            }
        }
    }

    fn position(&mut self) -> Result<Step, Diagnostic> {
        let (digits, stop) = self.until("]");
        let position = digits.parse().ok().filter(|&at| at <= LAST_POSITION && stop.is_some());
        position.map(Step::Position).ok_or_else(|| {
            invalid(&format!("`[` must be followed by a number from 0 to {LAST_POSITION} and `]`"))
        })
    }

    /// Reads up to and with the comma.
    fn value(&mut self) -> Result<Node, Diagnostic> {
        if self.0.next_if_eq(&'{').is_none() {
            return Ok(typed(&self.until(",").0));
        }
        let mut items = Vec::new();
        loop {
            let (item, stop) = self.until(",}");
            items.push(typed(&item));
            match stop {
                Some(',') => {}
                Some(_) => break,
                None => return Err(invalid("a list is not closed with `}`")),
            }
        }
        self.0.next_if_eq(&',');
        Ok(Node::sequence(items))
    }
}

fn typed(text: &str) -> Node {
    let word = ["true", "false", "null"].into_iter().find(|word| word.eq_ignore_ascii_case(text));
    // Digits with a leading zero stay a string.
    let number = text.parse::<i64>().ok().filter(|_| text == "0" || !text.starts_with('0'));
    match (word, number) {
        (Some(word), _) => Node::plain(word),
        (_, Some(number)) => Node::plain(number.to_string()),
        _ => Node::string(text),
    }
}

fn invalid(reason: &str) -> Diagnostic {
    Diagnostic::error(format!("invalid assignment: {reason}")).help(
        r"write `a.b[0]=x,c={y,z}`, with `\,` for a comma in a value and `\.` for a dot in a key",
    )
}
