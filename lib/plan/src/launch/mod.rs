//! The lines that launch an app, and those that take away what it made.

mod helm;
mod holdings;
mod kube;
pub(crate) mod names;
mod objects;
mod undo;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, AppKind};
use caulk_spec::record::Created;
use caulk_spec::{Command, Env, Launch, Program, ShellLaunch, mask, quote};

pub(crate) use holdings::Holdings;

use crate::Line;
use crate::files::Folder;
use crate::planner::Planner;

pub(crate) struct Launching {
    pub(crate) lines: Vec<Line>,
    pub(crate) kinds: Vec<String>,
    /// All that the app holds once the lines have run.
    pub(crate) holds: Vec<Created>,
}

impl Planner<'_> {
    pub(crate) fn launch_lines(
        &mut self,
        image: &str,
        app: &App,
        given: &Launch,
        folder: &Folder<'_>,
        env: &Env,
    ) -> Result<Launching, Diagnostic> {
        let launch = if *given == Launch::default() { &default_launch(app)? } else { given };
        let held = self.holdings.of_app(image, &app.name).to_vec();
        let mut lines =
            self.lines(&Command::Lines(launch.cmds.clone()), env, &format!("app {}", app.name))?;
        if let Some(helm) = &launch.helm {
            lines.push(helm::line(helm, app, folder)?);
        }
        if let Some(shell) = &launch.shell {
            lines.extend(script_lines(shell, app, folder)?);
        }
        for kube in &launch.kube {
            lines.extend(kube::lines(kube, app, folder, &held)?);
        }

        let used = [
            ("cmds", !launch.cmds.is_empty()),
            ("helm", launch.helm.is_some()),
            ("shell", launch.shell.is_some()),
            ("kube", !launch.kube.is_empty()),
        ];
        let kinds = used
            .iter()
            .filter(|(_, is_used)| *is_used)
            .map(|(kind, _)| (*kind).to_owned())
            .collect();
        // Commands may well go on using what a typed launch made, so under them nothing is pruned.
        let holds = if launch.helm.is_none() && launch.kube.is_empty() {
            held
        } else {
            lines.iter().flat_map(|line| line.creates.iter().cloned()).collect()
        };
        let pruning = self.holdings.replace(image, &app.name, &holds);
        let lines = pruning.before.into_iter().chain(lines).chain(pruning.after).collect();
        Ok(Launching { lines, kinds, holds })
    }
}

fn default_launch(app: &App) -> Result<Launch, Diagnostic> {
    let mut launch = Launch::default();
    match app.kind {
        _ if !app.cmds.is_empty() => launch.cmds = vec![app.cmds.join(" ")],
        Some(AppKind::Helm) => launch.helm = Some(Default::default()),
        Some(AppKind::Shell) => launch.shell = Some(Default::default()),
        Some(AppKind::Kube) => launch.kube = vec![Default::default()],
        None => {
            return Err(Diagnostic::error("its files do not tell how it is launched")
                .help("give it a `launch` in spec.apps, or APPCMDS in the Kubefile"));
        }
    }
    Ok(launch)
}

fn script_lines(
    launch: &ShellLaunch,
    app: &App,
    folder: &Folder<'_>,
) -> Result<Vec<Line>, Diagnostic> {
    let mut scripts = Vec::new();
    for path in &launch.file_paths {
        let script = folder.root.join(path);
        folder.require(&script).map_err(|error| error.at(path.span.as_ref()))?;
        scripts.push(script);
    }
    if scripts.is_empty() {
        scripts = in_written_order(app, folder, |name| name.ends_with(".sh"));
    }
    if scripts.is_empty() {
        return Err(Diagnostic::error("it has no .sh file to run")
            .help("name the scripts in launch.shell.filePaths"));
    }
    let line = |script: &RelPath| {
        let script = quote(&argument(folder, script)).into_owned();
        let program = Program::Shell(format!("exec \"${{BASH:-sh}}\" {script}"));
        Line { text: script, program, creates: Vec::new() }
    };
    Ok(scripts.iter().map(line).collect())
}

/// The app's files whose name is wanted: in the order of its `APP` line, and then by path.
fn in_written_order(
    app: &App,
    folder: &Folder<'_>,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<RelPath> {
    let mut paths: Vec<RelPath> =
        folder.paths().into_iter().filter(|path| is_wanted(path.file_name())).collect();
    paths.sort_by_cached_key(|path| {
        let relative = folder.relative(path);
        let holds = |written: &String| {
            let written = written.strip_suffix(".tmpl").unwrap_or(written).parse();
            written.is_ok_and(|written| relative.strip_prefix(&written).is_some())
        };
        app.files.iter().position(holds).unwrap_or(usize::MAX)
    });
    paths
}

/// A path from the app's folder that no program takes for an option.
fn argument(folder: &Folder<'_>, path: &RelPath) -> String {
    format!("./{}", folder.relative(path).as_str())
}

/// kubectl and helm read `-f` as a line of CSV.
fn as_csv(field: String) -> String {
    if field.contains([',', '"', '\n']) {
        format!("\"{}\"", field.replace('"', "\"\""))
    } else {
        field
    }
}

fn as_shell(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

fn argv_line(words: Vec<String>, creates: Vec<Created>) -> Line {
    Line { text: mask::argv(&words), program: Program::Argv(words), creates }
}

fn words<const N: usize>(fixed: [&str; N], namespace: Option<&String>) -> Vec<String> {
    let namespace = namespace.into_iter().flat_map(|namespace| ["--namespace", namespace]);
    fixed.into_iter().chain(namespace).map(str::to_owned).collect()
}
