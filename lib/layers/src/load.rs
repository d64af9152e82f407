//! Loads a file, with its parts and bases, into one document.

use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, Source, did_you_mean};
use caulk_yaml::Node;

use crate::environment::no_values;
use crate::values::{decode, unexpected};
use crate::{
    Chain, DEFAULT_ENVIRONMENT, Dialect, Environment, Layers, Overrides, Policy, Seam, is_template,
    split, split_as_yaml,
};

/// The top-level keys that the loader reads. They stay in the document.
pub const LAYERING_KEYS: [&str; 5] =
    ["bases", "environments", "values", "missingFileHandler", "missingFileHandlerConfig"];

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub dialect: &'a dyn Dialect,
    pub source: &'a Arc<Source>,
    /// The absolute folder that its relative paths start from.
    pub folder: &'a Path,
    /// The files that led to it, and the file itself.
    pub chain: &'a Chain,
    pub environment: &'a str,
    /// The value that templates see as `.Namespace`.
    pub namespace: &'a str,
    pub overrides: &'a Overrides,
}

#[derive(Clone)]
pub struct Loaded {
    /// Always a mapping.
    pub document: Node,
    pub environment: Environment,
}

#[derive(Debug)]
pub enum LoadError {
    /// The file does not define this environment. A caller that loads several files may skip it.
    UndefinedEnvironment(Diagnostic),
    Other(Diagnostic),
}

impl From<Diagnostic> for LoadError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Other(diagnostic)
    }
}

impl From<LoadError> for Diagnostic {
    fn from((LoadError::UndefinedEnvironment(cause) | LoadError::Other(cause)): LoadError) -> Self {
        cause
    }
}

impl Layers {
    pub fn load(&self, request: Request<'_>) -> Result<Loaded, LoadError> {
        self.load_over(request, None)
    }

    /// Like [`Self::load`], but the file's values are laid over an `inherited` environment, which it
    /// then need not define.
    pub fn load_over(
        &self,
        request: Request<'_>,
        inherited: Option<&Environment>,
    ) -> Result<Loaded, LoadError> {
        let blank = || Environment::new(request.environment, request.dialect.policy());
        let start = inherited.cloned().unwrap_or_else(blank);
        let is_helmfile = request.dialect.policy() == Policy::Helmfile;
        let loaded = caulk_template::on_deep_stack(&self.settings.limits, || {
            // helmfile gives up at the first part whose environments lack the one in use.
            let wanted = |document: &Node| match environment_names(document).next() {
                Some(_) if is_helmfile => check_defined(document, request),
                _ => Ok(()),
            };
            self.file(request, start, &wanted)
        })??;
        if !is_helmfile || (request.overrides.is_empty() && inherited.is_none()) {
            check_defined(&loaded.document, request)?;
        }
        let overridden = loaded.environment.clone().overridden(request.overrides);
        if !is_helmfile {
            return Ok(Loaded { environment: overridden, ..loaded });
        }
        if overridden.values != loaded.environment.values {
            self.report(lost_overrides(&loaded.document, request));
        }
        Ok(loaded)
    }

    /// `after_part` sees what the parts so far add up to, and may stop the loading.
    fn file(
        &self,
        request: Request<'_>,
        mut environment: Environment,
        after_part: &dyn Fn(&Node) -> Result<(), LoadError>,
    ) -> Result<Loaded, LoadError> {
        request.chain.count(request.source, &self.settings.limits)?;
        request.dialect.check(request.source)?;
        let mut document = no_values();
        let parts = match request.dialect.policy() {
            Policy::Plain => split_as_yaml(request.source),
            Policy::Helmfile => split(request.source),
        };
        for part in parts {
            let loaded = self.part(&part, request, environment.overridden(request.overrides))?;
            request.dialect.overlay(&mut document, &loaded.document, Seam::Part, self);
            environment = loaded.environment;
            after_part(&document)?;
        }
        Ok(Loaded { document, environment })
    }

    fn part(
        &self,
        text: &Arc<Source>,
        request: Request<'_>,
        mut context: Environment,
    ) -> Result<Loaded, LoadError> {
        let Request { dialect, folder, .. } = request;
        let is_plain = dialect.policy() == Policy::Plain;
        let own = self.own_document(text, request, &context)?;
        let mut document = no_values();
        for entry in decode::<Vec<Node>>(own.get("bases"))?.iter().filter(|it| !it.is_null()) {
            let base = self.base(entry, request, context.clone())?;
            dialect.overlay(&mut document, &base.document, Seam::Base, self);
            if is_plain {
                context = base.environment.overridden(request.overrides);
            }
        }
        dialect.overlay(&mut document, &own, Seam::Base, self);
        let with_values = if is_plain { &own } else { &document };
        let environment = self.environment_after(with_values, folder, &context)?;
        dialect.finish_part(&mut document, folder, self)?;
        Ok(Loaded { document, environment })
    }

    /// A part without its bases.
    fn own_document(
        &self,
        text: &Arc<Source>,
        request: Request<'_>,
        context: &Environment,
    ) -> Result<Node, Diagnostic> {
        let limits = &self.settings.limits;
        let documents = if self.settings.renders_every_file || is_template(text.name()) {
            let data = context.template_data(request.namespace, &context.merged());
            caulk_yaml::parse(&self.render(text, &data, request.folder)?, limits)?
        } else {
            caulk_yaml::parse(text, limits).map_err(|error| as_unrendered(error.into()))?
        };
        let mut own = no_values();
        for document in documents.into_iter().filter(|document| !document.is_null()) {
            if document.as_mapping().is_none() {
                return Err(unexpected(&document, "a mapping"));
            }
            let admitted = request.dialect.admit(document, request.folder)?;
            request.dialect.overlay(&mut own, &admitted, Seam::Document, self);
        }
        Ok(own)
    }

    fn base(
        &self,
        entry: &Node,
        request: Request<'_>,
        context: Environment,
    ) -> Result<Loaded, LoadError> {
        let written = entry.as_str().ok_or_else(|| unexpected(entry, "a path"))?;
        let here = |error: Diagnostic| error.at(entry.span());
        let path = self.resolve(written, request.folder).map_err(here)?;
        let chain = &request.chain.to(&path, entry.span(), self)?;
        let source = &self.read(&path).map_err(here)?;
        let request = Request { source, chain, ..request };
        if request.dialect.policy() == Policy::Plain {
            let folder = path.parent().unwrap_or(&path);
            return self.file(Request { folder, ..request }, context, &|_| Ok(()));
        }
        let overrides = &Overrides::default();
        self.file(Request { overrides, ..request }, context, &|document| match document
            .get("bases")
            .and_then(Node::as_sequence)
            .and_then(<[Node]>::first)
        {
            None => Ok(()),
            Some(nested) => Err(Diagnostic::error("in a helmfile, a base cannot have bases")
                .at(nested.span())
                .label(entry.span(), "list it here, before this one")
                .into()),
        })
    }
}

fn environment_names(document: &Node) -> impl Iterator<Item = &str> {
    document.get("environments").and_then(Node::as_mapping).into_iter().flat_map(|all| all.keys())
}

fn check_defined(document: &Node, request: Request<'_>) -> Result<(), LoadError> {
    let wanted = request.environment;
    let names = || environment_names(document).chain([DEFAULT_ENVIRONMENT]);
    if !request.dialect.must_define_environment() || names().any(|name| name == wanted) {
        return Ok(());
    }
    let others = names().filter(|name| *name != DEFAULT_ENVIRONMENT);
    let message = format!("{} does not define the environment `{wanted}`", request.source.name());
    let help = did_you_mean(wanted, others.chain([DEFAULT_ENVIRONMENT]));
    Err(LoadError::UndefinedEnvironment(Diagnostic::error(message).help(help)))
}

/// Adds a hint when a YAML error is at `{{`, which suggests a template that was not rendered.
fn as_unrendered(error: Diagnostic) -> Diagnostic {
    let Some(span) = error.labels.first().map(|label| &label.span) else { return error };
    let name = span.source().name();
    if !span.source().text().lines().nth(span.line() - 1).is_some_and(|line| line.contains("{{")) {
        return error;
    }
    let help = format!("only a .gotmpl file is a template: rename this one to {name}.gotmpl");
    error.help(help)
}

fn lost_overrides(document: &Node, request: Request<'_>) -> Diagnostic {
    let own = document.get("environments").and_then(|all| all.get(request.environment));
    Diagnostic::warning("in the last part, an environment wins over the values given to the file")
        .at(own.and_then(Node::span))
        .help("put `---` after `environments`, or after the `bases` that bring them")
}
