//! Upgrades the CustomResourceDefinitions in a chart's `crds` folders, which helm only ever creates.

use std::collections::BTreeSet;

use caulk_base::{Limits, Source};
use caulk_host::Place;
use caulk_objects::live::{DEFINITION, Live, resource};
use caulk_objects::manifest::{self, Declared};
use serde_json::Value;

use super::Result;
use super::api::{Api, output, scratch_file};
use super::departures::loss;
use super::review::Review;

/// What the plan calls the loss of fields that stored objects may use.
const FIELDS: &str = "fields of CustomResourceDefinition";

#[derive(Clone)]
pub(crate) struct Definition {
    pub(super) declared: Declared,
    /// The document as the chart has it, so that kubectl reads what helm would.
    text: String,
    value: Value,
    /// False if it may belong to a subchart that is switched off.
    pub(super) is_enabled: bool,
}

/// The definitions among the documents that `helm show crds` prints.
pub(super) fn parse(text: &str, namespace: &str, limits: &Limits) -> Vec<Definition> {
    let definition = |document: &str| {
        let declared = manifest::objects(document, namespace, limits).ok()?.pop()?;
        let source = Source::new("helm's output", document);
        let node =
            caulk_yaml::parse_allowing_repeats(&source, limits, &mut Vec::new()).ok()?.pop()?;
        let value = serde_json::to_value(&node).ok()?;
        let text = document.to_owned();
        (declared.object.kind == DEFINITION).then_some(Definition {
            declared,
            text,
            value,
            is_enabled: false,
        })
    };
    format!("\n{text}").split("\n---").filter_map(definition).collect()
}

impl Review<'_, '_> {
    /// Chooses the definitions that are applied before helm runs.
    pub(super) fn upgrade_definitions(
        &mut self,
        definitions: &[Definition],
        is_installed: bool,
    ) -> Result<()> {
        if !self.api.access.has_kubectl {
            let remark = "the chart's crds are not upgraded, since the host has no kubectl";
            self.verdict
                .remarks
                .extend((is_installed && !definitions.is_empty()).then(|| remark.to_owned()));
            return Ok(());
        }
        let found = self.api.get(&definitions.iter().map(|it| &it.declared).collect::<Vec<_>>())?;
        for definition in definitions {
            let name = &definition.declared.object.name;
            let Some(live) = found.iter().find(|live| live.object.name == *name) else {
                // helm creates those of a new release itself.
                if is_installed && definition.is_enabled {
                    self.verdict.definitions.push(definition.clone());
                }
                continue;
            };
            let id = live.id();
            let has_other_holder =
                live.release().is_some() || self.ledger.held.has(&id, self.api.access);
            if has_other_holder || !live.managers().any(|entry| entry["manager"] == "helm") {
                let remark = format!("{id} is left as it is, since no chart's crds made it");
                self.verdict.remarks.push(remark);
                continue;
            }
            let drops_fields = !fields(&live.value).is_subset(&fields(&definition.value));
            if drops_fields && self.api.has_objects_of(live)? {
                // Two charts may ship one definition, and a newcomer must not take the other's back.
                if !is_installed {
                    let remark =
                        format!("{id} is left as it is, since the chart's has fewer fields");
                    self.verdict.remarks.push(remark);
                    continue;
                }
                self.verdict.losses.push(loss(FIELDS, &id));
            }
            self.verdict.definitions.push(definition.clone());
        }
        Ok(())
    }
}

impl Api<'_> {
    /// Applies them under helm's name, so that a later `helm install` meets no conflict.
    pub(crate) fn apply_definitions(&mut self, definitions: &[Definition]) -> Result<()> {
        let texts: Vec<&str> = definitions.iter().map(|it| it.text.as_str()).collect();
        let files = [scratch_file("./crds.yaml", &texts.join("\n---"))];
        let apply = self.access.apply_as_helm("./crds.yaml", None);
        let answer = self.run(Place::Scratch(&files), vec![apply])?.remove(0);
        output("upgrading the chart's crds with kubectl", answer)?;

        let mut wait = self.access.kubectl(&["wait", "--for=condition=Established"], None);
        wait.extend(definitions.iter().map(|it| resource(&it.declared.object)));
        let mut answer = self.run(Place::Folder("/"), vec![wait.clone()])?.remove(0);
        if !answer.succeeded {
            // kubectl fails at once on a definition that has no conditions yet.
            let pause = vec!["sleep".to_owned(), "2".to_owned()];
            answer = self.run(Place::Folder("/"), vec![pause, wait])?.remove(1);
        }
        output("waiting for the chart's crds", answer).map(drop)
    }

    /// Objects that cannot be listed, as when a conversion webhook is down, are taken to exist.
    fn has_objects_of(&mut self, definition: &Live) -> Result<bool> {
        let words = ["get", "--all-namespaces", "--output=name"];
        let mut list = self.access.kubectl(&words, None);
        list.extend(["--".to_owned(), definition.object.name.clone()]);
        let answer = self.run(Place::Folder("/"), vec![list])?.remove(0);
        Ok(!answer.succeeded || !answer.stdout.trim().is_empty())
    }
}

/// The paths of the fields in any version of a definition. The server drops all others from the
/// objects of its kind.
fn fields(definition: &Value) -> BTreeSet<String> {
    fn collect(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            collect(field, &path, found);
            found.insert(path);
        }
        for key in ["items", "additionalProperties"] {
            if let Some(element) = schema.get(key) {
                collect(element, &format!("{path}[]"), found);
            }
        }
    }
    let mut found = BTreeSet::new();
    for version in definition["spec"]["versions"].as_array().into_iter().flatten() {
        collect(&version["schema"]["openAPIV3Schema"], "", &mut found);
    }
    found
}
