//! A Clusterfile, and what goes into it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Code, Diagnostic, Diagnostics, Limits, Source, input};
use caulk_engine::Cluster;
use caulk_fetch::Cache;
use caulk_layers::{Layers, Machine, Reporter, Typing};
use caulk_secrets::Secrets;
use caulk_spec::{Clusterfile, Config, Draws, Loader, load_configs, mask};
use clap::Args;

use super::Which;
use crate::cluster::context;
use crate::registry::Access;
use crate::settings::{self, Settings};
use crate::terminal;

/// A file, and what gave its templates random values or the time, if they asked for any.
pub(in crate::cluster) type Loaded = (Clusterfile, Option<Arc<Draws>>);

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

    /// Whether what is loaded is only shown, and never applied.
    #[arg(skip)]
    pub(crate) is_preview: bool,
}

#[derive(Args)]
pub(crate) struct ConfigFiles {
    /// A file of Config documents, which change images' files
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    config_file: Vec<PathBuf>,
}

impl FileOptions {
    /// Loads the file, if one is named, and prints its warnings. Its templates get the random
    /// values and the times that they had before in the cluster that it is for.
    pub(in crate::cluster) fn load(
        &self,
        settings: &Settings,
        which: &Which,
    ) -> Result<Option<Loaded>, Diagnostics> {
        let secrets = &settings.secrets()?;
        let Some(mut inputs) = self.inputs(settings, secrets, &Access::default())? else {
            return Ok(None);
        };
        let mut draws =
            Arc::new(if self.is_preview { Draws::for_preview(None) } else { Draws::fresh()? });
        let mut loaded = inputs.load(&draws, Arc::new(|it| terminal::report(&it)));
        // Only the loaded file says which cluster that is.
        if let Some(first) = loaded.as_ref().ok().filter(|_| draws.was_used()) {
            let name = which.cluster.as_ref().unwrap_or(first.cluster.name());
            if let Some(recorded) = Cluster::open(&context(settings)?, name)?.draws() {
                draws = Arc::new(if self.is_preview {
                    Draws::for_preview(Some(recorded))
                } else {
                    recorded
                });
                loaded = inputs.load(&draws, Arc::new(drop));
            }
        }
        Ok(Some((announced(loaded, secrets)?, draws.was_used().then_some(draws))))
    }

    /// For a file that goes elsewhere, and must not take along the passwords of a cluster here.
    pub(crate) fn load_afresh(
        &self,
        settings: &Settings,
        secrets: &Arc<Secrets>,
        access: &Access,
    ) -> Result<Option<Clusterfile>, Diagnostics> {
        let Some(mut inputs) = self.inputs(settings, secrets, access)? else { return Ok(None) };
        let loaded = inputs.load(&Arc::new(Draws::fresh()?), Arc::new(|it| terminal::report(&it)));
        announced(loaded, secrets).map(Some)
    }

    fn inputs(
        &self,
        settings: &Settings,
        secrets: &Arc<Secrets>,
        access: &Access,
    ) -> Result<Option<Inputs>, Diagnostic> {
        let Some(path) = &self.file else { return self.check_unused().map(|()| None) };
        Ok(Some(Inputs {
            loader: self.loader(&settings.limits)?,
            source: read(path, &settings.limits)?,
            cache: Arc::new(access.cache(settings)?),
            secrets: Arc::clone(secrets),
        }))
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
            draws: None,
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

/// What is read once, since it may come from a pipe, however often the file is loaded.
struct Inputs {
    source: Arc<Source>,
    loader: Loader,
    cache: Arc<Cache>,
    secrets: Arc<Secrets>,
}

impl Inputs {
    fn load(&mut self, draws: &Arc<Draws>, reporter: Reporter) -> Result<Clusterfile, Diagnostics> {
        let limits = self.loader.limits;
        let draws = Some(Arc::clone(draws));
        let cache = Arc::clone(&self.cache);
        let secrets = Arc::clone(&self.secrets);
        let machine = Machine { cache, secrets, limits, reporter };
        let folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let env = settings::variables();
        self.loader.draws.clone_from(&draws);
        let shared = caulk_layers::Settings { folder, env, limits, draws, ..Default::default() };
        self.loader.layers = Some(Layers::new(shared, Arc::new(machine)));
        self.loader.load(&self.source)
    }
}

/// Prints the warnings. From here on, nothing that is printed shows the file's secrets.
fn announced(
    loaded: Result<Clusterfile, Diagnostics>,
    secrets: &Secrets,
) -> Result<Clusterfile, Diagnostics> {
    let masked = |it: &Diagnostic| secrets.mask().diagnostic(it.clone());
    let loaded = loaded.map_err(|errors| {
        errors.iter().map(|it| masked(it).or_code(Code::InvalidFile)).collect::<Diagnostics>()
    })?;
    loaded.concealed.add_to_mask(&terminal::MASK);
    mask::add_spec(&terminal::MASK, &loaded.cluster.spec);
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
        input::note(Path::new("/dev/stdin"));
        Source::from_reader("standard input".to_owned(), std::io::stdin().lock(), limits.file_bytes)
    } else {
        Source::read(path, limits.file_bytes)
    }
}

fn read_all(paths: &[PathBuf], limits: &Limits) -> Result<Vec<Arc<Source>>, Diagnostic> {
    paths.iter().map(|path| read(path, limits)).collect()
}
