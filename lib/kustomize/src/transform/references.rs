//! Once all names are final, makes each reference by name follow the object that it meant.

use std::rc::Rc;

use caulk_base::Diagnostic;
use caulk_yaml::Node;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use crate::Result;
use crate::config::Referent;
use crate::model::FieldSpec;
use crate::resource::{Gvk, NO_NAMESPACE, Resource, Resources};
use crate::tree::{self, walk, walk::Make};

pub(crate) fn follow_renames(resources: &mut Resources, referents: &[Referent]) -> Result<()> {
    // The contents are moved out, so that they can change while the objects are searched by
    // identity.
    let mut contents: Vec<Node> = resources.iter_mut().map(Resource::take_content).collect();
    let index = Index::new(resources.iter().collect());
    let mut rules: HashMap<Gvk<'_>, Vec<(Gvk<'_>, &FieldSpec)>> = HashMap::new();
    for (content, &from) in contents.iter_mut().zip(&index.all) {
        let gvk = from.original_id().gvk;
        let rules = rules.entry(gvk).or_insert_with(|| {
            let all =
                referents.iter().flat_map(|it| it.field_specs.iter().map(|spec| (it.gvk(), spec)));
            all.filter(|(_, spec)| spec.gvk().selects(gvk)).collect()
        });
        let namespaces = subject_namespaces(content).map_err(|error| from.name_in_error(error))?;
        let role = content.get("roleRef").cloned();
        for &(wanted, spec) in &*rules {
            let role =
                role.as_ref().and_then(role_kind).filter(|_| spec.path.ends_with("roleRef/name"));
            let search = Search { index: &index, from, namespaces: &namespaces, wanted, role };
            walk::fields(content, spec, Make::Nothing, &mut |field| search.field(field))
                .map_err(|error| from.name_in_error(error))?;
        }
    }
    resources.iter_mut().zip(contents).for_each(|(resource, content)| resource.node = content);
    Ok(())
}

/// A RoleBinding may refer to ServiceAccounts in the namespaces that it names.
fn subject_namespaces(object: &Node) -> Result<Vec<String>> {
    let subjects =
        object.get("subjects").filter(|_| tree::text_of(object, "kind") == "RoleBinding");
    let subjects = subjects.and_then(Node::as_sequence).unwrap_or_default().iter();
    let accounts = subjects.filter(|subject| tree::text_of(subject, "kind") == "ServiceAccount");
    let named = |node: &Node| {
        node.as_str().map(str::to_owned).ok_or_else(|| tree::mismatch("a namespace", node))
    };
    accounts.filter_map(|account| account.get("namespace")).map(named).collect()
}

fn role_kind(role: &Node) -> Option<Gvk<'_>> {
    Some(Gvk { group: role.get("apiGroup")?.text()?, version: "", kind: role.get("kind")?.text()? })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope<'a> {
    Anywhere,
    Now(&'a str),
    Originally(&'a str),
}

struct Index<'a> {
    all: Vec<&'a Resource>,
    /// The positions of the objects that once had a name.
    renamed: HashMap<(&'a str, Scope<'a>), Vec<usize>>,
    /// Each original namespace, with where its objects are now.
    moves: HashSet<(&'a str, Scope<'a>)>,
}

impl<'a> Index<'a> {
    fn new(all: Vec<&'a Resource>) -> Self {
        let mut renamed = HashMap::<_, Vec<_>>::new();
        let mut moves = HashSet::new();
        for (at, &resource) in all.iter().enumerate() {
            let now = Scope::Now(resource.id().namespace);
            let original = resource.original_id().namespace;
            moves.extend([(original, now), (original, Scope::Anywhere)]);
            let mut names: Vec<&str> = resource.former_ids().map(|id| id.name).collect();
            names.dedup();
            for name in names {
                for scope in [Scope::Anywhere, now, Scope::Originally(original)] {
                    renamed.entry((name, scope)).or_default().push(at);
                }
            }
        }
        Self { all, renamed, moves }
    }
}

/// The search for what one field of one object refers to.
struct Search<'a> {
    index: &'a Index<'a>,
    from: &'a Resource,
    namespaces: &'a [String],
    wanted: Gvk<'a>,
    role: Option<Gvk<'a>>,
}

impl<'a> Search<'a> {
    fn field(&self, field: &mut Node) -> Result<()> {
        match field.as_sequence_mut() {
            Some(items) => items.iter_mut().try_for_each(|item| self.reference(item)),
            None => self.reference(field),
        }
    }

    /// A name, or a mapping with a name and perhaps a namespace.
    fn reference(&self, node: &mut Node) -> Result<()> {
        if node.is_null() {
            return Ok(());
        }
        let is_pair = node.as_mapping().is_some();
        let name = if is_pair { node.get("name") } else { Some(&*node) }.and_then(Node::text);
        let name =
            name.ok_or_else(|| tree::mismatch("a name, or a mapping with a `name`", node))?;
        let namespace = node.get("namespace").map(|it| it.text().unwrap_or_default());
        let found = self.choose(self.candidates(name, namespace), is_pair);
        let Some(found) = found.map_err(|error| error.at(node.span()))? else { return Ok(()) };
        let is_same = found.name() == name;
        match (is_pair, found.namespace()) {
            (false, _) | (true, "") if is_same => Ok(()),
            (false, _) => tree::assign_scalar(node, Node::plain(found.name())),
            (true, "") => tree::assign_key(node, "name", Node::plain(found.name())),
            (true, namespace) => {
                tree::assign_key(node, "name", Node::plain(found.name()))?;
                tree::assign_key(node, "namespace", Node::plain(namespace))
            }
        }
    }

    /// A namespace in a reference means the original namespace, if any candidate came from there.
    fn candidates(&self, name: &str, namespace: Option<&str>) -> Vec<&'a Resource> {
        let Index { all, renamed, moves } = self.index;
        let home = self.from.id().namespace;
        let others = self.namespaces.iter().map(String::as_str);
        let in_sight: Vec<Scope<'_>> = match home {
            NO_NAMESPACE => vec![Scope::Anywhere],
            _ => [home, NO_NAMESPACE].into_iter().chain(others).map(Scope::Now).collect(),
        };
        let was_left =
            |namespace| in_sight.iter().any(|&scope| moves.contains(&(namespace, scope)));
        let scopes = match namespace {
            Some(namespace) if was_left(namespace) => vec![Scope::Originally(namespace)],
            Some(namespace) => vec![Scope::Now(namespace)],
            None => in_sight,
        };
        let found = scopes.into_iter().filter_map(|scope| renamed.get(&(name, scope)));
        let mut positions: Vec<usize> = found.flatten().copied().collect();
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|at| all[at]).filter(|it| self.fits(it, home)).collect()
    }

    fn fits(&self, candidate: &Resource, home: &str) -> bool {
        let was = |gvk: Gvk<'_>| candidate.former_ids().any(|id| gvk.selects(id.gvk));
        let is_named_account = candidate.kind() == "ServiceAccount"
            && self.namespaces.iter().any(|known| known == candidate.namespace());
        let is_near =
            home == NO_NAMESPACE || [home, NO_NAMESPACE].contains(&candidate.id().namespace);
        was(self.wanted) && self.role.is_none_or(was) && (is_near || is_named_account)
    }

    /// Among several candidates, picks the one that went through the same overlays as the referring
    /// object.
    fn choose(&self, mut found: Vec<&'a Resource>, is_pair: bool) -> Result<Option<&'a Resource>> {
        for none_fits_any in [true, false] {
            let agree = |ours: &[Rc<str>], theirs: &[Rc<str>]| match (ours, theirs) {
                ([], []) => true,
                ([], _) | (_, []) => none_fits_any,
                _ => ours.ends_with(theirs) || theirs.ends_with(ours),
            };
            let ours = &self.from.history;
            if found.len() > 1 {
                found.retain(|it| {
                    agree(&ours.prefixes, &it.history.prefixes)
                        && agree(&ours.suffixes, &it.history.suffixes)
                });
            }
        }
        let Some(&first) = found.first() else { return Ok(None) };
        let differs = |it: &Resource| {
            it.name() != first.name() || (is_pair && it.namespace() != first.namespace())
        };
        let Some(other) = found.into_iter().find(|it| differs(it)) else { return Ok(Some(first)) };
        Err(Diagnostic::error(format!("this could mean the {} or the {}", first.id(), other.id()))
            .help("give those two different names in their own files"))
    }
}
