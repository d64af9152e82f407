//! The values of `--set`, `--state-values-set` and `--state-values-set-string`.

use caulk_base::Diagnostic;
use caulk_layers::{Typing, assign};
use caulk_template::set_value;
use caulk_yaml::Node;

/// Says whether helm's `--set` takes the input.
pub fn check(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    for typing in [Typing::Guessed, Typing::Strings] {
        applied_twice(|values| assign(values, text, typing));
    }
    let mut values = earlier_values();
    if set_value(&mut values, text).is_err() {
        assert_eq!(values, earlier_values(), "a refused assignment changed the values");
    }
    applied_twice(|values| set_value(values, text))
}

fn earlier_values() -> Node {
    Node::mapping([("a", Node::sequence([Node::string("x")])), ("b", Node::string("y"))])
}

/// What is taken once is taken again, and the values stay a mapping.
fn applied_twice(apply: impl Fn(&mut Node) -> Result<(), Diagnostic>) -> bool {
    let mut values = earlier_values();
    if apply(&mut values).is_err() {
        return false;
    }
    assert!(apply(&mut values).is_ok());
    assert!(values.get("a").is_some() && values.get("b").is_some(), "an earlier key is gone");
    true
}
