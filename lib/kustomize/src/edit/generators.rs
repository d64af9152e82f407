//! `configMapGenerator` and `secretGenerator`.

use caulk_base::{Diagnostic, did_you_mean};
use caulk_yaml::Node;

use super::{Editor, glob, tree};
use crate::Result;

const BEHAVIORS: [&str; 3] = ["create", "merge", "replace"];

/// What a generator makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneratorKind {
    /// An item of `configMapGenerator`.
    ConfigMap,
    /// An item of `secretGenerator`.
    Secret,
}

impl GeneratorKind {
    fn field(self) -> &'static str {
        match self {
            Self::ConfigMap => "configMapGenerator",
            Self::Secret => "secretGenerator",
        }
    }
}

/// What to add to a generator. An empty text is one that is not given.
#[derive(Clone, Debug, Default)]
pub struct GeneratorData {
    /// The generator's name. Together with `namespace`, it identifies the generator.
    pub name: String,
    /// An empty namespace is the same as `default`.
    pub namespace: String,
    /// Each is `KEY=value`.
    pub literals: Vec<String>,
    /// Each is a pattern, or `KEY=PATH`.
    pub files: Vec<String>,
    /// A file of `KEY=value` lines.
    pub env_file: String,
    /// `create`, `merge` or `replace`.
    pub behavior: String,
    /// The type of a Secret that is new.
    pub secret_type: String,
    /// Whether the name goes without the hash of the content.
    pub disable_name_suffix_hash: bool,
}

impl Editor<'_> {
    /// Adds a generator, or more data to the one of that name.
    ///
    /// # Errors
    ///
    /// If the generator would not build: a file is missing, or a key is given twice.
    pub fn add_generator(&mut self, kind: GeneratorKind, data: &GeneratorData) -> Result<()> {
        if !data.behavior.is_empty() && !BEHAVIORS.contains(&data.behavior.as_str()) {
            return Err(Diagnostic::error(format!("`{}` is no behavior", data.behavior))
                .help(did_you_mean(&data.behavior, BEHAVIORS)));
        }
        let files = data.files.iter().map(|source| self.file_sources(source));
        let files = files.collect::<Result<Vec<_>>>()?.concat();
        let envs = Vec::from_iter(Some(data.env_file.clone()).filter(|file| !file.is_empty()));
        let index = self.find_generator(kind, &data.name, &data.namespace);
        let mut item = index.map_or_else(
            || {
                tree::texts([
                    ("name", &*data.name),
                    ("namespace", &data.namespace),
                    ("type", &data.secret_type),
                ])
            },
            |index| tree::items(&self.tree, kind.field())[index].clone(),
        );
        for (field, added) in [("literals", &data.literals), ("files", &files), ("envs", &envs)] {
            tree::with_list(&mut item, field, |items| items.extend(added.iter().map(Node::string)));
        }
        if !data.behavior.is_empty() {
            tree::set_text(&mut item, "behavior", &data.behavior);
        }
        if data.disable_name_suffix_hash {
            let disable = |options: &mut Node| {
                tree::set(options, "disableNameSuffixHash", Node::plain("true"))
            };
            tree::with_mapping(&mut item, "options", disable);
        }
        self.check_generator(kind, &item)?;
        tree::with_list(&mut self.tree, kind.field(), |items| match index {
            Some(index) => items[index] = item,
            None => items.push(tree::sorted(&item)),
        });
        Ok(())
    }

    /// Gives new values to `literals` that a generator has, each `KEY=value`, or moves it to
    /// `new_namespace`.
    ///
    /// # Errors
    ///
    /// If there is no such generator, or it has no such key.
    pub fn set_generator(
        &mut self,
        kind: GeneratorKind,
        (name, namespace): (&str, &str),
        literals: &[String],
        new_namespace: Option<&str>,
    ) -> Result<()> {
        let index = self
            .find_generator(kind, name, namespace)
            .ok_or_else(|| lacking(kind, name, namespace))?;
        let mut item = tree::items(&self.tree, kind.field())[index].clone();
        for literal in literals {
            let (key, _) = literal
                .split_once('=')
                .ok_or_else(|| Diagnostic::error("a literal has no `=`").help("write KEY=value"))?;
            let has_key = |old: &&mut Node| {
                old.as_str().and_then(|it| it.split_once('=')).is_some_and(|it| it.0 == key)
            };
            tree::with_list(&mut item, "literals", |items| {
                items.iter_mut().find(has_key).map(|old| *old = Node::string(literal))
            })
            .ok_or_else(|| {
                Diagnostic::error(format!("{name} has no literal {key}"))
                    .help("`edit add` adds one")
            })?;
        }
        new_namespace.inspect(|namespace| tree::set_text(&mut item, "namespace", namespace));
        tree::with_list(&mut self.tree, kind.field(), |items| items[index] = item);
        Ok(())
    }

    /// Removes the generators of these names.
    ///
    /// # Errors
    ///
    /// If none of them is there.
    pub fn remove_generators(
        &mut self,
        kind: GeneratorKind,
        names: &[String],
        namespace: &str,
    ) -> Result<()> {
        let missing =
            names.iter().filter(|name| self.find_generator(kind, name, namespace).is_none());
        let missing: Vec<Diagnostic> = missing.map(|name| lacking(kind, name, namespace)).collect();
        if missing.len() == names.len() {
            return Err(lacking(kind, &names.join(" or "), namespace));
        }
        self.notes.extend(missing.into_iter().map(|it| Diagnostic::warning(it.message)));
        tree::with_list(&mut self.tree, kind.field(), |items| {
            items.retain(|item| !names.iter().any(|name| is_named(item, name, namespace)));
        });
        Ok(())
    }

    /// Makes each generator's `env` the last of its `envs`.
    pub(super) fn join_envs(&mut self) {
        for kind in [GeneratorKind::ConfigMap, GeneratorKind::Secret] {
            tree::with_list(&mut self.tree, kind.field(), |items| {
                for item in items {
                    if let Some(env) =
                        tree::get(item, "env").filter(|_| !tree::text(item, "env").is_empty())
                    {
                        super::fix::fold(item, "env", "envs", vec![env.clone()], false);
                    }
                }
            });
        }
    }

    fn find_generator(&self, kind: GeneratorKind, name: &str, namespace: &str) -> Option<usize> {
        tree::items(&self.tree, kind.field())
            .iter()
            .position(|item| is_named(item, name, namespace))
    }

    fn file_sources(&self, source: &str) -> Result<Vec<String>> {
        let (key, pattern) = source.split_once('=').map_or((None, source), |it| (Some(it.0), it.1));
        match (key, glob::expand(&self.root, pattern)?.as_slice()) {
            (_, []) => Err(Diagnostic::error(format!("nothing matches {pattern}"))),
            (None, paths) => Ok(paths.to_vec()),
            (Some(key), [path]) => Ok(vec![format!("{key}={path}")]),
            (Some(key), _) => Err(Diagnostic::error(format!("{pattern} matches several files"))
                .help(format!("name the one that is the value of {key}"))),
        }
    }

    /// Builds the generator alone.
    fn check_generator(&self, kind: GeneratorKind, item: &Node) -> Result<()> {
        let mut item = item.clone();
        tree::remove(&mut item, "behavior");
        let alone = caulk_yaml::emit(&Node::mapping([(kind.field(), Node::sequence([item]))]));
        self.build(alone.into_bytes(), self.root.options.clone()).map(drop).map_err(|mut error| {
            // These labels would point at generated lines, which are not in the user's file.
            error.labels.retain(|label| label.span.source().name() != self.document.source.name());
            error
        })
    }
}

fn is_named(item: &Node, name: &str, namespace: &str) -> bool {
    tree::text(item, "name") == name
        && or_default(tree::text(item, "namespace")) == or_default(namespace)
}

fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

fn lacking(kind: GeneratorKind, name: &str, namespace: &str) -> Diagnostic {
    let field = kind.field();
    let namespace = or_default(namespace);
    Diagnostic::error(format!("`{field}` has no {name} in the namespace {namespace}"))
}
