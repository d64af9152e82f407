//! Masks secrets in the lines of a file. In doubt, it hides too much.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::RelPath;
use caulk_spec::Env;
use caulk_spec::mask::{self, HIDDEN};

/// Hiding every `1` or `no` would make a file unreadable, and guard nothing.
const SHORTEST_HIDDEN_VALUE: usize = 4;

pub(super) struct Redactor {
    /// Values of sensitive variables, line by line and in base64, longest first.
    values: Vec<String>,
}

impl Redactor {
    pub(super) fn new<'a>(envs: impl Iterator<Item = &'a Env>) -> Self {
        let sensitive = envs.flat_map(Env::iter).filter(|(key, _)| mask::is_sensitive(key));
        let forms = |item: &'a String| {
            item.lines().map(str::to_owned).chain([BASE64_STANDARD.encode(item)])
        };
        let mut values: Vec<String> =
            sensitive.flat_map(|(_, items)| items).flat_map(forms).collect();
        values.retain(|value| value.len() >= SHORTEST_HIDDEN_VALUE);
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { values }
    }

    pub(super) fn finds_value(&self, line: &str) -> bool {
        self.values.iter().any(|value| line.contains(value))
    }

    /// One line for each of `lines`, without its line end.
    pub(super) fn lines(&self, path: &RelPath, lines: &[&str], is_secret: bool) -> Vec<String> {
        let is_manifest = lines.iter().any(|line| line.starts_with("kind:"));
        let name = path.file_name();
        if is_secret || (!is_manifest && (mask::is_sensitive(name) || name.ends_with(".pem"))) {
            return vec![HIDDEN.to_owned(); lines.len()];
        }
        let is_secret_kind = |line: &&str| {
            line.replace(['"', '\'', ' '], "")
                .split([',', '{', '}', '\r', '\n', '#'])
                .any(|field| field.trim_start_matches('-') == "kind:Secret")
        };
        let mut shown = Vec::new();
        for document in lines.chunk_by(|_, next| !next.starts_with("---")) {
            let mut scanner =
                Scanner { in_secret: document.iter().any(is_secret_kind), ..Scanner::default() };
            for line in document {
                let masked = scanner.line(line.trim_end_matches(['\r', '\n']));
                shown.push(
                    self.values.iter().fold(masked, |line, value| line.replace(value, HIDDEN)),
                );
            }
        }
        shown
    }
}

#[derive(Default)]
struct Scanner {
    in_secret: bool,
    in_private_key: bool,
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
        if self.in_private_key || content.contains("PRIVATE KEY-----") {
            self.in_private_key = !content.contains("-----END");
            return all_hidden;
        }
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
                self.after_sensitive_name = mask::is_sensitive(value);
            }
            let is_named_value = key == "value" && (follows_name || self.after_sensitive_name);
            if mask::is_sensitive(key) || self.in_data || is_named_value {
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
        mask::urls(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, text: &str) -> String {
        let env: Env = ["API_TOKEN=from-the-env".parse().unwrap()].into_iter().collect();
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        Redactor::new([&env].into_iter()).lines(&name.parse().unwrap(), &lines, false).join("\n")
    }

    #[test]
    fn secrets_are_hidden_however_they_are_written() {
        let texts = [
            "password: hush",
            "  \"dbPassword\": \"hush\",",
            "export DB_PASSWORD=hush",
            "auth: {user: a, token: hush}",
            "tls.key: |\n  hush\n\n  hush: hush\nnext: 1",
            "tokens:\n- hush\n- hush",
            "env:\n- name: DB_PASSWORD\n  value: hush",
            "env: [{name: DB_PASSWORD, value: hush}]",
            "data:\n  a: hush\n  b: |\n    hush: hush\nkind: Secret",
            "{\"kind\": \"Secret\", \"stringData\": {\"a\": \"hush\"}}",
            "-----BEGIN RSA PRIVATE KEY-----\nhush\n-----END RSA PRIVATE KEY-----",
            "url: postgres://app:hush@db/app",
        ];
        for text in texts {
            assert!(!shown("a.yaml", text).contains("hush"), "{text}");
        }
        assert_eq!(shown("a.conf", "x from-the-env ZnJvbS10aGUtZW52"), "x ******** ********");
        assert_eq!(shown("password.txt", "hush"), "********");
    }

    #[test]
    fn the_rest_stays_readable() {
        let text = "kind: Secret\nmetadata:\n  name: db\ndata:\n  user: x\n---\nkind: ConfigMap\ndata:\n  user: y";
        assert_eq!(shown("secret.yaml", text), text.replace("user: x", "user: ********"));
    }
}
