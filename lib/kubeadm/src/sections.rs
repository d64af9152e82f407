//! The output of a script that parts it by lines `#NAME`.

use std::collections::HashMap;

pub(crate) struct Sections<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Sections<'a> {
    pub(crate) fn new(output: &'a str) -> Self {
        let mut sections: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut current = "";
        for line in output.lines().filter(|line| !line.is_empty()) {
            // A comment in a file that is shown has a space or a tab in it.
            match line.strip_prefix('#').filter(|name| is_name(name)) {
                Some(name) => current = name,
                None => sections.entry(current).or_default().push(line),
            }
        }
        Self(sections)
    }

    pub(crate) fn lines(&self, name: &str) -> &[&'a str] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        self.lines(name).join("\n")
    }

    pub(crate) fn first(&self, name: &str) -> Option<&'a str> {
        self.lines(name).first().map(|line| line.trim())
    }

    pub(crate) fn rows(&self, name: &str) -> impl Iterator<Item = Vec<&'a str>> {
        self.lines(name).iter().map(|line| line.split_whitespace().collect())
    }

    pub(crate) fn words(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.rows(name).flatten()
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
