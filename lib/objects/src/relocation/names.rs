//! The name that a carried image has at the site.

use std::collections::BTreeMap;

use caulk_image::Reference;

use super::Relocation;
use crate::images::{self, Form};

/// The repository below the site's prefix. It is the path that a mirror would be asked for.
pub fn path_at_site(name: &Reference) -> String {
    match name.registry() {
        Some(_) => name.path().to_owned(),
        None => as_on_docker_hub(name.path()),
    }
}

fn as_on_docker_hub(path: &str) -> String {
    if path.contains('/') { path.to_owned() } else { format!("library/{path}") }
}

impl Relocation {
    /// Gives `None` for an image that is not carried.
    pub fn rename(&self, written: &str) -> Option<String> {
        let name: Reference = written.parse().ok()?;
        let path = self.path_of(&name)?;
        let registry = &self.registry;
        // Only the last part of the path can be followed by a tag or a digest.
        let last = written.rsplit('/').next().unwrap_or(written);
        let version = last.find([':', '@']).map_or("", |start| &last[start..]);
        let tag = name.tag().filter(|_| name.digest().is_none());
        Some(match tag.and_then(|tag| self.pins.get(&format!("/{path}:{tag}"))) {
            Some(digest) => format!("{registry}/{path}{version}@{digest}"),
            None => format!("{registry}/{path}{version}"),
        })
    }

    /// Renames wherever a name stands, and changes nothing else in the text.
    pub fn rename_all(&self, text: &str) -> String {
        // Several names may share the value that has their registry.
        let mut edits = BTreeMap::new();
        for mention in images::find(text) {
            let repository = || {
                let path = self.path_of(&mention.name.parse().ok()?)?;
                Some(format!("{}/{path}", self.registry))
            };
            let (span, new) = match &mention.form {
                Form::Whole => (mention.span.clone(), self.rename(mention.text)),
                Form::Pieces { registry: None } => (mention.span.clone(), repository()),
                Form::Pieces { registry: Some(span) } => {
                    let rest = format!("/{}", mention.text);
                    let before = |it: String| it.strip_suffix(&rest).map(str::to_owned);
                    (span.clone(), repository().and_then(before))
                }
            };
            edits.extend(new.map(|new| (span.start, (span.end, new))));
        }
        let mut renamed = String::with_capacity(text.len());
        let mut done = 0;
        for (start, (end, new)) in edits {
            if start >= done {
                renamed.extend([&text[done..start], &new]);
                done = end;
            }
        }
        renamed + &text[done..]
    }

    /// Where the site has the image, if it is carried.
    fn path_of(&self, name: &Reference) -> Option<String> {
        let version = match name.digest() {
            Some(digest) => format!("@{digest}"),
            None => format!(":{}", name.tag()?),
        };
        let exact = (name.registry().unwrap_or("docker.io"), path_at_site(name));
        let of_any_origin = ("", as_on_docker_hub(name.repository()));
        let is_carried = |(origin, path): &(&str, String)| {
            self.carried.contains(&format!("{origin}/{path}{version}"))
        };
        [exact, of_any_origin].into_iter().find(is_carried).map(|(_, path)| path)
    }
}
