//! The lines that launch an app, and those that take away what it made.

mod effect;
mod helm;
mod helmfile;
mod holdings;
mod kube;
mod manifests;
pub(crate) mod names;
mod objects;
mod pruning;
mod shell;
mod undo;
mod words;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{App, AppKind};
use caulk_spec::record::Created;
use caulk_spec::{Command, Concealed, Env, Launch};

pub use effect::{Effect, Release, Upgrade};
pub(crate) use holdings::Holdings;

use crate::Line;
use crate::builder::Builder;
use crate::files::Folder;

pub(crate) struct Launching {
    /// What is pruned comes last, so that nothing goes before its successor is in place.
    pub(crate) lines: Vec<Line>,
    /// The same lines as caulk 0.1 ordered them, by which its unfinished attempts are counted.
    pub(crate) lines_pruning_first: Vec<Line>,
    pub(crate) kinds: Vec<String>,
    /// All that the app holds once the lines have run.
    pub(crate) holds: Vec<Created>,
}

/// An app, with all that its lines are made from besides its files.
pub(crate) struct Launcher<'a> {
    pub(crate) image: &'a str,
    pub(crate) app: &'a App,
    /// The launch that the Spec gives it, if any.
    pub(crate) given: &'a Launch,
    pub(crate) env: &'a Env,
    pub(crate) concealed: &'a Concealed,
    /// Whether its image was made for sealer, which starts an app's scripts at the image's root.
    pub(crate) is_sealers: bool,
}

impl Launcher<'_> {
    pub(crate) fn lines(
        self,
        folder: &mut Folder<'_>,
        holdings: &mut Holdings,
        out: &mut Builder,
    ) -> Result<Launching, Diagnostic> {
        let Self { image, app, given, env, concealed, is_sealers } = self;
        let launch = if *given == Launch::default() { &default_launch(app)? } else { given };
        let mut lines =
            out.expand(&Command::Lines(launch.cmds.clone()), env, &format!("app {}", app.name))?;
        if let Some(helm) = &launch.helm {
            lines.push(helm::line(helm, app, folder)?);
        }
        if let Some(helmfile) = &launch.helmfile {
            lines.extend(helmfile::lines(helmfile, folder, concealed)?);
        }
        if let Some(shell) = &launch.shell {
            let starts_at_root = is_sealers && *given == Launch::default();
            lines.extend(shell::lines(shell, app, folder, starts_at_root)?);
        }
        let own = holdings.open_to(image, &app.name);
        for kube in &launch.kube {
            lines.extend(kube::lines(kube, app, folder, &own)?);
        }

        // Commands may well go on using what a typed launch made, so under them nothing is pruned.
        let holds = if launch.helm.is_none() && launch.helmfile.is_none() && launch.kube.is_empty()
        {
            holdings.of_app(image, &app.name).to_vec()
        } else {
            lines.iter().flat_map(|line| line.creates.iter().cloned()).collect()
        };
        let pruning = holdings.prune(image, &app.name, &holds, out);
        // A release with `installed: false` is pruned too, if the app held it.
        lines.retain(|line| !pruning.releases.contains(line));
        let making = lines.as_slice();
        let objects = pruning.objects.as_slice();
        let releases = pruning.releases.as_slice();
        let pruning_first = if launch.kube.is_empty() {
            [objects, releases, making]
        } else {
            [releases, making, objects]
        };
        Ok(Launching {
            lines: [making, objects, releases].concat(),
            lines_pruning_first: pruning_first.concat(),
            kinds: kinds(launch),
            holds,
        })
    }
}

/// The files that the app's kubectl is given, each with its namespace.
pub(crate) fn manifest_paths(
    app: &App,
    given: &Launch,
    folder: &mut Folder<'_>,
) -> Result<Vec<(RelPath, Option<String>)>, Diagnostic> {
    let launch = if *given == Launch::default() { &default_launch(app)? } else { given };
    let mut paths = Vec::new();
    for kube in &launch.kube {
        let namespace = names::namespace(kube.namespace.as_ref())?;
        let found = manifests::of(kube, namespace, app, folder)?.into_iter();
        paths.extend(found.map(|manifest| (manifest.path, namespace.cloned())));
    }
    Ok(paths)
}

fn kinds(launch: &Launch) -> Vec<String> {
    let used = [
        ("cmds", !launch.cmds.is_empty()),
        ("helm", launch.helm.is_some()),
        ("helmfile", launch.helmfile.is_some()),
        ("shell", launch.shell.is_some()),
        ("kube", !launch.kube.is_empty()),
    ];
    used.iter().filter(|(_, is_used)| *is_used).map(|(kind, _)| (*kind).to_owned()).collect()
}

fn default_launch(app: &App) -> Result<Launch, Diagnostic> {
    let mut launch = Launch::default();
    match app.kind {
        _ if !app.cmds.is_empty() => launch.cmds = vec![app.cmds.join(" ")],
        Some(AppKind::Helm) => launch.helm = Some(Default::default()),
        Some(AppKind::Helmfile) => launch.helmfile = Some(Default::default()),
        Some(AppKind::Shell) => launch.shell = Some(Default::default()),
        Some(AppKind::Kube) => launch.kube = vec![Default::default()],
        None => {
            return Err(Diagnostic::error("its files do not tell how it is launched")
                .help("give it a `launch` in spec.apps, or APPCMDS in the Kubefile"));
        }
    }
    Ok(launch)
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

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let is_among = |own: &str| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted));
    name.rsplit_once('.').is_some_and(|(_, own)| is_among(own))
}
