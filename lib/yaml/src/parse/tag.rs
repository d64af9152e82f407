//! Spells a tag so that it reads back the same, with no `%TAG` directive.

use std::sync::Arc;

use granit_parser::Tag;

const STANDARD: &str = "tag:yaml.org,2002:";

pub(super) fn spelling(tag: &Tag) -> Arc<String> {
    let (prefix, suffix) = tag.parts();
    let whole = [prefix, suffix].concat();
    Arc::new(match (whole.strip_prefix(STANDARD), whole.strip_prefix('!')) {
        (Some(name), _) if !name.is_empty() => format!("!!{}", escaped(name, "")),
        (_, Some(name)) => format!("!{}", escaped(name, "")),
        _ => format!("!<{}>", escaped(&whole, "!,[]")),
    })
}

/// The parser has undone each `%20`. `also_plain` is what only a tag in `<>` may hold.
fn escaped(name: &str, also_plain: &str) -> String {
    let mut text = String::with_capacity(name.len());
    for c in name.bytes().map(char::from) {
        if c.is_ascii_alphanumeric() || "-#;/?:@&=+$_.~*'()".contains(c) || also_plain.contains(c) {
            text.push(c);
        } else {
            text += &format!("%{:02X}", u32::from(c));
        }
    }
    text
}
