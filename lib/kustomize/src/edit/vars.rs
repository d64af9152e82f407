//! `edit fix --vars`: each var becomes a replacement.
//!
//! The targets are the fields in which the build with the vars differs from the build without
//! them. The text `$(NAME)` stays in them as the placeholder, so no other file changes.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::{Editor, fix, tree};
use crate::{Object, Result};

/// A field that a var changes.
struct Field<'a> {
    object: &'a Object,
    path: String,
    written: &'a Node,
}

impl Editor<'_> {
    pub(super) fn convert_vars(&mut self) -> Result<()> {
        let mut converted = self.tree.clone();
        let place = tree::remove(&mut converted, "vars");
        let context =
            |error: Diagnostic| error.context("`vars` can be converted only where it builds");
        let with = self.built(&self.tree).map_err(context)?;
        let without = self.built(&converted).map_err(context)?;
        let mut fields = Vec::new();
        for (object, expanded) in without.objects.iter().zip(&with.objects) {
            changed_fields(object, object.node(), Some(expanded.node()), "", &mut fields);
        }

        let mut replacements = Vec::new();
        for var in tree::items(&self.tree, "vars").to_vec() {
            let name = tree::text(&var, "name");
            let targets = fields.iter().map(|field| self.targets(field, name, &without.objects));
            let targets = targets.collect::<Result<Vec<_>>>()?.concat();
            if targets.is_empty() {
                let unused =
                    Diagnostic::warning(format!("the var {name} is dropped: nothing here uses it"));
                self.notes.push(unused.at(var.span()));
                continue;
            }
            let replacement =
                Node::mapping([("source", source(&var)), ("targets", Node::sequence(targets))]);
            replacements.push(replacement.with_span(var.span().cloned()));
        }
        converted = self.tree.clone();
        fix::fold(&mut converted, "vars", "replacements", replacements, false);
        if !self.built(&converted).is_ok_and(|after| after.to_yaml() == with.to_yaml()) {
            return Err(Diagnostic::error("as `replacements`, `vars` would build differently")
                .at(place.as_ref().and_then(Node::span))
                .help("nothing was written; `edit fix` without --vars rewrites the other fields"));
        }
        self.tree = converted;
        let done = Diagnostic::note("`vars` is now in `replacements`");
        self.notes.push(
            done.help("check overlays of this folder: replacements do not see their changes"),
        );
        Ok(())
    }

    /// One for each use of the var in the field.
    fn targets(&self, field: &Field<'_>, var: &str, all: &[Object]) -> Result<Vec<Node>> {
        let text = field.written.text().unwrap_or_default();
        let reference = format!("$({var})");
        let target = |options: Option<Node>| {
            let paths = Some(Node::sequence([Node::string(&field.path)]));
            let fields = [
                ("fieldPaths", paths),
                ("options", options),
                ("select", Some(self.select(field.object, all))),
            ];
            Node::mapping(fields.into_iter().filter_map(|(name, value)| Some((name, value?))))
        };
        if text == reference {
            return Ok(vec![target(None)]);
        }
        let uses = text.match_indices(&reference).map(|(at, _)| {
            let before = &text[..at];
            let after = &text[at + reference.len()..];
            let mut sides = before.chars().next_back().into_iter().chain(after.chars().next());
            let delimiter = sides.next().filter(|&first| sides.all(|other| other == first));
            let delimiter = delimiter.filter(|&it| !reference.contains(it)).ok_or_else(|| {
                Diagnostic::error(format!(
                    "no replacement can set just the {reference} in this text"
                ))
                .at(field.written.span())
                .help("it must have one and the same character on each side, or end the text")
            })?;
            let mut options = tree::texts([("delimiter", delimiter.to_string().as_str())]);
            let index = before.matches(delimiter).count();
            if index > 0 {
                options.insert("index", Node::plain(index.to_string()));
            }
            Ok(target(Some(options)))
        });
        uses.collect()
    }

    /// Selects an object by its original name, which stays right when the prefix or the suffix
    /// changes.
    fn select(&self, object: &Object, all: &[Object]) -> Node {
        let prefix = tree::text(&self.tree, "namePrefix");
        let suffix = tree::text(&self.tree, "nameSuffix");
        let name = object.name().strip_prefix(prefix).and_then(|name| name.strip_suffix(suffix));
        let namesakes =
            all.iter().filter(|it| (it.kind(), it.name()) == (object.kind(), object.name()));
        let namespace = object.namespace().filter(|_| namesakes.count() > 1);
        identity(
            object.api_version(),
            object.kind(),
            name.unwrap_or(object.name()),
            namespace.unwrap_or_default(),
        )
    }
}

fn changed_fields<'a>(
    object: &'a Object,
    node: &'a Node,
    expanded: Option<&Node>,
    path: &str,
    found: &mut Vec<Field<'a>>,
) {
    if expanded == Some(node) {
        return;
    }
    if node.text().is_some() {
        found.push(Field { object, path: path.trim_start_matches('.').to_owned(), written: node });
    }
    for (key, value) in node.as_mapping().into_iter().flatten() {
        let step = if key.contains('.') { format!("[{key}]") } else { key.to_owned() };
        changed_fields(
            object,
            value,
            expanded.and_then(|it| it.get(key)),
            &format!("{path}.{step}"),
            found,
        );
    }
    for (index, item) in node.as_sequence().unwrap_or_default().iter().enumerate() {
        let expanded = expanded.and_then(|it| it.as_sequence()?.get(index));
        changed_fields(object, item, expanded, &format!("{path}.{index}"), found);
    }
}

fn identity(api_version: &str, kind: &str, name: &str, namespace: &str) -> Node {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    tree::texts([
        ("group", group),
        ("kind", kind),
        ("name", name),
        ("namespace", namespace),
        ("version", version),
    ])
}

fn source(var: &Node) -> Node {
    let none = Node::null();
    let [object, field] = ["objref", "fieldref"].map(|name| tree::get(var, name).unwrap_or(&none));
    let text = |name| tree::text(object, name);
    let apart = format!("{}/{}", text("group"), text("version"));
    let api_version = Some(text("apiVersion")).filter(|it| !it.is_empty()).unwrap_or(&apart);
    let mut source = identity(api_version, text("kind"), text("name"), text("namespace"));
    tree::set_text(&mut source, "fieldPath", &dotted(tree::text(field, "fieldPath")));
    tree::sorted(&source)
}

/// A var writes `ports[0].port` where a replacement writes `ports.0.port`.
fn dotted(path: &str) -> String {
    let steps = path.split_inclusive(']').map(|piece| {
        match piece.strip_suffix(']').and_then(|it| it.split_once('[')) {
            Some((before, index)) if index.parse::<usize>().is_ok() => {
                format!("{}.{index}", before.trim_end_matches('.'))
            }
            _ => piece.to_owned(),
        }
    });
    steps.collect()
}
