//! One SSH host with kubectl and helm, and a namespace of its own on the shared API server.

use std::ops::Deref;

use caulk_e2e::{ApiServer, Helm, Outcome, Site};
use serde_json::Value;

/// Its ConfigMap is named after the release, and holds the values under `data`.
pub(crate) const CHART: [(&str, &str); 3] = [
    ("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
    ("web/values.yaml", "data: {colour: red}"),
    (
        "web/templates/settings.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata: {{ toJson .Values.data }}",
    ),
];

/// Derefs to its site. In the texts that it is given, `<ns>` stands for the namespace.
pub(crate) struct Cluster {
    site: Site,
    namespace: &'static str,
}

impl Cluster {
    pub(crate) fn start(namespace: &'static str) -> Self {
        Self::with_helm(namespace, Helm::V4)
    }

    pub(crate) fn with_helm(namespace: &'static str, helm: Helm) -> Self {
        Self::at(Site::start(1), namespace, helm)
    }

    pub(crate) fn at(site: Site, namespace: &'static str, helm: Helm) -> Self {
        let cluster = Self { site, namespace };
        ApiServer::shared().equip(&cluster.hosts, &cluster[0], helm);
        cluster.kubectl("create namespace <ns>").succeeds();
        cluster
    }

    /// Builds an image from these Kubefile lines and files.
    #[track_caller]
    pub(crate) fn build(&self, image: &str, lines: &str, files: &[(&str, &str)]) {
        let filled: Vec<_> = files.iter().map(|(name, text)| (*name, self.named(text))).collect();
        let files: Vec<_> = filled.iter().map(|(name, text)| (*name, text.as_str())).collect();
        self.caulk.build(image, &self.named(&format!("FROM scratch\n{lines}")), &files);
    }

    #[track_caller]
    pub(crate) fn apply(&self, spec: &str) -> Outcome {
        self.site.apply(&self.named(spec))
    }

    /// As [`Self::apply`], with a yes to all removals.
    #[track_caller]
    pub(crate) fn apply_yes(&self, spec: &str) -> Outcome {
        self.clusterfile(&self.named(spec));
        self.run("apply --yes")
    }

    /// Runs kubectl in the namespace, unless the words name another.
    #[track_caller]
    pub(crate) fn kubectl(&self, words: &str) -> Outcome {
        ApiServer::shared().kubectl(&self.named(&format!("--namespace <ns> {words}")))
    }

    /// The object, or null if there is none.
    #[track_caller]
    pub(crate) fn find(&self, object: &str) -> Value {
        let found = self.kubectl(&format!("get {object} --ignore-not-found -o json")).succeeds();
        if found.stdout.is_empty() { Value::Null } else { found.json() }
    }

    #[track_caller]
    pub(crate) fn get(&self, object: &str) -> Value {
        self.kubectl(&format!("get {object} -o json")).succeeds().json()
    }

    /// Whether the object exists, and is not waiting for a controller to finish deleting it.
    #[track_caller]
    pub(crate) fn has(&self, object: &str) -> bool {
        let found = self.find(object);
        found.is_object() && found["metadata"]["deletionTimestamp"].is_null()
    }

    /// Tells an object that has survived from one that was made anew.
    #[track_caller]
    pub(crate) fn uid(&self, object: &str) -> Value {
        self.get(object)["metadata"]["uid"].take()
    }

    /// The names of the objects of a kind, in order and joined by spaces.
    #[track_caller]
    pub(crate) fn names(&self, kind: &str) -> String {
        self.kubectl(&format!("get {kind} -o jsonpath={{.items[*].metadata.name}}"))
            .succeeds()
            .stdout
    }

    pub(crate) fn named(&self, text: &str) -> String {
        text.replace("<ns>", self.namespace)
    }
}

impl Deref for Cluster {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

/// A manifest with a ConfigMap for each name.
pub(crate) fn config_maps(names: &[&str]) -> String {
    let document = |name| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  colour: red\n"
        )
    };
    names.iter().map(document).collect::<Vec<_>>().join("---\n")
}

/// No Pod runs here, so a build leaves out the images of [`DEPLOYMENT`] and [`JOB`].
pub(crate) const NO_IMAGES: (&str, &str) = (".sealignore", "a.example/web:1\na.example/job:1\n");

pub(crate) const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: 'a.example/web:1', resources: {limits: {cpu: 0.5}}}]
";

pub(crate) const JOB: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: 'a.example/job:1'}]}}}
";

/// With no controllers, it never becomes ready.
pub(crate) const CLAIM: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";

/// Defines the kind Widget, in a group of the test's own.
pub(crate) const WIDGET_DEFINITION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.<ns>.test}
spec:
  group: <ns>.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
";

pub(crate) const WIDGET: &str = "apiVersion: <ns>.test/v1\nkind: Widget\nmetadata: {name: knob}\n";

/// Each app that `status` lists, as `NAME STATE`.
#[track_caller]
pub(crate) fn app_states(site: &Site) -> Vec<String> {
    let status = site.run("status -o json").succeeds().json();
    let state = |app: &Value| format!("{} {}", app["name"], app["state"]).replace('"', "");
    status["apps"].as_array().expect("a list of apps").iter().map(state).collect()
}
