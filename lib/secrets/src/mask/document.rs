//! Masks a file of settings, where names say which values are secret. In doubt, it hides too much.

use super::names::{holds_secret, is_sensitive};
use super::{HIDDEN, Mask};

impl Mask {
    /// Each line of the file that is called `name`, fit to be shown, and without its line end.
    pub fn document(&self, name: &str, text: &str) -> Vec<String> {
        let is_manifest = text.lines().any(|line| line.starts_with("kind:"));
        if !is_manifest && (is_sensitive(name) || name.ends_with(".pem")) {
            return vec![HIDDEN.to_owned(); text.lines().count()];
        }
        self.lines(text)
    }

    pub(super) fn lines(&self, text: &str) -> Vec<String> {
        let is_secret_kind = |line: &&str| {
            line.contains("Secret")
                && (line.replace(['"', '\'', ' '], ""))
                    .split([',', '{', '}', '\r', '#'])
                    .any(|field| field.trim_start_matches('-') == "kind:Secret")
        };
        // Known values are hidden first, since hiding by name could cut one so that it is no longer
        // found.
        let text = self.hide(text);
        let lines: Vec<&str> = text.lines().collect();
        let mut shown = Vec::new();
        for document in lines.chunk_by(|_, next| !next.starts_with("---")) {
            let in_secret = document.iter().any(is_secret_kind);
            let mut scanner = Scanner { in_secret, ..Scanner::default() };
            shown.extend(document.iter().map(|line| scanner.line(line)));
        }
        shown
    }
}

#[derive(Default)]
struct Scanner {
    in_secret: bool,
    /// Lines indented deeper than this belong to a hidden value.
    hidden_below: Option<usize>,
    /// The indentation of the keys of a Secret's data, which may be shown.
    data_keys_at: Option<usize>,
    in_data: bool,
    /// The last line was `name: SOME_PASSWORD`, as in a container's env.
    after_sensitive_name: bool,
}

impl Scanner {
    fn line(&mut self, line: &str) -> String {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if content.is_empty() {
            return String::new();
        }
        let all_hidden = format!("{}{HIDDEN}", &line[..indent]);
        if self
            .hidden_below
            .is_some_and(|depth| indent > depth || (indent == depth && content.starts_with("- ")))
        {
            let is_data_key = self.in_data && *self.data_keys_at.get_or_insert(indent) == indent;
            return line
                .split_once(':')
                .filter(|_| is_data_key)
                .map_or(all_hidden, |(key, _)| format!("{key}: {HIDDEN}"));
        }
        (self.hidden_below, self.data_keys_at) = (None, None);
        self.keyed(line)
    }

    /// Hides all that follows the first sensitive key of a line.
    fn keyed(&mut self, line: &str) -> String {
        let follows_name = std::mem::take(&mut self.after_sensitive_name);
        for (position, _) in line.match_indices([':', '=']) {
            let before = line[..position].trim_end_matches([' ', '"', '\'']);
            let key = before.rsplit([' ', ',', '{', '"', '\'', ':', '=']).next().unwrap_or(before);
            let value = line[position + 1..].trim();
            self.in_data = self.in_secret && ["data", "stringData"].contains(&key);
            if key == "name" {
                self.after_sensitive_name = is_sensitive(value);
            }
            let is_named_value = key == "value" && (follows_name || self.after_sensitive_name);
            if is_sensitive(key) || holds_secret(key) || self.in_data || is_named_value {
                self.hidden_below =
                    Some(line.len() - line.trim_start_matches([' ', '\t', '-']).len());
                let gap = if line[position + 1..].starts_with(' ') { " " } else { "" };
                return if value.is_empty() {
                    line.to_owned()
                } else {
                    format!("{}{gap}{HIDDEN}", &line[..=position])
                };
            }
        }
        line.to_owned()
    }
}
