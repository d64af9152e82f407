//! Text in a POSIX shell's command line.

/// One word that a shell reads as exactly `text`.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
