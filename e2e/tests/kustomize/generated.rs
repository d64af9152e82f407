//! Seeded random kustomizations. `CAULK_E2E_SEED` picks others.

use std::collections::BTreeSet;

use crate::grammar::{Known, Writer, in_blocks};
use crate::judge::{Verdict, compare};

const CASES: u64 = 150;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const KINDS: [(&str, &[&str]); 11] = [
    ("v1", &["ConfigMap", "ConfigMap", "Secret", "Service", "Service", "ServiceAccount"]),
    ("v1", &["ConfigMap", "Namespace", "PersistentVolumeClaim", "Pod", "ServiceAccount"]),
    (
        "apps/v1",
        &["Deployment", "Deployment", "Deployment", "Deployment", "DaemonSet", "StatefulSet"],
    ),
    ("batch/v1", &["CronJob", "Job"]),
    (RBAC, &["Role", "ClusterRole", "RoleBinding", "RoleBinding", "ClusterRoleBinding"]),
    ("example.com/v1", &["Widget", "Widget", "Widget", "Widget"]),
    ("networking.k8s.io/v1", &["Ingress", "NetworkPolicy"]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("admissionregistration.k8s.io/v1", &["ValidatingWebhookConfiguration"]),
    ("apiextensions.k8s.io/v1", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io/v1", &["APIService"]),
];
const CLASSES: [(&str, &[&str]); 2] =
    [("scheduling.k8s.io/v1", &["PriorityClass"]), ("storage.k8s.io/v1", &["StorageClass"])];

const NAMING: &[&str] = &[
    "namespace",
    "namespace",
    "namePrefix",
    "namePrefix",
    "nameSuffix",
    "commonLabels",
    "labels",
    "commonAnnotations",
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
    "configurations",
    "crds",
    "vars",
    "generators",
    "buildMetadata",
    "sortOptions",
    "images",
    "imageTags",
];
const CHANGING: &[&str] = &[
    "patches",
    "patches",
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "replacements",
    "replacements",
    "transformers",
    "transformers",
    "validators",
    "replicas",
    "openapi",
    "namespace",
    "namePrefix",
    "configMapGenerator",
    "buildMetadata",
];

struct Case {
    writer: Writer,
    known: Vec<Known>,
    fields: &'static [&'static str],
    used: BTreeSet<&'static str>,
}

impl Case {
    fn new(seed: u64, fields: &'static [&'static str]) -> Self {
        let mut case =
            Self { writer: Writer::new(seed), known: Vec::new(), fields, used: BTreeSet::new() };
        let shape = case.writer.random.usize(..5);
        case.layer(if shape == 0 { "top" } else { "base" }, 7, "", 1);
        match shape {
            0 => {}
            1 => case.layer("top", 2, "bases: [../base],", 2),
            2 => {
                case.layer("part", 1, "kind: Component,", 1);
                case.layer("top", 0, "resources: [../base], components: [../part],", 1);
            }
            3 => {
                case.layer("middle", 0, "resources: [../base],", 1);
                case.layer("top", 0, "resources: [../middle],", 2);
            }
            _ => {
                case.layer(
                    "left",
                    0,
                    "resources: [../base], <namePrefix|nameSuffix>: l, <namespace: one,|>",
                    0,
                );
                case.layer(
                    "right",
                    0,
                    "resources: [../base], namePrefix: r, <namespace: two,|>",
                    0,
                );
                case.layer("top", 1, "bases: [../left, ../right],", 1);
            }
        }
        case
    }

    /// Writes a kustomization with so many objects of its own, and about so many more fields.
    fn layer(&mut self, folder: &str, objects: usize, fixed: &str, fields: usize) {
        folder.clone_into(&mut self.writer.folder);
        let mut text = self.writer.expand(fixed);
        if objects > 0 {
            let documents: Vec<String> = (0..objects).filter_map(|_| self.object()).collect();
            text += &format!("resources: [{}],", self.writer.file(&documents.join("---\n")));
        }
        let env = self.writer.expand("<E=1|# note\n\n  E=a b |E=\"q\"\nG>\nH=x=y\n");
        self.writer.files.insert(format!("{folder}/one.env"), env);
        for _ in 0..fields + self.writer.random.usize(..=fields) {
            let field = *self.writer.random.choice(self.fields).unwrap();
            if !text.contains(&format!(" {field}: ")) {
                self.writer.object = self.writer.random.choice(&self.known).unwrap().clone();
                text += &self.writer.expand(&format!(" {field}: @{field},"));
                self.used.insert(field);
            }
        }
        self.writer
            .files
            .insert(format!("{folder}/kustomization.yaml"), in_blocks(&format!("{{{text}}}")));
    }

    fn object(&mut self) -> Option<String> {
        let kinds = KINDS
            .iter()
            .chain(&CLASSES)
            .flat_map(|(api, kinds)| kinds.iter().map(|kind| (*api, *kind)));
        let (api, kind) = self.writer.random.choice(kinds.collect::<Vec<_>>())?;
        let (name, namespace) =
            (self.writer.expand("@name"), self.writer.expand("<||||one|default>"));
        if self.known.iter().any(|known| known.kind == kind && known.name == name) {
            return None;
        }
        let place =
            if namespace.is_empty() { String::new() } else { format!("namespace: {namespace},") };
        let flow = self.writer.expand(&format!("{{apiVersion: {api}, kind: {kind}, metadata: {{name: {name}, {place} @more}}, @{kind}}}"));
        self.known.push(Known { api, kind, name, namespace });
        Some(in_blocks(&flow))
    }
}

fn check(fields: &'static [&'static str]) {
    let seed: u64 = std::env::var("CAULK_E2E_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut built, mut refused, mut reports) = (BTreeSet::new(), 0, Vec::new());
    for number in 0..CASES {
        let case = Case::new(seed * CASES + number, fields);
        match compare(&case.writer.files) {
            Verdict::BothBuild => built.extend(case.used),
            Verdict::BothRefuse => refused += 1,
            Verdict::Differ(report) => reports.push(format!("=== {number}\n{report}")),
        }
    }
    assert!(reports.is_empty(), "{} cases differ:\n{}", reports.len(), reports.concat());
    println!("{refused} of {CASES} cases were refused by both");
    assert!((1..CASES * 2 / 3).contains(&refused), "the cases must hold builds and refusals");
    assert_eq!(
        built,
        fields.iter().copied().collect(),
        "every field must be in a case that builds"
    );
}

#[test]
fn names_labels_and_generators() {
    check(NAMING);
}

#[test]
fn patches_replacements_and_plugins() {
    check(CHANGING);
}
