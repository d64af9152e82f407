//! The generators and transformers that have fields of their own, in the order in which they run.

use std::rc::Rc;

use caulk_base::Span;
use caulk_yaml::Spanned;

use super::Layer;
use crate::config::Config;
use crate::context::Context;
use crate::generate::{Kind, absorb, generate};
use crate::model::{HelmChart, HelmGlobals};
use crate::resource::{Origin, Resource, Resources, Switch};
use crate::transform::{self, Affix, Namespace, patch};
use crate::{Result, helm};

type Step<'a> = &'a mut dyn FnMut(&mut Resources) -> Result<()>;

impl Layer<'_> {
    pub(super) fn generate(&self, resources: &mut Resources, context: &mut Context) -> Result<()> {
        let file = &self.file;
        let shared = self.file.generator_options.as_ref();
        for (kind, plugin, generators) in [
            (Kind::ConfigMap, "ConfigMapGenerator", &file.config_map_generator),
            (Kind::Secret, "SecretGenerator", &file.secret_generator),
        ] {
            for generator in generators {
                generate(kind, generator, shared, &self.root, context)
                    .map(|made| made.with_origin(self.builtin(plugin)))
                    .and_then(|made| absorb(resources, made))
                    .map_err(|error| error.at(&generator.span))?;
            }
        }
        let (globals, charts) = self.charts();
        for Spanned { value: mut chart, span } in charts {
            if chart.namespace.is_empty() {
                chart.namespace.clone_from(&self.namespace);
            }
            let origin = self.builtin("HelmChartInflationGenerator");
            let add = |made: Resource| absorb(resources, made.with_origin(origin.clone()));
            let made = self.inflate(&globals, &chart, context);
            made.and_then(|made| made.into_iter().try_for_each(add)).map_err(|it| it.at(&span))?;
        }
        Ok(())
    }

    pub(super) fn inflate(
        &self,
        globals: &HelmGlobals,
        chart: &HelmChart,
        context: &mut Context,
    ) -> Result<Vec<Resource>> {
        let documents = helm::inflate(&self.root, globals, chart, &mut context.warnings)?;
        let mut made = context.resources(documents)?;
        made.iter_mut().for_each(|resource| resource.turn_on(Switch::FROM_HELM));
        Ok(made)
    }

    fn charts(&self) -> (HelmGlobals, Vec<Spanned<HelmChart>>) {
        let mut globals = HelmGlobals::default();
        let mut charts = self.file.helm_charts.clone();
        for old in &self.file.helm_chart_inflation_generator {
            globals.chart_home.clone_from(&old.chart_home);
            globals.config_home.clone_from(&old.helm_home);
            charts.push(old.clone().map(|old| HelmChart {
                name: old.chart_name,
                version: old.chart_version,
                repo: old.chart_repo_url,
                values_file: old.values,
                values_inline: old.values_local,
                values_merge: old.values_merge,
                release_name: old.release_name,
                ..HelmChart::default()
            }));
        }
        (self.file.helm_globals.clone().unwrap_or(globals), charts)
    }

    pub(super) fn transform(
        &self,
        resources: &mut Resources,
        config: &Config,
        context: &mut Context,
    ) -> Result<()> {
        let file = &self.file;
        let root = &self.root;
        let mut run = |plugin: &str, span: &Option<Span>, step: Step<'_>| -> Result<()> {
            step(resources).map_err(|error| error.at(span))?;
            resources.note_transformer(self.builtin(plugin));
            Ok(())
        };
        if let Some(items) = file.patches_strategic_merge.as_ref().filter(|it| !it.is_empty()) {
            run("PatchStrategicMergeTransformer", &None, &mut |all| {
                patch::apply_strategic_merge(all, items, root, context)
            })?;
        }
        for item in &file.patches {
            run("PatchTransformer", &item.span, &mut |all| patch::apply(all, item, root, context))?;
        }
        if !file.namespace.is_empty() {
            let name = &file.namespace;
            let specs = &config.namespace;
            let namespace = Namespace { name, specs, ..Namespace::default() };
            run("NamespaceTransformer", &name.span, &mut |all| namespace.apply(all))?;
        }
        for (plugin, affix, text, specs) in [
            ("PrefixTransformer", Affix::Prefix, &file.name_prefix, &config.name_prefix),
            ("SuffixTransformer", Affix::Suffix, &file.name_suffix, &config.name_suffix),
        ] {
            if !text.is_empty() {
                run(plugin, &text.span, &mut |all| transform::add_affix(all, affix, text, specs))?;
            }
        }
        for labels in &file.labels {
            run("LabelTransformer", &labels.span, &mut |all| {
                transform::add_pairs(all, &labels.pairs, &transform::label_specs(labels, config)?)
            })?;
        }
        let common = file.common_labels.clone().unwrap_or_default();
        if !file.labels.is_empty() || !common.is_empty() {
            run("LabelTransformer", &common.span, &mut |all| {
                transform::add_pairs(all, &common, &config.common_labels)
            })?;
        }
        let annotations = &file.common_annotations;
        if !annotations.is_empty() {
            run("AnnotationsTransformer", &annotations.span, &mut |all| {
                transform::add_pairs(all, annotations, &config.common_annotations)
            })?;
        }
        for item in file.patches_json6902.iter().flat_map(|items| items.iter()) {
            run("PatchJson6902Transformer", &item.span, &mut |all| {
                patch::apply_json_6902(all, item, root, context)
            })?;
        }
        for item in &file.replicas {
            run("ReplicaCountTransformer", &item.span, &mut |all| {
                transform::set_replicas(all, item, &config.replicas)
            })?;
        }
        for item in file.images.iter().chain(file.image_tags.iter().flat_map(|it| it.iter())) {
            run("ImageTagTransformer", &item.span, &mut |all| {
                transform::set_image(all, item, &config.images)
            })?;
        }
        if !file.replacements.is_empty() {
            run("ReplacementTransformer", &None, &mut |all| {
                file.replacements
                    .iter()
                    .try_for_each(|it| transform::replace(all, it, root, context))
            })?;
        }
        Ok(())
    }

    /// The origin of what a field of this kustomization makes or changes.
    fn builtin(&self, plugin: &str) -> Option<Rc<Origin>> {
        let file = self.origin.as_ref()?.join(&self.file_name);
        Some(Rc::new(file.configuring(["builtin", plugin, "", ""])))
    }
}
