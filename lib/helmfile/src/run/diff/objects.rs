//! The objects of one revision of a release, each known by its name and kind.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Limits, Source};
use caulk_yaml::Node;
use serde_json::Value;

use super::live::Live;
use super::settings::Settings;
use crate::Release;
use crate::run::Result;
use crate::run::arguments::first;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) kind: String,
    /// The API group, or `v1` for the core one.
    pub(super) api: String,
}

pub(super) struct Object {
    pub(super) text: String,
    pub(super) node: Node,
    is_hook: bool,
}

pub(super) struct Change<'a> {
    pub(super) id: &'a Id,
    pub(super) old: Option<&'a Object>,
    pub(super) new: Option<&'a Object>,
}

pub(super) struct Objects<'a> {
    namespace: &'a str,
    settings: &'a Settings,
    limits: &'a Limits,
    /// A chart may hold one object twice, or several with a `generateName`.
    by_id: BTreeMap<(Id, usize), Object>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(release: &'a Release, settings: &'a Settings, limits: &'a Limits) -> Self {
        let namespace = first([&release.namespace, "default"]);
        Self { namespace, settings, limits, by_id: BTreeMap::new() }
    }

    /// From helm's record of a release.
    pub(super) fn add_release(&mut self, record: &Value) -> Result<()> {
        self.add(record["manifest"].as_str().unwrap_or_default())?;
        let hooks = record["hooks"].as_array().into_iter().flatten();
        hooks.filter_map(|hook| hook["manifest"].as_str()).try_for_each(|text| self.add(text))
    }

    pub(super) fn add(&mut self, manifests: &str) -> Result<()> {
        let lines: Vec<&str> = manifests.split_inclusive('\n').collect();
        let is_start = |line: &str| line.trim_end() == "---";
        for document in lines.chunk_by(|_, next| !is_start(next)) {
            // helm names a hook's source in some outputs, and not in others.
            let lines = document.iter().copied().filter(|line| !is_start(line));
            let text: String = lines.skip_while(|line| line.starts_with("# Source: ")).collect();
            let source = Source::new("a manifest", text.trim().to_owned() + "\n");
            // The error would quote what may be a Secret.
            let nodes = caulk_yaml::parse_allowing_repeats(&source, self.limits, &mut Vec::new())
                .map_err(|error| {
                Diagnostic::error(format!("cannot read a manifest: {}", error.message()))
            })?;
            let own_text = Some(source.text()).filter(|_| nodes.len() == 1);
            nodes.iter().for_each(|node| self.insert(node, own_text));
        }
        Ok(())
    }

    fn insert(&mut self, node: &Node, text: Option<&str>) {
        let at = |path: &[&str]| {
            path.iter()
                .try_fold(node, |node, key| node.get(key))
                .and_then(Node::as_str)
                .unwrap_or_default()
        };
        let flags = &self.settings.flags;
        let kind = at(&["kind"]);
        if let Some(items) =
            node.get("items").and_then(Node::as_sequence).filter(|_| kind.ends_with("List"))
        {
            return items.iter().for_each(|item| self.insert(item, None));
        }
        let events = at(&["metadata", "annotations", "helm.sh/hook"]);
        let is_test = events.split(',').all(|event| event.trim().starts_with("test"));
        let is_hook = !events.is_empty();
        if node.is_null() || (flags.no_hooks && is_hook) || (is_test && !flags.include_tests) {
            return;
        }
        let id = Id {
            namespace: first([at(&["metadata", "namespace"]), self.namespace]).to_owned(),
            name: first([at(&["metadata", "name"]), at(&["metadata", "generateName"])]).to_owned(),
            kind: kind.to_owned(),
            api: at(&["apiVersion"]).split('/').next().unwrap_or_default().to_owned(),
        };
        let mut text = match text {
            _ if self.settings.normalizes => caulk_yaml::emit_as_kubernetes(node),
            Some(text) => text.to_owned(),
            None => caulk_yaml::emit(node),
        };
        if flags.strip_trailing_cr {
            text = text.replace("\r\n", "\n");
        }
        let namesakes = self.by_id.range((id.clone(), 0)..=(id.clone(), usize::MAX)).next_back();
        let number = namesakes.map_or(0, |((_, last), _)| last + 1);
        self.by_id.insert((id, number), Object { text, node: node.clone(), is_hook });
    }

    /// Applies what others have changed or deleted in the cluster. Both sides of such an object are
    /// written in the same layout.
    pub(super) fn take_drift(&mut self, live: &Live<'_>, new: &mut Objects<'_>) {
        self.by_id.retain(|key, object| {
            let Some(wanted) = new.by_id.get_mut(key).filter(|_| !object.is_hook) else {
                return true;
            };
            let Some(view) = live.view_of(&object.node) else { return false };
            if view != object.node {
                [object.text, wanted.text] = [&view, &wanted.node].map(caulk_yaml::emit);
                object.node = view;
            }
            true
        });
    }

    pub(super) fn changes_to<'b>(&'b self, new: &'b Objects<'_>) -> Vec<Change<'b>> {
        let keys: BTreeSet<_> = self.by_id.keys().chain(new.by_id.keys()).collect();
        let pairs = keys.into_iter().map(|key| Change {
            id: &key.0,
            old: self.by_id.get(key),
            new: new.by_id.get(key),
        });
        pairs.filter(|it| it.old.map(|old| &old.text) != it.new.map(|new| &new.text)).collect()
    }
}
