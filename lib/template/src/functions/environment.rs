//! The environment that the caller passed in.

use bstr::ByteSlice;

use crate::error::Result;
use crate::{Context, Functions, Text};

pub(super) fn register(functions: &mut Functions) {
    functions.add("env", |context: &mut Context<'_>, name: Text| lookup(context, &name).to_vec());
    functions.add("expandenv", expand);
}

fn lookup<'a>(context: &Context<'a>, name: &[u8]) -> &'a [u8] {
    let found = context.options().env.iter().rfind(|(key, _)| key.as_bytes() == name);
    found.map_or(&[], |(_, value)| value.as_bytes())
}

/// Replaces `$NAME` and `${NAME}`, as Go's `os.ExpandEnv` does.
fn expand(context: &mut Context<'_>, text: Text) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut rest = &*text;
    let last_brace = text.rfind_byte(b'}');
    let has_brace_after = |rest: &[u8]| last_brace >= Some(text.len() - rest.len());
    while let Some((before, after)) = rest.split_once_str("$") {
        out.extend(before);
        let (name, length) = match after {
            [b'{', inside @ ..] if has_brace_after(inside) => {
                let name = inside.split_once_str("}").map_or(inside, |(name, _)| name);
                (name, name.len() + 2)
            }
            [b'{', ..] => (&after[..0], 1),
            [special, ..] if b"*#$@!?-0123456789".contains(special) => (&after[..1], 1),
            _ => {
                let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
                let length = after.iter().take_while(is_name).count();
                (&after[..length], length)
            }
        };
        out.extend(if length == 0 { b"$" } else { lookup(context, name) });
        context.allow_bytes(out.len())?;
        rest = &after[length..];
    }
    out.extend(rest);
    Ok(out)
}
