//! The order of a build: gather each kustomization's objects, change them, and finish them.

pub(crate) mod builtins;
mod fields;
mod finish;
mod load;
mod plugins;

use std::rc::Rc;
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use crate::config::{Config, from_crds};
use crate::context::Context;
use crate::files::Root;
use crate::model::{Kustomization, Text, decode};
use crate::resource::{Origin, Resources, read};
use crate::transform::vars::Vars;
use crate::{EntryKind, Output, Result, remote};

pub(crate) fn run(root: Root<'_>) -> Result<Output> {
    let mut context = Context::new(root.options.limits);
    let mut layer = Layer::load(root, &mut context)?;
    layer.origin = (!layer.file.build_metadata.is_empty()).then(Origin::default);
    let mut gathered = Gathered::default();
    layer.build(&mut gathered, &mut context)?;
    finish::finish(&layer, gathered, context)
}

/// One kustomization of a build.
struct Layer<'a> {
    root: Root<'a>,
    file: Kustomization,
    file_name: String,
    /// Where its folder is, if the build reports origins.
    origin: Option<Origin>,
    /// For its charts: its own namespace, or else that of the nearest overlay that has one.
    namespace: String,
}

/// The objects and settings that a kustomization passes to its overlay.
#[derive(Default)]
struct Gathered {
    resources: Resources,
    config: Option<Arc<Config>>,
    vars: Vars,
}

impl Gathered {
    fn add_config(&mut self, more: Arc<Config>) -> Result<()> {
        let builtin = Config::builtin();
        let is_builtin = |config: &Arc<Config>| Arc::ptr_eq(config, &builtin);
        self.config = Some(match self.config.take() {
            old if is_builtin(&more) && old.as_ref().is_none_or(is_builtin) => more,
            old => {
                let old = old.map(Arc::unwrap_or_clone).unwrap_or_default();
                Arc::new(old.merged(Arc::unwrap_or_clone(more))?)
            }
        });
        Ok(())
    }

    fn config(&self) -> Arc<Config> {
        self.config.clone().unwrap_or_else(Config::builtin)
    }
}

impl Layer<'_> {
    /// `gathered` is empty for a base, and holds the parent's objects for a component.
    fn build(&self, gathered: &mut Gathered, context: &mut Context) -> Result<()> {
        let bases = self.file.bases.iter().flat_map(|bases| bases.iter());
        for entry in self.file.resources.iter().chain(bases) {
            self.gather(entry, gathered, context)?;
        }
        self.configure(gathered, context)?;
        self.generate(&mut gathered.resources, context)?;
        self.run_generators(&mut gathered.resources, context)?;
        for entry in &self.file.components {
            let component = self.enter(entry, true, context);
            let built = component.and_then(|component| component.build(gathered, context));
            built.map_err(|error| reached_through(error, entry))?;
        }
        let config = gathered.config();
        self.transform(&mut gathered.resources, &config, context)?;
        self.run_transformers(&mut gathered.resources, context)?;
        self.run_validators(&mut gathered.resources, context)?;
        let mut vars = self.file.vars.iter().flat_map(|vars| vars.iter());
        vars.try_for_each(|var| gathered.vars.declare(var, &mut gathered.resources))
    }

    /// Adds the objects of a file, or of another kustomization.
    fn gather(&self, entry: &Text, gathered: &mut Gathered, context: &mut Context) -> Result<()> {
        let result = match self.root.kind(entry) {
            Some(EntryKind::File) => self.gather_file(entry, gathered, context),
            None if remote::is_url(entry) => self.gather_url(entry, gathered, context),
            _ => self.gather_base(entry, gathered, context),
        };
        result.map_err(|error| reached_through(error, entry))
    }

    /// A URL may be a file or a repository. An error that points into its text shows that it was a
    /// file.
    fn gather_url(&self, url: &str, gathered: &mut Gathered, context: &mut Context) -> Result<()> {
        let Err(as_file) = self.gather_file(url, gathered, context) else { return Ok(()) };
        self.gather_base(url, gathered, context).map_err(|as_base| {
            if !as_base.labels.is_empty() {
                as_base
            } else if as_file.labels.is_empty() && as_file.message != as_base.message {
                let message =
                    format!("{}; and as a repository: {}", as_file.message, as_base.message);
                Diagnostic { message, ..as_file }
            } else {
                as_file
            }
        })
    }

    fn gather_file(
        &self,
        path: &str,
        gathered: &mut Gathered,
        context: &mut Context,
    ) -> Result<()> {
        let source = self.root.source(path)?;
        let documents = read::documents(&source, &context.limits, &mut context.warnings)?;
        let origin = self.origin.as_ref().map(|origin| Rc::new(origin.of_entry(path)));
        let resources = context.resources(documents)?.into_iter();
        gathered.resources.append(resources.map(|it| it.with_origin(origin.clone())).collect())
    }

    fn gather_base(
        &self,
        entry: &str,
        gathered: &mut Gathered,
        context: &mut Context,
    ) -> Result<()> {
        let mut base = Gathered::default();
        self.enter(entry, false, context)?.build(&mut base, context)?;
        gathered.add_config(base.config())?;
        gathered.resources.append(base.resources.into_vec())?;
        gathered.vars.append(base.vars)
    }

    /// Takes in `configurations` and `crds`.
    fn configure(&self, gathered: &mut Gathered, context: &mut Context) -> Result<()> {
        let given = &self.file.configurations;
        let crds = &self.file.crds;
        let mut config = Config::builtin();
        if let Some(first) = given.first() {
            let more =
                self.configs(given, &|node| Ok(decode::<Config>(node)?.sorted()), context)?;
            config =
                Arc::new(Config::clone(&config).merged(more).map_err(|it| it.at(&first.span))?);
        }
        gathered.add_config(config)?;
        if !crds.is_empty() {
            let limit = context.limits.nodes;
            let more = self.configs(crds, &|node| from_crds(node, limit), context)?;
            gathered.add_config(Arc::new(more))?;
        }
        Ok(())
    }

    fn configs(
        &self,
        paths: &[Text],
        read: &dyn Fn(&Node) -> Result<Config>,
        context: &mut Context,
    ) -> Result<Config> {
        paths.iter().try_fold(Config::default(), |config, path| {
            let document = self.root.source(path).and_then(|it| context.first_document(&it));
            let merged = document.and_then(|document| config.merged(read(&document)?));
            merged.map_err(|error| reached_through(error, path))
        })
    }
}

/// Adds a link to the chain of kustomizations in an error. The first link may be its only place.
fn reached_through(error: Diagnostic, entry: &Text) -> Diagnostic {
    let text = if error.labels.is_empty() { "" } else { "reached from here" };
    error.label(&entry.span, text)
}
