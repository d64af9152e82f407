//! The setup and the exit code that all helmfile commands share.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use caulk_base::{Diagnostic, Severity, Source};
use caulk_fetch::Cache;
use caulk_helmfile::{Helmfile, Matched, Options};
use clap::ValueEnum;

use super::globals::{Globals, Level};
use crate::registry::Access;
use crate::settings::{Settings, folder};
use crate::{Outcome, terminal};

/// helmfile's exit code when no release matches.
const NO_MATCH: u8 = 3;

pub(super) struct Frame {
    pub(super) helmfile: Helmfile,
    level: Level,
    allows_no_match: bool,
}

impl Frame {
    pub(super) fn new(globals: Globals, settings: &Settings) -> Result<Self, Diagnostic> {
        let from_process = from_process(settings)?;
        let level = level(&globals, &from_process);
        let allows_no_match = globals.allow_no_matching_release;
        let is_plain = globals.no_color
            || from_process.switch("HELMFILE_NO_COLOR") == Some(true)
            || from_process.variable("NO_COLOR").is_some();
        let file = globals.file.as_deref().or(from_process.variable("HELMFILE_FILE_PATH"));
        let input = || {
            caulk_base::input::note("/dev/stdin".as_ref());
            Source::from_reader("standard input".into(), io::stdin(), settings.limits.file_bytes)
        };
        let options = Options {
            input: (file == Some("-")).then(input).transpose()?,
            file: globals.file.unwrap_or_default(),
            environment: globals.environment.unwrap_or_default(),
            namespace: globals.namespace.unwrap_or_default(),
            chart: globals.chart.unwrap_or_default(),
            kube_context: globals.kube_context.unwrap_or_default(),
            kubeconfig: globals.kubeconfig.unwrap_or_default(),
            helm_binary: globals.helm_binary.unwrap_or_default(),
            kustomize_binary: globals.kustomize_binary.unwrap_or_default(),
            selectors: globals.selector,
            state_values_files: globals.state_values_file,
            state_values_set: globals.state_values_set,
            state_values_set_string: globals.state_values_set_string,
            skip_deps: globals.skip_deps,
            skip_refresh: globals.skip_refresh,
            disable_force_update: globals.disable_force_update,
            oci_plain_http: globals.oci_plain_http,
            repository_retries: globals.repo_retries.and_then(|count| count.try_into().ok()),
            live_output: globals.enable_live_output,
            strip_args_values: globals.strip_args_values_on_exit_error,
            interactive: globals.interactive,
            debug: level == Level::Debug,
            color: globals.color || (!is_plain && io::stdout().is_terminal()),
            ..from_process
        };
        let report = move |diagnostic: Diagnostic| match diagnostic.severity {
            Severity::Note if level > Level::Info => {}
            Severity::Warning if level > Level::Warn => {}
            _ => terminal::report(&diagnostic),
        };
        Ok(Self { helmfile: Helmfile::new(options, Arc::new(report))?, level, allows_no_match })
    }

    /// Prints a line of progress with secrets hidden, unless `--quiet` was given.
    pub(super) fn say(&self, line: &str) {
        if self.level <= Level::Info {
            terminal::say(&self.helmfile.secrets().mask().hide(line));
        }
    }

    pub(super) fn finish(&self, matched: Matched) -> Outcome {
        let Matched::None(why) = matched else { return Ok(ExitCode::SUCCESS) };
        if self.allows_no_match {
            self.helmfile.report(why.into_warning());
            return Ok(ExitCode::SUCCESS);
        }
        terminal::report(&why);
        Ok(NO_MATCH.into())
    }
}

/// Returns the options that come from the process's environment and not from a flag.
fn from_process(settings: &Settings) -> Result<Options, Diagnostic> {
    let here = env::current_dir();
    let http = Access::default().http()?;
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    Ok(Options {
        folder: here
            .map_err(|error| Diagnostic::error(format!("cannot find this folder: {error}")))?,
        env: env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
        limits: settings.limits,
        cache: Some(Arc::new(Cache::new(cache_folder(settings), http.clone()))),
        http,
        ..Options::default()
    })
}

pub(super) fn cache_folder(settings: &Settings) -> Option<PathBuf> {
    folder("HELMFILE_CACHE_HOME").or_else(|| settings.cache())
}

fn level(globals: &Globals, from_process: &Options) -> Level {
    let named = || Level::from_str(from_process.variable("HELMFILE_LOG_LEVEL")?, true).ok();
    if globals.debug || from_process.switch("HELMFILE_DEBUG") == Some(true) {
        Level::Debug
    } else if globals.quiet || from_process.switch("HELMFILE_QUIET") == Some(true) {
        Level::Warn
    } else {
        globals.log_level.or_else(named).unwrap_or(Level::Info)
    }
}
