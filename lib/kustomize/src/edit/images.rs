//! `images` and `replicas`, which have one item for each name.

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
        let (rest, digest) = image.split_once('@').unwrap_or((image, ""));
        let last = rest.rfind('/').unwrap_or(0);
        let (new_name, tag) = rest[last..]
            .find(':')
            .map_or((rest, ""), |at| (&rest[..last + at], &rest[last + at + 1..]));
        let (name, new_name) = name.map_or((new_name, ""), |name| (name, new_name));
        if name.is_empty() || name == setting {
            return Err(Diagnostic::error(format!("`{setting}` sets nothing of an image")).help(
                "write NAME:TAG, NAME@DIGEST or NAME=NEW_NAME, which may have a tag and a digest",
            ));
        }
        let is_older =
            tree::items(&self.tree, "imageTags").iter().any(|it| tree::text(it, "name") == name);
        if is_older {
            tree::with_list(&mut self.tree, "images", |items| {
                items.retain(|it| tree::text(it, "name") != name)
            });
        }
        self.set_item(if is_older { "imageTags" } else { "images" }, name, |item| {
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
        self.set_item("replicas", name, |item| {
            tree::set(item, "count", Node::plain(count.to_string()))
        });
        Ok(())
    }

    /// kustomize sorts the list. Here the others stay where they are, and a sorted list stays sorted.
    fn set_item(&mut self, field: &str, name: &str, change: impl FnOnce(&mut Node)) {
        tree::with_list(&mut self.tree, field, |items| {
            if let Some(item) = items.iter_mut().find(|item| tree::text(item, "name") == name) {
                change(item);
                let mut is_first = true;
                items.retain(|item| {
                    tree::text(item, "name") != name || std::mem::take(&mut is_first)
                });
            } else {
                let mut item = tree::texts([("name", name)]);
                change(&mut item);
                let earlier = items.iter().rposition(|item| tree::text(item, "name") < name);
                items.insert(earlier.map_or(0, |at| at + 1), tree::sorted(&item));
            }
        });
    }
}
