//! Templates as helmfile renders them: its functions, its helpers, and no missing keys.

mod commands;
mod data;
mod files;
mod record;

use std::path::Path;
use std::sync::{Arc, PoisonError};

use caulk_base::{Diagnostic, Source, Span};
use caulk_template::{Fixed, Functions, MissingKey, Options, TemplateError, Value};
use sha2::{Digest, Sha256};

pub use self::record::Record;
use crate::decoy::SecretTracker;
use crate::{Layers, Outside, join};

/// Whether its name makes a file a template.
pub fn is_template(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension == "gotmpl")
}

/// The folder and settings of the template functions that read files or run commands.
struct FunctionContext {
    outside: Arc<dyn Outside>,
    secret_tracker: Arc<SecretTracker>,
    folder: Box<Path>,
    refusal: Option<Diagnostic>,
}

impl FunctionContext {
    fn allow_insecure(&self) -> Result<(), Diagnostic> {
        self.refusal.clone().map_or(Ok(()), Err)
    }
}

impl Layers {
    /// `folder` holds the `_*.tpl` helpers, and is where functions find files and run commands.
    pub fn render(
        &self,
        source: &Arc<Source>,
        data: &Value,
        folder: &Path,
    ) -> Result<Arc<Source>, Diagnostic> {
        if !source.text().contains("{{") {
            return Ok(Arc::clone(source));
        }
        let mut options = self.renderer(folder)?;
        if let Some(Fixed { seed, now }) = self.settings.fixed {
            // The seed depends on the place, so each file, part and release gets random values of
            // its own.
            let place = Span::new(source, 0..0).to_string();
            let own = [&[place][..], &data::release_of(data)].concat().join("\n");
            let seed = Some(Sha256::new().chain_update(seed).chain_update(own).finalize().into());
            options = Arc::new(Options { seed, now, ..Options::clone(&options) });
        }
        Ok(caulk_template::render_source(source, data, &options)?)
    }

    fn renderer(&self, folder: &Path) -> Result<Arc<Options>, Diagnostic> {
        let mut renderers = self.renderers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(options) = renderers.get(folder) {
            return Ok(Arc::clone(options));
        }
        let place = Arc::new(FunctionContext {
            outside: Arc::clone(&self.outside),
            secret_tracker: Arc::clone(&self.secret_tracker),
            folder: folder.into(),
            refusal: self.settings.refusal_of_functions(),
        });
        let mut functions = Functions::default();
        commands::register(&mut functions, &place);
        data::register(&mut functions);
        if self.settings.fixed.is_some() {
            functions.add("getHostByName", |_: String| -> Result<String, TemplateError> {
                Err("an image's helmfile looks up no name from this machine".into())
            });
        }
        files::register(&mut functions, &place);
        let mut names = self.outside.list(folder).unwrap_or_default();
        names.retain(|name| name.starts_with('_') && name.ends_with(".tpl"));
        names.sort();
        let helpers = names.iter().map(|name| self.read(&join(folder, name)));
        let options = Arc::new(Options {
            env: self.settings.env.clone(),
            missing_key: MissingKey::Error,
            limits: self.settings.limits,
            draws: self.settings.draws.clone(),
            functions,
            helpers: helpers.collect::<Result<_, _>>()?,
            ..Options::default()
        });
        renderers.insert(folder.to_owned(), Arc::clone(&options));
        Ok(options)
    }
}
