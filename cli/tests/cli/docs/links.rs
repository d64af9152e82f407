//! Every link within the project leads to a file and a heading that exist.
//!
//! Under Bazel only the files of `//:docs` and `//:examples` are there, so a page links to no other.

use std::collections::BTreeSet;
use std::path::{Component, PathBuf};

use super::page::Page;
use crate::operator::in_project;

/// The file that a link leads to, from the top of the project, and its anchor, which may be empty.
fn target<'a>(page: &Page, link: &'a str) -> (PathBuf, &'a str) {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let mut path = page.path.clone();
    if !file.is_empty() {
        path.pop();
    }
    for component in PathBuf::from(file).components() {
        if component != Component::ParentDir || !path.pop() {
            path.push(component);
        }
    }
    (path, anchor)
}

fn broken_links<'a>(page: &'a Page, pages: &[Page]) -> Vec<&'a str> {
    let is_whole = |link: &str| {
        let (path, anchor) = target(page, link);
        match pages.iter().find(|it| it.path == path) {
            Some(linked) => anchor.is_empty() || linked.anchors.iter().any(|it| it == anchor),
            None => {
                let is_declared = path.starts_with("examples") || path.as_os_str() == "LICENSE";
                anchor.is_empty() && is_declared && in_project("").join(path).exists()
            }
        }
    };
    let links = page.links.iter().map(String::as_str);
    links.filter(|link| !link.starts_with("https://") && !is_whole(link)).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = Page::all();
    let mut broken = Vec::new();
    for page in &pages {
        let links = broken_links(page, &pages).into_iter();
        broken.extend(links.map(|link| format!("{}: {link}", page.path.display())));
    }
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn a_broken_link_is_found() {
    let text = "# `$(KEY)` and `$$`\n## Limits\n## Limits\n\
        [a](#key-and-) [b](a.md#limits-1) [c](../examples/hello) [d](../docs/a.md)\n\
        [e](#limits-2) [f](b.md) [g](../examples/none) [h](../../docs/a.md) [i](../Cargo.toml)";
    let pages = [Page::parse("docs/a.md", text)];
    let broken = ["#limits-2", "b.md", "../examples/none", "../../docs/a.md", "../Cargo.toml"];
    assert_eq!(broken_links(&pages[0], &pages), broken);
}

#[test]
fn the_readme_lists_every_page_of_the_manual() {
    let readme = Page::read("README.md");
    let listed: BTreeSet<_> = readme.links.iter().map(|link| target(&readme, link).0).collect();
    for page in Page::all().iter().filter(|page| page.path.starts_with("docs")) {
        assert!(listed.contains(&page.path), "the README lacks {}", page.path.display());
    }
}
