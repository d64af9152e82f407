//! The settings and caches that all files of one run share.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use caulk_base::{Diagnostic, Limits, Source};
use caulk_template::{Draws, Fixed};
use caulk_yaml::Node;

use crate::decoy::SecretTracker;
use crate::{FetchFailure, Outside, clean};

#[derive(Clone, Default)]
pub struct Settings {
    /// The absolute folder that the user works in. Messages name files from there.
    pub folder: PathBuf,
    /// What templates and their commands see. The last of a repeated name wins.
    pub env: Vec<(String, String)>,
    pub limits: Limits,
    /// Whether a file is a template even if it is not named `.gotmpl`. Values files never are.
    pub renders_every_file: bool,
    /// Refuses remote files, and the template functions that run commands or read files.
    pub refuses_insecure: bool,
    /// Refuses only those functions.
    pub refuses_insecure_functions: bool,
    /// Whether to report what `missingFileHandler: Debug` passes over.
    pub debug: bool,
    /// Set for files from an image. It fixes random values and the time, and turns off DNS lookups.
    pub fixed: Option<Fixed>,
    /// Set for a Clusterfile. It keeps random values and times the same from one run to the next.
    pub draws: Option<Arc<Draws>>,
}

/// A message, and the file and offset that it is about.
type Reported = (String, Option<(String, usize)>);

/// Loads layered files. Threads can share it.
pub struct Layers {
    pub(crate) settings: Settings,
    pub(crate) outside: Arc<dyn Outside>,
    pub(crate) secret_tracker: Arc<SecretTracker>,
    /// For each folder, the functions that work in it and the helpers that lie in it.
    pub(crate) renderers: Mutex<HashMap<PathBuf, Arc<caulk_template::Options>>>,
    reported: Mutex<HashSet<Reported>>,
}

impl Layers {
    pub fn new(settings: Settings, outside: Arc<dyn Outside>) -> Self {
        Self {
            settings,
            outside,
            secret_tracker: Arc::default(),
            renderers: Mutex::default(),
            reported: Mutex::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn outside(&self) -> &dyn Outside {
        &*self.outside
    }

    /// Passes on a warning or a note, once, however often its file is loaded.
    pub fn report(&self, diagnostic: Diagnostic) {
        let place = diagnostic.labels.first().map(|label| &label.span);
        let place = place.map(|span| (span.source().name().to_owned(), span.range().start));
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.insert((diagnostic.message.clone(), place)) {
            self.outside.report(diagnostic);
        }
    }

    /// The name by which messages refer to a file.
    pub fn name(&self, path: &Path) -> String {
        let path = clean(path);
        clean(path.strip_prefix(&self.settings.folder).unwrap_or(&path)).display().to_string()
    }

    pub fn read(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        let name = self.name(path);
        let limit = self.settings.limits.file_bytes;
        let bytes = (self.outside.read(path, limit))
            .map_err(|error| Diagnostic::error(format!("cannot read {name}: {error}")))?;
        limit.check(bytes.len()).map_err(|error| error.context(&name))?;
        Source::decode(name, &bytes)
    }

    /// Where a remote file or folder can be read.
    pub fn fetch(&self, address: &str) -> Result<PathBuf, FetchFailure> {
        if self.settings.refuses_insecure {
            return Err(refused("a remote file").into());
        }
        self.outside.fetch(address)
    }

    /// The first document of a values file, which must be a mapping if there is one.
    pub fn parse_values(&self, source: &Arc<Source>) -> Result<Node, Diagnostic> {
        let mut repeats = Vec::new();
        let documents =
            caulk_yaml::parse_allowing_repeats(source, &self.settings.limits, &mut repeats)?;
        repeats.into_iter().for_each(|warning| self.report(warning));
        as_values(documents)
    }

    /// The values in a SOPS file.
    pub fn decrypt_values(&self, source: &Arc<Source>) -> Result<Node, Diagnostic> {
        Ok(self.secret_tracker.pass(as_values(self.outside.secrets()?.decrypt(source)?)?))
    }
}

impl Settings {
    /// The error for a function that runs commands or reads files, if those are refused.
    pub(crate) fn refusal_of_functions(&self) -> Option<Diagnostic> {
        let refusal = refused("this function");
        if self.refuses_insecure {
            return Some(refusal);
        }
        let help = "unset HELMFILE_DISABLE_INSECURE_TEMPLATE_FUNCTIONS";
        self.refuses_insecure_functions.then(|| refusal.help(help))
    }
}

fn refused(what: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} is refused, since insecure features are disabled"))
        .help("unset HELMFILE_DISABLE_INSECURE_FEATURES")
}

fn as_values(documents: Vec<Node>) -> Result<Node, Diagnostic> {
    match documents.into_iter().next().filter(|document| !document.is_null()) {
        None => Ok(caulk_yaml::Mapping::default().into()),
        Some(values) if values.as_mapping().is_some() => Ok(values),
        Some(other) => {
            Err(Diagnostic::error(format!("values must be a mapping, found {}", other.describe()))
                .at(other.span())
                .help("write `key: value`, with a space after the colon"))
        }
    }
}
