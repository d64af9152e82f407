//! One run of helmfile: its settings, and what its states share.

use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_layers::{Layers, Machine, Outside, Reporter, Settings};
use caulk_secrets::Secrets;
use caulk_template::Fixed;

use crate::Options;

/// The release of helmfile whose output caulk prints. It also takes the fields and flags of 1.7.
pub const HELMFILE_VERSION: &str = "1.5.2";

/// One run of helmfile. Its clones share the settings and the caches.
#[derive(Clone)]
pub struct Helmfile {
    options: Arc<Options>,
    layers: Arc<Layers>,
    secrets: Arc<Secrets>,
}

impl Helmfile {
    pub fn new(options: Options, reporter: Reporter) -> Result<Self, Diagnostic> {
        Self::assemble(options, reporter, None, |machine| Arc::new(machine))
    }

    /// Makes a run for a helmfile that came in an image. `confine` limits its access to this
    /// machine, and `fixed` gives its random values and its time.
    pub(crate) fn confined(
        mut options: Options,
        reporter: Reporter,
        fixed: Fixed,
        confine: impl FnOnce(Machine) -> Arc<dyn Outside>,
    ) -> Result<Self, Diagnostic> {
        // The image does not choose a program or a folder of this machine.
        "helm".clone_into(&mut options.helm_binary);
        options.env.retain(|(name, _)| name != "HELMFILE_TEMPDIR");
        Self::assemble(options, reporter, Some(fixed), confine)
    }

    fn assemble(
        options: Options,
        reporter: Reporter,
        fixed: Option<Fixed>,
        outside: impl FnOnce(Machine) -> Arc<dyn Outside>,
    ) -> Result<Self, Diagnostic> {
        let options = options.completed();
        if options.switch("HELMFILE_GO_YAML_V3") == Some(false) {
            return Err(Diagnostic::error(
                "caulk does not read YAML as HELMFILE_GO_YAML_V3=false asks",
            )
            .help("unset it, and write `true` and `false` for `yes`, `no`, `on` and `off`"));
        }
        let is_on = |name| options.switch(name) == Some(true);
        let refuses_insecure = is_on("HELMFILE_DISABLE_INSECURE_FEATURES");
        let limits = options.limits;
        let secrets = Arc::new(Secrets::new(caulk_secrets::Settings {
            env: options.env.iter().cloned().collect(),
            limits,
            http: options.http.clone(),
            refuses_exec: refuses_insecure,
            is_confined: fixed.is_some(),
        }));
        let settings = Settings {
            folder: options.folder.clone(),
            env: options.env.clone(),
            limits,
            renders_every_file: options.variable("HELMFILE_RENDER_YAML") == Some("true"),
            refuses_insecure,
            refuses_insecure_functions: is_on("HELMFILE_DISABLE_INSECURE_TEMPLATE_FUNCTIONS"),
            debug: options.debug,
            fixed,
            draws: None,
        };
        let passing = || Arc::new(caulk_fetch::Cache::new(None, options.http.clone()));
        let cache = options.cache.clone().unwrap_or_else(passing);
        let machine = Machine { cache, secrets: Arc::clone(&secrets), limits, reporter };
        let layers = Arc::new(Layers::new(settings, outside(machine)));
        Ok(Self { options: Arc::new(options), layers, secrets })
    }

    /// With the `HELMFILE_*` variables filled in.
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn layers(&self) -> &Layers {
        &self.layers
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Passes on a warning or a note, once, with secrets hidden.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.layers.report(diagnostic);
    }
}
