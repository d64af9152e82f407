//! Adds a generated object, or merges it into the existing one of that name.

use caulk_base::Diagnostic;
use caulk_yaml::{Mapping, Node};

use crate::resource::internal::{BEHAVIOR, is_internal};
use crate::resource::{Resource, Resources, Switch};
use crate::{Result, tree};

/// Any `behavior` but `merge` and `replace` means `create`.
pub(crate) fn absorb(resources: &mut Resources, mut new: Resource) -> Result<()> {
    let behavior = new.annotation(BEHAVIOR).unwrap_or_default();
    let id = new.id();
    let found: Vec<usize> = resources.ever_identified(id).take(2).collect();
    let at = match (found.as_slice(), matches!(behavior, "merge" | "replace")) {
        ([], false) => return resources.push(new),
        ([at], true) => *at,
        ([], true) => {
            return Err(Diagnostic::error(format!("there is no {id} to {behavior}")).help(
                "give the name and the namespace that it has in the base, or remove `behavior`",
            ));
        }
        ([_], false) => {
            return Err(Diagnostic::error(format!("the {id} exists already"))
                .help("add `behavior: merge` or `behavior: replace`"));
        }
        _ => return Err(Diagnostic::error(format!("more than one object has been the {id}"))),
    };
    let merge = behavior == "merge";
    inherit(&mut new, &resources[at], merge)?;
    resources.edit(at, |old| *old = new);
    resources.check_unique_at(at)
}

fn inherit(new: &mut Resource, old: &Resource, merge: bool) -> Result<()> {
    new.edit_strings("labels", |labels| add_missing(labels, old.metadata("labels")));
    // The internal annotations are the old object's, but there is a hash only if both ask for it.
    new.edit_strings("annotations", |annotations| {
        let wants_hash = annotations.contains_key(Switch::NEEDS_HASH.key);
        annotations.retain(|key, _| !is_internal(key));
        add_missing(annotations, old.metadata("annotations"));
        annotations.retain(|key, _| wants_hash || key != Switch::NEEDS_HASH.key);
    });
    new.set_metadata("name", old.name())?;
    new.set_metadata("namespace", old.namespace())?;
    new.vars.clone_from(&old.vars);

    let own = std::mem::replace(new.record(), old.history.clone());
    if !merge || new.history.origin.is_none() {
        new.history.origin = own.origin;
    }
    for field in ["data", "binaryData"].into_iter().filter(|_| merge) {
        let mut entries = Mapping::default();
        add_missing(&mut entries, new.node.remove(field).as_ref());
        add_missing(&mut entries, old.node.get(field));
        if !entries.is_empty() {
            new.node.insert(field, entries.into());
        }
    }
    Ok(())
}

fn add_missing(entries: &mut Mapping, more: Option<&Node>) {
    for (key, value) in more.and_then(Node::as_mapping).into_iter().flat_map(Mapping::iter) {
        if !entries.contains_key(key) {
            entries.insert(key, tree::string(value.text().unwrap_or_default()));
        }
    }
}
