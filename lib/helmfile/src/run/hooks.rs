//! Commands that run at events in the life of a state or a release.

use std::ffi::OsString;

use caulk_base::Diagnostic;
use caulk_template::Value;

use super::arguments::first;
use super::{Console, Result};
use crate::{Hook, Release, State};

const DISABLE: &str = "HELMFILE_DISABLE_HOOKS";

#[derive(Clone, Copy)]
pub struct Event<'a> {
    name: &'a str,
    /// The command that hooks are told of, which is not always the one that was typed.
    command: &'a str,
    error: Option<&'a Diagnostic>,
}

impl<'a> Event<'a> {
    pub fn new(name: &'a str, command: &'a str) -> Self {
        Self { name, command, error: None }
    }
}

#[derive(Clone, Copy)]
pub struct Hooks<'a> {
    pub state: &'a State,
    pub console: &'a dyn Console,
}

impl Hooks<'_> {
    /// Acts between the state's own `prepare` and `cleanup` hooks.
    pub fn around<T>(&self, command: &str, act: impl FnOnce() -> Result<T>) -> Result<T> {
        self.trigger(Event::new("prepare", command), None)?;
        self.trigger_after(Event::new("cleanup", command), None, act())
    }

    /// Like [`Self::around`], and first runs the `prepare` hooks of the selected releases.
    pub fn once_prepared<T>(&self, command: &str, act: impl FnOnce() -> Result<T>) -> Result<T> {
        self.around(command, || {
            for release in self.state.selected()?.iter().filter(|release| release.is_installed()) {
                self.trigger(Event::new("prepare", command), Some(release))?;
            }
            act()
        })
    }

    /// Runs the release's hooks for the event in order, or with no release, the state's.
    pub fn trigger(&self, event: Event<'_>, release: Option<&Release>) -> Result<()> {
        let hooks = of(self.state, release)?;
        for hook in hooks.iter().filter(|hook| hook.events.iter().any(|name| name == event.name)) {
            self.run_hook(hook, event, release).map_err(|error| {
                let place = hook.written.span().filter(|_| error.labels.is_empty());
                let name = first([&hook.name, &hook.command, "kubectlApply"]);
                error.context(format!("{} hook `{name}`", event.name)).at(place)
            })?;
        }
        Ok(())
    }

    /// Runs the hooks that follow an action and see its error. If both fail, the action's error is
    /// returned.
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

    /// Runs the release's `cleanup` hooks, whose failure is only a warning.
    pub fn clean_up(&self, release: &Release, command: &str) {
        self.warn_of(self.trigger(Event::new("cleanup", command), Some(release)));
    }

    pub(super) fn warn_of(&self, result: Result<()>) {
        if let Err(error) = result {
            self.state.helmfile.report(error.into_warning());
        }
    }

    fn run_hook(&self, hook: &Hook, event: Event<'_>, release: Option<&Release>) -> Result<()> {
        let mask = self.state.helmfile.secrets().mask();
        let mut arguments = command(self.state, hook, event, release)?;
        let name = arguments.remove(0);
        let folder = &self.state.folder;
        let program: OsString =
            if name.contains('/') { folder.join(&name).into() } else { name.into() };

        let command = duct::cmd(program, arguments).dir(folder).stdin_null().unchecked();
        let ended = command.stdout_capture().stderr_capture().run();
        let ended =
            ended.map_err(|error| Diagnostic::error(format!("it does not start: {error}")))?;
        let [stdout, stderr] =
            [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if hook.show_logs || self.state.helmfile.options().debug {
            for line in mask.hide(&stdout).lines().chain(mask.hide(&stderr).lines()) {
                self.console.say(&format!("hook[{}] logs | {line}", event.name));
            }
        }
        if ended.status.success() {
            return Ok(());
        }
        let failure = format!("it failed ({})\n{stdout}{stderr}", ended.status);
        Err(Diagnostic::error(failure.trim_end()))
    }
}

/// The release's hooks, or with no release the state's, unless hooks are disabled.
pub(super) fn of<'a>(state: &'a State, release: Option<&'a Release>) -> Result<&'a [Hook]> {
    let hooks = release.map_or(&state.spec.hooks, |release| &release.hooks);
    let are_disabled = || state.helmfile.options().switch(DISABLE) == Some(true);
    match hooks.first().filter(|_| are_disabled()) {
        Some(hook) => Err(Diagnostic::error("this hook is refused, since hooks are disabled")
            .at(hook.written.span())
            .help(format!("remove it, or unset {DISABLE}"))),
        None => Ok(hooks),
    }
}

/// The hook's program and its arguments, rendered.
pub(super) fn command(
    state: &State,
    hook: &Hook,
    event: Event<'_>,
    release: Option<&Release>,
) -> Result<Vec<String>> {
    let mask = state.helmfile.secrets().mask();
    let error = event.error.map(|error| Value::from(mask.hide(&error.message).as_ref()));
    let told = [("Name", Value::from(event.name)), ("Error", error.unwrap_or_default())];
    let told = Value::map(told.map(|(name, value)| (name.to_owned(), value)));
    let data = [("Event", told), ("HelmfileCommand", Value::from(event.command))];
    let (program, arguments) = words(hook)?;
    // Go prints an error that is not there as `<nil>`, and scripts test for that.
    let render = |word: &str| {
        let text = state.render(word, &data, release)?;
        Ok(if word.contains(".Event.Error") { text.replace("<no value>", "<nil>") } else { text })
    };
    [program].into_iter().chain(arguments).map(render).collect()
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
