//! The fields that list paths, patches and options.

use std::collections::HashSet;

use caulk_base::{Diagnostic, did_you_mean};
use caulk_yaml::Node;

use super::{Editor, glob, tree};
use crate::{FILE_NAMES, Result, remote};

const BUILD_METADATA: [&str; 3] = ["originAnnotations", "transformerAnnotations", "managedByLabel"];

/// A field that lists files and folders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathList {
    /// `resources`, and the older `bases`.
    Resources,
    /// `components`.
    Components,
    /// `generators`.
    Generators,
    /// `transformers`.
    Transformers,
}

impl PathList {
    /// The fields that hold this list. New paths are added to the first.
    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Resources => &["resources", "bases"],
            Self::Components => &["components"],
            Self::Generators => &["generators"],
            Self::Transformers => &["transformers"],
        }
    }
}

/// An item of `patches`. An empty text is one that is not given.
#[derive(Clone, Debug, Default)]
pub struct PatchEntry {
    /// The file that holds the patch.
    pub path: String,
    /// The text of the patch, if it has no `path`.
    pub patch: String,
    /// The fields of its `target`, such as `kind` and `labelSelector`, with their values.
    pub target: Vec<(&'static str, String)>,
}

impl Editor<'_> {
    /// Adds the paths that match `patterns`, and remote addresses once they have been fetched.
    ///
    /// # Errors
    ///
    /// If a pattern for resources or components finds nothing. For plugins that is a warning.
    pub fn add_matching(&mut self, list: PathList, patterns: &[String]) -> Result<()> {
        let mut paths = Vec::new();
        for pattern in patterns {
            let found = if remote::is_remote(pattern) {
                let file = remote::is_url(pattern).then(|| self.root.read(pattern));
                if !matches!(file, Some(Ok(_))) {
                    let repository = self.root.enter(pattern);
                    repository
                        .map_err(|error| error.help("`add resource --no-verify` adds it unseen"))?;
                }
                vec![pattern.clone()]
            } else {
                glob::expand(&self.root, pattern)?
            };
            let nothing = format!("nothing matches {pattern}");
            match list {
                _ if !found.is_empty() => paths.extend(found),
                PathList::Resources | PathList::Components => {
                    return Err(Diagnostic::error(nothing));
                }
                _ => self.notes.push(Diagnostic::warning(nothing)),
            }
        }
        self.add_paths(list, &paths);
        Ok(())
    }

    /// Adds paths or addresses as they are, unless they are listed already.
    pub fn add_paths(&mut self, list: PathList, paths: &[String]) {
        let field = list.fields()[0];
        let mut listed = self.listed(list);
        let mut added = Vec::new();
        for path in paths.iter().filter(|path| !FILE_NAMES.contains(&path.as_str())) {
            if listed.insert(path.clone()) {
                added.push(Node::string(path));
            } else {
                self.note(format!("{} is in `{field}` already", remote::shown(path)));
            }
        }
        if list == PathList::Resources && !added.is_empty() {
            self.fold_older("bases", field);
        }
        tree::with_list(&mut self.tree, field, |items| items.extend(added));
    }

    /// Adds folders to `resources`.
    ///
    /// # Errors
    ///
    /// If one does not exist, or is listed already.
    pub fn add_bases(&mut self, paths: &[String]) -> Result<()> {
        let mut listed = self.listed(PathList::Resources);
        for path in paths {
            if self.root.kind(path).is_none() {
                return Err(Diagnostic::error(format!("{} does not exist", self.root.name(path))));
            } else if !listed.insert(path.clone()) {
                return Err(Diagnostic::error(format!("{path} is in `resources` already")));
            }
        }
        self.add_paths(PathList::Resources, paths);
        Ok(())
    }

    /// Removes the paths that are one of `patterns`, or match one.
    ///
    /// # Errors
    ///
    /// If a pattern is malformed.
    pub fn remove_matching(&mut self, list: PathList, patterns: &[String]) -> Result<()> {
        for pattern in patterns {
            let matcher = glob::matcher(pattern)?;
            let before = self.tree.clone();
            let matches = |path: &str| path == pattern || matcher.is_match(path);
            for field in list.fields() {
                tree::with_list(&mut self.tree, field, |items| {
                    items.retain(|item| !item.as_str().is_some_and(matches));
                });
            }
            if self.tree == before {
                self.note(format!("nothing in `{}` matches {pattern}", list.fields()[0]));
            }
        }
        Ok(())
    }

    pub(super) fn listed(&self, list: PathList) -> HashSet<String> {
        let items = list.fields().iter().flat_map(|field| tree::items(&self.tree, field));
        items.filter_map(Node::as_str).map(str::to_owned).collect()
    }

    /// Adds a patch, unless the same one is there.
    ///
    /// # Errors
    ///
    /// Unless it has either a path or a text.
    pub fn add_patch(&mut self, patch: &PatchEntry) -> Result<()> {
        if patch.path.is_empty() == patch.patch.is_empty() {
            return Err(Diagnostic::error("a patch needs either a path or a text"));
        }
        if tree::items(&self.tree, "patches").iter().any(|item| patch.is(item)) {
            self.note("that patch is in `patches` already".to_owned());
        } else {
            tree::with_list(&mut self.tree, "patches", |items| items.push(patch.node()));
        }
        Ok(())
    }

    /// Removes the patch that has just these fields.
    pub fn remove_patch(&mut self, patch: &PatchEntry) {
        if !tree::items(&self.tree, "patches").iter().any(|item| patch.is(item)) {
            self.note("no patch in `patches` has just these fields".to_owned());
        }
        tree::with_list(&mut self.tree, "patches", |items| items.retain(|item| !patch.is(item)));
    }

    /// Adds options to `buildMetadata`.
    ///
    /// # Errors
    ///
    /// If one is unknown, or is there already.
    pub fn add_build_metadata(&mut self, options: &[String]) -> Result<()> {
        self.change_build_metadata(options, |items| {
            for option in options.iter().map(Node::string) {
                if let Some(there) = items.iter().find(|item| **item == option) {
                    return Err(Diagnostic::error("`buildMetadata` has this option already")
                        .at(there.span()));
                }
                items.push(option);
            }
            Ok(())
        })?
    }

    /// Makes these the options of `buildMetadata`.
    ///
    /// # Errors
    ///
    /// If one is unknown.
    pub fn set_build_metadata(&mut self, options: &[String]) -> Result<()> {
        self.change_build_metadata(options, |items| {
            let written = |new: Node| items.iter().find(|old| **old == new).cloned().unwrap_or(new);
            *items = options.iter().map(Node::string).map(written).collect();
        })
    }

    /// Removes options from `buildMetadata`.
    ///
    /// # Errors
    ///
    /// If one is unknown.
    pub fn remove_build_metadata(&mut self, options: &[String]) -> Result<()> {
        self.change_build_metadata(options, |items| {
            items.retain(|item| !options.iter().any(|option| item.as_str() == Some(option)));
        })
    }

    fn change_build_metadata<T>(
        &mut self,
        options: &[String],
        change: impl FnOnce(&mut Vec<Node>) -> T,
    ) -> Result<T> {
        match options.iter().find(|option| !BUILD_METADATA.contains(&option.as_str())) {
            Some(option) => {
                Err(Diagnostic::error(format!("`{option}` is no option of `buildMetadata`"))
                    .help(did_you_mean(option, BUILD_METADATA)))
            }
            None => Ok(tree::with_list(&mut self.tree, "buildMetadata", change)),
        }
    }
}

impl PatchEntry {
    fn node(&self) -> Node {
        let mut node = tree::texts([("patch", &*self.patch), ("path", &self.path)]);
        let target = tree::texts(self.target.iter().map(|(field, value)| (*field, value.as_str())));
        tree::with_mapping(&mut node, "target", |it| *it = tree::sorted(&target));
        node
    }

    /// The space around a patch's text does not count.
    fn is(&self, item: &Node) -> bool {
        let none = Node::null();
        let own = self.node();
        let [ours, theirs] = [&own, item].map(|it| tree::get(it, "target").unwrap_or(&none));
        let mut fields =
            [ours, theirs].into_iter().filter_map(Node::as_mapping).flat_map(|it| it.keys());
        let has_options = ["allowNameChange", "allowKindChange"]
            .map(|option| tree::get(item, "options").is_some_and(|it| tree::is_true(it, option)));
        tree::text(item, "path") == self.path
            && tree::text(item, "patch").trim() == self.patch.trim()
            && fields.all(|field| tree::text(ours, field) == tree::text(theirs, field))
            && has_options == [false; 2]
    }
}
