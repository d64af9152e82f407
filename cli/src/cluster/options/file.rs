//! A Clusterfile, and what goes into it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits, Source};
use caulk_layers::{Layers, Machine, Typing};
use caulk_secrets::Secrets;
use caulk_spec::{Clusterfile, Config, Loader, load_configs};
use clap::Args;

use crate::registry::Access;
use crate::settings::{self, Settings};
use crate::terminal;

#[derive(Args)]
pub(crate) struct FileOptions {
    /// The Clusterfile, or - for standard input
    #[arg(short, long, visible_alias = "Clusterfile", value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,

    /// Which of the Clusterfile's `environments` to use
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,

    /// A YAML file of values for a Clusterfile that is a template
    #[arg(long, visible_alias = "state-values-file", value_name = "FILE", value_delimiter = ',')]
    values: Vec<PathBuf>,

    /// Values for it, as for helm: a.b=1,c=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Values for it, as for helmfile: a.b=1,c[0]=2
    #[arg(long, value_name = "KEY=VALUE")]
    state_values_set: Vec<String>,

    /// The same, with every value a string
    #[arg(long, value_name = "KEY=VALUE")]
    state_values_set_string: Vec<String>,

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
    pub(crate) fn load(&self, settings: &Settings) -> Result<Option<Clusterfile>, Diagnostics> {
        self.load_with(settings, &settings.secrets()?, &Access::default())
    }

    pub(crate) fn load_with(
        &self,
        settings: &Settings,
        secrets: &Arc<Secrets>,
        access: &Access,
    ) -> Result<Option<Clusterfile>, Diagnostics> {
        let Some(path) = &self.file else { return Ok(self.check_unused().map(|()| None)?) };
        let limits = settings.limits;
        let machine = Machine {
            cache: Arc::new(access.cache(settings)?),
            secrets: Arc::clone(secrets),
            limits,
            reporter: Arc::new(|diagnostic| terminal::report(&diagnostic)),
        };
        let folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let env = settings::variables();
        let shared = caulk_layers::Settings { folder, env, limits, ..Default::default() };
        let layers = Some(Layers::new(shared, Arc::new(machine)));
        let loaded = Loader { layers, ..self.loader(&limits)? }.load(&read(path, &limits)?);
        Ok(Some(announced(loaded, secrets)?))
    }

    /// A file that came from elsewhere, and may reach nothing on this machine.
    pub(crate) fn load_alone(
        &self,
        source: &Arc<Source>,
        limits: &Limits,
    ) -> Result<Clusterfile, Diagnostics> {
        announced(self.loader(limits)?.load(source), &Secrets::default())
    }

    fn loader(&self, limits: &Limits) -> Result<Loader, Diagnostic> {
        let strings = self.state_values_set_string.iter().map(|it| (it.clone(), Typing::Strings));
        let guessed = self.state_values_set.iter().map(|it| (it.clone(), Typing::Guessed));
        Ok(Loader {
            limits: *limits,
            values: read_all(&self.values, limits)?,
            set: self.set.clone(),
            state_values: strings.chain(guessed).collect(),
            environment: self.environment.clone(),
            layers: None,
            process_env: settings::variables(),
            config_files: read_all(&self.configs.config_file, limits)?,
        })
    }

    fn check_unused(&self) -> Result<(), Diagnostic> {
        let flags = [
            ("--environment", self.environment.is_none()),
            ("--values", self.values.is_empty()),
            ("--set", self.set.is_empty()),
            ("--state-values-set", self.state_values_set.is_empty()),
            ("--state-values-set-string", self.state_values_set_string.is_empty()),
            ("--config-file", self.configs.config_file.is_empty()),
        ];
        flags.iter().find(|(_, is_absent)| !is_absent).map_or(Ok(()), |(flag, _)| {
            Err(Diagnostic::error(format!("{flag} needs a Clusterfile")).help("name one with -f"))
        })
    }
}

/// Prints the warnings. From here on, nothing that is printed shows the file's secrets.
fn announced(
    loaded: Result<Clusterfile, Diagnostics>,
    secrets: &Secrets,
) -> Result<Clusterfile, Diagnostics> {
    let masked = |it: &Diagnostic| secrets.mask().diagnostic(it.clone());
    let loaded = loaded.map_err(|errors| {
        let mut shown = Diagnostics::default();
        shown.extend(errors.iter().map(masked));
        shown
    })?;
    terminal::conceal(&loaded.concealed);
    loaded.warnings.iter().for_each(|warning| terminal::report(&masked(warning)));
    Ok(loaded)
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
