//! One command on one state file, with its helm, its temporary folder and its output.

use std::collections::HashMap;
use std::num::NonZero;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, thread};

use caulk_base::Diagnostic;
use caulk_helm::{Call, Helm, HelmError, Output, Version};
use caulk_secrets::Mask;
use tempfile::TempDir;

use super::arguments::Words;
use super::{Arguments, Flags, Hooks, Input, Result, Runner, inputs, lock};
use crate::{Options, Release, State};

/// A folder for each chart and version, which the first release that wants it fills.
type Downloads = HashMap<Vec<String>, Arc<Mutex<Option<PathBuf>>>>;

pub(super) struct Job<'a> {
    pub(super) runner: &'a Runner<'a>,
    pub(super) state: &'a State,
    pub(super) flags: &'a Flags,
    pub(super) options: &'a Options,
    pub(super) hooks: Hooks<'a>,
    /// The command's name, as hooks see it.
    pub(super) command: &'static str,
    pub(super) program: String,
    pub(super) version: Version,
    pub(super) downloads: Mutex<Downloads>,
    /// Held while helm updates its repository indexes, since two helm processes cannot do that
    /// safely at once.
    pub(super) indexes: Mutex<()>,
    helm: Helm,
    /// A temporary folder that only its owner can read, since values in it may be secret.
    scratch: TempDir,
    names_taken: AtomicUsize,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        runner: &'a Runner<'a>,
        state: &'a State,
        command: &'static str,
    ) -> Result<Self> {
        let flags = runner.flags;
        let options = runner.helmfile.options();
        let program = locate(state, options, &state.spec.helm_binary);
        let mut helms = lock(&runner.helms);
        let helm = helms.entry(program.clone()).or_insert_with(|| Helm::new(&program));
        let version = helm.version()?;

        let mut scratch = tempfile::Builder::new();
        scratch.prefix("helmfile").permissions(fs::Permissions::from_mode(0o700));
        scratch.disable_cleanup(flags.skip_cleanup);
        let scratch = match options.variable("HELMFILE_TEMPDIR").map(|it| options.folder.join(it)) {
            Some(parent) => {
                fs_err::create_dir_all(&parent).and_then(|()| scratch.tempdir_in(parent))
            }
            None => scratch.tempdir(),
        };
        let scratch = scratch.map_err(Diagnostic::from_io)?;
        if flags.skip_cleanup {
            runner.console.say(&format!("Keeping temporary files in {}", scratch.path().display()));
        }
        Ok(Self {
            runner,
            state,
            flags,
            options,
            hooks: Hooks { state, console: runner.console },
            command,
            program,
            version,
            downloads: Mutex::default(),
            indexes: Mutex::default(),
            helm: helm.clone(),
            scratch,
            names_taken: AtomicUsize::new(0),
        })
    }

    pub(super) fn arguments<'b>(&'b self, release: &'b Release) -> Arguments<'b> {
        Arguments::new(self.state, release, self.version, self.flags)
    }

    pub(super) fn mask(&self) -> &Mask {
        self.runner.helmfile.secrets().mask()
    }

    pub(super) fn say(&self, progress: &str) {
        if !progress.trim().is_empty() {
            self.runner.console.say(&self.mask().hide(progress.trim_end()));
        }
    }

    pub(super) fn report(&self, diagnostic: Diagnostic) {
        self.runner.helmfile.report(diagnostic);
    }

    pub(super) fn call(&self, words: impl AsRef<[String]>) -> Call {
        let call = Call::new(words.as_ref()).folder(&self.state.working_folder);
        match self.options.kubeconfig.as_str() {
            "" => call,
            file => call.arg("--kubeconfig").arg(self.options.folder.join(file)),
        }
    }

    /// Runs helm for its output.
    pub(super) fn ask(&self, call: &Call) -> Result<Output, HelmError> {
        self.refuse_if_interrupted()?;
        if self.options.debug {
            self.say(&format!("$ {call}"));
        }
        self.helm.run(call)
    }

    /// Runs helm, and shows what it says: as progress, or as the command's data.
    pub(super) fn run_and_show(&self, call: Call, is_data: bool) -> Result<()> {
        let call = call.args(self.options.debug.then_some("--debug"));
        // A closed stdout must not stop helm halfway through a change.
        let print = |text: &str| _ = self.runner.console.print(text);
        if self.options.live_output {
            self.refuse_if_interrupted()?;
            let stream = Mutex::new(self.mask().stream());
            let stream = || stream.lock().unwrap_or_else(PoisonError::into_inner);
            let show = |bytes: Vec<u8>| print(&String::from_utf8_lossy(&bytes));
            let take = |line: &str| show(stream().push(format!("{line}\n").as_bytes()));
            let ended = self.helm.run_live(&call, &take);
            show(stream().finish());
            return Ok(ended.map(drop)?);
        }
        let ended = self.ask(&call);
        if let Ok(output) | Err(HelmError::Failed { output, .. }) = &ended {
            if is_data {
                print(&self.mask().hide(&output.stdout))
            } else {
                self.say(&output.stdout)
            }
        }
        self.say(&ended?.stderr);
        Ok(())
    }

    /// A helm that is running is left to end by itself, so that it can record how far it came.
    fn refuse_if_interrupted(&self) -> Result<(), HelmError> {
        if self.runner.console.is_interrupted() { Err(HelmError::Interrupted) } else { Ok(()) }
    }

    /// A name in the temporary folder that nothing has yet.
    pub(super) fn new_path(&self, ending: &str) -> PathBuf {
        let number = self.names_taken.fetch_add(1, Ordering::Relaxed);
        self.scratch.path().join(format!("{number}-{ending}"))
    }

    /// The release's `--values` and `--set` flags, and then the command line's.
    pub(super) fn inputs(&self, release: &Release) -> Result<Vec<String>> {
        let write = |ending: &str, text: String| {
            let file = self.new_path(ending);
            fs_err::write(&file, text)
                .map(|()| file.display().to_string())
                .map_err(Diagnostic::from_io)
        };
        let mut words = Words::default();
        for input in inputs(self.state, release)? {
            words = match input {
                Input::Values(text) => words.value("--values", &write("values.yaml", text)?),
                Input::Set(flag, setting) => words.value(flag, &setting),
                Input::Secret(name, text) => {
                    words.value("--set-file", &format!("{name}={}", write("value", text)?))
                }
            };
        }
        for file in &self.flags.render.values {
            words = words.value("--values", &self.given_file(file).display().to_string());
        }
        Ok(words.values("--set", &self.flags.render.set).0)
    }

    /// helmfile looks beside the state file. caulk then looks where it was started, too.
    pub(super) fn given_file(&self, name: &str) -> PathBuf {
        let beside = self.state.working_folder.join(name);
        if beside.exists() { beside } else { self.options.folder.join(name) }
    }

    /// The concurrency for work that mostly waits on a cluster.
    pub(super) fn cluster_concurrency(&self) -> usize {
        NonZero::new(self.flags.concurrency).map_or(usize::MAX, NonZero::get)
    }

    /// The concurrency for work that uses this machine's CPU, and helm's memory for each release.
    pub(super) fn local_concurrency(&self) -> usize {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        NonZero::new(self.flags.concurrency).map_or_else(|| 2 * cores(), NonZero::get)
    }

    /// Acts on every release, and names the release in each failure.
    pub(super) fn attempt_each<R: Send>(
        &self,
        releases: &[Release],
        threads: usize,
        act: &(dyn Fn(&Release) -> Result<R> + Sync),
    ) -> Vec<Result<R>> {
        caulk_base::parallel::map(releases, threads, |release| {
            self.refuse_if_interrupted()?;
            act(release).map_err(|error| about(release, error))
        })
    }

    pub(super) fn each<R: Send>(
        &self,
        releases: &[Release],
        threads: usize,
        act: &(dyn Fn(&Release) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let mut done = Vec::new();
        let mut failures = Vec::new();
        for result in self.attempt_each(releases, threads, act) {
            result.map_or_else(|error| failures.push(error), |value| done.push(value));
        }
        self.fail_with(failures).map(|()| done)
    }

    /// Reports all failures but the last, which is returned.
    pub(super) fn fail_with(&self, mut failures: Vec<Diagnostic>) -> Result<()> {
        failures.dedup_by(|next, last| next.message == last.message);
        let last = failures.pop();
        failures.into_iter().for_each(|failure| self.report(failure));
        last.map_or(Ok(()), Err)
    }
}

pub(super) fn about(release: &Release, error: Diagnostic) -> Diagnostic {
    let place = release.place_of("name").filter(|_| error.labels.is_empty());
    let is_named = error.message.starts_with(&format!("release {}:", release.name));
    if is_named { error } else { error.context(format!("release {}", release.id())) }.at(place)
}

/// A program with a relative path is beside the state file, or else where caulk was started.
pub(super) fn locate(state: &State, options: &Options, program: &str) -> String {
    let mut paths = [&state.folder, &options.folder].into_iter().map(|folder| folder.join(program));
    let found = paths.find(|path| program.contains('/') && path.exists());
    found.map_or_else(|| program.to_owned(), |path| path.display().to_string())
}
