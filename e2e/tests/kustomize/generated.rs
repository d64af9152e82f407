//! Seeded random kustomizations. `CAULK_E2E_SEED` picks others.

use std::collections::BTreeSet;

use crate::grammar::{Known, Writer, in_blocks};
use crate::judge::{Verdict, compare};
use crate::origins::{GIT, WEB};
use crate::programs;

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

const OUTSIDE: &[&str] = &[
    "helmCharts",
    "helmCharts",
    "helmGlobals",
    "helmChartInflationGenerator",
    "installed-generators",
    "installed-transformers",
    "function-generators",
    "function-transformers",
    "namespace",
    "namePrefix",
    "configMapGenerator",
    "buildMetadata",
];

/// What adds a label or an annotation, and what may then change it.
const RELABELLING: &[&str] = &[
    "commonLabels",
    "commonLabels",
    "labels",
    "labels",
    "commonAnnotations",
    "label-patches",
    "label-replacements",
    "label-vars",
    "patchesJson6902",
    "configMapGenerator",
    "namePrefix",
    "buildMetadata",
];

/// Cases of one sort.
#[derive(Clone, Copy)]
struct Family {
    /// Rules of the grammar. Each gives the field that its name ends in.
    fields: &'static [&'static str],
    count: u64,
    /// Whether its cases have remote files, charts and plugins.
    reaches_out: bool,
}

struct Case {
    writer: Writer,
    known: Vec<Known>,
    family: Family,
    used: BTreeSet<&'static str>,
}

impl Case {
    fn new(seed: u64, family: Family) -> Self {
        let mut case =
            Self { writer: Writer::new(seed), known: Vec::new(), family, used: BTreeSet::new() };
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
        if self.family.reaches_out {
            programs::add(&mut self.writer);
        }
        if text.contains("../") && self.takes(GIT) {
            text = text.replace("../", &format!("{GIT}//"));
        }
        if objects > 0 {
            let documents: Vec<String> = (0..objects).filter_map(|_| self.object()).collect();
            let file = self.writer.file(&documents.join("---\n"));
            let place = if self.takes(WEB) { format!("{WEB}/{folder}/") } else { String::new() };
            text += &format!("resources: [{place}{file}],");
        }
        let env = self.writer.expand("<E=1|# note\n\n  E=a b |E=\"q\"\nG>\nH=x=y\n");
        self.writer.files.insert(format!("{folder}/one.env"), env);
        for _ in 0..fields + self.writer.random.usize(..=fields) {
            let rule = *self.writer.random.choice(self.family.fields).unwrap();
            let field = rule.rsplit('-').next().unwrap();
            if !text.contains(&format!(" {field}: ")) {
                self.writer.object = self.writer.random.choice(&self.known).unwrap().clone();
                text += &self.writer.expand(&format!(" {field}: @{rule},"));
                self.used.insert(rule);
            }
        }
        self.writer
            .files
            .insert(format!("{folder}/kustomization.yaml"), in_blocks(&format!("{{{text}}}")));
    }

    /// Whether the next files are to come from this origin.
    fn takes(&mut self, origin: &'static str) -> bool {
        let is_taken = self.family.reaches_out && self.writer.random.usize(..3) == 0;
        self.used.extend(is_taken.then_some(origin));
        is_taken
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

fn check(family: Family) {
    let Family { fields, count, reaches_out } = family;
    let seed: u64 = std::env::var("CAULK_E2E_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut built, mut refused, mut reports) = (BTreeSet::new(), 0, Vec::new());
    for number in 0..count {
        let mut case = Case::new(seed * count + number, family);
        let flags =
            case.writer.expand(if reaches_out { "@flags @outside-flags" } else { "@flags" });
        match compare(&case.writer.files, &flags) {
            Verdict::BothBuild => built.extend(case.used),
            Verdict::BothRefuse => refused += 1,
            Verdict::Differ(report) => reports.push(format!("=== {number} {flags}\n{report}")),
        }
    }
    assert!(reports.is_empty(), "{} cases differ:\n{}", reports.len(), reports.concat());
    println!("{refused} of {count} cases were refused by both");
    assert!((1..count * 2 / 3).contains(&refused), "the cases must hold builds and refusals");
    let origins = [GIT, WEB].into_iter().filter(|_| reaches_out);
    assert_eq!(
        built,
        fields.iter().copied().chain(origins).collect(),
        "every field must be in a case that builds"
    );
}

#[test]
fn names_labels_and_generators() {
    check(Family { fields: NAMING, count: 150, reaches_out: false });
}

#[test]
fn patches_replacements_and_built_in_plugins() {
    check(Family { fields: CHANGING, count: 150, reaches_out: false });
}

#[test]
fn labels_that_change_after_they_were_added() {
    check(Family { fields: RELABELLING, count: 100, reaches_out: false });
}

#[test]
fn remote_files_charts_and_programs() {
    check(Family { fields: OUTSIDE, count: 80, reaches_out: true });
}
