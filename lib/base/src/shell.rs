//! Text in a POSIX shell's command line, and functions that several crates' scripts share.

/// Defines `discard` and `each_mount`, which remove files without crossing a mount point.
pub const DISCARD: &str = include_str!("scripts/discard.sh");

/// Defines `replace_file`, which leaves a file whole or untouched.
pub const REPLACE: &str = include_str!("scripts/replace.sh");

/// One word that a shell reads as exactly `text`.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Whether a shell can have a variable of this name.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
