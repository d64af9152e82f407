//! Lines that delete releases and objects. Each can run again, and passes over what has gone.

use caulk_spec::record::{Created, Object};

use super::objects::{self, NO_SUCH_KIND};
use super::words::{as_shell, script_line, tolerating, words};
use crate::{Effect, Line, Release};

/// Keeps one command line well inside the system's limit.
const OBJECTS_AT_ONCE: usize = 200;

pub(super) struct Stale<'a> {
    pub(super) object: &'a Object,
    /// The live objects that have its kind and name.
    pub(super) twins: &'a [&'a Object],
}

pub(super) fn release(name: &str, namespace: Option<&String>) -> Line {
    let command = as_shell(&words(["helm", "uninstall", name], namespace));
    let line = script_line(command.clone(), tolerating(&command, "release: not found"));
    let release = Release { name: name.to_owned(), namespace: namespace.cloned() };
    Line { effect: Effect::Uninstall(release), ..line }
}

pub(super) fn objects(stale: &[Stale<'_>]) -> Vec<Line> {
    let alike = |a: &Stale<'_>, b: &Stale<'_>| {
        let has_twins = !(a.twins.is_empty() && b.twins.is_empty());
        let a = a.object;
        let b = b.object;
        (&a.group, &a.kind, &a.namespace) == (&b.group, &b.kind, &b.namespace) && !has_twins
    };
    stale.chunk_by(alike).flat_map(|run| run.chunks(OBJECTS_AT_ONCE)).map(delete).collect()
}

fn delete(batch: &[Stale<'_>]) -> Line {
    let Stale { object: first, twins } = batch[0];
    // Only the server knows if two records are one object: it may have no namespace, or two groups.
    let mut script = String::new();
    for twin in twins {
        let [own, other] = [first, twin].map(objects::print_uid);
        script += &format!(
            "own=$({own}) && other=$({other}) || exit\n[ \"$own\" != \"$other\" ] || exit 0\n"
        );
    }
    let objects: Vec<&Object> = batch.iter().map(|stale| stale.object).collect();
    script += &deletion(&objects);
    let objects: Vec<Object> = objects.into_iter().cloned().collect();
    let names: Vec<String> =
        objects.iter().map(|object| Created::Object(object.clone()).to_string()).collect();
    let line = script_line(format!("delete {}", names.join(", ")), script);
    Line { effect: Effect::Delete(objects), ..line }
}

/// The objects are of one kind, and in one namespace.
pub(super) fn deletion(objects: &[&Object]) -> String {
    let Some(first) = objects.first() else { return ":".to_owned() };
    // A custom resource must be gone before its operator is. Waiting for any other could deadlock,
    // as for a volume claim whose Pods are deleted later.
    let is_custom = first.group.contains('.') && !first.group.ends_with(".k8s.io");
    let wait = if is_custom { "--timeout=5m" } else { "--wait=false" };
    let mut command =
        words(["kubectl", "delete", "--ignore-not-found", wait], first.namespace.as_ref());
    command.extend(objects.iter().map(|object| objects::resource(object)));
    tolerating(&as_shell(&command), NO_SUCH_KIND)
}
