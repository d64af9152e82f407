//! `images` and `replicas`, which have one item for each name.

use std::collections::{HashMap, HashSet};

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::{Editor, tree};
use crate::Result;

/// Given as a new name, tag or digest, this keeps the item's current one.
const KEEP: &str = "*";

impl Editor<'_> {
    /// Sets all of an image's item, from `NAME[=NEW_NAME][:TAG][@DIGEST]`. A `*` keeps that part.
    ///
    /// # Errors
    ///
    /// If `setting` is only a name.
    pub fn set_image(&mut self, setting: &str) -> Result<()> {
        let (name, image) =
            setting.split_once('=').map_or((None, setting), |it| (Some(it.0), it.1));
        let (new_name, tag, digest) = split(image);
        let (name, new_name) = name.map_or((new_name, ""), |name| (name, new_name));
        if name.is_empty() || name == setting {
            return Err(Diagnostic::error(format!("`{setting}` sets nothing of an image")).help(
                "write NAME:TAG, NAME@DIGEST or NAME=NEW_NAME, which may have a tag and a digest",
            ));
        }
        self.fold_older("imageTags", "images");
        self.set_item("images", name, images_interact, |item| {
            let parts =
                [("newName", new_name), ("newTag", tag), ("digest", digest), ("tagSuffix", "")];
            for (field, value) in parts.into_iter().filter(|(_, value)| *value != KEEP) {
                tree::set_text(item, field, value);
            }
        });
        Ok(())
    }

    /// Sets a number of replicas, from `NAME=COUNT`.
    ///
    /// # Errors
    ///
    /// If `setting` has another form.
    pub fn set_replicas(&mut self, setting: &str) -> Result<()> {
        let parsed = setting
            .split_once('=')
            .and_then(|(name, count)| Some((name, count.parse::<i64>().ok()?)));
        let (name, count) = parsed.ok_or_else(|| {
            Diagnostic::error(format!("`{setting}` gives no number of replicas"))
                .help("write NAME=COUNT")
        })?;
        self.set_item("replicas", name, replicas_interact, |item| {
            tree::set(item, "count", Node::plain(count.to_string()))
        });
        Ok(())
    }

    /// kustomize keeps the first item of each name, and sorts them. Here the items stay where they
    /// are, unless they `interact`, so that their order could change the build.
    fn set_item(
        &mut self,
        field: &str,
        name: &str,
        interact: fn(&[Node]) -> bool,
        change: impl FnOnce(&mut Node),
    ) {
        tree::with_list(&mut self.tree, field, |items| {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(name_of(item).to_owned()));
            if let Some(item) = items.iter_mut().find(|item| name_of(item) == name) {
                change(item);
            } else {
                let mut item = tree::texts([("name", name)]);
                change(&mut item);
                let earlier = items.iter().rposition(|item| name_of(item) < name);
                items.insert(earlier.map_or(0, |at| at + 1), tree::sorted(&item));
            }
            if interact(items) {
                items.sort_by(|a, b| name_of(a).cmp(name_of(b)));
            }
        });
    }
}

fn name_of(item: &Node) -> &str {
    tree::text(item, "name")
}

/// Whether two items may apply to one image, as it is written or as one of them has renamed it.
fn images_interact(items: &[Node]) -> bool {
    let is_separator = |c: char| "./-_:@".contains(c);
    // A name is a regular expression, in which a dot stands for any separator.
    let repository = |image: &str| split(image).0.replace(is_separator, ".");
    let mut owners = HashMap::new();
    let overlap = items.iter().enumerate().any(|(at, item)| {
        let is_pattern =
            !name_of(item).chars().all(|c| c.is_ascii_alphanumeric() || is_separator(c));
        is_pattern || owners.insert(repository(name_of(item)), at).is_some()
    });
    overlap
        || items.iter().enumerate().any(|(at, item)| {
            owners.get(&repository(tree::text(item, "newName"))).is_some_and(|owner| *owner != at)
        })
}

/// Whether two items may name one workload, with and without a prefix or a suffix.
fn replicas_interact(items: &[Node]) -> bool {
    let names = || items.iter().map(name_of);
    names().any(|name| names().any(|other| other != name && other.contains(name)))
}

/// An image's name, tag and digest.
fn split(image: &str) -> (&str, &str, &str) {
    let (rest, digest) = image.split_once('@').unwrap_or((image, ""));
    let last = rest.rfind('/').unwrap_or(0);
    match rest[last..].find(':') {
        Some(at) => (&rest[..last + at], &rest[last + at + 1..], digest),
        None => (rest, "", digest),
    }
}
