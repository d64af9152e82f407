//! `launch.kube`: one kubectl for each manifest or kustomization.

use std::collections::HashSet;

use caulk_base::Diagnostic;
use caulk_image::App;
use caulk_spec::record::{Created, Object};
use caulk_spec::{KubeAction, KubeLaunch, Program};

use super::objects::{self, DEFINITION};
use super::words::{argument, argv_line, as_csv, as_shell, script_line, words};
use super::{manifests, names};
use crate::files::Folder;
use crate::{Effect, Line};

/// `own` is what the app may change, even under `create`.
pub(super) fn lines(
    launch: &KubeLaunch,
    app: &App,
    folder: &mut Folder<'_>,
    own: &HashSet<&Created>,
) -> Result<Vec<Line>, Diagnostic> {
    let namespace = names::namespace(launch.namespace.as_ref())?;
    let mut lines = Vec::new();
    for manifest in manifests::of(launch, namespace, app, folder)? {
        let file = as_csv(argument(folder, &manifest.path));
        let kubectl = Kubectl { file: &file, namespace, objects: &manifest.objects };
        match launch.action {
            KubeAction::Apply => lines.push(kubectl.apply(manifest.is_large)),
            KubeAction::Create => lines.extend(kubectl.create(own)),
        }
    }
    Ok(lines)
}

/// For one manifest.
struct Kubectl<'a> {
    file: &'a str,
    namespace: Option<&'a String>,
    objects: &'a [Object],
}

impl Kubectl<'_> {
    fn apply(&self, is_large: bool) -> Line {
        let line = |words: Vec<String>| self.making(argv_line(words.clone()), &as_shell(&words));
        let flags = ["--server-side", "--force-conflicts"].map(str::to_owned);
        let on_server = line([self.command("apply"), flags.into()].concat()).program;
        Line { effect: Effect::Apply { on_server, is_large }, ..line(self.command("apply")) }
    }

    fn create(&self, own: &HashSet<&Created>) -> [Line; 2] {
        let is_new = |object: &&Object| !own.contains(&Created::Object((*object).clone()));
        let new = self.objects.iter().filter(is_new).cloned().collect();
        // Only `replace` drops old fields. It fails for a new object, and for one such as a Job,
        // to which the server has added what cannot change.
        let [replace, apply] = ["replace", "apply"].map(|action| as_shell(&self.command(action)));
        let update = format!("{replace} 2>/dev/null || {apply} --server-side --force-conflicts");
        let create = self.making(argv_line(self.command("create")), &update);
        let update = self.making(script_line(String::new(), update.clone()), &update).program;
        [self.absence_check(new), Line { effect: Effect::Create { update }, ..create }]
    }

    fn command(&self, action: &str) -> Vec<String> {
        words(["kubectl", action, "--filename", self.file], self.namespace)
    }

    /// Completes the line that makes the objects. `again` does its work once some of them exist.
    fn making(&self, mut line: Line, again: &str) -> Line {
        // kubectl cannot make an object whose kind is defined in the same breath.
        if let Some(wait) = self.wait_for_definitions() {
            let first = match &line.program {
                Program::Argv(words) => as_shell(words),
                Program::Shell(script) => script.clone(),
            };
            let script = format!(
                "if {first}; then {wait}; else\n\
                 echo 'trying again, once the new kinds are known' >&2\n\
                 {{ {wait}; }} && {{ {again}; }}; fi"
            );
            line = script_line(line.text, script);
        }
        Line { creates: self.objects.iter().cloned().map(Created::Object).collect(), ..line }
    }

    fn wait_for_definitions(&self) -> Option<String> {
        let definitions = self.objects.iter().filter(|object| DEFINITION.is_kind_of(object));
        let resources: Vec<String> = definitions.map(objects::resource).collect();
        let wait = format!("kubectl wait --for=condition=Established {}", as_shell(&resources));
        // It fails at once on a definition that has no conditions yet.
        (!resources.is_empty()).then(|| format!("{wait} 2>/dev/null || {{ sleep 2; {wait}; }}"))
    }

    /// The executor makes this check as it looks at the objects, so nothing is left for a program.
    fn absence_check(&self, new: Vec<Object>) -> Line {
        let text = format!("check that the new objects of {} do not exist", self.file);
        Line { effect: Effect::RequireAbsent(new), ..script_line(text, ":".to_owned()) }
    }
}
