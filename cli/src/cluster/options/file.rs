//! A Clusterfile, and what goes into it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits, Source};
use caulk_spec::{Clusterfile, Config, Loader, load_configs};
use clap::Args;

use crate::terminal;

#[derive(Args)]
pub(crate) struct FileOptions {
    /// The Clusterfile, or - for standard input
    #[arg(short, long, visible_alias = "Clusterfile", value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,

    /// A YAML file of values for a Clusterfile that is a template
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    values: Vec<PathBuf>,

    /// Values for it, as for helm: a.b=1,c=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    #[command(flatten)]
    pub(crate) configs: ConfigFiles,
}

#[derive(Args)]
pub(crate) struct ConfigFiles {
    /// A file of Config documents, which change images' files
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    config_file: Vec<PathBuf>,
}

impl FileOptions {
    /// Loads the file, if one is named, and prints its warnings.
    pub(crate) fn load(&self, limits: &Limits) -> Result<Option<Clusterfile>, Diagnostics> {
        match &self.file {
            Some(path) => self.load_source(&read(path, limits)?, limits).map(Some),
            None if self.values.is_empty()
                && self.set.is_empty()
                && self.configs.config_file.is_empty() =>
            {
                Ok(None)
            }
            None => Err(Diagnostic::error("--values, --set and --config-file need a Clusterfile")
                .help("name one with -f")
                .into()),
        }
    }

    pub(crate) fn load_source(
        &self,
        source: &Arc<Source>,
        limits: &Limits,
    ) -> Result<Clusterfile, Diagnostics> {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let loader = Loader {
            limits: *limits,
            values: read_all(&self.values, limits)?,
            set: self.set.clone(),
            process_env: std::env::vars_os().filter_map(as_text).collect(),
            config_files: read_all(&self.configs.config_file, limits)?,
        };
        let loaded = loader.load(source)?;
        loaded.warnings.iter().for_each(terminal::report);
        Ok(loaded)
    }
}

impl ConfigFiles {
    pub(crate) fn load(&self, limits: &Limits) -> Result<Vec<Config>, Diagnostics> {
        let (configs, warnings) = load_configs(&read_all(&self.config_file, limits)?, limits)?;
        warnings.iter().for_each(terminal::report);
        Ok(configs)
    }
}

fn read(path: &Path, limits: &Limits) -> Result<Arc<Source>, Diagnostic> {
    if path == Path::new("-") {
        Source::from_reader("standard input".to_owned(), std::io::stdin().lock(), limits.file_bytes)
    } else {
        Source::read(path, limits.file_bytes)
    }
}

fn read_all(paths: &[PathBuf], limits: &Limits) -> Result<Vec<Arc<Source>>, Diagnostic> {
    paths.iter().map(|path| read(path, limits)).collect()
}
