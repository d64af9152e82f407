//! The pages of the manual, read as a Markdown renderer reads them.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::operator::in_project;

#[derive(Default)]
pub(super) struct Page {
    /// From the top of the project.
    pub(super) path: PathBuf,
    pub(super) anchors: Vec<String>,
    pub(super) links: Vec<String>,
    /// The code that stands within sentences and tables.
    pub(super) spans: Vec<String>,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
}

impl Page {
    pub(super) fn read(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let text = fs::read_to_string(in_project("").join(path));
        Self::parse(path, &text.unwrap_or_else(|error| panic!("{}: {error}", path.display())))
    }

    /// Every page at the top of the project, and in or below `docs` and `examples`.
    pub(super) fn all() -> Vec<Self> {
        let mut pages = Vec::new();
        let mut directories = vec![PathBuf::new()];
        while let Some(directory) = directories.pop() {
            for entry in fs::read_dir(in_project("").join(&directory)).expect("a directory") {
                let entry = entry.expect("an entry");
                let path = directory.join(entry.file_name());
                if path.extension().is_some_and(|it| it == "md") {
                    pages.push(Self::read(path));
                } else if entry.path().is_dir()
                    && (path.starts_with("docs") || path.starts_with("examples"))
                {
                    directories.push(path);
                }
            }
        }
        assert!(pages.len() > 20, "only {} pages were found", pages.len());
        pages
    }

    pub(super) fn parse(path: impl Into<PathBuf>, text: &str) -> Self {
        let mut page = Self { path: path.into(), ..Self::default() };
        let (mut language, mut inner) = (String::new(), String::new());
        for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => inner.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    inner.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(name) => name.into_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                }
                Event::Text(text) => inner.push_str(&text),
                Event::Code(code) => {
                    inner.push_str(&code);
                    page.spans.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&inner),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push((language.clone(), inner.clone()));
                }
                _ => {}
            }
        }
        page
    }

    pub(super) fn blocks(&self, language: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |(it, _)| it == language).map(|(_, text)| text.as_str())
    }

    /// GitHub drops a heading's punctuation, and numbers a heading that it has seen before.
    fn add_anchor(&mut self, heading: &str) {
        let mut name = heading.to_lowercase().replace(' ', "-");
        name.retain(|it| it.is_alphanumeric() || it == '-' || it == '_');
        let (mut anchor, mut repeats) = (name.clone(), 0);
        while self.anchors.contains(&anchor) {
            repeats += 1;
            anchor = format!("{name}-{repeats}");
        }
        self.anchors.push(anchor);
    }
}
