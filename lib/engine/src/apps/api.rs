//! Reads and patches objects with a host's kubectl or helm, in the env that a launch runs in.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, Limits};
use caulk_host::{Answer, Host, Place, Program, ScratchFile};
use caulk_objects::live::{CLAIM, Live, NAMESPACE, resource};
use caulk_objects::manifest::Declared;
use caulk_plan::{Effect, Line, Task};
use caulk_spec::record::Object;
use caulk_spec::{Env, require_secret};
use serde_json::{Value, json};

use super::kubeconfig::{self, Endpoint};
use super::{Fault, Result};
use crate::execute::with_first_on_path;

/// This many objects keep one command line well inside the system's limit.
pub(super) const OBJECTS_AT_ONCE: usize = 200;

/// kubectl and helm print one of these when the API server does not know a kind.
const NO_SUCH_KIND: [&str; 2] = ["doesn't have a resource type", "unable to get apiresource"];

/// Prints the kubeconfig. kubectl leaves the credentials out, so the files themselves are sent only
/// by a host that has no kubectl.
const PRINT_KUBECONFIG: &str = r#"
if command -v kubectl >/dev/null; then exec kubectl config view --output json; fi
set -f; IFS=:
for file in $KUBECONFIG; do if [ -f "$file" ]; then cat "$file"; printf '\n---\n'; fi; done"#;

const HELM_UNLESS_KUBECTL: &str = "command -v kubectl >/dev/null || helm version --short";

/// With this chart, helm reads objects on a host that has no kubectl.
const LOOKUP_CHART: [(&str, &str); 2] = [
    ("chart/Chart.yaml", "{apiVersion: v2, name: lookup, version: 1.0.0}"),
    (
        "chart/templates/found.yaml",
        "{{- $found := list }}
{{- range .Values.wanted }}
{{- $found = append $found (lookup .apiVersion .kind .namespace .name) }}
{{- end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: caulk-lookup}}
# found: {{ toJson $found }}
",
    ),
];

/// The tools and the API server with which a host reaches Kubernetes under one env.
#[derive(Clone)]
pub(crate) struct Access {
    pub(super) env: Vec<(String, String)>,
    /// A folder that comes first on the PATH.
    pub(super) wrappers: Option<String>,
    /// The API server that the kubeconfig selects, or the reason why it selects none.
    pub(super) endpoint: std::result::Result<Endpoint, String>,
    pub(super) has_kubectl: bool,
    /// helm's major and minor version. It is only looked up where helm will be run.
    pub(super) helm: Option<(u32, u32)>,
    /// A context that helm is given, and kubectl must therefore be given too.
    helm_context: Option<String>,
    helm_namespace: Option<String>,
}

pub(crate) struct Api<'a> {
    pub(crate) host: &'a mut Host,
    pub(crate) access: &'a Access,
    pub(crate) limits: &'a Limits,
}

impl Access {
    pub(crate) fn of_task(host: &mut Host, task: &Task, limits: &Limits) -> Result<Self> {
        let access = Self::find(host, &task.env, task.uses_helm(), limits)?;
        let uses_kubectl =
            |line: &Line| !(line.effect.uses_helm() || line.effect == Effect::Unknown);
        let helm_only = ["HELM_KUBECONTEXT", "HELM_KUBEAPISERVER"]
            .into_iter()
            .find(|key| task.env.contains(key));
        if let Some(key) =
            helm_only.filter(|_| task.uses_helm() && task.lines.iter().any(uses_kubectl))
        {
            let own = Self::find(host, &task.env, false, limits)?;
            if own.endpoint != access.endpoint {
                let message = format!("{key} leads the app's helm elsewhere than its kubectl");
                let help = format!("choose the cluster with KUBECONFIG, and leave {key} out");
                return Err(Diagnostic::error(message).help(help).into());
            }
        }
        Ok(access)
    }

    pub(super) fn find(
        host: &mut Host,
        env: &Env,
        for_helm: bool,
        limits: &Limits,
    ) -> Result<Self> {
        let given = |key| env.get(key).filter(|value| !value.is_empty());
        let [helm_context, helm_server] =
            ["HELM_KUBECONTEXT", "HELM_KUBEAPISERVER"].map(|key| given(key).filter(|_| for_helm));
        let version = if for_helm { "helm version --short" } else { HELM_UNLESS_KUBECTL };
        let scripts = [PRINT_KUBECONFIG, "command -v kubectl", version];
        let programs = scripts.map(|script| Program::Shell(script.to_owned()));
        // `status` must work when this machine lacks a secret, unless that secret selects the
        // cluster.
        let mut exported = env.exported();
        let chooses = |key: &str| key == "KUBECONFIG" || key.starts_with("HELM_");
        exported
            .iter()
            .filter(|(key, _)| chooses(key))
            .try_for_each(|(_, it)| require_secret(it))?;
        exported.retain(|(_, value)| require_secret(value).is_ok());
        let answers = host.query(Place::Folder("/"), &exported, &programs)?;
        let mut endpoint = if answers[0].succeeded {
            kubeconfig::endpoint(&answers[0].stdout, helm_context.as_deref(), limits)
        } else {
            Err(answers[0].stderr.trim().to_owned())
        };
        if let Some(server) = &helm_server {
            let namespace = endpoint.map_or("default".to_owned(), |it| it.namespace);
            let server = kubeconfig::without_login(server);
            endpoint = Ok(Endpoint { server, context: String::new(), namespace });
        }
        Ok(Self {
            env: exported,
            wrappers: None,
            endpoint,
            has_kubectl: answers[1].succeeded && helm_server.is_none(),
            helm: major_and_minor(&answers[2].stdout),
            helm_context,
            helm_namespace: given("HELM_NAMESPACE"),
        })
    }

    /// Where kubectl puts an object that names no namespace.
    pub(super) fn namespace(&self) -> &str {
        self.endpoint.as_ref().map_or("default", |endpoint| &endpoint.namespace)
    }

    /// Where helm puts a release that names no namespace.
    pub(super) fn helm_namespace(&self) -> &str {
        self.helm_namespace.as_deref().unwrap_or(self.namespace())
    }

    pub(super) fn variable(&self, key: &str) -> Option<&str> {
        self.env.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn kubectl(&self, words: &[&str], namespace: Option<&String>) -> Vec<String> {
        let namespace = namespace.map(|name| format!("--namespace={name}"));
        let context = self.helm_context.as_ref().map(|name| format!("--context={name}"));
        let words =
            ["kubectl", "--request-timeout=30s"].iter().chain(words).map(|word| (*word).to_owned());
        words.chain(namespace).chain(context).collect()
    }
}

impl Api<'_> {
    pub(super) fn run(
        &mut self,
        place: Place<'_>,
        commands: Vec<Vec<String>>,
    ) -> Result<Vec<Answer>> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        let wrappers = self.access.wrappers.as_deref();
        let program = |words| with_first_on_path(wrappers, Program::Argv(words));
        let programs: Vec<Program> = commands.into_iter().map(program).collect();
        Ok(self.host.query(place, &self.access.env, &programs)?)
    }

    /// Fetches those of the objects that exist.
    pub(super) fn get(&mut self, wanted: &[&Declared]) -> Result<Vec<Live>> {
        if !self.access.has_kubectl && wanted.iter().all(|it| !it.api_version.is_empty()) {
            return self.look_up(wanted);
        }
        // One unknown kind fails a whole `kubectl get`, so a failed batch is retried kind by kind.
        let together = batches(wanted, |it| it.object.namespace.clone());
        let (mut found, failed) = self.get_batches(&together)?;
        let apart = batches(&failed, |it| Object { name: String::new(), ..it.object.clone() });
        found.extend(self.get_batches(&apart)?.0);
        Ok(found)
    }

    /// Returns the objects found, and the objects of each batch that failed on an unknown kind.
    fn get_batches<'d>(
        &mut self,
        batches: &[Vec<&'d Declared>],
    ) -> Result<(Vec<Live>, Vec<&'d Declared>)> {
        let command = |batch: &Vec<&Declared>| {
            let fixed = ["get", "--ignore-not-found", "--output=json", "--show-managed-fields"];
            let mut words = self.access.kubectl(&fixed, batch[0].object.namespace.as_ref());
            words.push("--".to_owned());
            words.extend(batch.iter().map(|it| resource(&it.object)));
            words
        };
        let answers = self.run(Place::Folder("/"), batches.iter().map(command).collect())?;
        let mut found = Vec::new();
        let mut failed = Vec::new();
        for (batch, answer) in batches.iter().zip(answers) {
            if lacks_kind(&answer) {
                failed.extend(batch);
            } else {
                found.extend(objects_in(&output("kubectl get", answer)?)?);
            }
        }
        Ok((found, failed))
    }

    /// Fetches objects with helm's `lookup`. An empty name stands for all the objects of a kind in
    /// a namespace.
    fn look_up(&mut self, wanted: &[&Declared]) -> Result<Vec<Live>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = Vec::from(LOOKUP_CHART.map(|(path, text)| scratch_file(path, text)));
        let mut commands = Vec::new();
        for batch in batches(wanted, |it| (it.api_version.clone(), it.object.kind.clone())) {
            let item = |Declared { object, api_version, .. }: &Declared| {
                let Object { kind, name, namespace, .. } = object;
                let namespace = namespace.as_deref().unwrap_or_default();
                json!({"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name})
            };
            let values = json!({"wanted": batch.into_iter().map(item).collect::<Vec<_>>()});
            let path = format!("./{}.json", commands.len());
            files.push(scratch_file(&path, &values.to_string()));
            let words = ["helm", "template", "./chart", "--dry-run=server", "--values", &path];
            commands.push(Vec::from(words.map(str::to_owned)));
        }
        let mut found = Vec::new();
        for answer in self.run(Place::Scratch(&files), commands)? {
            if lacks_kind(&answer) {
                continue;
            }
            let text = output("helm's lookup, which stands in for kubectl,", answer)?;
            let json = text.lines().find_map(|line| line.strip_prefix("# found: "));
            found.extend(objects_in(json.unwrap_or(&text))?);
        }
        Ok(found)
    }

    /// The UID of `kube-system`, or `None` if this user or this host's tools cannot read it.
    pub(super) fn cluster_uid(&mut self) -> Result<Option<String>> {
        let found = if self.access.has_kubectl {
            self.get_as_told(&["namespace", "kube-system"], None)
        } else if self.access.helm >= Some((3, 13)) {
            self.look_up(&[&core(NAMESPACE, None, "kube-system")])
        } else {
            Ok(Vec::new())
        };
        Ok(unless_forbidden(found)?.first().and_then(Live::uid).map(str::to_owned))
    }

    /// The volume claims of a namespace, as far as this user may see them.
    pub(super) fn claims(&mut self, namespace: &String) -> Result<Vec<Live>> {
        unless_forbidden(if self.access.has_kubectl {
            self.get_as_told(&[CLAIM], Some(namespace))
        } else {
            self.look_up(&[&core(CLAIM, Some(namespace), "")])
        })
    }

    fn get_as_told(&mut self, words: &[&str], namespace: Option<&String>) -> Result<Vec<Live>> {
        let command = self.access.kubectl(&[&["get", "--output=json"], words].concat(), namespace);
        let answer = self.run(Place::Folder("/"), vec![command])?.remove(0);
        objects_in(&output("kubectl get", answer)?)
    }

    /// Applies each merge patch to its object. An object that no longer exists is skipped.
    pub(crate) fn patch(&mut self, patches: &[(Object, Value)]) -> Result<()> {
        if let Some((object, _)) = patches.first().filter(|_| !self.access.has_kubectl) {
            let message = format!("{} must be kept from helm or handed to it", resource(object));
            return Err(Diagnostic::error(format!("{message}, and the host has no kubectl"))
                .help("install kubectl beside helm, and give the same command again")
                .into());
        }
        let mut files = Vec::new();
        let mut commands = Vec::new();
        for (number, (object, patch)) in patches.iter().enumerate() {
            let path = format!("./{number}.json");
            let resource = resource(object);
            files.push(scratch_file(&path, &patch.to_string()));
            let words = [
                "patch",
                &resource,
                "--type=merge",
                "--field-manager=caulk",
                "--patch-file",
                &path,
            ];
            commands.push(self.access.kubectl(&words, object.namespace.as_ref()));
        }
        let answers = self.run(Place::Scratch(&files), commands)?.into_iter();
        let mut remaining = answers.filter(|answer| !answer.stderr.contains("(NotFound)"));
        remaining.try_for_each(|answer| output("kubectl patch", answer).map(drop))
    }
}

/// What a program printed, if it succeeded.
pub(super) fn output(program: &str, answer: Answer) -> Result<String> {
    if answer.succeeded {
        return Ok(answer.stdout);
    }
    // kubectl logs each of its retries before it says what is wrong.
    let is_log = |line: &&str| line.contains("memcache.go:") || line.starts_with("level=DEBUG");
    let lines: Vec<&str> = answer.stderr.trim().lines().filter(|line| !is_log(line)).collect();
    Err(Diagnostic::error(format!("{program} failed: {}", lines.join("\n"))).into())
}

fn lacks_kind(answer: &Answer) -> bool {
    !answer.succeeded && NO_SUCH_KIND.iter().any(|phrase| answer.stderr.contains(phrase))
}

fn unless_forbidden(found: Result<Vec<Live>>) -> Result<Vec<Live>> {
    match found {
        Err(Fault::Cluster(error)) if error.message.contains("is forbidden") => Ok(Vec::new()),
        found => found,
    }
}

pub(super) fn objects_in(json: &str) -> Result<Vec<Live>> {
    if json.trim().is_empty() {
        return Ok(Vec::new());
    }
    let value = serde_json::from_str(json).map_err(|error| {
        Diagnostic::error(format!("the objects that the host printed are not JSON: {error}"))
    })?;
    Ok(Live::all_in(value))
}

fn batches<'d, K: Ord>(
    wanted: &[&'d Declared],
    key: impl Fn(&Declared) -> K,
) -> Vec<Vec<&'d Declared>> {
    let mut alike: BTreeMap<K, Vec<&Declared>> = BTreeMap::new();
    wanted.iter().for_each(|it| alike.entry(key(it)).or_default().push(it));
    alike.values().flat_map(|all| all.chunks(OBJECTS_AT_ONCE)).map(<[_]>::to_vec).collect()
}

pub(super) fn core(kind: &str, namespace: Option<&String>, name: &str) -> Declared {
    let kind = kind.to_owned();
    let name = name.to_owned();
    let namespace = namespace.cloned();
    let object = Object { group: String::new(), kind, namespace, name };
    Declared { api_version: "v1".to_owned(), ..Declared::from(&object) }
}

pub(super) fn scratch_file(path: &str, text: &str) -> ScratchFile {
    ScratchFile::Plain { path: path.to_owned(), mode: 0o600, bytes: text.into() }
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim().trim_start_matches('v').split(['.', '+', '-']);
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
