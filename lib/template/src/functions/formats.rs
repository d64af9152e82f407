//! To and from JSON.

use crate::go::json::{self, Style};
use crate::{Functions, Tree};

pub(super) fn register(functions: &mut Functions) {
    for (names, style) in [
        (["toJson", "mustToJson"], Style::Compact),
        (["toRawJson", "mustToRawJson"], Style::Raw),
        (["toPrettyJson", "mustToPrettyJson"], Style::Indented),
    ] {
        functions.add_all(&names, move |Tree(value): Tree| json::write(&value, style));
    }
    functions.add("mustFromJson", |text: String| json::read(&text));
}
