//! The flags and settings that say how registries and URLs are reached.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_fetch::{Cache, Options, Proxies, Retries};
use caulk_registry::client::{AuthFile, Registries};
use clap::{ArgAction, Args};

use crate::duration;
use crate::settings::{Settings, folder};

#[derive(Args, Default)]
#[command(next_help_heading = "Network")]
pub(crate) struct Access {
    /// The only file of logins to use, in the form of docker's config.json
    #[arg(long, value_name = "FILE")]
    authfile: Option<PathBuf>,

    /// A folder of CAs to trust (*.crt), and of a client certificate (*.cert with *.key)
    #[arg(long, value_name = "FOLDER")]
    cert_dir: Option<PathBuf>,

    /// With false, take any certificate, and plain HTTP [default: true]
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    tls_verify: Option<bool>,

    /// sealer's way to write --tls-verify=false
    #[arg(long, alias = "insecure", hide = true, conflicts_with = "tls_verify")]
    skip_tls_verify: bool,

    /// How often to try again after a failure that may pass [default: 3]
    #[arg(long, value_name = "COUNT")]
    retry: Option<u32>,

    /// The wait before the first retry, which doubles with each [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = up_to_a_day)]
    retry_delay: Option<Duration>,

    #[arg(skip)]
    asks_only_named_registries: bool,
}

impl Access {
    /// For building what is run at once. Without a yes, a mistyped `FROM` must not be filled with a
    /// stranger's image from Docker Hub.
    pub(crate) fn for_running(has_yes: bool) -> Self {
        Self { asks_only_named_registries: !has_yes, ..Self::default() }
    }

    pub(crate) fn registries(&self, settings: &Settings) -> Result<Registries, Diagnostic> {
        let auth_files = auth_files(self.authfile.clone(), settings)?;
        Ok(Registries { auth_files, ..self.registries_with_no_logins(settings)? })
    }

    pub(crate) fn registries_with_no_logins(
        &self,
        settings: &Settings,
    ) -> Result<Registries, Diagnostic> {
        let in_home = settings.home.iter().map(|home| home.join(".config/containers/certs.d"));
        let system = ["/etc/containers/certs.d", "/etc/docker/certs.d"].map(PathBuf::from);
        let http = self.http()?;
        Ok(Registries {
            implies_docker_hub: !(http.offline || self.asks_only_named_registries),
            http,
            limits: settings.limits,
            default_registry: setting("CAULK_DEFAULT_REGISTRY"),
            credential: None,
            auth_files: Vec::new(),
            cert_folder: self.cert_dir.clone(),
            cert_roots: in_home.chain(system).collect(),
            skips_signatures: false,
        })
    }

    /// Opens the cache of remote files. It touches no disk until something is fetched.
    pub(crate) fn cache(&self, settings: &Settings) -> Result<Cache, Diagnostic> {
        let mut options = self.http()?;
        if let Some(folder) = &self.cert_dir {
            options.trust.add_folder(folder)?;
        }
        Ok(Cache::new(settings.cache(), options))
    }

    pub(crate) fn http(&self) -> Result<Options, Diagnostic> {
        let usual = Options::default();
        let timeout = setting("CAULK_HTTP_TIMEOUT").map(|text| up_to_a_day(&text)).transpose();
        let timeout =
            timeout.map_err(|why| Diagnostic::error(why).context("CAULK_HTTP_TIMEOUT"))?;
        let mut options = Options {
            proxies: Proxies::from_settings(setting),
            retries: Retries {
                count: self.retry.unwrap_or(usual.retries.count),
                delay: self.retry_delay.unwrap_or(usual.retries.delay),
            },
            timeout: timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(usual.timeout),
            offline: setting("CAULK_OFFLINE").is_some_and(|value| value != "0" && value != "false"),
            ..usual
        };
        options.trust.skips_verification = self.tls_verify == Some(false) || self.skip_tls_verify;
        Ok(options)
    }
}

/// Lists the files of logins. `login` and `logout` change the first.
pub(super) fn auth_files(
    given: Option<PathBuf>,
    settings: &Settings,
) -> Result<Vec<AuthFile>, Diagnostic> {
    if let Some(only) = given.or_else(|| folder("REGISTRY_AUTH_FILE")) {
        return Ok(vec![AuthFile(only)]);
    }
    let in_home = |name: &str| Some(settings.home.as_ref()?.join(name));
    let containers =
        [folder("XDG_RUNTIME_DIR"), folder("XDG_CONFIG_HOME").or_else(|| in_home(".config"))];
    let containers = containers.into_iter().flatten().map(|it| it.join("containers/auth.json"));
    let docker =
        folder("DOCKER_CONFIG").or_else(|| in_home(".docker")).map(|it| it.join("config.json"));
    let own = settings.logins()?.join("auth.json");
    Ok([own].into_iter().chain(containers).chain(docker).map(AuthFile).collect())
}

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn up_to_a_day(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
    let within_reason = Some(duration::parse(text)?).filter(|&duration| duration <= LONGEST);
    within_reason.ok_or_else(|| format!("`{text}` is longer than a day"))
}
