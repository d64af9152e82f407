//! The flags and settings that say what a build may do.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_kustomize::{HelmOptions, LoadRestrictions, Options, Order, PluginOptions, Remotes};
use clap::{Args, ValueEnum};

use crate::registry::Access;
use crate::settings::{Settings, folder};
use crate::terminal;

#[derive(Args, Default)]
pub(super) struct BuildFlags {
    /// Whether a kustomization may name files outside its own folder
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    load_restrictor: Restrictor,

    /// The order of the output, unless the kustomization has sortOptions
    #[arg(long, value_name = "ORDER", default_value = "legacy")]
    reorder: Reorder,

    /// Label every object app.kubernetes.io/managed-by
    #[arg(long)]
    enable_managedby_label: bool,

    #[command(flatten)]
    helm: HelmFlags,

    #[command(flatten)]
    plugins: PluginFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Restrictor {
    #[default]
    #[value(name = "LoadRestrictionsRootOnly")]
    RootOnly,
    #[value(name = "LoadRestrictionsNone")]
    None,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Reorder {
    #[default]
    Legacy,
    None,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Helm charts")]
struct HelmFlags {
    /// Render helmCharts, which runs helm
    #[arg(long)]
    enable_helm: bool,

    /// The helm to run
    #[arg(long, value_name = "PROGRAM", default_value = "helm")]
    helm_command: String,

    /// The Kubernetes version that charts see, unless they have kubeVersion
    #[arg(long, value_name = "VERSION")]
    helm_kube_version: Option<String>,

    /// An API version that charts see, unless they have apiVersions
    #[arg(long, value_name = "VERSION")]
    helm_api_versions: Vec<String>,

    /// Run helm with --debug, and show what it rendered when it fails
    #[arg(long)]
    helm_debug: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Plugins")]
struct PluginFlags {
    /// Run installed exec plugins, and KRM functions in docker containers
    #[arg(long)]
    enable_alpha_plugins: bool,

    /// Also run KRM functions that are programs. Only for kustomizations that you trust
    #[arg(long)]
    enable_exec: bool,

    /// A variable for functions in containers: KEY=value, or KEY to pass it on
    #[arg(short, long, value_name = "VARIABLE")]
    env: Vec<String>,

    /// A mount for functions in containers: type=bind,src=FOLDER,dst=FOLDER[,rw=true]
    #[arg(long, value_name = "MOUNT")]
    mount: Vec<String>,

    /// Give the network to functions that ask for it
    #[arg(long)]
    network: bool,

    /// The docker network that they get [default: host]
    #[arg(long, value_name = "NAME")]
    network_name: Option<String>,

    /// Run containers as yourself, and not as nobody
    #[arg(long)]
    as_current_user: bool,
}

impl BuildFlags {
    pub(super) fn options(self, settings: &Settings) -> Result<Options, Diagnostic> {
        let cache = Arc::new(Access::default().cache(settings)?);
        let label_is_on =
            env::var_os("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL").is_some_and(|it| it == "on");
        Ok(Options {
            load_restrictions: match self.load_restrictor {
                Restrictor::RootOnly => LoadRestrictions::RootOnly,
                Restrictor::None => LoadRestrictions::None,
            },
            order: match self.reorder {
                Reorder::Legacy => Order::Legacy,
                Reorder::None => Order::Input,
            },
            managed_by_label: self.enable_managedby_label || label_is_on,
            limits: settings.limits,
            remotes: Some(Remotes::new(cache, |warning| terminal::report(&warning))),
            helm: self.helm.options(self.plugins.enable_alpha_plugins),
            plugins: self.plugins.options(settings),
        })
    }
}

impl HelmFlags {
    /// As in kustomize, whoever may run plugins may run helm.
    fn options(self, plugins_are_on: bool) -> Option<HelmOptions> {
        (self.enable_helm || plugins_are_on).then_some(HelmOptions {
            command: self.helm_command,
            kube_version: self.helm_kube_version,
            api_versions: self.helm_api_versions,
            debug: self.helm_debug,
        })
    }
}

impl PluginFlags {
    fn options(self, settings: &Settings) -> Option<PluginOptions> {
        let own_user = || format!("{}:{}", nix::unistd::getuid(), nix::unistd::getgid());
        self.enable_alpha_plugins.then(|| PluginOptions {
            home: plugin_home(settings),
            exec: self.enable_exec,
            env: self.env,
            mounts: self.mount,
            network: self.network.then(|| self.network_name.unwrap_or_else(|| "host".to_owned())),
            user: self.as_current_user.then(own_user),
        })
    }
}

/// The first of kustomize's places that exists.
fn plugin_home(settings: &Settings) -> Option<PathBuf> {
    let shared = env::var_os("XDG_CONFIG_DIRS").unwrap_or_default();
    let parents = folder("XDG_CONFIG_HOME")
        .into_iter()
        .chain(env::split_paths(&shared).filter(|path| path.is_absolute()))
        .chain(settings.home.iter().flat_map(|home| [home.join(".config"), home.clone()]));
    let usual = parents.map(|parent| parent.join("kustomize/plugin"));
    folder("KUSTOMIZE_PLUGIN_HOME").into_iter().chain(usual).find(|home| home.exists())
}
