//! The built-in generators and transformers, set up by objects with `apiVersion: builtin`.

use caulk_base::{Diagnostic, did_you_mean};
use caulk_yaml::{Node, Spanned};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Layer;
use crate::context::Context;
use crate::generate::{IamPolicy, Kind, add_hashes, generate};
use crate::model::{
    FieldSpec, Generator, HelmGlobals, Image, Pairs, Patch, PatchOptions, Replacement, Replicas,
    Selector, Text, decode_loosely,
};
use crate::resource::{Resource, Resources};
use crate::transform::{self, Affix, Namespace, Subjects, patch, value_add};
use crate::{Result, tree};

const GENERATORS: [&str; 4] =
    ["ConfigMapGenerator", "SecretGenerator", "HelmChartInflationGenerator", "IAMPolicyGenerator"];
const TRANSFORMERS: [&str; 14] = [
    "AnnotationsTransformer",
    "HashTransformer",
    "ImageTagTransformer",
    "LabelTransformer",
    "NamespaceTransformer",
    "PatchJson6902Transformer",
    "PatchStrategicMergeTransformer",
    "PatchTransformer",
    "PrefixSuffixTransformer",
    "PrefixTransformer",
    "ReplacementTransformer",
    "ReplicaCountTransformer",
    "SuffixTransformer",
    "ValueAddTransformer",
];

/// The kinds that `apiVersion: builtin` may have.
pub fn builtin_plugins() -> impl Iterator<Item = &'static str> {
    GENERATORS.into_iter().chain(TRANSFORMERS)
}

/// The fields of all the transformers. Each reads its own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    field_specs: Option<Vec<FieldSpec>>,
    annotations: Pairs,
    labels: Pairs,
    image_tag: Image,
    unset_only: bool,
    set_role_binding_subjects: Subjects,
    target: Option<Selector>,
    path: Text,
    patch: Text,
    json_op: Text,
    options: Option<PatchOptions>,
    paths: Vec<Text>,
    patches: Text,
    prefix: String,
    suffix: String,
    replacements: Vec<Spanned<Replacement>>,
    replica: Spanned<Replicas>,
    value: String,
    targets: Vec<Spanned<value_add::Target>>,
    target_file_path: String,
}

impl Layer<'_> {
    pub(super) fn builtin_generator(
        &self,
        config: &Resource,
        context: &mut Context,
    ) -> Result<Vec<Resource>> {
        match config.kind() {
            "ConfigMapGenerator" => self.data_generator(Kind::ConfigMap, config, context),
            "SecretGenerator" => self.data_generator(Kind::Secret, config, context),
            "HelmChartInflationGenerator" => {
                let mut chart = config.clone();
                let [chart_home, config_home] = ["chartHome", "configHome"].map(|field| {
                    chart.node.remove(field);
                    tree::text_of(&config.node, field).to_owned()
                });
                let globals = HelmGlobals { chart_home, config_home };
                self.inflate(&globals, &settings(&chart, context)?, context)
            }
            "IAMPolicyGenerator" => {
                let account = settings::<IamPolicy>(config, context)?.service_account()?;
                context.resources(vec![account])
            }
            kind => Err(unknown(kind, "generator", &GENERATORS)),
        }
    }

    fn data_generator(
        &self,
        kind: Kind,
        config: &Resource,
        context: &mut Context,
    ) -> Result<Vec<Resource>> {
        let mut generator: Generator = settings(config, context)?;
        if generator.name.is_empty() {
            config.name().clone_into(&mut generator.name);
        }
        if generator.namespace.is_empty() {
            config.namespace().clone_into(&mut generator.namespace);
        }
        let ignored = std::mem::take(&mut generator.env);
        if !ignored.is_empty() {
            let warning = Diagnostic::warning("`env` has no effect outside a kustomization");
            context.warnings.push(warning.at(&ignored.span).help("list the file under `envs`"));
        }
        Ok(vec![generate(kind, &generator, None, &self.root, context)?])
    }

    pub(super) fn builtin_transformer(
        &self,
        config: &Resource,
        all: &mut Resources,
        context: &mut Context,
    ) -> Result<()> {
        let kind = config.kind();
        if !TRANSFORMERS.contains(&kind) {
            return Err(unknown(kind, "transformer", &TRANSFORMERS));
        }
        let root = &self.root;
        let given: Settings = settings(config, context)?;
        let specs = given.field_specs.as_deref().unwrap_or_default();
        let item = |patch: &Text| Patch {
            path: given.path.clone(),
            patch: patch.clone(),
            target: given.target.clone(),
            options: given.options,
        };
        match kind {
            "AnnotationsTransformer" => transform::add_pairs(all, &given.annotations, specs),
            "HashTransformer" => add_hashes(all),
            "ImageTagTransformer" => transform::set_image(all, &given.image_tag, specs),
            "LabelTransformer" => transform::add_pairs(all, &given.labels, specs),
            "NamespaceTransformer" => {
                let unset_only = given.unset_only;
                let subjects = given.set_role_binding_subjects;
                Namespace { name: config.namespace(), specs, unset_only, subjects }.apply(all)
            }
            "PatchJson6902Transformer" => {
                patch::apply_json_6902(all, &item(&given.json_op), root, context)
            }
            "PatchStrategicMergeTransformer" => {
                let inline = Some(given.patches).filter(|text| !text.is_empty());
                let items: Vec<Text> = given.paths.into_iter().chain(inline).collect();
                patch::apply_strategic_merge(all, &items, root, context)
            }
            "PatchTransformer" => patch::apply(all, &item(&given.patch), root, context),
            "ReplacementTransformer" => given
                .replacements
                .iter()
                .try_for_each(|it| transform::replace(all, it, root, context)),
            "ReplicaCountTransformer" => transform::set_replicas(all, &given.replica, specs),
            "ValueAddTransformer" => self.add_value(given, all, context),
            _ if given.field_specs.is_none() => {
                Err(Diagnostic::error(format!("this {kind} has no `fieldSpecs`"))
                    .help("for names, give `fieldSpecs: [{path: metadata/name}]`"))
            }
            "PrefixTransformer" => transform::add_affix(all, Affix::Prefix, &given.prefix, specs),
            "SuffixTransformer" => transform::add_affix(all, Affix::Suffix, &given.suffix, specs),
            _ => {
                transform::add_affix(all, Affix::Prefix, &given.prefix, specs)?;
                transform::add_affix(all, Affix::Suffix, &given.suffix, specs)
            }
        }
    }

    fn add_value(
        &self,
        mut given: Settings,
        all: &mut Resources,
        context: &mut Context,
    ) -> Result<()> {
        if !given.target_file_path.is_empty() {
            let document = context.first_document(&self.root.source(&given.target_file_path)?)?;
            let more: Settings = decode_loosely(&document, &mut context.warnings)?;
            given.targets.extend(more.targets);
        }
        if given.targets.is_empty() {
            return Err(Diagnostic::error("this ValueAddTransformer has no `targets`"));
        }
        let folder = self.root.folder.file_name().unwrap_or_default().to_string_lossy();
        let value = Some(given.value.trim()).filter(|value| !value.is_empty()).unwrap_or(&folder);
        given.targets.iter().try_for_each(|it| value_add::add_value(all, value, it, context))
    }
}

fn settings<T: DeserializeOwned>(config: &Resource, context: &mut Context) -> Result<T> {
    let mut node: Node = config.node.clone();
    for field in ["apiVersion", "kind", "metadata"] {
        node.remove(field);
    }
    decode_loosely(&node, &mut context.warnings)
}

fn unknown(kind: &str, sort: &str, known: &[&str]) -> Diagnostic {
    Diagnostic::error(format!("`{kind}` is not a built-in {sort}"))
        .help(did_you_mean(kind, known.iter().copied()))
}
