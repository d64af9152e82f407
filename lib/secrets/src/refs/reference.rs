//! The parts of `BACKEND://PATH?OPTIONS`.

use caulk_fetch::percent_decode;

pub(super) struct Reference<'a> {
    pub(super) backend: &'a str,
    pub(super) path: String,
    pub(super) query: &'a str,
    pub(super) options: Vec<(String, String)>,
}

impl<'a> Reference<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let (backend, rest) = text.split_once("://").unwrap_or((text, ""));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let options = query.split('&').filter_map(|option| option.split_once('='));
        let options = options.map(|(name, value)| (percent_decode(name), percent_decode(value)));
        Self { backend, path: percent_decode(path), query, options: options.collect() }
    }

    pub(super) fn option(&self, name: &str) -> Option<&str> {
        let found = self.options.iter().find(|(key, value)| key == name && !value.is_empty());
        found.map(|(_, value)| value.as_str())
    }

    pub(super) fn trimmed_path(&self) -> &str {
        self.path.strip_suffix('/').unwrap_or(&self.path)
    }
}
