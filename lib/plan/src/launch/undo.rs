//! Lines that delete releases and objects. Each can run again, and passes over what has gone.

use caulk_spec::record::{Created, Object};
use caulk_spec::{Program, quote};

use super::{as_shell, objects, words};
use crate::Line;

const NO_SUCH_KIND: &str = "doesn't have a resource type";

/// Keeps one command line well inside the system's limit.
const OBJECTS_AT_ONCE: usize = 200;

pub(super) fn release(name: &str, namespace: Option<&String>) -> Line {
    let command = as_shell(&words(["helm", "uninstall", name], namespace));
    Line {
        program: Program::Shell(tolerating(&command, "release: not found")),
        text: command,
        creates: Vec::new(),
    }
}

/// Each object comes with the live ones that have its kind and name.
pub(super) fn objects(stale: &[(&Object, &[&Object])]) -> Vec<Line> {
    let alike = |(a, a_twins): &(&Object, &[&Object]), (b, b_twins): &(&Object, &[&Object])| {
        (&a.group, &a.kind, &a.namespace) == (&b.group, &b.kind, &b.namespace)
            && a_twins.is_empty()
            && b_twins.is_empty()
    };
    stale.chunk_by(alike).flat_map(|run| run.chunks(OBJECTS_AT_ONCE)).map(delete).collect()
}

fn delete(batch: &[(&Object, &[&Object])]) -> Line {
    let (first, twins) = batch[0];
    // A custom resource must be gone before its operator is. Waiting for any other could deadlock,
    // as for a volume claim whose Pods are deleted later.
    let is_custom = first.group.contains('.') && !first.group.ends_with(".k8s.io");
    let wait = if is_custom { "--timeout=5m" } else { "--wait=false" };
    let mut command =
        words(["kubectl", "delete", "--ignore-not-found", wait], first.namespace.as_ref());
    command.extend(batch.iter().map(|(object, _)| objects::resource(object)));

    // Only the server knows if two records are one object: it may have no namespace, or two groups.
    let mut script = String::new();
    for twin in twins {
        let [own, other] = [first, twin].map(|object| {
            let get = [
                "kubectl",
                "get",
                &objects::resource(object),
                "--ignore-not-found",
                "-o=jsonpath={.metadata.uid}",
            ];
            let get = as_shell(&words(get, object.namespace.as_ref()));
            format!("$({})", tolerating_quietly(&get))
        });
        script +=
            &format!("own={own} && other={other} || exit\n[ \"$own\" != \"$other\" ] || exit 0\n");
    }
    script += &tolerating(&as_shell(&command), NO_SUCH_KIND);
    let names: Vec<String> =
        batch.iter().map(|(object, _)| Created::Object((*object).clone()).to_string()).collect();
    Line {
        text: format!("delete {}", names.join(", ")),
        program: Program::Shell(script),
        creates: Vec::new(),
    }
}

/// Runs `command`, and takes a failure that says `phrase` for success.
fn tolerating(command: &str, phrase: &str) -> String {
    format!(
        "if said=$({command} 2>&1); then [ -z \"$said\" ] || printf '%s\\n' \"$said\"\n\
         else case $said in (*{}*) ;; (*) printf '%s\\n' \"$said\" >&2; exit 1 ;; esac; fi\n",
        quote(phrase)
    )
}

/// Prints what `get` finds, and nothing where the kind is unknown. Warnings stay out of the result.
fn tolerating_quietly(get: &str) -> String {
    format!("{get} 2>/dev/null || {{ {} }}", tolerating(get, NO_SUCH_KIND))
}
