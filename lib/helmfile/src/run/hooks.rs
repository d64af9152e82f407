//! Commands that run at events in the life of a state or a release.

use std::ffi::OsString;

use caulk_base::{Diagnostic, Severity};
use caulk_template::Value;

use super::Result;
use super::arguments::first;
use super::job::Job;
use crate::{Hook, Release};

#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    pub(super) name: &'a str,
    /// The command that hooks are told of, which is not always the one that was typed.
    pub(super) command: &'a str,
    pub(super) error: Option<&'a Diagnostic>,
}

impl<'a> Event<'a> {
    pub(super) fn new(name: &'a str, command: &'a str) -> Self {
        Self { name, command, error: None }
    }
}

impl Job<'_> {
    /// Runs the release's hooks for the event in order, or with no release, the state's.
    pub(super) fn trigger(&self, event: Event<'_>, release: Option<&Release>) -> Result<()> {
        let hooks = release.map_or(&self.state.spec.hooks, |release| &release.hooks);
        for hook in hooks.iter().filter(|hook| hook.events.iter().any(|name| name == event.name)) {
            self.run_hook(hook, event, release).map_err(|error| {
                let place = hook.written.span().filter(|_| error.labels.is_empty());
                let name = first([&hook.name, &hook.command, "kubectlApply"]);
                error.context(format!("{} hook `{name}`", event.name)).at(place)
            })?;
        }
        Ok(())
    }

    /// Runs hooks that are told how something ended. Their own failure does not hide that one.
    pub(super) fn trigger_after<T>(
        &self,
        event: Event<'_>,
        release: Option<&Release>,
        ended: Result<T>,
    ) -> Result<T> {
        let hooked = self.trigger(Event { error: ended.as_ref().err(), ..event }, release);
        match (ended, hooked) {
            (Ok(value), hooked) => hooked.map(|()| value),
            (failed, hooked) => {
                self.warn_of(hooked);
                failed
            }
        }
    }

    pub(super) fn clean_up(&self, release: &Release) {
        self.warn_of(self.trigger(Event::new("cleanup", self.command), Some(release)));
    }

    pub(super) fn warn_of(&self, result: Result<()>) {
        if let Err(error) = result {
            self.report(Diagnostic { severity: Severity::Warning, ..error });
        }
    }

    fn run_hook(&self, hook: &Hook, event: Event<'_>, release: Option<&Release>) -> Result<()> {
        let error = event.error.map(|error| Value::from(self.mask().hide(&error.message).as_ref()));
        let told = [("Name", Value::from(event.name)), ("Error", error.unwrap_or_default())];
        let told = Value::map(told.map(|(name, value)| (name.to_owned(), value)));
        let data = [("Event", told), ("HelmfileCommand", Value::from(event.command))];
        let render = |word: &str| self.state.render(word, &data, release);
        let (program, arguments) = words(hook)?;
        let arguments = arguments.into_iter().map(render).collect::<Result<Vec<_>>>()?;
        let name = render(program)?;
        let folder = &self.state.folder;
        let program: OsString =
            if name.contains('/') { folder.join(&name).into() } else { name.into() };

        let command = duct::cmd(program, arguments).dir(folder).stdin_null().unchecked();
        let ended = command.stdout_capture().stderr_capture().run();
        let ended =
            ended.map_err(|error| Diagnostic::error(format!("it does not start: {error}")))?;
        let [stdout, stderr] =
            [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if hook.show_logs || self.options.debug {
            let line = |line| format!("hook[{}] logs | {line}\n", event.name);
            self.say(&stdout.lines().chain(stderr.lines()).map(line).collect::<String>());
        }
        if ended.status.success() {
            return Ok(());
        }
        let failure = format!("it failed ({})\n{stdout}{stderr}", ended.status);
        Err(Diagnostic::error(failure.trim_end()))
    }
}

fn words(hook: &Hook) -> Result<(&str, Vec<&str>)> {
    let apply = &hook.kubectl_apply;
    match (apply.get("filename"), apply.get("kustomize")) {
        (Some(file), None) => Ok(("kubectl", vec!["apply", "-f", file])),
        (None, Some(folder)) => Ok(("kubectl", vec!["apply", "-k", folder])),
        _ if !apply.is_empty() => {
            Err(Diagnostic::error("kubectlApply takes either `filename` or `kustomize`"))
        }
        _ if hook.command.is_empty() => Err(Diagnostic::error("it has no `command`")),
        _ => Ok((&hook.command, hook.args.iter().map(String::as_str).collect())),
    }
}
